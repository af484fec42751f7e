# SPDX-License-Identifier: GPL-2.0
"""hardware_check.py needs a PMU. Its workload and comparison can be tried with the timer."""

import mmap
import os
import sys

import hardware_check
import harness
from hardware_check import KINDS, compare, verdict


@harness.needs_root
class Comparison(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.samples, cls.pages = hardware_check.record("-e", "timer")
        # How many the timer resolves depends on the machine's load.
        cls.resolved = [sample for sample in cls.samples if sample[1]]

    def verdicts(self, samples):
        return [verdict(count) for count in compare(samples, self.pages).values()]

    def test_the_timer_agrees_with_pagemap(self):
        self.assertEqual(self.verdicts(self.resolved), ["ok"] * len(KINDS))

    def test_one_wrong_frame_or_offset_fails_its_kind(self):
        page, frame = next((page, frame) for page, (kind, frame) in self.pages.items()
                           if kind == "shared")
        for error in mmap.PAGESIZE, 8:
            self.assertEqual(self.verdicts([*self.resolved, (page, frame + error)]),
                             ["ok", "ok", "differs from pagemap", "ok"])

    def test_silence_is_no_pass(self):
        unresolved = [(virtual, 0) for virtual, _ in self.resolved[::10]]
        self.assertEqual(set(self.verdicts(self.resolved + unresolved)), {"too many unresolved"})
        self.assertEqual(set(self.verdicts([])), {"too few samples"})


class Skip(harness.TestCase):
    def test_without_the_hardware(self):
        done = harness.run(sys.executable, hardware_check.__file__, status=2,
                           env=os.environ | {"SYSFS_PATH": os.getcwd()})
        self.assertIn("PEBS, IBS or SPE", done.stdout)


if __name__ == "__main__":
    harness.main()
