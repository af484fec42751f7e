#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Runs series.py on a small stand-in for Linux."""

import random
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from weave import amend

SERIES = Path(__file__).resolve().with_name("series.py")
CORE = "".join(f"line {number}\n" for number in range(40))


class Series(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.write("build/stock/kernel/core.c", CORE)
        self.write("build/stock/MAINTAINERS", "List\n\nALPHA\nS:\tOdd\n\nZULU\nS:\tOdd\n")
        shutil.copytree(self.root / "build/stock", self.root / "build/linux")
        self.write("MAINTAINERS", "MIKE\nS:\tMaintained\n")
        self.write("kernel/ours.c", "ours\n")
        self.write("patches/series", "# comment\none.patch\ntwo.patch\n")
        self.write("patches/one.patch", "one\n\nAdds: kernel/ours.c\n")
        self.write("patches/two.patch", "two\n")
        self.series("apply")

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def read(self, name):
        return (self.root / name).read_text()

    def series(self, *arguments, status=0):
        run = subprocess.run([SERIES, *arguments], cwd=self.root, capture_output=True, text=True)
        self.assertEqual(run.returncode, status, run.stderr)
        return run.stderr

    def edit(self, name, old, new):
        self.write(name, self.read(name).replace(old, new))

    def hook(self, patch, after, line):
        self.edit("build/linux/kernel/core.c", after, after + line)
        self.series("refresh", patch)

    def test_links_our_files_and_merges_maintainers(self):
        self.assertEqual((self.root / "build/linux/kernel/ours.c").resolve(),
                         (self.root / "kernel/ours.c").resolve())
        self.assertRegex(self.read("build/linux/MAINTAINERS"), r"(?s)ALPHA.*\n\nMIKE.*\n\nZULU")

    def test_adjacent_hooks_go_to_their_own_patches_and_stay_put(self):
        self.hook("two", "line 9\n", "second\n")
        self.hook("one", "line 9\n", "first\n")
        one, two = self.read("patches/one.patch"), self.read("patches/two.patch")
        self.assertIn(" line 9\n+first\n line 10\n", one)
        self.assertIn(" first\n+second\n", two)
        self.series("refresh")
        self.assertEqual((one, two),
                         (self.read("patches/one.patch"), self.read("patches/two.patch")))

    def test_changed_context_names_the_hunk_until_rebased(self):
        self.hook("one", "line 9\n", "first\n")
        self.edit("build/stock/kernel/core.c", "line 7\n", "seven\n")
        self.assertRegex(self.series("apply", status=1), r"(?s)one.patch.*core.c.*Hunk #1 FAILED")
        self.series("rebase")
        self.assertIn("seven\nline 8\nline 9\nfirst\n", self.read("build/linux/kernel/core.c"))

    def test_dropped_patch_restores_the_file(self):
        self.hook("two", "line 9\n", "second\n")
        self.write("patches/series", "one.patch\n")
        self.series("apply")
        self.assertEqual(self.read("build/linux/kernel/core.c"), CORE)

    def test_edit_is_never_overwritten(self):
        self.hook("two", "line 9\n", "second\n")
        self.edit("build/linux/kernel/core.c", "line 30\n", "precious\n")
        self.series("apply")
        self.assertIn("core.c", self.series("check", status=1))
        self.edit("patches/two.patch", "+second", "+changed")
        self.assertIn("both changed", self.series("apply", status=1))
        self.assertIn("precious", self.read("build/linux/kernel/core.c"))

    def test_file_without_a_patch_is_refused(self):
        self.write("kernel/stray.c", "")
        self.assertIn("kernel/stray.c", self.series("apply", status=1))

    def test_amend_keeps_the_past_and_ends_in_the_edit(self):
        rng = random.Random(1)
        for _ in range(30):
            lines, versions = [b"%d\n" % number for number in range(12)], []
            for _ in range(5):
                versions.append(b"".join(lines))
                at = rng.randrange(len(lines) + 1)
                lines[at:at + rng.randrange(3)] = [b"%f\n" % rng.random()] * rng.randrange(3)
            version = rng.randrange(1, 5)
            amended = amend(versions, b"".join(lines), version)
            self.assertEqual(amended[:version], versions[:version])
            self.assertEqual(amended[-1], b"".join(lines))


if __name__ == "__main__":
    unittest.main()
