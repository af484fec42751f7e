# SPDX-License-Identifier: GPL-2.0
"""Reports of scattered data, with room for far fewer rows than there are pages."""

import collections
import json
import os
import random
from pathlib import Path

import harness
from harness import PERF, run
from synthetic import BLOCK, LOAD, PAGE, SHARED, STORE, Recording

AT, PID, PAGES, SAMPLES, ROOM = 0x10000000, 5000001, 30000, 80000, 2000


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
        Path("config").write_text(f"[mem]\nexact-rows = {ROOM}\nmax-rows = {50 * ROOM}\n")
        return run(PERF, "mem", "report", "-i", self.data, *options, status=status,
                   env=os.environ | {"PERF_CONFIG": os.path.abspath("config")})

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


if __name__ == "__main__":
    harness.main()
