#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Exports a series against a small stand-in for Linux, and applies its mails."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

EXPORT = Path(__file__).resolve().with_name("export.py")
HOOK = "--- a/kernel/core.c\n+++ b/kernel/core.c\n@@ -1,2 +1,3 @@\n one\n+hook\n two\n"
FILES = {
    "build/stock/kernel/core.c": "one\ntwo\n",
    "build/stock/Makefile": "VERSION = 6\nPATCHLEVEL = 12\n",
    "build/stock/MAINTAINERS": "List\n\nZULU\nS:\tOdd\n",
    "MAINTAINERS": "MIKE\nS:\tMaintained\n",
    "kernel/ours.c": "ours\n",
    "tools/run.sh": "true\n",
    "patches/cover-letter": "The whole\n\nIts story.\n",
    "patches/series": "kernel.patch\ntools.patch\n",
    "patches/kernel.patch": f"Hook it\n\nWhy.\n\nAdds: kernel/ours.c\n---\n{HOOK}",
    "patches/tools.patch": "Run it\n\nAdds: tools/\n",
    # Settings that would spoil the mails if the export took them.
    "config": "[user]\nname = Renée Test\nemail = test@example.org\nuseConfigOnly = true\n"
              "[diff]\nnoprefix = true\n[format]\nsuffix = .txt\n",
}


class Export(unittest.TestCase):
    def setUp(self):
        os.chdir(self.enterContext(tempfile.TemporaryDirectory()))
        for name, text in FILES.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)
        Path("tools/run.sh").chmod(0o755)

    def run_with_config(self, *command, status=0):
        env = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.path.abspath("config"),
               "GIT_CONFIG_NOSYSTEM": "1", "PYTHONDONTWRITEBYTECODE": "1"}
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stdout + done.stderr

    def test_mails_apply_as_the_user_who_exports_them(self):
        self.run_with_config(EXPORT)
        cover, *mails = sorted(Path("build/series").absolute().glob("*.patch"))
        self.assertRegex(cover.read_text(), r"(?s)Subject: \[PATCH 0/2\] The whole\n.*Its story")

        for command in ["init"], ["add", "."], ["commit", "-mLinux"], ["am", *mails]:
            self.run_with_config("git", "-C", "build/stock", *command)
        os.chdir("build/stock")
        self.assertEqual(Path("kernel/core.c").read_text(), "one\nhook\ntwo\n")
        self.assertEqual(Path("kernel/ours.c").read_text(), "ours\n")
        self.assertIn("MIKE", Path("MAINTAINERS").read_text())
        self.assertTrue(os.access("tools/run.sh", os.X_OK))
        self.assertEqual(self.run_with_config("git", "show", "-s", "--format=%an%n%B", "HEAD~"),
                         "Renée Test\nHook it\n\nWhy.\n\n"
                         "Signed-off-by: Renée Test <test@example.org>\n\n")

    def test_build_files_grow_with_their_sources(self):
        whole = "perf-y += first.o\n\nperf-y += second.o\nperf-$(X) += more/\n"
        Path("tools/more").mkdir()
        for name, text in {"first.c": "", "second.c": "", "more/third.c": "", "Build": whole,
                           "more/Build": "perf-y += third.o\n"}.items():
            Path("tools", name).write_text(text)
        Path("patches/first.patch").write_text("Start\n\nAdds: tools/first.c\n")
        Path("patches/series").write_text("kernel.patch\nfirst.patch\ntools.patch\n")
        self.run_with_config(EXPORT)
        mails = sorted(Path("build/series").absolute().glob("*.patch"))[1:]

        for command in ["init"], ["add", "."], ["commit", "-mLinux"], ["am", *mails[:2]]:
            self.run_with_config("git", "-C", "build/stock", *command)
        self.assertEqual(Path("build/stock/tools/Build").read_text(), "perf-y += first.o\n")
        self.assertFalse(Path("build/stock/tools/more").exists())
        self.run_with_config("git", "-C", "build/stock", "am", mails[2])
        self.assertEqual(Path("build/stock/tools/Build").read_text(), whole)
        self.assertTrue(Path("build/stock/tools/more/Build").exists())

    def apply_part(self, *names):
        for command in ["init"], ["add", "."], ["commit", "-mLinux"]:
            self.run_with_config("git", "-C", "build/stock", *command)
        for name in names:
            cover, *mails = sorted(Path("build/series", name).absolute().glob("*.patch"))
            self.run_with_config("git", "-C", "build/stock", "am", *mails)
        return cover.read_text()

    def export_parts(self, last_marker="# series more needs base", status=0):
        for name, text in {
            "tools/run.sh": "true\nNEW\nRENEWED\n",
            "tools/new.h": "NEW\n",
            "patches/tools.patch": "Run it\n\nAdds: tools/run.sh\n",
            "patches/new.patch": "Renew it\n\nAdds: tools/new.h\nAdds-lines: NEW in tools/\n",
            "patches/series": "# series kernel\nkernel.patch\n# series base\ntools.patch\n"
                              f"{last_marker}\n# A comment\nnew.patch\n",
            **{f"patches/cover-letter-{part}": f"The {part}\n\nIts story.\n"
               for part in ("kernel", "base", "more")},
        }.items():
            Path(name).write_text(text)
        return self.run_with_config(EXPORT, status=status)

    def test_a_part_applies_alone_and_lacks_later_lines(self):
        self.export_parts()
        self.assertRegex(self.apply_part("base"), r"(?s)0/1\] The base\n.*-series: none\n")
        self.assertEqual(Path("build/stock/tools/run.sh").read_text(), "true\nRENEWED\n")
        self.assertNotIn("MIKE", Path("build/stock/MAINTAINERS").read_text())

    def test_a_part_applies_after_only_what_it_needs(self):
        self.export_parts()
        self.assertIn("Prerequisite-series: base\n", self.apply_part("base", "more"))
        self.assertEqual(Path("build/stock/tools/run.sh").read_text(), "true\nNEW\nRENEWED\n")
        self.assertEqual(Path("build/stock/kernel/core.c").read_text(), "one\ntwo\n")
        self.assertIn("MIKE", Path("build/stock/MAINTAINERS").read_text())

    def test_a_part_cannot_need_an_unknown_one(self):
        self.assertIn("needs bsae", self.export_parts("# series more needs bsae", status=1))

    def test_kernel_and_tools_never_mix(self):
        Path("patches/tools.patch").write_text(f"Both\n\nAdds: tools/\n---\n{HOOK}")
        Path("patches/kernel.patch").write_text("Add\n\nAdds: kernel/ours.c\n")
        self.assertIn("tools.patch changes both", self.run_with_config(EXPORT, status=1))

    def test_no_author(self):
        Path("config").write_text("[user]\nuseConfigOnly = true\n")
        self.assertIn("user.email", self.run_with_config(EXPORT, status=1))


if __name__ == "__main__":
    unittest.main()
