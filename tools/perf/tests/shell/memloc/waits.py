# SPDX-License-Identifier: GPL-2.0
"""How much of the time is a wait for memory, and what that estimate rests on."""

import os
import random
import re
from pathlib import Path

import harness
from harness import PERF, report, run
from synthetic import MS, PAGE, STORE, Recording
from verdict import CACHES, HARDWARE, K, M, OVERWRITTEN, PID, Timer, found, levels, record, summary

GB = 10 ** 9


def machine(out, overflows=(64 * K, 2 * M, 32 * M), virtualized=True):
    """A machine whose L2 gives 200 GB/s in 4 ns, and whose DRAM gives 20 GB/s in 80 ns."""
    out.fact(HARDWARE, *[0] * 8, virtualized, 2000, 4000, 16000, 80000,
             400 * GB, 200 * GB, 100 * GB, 20 * GB, *overflows, *[2000] * 12)


def sweep(out, gigabytes, offset, count=3000, ip=lambda offset: 0x400000):
    """Goes through 1G at that speed. offset() says where in its line each sample lies."""
    table, at = out.table(1024 * M), 0
    for _ in range(count):
        at += int(gigabytes * MS * out.rng.uniform(0.95, 1.05)) // 64 * 64
        byte = offset()
        out.read([table.start + at % (1024 * M) + byte], ip=ip(byte))


def verdict(*options):
    return summary(*options)["summary"]


class Sweeps(harness.TestCase):
    def test_the_wait_is_the_excess_at_the_start_of_a_line(self):
        rng = random.Random(1)
        for waiting in 0, 10, 30, 60:
            stride, first = rng.choice((4, 8, 16, 32)), rng.choice((0, -1))
            offsets, unrolled = range(0, 64, stride), rng.random() < 0.5
            with self.subTest(waiting=waiting, stride=stride, first=first, unrolled=unrolled):
                with Timer() as out:
                    machine(out)
                    sweep(out, 10, lambda: (offsets[first] if 100 * rng.random() < waiting else
                                            rng.choice(offsets)),
                          ip=lambda offset: 0x400000 + offset % 16 * unrolled)
                total = verdict()
                low, high = total["memory_bound_range"]
                self.assertAlmostEqual(total["memory_bound_percent"], waiting, delta=5)
                self.assertTrue(low <= waiting <= high <= 2 * waiting + 12, (low, high))
        self.assertEqual(total["limit"], "bandwidth")

    def test_with_one_access_to_a_line_the_speed_tells(self):
        for gigabytes, waiting in (10, 95), (24, 88):
            with Timer() as out:
                machine(out)
                sweep(out, gigabytes, lambda: 0)
            result = summary()
            self.assertAlmostEqual(result["summary"]["memory_bound_percent"], waiting, delta=2)
            self.assertAlmostEqual(result["rows"][0]["bytes_per_second"] / GB, gigabytes, delta=2)
        self.assertRegex(run(PERF, "mem", "report", "--summary").stdout,
                         r"(?s)on\s+bandwidth.*moves (23|24)\S* GB/s.*can read 20 GB/s from DRAM")

    def test_a_walk_that_skips_waits_at_every_offset(self):
        rng = random.Random(1)
        for gigabytes, weights in (50, [1] * 8), (10, range(16, 8, -1)):
            with Timer() as out:
                machine(out)
                sweep(out, gigabytes, lambda: rng.choices(range(0, 64, 8), weights)[0])
            result = summary()
            self.assertEqual((result["rows"][0]["pattern"], result["summary"]["limit"]),
                             ("skipping", "latency"))
            self.assertGreater(result["summary"]["memory_bound_percent"], 90)

    def test_a_miss_at_random_saves_what_l2_is_faster(self):
        with Timer() as out:
            machine(out)
            out.read(out.table(1024 * M), 2000)
        total = verdict()
        self.assertAlmostEqual(total["memory_bound_percent"], 100 - 100 * 4 / 80, delta=0.5)
        self.assertEqual(total["limit"], "latency")

    def test_time_with_no_address_widens_the_range_and_hides_the_level(self):
        with Timer() as out:
            out.read(out.table(K), 100)
            out.idle(900, OVERWRITTEN)
        total, row = verdict(), report("perf.data", "function")["rows"][0]
        self.assertEqual((total["memory_bound_percent"], total["memory_bound_range"]), (0, [0, 93]))
        self.assertEqual((row["estimated_level"], row["pattern"], row["hot_bytes"]), (None,) * 3)


