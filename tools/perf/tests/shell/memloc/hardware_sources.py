# SPDX-License-Identifier: GPL-2.0
"""What differs between PEBS, IBS and SPE. No test here needs or uses such hardware."""

import json
import os
import struct
from pathlib import Path

import harness
from harness import PERF, report, run, workload
from synthetic import DATA_PAGE_SIZE, L1, L3, LOAD, MS, PAGE, RAM, READ, STORE, WRITE, Recording
from synthetic import string

AT, PID = 0x10000000, 5000001
LOADS_ONLY = {"cpu/type": 77, "cpu/format/event": "config:0-7", "cpu/format/ldlat": "config1:0-15",
              "cpu/events/mem-loads": "event=1"}
PEBS = {**LOADS_ONLY, "cpu/events/mem-stores": "event=2"}
IBS = {"ibs_op/type": 77, "ibs_op/format/cnt_ctl": "config:19"}


def findings():
    done = run(PERF, "mem", "report", "-i", "perf.data", "--format", "json")
    return " ".join(json.loads(done.stdout)["summary"]["findings"])


@harness.needs_root
class CommandLine(harness.TestCase):
    def record(self, pmu, *options):
        """Takes 40 faults on one CPU. Returns the messages and the events."""
        for name, text in pmu.items():
            path = Path("sys/bus/event_source/devices", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{text}\n")
        if not Path("sys/devices").exists():
            Path("sys/devices").symlink_to("/sys/devices")
        vendor = "AuthenticAMD" if pmu is IBS else "GenuineIntel"
        library = workload("made_up_pmu", "-shared", "-fPIC", f'-DVENDOR="{vendor}"')
        self.cpu = max(os.sched_getaffinity(0))
        done = run("env", f"SYSFS_PATH={os.getcwd()}/sys", f"LD_PRELOAD={library}",
                   PERF, "mem", "-p", "record", "--no-bpf-event", "-N", "-c", 1, *options,
                   "-o", "perf.data", "--",
                   "taskset", "-c", self.cpu, workload("mapper"), "memfd", "map", "touch", 40)
        return done.stderr, [name for name in run(PERF, "evlist", "-i", "perf.data").stdout.split()
                             if name[0] != "#" and "dummy" not in name]

    def assert_has_cpus_and_page_sizes(self, events):
        rows = report("perf.data", "page", "--object", "memfd", "--cpu", self.cpu)["rows"]
        self.assertEqual(sum(row["samples"] for row in rows), 40 * len(events))
        self.assertEqual({row["page_size"] for row in rows}, {PAGE})
        self.assertTrue(all(row["frames"] for row in rows))

    def test_pebs(self):
        _, events = self.record(PEBS)
        self.assertEqual(events, ["cpu/mem-loads,ldlat=30/P", "cpu/mem-stores/P"])
        self.assert_has_cpus_and_page_sizes(events)

    def test_ibs(self):
        _, events = self.record(IBS)
        self.assertEqual(events, ["ibs_op//"])
        self.assert_has_cpus_and_page_sizes(events)

    def test_cpu_that_samples_only_loads(self):
        for options in ["-t", "load"], ["-e", "ldlat-loads"], []:
            said, events = self.record(LOADS_ONLY, *options)
            self.assertEqual(events, ["cpu/mem-loads,ldlat=30/P"])
            self.assertEqual("loads only" in said, not options)
        self.assertIn("cpu-clock", self.record(LOADS_ONLY, "-t", "store")[1][0])


class Ibs(harness.TestCase):
    def two_threads(self, source, weight):
        """Each loads its own word of one line, and stores to a line of its own."""
        with Recording(events=("ibs_op//",)) as out:
            out.mmap(PID, AT, 2 * PAGE)
            for i in range(200):
                out.sample(PID, AT + i % 2 * 8, LOAD | source, tid=PID + i % 2, cpu=i % 2,
                           weight=weight)
            out.sample(PID, AT + PAGE, STORE | L1)
        return [(row["sharing"], row["hitm"]) for row in report("perf.data", "line")["rows"]]

    def test_a_load_that_misses_may_be_an_increment(self):
        self.assertEqual(self.two_threads(L3, 200), [(None, None)])
        self.assertIn("IBS", report("perf.data", "line")["rows"][0]["why_unknown"])
        self.assertIn("false sharing", findings().lower())

    def test_a_line_that_stays_in_l1_is_only_read(self):
        self.assertEqual(self.two_threads(L1, 0), [("read", None)])

    def test_latency_is_that_of_the_samples_that_have_one(self):
        with Recording(events=("ibs_op//",)) as out:
            out.mmap(PID, AT, 2 * PAGE)
            for weight in 200, 400:
                out.sample(PID, AT, LOAD | RAM, weight=weight)
            for source in LOAD, STORE, STORE:
                out.sample(PID, AT, source | L1)
            out.sample(PID, AT + PAGE, LOAD | L1)
        self.assertEqual([row["latency"] for row in report("perf.data", "page")["rows"]],
                         [300, None])


class SpeRecording(Recording):
    """The trace of two threads on Neoverse N1, each on its own word of one line."""

    TYPE, MIDR = 11, 0x410fd0c0
    FROM_L1, FROM_PEER = 0, 9
    # The numbers of the AUXTRACE_INFO record: up to perf 6.12, and since.
    FIRST = TYPE, 1
    SECOND = 2, 4, TYPE, 1, 0x1010101010101010, 0, 3, MIDR, TYPE, 256

    def attr(self):
        flags = sum(1 << bit for bit in (8, 9, 13, 17, 18, 23, 24))
        return struct.pack("II5Q88x", self.TYPE, 136, 3, 1024, sum(self.fields), 0, flags)

    def features(self):
        return {**super().features(), 6: string("aarch64"), 9: string(f"{self.MIDR:#018x}")}

    def packets(self, thread, turn, stores):
        packets = [
            (0xb0, "Q", 1 << 63 | 0x400000), (0x64, "I", PID + thread),
            (0x49, "B", stores and turn % 2), (0x52, "H", 0x16), (0x98, "H", 100),
            (0xb2, "Q", AT + 8 * thread),
            (0x43, "B", self.FROM_L1 if turn % 50 else self.FROM_PEER),
            (0x71, "Q", self.time + 1000 * (1 + 2 * turn + thread))]
        return b"".join(struct.pack("<B" + size, kind, value) for kind, size, value in packets)

    @classmethod
    def write(cls, info, prot=READ, stores=False):
        with cls(events=("arm_spe_0//",), without=DATA_PAGE_SIZE) as out:
            out.record(79, struct.pack("5QBB6x", 0, 1, 0, 0, 2**64 - 1, 1, 0), 0)  # TIME_CONV
            out.record(70, struct.pack(f"II{len(info)}Q", 4, 0, *info), 0)  # AUXTRACE_INFO
            out.comm(PID, "traced")
            out.fork(PID, PID, PID + 1)
            out.mmap(PID, AT, PAGE, "/table", 1, prot=prot)
            for cpu in 0, 1:
                trace = b"".join(out.packets(cpu, turn, stores) for turn in range(100))
                trace += bytes(-len(trace) % 8)
                out.record(71, struct.pack("3Q4I", len(trace), 0, 0, cpu, PID, cpu, 0), 0)
                out.file.write(trace)
            out.time += 5 * MS
            out.exit(PID)


class Spe(harness.TestCase):
    def lines(self):
        return [(row["sharing"], row["samples"]) for row in report("perf.data", "line")["rows"]]

    def test_a_peer_supplies_clean_lines_too(self):
        SpeRecording.write(SpeRecording.FIRST)
        self.assertEqual(self.lines(), [("read", 200)])
        self.assertNotIn("sharing", findings())

    def test_false_sharing(self):
        SpeRecording.write(SpeRecording.FIRST, READ | WRITE, stores=True)
        self.assertEqual(self.lines(), [("false", 200)])

    def test_recording_of_a_later_perf(self):
        SpeRecording.write(SpeRecording.SECOND)
        self.assertEqual(self.lines(), [("read", 200)])
        SpeRecording.write((3, *SpeRecording.SECOND[1:]))
        self.assertIn("newer perf",
                      run(PERF, "mem", "report", "-i", "perf.data", "--summary", status=1).stderr)


if __name__ == "__main__":
    harness.main()
