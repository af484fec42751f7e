# SPDX-License-Identifier: GPL-2.0
"""Runs the commands of the manual's guide, and looks for the tables and objects that it shows."""

import re
import shutil
from pathlib import Path

import harness

MANUAL = Path(__file__).resolve().parents[5] / "Documentation/admin-guide/perf-memloc"


def titles(text):
    return set(re.findall(r"^ *(\S.*)\n *Share ", text, re.M))


@harness.needs_root
class Guide(harness.TestCase):
    def test_commands(self):
        for name in "example.c", "fleet.cpp", "dram-map.json":
            shutil.copy(MANUAL / name, ".")
        steps = re.findall(r"^  \$ (.*)\n((?:\n*  (?!\$).*\n)*)",
                           (MANUAL / "guide.rst").read_text(), re.M)
        self.assertGreaterEqual(len(steps), 13)
        for command, shown in steps:
            with self.subTest(command):
                # These take a minute, and have a suite of their own. Check just their options.
                if re.search(" try | --run ", command):
                    command = command.replace("./fleet-old", "'seq 3000000'")
                    command = command.replace("./fleet", "true")
                output = harness.run("sh", "-c", command).stdout
                self.assertLessEqual(titles(shown), titles(output), output)
                for name in set(re.findall(r"/memfd:\w+", shown)):
                    self.assertIn(name, output)
        self.assertEqual({(row["object"], row["processes"])
                          for row in harness.report("perf.data", "shared")["rows"]
                          if row["kind"] == "memfd"},
                         {("/memfd:counters", 2), ("/memfd:table", 2)})


if __name__ == "__main__":
    harness.main()
