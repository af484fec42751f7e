# SPDX-License-Identifier: GPL-2.0
"""Reports of scattered data, with room for far fewer rows than there are pages."""

import collections
import itertools
import json
import os
import random
import subprocess
from pathlib import Path

import harness
from harness import PERF, run
from synthetic import BLOCK, KERNEL, LOAD, PAGE, SHARED, STORE, Recording
from verdict import IN_FAULT, IN_KERNEL, PID as TIMER_PID, Timer

AT, PID, PAGES, SAMPLES, ROOM = 0x10000000, 5000001, 30000, 80000, 2000
HEAP, HEAP_SAMPLES = 32, 37


def configured(settings, *options, status=0):
    Path("config").write_text(f"[mem]\n{settings}\n")
    return run(PERF, "mem", "report", *options, status=status,
               env=os.environ | {"PERF_CONFIG": os.path.abspath("config")})


def with_room(rows, *options):
    return json.loads(configured(f"exact-rows = {rows}", "-i", "perf.data", "--format", "json",
                                 *options).stdout)


def leb128(number):
    """Of a number that is not negative, in the signed form."""
    return bytes([number]) if number < 64 else bytes([number & 127 | 128]) + leb128(number >> 7)


class Scattered(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        """Twelve processes on one pool. Page 0 is hot, page 1 only later, and falsely shared."""
        cls.data, cls.samples = harness.SCRATCH / "scattered.data", collections.Counter()
        users, rng = collections.defaultdict(set), random.Random(2)
        with Recording(cls.data) as out:
            for pid in range(PID, PID + 12):
                out.mmap(pid, AT, PAGES * PAGE, "/pool", 1, flags=SHARED)
            for i in range(SAMPLES):
                number, draw = rng.randrange(12), rng.random()
                page, byte = rng.randrange(2, PAGES), rng.randrange(PAGE)
                if draw < 0.05:
                    page = 0
                elif draw < 0.15 and i > SAMPLES / 2:
                    page, byte = 1, 4 * number + 1  # odd, and so one byte wide
                out.sample(PID + number, AT + page * PAGE + byte, STORE if page == 1 else LOAD,
                           phys=BLOCK + page * PAGE + byte, ip=0x400000 + rng.randrange(20000),
                           cpu=number)
                cls.samples[page] += 1
                users[page].add(number)
        cls.shared = [page for page in users if len(users[page]) > 1]

    def report(self, *options, status=0):
        """With a limit that a row for each page would pass many times over."""
        return configured(f"exact-rows = {ROOM}\nmax-rows = {50 * ROOM}", "-i", self.data, *options,
                          status=status)

    def json(self, *options):
        return json.loads(self.report("--format", "json", *options).stdout)

    def test_counts_are_within_their_error(self):
        result = self.json("--by", "page", "--top", 200)
        rows = {int(row["offset"], 16) // PAGE: row for row in result["rows"]}
        self.assertCountEqual(list(rows)[:2], [0, 1])
        self.assertEqual((rows[0]["uncounted"], rows[0]["processes"]), (0, 12))
        self.assertGreater(rows[1]["uncounted"], 0)
        for page, row in rows.items():
            self.assertLessEqual(row["samples"], self.samples[page])
            self.assertLessEqual(self.samples[page], row["samples"] + row["uncounted"])

        summary = result["summary"]
        self.assertEqual(summary["samples"], SAMPLES)
        self.assertLess(summary["partial"]["page"]["row_error"], SAMPLES / 1000)
        self.assertLess(summary["pages_error"], len(self.samples) / 4)
        # That error is two standard deviations.
        self.assertAlmostEqual(summary["pages"], len(self.samples),
                               delta=2 * summary["pages_error"])
        self.assertIn("estimates", self.report("--by", "page").stdout)

    def test_summary_has_the_totals_and_the_findings(self):
        result = self.json("--summary")
        self.assertEqual([row["samples"] for row in result["rows"]], [SAMPLES])
        self.assertEqual([(row["offset"], row["sharing"], row["threads"]) for row in result["line"]
                          if row["sharing"] == "false"], [(hex(PAGE), "false", 12)])
        finding, = (found for found in result["summary"]["finding_details"]
                    if found["kind"] == "shared_memory")
        self.assertIn("about", finding["text"])
        self.assertAlmostEqual(finding["share"], delta=15,
                               second=100 * sum(map(self.samples.get, self.shared)) / SAMPLES)

    def test_page_for_a_browser(self):
        self.assertIn("too many rows", self.report("--format", "html").stdout)

    def test_all_rows_are_exact_or_refused(self):
        result = harness.report(self.data, "page")
        self.assertEqual({int(row["offset"], 16) // PAGE: row["samples"] for row in result["rows"]},
                         self.samples)
        self.assertEqual((result["summary"]["partial"], result["summary"]["pages_error"]), ({}, 0))
        self.assertIn("mem.max-rows", self.report("--by", "page", "--top", 0, status=1).stderr)


class BeyondTheRoom(harness.TestCase):
    def test_rare_instructions_get_no_level_and_no_faults_of_others(self):
        with Timer() as out:
            faulting, calm = out.table(1 << 20), out.table(1 << 30)
            for ip in range(0x400000, 0x400000 + 50):
                out.read([8], 20, ip=ip)
            for ip in range(0x500000, 0x500000 + 2000):
                out.read(calm, ip=ip)
                out.sample(TIMER_PID, faulting[0], IN_KERNEL | IN_FAULT, ip=ip, mode=KERNEL)
        result = with_room(50, "--summary")
        self.assertEqual(result["summary"]["time"]["unknown"], 40)
        self.assertEqual({row["size"]: row["fault_percent"] for row in result["rows"]
                          if row["size"]}, {1 << 20: 40, 1 << 30: 0})
        self.assertIn("2000 samples have an unknown level", " ".join(result["summary"]["notes"]))

    def test_error_allows_for_the_copies_of_forked_workers(self):
        workers, pages = 36, 400
        for start in range(AT, 9 * AT, AT):
            with Recording() as out:
                out.mmap(PID, start, pages * PAGE)
                for pid in range(PID + 1, PID + 1 + workers):
                    out.fork(PID, pid)
                for page, pid in itertools.product(range(pages), range(workers)):
                    out.sample(PID + 1 + pid, start + page * PAGE)
            summary = with_room(ROOM, "--by", "page", "--top", 1)["summary"]
            self.assertAlmostEqual(summary["pages"], workers * pages,
                                   delta=2 * summary["pages_error"])

    def test_stacks_of_a_recursion_are_shortened(self):
        run(PERF, "mem", "record", "-e", "timer", "--all-user", "-g", "-F", 8000, "-N", "-o",
            "perf.data", harness.workload("recursion", "-O0"))
        whole = with_room(20, "--by", "stack")
        bounded = with_room(20, "--by", "stack", "--top", 5)
        self.assertGreater(len(whole["rows"]), 200)
        self.assertNotIn("too many stacks", str(whole["summary"]["notes"]))
        self.assertIn("too many stacks", str(bounded["summary"]["notes"]))
        self.assertNotIn("end early", str(bounded["summary"]["notes"]))
        self.assertEqual([len(row["stack"]) for row in bounded["rows"]], [4] * 5)

    def test_memory_does_not_grow_with_the_sampled_blocks(self):
        def peak_megabytes(step):
            with Recording() as out:
                out.mmap(PID, AT, AT)
                out.fact(HEAP, 0)
                for first in (AT + 1000 * step * turn for turn in range(300)):
                    entry = out.time + out.step, PID, PID, 1, 0, first, 8
                    later = b"".join(map(leb128, (out.step, 0, 0, 0, 0, step, 0)))
                    out.fact(HEAP_SAMPLES, len(entry), time=entry[0],
                             text=b"".join(map(leb128, entry)) + 999 * later)
                    for block in range(1000):
                        out.sample(PID, first + block * step)
                    out.end_round()
            with subprocess.Popen([PERF, "mem", "report", "-i", "perf.data", "--by", "alloc",
                                   "-o", "sites.json"]) as perf:
                usage = os.wait4(perf.pid, 0)[2]
            rows = json.loads(Path("sites.json").read_text())["rows"]
            self.assertEqual([(row["kind"], row["samples"]) for row in rows], [("site", 300_000)])
            return usage.ru_maxrss >> 10

        self.assertLess(peak_megabytes(8), peak_megabytes(0) + 10)


if __name__ == "__main__":
    harness.main()
