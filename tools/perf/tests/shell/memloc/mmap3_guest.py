# SPDX-License-Identifier: GPL-2.0
"""perf record --mmap3, on a kernel that has it."""

import os
import shutil

import harness
import mappings
import ondisk
from harness import PERF, STOCK, needs_stock, run
from mappings import MMAP2, MMAP3


def install(function):
    return shutil.copy(mappings.build(function), os.path.abspath("program"))


def described(program):
    return {(mapping.type, mappings.inode(mapping), mapping.generation, mapping.build_id)
            for mapping in mappings.of(program)}


class Recording(harness.TestCase):
    def test_synthesized_records_equal_the_kernels(self):
        program = install("touch_old")
        run(PERF, *mappings.RECORD, "--mmap3", program, "fixed", "touch", 11)
        from_kernel = described(program)
        self.assertEqual([(kind, inode, build_id) for kind, inode, _, build_id in from_kernel],
                         [(MMAP3, mappings.identity(program), mappings.build_id(program))])
        self.assertNotIn(MMAP2, {record.type for record in mappings.read()})

        # By now the path leads to another build.
        with mappings.waiting(program, "wait", "fixed", "touch", 11) as process:
            os.unlink(program)
            install("touch_new")
            mappings.attach(process, "--mmap3")
        self.assertEqual(described(program), from_kernel)
        self.assertEqual(mappings.fixed_touches(), 11)
        self.assertNotIn("touch_new", mappings.touchers())

    @needs_stock
    def test_replaced_binary_here_and_in_stock_perf(self):
        old, both = mappings.build("touch_old"), {"touch_old": 11, "touch_new": 23}
        mappings.record_replacement("cp", old, mappings.build("touch_new"), "--mmap3")
        self.assertNotIn(mappings.touchers(), ({"touch_new": 34}, {"touch_old": 34}))
        run(PERF, "buildid-cache", "-a", old)
        self.assertEqual(mappings.touchers(), both)

        run(PERF, "inject", "--mmap2", "-i", "perf.data", "-o", "out")
        self.assertEqual(mappings.touchers(STOCK, "out"), both)
        self.assertEqual(ondisk.counted("out", STOCK)[0], len(ondisk.samples(mappings.read())))

    def test_mem_record_reports_inode_and_build_id(self):
        program = install("touch_old")
        run(PERF, "mem", *mappings.RECORD, "--mmap3", "--", program, "data", "touch", 100)
        row, = (row for row in harness.report("perf.data", "object")["rows"]
                if row["object"] == program)
        self.assertEqual((row["ino"], row["build_id"]),
                         (os.stat(program).st_ino, mappings.build_id(program).hex()))
        self.assertEqual({mapping.type for mapping in mappings.of(program)}, {MMAP3})


if __name__ == "__main__":
    harness.main()
