#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Checks each interval of perf mem try against hyperfine's timing of the command that it prints.

With arguments, they are the one command to try.
"""

import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

ROUNDS = 21
PROGRAMS = [
    ["xz", "-6", "-c", "binary"],
    ["sort", "--parallel=1", "lines"],
    ["/usr/bin/python3", "-c", "d = {i * 7919: str(i) for i in range(500000)}"],
]


def run(*command: str) -> bytes:
    return subprocess.run(command, check=True, capture_output=True,
                          stdin=subprocess.DEVNULL).stdout


def cpu_times(commands: list[str]) -> list[float]:
    """One run of each, in a random order."""
    with tempfile.NamedTemporaryFile() as out:
        run("hyperfine", "--runs", "1", "--shell", "none", "--export-json", out.name,
            *(f"env {command}" for command in random.sample(commands, len(commands))))
        times = {each["command"]: each["user"] + each["system"]
                 for each in json.load(out)["results"]}
    return [times[f"env {command}"] for command in commands]


def check(command: list[str]) -> None:
    result = json.loads(run("perf", "mem", "try", "--format", "json", "--", *command))
    summary, rows = result["summary"], result["rows"]
    rounds = [cpu_times([summary["command"], *(row["command"] for row in rows)])
              for _ in range(ROUNDS)]
    print(f"{summary['command']}: {summary['verdict']}")
    for i, row in enumerate(rows, 1):
        change = 100 * statistics.geometric_mean(times[i] / times[0] for times in rounds) - 100
        low, high = row["interval"]
        print(f"  {row['remedy']}: {row['change_percent']:+.1f}% ({low:+.1f} to {high:+.1f}) of "
              f"{row['old_seconds']:.2f} s in {row['runs']} runs; hyperfine {change:+.1f}%"
              f"{'' if low <= change <= high else ', OUTSIDE'}")
    for each in summary["dropped"]:
        print(f"  {each['remedy']}: {each['reason']}")


def main() -> None:
    if sys.argv[1:]:
        return check(sys.argv[1:])
    with tempfile.TemporaryDirectory(prefix="memloc-") as folder:
        os.chdir(folder)
        rng = random.Random(1)
        Path("binary").write_bytes(Path("/usr/bin/python3").read_bytes()[1 << 20:][:400000])
        Path("lines").write_text("".join(f"{rng.random()}\n" for _ in range(200000)))
        for command in PROGRAMS:
            check(command)


if __name__ == "__main__":
    main()
