# SPDX-License-Identifier: GPL-2.0
import bisect
import os
import re
import signal
import statistics
import subprocess
import time
from pathlib import Path

import harness
import pointers
import samples
from harness import PERF, run, workload
from samples import LOAD, share

# Where it is permitted, this keeps other programs from stalling the recorder.
REALTIME = ["-r", "1"] * (run("chrt", "-f", "1", "true", status=None).returncode == 0)


def record(*command, options=()):
    return run(PERF, "mem", *samples.TIMER, *options, "--", *command)


def sample_program(*command, options=()):
    """The lines that the program printed, and its samples in user mode."""
    output = record(*command, options=options).stdout
    return output.splitlines(), samples.in_user_mode(samples.read(phys="-p" in options))


def oddity(name, seconds=0.3, options=()):
    return sample_program(workload("oddities"), name, seconds, options=options)


def addresses(line):
    return [int(word, 16) for word in line.split()]


class Patterns(harness.TestCase):
    def check(self, pattern):
        root = os.geteuid() == 0
        for compiler in "gcc", "clang":
            with self.subTest(compiler):
                got = samples.accuracy(pattern, compiler, 0.6, root, REALTIME)
                self.assertGreaterEqual(got["real"], 0.99, got)
                self.assertGreaterEqual(got["addressed"], 0.7, got)
                self.assertLessEqual(got["share_error"], 0.05, got)
                if root:
                    self.assertGreaterEqual(got["with_phys_in_time"], 0.98, got)
                    self.assertGreater(got["compared"], 100, got)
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


