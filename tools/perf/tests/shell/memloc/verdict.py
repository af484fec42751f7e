# SPDX-License-Identifier: GPL-2.0
"""The verdict, the estimates behind it, and the findings.

Constructed recordings have addresses whose footprint is known by construction, on a
machine with 32K, 1M and 16M of cache. The others are of real loops.
"""

import json
import os
import random
import re
import struct

import harness
import synthetic
from harness import PERF, needs_root, needs_unprivileged_perf, report, run, workload
from synthetic import HITM, KERNEL, L1, L3, LOAD, MS, PAGE, RAM, STORE, USER, Recording

K, M = 1 << 10, 1 << 20
CACHES = [(1, "Data", 64, 8, "0"), (2, "Unified", 1024, 16, "0"), (3, "Unified", 16384, 16, "0-3")]
PID, AT, GAP = 100, 1 << 40, 1 << 34
STALLED, NO_OPERAND, IN_KERNEL, OVERWRITTEN = (how << 56 for how in (1, 4, 5, 9))
IN_FAULT = 1 << 52
HARDWARE, PAGE_SIZE = 48, 49
NEVER, ON_ADVICE, ALWAYS = 1, 2, 3
# What a miss would save in L2, by the latencies that are assumed where none were measured.
SAVED = {"l1": 1, "l2": 1, "l3": 1 - 4 / 16, "dram": 1 - 4 / 100}


class Timer(Recording):
    """A recording of the timer sampler, with a sample for each millisecond."""

    def __init__(self, caches=CACHES, period=None):
        super().__init__(events=("cpu-clock",), caches=caches, without=synthetic.PHYS_ADDR,
                         period=period)
        self.rng, self.step, self.nr_tables = random.Random(1), MS, 0

    def attr(self, event=0):
        flags = sum(1 << bit for bit in (8, 9, 13, 17, 18, 23, 24))
        return struct.pack("II5Q88x", 1, 136, 0, MS, sum(self.fields), 0, flags)

    def table(self, size, **mapping):
        self.nr_tables += 1
        start = AT + self.nr_tables * GAP
        self.mmap(PID, start, size, **mapping)
        return range(start, start + size, 8)

    def read(self, table, count=1, op=LOAD, **sample):
        for _ in range(count):
            self.sample(PID, self.rng.choice(table), op | STALLED, **sample)

    def idle(self, count, how=NO_OPERAND, **sample):
        for _ in range(count):
            self.sample(PID, 0, how, **sample)


def summary(*options, perf=(PERF,)):
    return json.loads(run(*perf, "mem", "report", "-i", "perf.data", "--summary", "--format",
                          "json", *options).stdout)


def found(*words, **options):
    findings = summary(*words, **options)["summary"]["finding_details"]
    return {each["kind"]: each for each in reversed(findings)}


def remedies(*words, **options):
    return {remedy["kind"]: remedy["text"] for each in found(*words, **options).values()
            for remedy in each["remedies"]}


def levels():
    return {row["size"]: row["estimated_level"] for row in report("perf.data", "object")["rows"]}


