#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Tests the newest build/perf-memloc_*.deb as it would be once installed.

Each command runs in a mount namespace where the package lies over /usr and the
checkout is an empty folder. The machine's own /usr does not change.
"""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
PACKAGE = max(CHECKOUT.glob("build/perf-memloc_*.deb"), key=os.path.getmtime)
PERFPARSER = next(Path("/usr/lib").glob("*/libexec/hotspot-perfparser"))
BUSY = "seq 2000000 | xz -1 >/dev/null"


def output(*command):
    done = subprocess.run(command, capture_output=True, text=True, errors="replace",
                          stdin=subprocess.DEVNULL, timeout=300)
    assert done.returncode == 0, f"{command}: {done.stderr}"
    return done.stdout


def installed(script):
    user = ["--map-root-user"] if os.geteuid() else []
    return output("unshare", *user, "--mount", "bash", "-ec",
                  'mount -t overlay -o "lowerdir=$PWD/root/usr:/usr" overlay /usr\n'
                  'mount -t tmpfs empty "$0"\n'
                  f"export PATH=/usr/bin HOME=$PWD\n{script}", CHECKOUT)


class Package(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        os.chdir(cls.enterClassContext(tempfile.TemporaryDirectory()))
        output("dpkg-deb", "--extract", PACKAGE, "root")
        installed(f"perf-memloc mem record -o perf.data -- sh -c '{BUSY}'")

    def report(self):
        return json.loads(installed("perf-memloc mem report --by object --format json"))

    def test_replaces_no_file_of_linux_perf(self):
        ours = {f"/{path.relative_to('root')}" for path in Path("root").rglob("*")
                if not path.is_dir()}
        theirs = {name.removesuffix(".gz") for name in output("dpkg", "-L", "linux-perf").split()}
        self.assertIn("/usr/bin/perf", theirs)
        self.assertEqual(ours & theirs, set())

    def test_records_and_reports(self):
        self.assertGreater(self.report()["summary"]["with_address"], 10)
        installed("perf-memloc mem report --format html -o page.html")
        self.assertIn("<script", Path("page.html").read_text())

    def test_version(self):
        ours, linux = output("dpkg-deb", "--field", PACKAGE, "Version").strip().split("+linux")
        self.assertRegex(installed("perf-memloc version"), rf"version {linux}\S* \(memloc {ours}\)")

    @unittest.skipUnless(os.uname().machine == "x86_64", "the event is an x86 one")
    def test_has_the_vendor_event_tables(self):
        self.assertTrue(b"mem_inst_retired.all_loads"
                        in Path("root/usr/lib/perf-memloc/bin/perf").read_bytes())

    def test_man_pages_are_its_own(self):
        self.assertIn("perf mem probe", installed("man perf-memloc-mem"))
        self.assertIn("perf mem probe", installed("perf-memloc help mem"))

    def test_helper_scripts_are_found(self):
        self.assertIn("mem-phys-addr", installed("perf-memloc script --list"))

    def test_completion(self):
        self.assertEqual(installed("""set +e
            . /usr/share/bash-completion/bash_completion
            __load_completion perf-memloc
            complete -p perf-memloc | grep -o _perf
            COMP_WORDS=(perf-memloc mem pro) COMP_CWORD=2
            COMP_LINE=${COMP_WORDS[*]} COMP_POINT=19
            _perf
            echo $COMPREPLY""").split(), ["_perf", "probe"])

    def test_hotspot_reads_a_default_recording(self):
        self.assertIn(f"samples: {self.report()['summary']['samples']}\n",
                      output(PERFPARSER, "--input", "perf.data", "--print-stats"))


if __name__ == "__main__":
    unittest.main()