class Steps(harness.TestCase):
    def steps(self, walk, *flags, compiler="gcc"):
        """The steps of the loads from the matrix, in rows of 1,000 doubles."""
        lines, got = sample_program(workload("steps", *flags, compiler=compiler), walk, 1000)
        start, end = addresses(lines[0])
        steps = [int.from_bytes(s.facts[4:8], "little", signed=True) / 8000 for s in got
                 if start <= s.addr < end and not s.source & samples.STORE]
        self.assertGreater(len(steps), 100)
        return steps

    def check(self, rows, *arguments, **options):
        steps = self.steps(*arguments, **options)
        self.assertLessEqual(set(steps), {0, rows})
        self.assertGreater(steps.count(rows), 0.7 * len(steps))

    def test_in_a_register(self):
        self.check(1, "down")
        self.check(-1, "up", "-fno-unroll-loops", compiler="clang")

    def test_in_memory(self):
        self.check(1, "down", "-O0")

    def test_unrolled(self):
        self.check(8, "down", "-funroll-loops", "--param=max-unroll-times=8")

    def test_generated_code(self):
        self.check(1, "generated")

    def test_random_access_has_none(self):
        self.assertEqual(set(self.steps("scattered")), {0})

    def test_a_lost_index_leaves_the_data_known(self):
        program = workload("steps")
        for walk, view, key, name in (("lost", "alloc", "function", "main"),
                                      ("lost_global", "symbol", "symbol", "table")):
            with self.subTest(view):
                lines, got = sample_program(program, walk, 1000, options=["--heap"])
                # The loader and libc lose an index now and then too.
                loop = statistics.mode(s.ip for s in got)
                lost = [s for s in got if s.reason == "overwritten" and abs(s.ip - loop) < 4096]
                self.assertGreater(len(lost), 0.5 * len(got))
                self.assertEqual({(s.addr, int.from_bytes(s.facts[8:16], "little")) for s in lost},
                                 {(0, addresses(lines[0])[0])})
                row = harness.report("perf.data", view)["rows"][0]
                self.assertEqual(row[key], name)
                for row in row, harness.report("perf.data", "object")["rows"][0]:
                    self.assertGreaterEqual(row["samples"], len(lost))
                pages = harness.report("perf.data", "page")["rows"]
                self.assertLess(max(page["samples"] for page in pages), len(lost) / 2)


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
        code, *words = addresses(lines[0])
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

    def test_file_code_that_is_patched(self):
        lines, got = oddity("patched", 0.5, REALTIME)
        first, second, decoy = ([sample.time for sample in got if sample.addr == word]
                                for word in addresses(lines[0]))
        self.assertGreater(min(len(first), len(second)), 100)
        self.assertLessEqual(len(decoy), 32)
        # Once the patch is seen, it is not forgotten, not even when the process has ended.
        self.assertLess(max(decoy, default=0), min(second))

    def check_written_once(self, name, first_page):
        lines, got = oddity(name, 0.6, REALTIME)
        code, word = addresses(lines[0])
        inside = [sample for sample in got if first_page <= (sample.ip - code) // 4096 < 256]
        self.assertGreater(share(inside, lambda sample: sample.addr == word), 0.9)
        self.assertLess(share(inside, lambda sample: sample.reason == "code changed"), 0.05)

    def test_jit_code_that_is_written_once_and_sealed(self):
        self.check_written_once("sealed_jit", 0)

    def test_jit_code_that_is_written_once_and_stays_writable(self):
        """The process's first code is watched for a while."""
        self.check_written_once("writable_jit", 6)

    def test_address_in_no_mapping_is_not_written(self):
        _, got = oddity("masked", 0.1)
        self.assertGreater(share(got, lambda s: s.reason == "no mapping" and s.source & LOAD), 0.5)
        self.assertFalse((0x5ec2e75ec2e7).to_bytes(8, "little") in Path("perf.data").read_bytes())

    @harness.needs_root
    def test_time_in_a_fault_has_the_address_that_faulted(self):
        pages, = addresses(record(workload("oddities"), "faults", 0.2).stdout)
        kernel = [sample for sample in samples.read() if sample.reason == "kernel"]
        faults = [sample for sample in kernel if sample.flags & samples.IN_FAULT]
        self.assertGreater(len(faults), 0.4 * len(kernel))
        self.assertGreater(share(faults, lambda s: s.addr - pages in range(40, 1 << 20, 4096)
                                 and s.source & samples.STORE and s.ip >> 63), 0.95)
        # The rest are in madvise().
        others = [sample for sample in kernel if not sample.flags & samples.IN_FAULT]
        self.assertEqual({sample.addr for sample in others}, {0})

    @harness.needs_root
    def test_ended_program_does_not_keep_its_file_system_busy(self):
        os.mkdir("disk")
        script = "mount -t tmpfs none disk && cp $0 disk && disk/spin && umount disk"
        run("unshare", "--mount", PERF, "mem", *samples.TIMER, "--",
            "sh", "-c", script, workload("spin"))
        self.assertGreater(share(samples.read(), lambda s: s.source & samples.LOCKED), 0.5)

    def test_short_processes_are_decoded_from_their_files(self):
        record("sh", "-c", "for i in $(seq 100); do env true; done")
        reasons = {sample.reason for sample in samples.read()}
        self.assertIn("stalled", reasons)
        self.assertNotIn("no code", reasons)


class Jumps(harness.TestCase):
    """A store that never runs lies right above the place where a jump lands."""

    def check_interpreter(self, *flags, compiler):
        for dispatch in "-DBY_GOTO=0", "-DBY_GOTO=1":
            with self.subTest(dispatch):
                program = workload("interpreter", dispatch, *flags, compiler=compiler)
                lines, got = sample_program(program, 0.15)
                decoy, bytecode = addresses(lines[0])
                self.assertTrue([s for s in got if 0 <= s.addr - bytecode < 65536])
                self.assertEqual([sample for sample in got if sample.addr == decoy], [])
                wrong, claimed, _, _ = samples.single_step(f"{program} 60", bursts=1)
                self.assertEqual(wrong, 0)
                self.assertGreater(claimed, 200)

    def test_gcc(self):
        self.check_interpreter(compiler="gcc")

    def test_gcc_at_a_fixed_address(self):
        self.check_interpreter("-fno-pie", "-no-pie", compiler="gcc")

    def test_clang_with_tables_left_to_the_dynamic_linker(self):
        self.check_interpreter("-Os", "-fuse-ld=lld", compiler="clang")

    def test_without_unwind_table(self):
        self.check_interpreter("-Wl,--no-eh-frame-hdr", compiler="gcc")

    def test_unused_register_stays_out_of_the_file(self):
        secret = b"SECRET42"
        record(workload("interpreter", "-DBY_GOTO=1", compiler="gcc"), 0.15, secret[::-1].hex())
        self.assertFalse(secret in Path("perf.data").read_bytes())

    def check_entry(self, name):
        lines, got = sample_program(workload("entries"), name, 0.2)
        decoy, entry = addresses(lines[0])
        self.assertEqual([sample for sample in got if sample.addr == decoy], [])
        self.assertIn(entry, {sample.ip for sample in got})

    def test_back_from_a_cold_part(self):
        self.check_entry("back")

    def test_into_a_cold_part(self):
        self.check_entry("cold")

    def test_tail_call(self):
        self.check_entry("tail")

    def test_landing_pad(self):
        self.check_entry("pad")


class Reloads(harness.TestCase):
    """Loads that overwrite their own address register."""

    def check(self, *command):
        got = pointers.accuracy(*command, options=REALTIME)
        self.assertGreaterEqual(got["addressed"], 0.75, got)
        self.assertGreaterEqual(got["real"], 0.99, got)

    def test_go(self):
        self.check(pointers.go_program(), 0.4)

    def test_element(self):
        self.check(workload("pointers"), "element", 0.4)

    def test_chain(self):
        self.check(workload("pointers", compiler="clang"), "chain", 0.4)

    def test_unoptimized(self):
        self.check(workload("pointers", "-O0"), "variable", 0.4)

    def test_pages_stay_shared_with_the_parent(self):
        self.check(workload("pointers"), "element", 0.4, "forked")

    def test_pointers_that_are_replaced(self):
        got = pointers.accuracy(workload("pointers"), "element", 0.6, "replaced", options=REALTIME)
        self.assertGreater(got["reloaded"], 0.25, got)
        self.assertGreaterEqual(got["real"], 0.99, got)

    def test_pointers_to_copies_are_not_believed(self):
        """The stalls keep their instruction, so that they count for its line."""
        program = workload("pointers", "-no-pie")
        got = pointers.accuracy(program, "element", 0.6, "copied", options=REALTIME)
        self.assertLess(got["wrong"], 0.01, got)
        lost = [sample for sample in samples.read() if sample.reason == "overwritten"]
        loads = re.findall(r"(\w+):.*movslq 0x18\(", run("objdump", "-d", program).stdout)
        self.assertGreater(share(lost, lambda s: s.source & LOAD and f"{s.ip:x}" in loads), 0.9)

    def test_a_pointer_that_the_loop_replaces_with_a_copy(self):
        """On the same CPU, the recorder would at times catch the old pointer still there."""
        cpus = os.sched_getaffinity(0)
        start, size = addresses(run("taskset", "-c", min(cpus), PERF, "mem", *samples.TIMER,
                                    *REALTIME, "--", "taskset", "-c", max(cpus),
                                    workload("guesses"), "copies").stdout)
        loads = [s for s in samples.read()
                 if s.source & LOAD and s.reason in ("reloaded", "overwritten")]
        self.assertGreater(len(loads), 30)
        self.assertEqual([sample for sample in loads if 0 <= sample.addr - start < size], [])


class Assumptions(harness.TestCase):
    def objects(self, *command):
        record(*command, options=REALTIME)
        result = harness.report("perf.data", "object")
        text = run(PERF, "mem", "report", "-i", "perf.data", "--by", "object").stdout
        return result["summary"], result["rows"], " ".join(text.split())

    def test_the_end_of_a_chase(self):
        summary, rows, text = self.objects(workload("guesses"), "walks")
        self.assertEqual([row["object"] for row in rows if row["assumed"]], ["/memfd:unvisited"])
        self.assertRegex(text, "addresses in /memfd:unvisited are estimates")
        self.assertRegex(text, f"Assumed For {summary['assumed']} addresses")

    def test_generated_code(self):
        summary, _, text = self.objects(workload("oddities"), "sealed_jit", 0.1)
        self.assertGreater(summary["assumed"], 100)
        self.assertIn(summary["assumptions"]["addresses"], text)

    def test_pointers_that_are_read_again(self):
        summary, _, _ = self.objects(workload("pointers"), "element", 0.2)
        self.assertGreaterEqual(summary["assumed"], summary["events"][0]["addresses"]["reloaded"])

    @harness.needs_root
    def test_none_where_the_registers_tell(self):
        summary, _, text = self.objects(workload("spin", "-static"))
        self.assertEqual(summary["assumptions"], {})
        self.assertNotIn("Assumed", text)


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
        def let_run(pid, seconds):
            def used():
                return int(Path(f"/proc/{pid}/stat").read_text().split()[13])

            until = used() + seconds * os.sysconf("SC_CLK_TCK")
            while used() < until:
                time.sleep(0.01)

        command = [PERF, "mem", "-p", *samples.TIMER, *REALTIME, "--",
                   "sh", "-c", "echo $$; exec $0 counter 60", workload("oddities")]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as perf:
            pid = int(perf.stdout.readline())
            perf.stdout.readline()
            perf.send_signal(signal.SIGSTOP)
            os.waitid(os.P_PID, perf.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            stopped = time.monotonic()
            let_run(pid, 0.05)
            time.sleep(0.15)
            resumed = time.monotonic()
            perf.send_signal(signal.SIGCONT)
            let_run(pid, 0.2)
            perf.send_signal(signal.SIGINT)
        got = [sample for sample in samples.read(phys=True) if sample.addr]
        self.assertEqual({s.phys for s in got if stopped < s.time < resumed - 0.1}, {0})
        self.assertTrue(any(sample.phys for sample in got))


if __name__ == "__main__":
    harness.main()
