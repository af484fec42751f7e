# SPDX-License-Identifier: GPL-2.0
"""Python's functions in call stacks. 'make check-latest' runs this: it takes 3.12 and numpy."""

import struct
import sys
from pathlib import Path

import harness
from runtimes import findings, record

MARK = 0x5ec2e75ec2e7
PROGRAM = f"""
import numpy
def down_columns(a, b):
    numpy.add(a, a.T, out=b)
def fill(a):
    a.fill({MARK})
a, b = numpy.ones((2, 4000, 4000), numpy.int64)
for _ in range(8):
    fill(a)
    down_columns(a, b)
"""


class Numpy(harness.TestCase):
    def test_a_transposed_walk_points_at_its_caller(self):
        Path("walk.py").write_text(PROGRAM)
        for option, copies_data in ("-g", False), ("--call-graph=dwarf", True):
            with self.subTest(option):
                record(option, "--", sys.executable, "-X", "perf", "walk.py")
                finding, = findings("stride")
                self.assertEqual([line["label"] for line in finding["lines"]],
                                 ["down_columns (walk.py)"])
                self.assertEqual(struct.pack("Q", MARK) in Path("perf.data").read_bytes(),
                                 copies_data)


if __name__ == "__main__":
    harness.main()
