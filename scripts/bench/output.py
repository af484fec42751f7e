#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The recorder's CPU time with write() and with --mmap-output, against stock perf."""

import os
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools/perf/tests/shell/memloc"))
import harness  # noqa: E402
import ondisk  # noqa: E402

ROUNDS = 3
RECORDERS: dict[str, tuple[str | None, list[str]]] = {
    "stock": (harness.STOCK, []),
    "write": (harness.PERF, []),
    "mmap": (harness.PERF, ["--mmap-output"]),
}
LOADS: dict[str, tuple[int, list[str]]] = {
    "56-byte samples": (300000, []),
    "56-byte samples, 32K rings": (300000, ["-m", "8"]),
    "8K stack samples": (30000, ["--call-graph", "dwarf,8192", "-m", "2M"]),
}


def cpu_per_gigabyte(perf: str | None, options: list[str], count: int) -> float:
    """Of the recorder alone, while the workload runs: its start would outweigh its writing."""
    script = 'cat /proc/$PPID/schedstat; "$@"; cat /proc/$PPID/schedstat'
    *recorder, program, argument = ondisk.record_command("-B", *options, perf=perf, count=count)
    lines = harness.run(*recorder, "sh", "-c", script, "sh", program, argument).stdout.splitlines()
    before, after = (int(line.split()[0]) for line in lines)
    size = os.path.getsize("perf.data")
    os.unlink("perf.data")
    return (after - before) / size


def main() -> None:
    print(f"Recorder's CPU seconds per GB written; median of {ROUNDS}")
    print(f"{'':38}" + "".join(f"{name:>8}" for name in RECORDERS) + "  mmap/write")
    for place in "/var/tmp", "/dev/shm":
        filesystem = harness.run("findmnt", "-fno", "FSTYPE", "-T", place).stdout.strip()
        with tempfile.TemporaryDirectory(dir=place) as folder:
            os.chdir(folder)
            for load, (count, options) in LOADS.items():
                rounds = [[cpu_per_gigabyte(perf, options + mode, count)
                           for perf, mode in RECORDERS.values()] for _ in range(ROUNDS)]
                costs = [statistics.median(column) for column in zip(*rounds)]
                print(f"{filesystem:8}{load:30}" + "".join(f"{cost:8.2f}" for cost in costs)
                      + f"{costs[2] / costs[1]:12.2f}")
            os.chdir("/")


if __name__ == "__main__":
    main()