class Caches(harness.TestCase):
    def test_each_cpu_has_its_own(self):
        caches = [CACHES[0], (2, "Unified", 4096, 16, "0"), (2, "Unified", 256, 16, "1"), CACHES[2]]
        with Timer(caches) as out:
            for cpu in 0, 1:
                out.read(out.table(M + cpu * PAGE), 2000, cpu=cpu, tid=PID + cpu)
        self.assertEqual(levels(), {M: "l2", M + PAGE: "l3"})
        self.assertIn("L2 256K to 4M", run(PERF, "mem", "report", "--summary").stdout)

    def test_siblings_share_theirs_while_both_run(self):
        for second, level in (1, "l3"), (2, "l2"):
            caches = [CACHES[0], *((2, "Unified", 1024, 16, cpus) for cpus in ("0-1", "2-3")),
                      CACHES[2]]
            with Timer(caches) as out:
                tables = [out.table(700 * K), out.table(700 * K)]
                for i in range(6000):
                    out.read(tables[i % 2], cpu=i % 2 * second, tid=PID + i % 2)
            self.assertEqual(levels(), {700 * K: level})

    def test_a_hypervisor_is_believed_only_if_the_trial_agrees(self):
        for virtualized, overflow, origin, level in ((True, 2 * M, "confirmed", "l2"),
                                                     (True, 256 * K, "measured", "l3"),
                                                     (False, 256 * K, "reported", "l2")):
            with Timer() as out:
                machine(out, (64 * K, overflow, 32 * M), virtualized)
                out.read(out.table(512 * K), 2000)
            self.assertEqual((verdict()["caches"]["l2"]["origin"], levels()),
                             (origin, {512 * K: level}))

    def test_the_user_has_the_last_word(self):
        with Timer() as out:
            out.read(out.table(512 * K), 2000)
        result = summary("--caches", "32K,128K,8M")
        self.assertEqual(result["rows"][0]["estimated_level"], "l3")
        self.assertEqual({name: (cache["size"], cache["origin"])
                          for name, cache in result["summary"]["caches"].items()},
                         {"l1": (32 * K, "given"), "l2": (128 * K, "given"),
                          "l3": (8 * M, "given")})
        for wrong in "", "32K", "32K,1M,8M,1G", "1M,32K,8M", "32,1,8", "a,b,c":
            self.assertIn("48K,1M,32M", run(PERF, "mem", "report", "--caches", wrong,
                                            status=1).stderr)

    def test_made_up_sizes_are_found_out_on_this_machine(self):
        """A hypervisor may claim any size. Without one, the sizes are left out."""
        cpu = Path("sys/devices/system/cpu")
        cpu.mkdir(parents=True)
        for folder in cpu, cpu.parent, cpu.parents[1], cpu.parents[2]:
            for entry in Path("/", folder).iterdir():
                if not (folder / entry.name).exists() and not re.fullmatch(r"cpu\d+", entry.name):
                    (folder / entry.name).symlink_to(entry)
        real = Path("/sys/devices/system/cpu/cpu0/cache/index2/size").read_text()
        virtual = " hypervisor" in Path("/proc/cpuinfo").read_text()
        if virtual:
            (cpu / "cpu0/cache/index0").mkdir(parents=True)
            for name, text in dict(level=2, type="Unified", size="65536K", shared_cpu_list=0,
                                   ways_of_associativity=16, coherency_line_size=64,
                                   number_of_sets=65536).items():
                (cpu / "cpu0/cache/index0" / name).write_text(f"{text}\n")
        record("ladder", 0.05, "dependent", 8, 1, 0,
               perf=("env", f"SYSFS_PATH={Path('sys').resolve()}", PERF))
        total = verdict()
        self.assertEqual(total["caches"]["l2"]["origin"], "measured")
        self.assertIn(total["caches"]["l2"]["size"], range(int(real[:-2]) * K // 8,
                                                           int(real[:-2]) * K * 2 + 1))
        self.assertLess(total["memory_speed"]["l2"]["latency_ns"] * 4,
                        total["memory_speed"]["dram"]["latency_ns"])


