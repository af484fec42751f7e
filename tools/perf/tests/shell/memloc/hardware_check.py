#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Checks the physical addresses in PEBS, IBS or SPE samples against pagemap.

Run it as root, with the perf to check first in PATH. It exits with 0 if they
agree, 1 if not, and 2 if the machine or the user cannot do the check.
"""

import json
import mmap
import os
import sys
from collections import Counter
from pathlib import Path

from harness import EXPECTED, PERF, SCRATCH, run, workload

KINDS = "anonymous", "huge", "shared", "copied"
MIN_SAMPLES = 50
MIN_RESOLVED = 0.98
# A fixed period, because only that lets PEBS buffer samples and translate them late.
HARDWARE_OPTIONS = "-c", "20480"


def record(*options):
    """Returns the samples as (virtual, physical), and {page: (kind, frame)} from pagemap."""
    data, truth = SCRATCH / "hardware.data", SCRATCH / "frames"
    run(PERF, "mem", "-p", "record", "--no-bpf-event", *options, "-o", data, "--",
        workload("known_frames"), truth)
    # SPE has samples only once its trace is decoded. Other recordings ignore --itrace.
    script = run(PERF, "script", "-i", data, "--itrace=M", "-F", "addr,phys_addr").stdout
    samples = [tuple(int(word, 16) for word in line.split()) for line in script.splitlines()]
    pages = {int(page, 16): (kind, int(frame, 16))
             for kind, page, frame in map(str.split, Path(truth).read_text().splitlines())}
    return samples, pages


def compare(samples, pages):
    """For each kind of memory, how many samples are right, wrong and unresolved."""
    counts = {kind: Counter() for kind in KINDS}
    for virtual, physical in samples:
        offset = virtual % mmap.PAGESIZE
        if virtual - offset in pages:
            kind, frame = pages[virtual - offset]
            counts[kind]["unresolved" if not physical else
                         "right" if physical == frame + offset else "wrong"] += 1
    return counts


def verdict(count):
    if count["wrong"]:
        return "differs from pagemap"
    if count.total() < MIN_SAMPLES:
        return "too few samples"
    if count["right"] < MIN_RESOLVED * count.total():
        return "too many unresolved"
    return "ok"


def main():
    answers = json.loads(run(PERF, "mem", "probe", "--format", "json").stdout)
    for needed in "hardware_sampling", "phys_user":
        if not answers[needed]["available"]:
            print(EXPECTED + answers[needed]["reason"])
            return 2
    if not answers["timer_phys"]["available"]:
        print(EXPECTED + "needs root, to read frames from pagemap")
        return 2

    print(f"Linux {os.uname().release}, {run(PERF, 'version').stdout}", end="")
    counts = compare(*record(*HARDWARE_OPTIONS))
    for kind, count in counts.items():
        print(f"{kind:10} {count['right']:7} right {count['wrong']:7} wrong "
              f"{count['unresolved']:7} unresolved: {verdict(count)}")
    return int(any(verdict(count) != "ok" for count in counts.values()))


if __name__ == "__main__":
    sys.exit(main())
