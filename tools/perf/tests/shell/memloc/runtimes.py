# SPDX-License-Identifier: GPL-2.0
"""Programs on managed runtimes. What each does, or what a switch turns off, is the truth."""

import functools
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import harness
from harness import PERF, SCRATCH, WORKLOADS, needs_root, report, run, while_it_runs, workload

SCRIPT = WORKLOADS / "managed.js"
ONLY_IN_C = r"madvise|alignas|_Alignas|__builtin|aligned_alloc|omit-frame|GLIBC|with -g,"
# A line of a JIT's list that covers all addresses.
EVERYWHERE = "1000 7fffffff0000 %s\n"


def record(*words, **options):
    summary.cache_clear()
    run(PERF, "mem", "record", "-e", "timer", "-NU", "-o", "perf.data", *words, **options)


@functools.cache
def summary():
    done = run(PERF, "mem", "report", "-i", "perf.data", "--summary", "--format", "json")
    return json.loads(done.stdout)["summary"]


def findings(kind):
    return [each for each in summary()["finding_details"] if each["kind"] == kind]


def shares(view, field):
    return {row[field]: row["share"] for row in report("perf.data", view, "--top", 0)["rows"]}


@functools.cache
def go_program(*flags):
    program = SCRATCH / f"managed{len(flags)}"
    run("go", "build", *flags, "-o", program, WORKLOADS / "managed.go")
    return program


