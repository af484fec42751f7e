#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Every view and format, on two sizes of four kinds of input. Arguments choose the kinds.

Each line has the CPU seconds for the larger input, how many times that is the smaller one's,
the peak heap, and the longest time for which a terminal showed no progress.
"""

import os
import pty
import re
import select
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

SUITES = Path(__file__).resolve().parents[2] / "tools/perf/tests/shell/memloc"
sys.path.insert(0, str(SUITES))
import synthetic  # noqa: E402

MOST_TIMES, MOST_MB, LONGEST_SILENCE = 12, 1024, 2
VIEWS = ("alloc channel code field function kernel layout line node object page phys set shared "
         "stack symbol type").split()
REPORTS = [*(f"--summary --format {name}" for name in ("text", "json", "csv")),
           *(f"--format {name}" for name in ("html", "folded", "pprof")),
           *(f"--by {view} --format {name}" for view in VIEWS for name in ("text", "json", "csv"))]

SCRIPT = """
import random, sys, time
keys = [f"key{i}" for i in range(1_000_000)]
table = {key: [i] for i, key in enumerate(keys)}
while time.process_time() < float(sys.argv[1]):
    for key in random.choices(keys, k=10_000):
        table[key] = sorted(table[key][-2:] + [len(key)])
"""


class Cost(NamedTuple):
    seconds: float  # of CPU time, which a neighbour disturbs less
    peak: float  # MB of heap: the mapped recording is page cache
    silence: float  # seconds


def record(path: str, *words: str | Path) -> None:
    subprocess.run(["perf", "mem", *["-p"] * (os.geteuid() == 0), "record", "-q", "-e", "timer",
                    "-F", "20000", "-o", path, *words], check=True)


def sites(path: str, scale: int) -> None:
    """300 or 3,000 functions, each with a struct and an allocation of its own."""
    numbers = range(300 * scale)
    functions = "".join(f"""
struct item{i} {{ long key, value; }};
__attribute__((noipa)) long use{i}(void)
{{
    static struct item{i} *items;
    long sum = 0;
    items = items ?: calloc(1024, sizeof(*items));
    for (long n = 0; n < 100000; n++)
        sum += items[(n * 389 + sum) % 1024].value++;
    return sum;
}}""" for i in numbers)
    calls = "".join(f"use{i}();\n" for i in numbers)
    Path(f"{path}.c").write_text(f"#include <stdlib.h>\n{functions}\n"
                                 f"int main(void) {{ for (int n = 6; n--;) {{ {calls} }} }}")
    subprocess.run(["gcc", "-O1", "-g", "-o", f"{path}.exe", f"{path}.c"], check=True)
    record(path, "--heap", f"./{path}.exe")


def stacks(path: str, scale: int) -> None:
    """Stacks of 50 calls, nearly each of them new, that end in one instruction."""
    subprocess.run(["gcc", "-O2", "-g", "-fno-omit-frame-pointer", "-o", "stacks",
                    SUITES / "workloads/stacks.c"], check=True)
    record(path, "-g", "./stacks", str(80_000 * scale))


def binary(path: str, scale: int) -> None:
    """Debian's CPython with its debug package: 180,000 or 1.8 million samples."""
    record(path, "sh", "-c", '"$@" & "$@"; wait', "sh", "/usr/bin/python3.11", "-c", SCRIPT,
           str(4.5 * scale))


def samples(path: str, scale: int) -> None:
    """200,000 or 2 million generated samples of a hardware event."""
    synthetic.large(path, 200_000 * scale, 6554 * scale)


KINDS = {kind.__name__: kind for kind in (sites, stacks, binary, samples)}


def report(data: str, options: str) -> Cost | None:
    """None if the recording lacks what the view needs."""
    terminal, its_side = pty.openpty()
    command = ["perf", "mem", "report", "-i", data, *options.split(), "-o", os.devnull,
               *["--dram-map", "map.json"] * ("channel" in options)]
    heard = time.perf_counter()
    peak = silence = 0.0
    said = b""
    with subprocess.Popen(command, stderr=its_side) as perf, \
            open(os.pidfd_open(perf.pid)) as ended:
        while ended not in (ready := select.select([ended, terminal], [], [], 0.01)[0]):
            silence = max(silence, time.perf_counter() - heard)
            if ready:
                said = said[-1000:] + os.read(terminal, 4096)
                heard = time.perf_counter()
            status = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{perf.pid}/status").read_text())
            peak = int(status[1]) / 1024 if status else peak
        _, failed, usage = os.wait4(perf.pid, 0)
    while select.select([terminal], [], [], 0)[0]:
        said += os.read(terminal, 4096)
    os.close(terminal)
    os.close(its_side)
    if failed and b"Cannot report by" not in said:
        raise RuntimeError(f"{command} failed: {said!r}")
    return None if failed else Cost(usage.ru_utime + usage.ru_stime, peak, silence)


def measure(kind: str, reports: list[str]) -> bool:
    small, large = f"{kind}-1.data", f"{kind}-10.data"
    for path, scale in (small, 1), (large, 10):
        if not os.path.exists(path):
            KINDS[kind](path, scale)
    os.sync()
    print(f"{kind}: {KINDS[kind].__doc__}\n  {'Report':32}  Seconds  Tenfold  Heap MB  Silence")
    good = True
    for options in reports:
        before, cost = report(small, options), report(large, options)
        if not before or not cost:
            continue
        times = cost.seconds / before.seconds
        missed = times > MOST_TIMES or cost.peak > MOST_MB or cost.silence > LONGEST_SILENCE
        good &= not missed
        print(f"  {options:32}{cost.seconds:9.2f}{times:9.1f}{cost.peak:9.0f}{cost.silence:9.1f}"
              + "  missed" * missed, flush=True)
    return good


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="memloc-") as scratch:
        # INPUTS names a folder that keeps the recordings, and REPORTS picks by a pattern.
        os.chdir(os.environ.get("INPUTS", scratch))
        Path("map.json").write_text('{"channel": {"interleave": 256, "ways": 6}}')
        chosen = [each for each in REPORTS if re.search(os.environ.get("REPORTS", ""), each)]
        sys.exit(not all([measure(kind, chosen) for kind in sys.argv[1:] or KINDS]))
