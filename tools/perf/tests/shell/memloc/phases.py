# SPDX-License-Identifier: GPL-2.0
"""The phases of a run, and reports of one phase or span of time.

In constructed recordings, the truth is what the test has put in.
"""

import json
import random
import struct

import harness
import synthetic
from harness import PERF, report, run, workload
from synthetic import EXEC, KERNEL, L1, LOAD, MS, RAM, READ, Recording
from verdict import IN_FAULT, IN_KERNEL, OVERWRITTEN, PID, K, M, Timer, summary

CODE = 0x400000


def code(number):
    """An instruction that lies apart from those with other numbers."""
    return CODE + 0x1000 * number


def seconds(out):
    """The time of the next sample from that of the first record."""
    return (out.time - 1000 * MS) / 1e9


def phases(*options, data="perf.data"):
    return report(data, "phase", *options)["rows"]


def text(*options, status=0):
    done = run(PERF, "mem", *options, status=status)
    return " ".join((done.stderr if status else done.stdout).split())


def load_and_search(load=1000, search=3000):
    with Timer() as out:
        table = out.table(256 * M)
        out.idle(load, ip=code(1))
        out.read(table, search, ip=code(2))


class Boundaries(harness.TestCase):
    def assert_starts(self, truth, length, tolerance=0.01):
        found = [row["start"] for row in phases()]
        self.assertEqual(len(found), len(truth), found)
        for start, true in zip(found, truth):
            self.assertAlmostEqual(start, true, delta=tolerance * length)

    def test_two_to_five_phases_that_share_some_code(self):
        for seed in range(12):
            rng, truth = random.Random(seed), []
            with self.subTest(seed=seed):
                with Timer() as out:
                    for phase in range(2 + seed % 4):
                        truth.append(seconds(out))
                        ips = [code(0), *(code(10 * phase + i) for i in range(1, 6))]
                        for _ in range(rng.randrange(300, 900)):
                            out.idle(1, ip=rng.choice(ips))
                self.assert_starts(truth, seconds(out))

    def test_chance_makes_no_phases(self):
        for seed, (samples, places) in enumerate((samples, places) for samples in (40, 150, 2000)
                                                 for places in (3, 40, 5000)):
            rng = random.Random(seed)
            with Timer() as out:
                for _ in range(samples):
                    out.idle(1, ip=code(rng.randrange(places)))
            self.assertEqual(len(phases()), 1, (samples, places))

    def test_kernels_that_take_turns_are_one_phase(self):
        with Timer() as out:
            table = out.table(256 * M)
            for _ in range(12):
                out.read(table, 120, ip=code(1))
                out.idle(80, ip=code(2))
                out.idle(50, ip=code(3))
        self.assertEqual(len(phases()), 1)

    def test_threads_that_wait_for_a_cpu_make_no_phases(self):
        """They run in bursts, are stopped together once, and later one gets a third as much."""
        rng = random.Random(1)
        with Timer() as out:
            table = out.table(256 * M)
            for turn in range(80):
                out.read(table, rng.randrange(60), ip=code(1))
                out.idle(rng.randrange(60 if turn < 40 else 20), ip=code(2), tid=PID + 1)
                out.time += 9000 * MS if turn == 20 else rng.randrange(100 * MS)
        self.assertEqual(len(phases()), 1)

    def test_one_thread_is_not_drowned_out_by_many(self):
        with Timer() as out:
            out.idle(200, ip=code(1))
            truth, out.step = [0, seconds(out)], MS // 64
            for i in range(64 * 200):
                out.idle(1, ip=code(2), tid=PID + i % 64, cpu=i % 64)
        self.assert_starts(truth, seconds(out))

    def test_data_of_about_the_size_of_a_cache_makes_no_phases(self):
        with Timer() as out:
            table = out.table(32 * M)
            for size in 11 * M, 22 * M:
                out.read(table[:size // 8], 4096)
        self.assertEqual([report("perf.data", "object", "--time", span)["rows"][0]
                          ["estimated_level"] for span in (",4s", "4.1s,")], ["l3", "dram"])
        self.assertEqual(len(phases()), 1)

    def test_a_long_run_of_two_cpus_in_step(self):
        """It is too long to keep all samples, and only the reach of one thread changes."""
        with Timer() as out:
            table, out.step = out.table(1024 * M), MS // 2
            for part, count in (table[:4 * K], 60_000), (table, 90_000):
                truth = [0, seconds(out)]
                for _ in range(count):
                    out.read(part)
                    if out.rng.random() < 0.2:
                        out.idle(2, ip=code(1), tid=PID + 1, cpu=1)
        self.assert_starts(truth, seconds(out), 0.05)
        rows = phases()
        self.assertEqual([row["estimated_level"] for row in rows][1:], ["dram"])
        self.assertAlmostEqual(sum(row["share"] for row in rows), 100, delta=0.1)
        for row in rows:
            self.assertAlmostEqual(row["time"]["l1"] + row["time"]["l2"] + row["time"]["dram"],
                                   100 / 1.4, delta=7)

    def test_hardware_samples_differ_by_their_level(self):
        with Recording() as out:
            out.mmap(PID, 1 << 40, M)
            for level, weight in (L1, 5), (RAM, 300):
                for _ in range(500):
                    out.sample(PID, 1 << 40, LOAD | level, weight=weight)
        rows = phases()
        self.assertEqual([(row["samples"], round(row["latency"]), row["verdict"]) for row in rows],
                         [(500, 5, None), (500, 300, None)])

    def test_samples_with_no_time(self):
        with Recording(without=synthetic.TIME) as out:
            out.sample(PID, 1 << 40)
        self.assertIsNone(summary()["summary"]["phases"])
        for options in ("--by", "phase"), ("--phase", "1"):
            self.assertIn("--timestamp", text("report", "-i", "perf.data", *options, status=1))

    def test_a_real_program(self):
        """Its phases are set in CPU time, which other programs do not change."""
        run(PERF, "mem", "record", "-q", "-o", "perf.data", "--", workload("phases"), "far:0.3",
            "arithmetic:0.3", "near:0.3")
        rows = phases()[-3:]
        self.assertEqual([(row["function"], row["verdict"]) for row in rows],
                         [("search", "Memory-bound"), ("arithmetic", "Not memory-bound"),
                          ("search", "Not memory-bound")])


class Verdicts(harness.TestCase):
    def test_one_instruction_and_table_with_other_reuse_in_each_phase(self):
        with Timer() as out:
            table = out.table(256 * M, name="/data/table", ino=1)
            out.read(table[:32 * K], 1500)
            out.read(table, 1500)
        rows = phases()
        self.assertEqual([(row["verdict"], row["estimated_level"], row["object"]) for row in rows],
                         [("Not memory-bound", "l2", "/data/table"),
                          ("Memory-bound", "dram", "/data/table")])
        for row, size, waiting in zip(rows, (256 * K, 256 * M), (0, 96)):
            self.assertAlmostEqual(row["hot_bytes"] / size, 0.9, delta=0.3)
            self.assertAlmostEqual(row["waiting_percent"], waiting, delta=2)
            alone = summary("--phase", row["phase"])["summary"]
            self.assertEqual((alone["samples"], alone["memory_bound_percent"], alone["time"]),
                             (row["samples"], row["waiting_percent"], row["time"]))

    def test_a_stray_sample_does_not_name_a_phases_data(self):
        with Timer() as out:
            table = out.table(256 * M, name="/data/table", ino=1)
            out.read(table, ip=code(1))
            out.idle(1000, ip=code(1))
            out.read(table, 1000, ip=code(2))
        self.assertEqual([row["data"] for row in phases()], [None, "/data/table"])

    def test_the_summary_has_a_line_for_each(self):
        load_and_search()
        found = text("report", "-i", "perf.data", "--summary")
        self.assertIn("Phase 1 Not memory-bound: about 0% waiting. 0.00 to 1.00 s", found)
        self.assertIn("Phase 2 Memory-bound: about 96% waiting on latency. 1.00 to 4.00 s", found)

    def test_all_their_times_have_as_many_decimals(self):
        load_and_search(80, 1000)
        self.assertRegex(text("report", "-i", "perf.data", "--summary"),
                         r" 0\.00 to 0\.08 s, .* 0\.08 to 1\.08 s, ")

    def test_it_has_none_for_one_verdict_or_a_short_start_up(self):
        with Timer() as out:
            out.idle(100, IN_KERNEL | IN_FAULT, mode=KERNEL, ip=1 << 63)
            out.idle(1500, ip=code(1))
            out.idle(1500, ip=code(2))
        self.assertEqual([phase["verdict"] for phase in summary()["summary"]["phases"]],
                         ["Mostly in the kernel", "Not memory-bound", "Not memory-bound"])
        self.assertNotIn("Phase", text("report", "-i", "perf.data", "--summary"))

    def test_many_phases_and_findings_fit_one_screen(self):
        with Timer() as out:
            for i in range(5):
                out.read(out.table(256 * M, name=f"/data/{i}", ino=1 + i), 300, ip=code(2 * i))
                out.idle(290, ip=code(2 * i + 1))
        self.assertEqual(len(phases()), 10)
        lines = run(PERF, "mem", "report", "-i", "perf.data", "--summary").stdout.splitlines()
        self.assertLessEqual(len(lines), 50)
        self.assertEqual(sum(line.startswith("Phase") for line in lines), 6)


class Narrowing(harness.TestCase):
    def samples(self, *options):
        return summary(*options)["summary"]["samples"]

    def test_times_count_from_the_first_record(self):
        load_and_search()
        for span, count in {"1.5s,3s": 1501, "0,500ms": 500, ",250000us": 250, "0.05min,": 1001,
                            "1s,1.1s 2s,2.1s": 202, "1h,": 0}.items():
            self.assertEqual(self.samples("--time", span), count, span)
        self.assertIn("Verdict Not memory-bound", text("report", "-i", "perf.data", "--time=,1s"))

    def test_bare_numbers_that_match_nothing_get_a_span_that_does(self):
        with Timer() as out:
            out.time = 500_000 * MS
            out.read(out.table(M), 4000)
        for span, advice, count in ("3,4", "3s,4s", 1001), ("70,80", "0s,4.001s", 4000):
            note = summary("--time", span)["summary"]["notes"][0]
            self.assertIn("500.002 to 504.001 s on perf's clock", note)
            self.assertEqual(note.split()[-1], advice)
            self.assertEqual(self.samples("--time", advice), count)

    def test_bad_input(self):
        load_and_search()
        for option, value, why in (
                ("--time", "1.5,3s", "each have a unit"), ("--time", "1d,2d", "The units are"),
                ("--time", "-1s,2s", "each have a unit"), ("--time", "1.2.3s,", "two numbers"),
                ("--time", "1s,2s,3s", "two numbers"), ("--time", "2s", "START,STOP"),
                ("--time", "3s,2s", "stop after"), ("--time", ",0s", "stop after"),
                ("--time", "4,3", "START,STOP"), ("--phase", "0", "from 1"),
                ("--phase", "-1", "from 1"), ("--phase", "1x", "from 1"),
                ("--phase", "3", "has 2 phases"), ("--phase", str(2 ** 32 + 1), "has 2 phases")):
            for command in ("report", "--summary", "-i"), ("diff", "perf.data"):
                self.assertIn(why, text(*command, "perf.data", f"{option}={value}", status=1))
        self.assertIn("cannot be a pipe",
                      run(PERF, "mem", "report", "--phase", "1", input="", status=1).stderr)

    def test_a_phase_narrows_any_view_and_keeps_its_number(self):
        load_and_search()
        self.assertEqual(report("perf.data", "page", "--phase", "1")["rows"], [])
        row, = phases("--phase", "2")
        self.assertEqual((row["phase"], row["share"]), (2, 100))
        self.assertAlmostEqual(row["start"], 1, delta=0.01)
        self.assertEqual(self.samples("--phase", "1") + self.samples("--phase", "2"), 4000)

    def diff(self, *options):
        return json.loads(run(PERF, "mem", "diff", "old.data", "perf.data", "--format", "json",
                              *options).stdout)["summary"]

    def test_a_diff_takes_the_phase_of_each_side(self):
        load_and_search(1000, 3000)
        run("mv", "perf.data", "old.data")
        load_and_search(2500, 1500)
        self.assertAlmostEqual(self.diff()["change_percent"], 0, delta=1)
        self.assertAlmostEqual(self.diff("--phase", "2")["change_percent"], -50, delta=1)
        self.assertAlmostEqual(self.diff("--phase", "2,1")["change_percent"], -17, delta=1)
        self.assertIn("the old run by --phase 2, and the new by --phase 1",
                      text("diff", "old.data", "perf.data", "--phase", "2,1"))
        window = self.diff("--time", "1s,2s")
        self.assertEqual((window["comparable"], window["old"]["samples"]), (False, 1001))
        self.assertTrue(self.diff("--time", "1s,2s", "--work", "5,6")["comparable"])
        self.assertTrue(self.diff("--time", "1s,")["comparable"])

    def test_a_diff_refuses_a_number_that_has_changed_its_meaning(self):
        for path, names in ("old.data", "abc"), ("perf.data", "bc"):
            with Timer() as out:
                for name in names:
                    out.mmap(PID, code(ord(name)), 4096, f"/bin/missing-{name}", ino=ord(name),
                             prot=READ | EXEC)
                    out.read(out.table(M), 500, ip=code(ord(name)))
            run("cp", "perf.data", "saved.data")
            run("mv", "saved.data", path)
        self.assertIn("have 3 and 2 phases",
                      text("diff", "old.data", "perf.data", "--phase", "2", status=1))
        self.assertEqual(self.diff("--phase", "2,1")["new"]["phases"][0]["function"], "[missing-b]")


RESIDENT, LINES = 97, 1 << 24


def zipf(exponent):
    """The inverse of its distribution: how many of the hottest lines have a share of the time."""
    rise = 1 - exponent
    return lambda share: (0.5 ** rise + share * (LINES ** rise - 0.5 ** rise)) ** (1 / rise)


def two_kinds(hot_share, hot):
    return lambda share: (share / hot_share * hot if share < hot_share else
                          hot + (share - hot_share) / (1 - hot_share) * (LINES - hot))


def scatter(line):
    """A permutation of the lines."""
    line = line * 0x9E3779B1 % LINES
    return (line ^ line >> 12) * 0x9E3779B1 % LINES


def scatter_pages(line):
    page = (line >> 6) * 0x9E3779B1 % (LINES >> 6)
    return (page ^ page >> 9) * 0x9E3779B1 % (LINES >> 6) << 6 | line & 63


class TimerWithBases(Timer):
    """Its samples have AUX data, in which one with no address names the array that it indexed."""

    def __init__(self):
        super().__init__()
        self.fields.append(1 << 20)

    def sample(self, pid, addr, source, ip, base=0, mode=synthetic.USER, tid=None):
        body = self.words(synthetic.FIELDS, pid, tid, ip=ip, addr=addr, weight=0, source=LOAD,
                          phys=0, page_size=0)
        facts = source >> 56 | bool(source & IN_FAULT) << 16
        self.record(9, body + struct.pack("3Q", 16, facts, base), mode)


class HotMemory(harness.TestCase):
    def ratios(self, lines_for, place=int, samples=4000, seed=1):
        """The estimates for 50, 90 and 99% over the truth. The range must hold it."""
        with Timer() as out:
            table = out.table(64 * LINES)
            out.rng.seed(seed)
            for _ in range(samples):
                out.read([table.start + 64 * place(int(lines_for(out.rng.random())))])
        found = report("perf.data", "hot")
        row, = found["rows"]
        keys = {"hot_bytes_50": 0.5, "hot_bytes": 0.9, "hot_bytes_99": 0.99}
        ratios = [row[key] and row[key] / 64 / lines_for(share) for key, share in keys.items()]
        self.assertTrue(all(0.5 < ratio < 2 for ratio in ratios if ratio), ratios)
        for key, share in keys.items() if samples >= 1000 else ():
            self.assertTrue(row[f"{key}_min"] / 1.3 < 64 * lines_for(share) <
                            row[f"{key}_max"] * 1.3, (key, row))
        self.assertEqual(all(ratios), not row["hot_bytes_doubt"])
        for key in keys if samples < 8192 else ():
            self.assertEqual(found["summary"]["hot_memory"][key], row[key])
        return ratios

    def test_a_hot_part_of_a_table(self):
        for share, lines in (0.95, LINES >> 10), (0.8, LINES >> 7), (0.7, LINES >> 3):
            self.assertNotIn(None, self.ratios(two_kinds(share, lines)))

    def test_popular_keys(self):
        for exponent in 0.8, 0.99, 1.2:
            self.assertNotIn(None, self.ratios(zipf(exponent), scatter))
        self.assertNotIn(None, self.ratios(zipf(1.2), samples=10_000))

    def test_hot_lines_or_pages_amid_cold_ones_give_no_wrong_size(self):
        for seed, (share, part) in enumerate(((0.8, 0.01), (0.99, 0.06), (0.95, 0.001))):
            for place in scatter, scatter_pages:
                with self.subTest(share=share, place=place.__name__):
                    self.ratios(two_kinds(share, part * LINES), place, 3000, seed)
        self.assertNotIn(None, self.ratios(two_kinds(0.97, LINES >> 13), scatter)[:2])

    def test_what_the_samples_cannot_tell_is_unknown(self):
        self.assertEqual(list(map(bool, self.ratios(two_kinds(0.99, LINES >> 7)))),
                         [True, True, False])
        self.assertIsNone(self.ratios(two_kinds(0.8, LINES / 100), scatter)[1])
        self.assertRegex(text("report", "-i", "perf.data", "--by", "hot"),
                         r"50% 90% 99% .* - - - - 1G \S+( \S+[MG]){6} uneven use")
        self.assertRegex(text("report", "-i", "perf.data", "--summary"), r"90% in \S+M to \S+M,")
        self.assertIsNone(self.ratios(two_kinds(1, LINES >> 7), samples=500)[2])
        self.assertRegex(text("report", "-i", "perf.data", "--by", "hot"),
                         r" 500 \S+M \S+M - - 1G .* few samples .*Rare accesses escape sampling")

    def test_a_heap_with_a_hot_and_a_cold_user(self):
        """One function has 80% of the time, on each 64th line. The other uses all lines."""
        with Timer() as out:
            heap = out.table(64 * M)
            for name in "ab":
                out.mmap(PID, code(ord(name)), 4096, f"/bin/missing-{name}", ino=ord(name),
                         prot=READ | EXEC)
            for _ in range(2500):
                out.read(heap[::512], 4, ip=code(ord("a")))
                out.read(heap, ip=code(ord("b")))
        whole, = report("perf.data", "hot")["rows"]
        part = report("perf.data", "function")["rows"][1]
        self.assertAlmostEqual(part["hot_bytes"] / (0.9 * 64 * M), 1, delta=0.3)
        self.assertTrue(16 * M < (whole["hot_bytes"] or 32 * M) < 64 * M, whole["hot_bytes"])
        self.assertTrue(whole["hot_bytes_min"] < 32 * M < whole["hot_bytes_max"] * 1.2)

    def test_an_array_whose_accesses_have_no_address_is_not_called_cold(self):
        for size, known in (256 * M, [True, False, False]), (64 * K, [True] * 3):
            with TimerWithBases() as out:
                small, other = out.table(8 * M), out.table(size)
                for _ in range(800):
                    out.read(small, 4, ip=code(1))
                    out.sample(PID, 0, OVERWRITTEN, code(2), other.start)
            hot = summary()["summary"]["hot_memory"]
            self.assertEqual([bool(hot[f"hot_bytes{end}"]) for end in ("_50", "", "_99")], known)

    def test_a_sweep_over_one_member_has_one_line_of_each_struct(self):
        with Timer() as out:
            prices, at = out.table(128 * M)[16::32], 0
            for _ in range(1500):
                at += int(len(prices) / 20 * out.rng.uniform(0.8, 1.2))
                out.read([prices[at % len(prices)]])
        row, = report("perf.data", "hot")["rows"]
        self.assertAlmostEqual(row["hot_bytes"] / (64 * len(prices)), 0.9, delta=0.2)

    def test_resident_bytes_are_of_the_chosen_process_and_time(self):
        with Timer() as out:
            table = out.table(256 * M)
            for words in 4, 1:
                out.read(table[:M], 1000)
                out.fact(RESIDENT, words * 70 * M, table.start, M, *[2 ** 64 - 1] * words, pid=PID,
                         time=out.time)
            out.fact(RESIDENT, 100 * M, pid=PID + 1, time=out.time)
        for options, truth in (((), (256 * M, None)), (("--pid", PID), (256 * M, 280 * M)),
                               (("--pid", PID, "--time", "1.5s,"), (64 * M, 70 * M)),
                               (("--time", ",0.5s"), (None, None))):
            found = report("perf.data", "hot", *options)
            self.assertEqual((found["rows"][0]["resident_bytes"],
                              found["summary"]["hot_memory"]["resident_bytes"]), truth)
        self.assertRegex(text("report", "-i", "perf.data", "--summary", "--pid", PID),
                         "Hot memory About 50% of .* 90% in .*; 280M is resident. Rare accesses")

    def test_a_real_table_of_which_a_quarter_was_touched(self):
        run(PERF, "mem", "record", "-q", "-o", "perf.data", "--", workload("phases"), "sparse:0.6")
        found = report("perf.data", "hot")
        row, = (row for row in found["rows"] if row["size"] == 512 * M)
        self.assertAlmostEqual(row["resident_bytes"] / M, 128, delta=4)
        self.assertAlmostEqual(found["summary"]["hot_memory"]["resident_bytes"] / M, 3 * 128,
                               delta=16)


if __name__ == "__main__":
    harness.main()
