#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The memory reports' speed and memory. Arguments choose among the PARTS below."""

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
    print("2 million samples on 65,536 pages")
    print(f"  stock perf mem -p report --stdio {theirs}")
    for options in "--by page", "--summary", "--format html":
        ours = report(data, *options.split(), turns=3)
        print(f"  {options:32} {ours}, {theirs.seconds / ours.seconds:.1f} times faster")


def views() -> None:
    Path("map.json").write_text('{"channel": {"interleave": 256, "ways": 6}}')
    print("Other reports of the 2 million samples")
    names = "object code line node set".split()
    for options in ["--by page --format json",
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
    """SAMPLES=50000000 takes 4.4 GB of disk."""
    samples = int(os.environ.get("SAMPLES", 5 * MILLION))
    write_scattered("scattered.data", samples)
    print(f"{samples:,} samples, scattered over 3 million pages")
    for options in "--by page", "--summary", "--format html":
        print(f"  {options:32} {report('scattered.data', *options.split(), turns=1)}", flush=True)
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