class Contention(harness.TestCase):
    def recording(self, on_line):
        """Two CPUs are sampled at almost one moment. on_line() says which use the line then."""
        with Timer() as out:
            line = out.table(PAGE)
            for _ in range(2000):
                for cpu, uses in enumerate(on_line(out.rng)):
                    out.step = MS // 10 if cpu else MS - MS // 10
                    if uses:
                        out.read([line[8 + cpu]], op=STORE, tid=PID + cpu, cpu=cpu)
                    else:
                        out.idle(1, tid=PID + cpu, cpu=cpu)

    def test_the_verdict_and_the_finding_have_one_figure(self):
        self.recording(lambda rng: (rng.random() < 0.4, rng.random() < 0.1))
        self.assertAlmostEqual(verdict()["time"]["contended"], 25, delta=3)
        self.assertAlmostEqual(found()["false_sharing"]["share"], verdict()["time"]["contended"],
                               delta=0.1)

    def test_a_line_that_moves_with_its_one_user_is_not_contended(self):
        self.recording(lambda rng: rng.choice(((1, 0), (0, 1))))
        self.assertEqual((verdict()["time"]["contended"], found()), (0, {}))


class Sizes(harness.TestCase):
    def test_hot_bytes_leave_out_what_is_seldom_used(self):
        with Timer() as out:
            table = out.table(2048 * M)
            for i in range(4000):
                out.read(table if i % 50 == 0 else table[:16 * M])
        self.assertAlmostEqual(summary()["rows"][0]["hot_bytes"] / (0.92 * 128 * M), 1, delta=0.3)

    def test_a_row_is_no_larger_than_where_its_samples_lie(self):
        for seed in range(5):
            with Timer() as out:
                out.rng.seed(seed)
                out.read(out.table(1024 * M)[:3 * M], 40)
            self.assertLess(summary()["rows"][0]["footprint"], 26 * M)

    def test_stray_samples_do_not_decide_the_hot_bytes(self):
        with Timer() as out:
            out.read(out.table(PAGE), 100)
            for _ in range(20):
                out.read(out.table(M))
        row = report("perf.data", "function")["rows"][0]
        self.assertEqual((row["estimated_level"], row["hot_bytes"]), ("l1", None))

    def test_a_few_samples_give_no_size(self):
        with Recording() as out:
            out.mmap(PID, 1 << 40, 1 << 44)
            for i in range(9):
                out.sample(PID, (1 + i) << 40)
        row, = report("perf.data", "object")["rows"]
        self.assertEqual((row["footprint"], row["hot_bytes"]), (None, None))


class Programs(harness.TestCase):
    def walk(self, name, function="run"):
        """The row of the function that walks, and the share of its time that it loses."""
        record("walks", name)
        row, = (row for row in report("perf.data", "function")["rows"]
                if row["function"] == function)
        return row, row["memory_bound_percent"] / row["share"]

    def test_a_ring_with_work_on_each_word_does_not_wait(self):
        row, lost = self.walk("ring", "ring")
        self.assertEqual((row["pattern"], row["stride"]), ("sequential", 8))
        self.assertLess(lost, 0.15)

    def test_a_column_of_a_width_that_only_a_register_has(self):
        row, _ = self.walk("column")
        self.assertEqual((row["pattern"], row["stride"]), ("strided", 8 * 3000))

    def test_short_runs_at_random_are_no_sweep_and_long_ones_are(self):
        self.assertEqual([self.walk(name)[0]["pattern"] for name in ("short", "long")],
                         ["random", "sequential"])

    def test_a_short_search_in_each_row_is_no_sweep(self):
        self.assertIn(self.walk("search", "search")[0]["pattern"], ("skipping", "random"))

    def test_a_lost_index_is_judged_by_its_array(self):
        row, lost = self.walk("lost", "lost")
        self.assertEqual(row["pattern"], "random")
        self.assertIn(row["estimated_level"], ("l3", "dram"))
        self.assertGreater(lost, 0.4)
        self.assertIsNone(row["hot_bytes"])

    def test_all_threads_are_measured_only_when_asked(self):
        record("ladder", 0.05, "dependent", 8, 1, 0)
        self.assertIsNone(verdict()["memory_speed"]["all_threads_bytes_per_second"])
        said = re.search(r"All threads, DRAM +(\S+)",
                         run(PERF, "mem", "probe", "--bandwidth").stdout)
        self.addCleanup(os.remove, harness.BUILDID_CACHE / "memory-speed")
        record("ladder", 0.05, "dependent", 8, 1, 0)
        self.assertAlmostEqual(verdict()["memory_speed"]["all_threads_bytes_per_second"] / GB,
                               float(said[1]), delta=0.1)


if __name__ == "__main__":
    harness.main()
