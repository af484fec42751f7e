#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Keeps build/linux equal to build/stock plus the series.

usage: series.py apply            hook the patches in and link our files
       series.py refresh [PATCH]  write edits of Linux's files back to the patches
       series.py rebase [reject]  apply with fuzz, and rewrite the patches to need none;
                                  "reject" moves hunks that still do not fit to build/rejects/
       series.py check            fail if build/linux has edits that no patch holds

$PARTS names the parts of patches/series whose hooks are wanted, if not all.
"""

import hashlib
import json
import os
import re
import sys
from pathlib import Path

from patchfile import (STOCK, Hooks, Patch, SeriesError, Tree, added_files, build_files, diff_of,
                       grown_build, linux_version, nearest_base, patched, read_series)
from weave import amend

LINUX = Path("build/linux")
# What apply last wrote, which tells a developer's edit from an outdated hook.
APPLIED = Path("build/applied.json")
REJECTS = Path("build/rejects")
# Build files without the lines for sources that only another base takes.
TRIMMED = Path("build/trimmed")


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def last_applied() -> dict[str, dict[str, str]]:
    applied: dict[str, dict[str, str]] = {"hooked": {}, "links": {}}
    if APPLIED.exists():
        applied.update(json.loads(APPLIED.read_text()))
    return applied


def applied_digest(name: str) -> str:
    return last_applied()["hooked"].get(name) or digest((STOCK / name).read_bytes())


def chosen_patches() -> list[Patch]:
    patches, parts = read_series(), os.environ.get("PARTS", "").split()
    if unknown := set(parts) - {patch.part for patch in patches}:
        raise SeriesError(f"patches/series has no part named {', '.join(sorted(unknown))}")
    return [patch for patch in patches if not parts or patch.part in parts]


def save_rejects(rejects: dict[Path, Hooks]) -> str:
    """Writes the hunks that do not fit to build/rejects/, and returns a list of them."""
    REJECTS.mkdir(exist_ok=True)
    lines = [f"these hooks for Linux {nearest_base()} do not fit this Linux {linux_version()}:"]
    for path, hooks in rejects.items():
        (REJECTS / path.name).write_bytes(diff_of(hooks))
        for name in sorted(hooks):
            count = len(re.findall(rb"^@@", hooks[name], re.M))
            why = f"{count} hunk{'s' * (count > 1)}" if (STOCK / name).exists() else "no such file"
            lines.append(f"  {path.name}: {name} ({why})")
    return "\n".join([*lines, f"The hunks are in {REJECTS}/."])


def history(patches: list[Patch], also: list[str], fuzz: int = 0,
            may_reject: bool = False) -> list[Tree]:
    """The hooked files, and those in also, before the first patch and after each."""
    names = {name for patch in patches for name in patch.hooked_files()}.union(also)
    trees = [{name: (STOCK / name).read_bytes() for name in names if (STOCK / name).exists()}]
    rejects = {}
    for patch in patches:
        tree, rejected = patched(trees[-1], patch.hooks, fuzz)
        trees.append(tree)
        if rejected:
            rejects[patch.path] = rejected
    if rejects and not may_reject:
        raise SeriesError(save_rejects(rejects) + ' See "Moving to a newer Linux" in the manual.')
    if rejects:
        print(f"series: {save_rejects(rejects)} The patches are now without them.", file=sys.stderr)
    return trees


def with_maintainers_entry(maintainers: bytes) -> bytes:
    """Linux's MAINTAINERS with our entry at its place in the alphabet."""
    entry = Path("MAINTAINERS").read_bytes()
    titles = re.finditer(rb"(?<=\n\n)[^\n]+(?=\n[A-Z]:\t)", maintainers)
    at = next(title.start() for title in titles if title[0].upper() > entry.upper())
    return maintainers[:at] + entry + b"\n" + maintainers[at:]


def link(links: dict[str, str]) -> None:
    for name in last_applied()["links"].keys() - links.keys():
        (LINUX / name).unlink(missing_ok=True)
    for name, ours in links.items():
        path = LINUX / name
        if (STOCK / name).exists():
            raise SeriesError(f"{ours} would replace Linux's {name}; use a hook")
        if path.exists() and not path.is_symlink():
            raise SeriesError(f"{path} is no longer a link; move your edits to {ours}")
        target = os.path.relpath(ours, path.parent)
        if not path.is_symlink() or os.readlink(path) != target:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            path.symlink_to(target)


