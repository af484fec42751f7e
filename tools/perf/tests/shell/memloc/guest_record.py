# SPDX-License-Identifier: GPL-2.0
"""perf mem record where it takes a machine of its own, or the patched kernel."""

import re
from pathlib import Path

import harness
import mremap
import physical
import samples
from harness import PERF, run, workload


class SystemWide(harness.TestCase):
    def check(self, *target):
        # An emulator's samples land at the start of a block, which a rep instruction is.
        # Its recorder is often too late for a physical address, so this takes a while.
        run(PERF, "mem", "-p", *samples.TIMER, "-N", "-F", "200", *target, "--",
            "taskset", "-c", "1", workload("oddities"), "fill", 6, timeout=600)
        start, size, *frames = map(int, Path("filled").read_text().split())
        hits = [s for s in samples.read(phys=True) if 0 <= s.addr - start < size]
        self.assertGreater(len(hits), 20)
        self.assertEqual([s for s in hits if not s.source & samples.STORE], [])
        notes = " ".join(harness.report("perf.data", "object")["summary"]["notes"])
        self.assertEqual("emulated" in notes, "QEMU TCG" in Path("/proc/cpuinfo").read_text())
        located = [sample for sample in hits if sample.phys]
        self.assertTrue(located)
        for sample in located:
            self.assertEqual(sample.phys >> 12, frames[(sample.addr - start) >> 12])

    def test_all_cpus(self):
        self.check("-a")

    def test_one_cpu(self):
        self.check("-C", "1")


class Migration(harness.TestCase):
    def test_small_page(self):
        physical.check_moves(self, "migrate", 10, 120000, "-F", "300")

    def test_huge_page(self):
        physical.check_moves(self, "migrate-huge", 10, 120000, "-F", "300")


class KernelRecords(harness.TestCase):
    def test_realloc(self):
        counts = mremap.objects([PERF], "grow", "-e", "minor-faults", "-c", "1", "-m", "1024")
        self.assertGreater(counts.total(), 100)
        self.assertLess(counts["[unknown]"], counts.total() / 100)

    def test_moved_file_has_one_record(self):
        counts = mremap.objects([PERF], "cover", "-e", "minor-faults", "-c", "1")
        self.assertEqual((counts["moved"], counts["covered"]), (256, 0))
        records = run(PERF, "script", "--show-mmap-events", "-F", "ip").stdout
        self.assertEqual(len(re.findall(r"MMAP2.*/moved$", records, re.M)), 2)


if __name__ == "__main__":
    harness.main()
