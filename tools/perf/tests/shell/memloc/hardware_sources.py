# SPDX-License-Identifier: GPL-2.0
"""What differs between PEBS, IBS and SPE. No test here needs or uses such hardware."""

import json
import os
import random
import struct
from pathlib import Path

import harness
from harness import PERF, report, run, workload
from synthetic import DATA_PAGE_SIZE, L1, L3, LOAD, MS, PAGE, RAM, READ, STORE, WRITE, Recording
from synthetic import HITM, KERNEL, string

AT, PID = 0x10000000, 5000001
LOADS_ONLY = {"cpu/type": 77, "cpu/format/event": "config:0-7", "cpu/format/ldlat": "config1:0-15",
              "cpu/events/mem-loads": "event=1"}
PEBS = {**LOADS_ONLY, "cpu/events/mem-stores": "event=2"}
IBS = {"ibs_op/type": 77, "ibs_op/format/cnt_ctl": "config:19"}


def summary():
    done = run(PERF, "mem", "report", "-i", "perf.data", "--format", "json")
    return json.loads(done.stdout)["summary"]


def findings():
    return " ".join(summary()["findings"])


@harness.needs_root
class CommandLine(harness.TestCase):
    def record(self, pmu, *options, spin=False):
        """Takes 40 faults on one CPU. Returns the messages and the events."""
        for name, text in {"software/type": 1, **pmu}.items():
            path = Path("sys/bus/event_source/devices", name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{text}\n")
        if not Path("sys/devices").exists():
            Path("sys/devices").symlink_to("/sys/devices")
        vendor = "AuthenticAMD" if "ibs_op/type" in pmu else "GenuineIntel"
        library = workload("made_up_pmu", "-shared", "-fPIC", f'-DVENDOR="{vendor}"')
        self.cpu = max(os.sched_getaffinity(0))
        done = run("env", f"SYSFS_PATH={os.getcwd()}/sys", f"LD_PRELOAD={library}",
                   PERF, "mem", "-p", "record", "--no-bpf-event", "-N", "-c", 1, *options,
                   "-o", "perf.data", "--",
                   "taskset", "-c", self.cpu, *([workload("stacks"), 10000] if spin else
                                                [workload("mapper"), "memfd", "map", "touch", 40]))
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

    def test_the_timer_beside_the_hardware(self):
        for pmu, hardware in ((PEBS, ["cpu/mem-loads,ldlat=30/P", "cpu/mem-stores/P"]),
                              (IBS, ["ibs_op//"])):
            run("rm", "-rf", "sys")
            _, events = self.record(pmu, "--with-timer", spin=True)
            self.assertEqual(events, ["cpu-clock", *hardware])
            summary = report("perf.data", "function")["summary"]
            timer, *others = summary["events"]
            self.assertEqual((summary["source"], len(others)), ("timer", len(hardware)))
            self.assertAlmostEqual(timer["seconds"] / timer["samples"], 1 / 3000, delta=1e-4)
            self.assertGreater(timer["with_phys"], 0)
            self.assertTrue(all(event["with_phys"] for event in others))
            self.assertIn("cpu-clock", run(harness.STOCK or PERF, "script", "-F", "event").stdout)

    def test_latency_filter_of_ibs(self):
        pmu = {**IBS, "ibs_op/caps/ldlat": 1, "ibs_op/format/ldlat": "config1:0-11"}
        for options, cycles in ([], 0), (["--ldlat", 256], 256):
            # Linux 6.12 does not know of the filter.
            terms = f"ldlat={cycles}" if harness.linux_version() > (6, 12) else ""
            self.assertEqual(self.record(pmu, *options)[1], [f"ibs_op/{terms}/"])

    def test_cpu_that_samples_only_loads(self):
        for options in ["-t", "load"], ["-e", "ldlat-loads"], []:
            said, events = self.record(LOADS_ONLY, *options)
            self.assertEqual(events, ["cpu/mem-loads,ldlat=30/P"])
            self.assertEqual("loads only" in said, not options)
        self.assertIn("cpu-clock", self.record(LOADS_ONLY, "-t", "store")[1][0])


def number(level):
    return level << 33


class Verdict(harness.TestCase):
    """data_src is as arch/x86/events/intel/ds.c and amd/ibs.c write it."""

    PAIR = "cpu/mem-loads,ldlat=30/P", "cpu/mem-stores/P"
    HIT, L1_MISS, REMOTE = 2 << 5, 0x0c << 5, 1 << 37
    NO_ACCESS = 1 | 1 << 5 | 1 << 19 | 1 << 24 | 1 << 26 | number(15)

    def summary(self, events, *kinds):
        """A kind of sample is how many, the event, data_src and the latency."""
        rng = random.Random(1)
        with Recording(events=events) as out:
            out.mmap(PID, AT, 1 << 28)
            for count, event, source, weight in kinds:
                for _ in range(count):
                    out.sample(PID, (source != self.NO_ACCESS) * (AT + rng.randrange(1 << 22) * 64),
                               source, event=event, weight=weight)
        return summary()

    def served(self, *arguments):
        return {level: round(share) for level, share in self.summary(*arguments)["served"].items()
                if share}

    def test_levels_come_from_the_loads(self):
        for stores in 999, 1001:
            got = self.summary(self.PAIR, (1000, 0, LOAD | RAM | number(13), 300),
                               (stores - 250, 1, STORE | L1, 0), (250, 1, STORE | self.L1_MISS, 0))
            self.assertRegex(got["verdict"],
                             "^100% of the sampled loads .*up to 30 cycles.*--with-timer$")
            self.assertEqual((got["served"]["dram"], got["latency_cycles"]["dram"]), (100, 300))

    def test_stores_that_tell_only_l1_give_no_share(self):
        got = self.summary(self.PAIR, (30, 1, STORE | L1, 0), (10, 1, STORE | self.L1_MISS, 0))
        self.assertRegex(got["verdict"], "^Unknown.* 75% hit L1")

    def test_the_loads_of_both_kinds_of_core_add_up(self):
        self.assertEqual(self.served(("cpu_core/mem-loads/P", "cpu_atom/mem-loads/P"),
                                     (30, 0, LOAD | RAM, 300), (10, 1, LOAD | L3, 50)),
                         {"dram": 75, "l3": 25})

    def test_ibs_counts_accesses_and_not_operations(self):
        self.assertEqual(self.served(("ibs_op//",), (400, 0, LOAD | RAM | number(13), 300),
                                     (600, 0, self.NO_ACCESS, 0)), {"dram": 100})

    def test_ibs_says_hitm_of_a_threads_own_lines(self):
        own, other = L3 | number(3), self.HIT | 0x400 << 5 | number(11) | self.REMOTE
        self.assertEqual(self.served(("ibs_op//",), (900, 0, LOAD | own | HITM, 50),
                                     (100, 0, LOAD | other | HITM, 200)),
                         {"l3": 90, "contended": 10})

    def test_each_level(self):
        for source, level, name in (
                (self.HIT | number(7), "l1", "L0 hit"),
                (self.HIT | number(5), "l2_miss_buffer", "on its way to L2"),
                (self.HIT | number(6), "dram", "Memory-side Cache hit"),
                (self.HIT | 0x10 << 5 | number(12), "fill_buffer", "on its way to L1"),
                (self.HIT | 0x100 << 5 | number(3) | self.REMOTE, "dram", "Remote L3 hit"),
                (4 << 5 | number(3), "dram", "L3 miss"),
                (L3 | HITM, "contended", "L3 hit")):
            with self.subTest(name):
                self.assertEqual(self.served(self.PAIR, (100, 0, LOAD | source, 200)), {level: 100})
                text = run(PERF, "mem", "report", "-i", "perf.data", "--by", "page").stdout
                self.assertRegex(text, rf"Latency \(cycles\)(?s:.*) {name} ")

    def test_near_data_gets_no_advice(self):
        for near in self.HIT | number(7), self.HIT | 0x10 << 5 | number(12):
            self.assertEqual(self.summary(self.PAIR, (2000, 0, LOAD | near, 40),
                                          (2000, 1, STORE | self.L1_MISS, 0))["findings"], [])

    def test_samples_in_the_kernel(self):
        self.summary(self.PAIR, (10, 0, LOAD | L1, 5))
        self.assertNotRegex(run(PERF, "mem", "report", "-i", "perf.data", "--by", "kernel").stdout,
                            "The timer|as root")
        with Recording(events=self.PAIR) as out:
            out.sample(PID, AT, LOAD | RAM, weight=300, mode=KERNEL)
        self.assertEqual([row["latency"] for row in report("perf.data", "kernel")["rows"]], [300])


class WithTimer(Recording):
    """Its first event is the timer."""

    def attr(self, event=0):
        attr = super().attr(event)
        return attr if event else struct.pack("IIQ", 1, 136, 0) + attr[16:]


class TwoSources(harness.TestCase):
    CACHES = [(1, "Data", 64, 8, "0-1"), (2, "Unified", 1024, 16, "0-1"),
              (3, "Unified", 32768, 16, "0-1")]

    def row(self, event, source, size):
        """One instruction reads at random for a second. The hardware gives one level."""
        rng = random.Random(1)
        with WithTimer(events=("cpu-clock", event), caches=self.CACHES, period=MS) as out:
            out.mmap(PID, AT, size)
            out.step = MS // 2
            for i in range(2000):
                out.sample(PID, AT + rng.randrange(size // 64) * 64, LOAD | i % 2 * source,
                           event=i % 2, weight=i % 2 * 300)
        return report("perf.data", "object")["rows"][0]

    def test_time_is_the_timers_and_levels_are_measured(self):
        self.assertEqual(self.row("ibs_op//", 0, 8 << 20)["estimated_level"], "l3")
        for event in "ibs_op//", Verdict.PAIR[0]:
            row = self.row(event, RAM, 8 << 20)
            self.assertEqual([row[key] for key in ("seconds", "estimated_level", "latency")],
                             [1, "dram", 300])
            self.assertRegex(summary()["verdict"], "1.00 s of CPU time.* 100% of the sampled loads")
            self.assertEqual({each["seconds"] is None for each in summary()["finding_details"]},
                             {False})

    def test_misses_with_no_pattern_matter_only_in_a_bound_run(self):
        for misses, kinds in (150, []), (600, ["cache_misses"]):
            rng = random.Random(1)
            with WithTimer(events=("cpu-clock",), caches=self.CACHES, period=MS) as out:
                out.mmap(PID, AT, 1 << 28)
                out.step = MS
                for i in range(2000):
                    out.sample(PID, (AT + rng.randrange(1 << 22) * 64) * (i < misses),
                               ip=0x400000 + min(i, misses) * 16)
            self.assertEqual([each["kind"] for each in summary()["finding_details"]], kinds)

    def test_ldlat_says_nothing_of_the_loads_that_it_hides(self):
        self.assertEqual(self.row(Verdict.PAIR[0], RAM, 8 << 10)["estimated_level"], "l1")

    def test_contention_is_measured(self):
        self.assertEqual(self.row(Verdict.PAIR[0], L3 | HITM, 8 << 10)["estimated_level"],
                         "contended")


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

    def attr(self, event=0):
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
