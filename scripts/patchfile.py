# SPDX-License-Identifier: GPL-2.0
"""The files in patches/: a commit message, the files that it adds, a hook diff."""

import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

# The top-level folders whose files go into Linux at the same path.
IN_TREE = ("Documentation", "arch", "include", "kernel", "tools")

Tree = dict[str, bytes]


class SeriesError(Exception):
    pass


@dataclass
class Patch:
    path: Path
    header: str
    diff: bytes

    def trailers(self, key: str) -> list[str]:
        return re.findall(rf"^{key}: (.*)$", self.header, re.M)

    def is_fix(self) -> bool:
        """Does it mend a bug that Linux has without the series?"""
        return self.path.name.startswith(("fix-", "kernel-fix-"))

    def hooked_files(self) -> list[str]:
        return [name.decode() for name in re.findall(rb"^\+\+\+ b/(\S+)", self.diff, re.M)]

    def apply(self, tree: Tree, fuzz: int) -> Tree:
        """Returns the tree with the hooks applied."""
        names = self.hooked_files()
        if not names:
            return tree
        with tempfile.TemporaryDirectory() as scratch:
            for name in names:
                Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
                Path(scratch, name).write_bytes(tree[name])
            run = subprocess.run(["patch", "-p1", "--force", f"--fuzz={fuzz}"], cwd=scratch,
                                 input=self.diff, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
            if run.returncode:
                rejects = b"".join(file.read_bytes() for file in Path(scratch).rglob("*.rej"))
                raise SeriesError(f"{self.path} does not apply:\n"
                                  + (run.stdout + rejects).decode(errors="replace"))
            return tree | {name: Path(scratch, name).read_bytes() for name in names}

    def rewrite(self, before: Tree, after: Tree) -> None:
        """Makes the difference of the trees this patch's hooks."""
        hooks = b"".join(f"--- a/{name}\n+++ b/{name}\n".encode() + hunks(before[name], after[name])
                         for name in sorted(after) if before[name] != after[name])
        if hooks != self.diff:
            self.diff = hooks
            self.path.write_bytes(f"{self.header}\n---\n".encode() + hooks)
            print(f"  refreshed {self.path}")


def hunks(old: bytes, new: bytes, context: int = 3) -> bytes:
    """The hunks of a unified diff, whatever the user's git configuration says."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "a").write_bytes(old)
        Path(scratch, "b").write_bytes(new)
        run = subprocess.run(["git", "diff", "--no-index", "--patience", f"-U{context}", "a", "b"],
                             cwd=scratch, stdout=subprocess.PIPE, env={"GIT_CONFIG_NOSYSTEM": "1"})
    return b"".join(run.stdout.partition(b"\n+++ b/b\n")[2:])


def read_series() -> list[Patch]:
    patches = []
    for name in re.findall(r"^[^#\s]+", Path("patches/series").read_text(), re.M):
        path = Path("patches", name)
        header, _, diff = (path.read_bytes() + b"\n").partition(b"\n---\n")
        patches.append(Patch(path, header.decode().rstrip(), diff[:-1]))
    return patches


def our_files() -> set[str]:
    return {str(path) for top in IN_TREE for path in Path(top).rglob("*")
            if path.is_file() and not re.search(r"__pycache__|~$|\.sw.$", str(path))}


def build_files() -> list[str]:
    """perf's lists of objects. No patch names them: they grow as their sources arrive."""
    return sorted(name for name in our_files() if Path(name).name == "Build")


def grown_build(name: str, sources: set[str]) -> str:
    """A Build file with only the lines that have something to build among the sources."""
    folder = os.path.dirname(name) + "/"

    def is_due(line: str) -> bool:
        entry = re.fullmatch(r"perf\S* \+= (\S+?)(\.o|/)\n", line)
        if not entry:
            return True
        stem = folder + entry[1]
        if entry[2] == "/":
            return any(source.startswith(stem + "/") for source in sources)
        return stem + ".c" in sources or stem.replace(".pb-c", ".proto") in sources

    text = "".join(filter(is_due, Path(name).read_text().splitlines(keepends=True)))
    return re.sub(r"\n{3,}", "\n\n", text).strip("\n") + "\n"


def added_files(patches: list[Patch]) -> list[dict[str, str]]:
    """For each patch, {path in Linux: path here}. A file goes to the first patch that names it."""
    left = our_files().difference(build_files())
    added = []
    for patch in patches:
        files = {}
        for entry in patch.trailers("Adds"):
            pattern, _, renamed = entry.partition(" -> ")
            if renamed:
                files[renamed] = pattern
                continue
            if pattern.endswith("/"):
                matches = [name for name in left if name.startswith(pattern)]
            else:
                matches = [name for name in left if Path(name).match(pattern)]
            if not matches:
                raise SeriesError(f"{patch.path}: no file matches 'Adds: {entry}'")
            files.update({name: name for name in matches})
            left.difference_update(matches)
        added.append(files)
    if left:
        raise SeriesError(f"no patch has an 'Adds:' line for {', '.join(sorted(left))}")
    return added
