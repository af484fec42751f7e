# SPDX-License-Identifier: GPL-2.0
"""--format folded and pprof. Go's own pprof reads the second."""

import functools
import gzip
import os
import re
import signal
import subprocess
import time

import harness
import synthetic
from harness import PERF, SCRATCH, report, run, workload
from synthetic import PAGE, Recording

ODD_NAME = b"/a;b 7\n\x1b\xff"


@functools.cache
def ledger():
    """Three quarters of the time are under audit(), and the rest under settle()."""
    run(PERF, "mem", "record", "-e", "timer", "--heap", "-U", "--call-graph", "dwarf,1024", "-o",
        SCRATCH / "ledger.data", workload("ledger", "-fno-inline", "-fno-optimize-sibling-calls"))
    return SCRATCH / "ledger.data"


def export(data, name, *options):
    return run(PERF, "mem", "report", "-i", data, "--format", name, *options).stdout


def folded(*arguments):
    lines = [line.rsplit(" ", 1) for line in export(*arguments).splitlines()]
    assert len(lines) == len(dict(lines))
    return {stack: int(samples) for stack, samples in lines}


def pprof(*arguments):
    return run("/usr/bin/go", "tool", "pprof", *arguments).stdout


def pprof_total(*arguments):
    return int(re.search(r"of (\d+)\D* total", pprof("-top", *arguments))[1])


def write_two_events():
    with Recording(events=("loads", "stores")) as out:
        out.mmap(1, PAGE, PAGE, ODD_NAME, ino=1)
        for event in 0, 0, 0, 1:
            out.sample(1, PAGE, event=event)


class Folded(harness.TestCase):
    def test_code_stacks_end_in_their_data(self):
        stacks, total = folded(ledger(), "folded"), report(ledger(), "object")["summary"]["samples"]
        self.assertEqual(sum(stacks.values()), total)
        for caller, share in ("audit", 0.75), ("settle", 0.25):
            pattern = rf"ledger;.*main;{caller};walk;data: (struct )?entry\.next in .* {caller}"
            self.assertAlmostEqual(sum(samples for stack, samples in stacks.items()
                                       if re.fullmatch(pattern, stack)) / total, share, delta=0.1)

    def test_allocation_stacks(self):
        stacks = folded(ledger(), "folded", "--by", "alloc")
        self.assertEqual(sum(stacks.values()), report(ledger(), "object")["summary"]["samples"])
        self.assertRegex(max(stacks, key=stacks.get), r";main;audit;data: ")
        self.assertIn("commonest stack", run(PERF, "mem", "report", "-i", ledger(), "--by", "alloc",
                                             "--format", "folded").stderr)

    def test_events_stay_apart_and_names_stay_text(self):
        write_two_events()
        self.assertEqual([(stack.split(";")[0], stack.split(";")[-1], samples)
                          for stack, samples in folded("perf.data", "folded").items()],
                         [(event, r"data: /a\x3bb 7\x0a\x1b\xff", samples)
                          for event, samples in (("loads", 3), ("stores", 1))])

    def test_mistakes(self):
        write_two_events()
        for options, why in ((["--by", "page"], "stack or alloc"), (["--top", "3"], "no --top"),
                             (["--summary"], "stack or alloc"), (["--by", "alloc"], "--heap")):
            self.assertIn(why, run(PERF, "mem", "report", "--format", "folded", *options,
                                   status=1).stderr)


class Pprof(harness.TestCase):
    def test_totals_labels_and_merging(self):
        summary = report(ledger(), "object")["summary"]
        export(ledger(), "pprof", "-o", "one")
        export(ledger(), "pprof", "-o", "two", "--by", "alloc")
        self.assertEqual(pprof_total("-sample_index=samples", "one"), summary["samples"])
        self.assertEqual(pprof_total("-sample_index=samples", "one", "two"), 2 * summary["samples"])
        self.assertAlmostEqual(pprof_total("-unit=ns", "one") / 1e9, summary["seconds"], places=5)

        tags = pprof("-tags", "one")
        for label, top in (("object", r"\S+"), ("site", r"ledger\.c:\d+ audit"), ("level", "l[12]"),
                           ("type", "(struct )?entry"), ("field", "next")):
            self.assertRegex(tags, rf" {label}: Total .*\n.*%\): {top}\n")
        self.assertRegex(pprof("-top", "-lines", "one"), r"cum%\n.* walk \S*ledger\.c:20\n")

    def test_events_stay_apart_and_names_stay_text(self):
        write_two_events()
        run(PERF, "mem", "report", "-o", "out.pprof")
        self.assertEqual({event: pprof_total(f"-sample_index={event} samples", "out.pprof")
                          for event in ("loads", "stores")}, {"loads": 3, "stores": 1})
        self.assertIn(r"/a;b 7\x0a\x1b\xff", pprof("-tags", "out.pprof"))

    def test_inlined_frames_are_lines_of_one_location(self):
        run(PERF, "mem", "record", "-e", "timer", "-U", "-g", "-o", "perf.data",
            workload("stacks", "-fno-omit-frame-pointer"), "20000")
        run(PERF, "mem", "report", "-o", "out.pprof")
        self.assertRegex(pprof("-top", "out.pprof"), r"cum%\n.* bump \(inline\)\n")
        self.assertRegex(pprof("-top", "-noinlines", "out.pprof"), r"cum%\n.* descend\n")

    def test_a_short_text_is_written_once(self):
        """Whatever lies behind it in memory."""
        with Recording() as out:
            for pid in range(1, 200):
                out.comm(pid, "z")
                out.mmap(pid, PAGE, PAGE, "/" + "x" * (pid % 20) + str(pid), ino=pid)
                out.sample(pid, PAGE)
        run(PERF, "mem", "report", "-o", "out.pprof")
        with gzip.open("out.pprof") as file:
            self.assertEqual(file.read().count(b"\x32\x01z"), 1)

    def test_a_full_disk_is_an_error(self):
        self.assertIn("No space", run(PERF, "mem", "report", "-i", ledger(), "--format", "pprof",
                                      "-o", "/dev/full", status=1).stderr)


class ManyStacks(harness.TestCase):
    def test_a_stack_does_not_get_the_footprint_of_all(self):
        """Working that out for each of the stacks took quadratic time."""
        run(PERF, "mem", "record", "-e", "timer", "-U", "-g", "-o", "perf.data",
            workload("stacks", "-fno-omit-frame-pointer"), "30000")
        rows = [row for row in report("perf.data", "stack")["rows"] if len(row["stack"]) > 50]
        self.assertGreater(len(rows), 100)
        self.assertLess(sum(bool(row["hot_bytes_max"]) for row in rows), 10)
        self.assertGreater(report("perf.data", "function")["rows"][0]["hot_bytes_max"], 1 << 20)


class Interrupted(harness.TestCase):
    def test_a_signal_leaves_nothing_behind(self):
        synthetic.large("perf.data", 50_000)
        for number in signal.SIGINT, signal.SIGTERM:
            with subprocess.Popen([PERF, "mem", "report", "--by", "page", "-o", "out.json"],
                                  preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as perf:
                while os.listdir() == ["perf.data"] and perf.poll() is None:
                    time.sleep(0.001)
                perf.send_signal(number)
            self.assertEqual((perf.returncode, os.listdir()), (-number, ["perf.data"]))


if __name__ == "__main__":
    harness.main()
