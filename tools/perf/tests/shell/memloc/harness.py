# SPDX-License-Identifier: GPL-2.0
"""What the memloc shell suites share. Each NAME.sh runs the unittest file NAME.py.

perf is taken from PATH. PERF_STOCK names an unpatched perf, and CORPUS a folder
of public recordings.
"""

import functools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

PERF = shutil.which("perf")
STOCK = os.environ.get("PERF_STOCK")
CORPUS = os.environ.get("CORPUS")
WORKLOADS = Path(__file__).resolve().with_name("workloads")
NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())

# The only reasons to skip. Any other skip fails the suite.
EXPECTED = "expected skip: "
needs_root = unittest.skipUnless(os.geteuid() == 0, EXPECTED + "needs root")
needs_stock = unittest.skipUnless(STOCK, EXPECTED + "needs PERF_STOCK")
needs_corpus = unittest.skipUnless(CORPUS, EXPECTED + "needs CORPUS")
needs_unprivileged_perf = unittest.skipIf(PARANOID > 2, EXPECTED + "needs paranoid 2 or less")

# Readable by all, so that a test can run what is in it as an ordinary user.
_scratch = tempfile.TemporaryDirectory(prefix="memloc-")
SCRATCH = Path(_scratch.name)
SCRATCH.chmod(0o755)
BUILDID_CACHE = SCRATCH / "buildid"
_config = SCRATCH / "perfconfig"
_config.write_text(f"[buildid]\ndir = {BUILDID_CACHE}\n")
_config.chmod(0o644)
os.environ["PERF_CONFIG"] = str(_config)


def run(*command, status=0, timeout=120, text=True, **options):
    """Runs a command and checks its exit status, unless status is None."""
    command = [str(word) for word in command]
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(command, capture_output=True, timeout=timeout,
                          errors="surrogateescape" if text else None, **options)
    if status is not None and done.returncode != status:
        raise AssertionError(f"{command} exited with {done.returncode}:\n{done.stderr}")
    return done


@functools.cache
def linux_version():
    """Of the Linux that perf was built from, such as (7, 3)."""
    return tuple(map(int, re.search(r"(\d+)\.(\d+)", run(PERF, "version").stdout).groups()))


@functools.cache
def workload(name, *flags, compiler="gcc"):
    """Compiles workloads/NAME.c and returns the program's path."""
    program = Path(tempfile.mkdtemp(dir=SCRATCH), name)
    program.parent.chmod(0o755)
    run(compiler, "-O2", "-g", "-Wall", "-Werror", "-D_GNU_SOURCE", "-pthread",
        WORKLOADS / f"{name}.c", *flags, "-o", program)
    return program


@functools.cache
def unprivileged_perf():
    """The command that runs perf as an ordinary user."""
    if os.geteuid():
        return [PERF]
    return [*NOBODY, shutil.copy(PERF, SCRATCH)]


def while_it_runs(pid, milliseconds):
    """Shell text that ends once a process has had that much more CPU time, or has ended."""
    ran = ("$(awk '{ sum += $1 } END { print int(sum / 1e6) }' "
           f"/proc/{pid}/task/*/schedstat)")
    return (f"end=$(({ran} + {milliseconds})); while [ {ran} -lt $end ] && "
            f"grep -q '^State:.[^Z]' /proc/{pid}/status; do sleep 0.03; done")


def report(data, view, *options):
    """The JSON report of a recording."""
    return json.loads(run(PERF, "mem", "report", "-f", "-i", data, "--by", view,
                          "--format", "json", *options).stdout)


class TestCase(unittest.TestCase):
    """Each test starts in an empty folder of its own, which anyone can write to."""

    def setUp(self):
        folder = tempfile.mkdtemp(dir=SCRATCH)
        os.chmod(folder, 0o777)
        os.chdir(folder)
        self.addCleanup(shutil.rmtree, folder)
        self.addCleanup(os.chdir, SCRATCH)


def main():
    """Exits as perf test expects: 0 for a pass, 1 for a failure, 2 for a skip."""
    result = unittest.main(exit=False, verbosity=2).result
    reasons = {reason for _, reason in result.skipped}
    if (not result.wasSuccessful() or not (result.testsRun or reasons)
            or not all(reason.startswith(EXPECTED) for reason in reasons)):
        sys.exit(1)
    for reason in sorted(reasons):
        print(reason)
    sys.exit(2 if reasons else 0)
