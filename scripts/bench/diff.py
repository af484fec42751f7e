#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""How often perf mem diff calls a row significant when nothing has changed."""

import json
import subprocess
import tempfile
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2] / "Documentation/admin-guide/perf-memloc/fleet.cpp"
DIFFS = 20


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="memloc-") as folder:
        def run(*command: str) -> bytes:
            return subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout

        run("g++", "-O2", "-g", "-DFIXED", str(SOURCE), "-o", "fleet")
        marks, changes = [], []
        for turn in range(DIFFS + 1):
            run("perf", "mem", "record", "-o", "perf.data", "./fleet")
            if turn:
                result = json.loads(run("perf", "mem", "diff", "--format", "json"))
                marks += [row["significant"] for row in result["rows"]]
                changes.append(abs(result["summary"]["change_percent"]))
    print(f"{DIFFS} diffs of unchanged runs: {sum(marks)} of {len(marks)} rows are significant "
          f"({sum(marks) / len(marks):.1%}); the whole run changed by up to {max(changes):.0f}%")


if __name__ == "__main__":
    main()