def build_file_for(name: str, sources: set[str]) -> str:
    text, copy = grown_build(name, sources), TRIMMED / name
    if text.split() == Path(name).read_text().split():
        return name
    if not copy.exists() or copy.read_text() != text:
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(text)
    return str(copy)


def apply(patches: list[Patch]) -> None:
    wanted = history(patches, ["MAINTAINERS", *last_applied()["hooked"]])[-1]
    wanted["MAINTAINERS"] = with_maintainers_entry(wanted["MAINTAINERS"])
    outdated = [name for name, content in wanted.items()
                if digest(content) != applied_digest(name)
                and content != (LINUX / name).read_bytes()]
    for name in outdated:
        if digest((LINUX / name).read_bytes()) != applied_digest(name):
            raise SeriesError(f"{LINUX / name} and its patches have both changed. Undo the "
                              "change in patches/ and run 'make refresh', or undo the edit.")

    links = {name: ours for files in added_files().values() for name, ours in files.items()}
    links.update({name: build_file_for(name, set(links)) for name in build_files()})
    link(links)
    for name in outdated:
        (LINUX / name).write_bytes(wanted[name])
    hooked = {name: digest(content) for name, content in wanted.items()}
    APPLIED.write_text(json.dumps({"hooked": hooked, "links": links}))


def edited_files() -> list[str]:
    """Linux's files that differ from what apply left. Unedited ones have stock's mtime."""
    edited = []
    for folder, _, files in os.walk(STOCK):
        for name in (os.path.join(folder, file)[len(str(STOCK)) + 1:] for file in files):
            if (os.lstat(f"{LINUX}/{name}").st_mtime_ns != os.lstat(f"{STOCK}/{name}").st_mtime_ns
                    and not (LINUX / name).is_symlink()
                    and digest((LINUX / name).read_bytes()) != applied_digest(name)):
                edited.append(name)
    return sorted(edited)


def owner(patches: list[Patch], name: str, chosen: str) -> int:
    """The index of the patch that takes the edits of a file."""
    if chosen:
        found = [i for i, patch in enumerate(patches) if patch.path.stem == Path(chosen).stem]
        problem = f"{chosen} is not in patches/series"
    else:
        found = [i for i, patch in enumerate(patches) if name in patch.hooked_files()]
        problem = f"{len(found)} patches hook {name}; choose one with 'make refresh PATCH=name'"
    if len(found) != 1:
        raise SeriesError(problem)
    return found[0]


def rewrite(patches: list[Patch], trees: list[Tree]) -> None:
    for patch, before, after in zip(patches, trees, trees[1:]):
        patch.rewrite(before, after)
    apply(patches)


def refresh(patches: list[Patch], chosen: str = "") -> None:
    apply(patches)
    edited = edited_files()
    if "MAINTAINERS" in edited:
        raise SeriesError(f"edit ./MAINTAINERS instead of {LINUX}/MAINTAINERS")
    trees = [dict(tree) for tree in history(patches, edited)]
    for name in edited:
        versions = amend([tree[name] for tree in trees], (LINUX / name).read_bytes(),
                         owner(patches, name, chosen) + 1)
        for tree, content in zip(trees, versions):
            tree[name] = content
    rewrite(patches, trees)


def main(arguments: list[str]) -> None:
    match arguments:
        case ["apply"]:
            apply(chosen_patches())
        case ["refresh", *chosen] if len(chosen) < 2:
            refresh(chosen_patches(), *chosen)
        case ["rebase"] | ["rebase", "reject"]:
            patches = chosen_patches()
            rewrite(patches, history(patches, [], fuzz=2, may_reject="reject" in arguments))
        case ["check"]:
            if edited := edited_files():
                raise SeriesError(f"run 'make refresh' first: {LINUX} has edits in "
                                  + ", ".join(edited))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except (SeriesError, OSError) as error:
        sys.exit(f"series: {error}")
