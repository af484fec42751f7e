# SPDX-License-Identifier: GPL-2.0
"""Edits one version in a file's history and carries the edit through the later ones.

Every line that ever existed is kept with the range of versions that hold it. An
edit only changes those ranges, so unlike a merge it cannot conflict.
"""

import re
from dataclasses import dataclass

from patchfile import hunks


@dataclass
class Line:
    text: bytes
    first: int
    end: int


def text_of(weave: list[Line], version: int) -> bytes:
    return b"".join(line.text for line in weave if line.first <= version < line.end)


def change(weave: list[Line], count: int, new: bytes, version: int) -> None:
    """Makes the last of count versions equal new, by changes that date from version."""
    new_lines = new.splitlines(keepends=True)
    alive = [index for index, line in enumerate(weave) if line.end == count]
    headers = re.findall(rb"^@@ -(\d+),?(\d*) \+(\d+),?(\d*) @@",
                         hunks(text_of(weave, count - 1), new, context=0), re.M)
    for header in reversed(headers):
        old_start, removed, new_start, added = (int(field or 1) for field in header)
        # An empty range is numbered by the line before it.
        old_end = old_start + max(removed - 1, 0)
        for index in alive[old_end - removed:old_end]:
            weave[index].end = version
        at = alive[old_end - 1] + 1 if old_end else 0
        weave[at:at] = [Line(text, version, count) for text in new_lines[new_start - 1:][:added]]


def amend(versions: list[bytes], edited: bytes, version: int) -> list[bytes]:
    """The history that ends in edited, with the edit made in the given version."""
    count = len(versions)
    weave: list[Line] = []
    for number, text in enumerate(versions):
        if not number or text != versions[number - 1]:
            change(weave, count, text, number)
    change(weave, count, edited, version)
    return [text_of(weave, number) for number in range(count)]
