#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Writes the series to build/series/ as git format-patch mails with a cover letter.

Each part that patches/series marks is written again, to build/series/NAME/, as it
applies after only the parts that it needs. The author and sign-off are the git
identity of whoever runs this.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from patchfile import STOCK, Patch, SeriesError, added_files, build_files, grown_build, read_series
from series import history, with_maintainers_entry

MAILS = Path("build/series").absolute()
COVER_LETTER = Path("patches/cover-letter")


def identity() -> dict[str, str]:
    asked = subprocess.run(["git", "var", "GIT_AUTHOR_IDENT"], capture_output=True, text=True)
    found = re.match(r"(.+) <(.+)>", asked.stdout)
    if not found:
        raise SeriesError("the mails need an author: set git's user.name and user.email")
    return {f"GIT_{role}_{part}": value for role in ("AUTHOR", "COMMITTER")
            for part, value in zip(("NAME", "EMAIL"), found.groups())}


class Repository:
    """Holds only the files that the series touches, which is all that a diff needs."""

    def __init__(self, path: Path):
        self.path = path
        # No configuration: a user's hooks, signing and diff options must not change the mails.
        self.env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", **identity()}
        self.git("init", "--quiet", "--initial-branch=memloc")

    def git(self, *arguments: str) -> None:
        subprocess.run(["git", *arguments], cwd=self.path, env=self.env, check=True)

    def write(self, name: str, content: bytes, mode_of: Path) -> None:
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_bytes(content)
        shutil.copymode(mode_of, self.path / name)

    def commit(self, message: str) -> None:
        self.git("add", "--all", "--force")
        self.git("commit", "--quiet", "--signoff", "--message", message)


def check_scope(patch: Patch, names: list[str]) -> None:
    """Kernel and tools go to different trees, so no patch may hold both."""
    code = [name for name in names if not name.startswith("Documentation/")]
    if len({name.startswith("tools/") for name in code}) > 1:
        raise SeriesError(f"{patch.path} changes both the kernel and tools/")


@dataclass
class Part:
    """A stretch of patches/series that can be taken separately."""

    needs: list[str]
    patches: list[Patch]


def read_parts(series: list[Patch]) -> dict[str, Part]:
    parts: dict[str, Part] = {}
    for marker in re.finditer(r"^# series (\S+)(?: needs (.+))?$",
                              Path("patches/series").read_text(), re.M):
        part = Part((marker[2] or "").split(),
                    [patch for patch in series if patch.part == marker[1]])
        if marker[1] in parts or not parts.keys() >= set(part.needs):
            raise SeriesError(f"patches/series: '{marker[0]}' must have a new name, "
                              "and need only the series above it")
        parts[marker[1]] = part
    return parts


def without_later_lines(name: str, content: bytes, later: list[Patch]) -> bytes:
    """'Adds-lines: WORD in FOLDER/' keeps the lines with that word out of earlier patches."""
    for entry in (entry for patch in later for entry in patch.trailers("Adds-lines")):
        word, _, folder = entry.partition(" in ")
        if name.startswith(folder):
            content = re.sub(rb"(?m)^.*\b%s\b.*\n" % re.escape(word.encode()), b"", content)
    return content


def commit_series(repository: Repository, patches: list[Patch], series: list[Patch]) -> None:
    """Commits Linux and then the patches, which are some or all of the series."""
    trees = history(patches, ["MAINTAINERS"])
    if patches[-1] is series[-1]:
        trees[-1] = trees[-1] | {"MAINTAINERS": with_maintainers_entry(trees[-1]["MAINTAINERS"])}

    for name, content in trees[0].items():
        repository.write(name, content, STOCK / name)
    repository.commit("Linux")

    files_of = added_files()
    builds = build_files()
    later = list(series)
    sources: dict[str, str] = {}
    for patch, tree in zip(patches, trees[1:]):
        added = files_of[patch.path]
        check_scope(patch, [*patch.hooked_files(), *added])
        later.remove(patch)
        sources.update(added)
        for name in [*patch.hooked_files(), "MAINTAINERS"]:
            repository.write(name, tree[name], STOCK / name)
        for name, ours in (sources if patch.trailers("Adds-lines") else added).items():
            content = without_later_lines(name, Path(ours).read_bytes(), later)
            repository.write(name, content, Path(ours))
        for name in builds:
            if any(source.startswith(os.path.dirname(name) + "/") for source in sources):
                repository.write(name, grown_build(name, set(sources)).encode(), Path(name))
        repository.commit(re.sub(r"^Adds(-lines)?: .*\n?", "", patch.header, flags=re.M))


def write_mails(folder: Path, cover_letter: str, patches: list[Patch], base: list[Patch],
                series: list[Patch]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        repository = Repository(Path(scratch))
        commit_series(repository, base + patches, series)
        repository.git("config", "branch.memloc.description", cover_letter)
        repository.git("format-patch", "--quiet", "--cover-letter", "--patience",
                       "--cover-from-description=subject", f"--output-directory={folder}",
                       f"HEAD~{len(patches)}")
    print(f"  {len(patches)} patches and a cover letter are in {os.path.relpath(folder)}/")


def main() -> None:
    series = read_series()
    parts = read_parts(series)
    shutil.rmtree(MAILS, ignore_errors=True)
    write_mails(MAILS, COVER_LETTER.read_text(), series, [], series)
    for name, part in parts.items():
        cover_letter = Path(f"{COVER_LETTER}-{name}").read_text()
        cover_letter += f"\nPrerequisite-series: {' '.join(part.needs) or 'none'}\n"
        base = [patch for needed in part.needs for patch in parts[needed].patches]
        write_mails(MAILS / name, cover_letter, part.patches, base, series)


if __name__ == "__main__":
    try:
        main()
    except (SeriesError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"series: {error}")
