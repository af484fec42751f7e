#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""How right the phases are: on seeded programs that time their own, and on steady ones.

Then the hot bytes, on constructed recordings whose distribution is known.
"""

import argparse
import json
import math
import os
import random
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools/perf/tests/shell/memloc"))
import harness  # noqa: E402
import synthetic  # noqa: E402

KINDS = ["arithmetic", "near", "far", "sweep", "sort", "faults"]
# The share of a run that its start-up may take.
START_UP = 0.15
LINES = 1 << 24

LUA = """local function tree(n) return n == 0 and {} or {tree(n - 1), tree(n - 1)} end
for i = 1, 150 do tree(15) end"""
PYTHON = """import json
for i in range(400): json.loads(json.dumps({str(k): [k, k / 7] for k in range(2000)}))"""
PERL = 'my %h; $h{$_ * 7919 % 500009}++ for 1..8e6'
STEADY = {
    "xz": ["xz", "-6", "-T1", "-k", "-f", "few"],
    "bzip2": ["bzip2", "-k", "-f", "lines"],
    "gzip": ["gzip", "-k", "-f", "lines"],
    "zstd": ["zstd", "-12", "-T2", "-B1M", "-f", "lines"],
    "awk": ["awk", "{ sum[$2] += $1 }", *["lines"] * 3],
    "sed": ["sed", "-n", "s/[0-9]*7 far/x/", "lines"],
    "sha512sum": ["sha512sum", *["lines"] * 30],
    "lua": ["lua5.4", "-e", LUA],
    "python": ["python3", "-c", PYTHON],
    "gcc": ["sh", "-c", f"for i in $(seq 20); do gcc -O2 -S {harness.WORKLOADS}/phases.c; done"],
}
# These only look steady. sort writes during its last merge; the hash fills, and is freed.
STAGED = {
    "sort": ["sort", "-n", "--parallel=1", "-o", "sorted", "lines"],
    "perl": ["perl", "-e", PERL],
}


def record(name: str, *command: str | Path) -> list[dict[str, Any]]:
    """The phases of a command, whose output goes to NAME.out."""
    data = Path(f"{name}.data")
    if not data.exists():
        done = harness.run(harness.PERF, "mem", "record", "-q", "-o", data, "--", *command)
        data.with_suffix(".out").write_text(done.stdout)
    rows: list[dict[str, Any]] = json.loads(harness.run(
        harness.PERF, "mem", "report", "-i", data, "--by", "phase", "--format", "json"
    ).stdout)["rows"]
    return rows


def boundary_error(seed: int, program: Path) -> float:
    """How far the worst boundary is off, or a false one from any true one, in % of the run."""
    rng = random.Random(seed)
    kinds = [rng.choice(KINDS)]
    while len(kinds) < 2 + seed % 4:
        kinds.append(rng.choice([kind for kind in KINDS if kind != kinds[-1]]))
    phases = [f"{kind}:{rng.uniform(0.2, 0.6):.2f}" for kind in kinds]
    found = [row["start"] for row in record(f"seed-{seed}", program, *phases)]
    *starts, length = map(float, Path(f"seed-{seed}.out").read_text().split())
    missed = max(min(abs(true - each) for each in found) for true in starts[1:])
    false = max(min(abs(true - each) for true in [0, *starts]) for each in found)
    error = float(100 * max(missed, false) / length)
    print(f"{error:5.1f}%  {' '.join(phases)}", flush=True)
    return error


def is_one_phase(name: str, *command: str | Path) -> bool:
    rows = record(name, *command)
    print(f"{name:12}", ", ".join(f"{row['share']:.0f}% {row['function'][:24]}" for row in rows),
          flush=True)
    return len(rows) == 1 or (len(rows) == 2 and rows[0]["share"] < 100 * START_UP)


def zipf(exponent: float) -> Callable[[float], float]:
    """How many of the hottest lines have a share of the time."""
    rise = 1 - exponent
    return lambda share: math.pow(0.5 ** rise + share * (LINES ** rise - 0.5 ** rise), 1 / rise)


def hot_part(most: float, part: float) -> Callable[[float], float]:
    return lambda share: LINES * (share / most * part if share < most else
                                  part + (share - most) / (1 - most) * (1 - part))


def hot_ratios(lines_for: Callable[[float], float], factor: int) -> str:
    """The estimates over the truth. A large odd factor scatters the hot lines."""
    rng = random.Random(1)
    with synthetic.Recording() as out:
        out.mmap(1, 1 << 40, 64 * LINES)
        for _ in range(10_000):
            line = int(lines_for(rng.random())) * factor % LINES
            out.sample(1, (1 << 40) + 64 * (line if factor == 1 else
                                            (line ^ line >> 12) * factor % LINES))
    row, = harness.report("perf.data", "hot")["rows"]
    return "".join(f"{row[key] / 64 / lines_for(share):6.2f}" if row[key] else "     -" for
                   key, share in (("hot_bytes_50", .5), ("hot_bytes", .9), ("hot_bytes_99", .99)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", default=harness.SCRATCH, help="a folder to reuse recordings from")
    parser.add_argument("--seeds", type=int, default=24)
    options = parser.parse_args()
    os.chdir(options.keep)
    program = harness.workload("phases")
    errors = [boundary_error(seed, program) for seed in range(options.seeds)]

    rng = random.Random(1)
    lines = [f"{rng.randrange(10 ** 9)} {rng.choice(KINDS)}\n" for _ in range(1_500_000)]
    Path("lines").write_text("".join(lines))
    Path("few").write_text("".join(lines[:200_000]))
    steady = [is_one_phase(name, *command) for name, command in STEADY.items()]
    mixed = [is_one_phase("turns", program, "far+sweep+arithmetic+sort:2"),
             is_one_phase("threads", "env", "THREADS=1", program, "far+sweep+arithmetic+sort:2")]
    for name, command in STAGED.items():
        is_one_phase(name, *command)
    print(f"Every boundary is within 5% in {sum(error <= 5 for error in errors)} of {len(errors)} "
          f"runs; the worst is off by {max(errors):.1f}%.\nOne phase, apart from start-up: "
          f"{sum(steady)} of {len(steady)} programs, and {sum(mixed)} of {len(mixed)} mixtures.")

    print("Hot bytes over the truth, for 50, 90 and 99%: together; scattered")
    for name, lines_for in {"even": zipf(0), "99% on 6%": hot_part(0.99, 0.06),
                            "95% on 0.1%": hot_part(0.95, 0.001), "80% on 1%": hot_part(0.8, 0.01),
                            **{f"Zipf {s}": zipf(s) for s in (0.6, 0.99, 1.2)}}.items():
        print(f"{name:12}{hot_ratios(lines_for, 1)}  {hot_ratios(lines_for, 0x9E3779B1)}")
    return max(errors) > 5 or not all(steady + mixed)


if __name__ == "__main__":
    sys.exit(main())
