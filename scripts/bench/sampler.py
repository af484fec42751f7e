#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The timer sampler's accuracy, coverage and cost. Arguments choose among those parts."""

import collections
import os
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

import programs

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools/perf/tests/shell/memloc"))
import harness  # noqa: E402
import samples  # noqa: E402

ROOT = os.geteuid() == 0
TURNS = 21


def accuracy() -> None:
    print("% of samples     with address   real   share error   with physical   equal to pagemap")
    for pattern in "gather", "stream", "chase", "atomics", "memcpy":
        for compiler in "gcc", "clang":
            got = samples.accuracy(pattern, compiler, 2, phys=ROOT)
            print(f"{pattern:8} {compiler:6} {got['addressed']:12.1%} {got['real']:8.1%} "
                  f"{got['share_error']:11.1%}"
                  + (f" {got['with_phys']:15.1%} {got['right_phys']:18.2%}" if ROOT else ""))


def coverage() -> None:
    for name in programs.PROGRAMS:
        programs.record(name)
        user = samples.in_user_mode(samples.read(phys=ROOT))
        addressed = [sample for sample in user if sample.addr]
        reasons = collections.Counter(sample.reason for sample in user).most_common()
        print(f"{name}: {len(addressed) / len(user):.1%} of {len(user)} user samples have an "
              f"address, {samples.share(addressed, lambda s: s.phys):.1%} of those a physical one")
        print("   ", ", ".join(f"{reason} {count / len(user):.1%}" for reason, count in reasons))


def slowdown() -> None:
    """Times each program alone and inside each recorder, by turns."""
    Path("input").write_bytes(Path(harness.PERF or "").read_bytes()[:8 << 20])
    quick = ["--no-bpf-event", "-B", "--"]
    recorders = {
        "bare timer": [os.environ["PERF_STOCK"], "record", "-q", "-o", "perf.data", "-e",
                       "cpu-clock", "-F", "3000", *quick],
        "perf mem record": [*programs.RECORD, *quick],
    }
    for bound, command in ("CPU", "gzip -6 <input"), ("memory", "head -c 2M input | xz -6 -T1"):
        def seconds(*recorder: str) -> float:
            script = f"TIMEFORMAT=%3R; time {command} >/dev/null"
            return float(harness.run(*recorder, "bash", "-c", script).stderr)

        ratios = collections.defaultdict(list)
        for _ in range(TURNS):
            alone = seconds()
            for name, recorder in recorders.items():
                ratios[name].append(seconds(*recorder) / alone)
        print(f"{bound}-bound, {command}, median of {TURNS}: " + ", ".join(
            f"{name} {statistics.median(ratios[name]) - 1:+.1%}" for name in recorders))


def peak_heap(*command: programs.Word) -> float:
    """The recorder's anonymous memory at its highest, in MB."""
    peak = 0
    with subprocess.Popen([*programs.RECORD, "--", *command], stdout=subprocess.DEVNULL) as perf:
        while perf.poll() is None:
            found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{perf.pid}/status").read_text())
            peak = max(peak, int(found[1]) if found else 0)
            time.sleep(0.02)
    return peak / 1024


def memory() -> None:
    oddities = harness.workload("oddities")
    for name, command in {
        "one hot loop": [oddities, "counter"],
        "ever new mappings": [oddities, "wander"],
        "ever new processes": ["sh", "-c", "timeout $0 sh -c 'while env true; do :; done'; :"],
    }.items():
        print(f"recorder's memory, {name}: " + ", ".join(
            f"{peak_heap(*command, str(seconds)):.1f} MB in {seconds} s" for seconds in (6, 30)))


PARTS = {part.__name__: part for part in (accuracy, coverage, slowdown, memory)}

if __name__ == "__main__":
    os.chdir(harness.SCRATCH)
    for chosen in sys.argv[1:] or PARTS:
        PARTS[chosen]()
