# SPDX-License-Identifier: GPL-2.0
"""The files in patches/: a commit message, the files that it adds, a hook diff.

patches/NAME.patch is written for the first base. patches/BASE/NAME.patch holds what
differs on another: the diffs of some files, and perhaps a message.
"""

import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

# The top-level folders whose files go into Linux at the same path.
IN_TREE = ("Documentation", "arch", "include", "kernel", "tools")

# The versions of Linux that the hooks are kept for.
BASES = ("6.12", "7.3")
STOCK = Path("build/stock")

Tree = dict[str, bytes]
# For each hooked file, the hunks of its diff.
Hooks = dict[str, bytes]


class SeriesError(Exception):
    pass


def linux_version() -> str:
    return ".".join(re.findall(r"^(?:VERSION|PATCHLEVEL) = (\d+)$",
                               (STOCK / "Makefile").read_text(), re.M))


def nearest_base() -> str:
    def release(version: str) -> int:
        major, minor = version.split(".")
        return int(major) * 20 + int(minor)  # Linux counts to x.19, and then goes on.

    return min(BASES, key=lambda base: abs(release(base) - release(linux_version())))


def read_patch(path: Path) -> tuple[str, Hooks]:
    header, _, diff = (b"\n" + path.read_bytes() + b"\n").partition(b"\n---\n")
    pieces = re.split(rb"^--- a/.*\n\+\+\+ b/(\S+).*\n", diff[:-1], flags=re.M)
    return header.decode().strip(), dict(zip(map(bytes.decode, pieces[1::2]), pieces[2::2]))


def diff_of(hooks: Hooks) -> bytes:
    return b"".join(f"--- a/{name}\n+++ b/{name}\n".encode() + hooks[name]
                    for name in sorted(hooks))


def write_patch(path: Path, header: str, hooks: Hooks) -> None:
    if (header, hooks) == (read_patch(path) if path.exists() else ("", {})):
        return
    if header or hooks:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(f"{header}\n---\n".lstrip().encode() + diff_of(hooks))
    else:
        path.unlink()
    print(f"  refreshed {path}")


def patched(tree: Tree, hooks: Hooks, fuzz: int) -> tuple[Tree, Hooks]:
    """The tree with the hunks that fit, and the hunks that do not."""
    rejects = {name: hooks[name] for name in hooks.keys() - tree.keys()}
    hooks = {name: hooks[name] for name in hooks.keys() & tree.keys()}
    if not hooks:
        return tree, rejects
    with tempfile.TemporaryDirectory() as scratch:
        for name in hooks:
            Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, name).write_bytes(tree[name])
        run = subprocess.run(["patch", "-p1", "--force", "--quiet", f"--fuzz={fuzz}"], cwd=scratch,
                             input=diff_of(hooks), stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        if run.returncode > 1:
            raise SeriesError(f"in the hooks of {', '.join(hooks)}: {run.stdout.decode()}")
        for name in hooks:
            if (reject := Path(scratch, name + ".rej")).exists():
                rejects[name] = reject.read_bytes().split(b"\n", 2)[2]
        return tree | {name: Path(scratch, name).read_bytes() for name in hooks}, rejects


@dataclass
class Patch:
    """A patch as it is on one base."""

    path: Path
    header: str
    hooks: Hooks
    # Where its differences on this base go, unless path itself is written for this base.
    port: Path | None
    # The stretch of patches/series that it is in.
    part: str
    is_wanted: bool

    def trailers(self, key: str) -> list[str]:
        return re.findall(rf"^{key}: (.*)$", self.header, re.M)

    def is_fix(self) -> bool:
        """Does it mend a bug that Linux has without the series?"""
        return self.path.name.startswith(("fix-", "kernel-fix-"))

    def hooked_files(self) -> list[str]:
        return list(self.hooks)

    def rewrite(self, before: Tree, after: Tree) -> None:
        """Makes the difference of the trees this patch's hooks."""
        self.hooks = {name: hunks(before[name], after[name])
                      for name in after if before[name] != after[name]}
        if not self.port:
            write_patch(self.path, self.header, self.hooks)
            return
        main = read_patch(self.path)[1]
        tree, rejects = patched(before, main, fuzz=0)
        # A diff without hunks says that the file has no hook on this base.
        own = {name: self.hooks.get(name, b"") for name in main.keys() | self.hooks.keys()
               if name in rejects or tree[name] != after[name]}
        write_patch(self.port, read_patch(self.port)[0] if self.port.exists() else "", own)


def hunks(old: bytes, new: bytes, context: int = 3) -> bytes:
    """The hunks of a unified diff, whatever the user's git configuration says."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "a").write_bytes(old)
        Path(scratch, "b").write_bytes(new)
        run = subprocess.run(["git", "diff", "--no-index", "--patience", f"-U{context}", "a", "b"],
                             cwd=scratch, stdout=subprocess.PIPE, env={"GIT_CONFIG_NOSYSTEM": "1"})
    return b"".join(run.stdout.partition(b"\n+++ b/b\n")[2:])


def listed_patches() -> list[Patch]:
    """All of patches/series, with those that are only for another base."""
    base, part, patches = nearest_base(), "", []
    for line in Path("patches/series").read_text().splitlines():
        if marker := re.match(r"# series (\S+)", line):
            part = marker[1]
        if not line.strip() or line.startswith("#"):
            continue
        entry = re.fullmatch(r"(\S+)(?:\s+only (\S+))?\s*(?:#.*)?", line)
        if not entry or entry[2] not in (None, *BASES):
            raise SeriesError(f"patches/series: '{line}' is not 'NAME [only {'|'.join(BASES)}]'")
        path = Path("patches", entry[1])
        port = None if entry[2] or base == BASES[0] else Path("patches", base, entry[1])
        header, hooks = read_patch(path)
        if port and port.exists():
            message, own = read_patch(port)
            hooks = {name: hunks for name, hunks in (hooks | own).items() if hunks}
            if message:
                header = "\n".join([message, "", *re.findall(r"^Adds.*: .*", header, re.M)]).strip()
        patches.append(Patch(path, header, hooks, port, part, entry[2] in (None, base)))
    return patches


def read_series() -> list[Patch]:
    return [patch for patch in listed_patches() if patch.is_wanted]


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


def added_files() -> dict[Path, dict[str, str]]:
    """For each patch, {path in Linux: path here}. A file goes to the first patch that names it."""
    left = our_files().difference(build_files())
    added = {}
    for patch in listed_patches():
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
        if patch.is_wanted:
            added[patch.path] = files
    if left:
        raise SeriesError(f"no patch has an 'Adds:' line for {', '.join(sorted(left))}")
    return added
