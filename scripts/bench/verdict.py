#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""How right the verdict is, on kernels of the kinds that real programs have.

The truth is the share of its time that a kernel saves when its data fits L2. It is
timed with no recorder. The estimate is from a recording of the large data alone.
"""

import argparse
import dataclasses
import json
import os
import statistics
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools/perf/tests/shell/memloc"))
import harness  # noqa: E402
from levels import cache_kib  # noqa: E402

SOURCES = Path(__file__).resolve().with_name("kernels")
SETS = "training", "held_out"
COMPILERS = "gcc", "clang"
SMALL = cache_kib(2) // 2


@dataclasses.dataclass
class Result:
    truth: float
    estimate: float
    low: float
    high: float


def measure(program: str, kernel: str, kib: int) -> Result:
    data, times, span = (Path(f"{program}-{kernel}.{end}") for end in ("data", "ns", "span"))
    if not times.exists():
        times.write_text(harness.run(f"./{program}", kernel, 0.15, SMALL, kib).stdout)
    if not data.exists():
        span.write_text(harness.run(harness.PERF, "mem", "record", "-q", "-k", "mono", "-N", "-o",
                                    data, "--", f"./{program}", kernel, 0.5, kib).stdout)
    small, large = map(float, times.read_text().split()[2:])
    summary = json.loads(harness.run(
        harness.PERF, "mem", "report", "-i", data, "--summary", "--format", "json", "--time",
        ",".join(span.read_text().split()[:2])).stdout)["summary"]
    result = Result(max(0, 100 - 100 * small / large), summary["memory_bound_percent"],
                    *summary["memory_bound_range"])
    print(f"{program:15} {kernel:12} {result.truth:5.0f} {result.estimate:8.0f} {result.low:4.0f} "
          f"to {result.high:3.0f}  {summary['limit'] or '-'}", flush=True)
    return result


def judge(name: str, results: list[Result]) -> bool:
    errors = [abs(each.truth - each.estimate) for each in results]
    close = statistics.mean(error <= 15 for error in errors)
    held = statistics.mean(each.low <= round(each.truth) <= each.high for each in results)
    print(f"{name}: {len(results)} cases; mean error {statistics.mean(errors):.1f} points; "
          f"{close:.0%} within 15; the range holds {held:.0%}, and is "
          f"{statistics.mean(each.high - each.low for each in results):.0f} points wide.")
    return statistics.mean(errors) <= 6 and close >= 0.95 and held >= 0.9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", default=harness.SCRATCH, metavar="FOLDER",
                        help="keep the recordings here, and use those that are here already")
    parser.add_argument("--kib", type=int, default=cache_kib(3) * 4,
                        help="the size of the large data, a power of two")
    parser.add_argument("sets", nargs="*", default=SETS)
    options = parser.parse_args()
    os.makedirs(options.keep, exist_ok=True)
    os.chdir(options.keep)

    print("program         kernel       truth estimate       range  limit")
    results: dict[str, list[Result]] = {name: [] for name in options.sets}
    for name in results:
        for compiler in COMPILERS:
            program = f"{name}-{compiler}"
            if not os.path.exists(program):
                harness.run(compiler, "-O2", "-g", "-Wall", "-Werror", SOURCES / "main.c",
                            SOURCES / f"{name}.c", "-lm", "-o", program)
            results[name] += [measure(program, kernel, options.kib)
                              for kernel in sorted(harness.run(f"./{program}").stdout.split())]
    for name in results:
        judge(name, results[name])
    sys.exit(not judge("all", sum(results.values(), [])))


if __name__ == "__main__":
    main()
