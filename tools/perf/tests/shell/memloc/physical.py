# SPDX-License-Identifier: GPL-2.0
"""A sample gets the physical address that its page had at the time, or none."""

import bisect
import os
import subprocess

import harness
import samples
from harness import PERF, run, workload
from samples import share

RECORD = [PERF, "mem", "-p", *samples.TIMER, "-N"]
FAULTING = 6


def on_page(got, page):
    return [sample for sample in got if 0 <= sample.addr - page < 4096]


def reason(sample):
    return sample.why_no_phys


def check_moves(test, how, times, pause_us, *options, fill="fill"):
    """The mover is perf's command, and so is not among what is recorded."""
    program = workload("moving_page")
    with subprocess.Popen([program, fill], stdout=subprocess.PIPE) as target:
        try:
            page = int(target.stdout.readline(), 16)
            log = run(*RECORD, *options, "--pid", target.pid, "--",
                      program, how, target.pid, page, times, pause_us, timeout=600).stdout
        finally:
            target.kill()
    moves = [list(map(float, line.split())) for line in log.splitlines()]
    test.assertGreater(sum(old != new for old, _, _, new in moves), times / 2)

    hits = on_page(samples.read(phys=True), page)
    judged = [(sample.phys >> 12, frame)
              for (_, _, since, frame), (still, until, _, _) in zip(moves, moves[1:])
              for sample in hits if sample.phys and frame == still and since < sample.time < until]
    test.assertTrue(judged)
    test.assertEqual([pair for pair in judged if pair[0] != pair[1]], [])


@harness.needs_root
class Changes(harness.TestCase):
    def test_collapse_from_outside(self):
        check_moves(self, "collapse", 10, 30000)

    def test_collapse_of_a_files_pages(self):
        check_moves(self, "collapse", 10, 30000, fill="fill-shared")

    def test_without_system_call_tracepoints(self):
        """Two outputs of BPF, or else four calls, take a descriptor for each CPU.

        Where the programs are on tracepoints, two of them take one more each.
        """
        count = ["--", "sh", "-c", "ls -l /proc/$PPID/fd | grep -c perf_event; nice"]
        (with_calls, _), (without, nice) = (map(int, run(*RECORD, *options, *count).stdout.split())
                                            for options in ([], ["--no-trace-calls"]))
        self.assertIn(with_calls - without, (2 * os.cpu_count(), 2 * os.cpu_count() + 2,
                                             4 * os.cpu_count()))
        self.assertEqual(nice, os.nice(0))

    def test_page_is_replaced_without_a_fault(self):
        page, *lines = run(*RECORD, "--", workload("moving_page"), "relock").stdout.splitlines()
        since, frames = zip(*(map(float, line.split()) for line in lines))
        self.assertGreater(len(set(frames)), 1)
        got = on_page(samples.in_user_mode(samples.read(phys=True)), int(page, 16))
        judged = [s for s in got if s.phys and s.time > since[0]]
        self.assertTrue(judged)
        self.assertEqual([s for s in judged
                          if s.phys >> 12 != frames[bisect.bisect(since, s.time) - 1]], [])

    def test_storm_of_faults(self):
        lines = run(*RECORD, "--", workload("moving_page"), "storm").stdout.splitlines()
        since, frames = zip(*(map(float, line.split()) for line in lines[3:]))
        self.assertGreater(len(set(frames)), 1)
        got = samples.in_user_mode(samples.read(phys=True))
        discarded, by_child, later = (on_page(got, int(page, 16)) for page in lines[:3])
        self.assertGreater(share(discarded, lambda sample: reason(sample) == FAULTING), 0.3)
        self.assertEqual([s for s in discarded if s.phys and s.time > since[0]
                          and s.phys >> 12 != frames[bisect.bisect(since, s.time) - 1]], [])
        for calm in by_child, later:
            self.assertGreater(share(calm, lambda sample: sample.phys), 0.5)


if __name__ == "__main__":
    harness.main()
