#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The memory reports' speed and memory. Arguments choose among: stock views growth postgres."""

import os
import re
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


class Cost(NamedTuple):
    seconds: float  # of CPU time, which other work on the machine disturbs least
    peak: float  # MB, with the mapped recording
    heap: float  # MB

    def __str__(self) -> str:
        return f"{self.seconds:7.2f} s {self.peak:6.0f} MB peak {self.heap:6.0f} MB heap"


def run_once(command: list[str]) -> Cost:
    """The peak is read from /proc: a child's rusage starts from its parent's size."""
    most = {"VmHWM": 0, "RssAnon": 0}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as perf:
        while not (ended := os.wait4(perf.pid, os.WNOHANG))[0]:
            status = Path(f"/proc/{perf.pid}/status").read_text()
            for name, size in re.findall(r"(VmHWM|RssAnon):\s*(\d+)", status):
                most[name] = max(most[name], int(size))
            time.sleep(0.005)
    if ended[1]:
        raise RuntimeError(f"{command} failed")
    return Cost(ended[2].ru_utime + ended[2].ru_stime, most["VmHWM"] / 1024, most["RssAnon"] / 1024)


def report(data: str, *options: str, turns: int = 5) -> Cost:
    command = ["perf", "mem", "report", "-i", data, *options]
    return sorted(run_once(command) for _ in range(turns))[turns // 2]


def recording(samples: int, mappings: int = 1, pages: int = 65536) -> str:
    path = f"{samples}-{mappings}-{pages}.data"
    if not os.path.exists(path):
        synthetic.large(path, samples, pages, mappings)
    return path


def stock() -> None:
    data = recording(2 * MILLION)
    theirs = run_once([os.environ["PERF_STOCK"], "mem", "-p", "report", "--stdio", "-i", data])
    ours = report(data, "--by", "page")
    print("2 million samples on 65,536 pages")
    print(f"  stock perf mem -p report --stdio {theirs}")
    print(f"  --by page                        {ours}")
    print(f"  {theirs.seconds / ours.seconds:.1f} times faster, "
          f"in {ours.peak / theirs.peak:.1%} of the memory")


def views() -> None:
    Path("map.json").write_text('{"channel": {"interleave": 256, "ways": 6}}')
    print("Other reports of the 2 million samples")
    names = "object code line node set".split()
    for options in ["--summary", "--by page --format json",
                    *(f"--by {view}" for view in names), "--by channel --dram-map map.json"]:
        print(f"  {options:32} {report(recording(2 * MILLION), *options.split(), turns=1)}")


def growth() -> None:
    jobs = {
        "2 to 20 million samples": ((2 * MILLION, 1, 65536), (20 * MILLION, 1, 65536)),
        "6,000 to 60,000 mappings, 2 million samples on 60,000 pages":
            ((2 * MILLION, 6000, 60000), (2 * MILLION, 60000, 60000)),
        "6,000 to 60,000 mappings, each with one page and 30 samples":
            ((180_000, 6000, 6000), (1_800_000, 60000, 60000)),
    }
    for name, sizes in jobs.items():
        small, large = (report(recording(*size), "--by", "page", turns=turns)
                        for size, turns in zip(sizes, (3, 1)))
        print(f"--by page, {name}\n  {small}\n  {large}\n"
              f"  time grows {large.seconds / small.seconds:.1f}-fold, "
              f"the heap {large.heap / small.heap:.1f}-fold")


def postgres() -> None:
    programs.record("postgres")
    print("PostgreSQL under pgbench", flush=True)
    subprocess.run(["perf", "mem", "report", "-i", "perf.data", "--summary"], check=True)


PARTS = {"stock": stock, "views": views, "growth": growth, "postgres": postgres}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="memloc-") as folder:
        os.chdir(folder)
        for part in sys.argv[1:] or PARTS:
            PARTS[part]()
