#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Every view and format, on two sizes of four kinds of input. Arguments choose the kinds.

Each line has the CPU seconds for the larger input, how many times longer tenfold samples take,
the peak resident memory, and the longest time for which a terminal showed no progress.
"""

import math
import os
import pty
import re
import select
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

SUITES = Path(__file__).resolve().parents[2] / "tools/perf/tests/shell/memloc"
sys.path.insert(0, str(SUITES))
import synthetic  # noqa: E402

MOST_TIMES, MOST_MB, LONGEST_SILENCE = 12, 1024, 2
FORMATS = "text", "json", "csv"

# It spreads over much of the interpreter, the compiler and the C modules, and over much memory.
SCRIPT = """
import ast, json, pathlib, pickle, random, re, sys, time
files = sorted(pathlib.Path(ast.__file__).parent.glob("*.py"))
kept, words = [], {}
while time.process_time() < float(sys.argv[1]):
    tree = ast.parse(random.choice(files).read_text())
    compile(tree, "", "exec")
    kept.append(pickle.loads(pickle.dumps(tree)))
    for word in re.findall(r"\\w+", ast.unparse(random.choice(kept))):
        words.setdefault(word, []).append(len(kept))
    json.loads(json.dumps(sorted(words)[:2000]))
"""


class Cost(NamedTuple):
    seconds: float  # of CPU time, which a neighbour disturbs less
    peak: float  # MB
    silence: float  # seconds


def all_reports() -> list[str]:
    refusal = subprocess.run(["perf", "mem", "report", "--by", "?"], stdin=subprocess.DEVNULL,
                             capture_output=True, text=True).stderr
    subjects = ["--summary", "--source {hot}",
                *(f"--by {view}" for view in refusal.split("one of:")[1].split())]
    return ["--format html",
            *(f"--by {by} --format {name}" for by in ("stack", "alloc")
              for name in ("folded", "pprof")),
            *(f"{subject} --format {name}" for subject in subjects for name in FORMATS)]


def record(path: str, *words: str | Path) -> None:
    as_root = ["-p", "-m", "32M"] * (os.geteuid() == 0)
    subprocess.run(["perf", "mem", "record", *as_root, "-q", "-e", "timer", "-F", "50000",
                    "-o", path, *words], check=True)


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
    record(path, "-g", "./stacks", str(100_000 * scale))


def binary(path: str, scale: int) -> None:
    """Debian's CPython with its debug package, recorded with -g and --heap."""
    record(path, "-g", "--heap", "sh", "-c", '"$@" & "$@"; wait', "sh", "/usr/bin/python3.11",
           "-c", SCRIPT, str(1.8 * scale))


def samples(path: str, scale: int) -> None:
    """Generated samples of a hardware event."""
    synthetic.large(path, 200_000 * scale, 6554 * scale)


KINDS = {kind.__name__: kind for kind in (sites, stacks, binary, samples)}
# The function for --source. Generated samples have none.
HOT = {"sites": "use1", "stacks": "main", "binary": "_PyEval_EvalFrameDefault"}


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
            status = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{perf.pid}/status").read_text())
            peak = int(status[1]) / 1024 if status else peak
        _, failed, usage = os.wait4(perf.pid, 0)
    while select.select([terminal], [], [], 0)[0]:
        said += os.read(terminal, 4096)
    os.close(terminal)
    os.close(its_side)
    if failed and b"Cannot report by" not in said:
        raise RuntimeError(f"{command} failed: {said!r}")
    return None if failed else Cost(usage.ru_utime + usage.ru_stime, peak, silence)


def compare(kind: str, options: str) -> tuple[Cost, float] | None:
    """The larger input's cost and its ratio. A quick report is noisy, so it gets the best of 3."""
    costs = []
    for scale in 1, 10:
        turns = [report(f"{kind}-{scale}.data", options)]
        if turns[0] and turns[0].seconds < 0.05 * scale:
            turns += [report(f"{kind}-{scale}.data", options) for _ in range(2)]
        if not turns[0]:
            return None
        costs.append(min(filter(None, turns)))
    return costs[1], costs[1].seconds / costs[0].seconds


def count_samples(data: str) -> int:
    stats = subprocess.check_output(["perf", "report", "--stats", "-i", data], text=True)
    return int(stats.split("SAMPLE events:")[1].split()[0])


def measure(kind: str, reports: list[str]) -> bool:
    for scale in 1, 10:
        if not os.path.exists(f"{kind}-{scale}.data"):
            KINDS[kind](f"{kind}-{scale}.data", scale)
    os.sync()
    small, large = (count_samples(f"{kind}-{scale}.data") for scale in (1, 10))
    print(f"{kind}: {KINDS[kind].__doc__} {small:,} and {large:,} samples\n"
          f"  {'Report':48}  Seconds  Tenfold  Peak MB  Silence")
    reports = [each.format(hot=HOT.get(kind)) for each in reports
               if kind in HOT or "{hot}" not in each]
    good = True
    # Most of a report is one thread's work, so two can run at once.
    with ThreadPoolExecutor(2) as pool:
        for options, result in zip(reports, pool.map(compare, [kind] * len(reports), reports)):
            if not result:
                print(f"  {options:48}  the recording lacks what it needs")
                continue
            # A recording is never exactly tenfold, so take the time to be a power of its size.
            cost, times = result[0], result[1] ** (1 / math.log10(large / small))
            missed = times > MOST_TIMES or cost.peak > MOST_MB or cost.silence > LONGEST_SILENCE
            good &= not missed
            print(f"  {options:48}{cost.seconds:9.2f}{times:9.1f}{cost.peak:9.0f}"
                  f"{cost.silence:9.1f}" + "  missed" * missed, flush=True)
    return good


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="memloc-") as scratch:
        # INPUTS names a folder that keeps the recordings, and REPORTS picks by a pattern.
        os.chdir(os.environ.get("INPUTS", scratch))
        Path("map.json").write_text('{"channel": {"interleave": 256, "ways": 6}}')
        chosen = [each for each in all_reports() if re.search(os.environ.get("REPORTS", ""), each)]
        sys.exit(not all([measure(kind, chosen) for kind in sys.argv[1:] or KINDS]))
