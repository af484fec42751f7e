# SPDX-License-Identifier: GPL-2.0
"""What the kernel does with a program's memory is charged to that memory."""

import array
import unittest
from pathlib import Path

import harness
import ondisk
import samples
from harness import PERF, report, run, workload

needs_smap = unittest.skipUnless("smap" in Path("/proc/cpuinfo").read_text().split(),
                                 harness.EXPECTED + "needs SMAP")


def record(*arguments, options=(), perf=(PERF,)):
    run(*perf, "mem", *samples.TIMER, "-N", *options, "--", workload("kernel_work"), *arguments)


def summary():
    return report("perf.data", "object")["summary"]


@harness.needs_root
class Root(harness.TestCase):
    def test_faults_within_a_system_call(self):
        for options in [], ["-g"]:
            record("fresh", options=options)
            faults = summary()["time"]["faults"]
            row = report("perf.data", "object")["rows"][0]
            self.assertGreater(faults, 30)
            self.assertGreaterEqual(row["size"], 3 << 20)
            self.assertGreater(row["fault_percent"], 0.9 * faults)

    @needs_smap
    def test_copies_go_to_the_buffer(self):
        for arguments, op in ((["read", 1 << 17], samples.STORE), (["clear"], samples.STORE),
                              (["write", 1 << 17], samples.LOAD)):
            with self.subTest(arguments):
                record(*arguments)
                copies = [sample for sample in samples.read() if sample.reason == "copied"]
                self.assertGreater(samples.share(copies, lambda s: s.source & op), 0.95)
                row = report("perf.data", "symbol")["rows"][0]
                self.assertEqual(row["symbol"], "buffer")
                self.assertGreater(row["share"], 10)
                self.assertLess(summary()["time"]["faults"], 5)
                self.assertLess(summary()["memory_bound_percent"], 5)

    @needs_smap
    def test_a_copy_from_beyond_the_caches_waits(self):
        record("read", 128 << 20)
        self.assertGreater(summary()["memory_bound_percent"], 10)
        given = report("perf.data", "object", "--caches", "1G,2G,4G")["summary"]
        self.assertEqual(given["memory_bound_percent"], 0)
        self.assertEqual(report("perf.data", "symbol")["rows"][0]["symbol"], "buffer")

    def test_only_the_ip_is_the_kernels(self):
        record("read", 1 << 17)
        found = ondisk.samples(ondisk.records(Path("perf.data").read_bytes()))
        self.assertGreater(len(found), 100)
        self.assertEqual([word for sample in found for word in array.array("Q", sample.bytes)[2:]
                          if word >> 56 == 0xff], [])
        self.assertNotRegex(run(PERF, "evlist", "-v", "-i", "perf.data").stdout,
                            "(?i)callchain|regs_")


@harness.needs_unprivileged_perf
class OrdinaryUser(harness.TestCase):
    def test_is_told_where_the_time_went(self):
        record("read", 1 << 17, options=["-U"], perf=harness.unprivileged_perf())
        self.assertRegex(summary()["verdict"], "^Mostly in the kernel.*Record as root")
        self.assertNotRegex(run(PERF, "mem", "report", "-f", "--summary").stdout, "(?m)^Time ")

    def test_gets_no_tick_that_a_fault_has_held_up(self):
        Path("touch.c").write_text("""char pages[1 << 28];
            int main(void) { for (int i = 0; i < 1 << 28; i += 4096) pages[i] = 1; }""")
        run("gcc", "touch.c")
        run(*harness.unprivileged_perf(), "mem", *samples.TIMER, "-N", "-U", "-F", 20000, "./a.out")
        reasons = {sample.reason for sample in samples.read()}
        self.assertTrue(reasons)
        self.assertNotIn("kernel", reasons)


if __name__ == "__main__":
    harness.main()
