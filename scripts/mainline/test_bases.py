#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""This checkout's perf and that of $OTHER_BUILD, on a newer Linux, read each other's files."""

import json
import os
import re
from pathlib import Path

import harness
import ondisk
from harness import PERF, STOCK, run, workload

OTHER = Path(os.environ["OTHER_BUILD"], "perf")
OTHER_STOCK = OTHER.with_name("perf-stock")
VIEWS = "object symbol code function stack alloc type field page shared line set".split()


def reports(perf):
    """Each view as JSON, with the reason where it has nothing to show."""
    found = {}
    for choice in ["--summary"], *(["--by", view] for view in VIEWS):
        done = run(perf, "mem", "report", "-i", "perf.data", *choice, "--format", "json",
                   status=None)
        found[choice[-1]] = json.loads(done.stdout) if done.returncode == 0 else done.stderr
    return found


def record(perf, *options):
    """Leaves perf.data, also if the options ask for a pipe. Returns its number of samples."""
    program = workload("heap_user", "-nostartfiles", "-e", "main")
    output = [] if "-" in options else ["-o", "perf.data"]
    done = run(perf, *options, *output, "--no-bpf-event", "--", program, text=False)
    if not output:
        Path("perf.data").write_bytes(done.stdout)
    return ondisk.counted("perf.data", perf)[0]


class Bases(harness.TestCase):
    maxDiff = None

    def assert_same_reports(self, count):
        ours, theirs = reports(PERF), reports(OTHER)
        self.assertGreater(count, 20)
        self.assertTrue(ours["object"]["rows"])
        for view in ours:
            with self.subTest(view):
                self.assertEqual(ours[view], theirs[view])

    def test_recordings_of_perf_mem(self):
        for perf in PERF, OTHER:
            for options in ([], ["--heap", "--call-graph", "dwarf", "-z"], ["-g", "-o", "-"],
                            ["-e", "minor-faults", "-c", "1"]):
                with self.subTest(perf=perf, options=options):
                    count = record(perf, "mem", "record", *options)
                    self.assert_same_reports(count)
                    self.assertEqual(ondisk.counted("perf.data", OTHER_STOCK)[0], count)
                    self.assertIn("heap_user",
                                  run(OTHER_STOCK, "report", "--stdio", "-i", "perf.data").stdout)

    def test_recordings_of_stock_perf(self):
        for perf in STOCK, OTHER_STOCK:
            for options in [], ["-z"], ["-o", "-"]:
                with self.subTest(perf=perf, options=options):
                    self.assert_same_reports(record(perf, "record", *ondisk.FAULTS, *options))

    def test_inject_makes_the_newer_file_fit_for_the_older_stock_perf(self):
        count = record(OTHER, "mem", "record", "-z")
        run(PERF, "inject", "-i", "perf.data", "-o", "older.data")
        self.assertEqual(ondisk.counted("older.data", STOCK)[0], count)


class Aslr(harness.TestCase):
    """The newer perf inject hides a program's addresses. Our records must not give them away."""

    def starts(self, name):
        events = run(OTHER, "script", "-i", name, "--show-mmap-events").stdout
        return set(re.findall(r"MMAP[23] .*\[(0x\w+)\(.*r-xp /.*heap_user$", events, re.M))

    def test_mmap3(self):
        record(OTHER, "record", *ondisk.FAULTS)
        run(OTHER, "inject", "--mmap3", "-i", "perf.data", "-o", "mmap3.data")
        run(OTHER, "inject", "--aslr", "-i", "mmap3.data", "-o", "hidden.data")
        (real,), (hidden,) = self.starts("mmap3.data"), self.starts("hidden.data")
        self.assertNotEqual(real, hidden)

    def test_facts(self):
        record(OTHER, "mem", "record")
        done = run(OTHER, "inject", "--aslr", "-i", "perf.data", "-o", "hidden.data", status=None)
        self.assertIn("cannot remap", done.stderr)
        self.assertFalse(Path("hidden.data").exists())


if __name__ == "__main__":
    harness.main()
