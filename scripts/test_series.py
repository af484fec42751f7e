#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Runs series.py on a small stand-in for Linux."""

import os
import random
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from weave import amend

SERIES = Path(__file__).resolve().with_name("series.py")
CORE = "".join(f"line {number}\n" for number in range(40))


class Checkout(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.write("build/stock/MAINTAINERS", "List\n\nALPHA\nS:\tOdd\n\nZULU\nS:\tOdd\n")
        self.unpack("6.12", CORE)
        self.write("MAINTAINERS", "MIKE\nS:\tMaintained\n")
        self.write("kernel/ours.c", "ours\n")
        self.write("patches/series", "# comment\none.patch\ntwo.patch\n")
        self.write("patches/one.patch", "one\n\nAdds: kernel/ours.c\n")
        self.write("patches/two.patch", "two\n")
        self.series("apply")

    def unpack(self, version, core):
        self.write("build/stock/Makefile",
                   "VERSION = {}\nPATCHLEVEL = {}\n".format(*version.split(".")))
        self.write("build/stock/kernel/core.c", core)
        self.write("build/stock/kernel/other.c", CORE)
        shutil.rmtree(self.root / "build/linux", ignore_errors=True)
        (self.root / "build/applied.json").unlink(missing_ok=True)
        shutil.copytree(self.root / "build/stock", self.root / "build/linux")

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def read(self, name):
        return (self.root / name).read_text()

    def series(self, *arguments, status=0, parts=""):
        run = subprocess.run([SERIES, *arguments], cwd=self.root, capture_output=True, text=True,
                             env=os.environ | {"PARTS": parts})
        self.assertEqual(run.returncode, status, run.stderr)
        return run.stderr

    def edit(self, name, old, new):
        self.write(name, self.read(name).replace(old, new))

    def hook(self, patch, after, line, file="core.c"):
        self.edit(f"build/linux/kernel/{file}", after, after + line)
        self.series("refresh", patch)


class Series(Checkout):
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
        self.assertRegex(self.series("apply", status=1), r"one.patch: kernel/core.c \(1 hunk\)")
        self.assertIn("+first\n", self.read("build/rejects/one.patch"))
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


class TwoBases(Checkout):
    NEWER = CORE.replace("line 7\n", "seven\n")
    REWRITTEN = CORE.replace("line", "row")

    def setUp(self):
        super().setUp()
        self.write("patches/series", "# series a\none.patch\n# series b\ntwo.patch\n")
        self.hook("one", "line 9\n", "first\n")
        self.hook("one", "line 9\n", "same\n", "other.c")
        self.hook("two", "line 29\n", "second\n")
        self.main = self.read("patches/one.patch")

    def ports(self):
        return [path.name for path in sorted(self.root.glob("patches/7.3/*"))]

    def test_only_the_files_that_differ_get_a_second_version(self):
        self.unpack("7.3", "moved\n" + self.NEWER)
        self.series("rebase")
        self.assertEqual(self.ports(), ["one.patch"])
        self.assertNotIn("other.c", self.read("patches/7.3/one.patch"))
        self.assertEqual(self.read("patches/one.patch"), self.main)
        for version, core in ("7.3", self.NEWER), ("6.12", CORE):
            self.unpack(version, core)
            self.series("apply")
            self.assertIn("line 9\nfirst\n", self.read("build/linux/kernel/core.c"))
            self.assertIn("line 9\nsame\n", self.read("build/linux/kernel/other.c"))
            self.assertEqual(self.read("build/linux/kernel/ours.c"), "ours\n")

    def test_second_version_comes_and_goes_with_the_difference(self):
        self.unpack("7.3", CORE)
        self.series("apply")
        self.edit("build/linux/kernel/other.c", "same\n", "")
        self.series("refresh", "one")
        self.assertEqual(self.ports(), ["one.patch"])
        self.unpack("7.3", CORE)
        self.series("apply")
        self.assertEqual(self.read("build/linux/kernel/other.c"), CORE)
        self.hook("one", "line 9\n", "same\n", "other.c")
        self.assertEqual(self.ports(), [])

    def test_own_message_stays_and_the_files_are_still_added(self):
        self.write("patches/7.3/one.patch", "Newer words\n")
        self.unpack("7.3", self.NEWER)
        self.series("rebase")
        self.assertRegex(self.read("patches/7.3/one.patch"), r"^Newer words\n---\n--- a/kernel/c")
        self.assertEqual(self.read("build/linux/kernel/ours.c"), "ours\n")

    def test_patch_for_one_base_takes_its_files_and_their_build_lines_along(self):
        self.write("kernel/Build", "perf-y += ours.o\nperf-y += new.o\n")
        self.write("kernel/new.c", "")
        self.write("patches/new.patch", "new\n\nAdds: kernel/new.c\n")
        self.write("patches/series", "one.patch only 6.12\nnew.patch  only 7.3  # Why.\n")
        for version, stem in ("6.12", "ours"), ("7.3", "new"):
            self.unpack(version, CORE)
            self.series("apply")
            self.assertEqual(self.read("build/linux/kernel/Build"), f"perf-y += {stem}.o\n")
            self.assertEqual({path.stem for path in self.root.glob("build/linux/kernel/*.c")},
                             {"core", "other", stem})
        self.assertEqual(self.read("build/linux/kernel/core.c"), CORE)
        self.hook("new", "line 3\n", "third\n")
        self.assertIn("+third\n", self.read("patches/new.patch"))
        self.write("patches/series", "one.patch only 6.13\n")
        self.assertIn("only 6.13", self.series("apply", status=1))

    def test_unknown_version_takes_the_nearest_base_and_lists_every_misfit(self):
        for version, base in ("6.14", "6.12"), ("7.0", "7.3"), ("8.1", "7.3"):
            self.unpack(version, self.REWRITTEN)
            (self.root / "build/stock/kernel/other.c").unlink()
            self.assertRegex(self.series("apply", status=1),
                             rf"Linux {base} do not fit this Linux {version}:\n"
                             r".*one.patch.*core.c.*\n.*other.c .no such file.\n.*two.patch")

    def test_one_part_is_ported_while_the_other_does_not_fit(self):
        self.unpack("7.3", self.REWRITTEN)
        self.series("rebase", status=1, parts="b")
        self.assertEqual(self.ports(), [])
        self.assertIn("two.patch", self.series("rebase", "reject", parts="b"))
        self.edit("build/linux/kernel/core.c", "row 29\n", "row 29\nsecond\n")
        self.series("refresh", "two", parts="b")
        self.assertEqual(self.ports(), ["two.patch"])
        self.assertIn(" row 29\n+second\n", self.read("patches/7.3/two.patch"))
        self.assertNotIn("two.patch", self.series("apply", status=1))
        self.assertIn("no part named c", self.series("apply", status=1, parts="c"))


if __name__ == "__main__":
    unittest.main()
