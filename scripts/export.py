#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Writes the series to build/series/ as git format-patch mails with a cover letter.

The author and sign-off are the git identity of whoever runs this.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from patchfile import Patch, SeriesError, added_files, build_files, grown_build, read_series
from series import STOCK, history, with_maintainers_entry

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


def commit_series(repository: Repository, patches: list[Patch]) -> None:
    trees = history(patches, ["MAINTAINERS"])
    trees[-1] = trees[-1] | {"MAINTAINERS": with_maintainers_entry(trees[-1]["MAINTAINERS"])}

    for name, content in trees[0].items():
        repository.write(name, content, STOCK / name)
    repository.commit("Linux")

    sources: set[str] = set()
    for patch, tree, added in zip(patches, trees[1:], added_files(patches)):
        check_scope(patch, [*patch.hooked_files(), *added])
        for name, content in tree.items():
            repository.write(name, content, STOCK / name)
        for name, ours in added.items():
            repository.write(name, Path(ours).read_bytes(), Path(ours))
        sources.update(added)
        for name in build_files():
            if any(Path(source).is_relative_to(Path(name).parent) for source in sources):
                repository.write(name, grown_build(name, sources).encode(), Path(name))
        repository.commit(re.sub(r"^Adds: .*\n?", "", patch.header, flags=re.M))


def main() -> None:
    patches = read_series()
    with tempfile.TemporaryDirectory() as scratch:
        repository = Repository(Path(scratch))
        commit_series(repository, patches)
        repository.git("config", "branch.memloc.description", COVER_LETTER.read_text())
        shutil.rmtree(MAILS, ignore_errors=True)
        repository.git("format-patch", "--quiet", "--cover-letter", "--patience",
                       "--cover-from-description=subject", f"--output-directory={MAILS}",
                       f"HEAD~{len(patches)}")
    print(f"  {len(patches)} patches and a cover letter are in build/series/")


if __name__ == "__main__":
    try:
        main()
    except (SeriesError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"series: {error}")