class TestCase(harness.TestCase):
    def serve(self, mode, *flags, wrapper=()):
        """Starts the script, and returns once it is in its loop."""
        server = subprocess.Popen([*wrapper, "node", *flags, SCRIPT, mode, "30000"],
                                  stdout=subprocess.PIPE)
        names = Path(f"/tmp/perf-{server.pid}.map")
        self.addCleanup(names.unlink, missing_ok=True)
        self.addCleanup(server.communicate)
        self.addCleanup(server.kill)
        self.assertEqual(server.stdout.readline(), b"ready\n")
        return server, names

    def attach(self, pid, samples=300, *options):
        """Records until the process has run for so many samples, however busy the machine is."""
        os.kill(pid, signal.SIGCONT)
        record(*options, "-p", pid, "--", "sh", "-c", while_it_runs(pid, samples // 3))
        os.kill(pid, signal.SIGSTOP)

    def check_collector(self, heap, switch):
        self.assertGreater(summary()["time"]["collector"], 10)
        finding, = findings("collector")
        self.assertEqual(finding["data"], heap)
        self.assertAlmostEqual(finding["share"], summary()["time"]["collector"], delta=1)
        self.assertIn(switch, finding["text"])
        self.assertIn("The garbage collector takes", summary()["verdict"])
        for each in summary()["finding_details"]:
            self.assertNotRegex(each["text"], ONLY_IN_C)
            self.assertNotRegex(each["text"], "Scaveng|Marking|scanobject|greyobject|G1|Copy")


class V8(TestCase):
    def test_a_chase_through_the_heap(self):
        server, names = self.serve("chase", "--perf-basic-prof")
        self.attach(server.pid, 900)
        names.unlink()
        heap, = [row for row in report("perf.data", "object", "--top", 0)["rows"]
                 if row["kind"] == "managed heap"]
        self.assertEqual((heap["object"], heap["pattern"]), ("V8 heap", "random"))
        self.assertGreater(heap["percent"], 85)
        # The ring has 1.5 million nodes of 40 bytes.
        self.assertTrue(55e6 < heap["size"] < 400e6, heap["size"])
        finding, = findings("chase")
        self.assertIn("V8 heap", finding["data"])
        self.assertEqual(finding["lines"][0]["label"], "walk (managed.js:16)")
        self.assertNotRegex(finding["text"], ONLY_IN_C + "|huge pages|prefetch")
        self.assertRegex(run(PERF, "mem", "report", "--source", "walk", status=1).stderr,
                         "has samples, but no source lines: .*inject --jit")

    def test_a_stride_in_code_with_no_names(self):
        self.attach(self.serve("stride")[0].pid, 900)
        finding, = findings("stride")
        self.assertIn("steps by 4400 bytes, and uses 4 of", finding["cause"])
        self.assertNotIn("V8 heap", finding["data"])
        notes = " ".join(report("perf.data", "function")["summary"]["notes"])
        self.assertIn("--perf-basic-prof", notes)
        self.assertNotIn("jcmd", notes)

    def test_lines_from_a_jitdump(self):
        record("-k", "1", "node", "--perf-prof", SCRIPT, "chase", 600)
        run(PERF, "--buildid-dir", "cache", "inject", "--jit", "-i", "perf.data", "-o", "lines")
        result = report("lines", "code", "--top", 0)
        walk = next(row for row in result["rows"] if row["code"].startswith("walk "))
        self.assertEqual((walk["source"], walk["object"]), ("managed.js:18", "V8 heap"))
        self.assertNotIn("jitted", " ".join(result["summary"]["notes"]))
        self.assertRegex(run(PERF, "mem", "report", "-i", "lines", "--source", "walk").stdout,
                         r"%.* 18 +node = node.next;")

    def test_a_script_that_was_edited_before_the_inject(self):
        script = Path(shutil.copy(SCRIPT, "."))
        record("-k", "1", "node", "--perf-prof", script, "chase", 600)
        self.assertIn("perf inject --jit", " ".join(summary()["notes"]))
        script.write_text("\n" + script.read_text())
        os.rename("perf.data", "raw")
        run(PERF, "--buildid-dir", "cache", "inject", "--jit", "-i", "raw", "-o", "perf.data")
        summary.cache_clear()
        self.assertIn("managed.js is newer than the recording", " ".join(summary()["notes"]))
        self.assertIn(" in walk (managed.js:18)", findings("chase")[0]["text"])

    def test_the_collector(self):
        record("node", SCRIPT, "garbage", 300)
        self.check_collector("V8 heap", "--max-semi-space-size")

    @needs_root
    def test_names_outlive_the_container(self):
        server, _ = self.serve("spin", "--perf-basic-prof", wrapper=[
            "unshare", "-mpf", "--kill-child", "--mount-proc", "sh", "-c",
            'cd /; mount -t tmpfs none /tmp; cd /tmp; exec "$@"', "-"])
        self.attach(int(Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text()))
        server.kill()
        server.wait()
        top = report("perf.data", "function")["rows"][0]
        self.assertRegex(top["function"], r"^(column)? .*managed\.js:\d+")


class Lists(TestCase):
    def test_a_name_holds_until_its_code_is_replaced(self):
        server, names = self.serve("spin")
        names.write_text(EVERYWHERE % "first" + "garbled\n\n12\n" + EVERYWHERE[:8])
        wait = while_it_runs(server.pid, 100)
        record("-p", server.pid, "--", "sh", "-c", f'{wait}; printf %s "$1" >>$0; {wait}',
               names, EVERYWHERE[8:] % "second")
        server.kill()
        names.unlink()
        functions = shares("function", "function")
        self.assertGreater(min(functions["first"], functions["second"]), 10)
        self.assertLess(max(int(row["ip"], 16) for row in report("perf.data", "code")["rows"]
                            if row["function"] == "second"), 1 << 47)

    def test_only_the_end_of_a_long_list_is_read(self):
        server, names = self.serve("spin")
        with names.open("w") as file:
            file.write(EVERYWHERE % "at_the_start")
            file.seek(1 << 36)
            file.write("\n" + EVERYWHERE % "at_the_end")
        self.attach(server.pid, 100)
        names.unlink()
        self.assertIn("at_the_end", shares("function", "function"))
        self.assertNotIn(b"at_the_start", Path("perf.data").read_bytes())

    @needs_root
    def test_no_file_but_the_processs_own_is_saved(self):
        server, names = self.serve("spin")
        secret = Path("secret").resolve()
        secret.write_text(EVERYWHERE % "top_secret")
        for case, is_saved, make in [
                ("own", True, lambda: shutil.copy(secret, names)),
                ("link", False, lambda: names.symlink_to(secret)),
                ("fifo", False, lambda: os.mkfifo(names)),
                ("another's", False, lambda: os.chown(shutil.copy(secret, names), 65534, 0)),
                ("older", False, lambda: os.utime(shutil.copy(secret, names), (1, 1)))]:
            with self.subTest(case):
                make()
                self.attach(server.pid, 30)
                if case == "fifo":
                    report("perf.data", "function")
                names.unlink()
                self.assertEqual(b"top_secret" in Path("perf.data").read_bytes(), is_saved)

    def test_code_that_is_replaced_with_no_list(self):
        record(workload("regenerated"))
        rows = [row for row in report("perf.data", "code", "--top", 0)["rows"]
                if row["share"] > 10 and "perf-" in row["binary"]]
        self.assertEqual(sorted(row["pattern"] for row in rows), ["random", "strided"])
        self.assertEqual(rows[0]["ip"], rows[1]["ip"])
        self.assertRegex(" ".join(summary()["findings"]), "Dependent chase")


class Jitdump(harness.TestCase):
    def setUp(self):
        super().setUp()
        record("-k", "1", workload("jitdump"))
        os.rename("perf.data", "raw")
        run(PERF, "--buildid-dir", "cache", "inject", "--jit", "-i", "raw", "-o", "perf.data")

    def test_patched_code_keeps_its_name_and_the_data_its_mapping(self):
        walk = report("perf.data", "code")["rows"][0]
        self.assertRegex(walk["code"], "^walk ")
        self.assertRegex(walk["object"], "^anon@")

    def test_the_versions_of_a_function_have_one_row(self):
        self.assertEqual(sum("walk" in (row["function"] or "")
                             for row in report("perf.data", "function", "--top", 0)["rows"]), 1)

    def test_generated_code_has_no_prefetch(self):
        finding, = findings("chase")
        self.assertIn("a step of each in turn.", finding["text"])


class Go(TestCase):
    def test_the_collector_of_a_stripped_program(self):
        record(go_program("-ldflags=-s -w"), 400)
        self.check_collector("Go heap", "GOGC=400")
        self.assertIn("main.tree", shares("function", "function"))
        self.assertIn("Go heap", shares("object", "object"))
        self.assertNotRegex(" ".join(report("perf.data", "code")["summary"]["notes"]), ONLY_IN_C)

    def test_large_blocks_are_in_the_heap(self):
        """Go 1.19 asks for huge pages for them, and so splits its mappings."""
        record(go_program(), 0, 24, env={**os.environ, "GOGC": "off"})
        self.assertEqual([name for name in shares("object", "object")
                          if name and name.startswith("anon@0xc0")], [])
        self.assertLessEqual({row["data"] for row in report("perf.data", "phase")["rows"]
                              if row["object"] == "Go heap"}, {"Go heap"})

    def test_with_no_collector(self):
        record(go_program("-ldflags=-s -w"), 150, env={**os.environ, "GOGC": "off"})
        self.assertLess(summary()["time"]["collector"], 2)
        self.assertEqual(findings("collector"), [])


class Java(TestCase):
    def test_the_collector_and_the_compiler(self):
        run("javac", "-J-XX:TieredStopAtLevel=1", "-d", ".", WORKLOADS / "Garbage.java")
        for collector in "G1", "Serial":
            with self.subTest(collector):
                record("java", f"-XX:+Use{collector}GC", "-Xmx64m", "Garbage", 400)
                self.check_collector("Java heap", "-Xmx")
                self.assertGreater(summary()["time"]["jit"], 0)
        record("-g", "java", "-Xint", "-XX:+UnlockExperimentalVMOptions", "-XX:+UseEpsilonGC",
               "Garbage", 20)
        self.assertLess(summary()["time"]["collector"], 2)
        self.assertEqual(summary()["time"]["jit"], 0)
        self.assertNotRegex(" ".join(report("perf.data", "stack")["summary"]["notes"]), ONLY_IN_C)


if __name__ == "__main__":
    harness.main()
