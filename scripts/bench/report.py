#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The memory reports' speed and memory. Arguments choose among the PARTS below."""

import os
import re
import select
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import programs

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools/perf/tests/shell/memloc"))
import synthetic  # noqa: E402

MILLION = 1_000_000
STOCK = "stock perf mem -p report"
MAIN_REPORTS = ["--by page", "--summary", "--format html"]


class Cost(NamedTuple):
    seconds: float  # by the wall clock, since a report uses several threads
    cpu: float  # seconds, of all threads
    peak: float  # MB, with the mapped recording
    heap: float  # MB


def run_once(command: list[str]) -> Cost:
    """The peak is read from /proc: a child's rusage starts from its parent's size."""
    most = {"VmHWM": 0, "RssAnon": 0}
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as perf:
        with open(os.pidfd_open(perf.pid)) as ended:
            while not select.select([ended], [], [], 0.01)[0]:
                status = Path(f"/proc/{perf.pid}/status").read_text()
                for name, size in re.findall(r"(VmHWM|RssAnon):\s*(\d+)", status):
                    most[name] = max(most[name], int(size))
        seconds = time.perf_counter() - start
        _, failed, usage = os.wait4(perf.pid, 0)
    if failed:
        raise RuntimeError(f"{command} failed")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, most["VmHWM"] / 1024,
                most["RssAnon"] / 1024)


def report(data: str, options: str, turns: int = 1, one_cpu: bool = False) -> Cost:
    """The turn with the median time."""
    command = ["perf", "mem", "report", "-i", data, *options.split()]
    if one_cpu:
        command = ["taskset", "-c", str(min(os.sched_getaffinity(0))), *command]
    return sorted(run_once(command) for _ in range(turns))[turns // 2]


def stock_report(data: str) -> Cost:
    return run_once([os.environ["PERF_STOCK"], "mem", "-p", "report", "--stdio", "-i", data])


def show(name: str, *cells: str | float, decimals: tuple[int, ...] = ()) -> None:
    """One line of a table, with that many decimals in each cell that is a number."""
    texts = (cell if isinstance(cell, str) else f"{cell:,.{places}f}"
             for cell, places in zip(cells, decimals or [0] * len(cells)))
    print(f"  {name:36}" + "".join(f"{text:>14}" for text in texts), flush=True)


def recording(samples: int, mappings: int = 1, pages: int = 65536) -> str:
    path = f"{samples}-{mappings}-{pages}.data"
    if not os.path.exists(path):
        synthetic.large(path, samples, pages, mappings)
        os.sync()  # or the writing would take a CPU from the first runs
    return path


def stock() -> None:
    data = recording(2 * MILLION)
    theirs = stock_report(data)
    print("Speed: 2 million samples on 65,536 pages. Targets: 60, 30 and 15 times faster")
    show("Command", "Seconds", "CPU seconds", "Peak MB", "Times faster", "On one CPU")
    show(STOCK, theirs.seconds, theirs.cpu, theirs.peak, decimals=(1, 1, 0))
    for options in MAIN_REPORTS:
        ours, alone = report(data, options, 5), report(data, options, 3, one_cpu=True)
        show(options, ours.seconds, ours.cpu, ours.peak, theirs.seconds / ours.seconds,
             theirs.seconds / alone.seconds, decimals=(2, 2, 0, 1, 1))


def views() -> None:
    Path("map.json").write_text('{"channel": {"interleave": 256, "ways": 6}}')
    print("Other reports of the 2 million samples")
    show("Command", "Seconds", "CPU seconds", "Peak MB")
    names = "object code line node set".split()
    for options in ["--by page --format json",
                    *(f"--by {view}" for view in names), "--by channel --dram-map map.json"]:
        show(options, *report(recording(2 * MILLION), options)[:3], decimals=(2, 2, 0))


def growth() -> None:
    files = recording(180_000, 6000, 6000), recording(1_800_000, 60000, 60000)
    print("Growth: from 6,000 to 60,000 mappings, each with one page and 30 samples. "
          "Target: 12 times")
    show("Command", "Seconds", "Tenfold", "Times", "CPU times")
    for name in STOCK, "--by page", "--summary":
        small, large = (stock_report(data) if name == STOCK else report(data, name, 5)
                        for data in files)
        show(name, small.seconds, large.seconds, large.seconds / small.seconds,
             large.cpu / small.cpu, decimals=(3, 2, 1, 1))


def write_scattered(path: str, samples: int) -> None:
    """The processes and mappings that scattered.c expects, and then its samples."""
    subprocess.run(["gcc", "-O2", "-o", "scattered", Path(__file__).with_name("scattered.c")],
                   check=True)
    with synthetic.Recording(path, nodes={0: ("0", range(32)), 1: ("1", range(32, 64))},
                             caches=[(1, "Data", 64, 8, "0-1"), (2, "Unified", 1024, 16, "0-1"),
                                     (3, "Unified", 32768, 16, "0-1")]) as out:
        for pid in range(5 * MILLION, 5 * MILLION + 2000, 100):
            out.mmap(pid, 1 << 44, 8 << 30, "/pool", 1, flags=synthetic.SHARED)
            for block in range(3000):
                out.mmap(pid, (2 << 44) + (block << 17), 1 << 16)
        out.file.flush()
        subprocess.run(["./scattered", str(samples), str(out.time)], stdout=out.file, check=True)
        out.file.seek(0, os.SEEK_END)


def scattered() -> None:
    """Stock's memory grows with the samples, so it gets only the smallest recording."""
    print("Scattered data: 3 million pages in 60,000 mappings. Target: 1,024 MB of heap")
    show("Command", "Samples", "Seconds", "Heap MB")
    for samples in MILLION, int(os.environ.get("SAMPLES", 50 * MILLION)):  # 4.4 GB of disk
        write_scattered("scattered.data", samples)
        os.sync()
        for name in [STOCK] * (samples == MILLION) + MAIN_REPORTS:
            cost = (stock_report("scattered.data") if name == STOCK else
                    report("scattered.data", name))
            show(name, samples, cost.seconds, cost.heap, decimals=(0, 1, 0))
        os.remove("scattered.data")


def postgres() -> None:
    programs.record("postgres")
    print("PostgreSQL under pgbench", flush=True)
    subprocess.run(["perf", "mem", "report", "-i", "perf.data", "--summary"], check=True)


PARTS = {"stock": stock, "views": views, "growth": growth, "scattered": scattered,
         "postgres": postgres}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="memloc-") as folder:
        os.chdir(folder)
        for part in sys.argv[1:] or PARTS:
            PARTS[part]()