class Constructed(harness.TestCase):
    def test_time_is_of_all_samples(self):
        with Timer() as out:
            out.read(out.table(256 * M), 200)
            out.idle(600)
            out.idle(50, OVERWRITTEN)
            out.idle(150, IN_KERNEL, mode=KERNEL, ip=0xffffffff81000000)
        result = summary()
        row, total = result["rows"][0], result["summary"]
        self.assertEqual((row["percent"], row["time_percent"], row["seconds"]), (100, 20, 0.2))
        self.assertEqual((total["seconds"], total["memory_bound_percent"]), (1, 19.2))
        self.assertEqual({cost: share for cost, share in total["time"].items() if share},
                         {"compute": 60.8, "dram": 19.2, "kernel": 15, "unknown": 5})
        self.assertEqual([row["seconds"] for row in result["kernel"]], [0.15])
        self.assertRegex(run(PERF, "mem", "report", "-i", "perf.data", "--summary").stdout,
                         r"\AVerdict +Partly memory-bound: about 19% \(\d+ to \d+\) of 1.00 s")

    def test_samples_weigh_as_much_as_their_period(self):
        with Timer(period=MS) as out:
            out.read(out.table(16 * K), 600)
            out.period = 9 * MS
            out.read(out.table(256 * M), 200)
        result = summary()
        self.assertEqual([(row["size"], row["seconds"], row["time_percent"])
                          for row in result["rows"]], [(256 * M, 1.8, 75), (16 * K, 0.6, 25)])
        self.assertEqual(result["summary"]["memory_bound_percent"], 75 * SAVED["dram"])

    def test_level_and_footprint_follow_the_size(self):
        for size, level in ((4 * K, "l1"), (16 * K, "l1"), (128 * K, "l2"), (512 * K, "l2"),
                            (2 * M, "l3"), (8 * M, "l3"), (48 * M, "dram"), (4096 * M, "dram")):
            with self.subTest(size=size):
                with Timer() as out:
                    out.read(out.table(size), 2000)
                result = summary()
                self.assertEqual(result["rows"][0]["estimated_level"], level)
                self.assertGreater(result["summary"]["time"][level], 85 * SAVED[level])
                self.assertAlmostEqual(result["rows"][0]["footprint"] / size, 1, delta=0.4)

    def test_few_samples_do_not_make_an_object_larger_than_it_is(self):
        with Timer() as out:
            constants = out.table(M, name="/table", ino=7, prot=synthetic.READ)
            variables = out.table(M, name="/table", ino=7, offset=M)
            out.read(constants, 12)
            out.read(variables, 3, op=STORE)
        row, = report("perf.data", "object")["rows"]
        self.assertLessEqual(row["footprint"], 2 * M)

    def test_no_hot_size_exceeds_its_object(self):
        with Timer() as out:
            for count in range(12, 200, 4):
                table = out.table(PAGE)
                for _ in range(count):
                    out.read(table[:out.rng.choice((16, 512))])
        for row in report("perf.data", "object", "--top", "0")["rows"]:
            self.assertLessEqual(max(row["hot_bytes"] or 0, row["hot_bytes_max"] or 0), PAGE)

    def test_unknown_memory_has_no_footprint(self):
        with Timer() as out:
            out.read(range(1 << 40, 1 << 46, 1 << 30), 300)
        row, = report("perf.data", "object")["rows"]
        self.assertEqual((row["object"], row["footprint"]), (None, None))

    def test_only_the_lines_in_use_count(self):
        with Timer() as out:
            out.read(out.rng.sample(out.table(1024 * M), 2048), 3000)
        self.assertEqual(levels(), {1024 * M: "l2"})

    def test_small_objects_exceed_a_cache_together(self):
        with Timer() as out:
            tables = [out.table(16 * K) for _ in range(256)]
            for _ in range(3000):
                out.read(out.rng.choice(tables))
        self.assertGreater(summary()["summary"]["time"]["l3"], 90 * SAVED["l3"])

    def test_a_small_table_stays_cached_beside_a_large_one_and_ranks_below_it(self):
        with Timer() as out:
            small, large = out.table(8 * K), out.table(256 * M)
            for _ in range(500):
                out.read(small, 3, ip=0x400100)
                out.read(large)
        self.assertEqual([(row["size"], row["estimated_level"]) for row in summary()["rows"]],
                         [(256 * M, "dram"), (8 * K, "l1")])

    def test_phases_and_blocks_are_judged_apart(self):
        with Timer() as out:
            table = out.table(256 * M)
            for block in out.rng.sample(range(1024), 20):
                out.read(table[block * 32 * K:][:32 * K], 100)
            out.read(table, 1000)
        self.assertAlmostEqual(summary()["summary"]["memory_bound_percent"], 33, delta=8)

    def test_threads_share_only_l3(self):
        for size, level in (512 * K, "l2"), (8 * M, "dram"):
            with Timer() as out:
                tables = [out.table(size) for _ in range(4)]
                for i in range(6000):
                    out.read(tables[i % 4], tid=PID + i % 4, cpu=i % 4)
            self.assertEqual(levels(), {size: level})

    def test_a_stalled_cpu_does_not_make_data_look_small(self):
        with Timer() as out:
            table = out.table(512 * M)
            for i in range(1500):
                out.read([out.rng.choice(table)], 1 + i % 3)
        self.assertEqual(levels(), {512 * M: "dram"})

    def test_a_long_recording_is_thinned_fairly(self):
        with Timer() as out:
            out.read(out.table(16 * K), 120_000)
            out.read(out.table(256 * M), 40_000)
        self.assertAlmostEqual(summary()["summary"]["memory_bound_percent"], 25 * SAVED["dram"],
                               delta=1)

    def test_patterns(self):
        with Timer() as out:
            fixed, sequential, strided, scattered = (out.table((64 + i) * M) for i in range(4))
            out.read(fixed[:1], 200, ip=0x400000)
            for ip, table in (0x400010, sequential), (0x400020, strided[::40]):
                at = 0
                for _ in range(200):
                    at += int(len(table) / 20 * out.rng.uniform(0.8, 1.2))
                    out.read([table[at % len(table)]], ip=ip)
            out.read(scattered, 200, ip=0x400030)
        self.assertEqual({row["size"] // M - 64: row["pattern"] for row in summary()["rows"]},
                         {0: "fixed", 1: "sequential", 2: "strided", 3: "random"})

    def test_what_cannot_be_told_is_unknown(self):
        for caches, count, why in (CACHES, 3, "samples"), ((), 1000, "caches"):
            with Timer(caches) as out:
                out.read(out.table(256 * M), count)
            result = summary()
            self.assertRegex(result["summary"]["verdict"], f"^Unknown: .*{why}")
            self.assertEqual(result["summary"]["time"]["unknown"], 100)
            self.assertIsNone(result["summary"]["memory_bound_percent"])
            self.assertIsNone(result["rows"][0]["estimated_level"])

    def test_noise_is_left_out_of_the_summary_only(self):
        with Timer() as out:
            out.read(out.table(M), 2000)
            out.read(out.table(2 * M), 1)
        self.assertEqual((len(summary()["rows"]), len(levels())), (1, 2))

    def test_hardware_claims_levels_and_no_time(self):
        with Recording() as out:
            out.mmap(PID, AT, PAGE)
            for level, count in (L1, 60), (L3, 10), (RAM, 25), (L3 | HITM, 5):
                for _ in range(count):
                    out.sample(PID, AT, LOAD | level)
        result = summary()
        total, row = result["summary"], result["rows"][0]
        self.assertEqual(total["served"], {"fill_buffer": 0, "l2_miss_buffer": 0, "uncached": 0,
                                           "l1": 60, "l2": 0, "l3": 10, "dram": 25, "contended": 5,
                                           "unknown": 0})
        self.assertRegex(total["verdict"], r"^40% .*\(measured\)")
        self.assertEqual({total["seconds"], total["time"], total["memory_bound_percent"],
                          row["seconds"], row["time_percent"], row["estimated_level"]}, {None})

    def test_sharing_needs_a_writer_and_two_cpus_at_once(self):
        for op, cpus, turn, contended in ((STORE, 2, 1, True), (STORE, 1, 1, False),
                                          (STORE, 2, 50, False), (LOAD, 2, 1, False)):
            with self.subTest(op=op, cpus=cpus, turn=turn):
                with Timer() as out:
                    table = out.table(PAGE)
                    for i in range(1000):
                        thread = i // turn % 2
                        out.read([table[thread + 8]], op=op, tid=PID + thread, cpu=thread % cpus)
                self.assertEqual(summary()["summary"]["time"]["contended"] > 90, contended)
                self.assertEqual(list(found()), ["false_sharing"] * contended)

    def test_huge_pages_are_advised_in_the_machines_way(self):
        for thp, size, advice in ((ON_ADVICE, PAGE, r"\. Call madv"), (NEVER, PAGE, "THP is off"),
                                  (ALWAYS, PAGE, "THP is on"), (ON_ADVICE, 2 * M, None)):
            with Timer() as out:
                out.fact(HARDWARE, 32 * K, M, 16 * M, 1, 8, thp, NEVER)
                tables = [out.table(8 * M) for _ in range(16)]
                for i in range(1000):
                    address = out.rng.choice(out.rng.choice(tables))
                    if i % 50 == 0:
                        out.fact(PAGE_SIZE, address, size, pid=PID, time=out.time + MS)
                    out.read([address])
            if advice:
                self.assertRegex(remedies()["huge_pages"], advice)
            else:
                self.assertEqual((list(found()), remedies()), (["random_access"], {}))

    def test_huge_pages_are_not_advised_for_a_sweep(self):
        with Timer() as out:
            table = out.table(256 * M)
            for i in range(1000):
                out.read([table[i * 400_001 % len(table)]], page_size=PAGE)
        self.assertEqual((levels(), found()), ({256 * M: "dram"}, {}))

    def test_shared_memory_is_a_finding_only_where_it_faults(self):
        for faults in 0, 200:
            with Timer() as out:
                table = out.table(PAGE, name="/pool", ino=1, prot=synthetic.READ,
                                  flags=synthetic.SHARED)
                out.fork(PID, PID + 1)
                out.read(table, 500)
                for i in range(500):
                    how = IN_KERNEL | IN_FAULT if i < faults else STALLED
                    out.sample(PID + 1, table[0], LOAD | how, mode=KERNEL if i < faults else USER)
            self.assertEqual("shared_memory" in found(), faults > 0)

    def test_a_fault_that_is_preempted_is_no_second_one(self):
        for laps, remedy in (1, "populate"), (2, "reuse"):
            with Timer() as out:
                table = out.table(256 * M)
                for address in [*table[::M // 4]] * laps:
                    for out.step in MS, MS, 10 * MS:
                        out.sample(PID, address, STORE | STALLED | IN_FAULT, mode=KERNEL)
            self.assertEqual(list(remedies())[0], remedy)

    def test_the_first_access_to_each_page_is_no_conflict(self):
        with Timer() as out:
            table = out.table(256 * M)
            for i in range(2000):
                out.read([table[i * 400_001 % len(table) & (-512 if i % 3 == 0 else -1)]])
        self.assertNotIn("cache_conflicts", found())

    def test_findings_come_by_their_time(self):
        for random_reads in 400, 1600:
            with Timer() as out:
                out.read(out.table(256 * M), random_reads, page_size=PAGE)
                line = out.table(PAGE)
                for i in range(800):
                    out.read([line[i % 2]], op=STORE, tid=PID + i % 2, cpu=i % 2, ip=0x400100)
            total = summary()["summary"]
            self.assertEqual([each["text"] for each in total["finding_details"]], total["findings"])
            self.assertEqual([round(each["seconds"], 1) for each in total["finding_details"]],
                             sorted([round(random_reads / 1000 * SAVED["dram"], 1), 0.8],
                                    reverse=True))


def record(name, *words, perf=(PERF,), options=()):
    return run(*perf, "mem", "record", "-q", "-N", "-o", "perf.data", *options, "--",
               workload(name), *words).stdout


class Programs(harness.TestCase):
    def climb(self, loop, kib):
        start, end, _ = record("ladder", 0.25, loop, kib, 1, 0, options=("-k", "mono")).split()
        result = summary("--time", f"{start},{end}")
        return result["summary"], result["rows"][0]

    def test_a_division_is_not_a_wait_for_memory(self):
        for kib in 8, 64 * K:
            total, row = self.climb("divide", kib)
            self.assertEqual((row["size"], row["pattern"]), (kib * K, "sequential"))
            self.assertLess(total["memory_bound_percent"], 10)
            self.assertGreater(total["time"]["compute"], 60)
            self.assertEqual(total["findings"], [])

    def test_dependent_reads(self):
        total, row = self.climb("dependent", 8)
        self.assertEqual((row["estimated_level"], row["pattern"]), ("l1", "random"))
        self.assertLess(total["memory_bound_percent"], 10)
        total, row = self.climb("dependent", 128 * K)
        self.assertGreater(total["memory_bound_percent"], 60)

    def loop(self, *words, perf=(PERF,)):
        """The options that leave out the set-up. In a VM, a first touch can take any time."""
        said = record("remedies", 0.3, *words, perf=perf, options=("-k", "mono"))
        return "--time", said.split()[1] + ","

    def ailment(self, name, kind):
        """The finding, which must be gone once the remedy is applied."""
        self.assertNotIn(kind, found(*self.loop(name, "cured")))
        return found(*self.loop(name))[kind]["text"]

    def test_stride(self):
        self.assertRegex(self.ailment("stride", "stride"),
                         r"total_charge \(remedies.c:\d+\).* 256 bytes, and uses 8 of each 64")

    def test_chase(self):
        self.assertRegex(self.ailment("chase", "chase"), r"walk \(remedies.c:\d+\)")

    def test_several_walks_in_one_loop_keep_their_addresses(self):
        self.assertLess(summary(*self.loop("chase", "cured"))["summary"]["time"]["unknown"], 30)

    def test_arrays_in_step(self):
        self.assertRegex(self.ailment("short_arrays", "cache_conflicts"), r"mix .* 24 arrays")

    @needs_unprivileged_perf
    def test_small_pages_are_found_for_an_ordinary_user(self):
        perf = harness.unprivileged_perf()
        self.assertIn("huge_pages", remedies(*self.loop("small_pages", perf=perf), perf=perf))

    @needs_root
    def test_faults_are_charged_to_their_object(self):
        self.assertIn("reuse", self.ailment("page_faults", "page_faults"))
        result = summary()
        self.assertGreater(result["summary"]["time"]["faults"], 25)
        self.assertGreater(sum(row["fault_percent"] for row in result["rows"]
                               if row["size"] and row["size"] >= 48 * M), 25)

    def test_time_in_a_kernel_that_was_not_sampled_is_unknown(self):
        record("remedies", 0.1, "page_faults", options=("-U",))
        result = summary()
        time = result["summary"]["time"]
        self.assertEqual([cost for cost in time if time[cost] is None], ["faults", "kernel"])
        self.assertEqual({row["fault_percent"] for row in result["rows"]}, {None})

    def test_false_sharing_names_both_sides(self):
        text = self.ailment("false_sharing", "false_sharing")
        self.assertEqual(sorted(re.findall(r"count \(remedies.c:\d+\) writes (counts\+\d+)", text)),
                         ["counts+0", "counts+8"])

    def test_threads_on_one_cpu_do_not_contend(self):
        record("remedies", 0.15, "false_sharing",
               perf=("taskset", "-c", min(os.sched_getaffinity(0)), PERF))
        self.assertEqual(report("perf.data", "line")["rows"][0]["symbol"], "counts")
        self.assertEqual(found(), {})

    def test_a_pipe_has_the_sizes_of_the_caches(self):
        piped = run(PERF, "mem", "record", "-q", "-o", "-", "--", "sh", "-c", '"$@" >&2', "sh",
                    workload("ladder"), 0.2, "dependent", 8, 1, 0, text=False).stdout
        text = run(PERF, "mem", "report", "-i", "-", "--summary", input=piped, text=False).stdout
        self.assertIn(b"Not memory-bound", text)


if __name__ == "__main__":
    harness.main()
