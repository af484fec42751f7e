# SPDX-License-Identifier: GPL-2.0
"""Reads a recording's samples with stock perf, and holds them against patterns.c's truth."""

import array
import collections
import json
import os
import re
import struct
from pathlib import Path

import harness
import ondisk

# From memloc/perfdata/timer_sample.h.
REASONS = ["", "stalled", "chased", "upcoming", "no operand", "kernel", "fs/gs", "gather", "32-bit",
           "overwritten", "branched", "no code", "code changed", "undecodable", "reloaded",
           "no mapping", "copied"]
LOAD, STORE, LOCKED = 1 << 1, 1 << 2, 1 << 25
PHYS_EXITED, PHYS_LATE = 3, 4
IN_FAULT, ASSUMED = 1, 2
WORD = 24

# Without -o, perf writes the recording to a standard output that is a pipe. Waiting
# for the thread that watches BPF programs would add a second to each recording.
TIMER = ["record", "-e", "timer", "-k", "monotonic", "-o", "perf.data", "--no-bpf-event"]

Sample = collections.namedtuple("Sample",
                                "pid tid time addr source ip phys reason why_no_phys flags facts")


def facts_of(record):
    """A sample's struct timer_facts, which stock perf does not show. It ends the record."""
    words = array.array("Q", record.bytes)
    # Its size comes first. A last word of 0 is that size, unless it is the only word.
    size = next(8 * n for n in (1, 0, 3, 2) if words[-n - 1] == 8 * n)
    return record.bytes[len(record.bytes) - size:].ljust(24, b"\0")


def read(data="perf.data", phys=False):
    fields = "pid,tid,time,addr,data_src,ip" + (",phys_addr" if phys else "")
    output = harness.run(harness.STOCK or harness.PERF, "script", "-f", "--ns", "-G", "-i", data,
                         "-F", fields).stdout
    file = Path(data).read_bytes()
    # By thread and time. With several events, a sample starts with an identifier.
    records = {struct.unpack_from("<4xIQ", record.bytes, at): record
               for record in ondisk.samples(ondisk.records(file)) for at in (16, 24)}
    samples = []
    for words in map(str.split, output.splitlines()):
        pid, tid = map(int, words[0].split("/"))
        time, addr = words[1].rstrip(":"), int(words[2], 16)
        record = records[tid, int(time.replace(".", ""))]
        facts = facts_of(record)
        usual = "kernel" if record.bytes[4] & 7 != 2 else "stalled" if addr else "no operand"
        samples.append(Sample(pid, tid, float(time), addr, int(words[3], 16),
                              int(words[-2 if phys else -1], 16), int(words[-1], 16) if phys else 0,
                              REASONS[facts[0]] or usual, facts[1], facts[2], facts))
    return samples


def in_user_mode(samples):
    return [sample for sample in samples if sample.reason != "kernel"]


def share(samples, holds):
    return sum(map(bool, map(holds, samples))) / len(samples)


class Truth:
    """What the last run of patterns.c in this folder did."""

    def __init__(self):
        self.__dict__ = json.loads(Path("truth.json").read_text())
        self.pagemaps = {name: [array.array("Q", Path(f"{name}.{when}").read_bytes())
                                for when in ("before", "after")] for name in self.objects}

    def place(self, sample):
        """The object's name and the offset in it."""
        for name, where in self.objects.items():
            if 0 <= sample.addr - where["start"] < where["size"]:
                return name, sample.addr - where["start"]
        return None, None

    def is_accessed(self, sample, pattern):
        name, offset = self.place(sample)
        if name and pattern == "memcpy":
            upper_half = offset >= self.objects[name]["size"] // 2
            return bool(sample.source & STORE) == upper_half
        return name and offset % 64 == WORD

    def phys(self, sample):
        """None if the kernel moved the page during the run."""
        name, offset = self.place(sample)
        before, after = (pagemap[offset // 4096] & (1 << 55) - 1 for pagemap in self.pagemaps[name])
        return before * 4096 + offset % 4096 if before == after else None

    def measure(self, samples, pattern):
        """The sampler's accuracy, from a recording made with -k monotonic."""
        user = [s for s in in_user_mode(samples) if self.start <= s.time <= self.end]
        addressed = [sample for sample in user if sample.addr]
        inside = [sample for sample in addressed if self.place(sample)[0]]
        located = [sample for sample in inside if sample.phys]
        # The machine decides whether the recorder gets its turn in time, and before the end.
        in_time = [sample for sample in inside
                   if sample.why_no_phys not in (PHYS_LATE, PHYS_EXITED)]
        known = [sample for sample in located if self.phys(sample)]
        seconds = {name: where["seconds"] for name, where in self.objects.items()}
        return {
            "addressed": len(addressed) / len(user),
            "real": share(addressed, lambda sample: self.is_accessed(sample, pattern)),
            "share_error": abs(share(addressed, lambda sample: self.place(sample)[0] == "small")
                               - seconds["small"] / sum(seconds.values())),
            "with_phys": len(located) / len(inside),
            "with_phys_in_time": len(located) / len(in_time) if in_time else 0,
            "compared": len(known),
            "right_phys": share(known, lambda s: s.phys == self.phys(s)) if known else None,
        }


def accuracy(pattern, compiler, seconds, phys, options=()):
    harness.run(harness.PERF, "mem", *["-p"] * phys, *TIMER, *options,
                "--", harness.workload("patterns", compiler=compiler), pattern, seconds)
    return Truth().measure(read(phys=phys), pattern)


def single_step(command, bursts):
    """Steps a shell command. Counts wrong addresses, all addresses, found and all accesses."""
    setting = {"MEMLOC_STEP_COMMAND": command, "MEMLOC_STEP_BURSTS": str(bursts)}
    log = harness.run(harness.PERF, "test", "-F", "-v", "memloc: single-stepped", status=None,
                      env={**os.environ, **setting}, timeout=600).stderr
    counts = re.search(r"(\d+) of (\d+) addresses are wrong; (\d+) of (\d+) accesses", log)
    assert counts and "cannot" not in log, log
    return [int(count) for count in counts.groups()]
