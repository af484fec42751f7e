#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""perf inject against stock perf: on two million samples, and as mappings multiply."""

import os
import resource
import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools/perf/tests/shell/memloc"))
import harness  # noqa: E402
import ondisk  # noqa: E402
import synthetic  # noqa: E402
from harness import PERF, STOCK  # noqa: E402

ROUNDS = 5
FEW, MANY = 10_000, 60_000


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds(perf: str | None, source: str, options: str) -> tuple[float, float]:
    """Elapsed and CPU time."""
    Path("out").unlink(missing_ok=True)
    wall, cpu = time.perf_counter(), cpu_of_children()
    harness.run(perf, "inject", *options.split(), "-i", source, "-o", "out")
    return time.perf_counter() - wall, cpu_of_children() - cpu


def medians(*runs: tuple[str | None, str, str]) -> list[tuple[float, ...]]:
    """The runs take turns, so that a change of load hits them alike."""
    rounds = [[seconds(*run) for run in runs] for _ in range(ROUNDS)]
    return [tuple(map(statistics.median, zip(*times))) for times in zip(*rounds)]


def records_out(perf: str | None) -> bytes:
    seconds(perf, "samples", "")
    file = Path("out").read_bytes()
    head = ondisk.header(file)
    return file[head.data:head.data + head.data_size]


def many_samples() -> None:
    synthetic.large("samples", 2_000_000)
    if records_out(PERF) != records_out(STOCK):
        sys.exit("perf inject and stock perf wrote different records")

    print(f"2,000,000 samples, median of {ROUNDS}    elapsed s   CPU s   stock / this")
    modes = ["", "--mmap2", "--mmap3"]
    stock, *ours = medians((STOCK, "samples", ""), *((PERF, "samples", mode) for mode in modes))
    for name, (wall, cpu) in zip(["stock inject", *(f"inject {mode}" for mode in modes)],
                                 [stock, *ours]):
        print(f"{name:32}{wall:11.2f}{cpu:8.2f}{stock[0] / wall:8.1f},{stock[1] / cpu:5.1f}")


def write_mappings(path: str, count: int, prot: int) -> None:
    """Each of another file, at falling addresses as mmap() gives them, and with one sample."""
    with synthetic.Recording(path) as out:
        for index in range(count):
            start = 0x7f0000000000 - index * synthetic.PAGE
            out.mmap(1, start, synthetic.PAGE, f"/data/{index}", ino=index + 1, prot=prot)
            out.sample(1, start)


def many_mappings() -> None:
    print(f"\nCPU s for {FEW:,} and {MANY:,} mappings; linear is at most {MANY // FEW} times")
    for kind, prot, modes in (("data", synthetic.READ, ["", "--mmap2", "--mmap3", "-b",
                                                        "--buildid-all"]),
                              ("code", synthetic.EXEC, ["", "-b"])):
        write_mappings("few", FEW, prot)
        write_mappings("many", MANY, prot)
        for mode in modes:
            line = f"{kind} {mode:14}"
            for name, perf in [("ours", PERF)] + [("stock", STOCK)] * ("mmap" not in mode):
                (_, few), (_, many) = medians((perf, "few", mode), (perf, "many", mode))
                line += f"{name:>8} {few:6.3f} {many:6.3f} {many / few:4.1f} times"
            print(line)


if __name__ == "__main__":
    os.chdir(harness.SCRATCH)
    many_samples()
    many_mappings()
