#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""How right the phases are: on seeded programs that time their own, and on steady ones."""

import argparse
import json
import os
import random
import sys
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools/perf/tests/shell/memloc"))
import harness  # noqa: E402

KINDS = ["arithmetic", "near", "far", "sweep", "sort", "faults"]
# The share of a run that its start-up may take.
START_UP = 0.15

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
    "sort": ["sort", "-n", "--parallel=1", "-o", "sorted", "lines"],
    "sha512sum": ["sha512sum", *["lines"] * 30],
    "lua": ["lua5.4", "-e", LUA],
    "python": ["python3", "-c", PYTHON],
    "perl": ["perl", "-e", PERL],
    "gcc": ["sh", "-c", f"for i in $(seq 20); do gcc -O2 -S {harness.WORKLOADS}/phases.c; done"],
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
    print(f"Every boundary is within 5% in {sum(error <= 5 for error in errors)} of {len(errors)} "
          f"runs; the worst is off by {max(errors):.1f}%.\nOne phase, apart from start-up: "
          f"{sum(steady)} of {len(steady)} programs, and {sum(mixed)} of {len(mixed)} mixtures.")
    return max(errors) > 5 or not all(steady + mixed)


if __name__ == "__main__":
    sys.exit(main())
