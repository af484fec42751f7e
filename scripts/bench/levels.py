#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""How right the estimated level is, on loops whose data is known to lie in each level.

usage: levels.py [--busy] [--keep FOLDER] [LOOP...]
"""

import argparse
import contextlib
import dataclasses
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools/perf/tests/shell/memloc"))
import harness  # noqa: E402

SECONDS = 0.4
MUCH_WORK = 20
LOOPS = ("list", "dependent", "independent", "sequential", "strided", "scatter", "update", "fill",
         "divide", "hop")


def cache_kib(level: int) -> int:
    for cache in Path("/sys/devices/system/cpu/cpu0/cache").glob("index*"):
        if ((cache / "level").read_text() == f"{level}\n"
                and (cache / "type").read_text() != "Instruction\n"):
            return 1 << int((cache / "size").read_text()[:-2]).bit_length() - 1
    sys.exit(f"This CPU has no L{level}.")


KIB = {"l1": 16, "l2": cache_kib(2) // 4, "l3": cache_kib(3) // 4, "dram": cache_kib(3) * 8}


@dataclasses.dataclass(frozen=True)
class Rung:
    """A loop over a table of the size of one level. It uses the data as if it lay in `level`."""
    loop: str
    size: str
    work: int
    level: str

    def words(self) -> list[str]:
        objects = KIB[self.size] // 16 if self.loop == "hop" else 1
        return [self.loop, str(KIB[self.size]), str(objects), str(self.work)]


@dataclasses.dataclass
class Result:
    rung: Rung
    nanoseconds: float
    on_access: float
    level: str | None
    pattern: str | None
    footprint: float
    bound: float


def cases() -> Iterator[list[Rung]]:
    """Each case is one run, with a rung for each of its phases."""
    for loop in LOOPS:
        for work in [0] if loop == "divide" else [0, MUCH_WORK]:
            for size in KIB:
                yield [Rung(loop, size, work, size)]
    yield [Rung("tiles", "dram", 0, "l2")]
    for first, second in ("l1", "dram"), ("l2", "dram"), ("l3", "l2"):
        yield [Rung("dependent", size, 0, size) for size in (first, second)]


def summary(data: Path, start: str, end: str) -> Any:
    return json.loads(harness.run(harness.PERF, "mem", "report", "-i", data, "--by", "object",
                                  "--format", "json", "--time", f"{start},{end}").stdout)


def measure(rungs: list[Rung]) -> Iterator[Result]:
    words = [word for rung in rungs for word in rung.words()]
    data, log = (Path("-".join(words) + suffix) for suffix in (".data", ".txt"))
    if not log.exists():
        log.write_text(harness.run(harness.PERF, "mem", "record", "-q", "-k", "mono", "-N", "-o",
                                   data, "--", "./ladder", SECONDS, *words).stdout)
    phases = [line.split() for line in log.read_text().splitlines()]
    report = summary(data, phases[0][0], phases[-1][1])

    for rung, (_, _, nanoseconds) in zip(rungs, phases):
        size = 1024 * KIB[rung.size] // int(rung.words()[2])
        rows = [row for row in report["rows"] if row["size"] == size and row["kind"] == "anonymous"]
        shares: dict[tuple[str | None, str | None], float] = {(None, None): 0}
        for row in rows:
            key = row["estimated_level"], row["pattern"]
            shares[key] = shares.get(key, 0) + row["time_percent"] * len(rungs)
        bound = (report["summary"]["memory_bound_percent"] if len(rungs) == 1 else
                 sum(row["memory_bound_percent"] or 0 for row in rows) * len(rungs))
        yield Result(rung, float(nanoseconds), sum(shares.values()),
                     *max(shares, key=lambda key: shares[key]),
                     sum(row["footprint"] or 0 for row in rows) / 1024 / KIB[rung.size], bound or 0)


def judge(results: list[Result]) -> None:
    levels, cached = [], []
    print("loop         size  work      ns  on access  level  pattern    touched  bound")
    for each in results:
        rung = each.rung
        if each.on_access >= 10:
            levels.append(each.level == rung.level)
        if rung.level in ("l1", "l2") or rung.loop == "divide":
            cached.append(each.bound)
        wrong = each.on_access >= 10 and each.level != rung.level
        print(f"{rung.loop:12} {rung.size:5} {rung.work:4} {each.nanoseconds:7.1f} "
              f"{each.on_access:9.0f}%  {(each.level or '-') + '!' * wrong:6} "
              f"{each.pattern or '-':10} {each.footprint:7.0%} {each.bound:5.0f}%")

    print(f"The level is right in {sum(levels)} of the {len(levels)} cases that spend a tenth of "
          "their time on the access.")
    print(f"Cached and arithmetic loops are at most {max(cached, default=0):.0f}% memory-bound.")


@contextlib.contextmanager
def neighbour() -> Iterator[None]:
    """Keeps one CPU and the memory busy."""
    with subprocess.Popen(["./ladder", "3600", *Rung("update", "dram", 0, "").words()]) as process:
        try:
            yield
        finally:
            process.kill()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--busy", action="store_true", help="run beside a busy neighbour")
    parser.add_argument("--keep", default=harness.SCRATCH, metavar="FOLDER",
                        help="keep the recordings here, and use those that are here already")
    parser.add_argument("loops", nargs="*")
    options = parser.parse_args()

    os.makedirs(options.keep, exist_ok=True)
    os.chdir(options.keep)
    if not os.path.exists("ladder"):
        harness.run("cp", harness.workload("ladder"), ".")
    with neighbour() if options.busy else contextlib.nullcontext():
        judge([result for rungs in cases() if rungs[0].loop in (options.loops or [rungs[0].loop])
               for result in measure(rungs)])


if __name__ == "__main__":
    main()
