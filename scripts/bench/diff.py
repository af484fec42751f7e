#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""How often perf mem diff finds a change that is not there, and one that is.

Arguments choose among the parts: rows, idle, busy and slower.
"""

import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2] / "Documentation/admin-guide/perf-memloc/fleet.cpp"
DIFFS = 20
# Each takes about 2.5 ms for a file, so 21 files are 5% more work than 20.
PROGRAMS = [("gzip -6 -c", 65000), ("xz -1 -c", 35000), ("zstd -9 -c", 130000),
            ("bzip2 -c", 35000), ("sha512sum", 1500000)]


def run(*command: str) -> bytes:
    return subprocess.run(command, check=True, capture_output=True,
                          stdin=subprocess.DEVNULL).stdout


def rows() -> None:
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


def hyperfine(old: str, new: str, runs: int) -> tuple[float, float, float]:
    """It has no verdict: returns the change, the deviation that it prints, and the mean's."""
    run("hyperfine", "--warmup", "1", "--runs", str(runs), "--export-json", "out.json", old, new)
    sides = json.loads(Path("out.json").read_text())["results"]
    ratio = sides[1]["mean"] / sides[0]["mean"]
    deviation = ratio * math.hypot(*(side["stddev"] / side["mean"] for side in sides))
    return ratio - 1, deviation, deviation / math.sqrt(runs)


def repeated(title: str, diffs: int, files: int) -> None:
    """Counts the diffs that say 'changed', or for more files 'slower'."""
    ours = printed = tested = 0
    counts = []
    for turn in range(diffs):
        program, size = PROGRAMS[turn % len(PROGRAMS)]
        Path("in").write_bytes(Path("/usr/bin/python3").read_bytes()[1 << 20:][:size])
        old, new = program + " in" * 20, program + " in" * files
        found = json.loads(run("perf", "mem", "diff", "--format", "json", "--run", old, "--run",
                               new))["summary"]
        change, deviation, error = hyperfine(old, new, found["runs"])
        change = change if files > 20 else abs(change)
        ours += found["verdict"].startswith("Slower" if files > 20 else ("Slower", "Faster"))
        printed += change > deviation
        tested += change > 2.58 * error
        counts.append(found["runs"])
        print(f"  {program}: {found['old_seconds']:.3f} s {found['change_percent']:+.1f}% in "
              f"{found['runs']} runs; hyperfine {change:.1%} +- {deviation:.1%}", flush=True)
    print(f"{title}, of {diffs}: perf mem diff {ours}, in a median of {statistics.median(counts)} "
          f"runs; hyperfine {printed} by its +-, and {tested} by a 99% test of its means")


def busy() -> None:
    with subprocess.Popen(["xz", "-9", "-c", "/dev/urandom", "-f"],
                          stdout=subprocess.DEVNULL) as neighbour:
        try:
            repeated("unchanged, beside xz -9", DIFFS, 20)
            assert neighbour.poll() is None
        finally:
            neighbour.kill()


def main() -> None:
    parts: dict[str, Callable[[], None]] = {
        "rows": rows, "idle": lambda: repeated("unchanged, alone", DIFFS, 20), "busy": busy,
        "slower": lambda: repeated("5% more work", DIFFS // 2, 21)}
    with tempfile.TemporaryDirectory(prefix="memloc-") as folder:
        os.chdir(folder)
        for name in sys.argv[1:] or parts:
            parts[name]()


if __name__ == "__main__":
    main()
