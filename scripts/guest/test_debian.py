#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""What the recorder watches with BPF and tracepoints, in a guest with one of Debian's kernels.

An emulator's timer seldom lands on an access, so page faults give most of the addresses.
"""

import unittest

import guest_record
import harness
import mremap
import physical
from harness import PERF, run


class Hooks(harness.TestCase):
    def test_they_are_on_functions(self):
        said = run(PERF, "mem", "-p", "record", "-v", "-N", "-o", "perf.data", "--",
                   "sh", "-c", "ls -l /proc/$PPID/fd")
        self.assertNotIn("No BPF", said.stderr)
        self.assertIn("bpf-prog", said.stdout)

    def test_descendants(self):
        counts = mremap.objects([PERF], "cover", "-e", "minor-faults", "-c", "1",
                                through=["unshare", "--pid", "--fork", "sh", "-c", '"$@"; :', "sh"])
        self.assertEqual((counts["moved"], counts["covered"]), (256, 0))


def load_tests(loader, own, pattern):
    return unittest.TestSuite([
        own, loader.loadTestsFromModule(guest_record),
        mremap.Exactly("test_each_result_is_found"),
        mremap.Exactly("test_moved_part_keeps_its_offset_and_inode"),
        physical.Changes("test_collapse_from_outside"),
        physical.Changes("test_page_is_replaced_without_a_fault")])


if __name__ == "__main__":
    harness.main()
