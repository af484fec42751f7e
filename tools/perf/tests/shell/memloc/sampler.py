# SPDX-License-Identifier: GPL-2.0
import bisect
import os
import re
import signal
import subprocess
import time

import harness
import samples
from harness import PERF, run, workload
from samples import share

# Where it is permitted, this keeps other programs from stalling the recorder.
REALTIME = ["-r", "1"] * (run("chrt", "-f", "1", "true", status=None).returncode == 0)


def record(*command, options=()):
    return run(PERF, "mem", *samples.TIMER, *options, "--", *command)


def oddity(name, seconds=0.3, options=()):
    output = record(workload("oddities"), name, seconds, options=options).stdout
    return output.splitlines(), samples.in_user_mode(samples.read(phys="-p" in options))


class Patterns(harness.TestCase):
    def measure(self, pattern, compiler, phys):
        """Records again if the machine stalled the recorder or moved most of the pages."""
        for _ in range(4):
            got = samples.accuracy(pattern, compiler, 0.6, phys, REALTIME)
            if not phys or (not got["late"] and got["unmoved"] > 0.5):
                break
        return got

    def check(self, pattern):
        root = os.geteuid() == 0
        for compiler in "gcc", "clang":
            with self.subTest(compiler):
                got = self.measure(pattern, compiler, phys=root)
                self.assertGreaterEqual(got["real"], 0.99, got)
                self.assertGreaterEqual(got["addressed"], 0.7, got)
                self.assertLessEqual(got["share_error"], 0.05, got)
                if root:
                    self.assertGreaterEqual(got["with_phys"], 0.98, got)
                    self.assertGreater(got["unmoved"], 0.5, got)
                    self.assertGreaterEqual(got["right_phys"], 0.999, got)

    def test_gather(self):
        self.check("gather")

    def test_stream(self):
        self.check("stream")

    def test_chase(self):
        self.check("chase")

    def test_atomics(self):
        self.check("atomics")

    def test_memcpy(self):
        self.check("memcpy")


class Code(harness.TestCase):
    def check_spin(self, *flags, strip=False):
        program = workload("spin", "-no-pie", *flags)
        counter = int(re.search(r"(\w+) b counter", run("nm", program).stdout)[1], 16)
        run("objcopy", *["--strip-all"] * strip, program, "copy")
        record("./copy")
        hits = [s for s in samples.in_user_mode(samples.read()) if s.addr == counter]
        self.assertGreater(len(hits), 0.9 * len(samples.in_user_mode(samples.read())))
        locked = samples.LOAD | samples.STORE | samples.LOCKED
        self.assertEqual({sample.source & locked for sample in hits}, {locked})
        locks = re.findall(r"(\w+):.*\block ", run("objdump", "-d", program).stdout)
        self.assertLessEqual({sample.ip for sample in hits}, {int(ip, 16) for ip in locks})

    def test_stripped(self):
        self.check_spin(strip=True)

    def test_without_unwind_table(self):
        self.check_spin("-Wl,--no-eh-frame-hdr")

    def test_32_bit_code_has_no_address(self):
        record(workload("spin", "-m32"))
        self.assertEqual({(s.reason, s.addr) for s in samples.in_user_mode(samples.read())},
                         {("32-bit", 0)})

    def test_thread_local_has_no_address(self):
        _, got = oddity("segment")
        self.assertGreater(share(got, lambda s: (s.reason, s.addr) == ("fs/gs", 0)), 0.9)

    def test_arithmetic_has_no_address(self):
        _, got = oddity("registers")
        self.assertGreater(share(got, lambda s: (s.reason, s.addr) == ("no operand", 0)), 0.95)

    def test_vdso(self):
        _, got = oddity("vdso")
        maps = run(PERF, "script", "--show-mmap-events", "-F", "ip").stdout
        start, size = (int(number, 16) for number in
                       re.search(r"\[(\w+)\((\w+)\).*\[vdso\]", maps).groups())
        inside = [sample for sample in got if 0 <= sample.ip - start < size]
        # The clock's data is in the pages just below the vDSO.
        self.assertGreater(share(inside, lambda s: 0 < start - s.addr < 16 * 4096), 0.02)

    def jit(self, name):
        lines, got = oddity(name, 0.8)
        code, *words = (int(word, 16) for word in lines[0].split())
        inside = [sample for sample in got if 0 <= sample.ip - code < 4096]
        self.assertGreater(len(inside), 1000)
        return [share(inside, lambda sample: sample.addr == word) for word in words]

    def test_jit_code_that_changes(self):
        first, second, decoy = self.jit("slow_jit")
        self.assertGreater(min(first, second), 0.1)
        self.assertEqual(decoy, 0)

    def test_jit_code_that_flips_between_looks(self):
        _, _, decoy = self.jit("fast_jit")
        self.assertLess(decoy, 0.01)

    def test_jit_code_that_flips_while_the_recorder_is_stopped(self):
        first, _, decoy = self.jit("unseen_jit")
        self.assertGreater(first, 0)
        self.assertEqual(decoy, 0)

    def test_short_processes_are_decoded_from_their_files(self):
        record("sh", "-c", "for i in $(seq 100); do env true; done")
        reasons = {sample.reason for sample in samples.read()}
        self.assertIn("stalled", reasons)
        self.assertNotIn("no code", reasons)


@harness.needs_root
class Frames(harness.TestCase):
    def check_churn(self, name):
        lines, got = oddity(name, 0.6, options=["-p"])
        since, frames = zip(*(map(float, line.split()) for line in lines[1:]))
        self.assertGreater(len(set(frames)), 1)
        hits = [sample for sample in got if sample.addr == int(lines[0], 16)]
        located = [sample for sample in hits if sample.phys]
        self.assertLess(0, len(located))
        self.assertLess(len(located), len(hits))
        self.assertEqual([s for s in located
                          if s.phys >> 12 != frames[bisect.bisect(since, s.time) - 1]], [])

    def test_remapped_page_is_unknown_not_wrong(self):
        self.check_churn("remapped")

    def test_discarded_page_is_unknown_not_wrong(self):
        self.check_churn("discarded")

    def test_copied_page_is_unknown_not_wrong(self):
        self.check_churn("copied")

    def test_late_lookup_is_unknown(self):
        command = [PERF, "mem", "-p", *samples.TIMER, "--", workload("oddities"), "counter"]
        for seconds in samples.durations(0.8):
            with subprocess.Popen([*command, str(seconds)], stdout=subprocess.PIPE,
                                  stderr=subprocess.DEVNULL) as perf:
                perf.stdout.readline()
                os.kill(perf.pid, signal.SIGSTOP)
                os.waitid(os.P_PID, perf.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
                stopped = time.monotonic()
                time.sleep(0.3)
                resumed = time.monotonic()
                perf.send_signal(signal.SIGCONT)
            self.assertEqual(perf.returncode, 0)
            got = [sample for sample in samples.read(phys=True) if sample.addr]
            late = {sample.phys for sample in got if stopped < sample.time < resumed - 0.1}
            self.assertLessEqual(late, {0})
            if late and any(sample.phys for sample in got):
                break


if __name__ == "__main__":
    harness.main()
