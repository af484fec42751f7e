# SPDX-License-Identifier: GPL-2.0
"""Recording all CPUs, the recorder's output does not feed its input.

This traces the whole system and syncs it, so it belongs in the guest.
"""

import contextlib
import os
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

import harness
import ondisk
from harness import PERF, workload
from ondisk import MODES, QUICK

# The guest's ext4 disk. Unlike tmpfs, it has writeback.
DISK = "/dev/scratch"
in_guest = unittest.skipUnless(os.path.ismount(DISK), harness.EXPECTED + "needs the guest")
OUTPUT_CALLS = {1: "write", 8: "lseek", 9: "mmap", 11: "munmap", 28: "madvise", 77: "ftruncate",
                285: "fallocate"}


@contextlib.contextmanager
def syncing():
    with subprocess.Popen([workload("sync_loop")]) as loop:
        try:
            yield
        finally:
            loop.kill()


@in_guest
class Feedback(harness.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(dir=DISK)
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, harness.SCRATCH)
        os.chdir(folder.name)

    def record(self, *options, count):
        """Returns the recorder's pid. --max-size ends only a recording that runs away."""
        Path("perf.data").unlink(missing_ok=True)
        command = [PERF, "record", *QUICK, "-B", "--synth=no", "-a", "--max-size=60M", *options,
                   "-o", "perf.data", "--", workload("refault"), str(count)]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as recorder:
            _, messages = recorder.communicate(timeout=600)
        self.assertEqual(recorder.returncode, 0, messages)
        return recorder.pid

    def assert_no_fault_loop(self, name):
        sizes = {}
        for mode, options in MODES.items():
            # The ring holds all of the command's faults: a lost sample would flatter its mode.
            self.record("-e", "faults", "-c", "1", "--call-graph", "dwarf,8192", "-m", "4M",
                        *options, count=300)
            sizes[mode] = os.path.getsize("perf.data")
        print(f"{name}: {sizes['mmap'] / sizes['write']:.2f} times the bytes of write()", sizes)
        self.assertGreater(sizes["write"], 300 * 8192)
        self.assertLess(sizes["write"], 25 << 20, "the limit would hide a loop")
        self.assertLess(sizes["mmap"], 2 * sizes["write"])

    def test_faults(self):
        self.assert_no_fault_loop("faults")

    def test_faults_under_writeback(self):
        with syncing():
            self.assert_no_fault_loop("faults beside sync")

    def test_system_calls(self):
        shares = {}
        for mode, options in MODES.items():
            # With write(), the recorder adds several calls to each of the command's.
            pid = self.record("-e", "raw_syscalls:sys_enter", *options,
                              count=3000 if mode == "write" else 6000)
            samples = ondisk.samples(ondisk.records(Path("perf.data").read_bytes()))
            # The tracepoint's 64 bytes and 4 of padding end a sample.
            calls = [struct.unpack_from("<iq", sample.bytes, len(sample.bytes) - 64)
                     for sample in samples]
            self.assertGreater(sum(call == 28 and by != pid for by, call in calls), 1000)
            own = sum(by == pid and call in OUTPUT_CALLS for by, call in calls)
            shares[mode] = own / len(calls)
        print("system calls:", {mode: f"{share:.3%}" for mode, share in shares.items()})
        self.assertLess(shares["mmap"], 0.01)
        self.assertGreater(shares["write"], 0.01)


if __name__ == "__main__":
    harness.main()
