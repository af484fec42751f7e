# SPDX-License-Identifier: GPL-2.0
"""Reports name the user's own functions and lines, and the calls that led there."""

import json
import os
import re
import struct
from pathlib import Path

import synthetic
from harness import (PERF, SCRATCH, STOCK, WORKLOADS, TestCase, main, needs_stock, report, run,
                     workload)

FRAME_POINTERS = "-fno-omit-frame-pointer"
# Samples with a copy of the stack fill the ring buffer soon if the recorder has to wait for a CPU.
SLOW = "-F", "1000"


def line(source, mark):
    """As "file:line", the line of a workload that ends in the comment."""
    lines = (WORKLOADS / source).read_text().splitlines()
    number, = (n for n, text in enumerate(lines, 1)
               if text.endswith((f"/* {mark} */", f"// {mark}")))
    return f"{source}:{number}"


def record(*words):
    return run(PERF, "mem", "record", "-e", "timer", "--all-user", "-o", "perf.data",
               "--no-bpf-event", *words).stdout


def callers(*flags, compiler="gcc"):
    return workload("callers", "-fno-inline", *flags, compiler=compiler)


def own_times(output):
    return {name: float(time) for name, time in map(str.split, output.splitlines())}


class Lines(TestCase):
    def check_own_line(self, source, inlined, *compile):
        run(*compile, "-o", "program", WORKLOADS / source)
        record("./program")
        top = report("perf.data", "code")["rows"][0]
        self.assertEqual(top["source"], line(source, "the line"))
        self.assertIn(inlined, top["inlined"][0]["function"])
        self.assertNotIn(source, top["inlined"][0]["source"])

    def test_gcc(self):
        self.check_own_line("own_line.cpp", "fetch_add", "g++", "-O2", "-g")
        text = run(PERF, "mem", "report", "--by", "code").stdout
        self.assertRegex(text, r"main > \S*fetch_add\n")

    def test_clang_with_split_debug_info(self):
        self.check_own_line("own_line.cpp", "fetch_add", "clang++", "-O2", "-g", "-gsplit-dwarf")

    def test_rust(self):
        self.check_own_line("own_line.rs", "fetch_add", "rustc", "-O", "-g")

    def test_go(self):
        self.check_own_line("own_line.go", "Add", "env", f"GOCACHE={SCRATCH}/go", "go", "build")

    def test_lines_need_no_other_program(self):
        record(workload("build", "-DBUILD=a"))
        done = run(PERF, "mem", "report", "--by", "code", "--format", "json",
                   env={**os.environ, "PATH": "/nowhere"})
        self.assertEqual(json.loads(done.stdout)["rows"][0]["source"], line("build.c", "the line"))

    def test_lines_stay_in_step_after_a_short_inlined_name(self):
        record(workload("short_name"))
        rows = report("perf.data", "code")["rows"]
        self.assertEqual({row["symbol"]: row["source"] for row in rows[:3]},
                         {name: line("short_name.c", name) for name in ("one", "two", "three")})

    def test_the_summary_has_one_row_for_a_line(self):
        record(workload("many_mappings"))
        spread = line("many_mappings.c", "spread")
        parts = [row for row in report("perf.data", "code")["rows"] if row["source"] == spread]
        self.assertGreater(len(parts), 32)
        table = json.loads(run(PERF, "mem", "report", "--summary", "--format", "json").stdout)
        whole, = (row for row in table["code"] if row["source"] == spread)
        self.assertEqual(whole["samples"], sum(row["samples"] for row in parts))
        self.assertRegex(whole["data"], r" \+\d\d$")


class Functions(TestCase):
    def test_time_without_an_address_counts(self):
        times = own_times(record(callers(FRAME_POINTERS)))
        result = report("perf.data", "function")
        self.assertEqual(sum(row["samples"] for row in result["rows"]),
                         result["summary"]["samples"])
        self.assertAlmostEqual(sum(row["percent"] for row in result["rows"]), 100, delta=0.5)
        divide, = (row for row in result["rows"] if row["function"] == "divide")
        self.assertAlmostEqual(divide["seconds"], times["divide"], delta=times["divide"] / 3)
        self.assertEqual(Path(divide["binary"]).name, "callers")

        in_line = sum(row["samples"] for row in report("perf.data", "code")["rows"]
                      if row["source"] == line("callers.c", "divide"))
        self.assertGreater(in_line, divide["samples"] / 2)


