#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Counts the lines that the series adds to or removes from Linux's own files.

Hooks have a budget, which keeps logic in our files. Fixes to Linux's own bugs are
counted apart and have none. Man pages count as neither.
"""

import re
import sys
from pathlib import Path

from patchfile import SeriesError, Tree, hunks, read_series
from series import history

BUDGET = 600


def changed_lines(old: Tree, new: Tree) -> int:
    return sum(len(re.findall(rb"^[-+]", hunks(old[name], new[name]), re.M)) for name in new
               if old[name] != new[name] and not name.startswith("tools/perf/Documentation/"))


def main() -> None:
    patches = read_series()
    whole = history(patches, [])[-1]
    fixed = history([patch for patch in patches if patch.is_fix()], list(whole))
    hooks = changed_lines(fixed[-1], whole) + len(Path("MAINTAINERS").read_text().splitlines()) + 1
    print(f"  {changed_lines(fixed[0], fixed[-1])} lines fix Linux's own bugs")
    print(f"  {hooks} lines are hooks, which must stay below {BUDGET}")
    sys.exit(hooks >= BUDGET)


if __name__ == "__main__":
    try:
        main()
    except (SeriesError, OSError) as error:
        sys.exit(f"series: {error}")
