#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""How many samples get a field, how many of those are wrong, and what layout advice gains."""

import contextlib
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools/perf/tests/shell/memloc"))
import field_truth  # noqa: E402
import harness  # noqa: E402

BUILDS = ["gcc", "gcc -gdwarf-4", "gcc -flto", "clang", "clang -flto -fuse-ld=lld",
          "g++", "g++ -gdwarf-4", "g++ -flto", "clang++", "clang++ -flto -fuse-ld=lld", "rustc",
          "rustc -Clto", "go"]
# Each kind of advice, with the struct of layouts.c that needs it and the rounds to run.
ADVICE = {"reorder": ("account", 10), "split": ("order", 40), "pad": ("stats", 10),
          "align": ("worker", 10)}
LLVM = ["CodeGen", "Analysis", "Core", "ScalarOpts", "X86CodeGen", "AMDGPUCodeGen", "ipo"]
SCRIPT = """
import argparse, ast, collections, difflib, inspect, json, random, re
class Point:
    def __init__(self, i): self.x, self.name, self.near = i * 1.5, f"n{i}", []
random.seed(1)
source = inspect.getsource(argparse)
for _ in range(2):
    points = [Point(i) for i in range(100000)]
    by_name = {point.name: point for point in points}
    for name in random.sample(list(by_name), 100000): by_name[name].near.append(by_name[name].x + 1)
    points.sort(key=lambda point: hash(point.name))
    json.loads(json.dumps([[point.name, point.x] for point in points[:40000]]))
    collections.Counter(re.findall(r"\\w+", source * 3)), ast.dump(ast.parse(source))
    difflib.SequenceMatcher(None, source[:6000], source[3000:9000]).ratio()
"""
PROGRAMS = {
    "CPython": ["/usr/bin/python3.11", "-c", SCRIPT],
    "gold": ["g++", "-fuse-ld=gold", "-shared", "-o", "out.so", "-Wl,--gc-sections,--icf=all",
             "-Wl,--whole-archive", *(f"/usr/lib/llvm-14/lib/libLLVM{part}.a" for part in LLVM),
             "-Wl,--no-whole-archive"],
}


def accuracy() -> bool:
    good = True
    for build in BUILDS:
        score = field_truth.score(field_truth.record(field_truth.build(*build.split())))
        print(f"{build:28} {score.named:6.1%} of {score.samples} heap samples have a field, "
              f"{score.wrong:.2%} of them wrong", flush=True)
        good &= score.named >= 0.9 and score.wrong <= 0.01
    return good


def summary_cost() -> tuple[float, float, float]:
    """Seconds, CPU seconds and MB."""
    start = time.monotonic()
    with subprocess.Popen(["perf", "mem", "report", "--summary", "-i", "perf.data"],
                          stdout=subprocess.DEVNULL) as report:
        _, status, usage = os.wait4(report.pid, 0)
        report.returncode = status
    if status:
        raise RuntimeError("the summary failed")
    return time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def stock_share() -> str:
    """Of the samples in user space. Stock perf can crash, or run objdump for minutes."""
    with contextlib.suppress(subprocess.TimeoutExpired):
        done = harness.run(harness.STOCK, "report", "-i", "perf.data", "--stdio", "-s", "typeoff",
                           status=None, timeout=60)
        if done.returncode:
            return f"fails with status {done.returncode}"
        rows = [line.split(maxsplit=1) for line in done.stdout.splitlines() if "% " in line]
        return f"{sum(float(share[:-1]) for share, name in rows if name[0] != '('):.1f}% of all"
    return "takes more than 60 s"


def coverage() -> bool:
    good = True
    for name, command in PROGRAMS.items():
        harness.run("perf", "mem", "record", "-e", "timer", "-o", "perf.data", "--", *command)
        rows = harness.report("perf.data", "field", "--type", "load")["rows"]
        rows += [dict(row, samples=row["samples"] - row["loads"])
                 for row in harness.report("perf.data", "field", "--type", "store")["rows"]]
        faults = sum(row["samples"] for row in rows if row["reason"] == "page_fault")
        total = sum(row["samples"] for row in rows) - faults
        typed = sum(row["samples"] for row in rows if row["type"]) / total
        member = sum(row["samples"] for row in rows if row["field"]) / total
        seconds, cpu, size = summary_cost()
        print(f"{name:8} {typed:.1%} of {total} addressed samples have a type, {member:.1%} a "
              f"member, not counting {faults} in page faults; "
              f"the summary takes {seconds:.2f} s ({cpu:.2f} of CPU) and {size:.0f} MB; "
              f"stock's typeoff {stock_share()}", flush=True)
        good &= typed >= 0.75 and (name != "CPython" or (seconds <= 2 and size <= 500))
    return good


def advice_for(program: Path, kind: str) -> list[str]:
    name, rounds = ADVICE[kind]
    harness.run("perf", "mem", "record", "-e", "timer", "-o", "perf.data", "--", program, kind,
                rounds)
    return [advice["kind"] for row in harness.report("perf.data", "layout")["rows"]
            if row["type"] == name for advice in row["advice"]]


def gains() -> bool:
    good = True
    programs = harness.workload("layouts"), harness.workload("layouts", "-DFIXED")
    for kind, (_, rounds) in ADVICE.items():
        before, after = (advice_for(program, kind) for program in programs)
        times = [[float(harness.run(program, kind, rounds).stdout) for program in programs]
                 for _ in range(5)]
        slow, fixed = (statistics.median(column) for column in zip(*times))
        print(f"{kind:8} advised {before}; {slow:.3f} s becomes {fixed:.3f} s, a gain of "
              f"{1 - fixed / slow:.0%}; then advised {after}", flush=True)
        good &= before == [kind] and kind not in after and fixed <= 0.9 * slow
    return good


def main() -> int:
    os.chdir(harness.SCRATCH)
    parts = {"accuracy": accuracy, "coverage": coverage, "gains": gains}
    return not all([parts[name]() for name in sys.argv[1:] or parts])


if __name__ == "__main__":
    sys.exit(main())