class Stacks(TestCase):
    def check_callers(self, outer, *words):
        """Returns the report. Most time under each caller of memcpy() must have reached it."""
        times = own_times(record(*words))
        result = report("perf.data", "stack")
        self.assertEqual(sum(row["samples"] for row in result["rows"]),
                         result["summary"]["samples"])
        for mark in "much", "little":
            caller = f"copy_{mark}"
            row = next(row for row in result["rows"] if row["source"] == line("callers.c", mark))
            self.assertAlmostEqual(row["seconds"], times[caller], delta=times[caller] / 3)
            functions = [frame["function"] for frame in row["stack"]]
            self.assertEqual(functions[1:3], [caller, "work"])
            self.assertLessEqual(set(outer), set(functions[3:]))
        return result

    def test_frame_pointers(self):
        self.check_callers(["main"], "-g", callers(FRAME_POINTERS))
        self.assertNotIn(struct.pack("Q", 0x5ec2e75ec2e75ec2), Path("perf.data").read_bytes())

    def test_words_that_merely_lie_in_the_code_are_not_kept(self):
        """Python's stacks are taken whole, and others' at their top."""
        program = workload("lookalikes", FRAME_POINTERS, "-no-pie")
        for whole in "0", "1":
            with self.subTest(whole):
                said = run("env", f"PYTHONPERFSUPPORT={whole}", PERF, "mem", "record", "-g", "-N",
                           "-e", "timer", "-U", "--no-bpf-event", "-o", "perf.data", program).stdout
                data = Path("perf.data").read_bytes()
                returns, *others = (struct.pack("Q", int(at, 16)) in data for at in said.split())
                self.assertEqual((returns, others), (True, [False, False]))
                top = report("perf.data", "stack")["rows"][0]
                self.assertEqual([frame["function"] for frame in top["stack"][:2]],
                                 ["count", "main"])

    def test_pythons_trampolines_need_no_frame_pointer(self):
        done = run("env", "PYTHONPERFSUPPORT=1", PERF, "mem", "record", "-g", "-N", "-e", "timer",
                   "-U", "--no-bpf-event", "-o", "perf.data", workload("trampolines"))
        self.addCleanup(os.remove, done.stdout.strip())
        self.assertRegex(run(PERF, "mem", "report", "-i", "perf.data", "--format", "folded").stdout,
                         r"main;outer \(a.py\);evaluate;inner \(a.py\);count")

    @needs_stock
    def test_stock_perf_reads_the_chains(self):
        record("-g", callers(FRAME_POINTERS))
        self.assertRegex(run(STOCK, "script", "-F", "ip,sym").stdout, r"divide\n.* work\n.* main\n")

    def test_dwarf(self):
        result = self.check_callers(["main", "_start"], *SLOW, "--call-graph", "dwarf", callers())
        self.assertNotIn("end early", str(result["summary"]["notes"]))

    def test_dwarf_through_a_fork_a_thread_and_a_signal(self):
        self.check_callers(["interrupted"], *SLOW, "--call-graph", "dwarf,16384",
                           callers("-fuse-ld=lld", compiler="clang"), "signal")

    def test_stacks_that_end_early_get_a_note(self):
        record("--call-graph", "dwarf,16", callers())
        self.assertIn("end early", str(report("perf.data", "stack")["summary"]["notes"]))

    def test_deferred_call_chains(self):
        """A later kernel writes the user's calls when the thread leaves it, with a cookie."""
        class Chains(synthetic.Recording):
            def attr(self, event=0):
                attr = super().attr()
                return attr[:24] + bytes([attr[24] | 1 << 5]) + attr[25:]

            def in_kernel(self, cookie):
                chain = -128, -4096, -640, cookie
                head = self.words(synthetic.FIELDS, 7, 7, ip=2**64 - 4096, addr=4096)
                self.record(9, head + struct.pack("5q", 4, *chain), synthetic.KERNEL)

            def calls(self, cookie, *ips):
                self.sideband(22, struct.pack(f"{2 + len(ips)}Q", cookie, len(ips), *ips), 7)

        program, base = callers(FRAME_POINTERS), 1 << 30
        at = {name: base + int(start, 16) + 5 for start, name in
              re.findall(r"(\w+) [tT] (\w+)", run("nm", program).stdout)}
        with Chains(without=sum(synthetic.FIELDS[7:])) as out:
            out.comm(7, "callers")
            out.mmap(7, base, 1 << 20, str(program), prot=synthetic.READ | synthetic.EXEC)
            out.in_kernel(1)
            out.in_kernel(1)
            out.calls(1, at["copy_much"], at["work"], at["main"])
            out.in_kernel(2)
            for _ in range(3):
                out.end_round()
            out.calls(2, at["copy_little"], at["main"])
            out.in_kernel(3)
        text = run(PERF, "mem", "report", "-i", "perf.data", "--format", "folded").stdout
        self.assertCountEqual(
            [(re.findall(r"main|work|copy_\w+", stack), int(count))
             for stack, _, count in (each.rpartition(" ") for each in text.splitlines())],
            [(["main", "work", "copy_much"], 2), (["main", "copy_little"], 1), ([], 1)])

    def test_no_call_graph(self):
        record("true")
        done = run(PERF, "mem", "report", "--by", "stack", status=None)
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("--call-graph dwarf", done.stderr)


if __name__ == "__main__":
    main()
