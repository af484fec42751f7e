# SPDX-License-Identifier: GPL-2.0
"""Names come from the file that was mapped, whatever is at its path later."""

import json
import os
import shutil
import subprocess
from collections import Counter
from pathlib import Path

from harness import (BUILDID_CACHE, PERF, STOCK, TestCase, main, needs_root, needs_stock,
                     needs_unprivileged_perf, report, run, unprivileged_perf, workload)
from own_code import line
from synthetic import EXEC, PAGE, READ, Recording

RECORD = [PERF, "mem", "record", "-e", "timer", "--all-user", "--no-bpf-event", "-o", "perf.data"]
NO_ID = "-Wl,--build-id=none"
# The milliseconds for a program whose file goes while the recorder is still at work.
LONG = 80


def build(name, *flags):
    return workload("build", f"-DBUILD={name}", *flags)


def until_it_has_run(process):
    """A command that ends when the process has had another 50 ms of CPU time, at any load."""
    ticks = f"$(cut -d ' ' -f 14 /proc/{process.pid}/stat)"
    return "sh", "-c", f"end=$(({ticks} + 5)); while [ {ticks} -lt $end ]; do sleep 0.02; done"


def first_then_second(way):
    return "sh", "-c", f"./program {LONG}; {way} {build('second')} program; ./program"


def busiest(view, field, data="perf.data"):
    return report(data, view)["rows"][0][field]


def notes(view):
    return " ".join(report("perf.data", view)["summary"]["notes"])


class Case(TestCase):
    def setUp(self):
        super().setUp()
        shutil.rmtree(BUILDID_CACHE, ignore_errors=True)

    def check_names(self, name, data="perf.data"):
        top = report(data, "code")["rows"][0]
        self.assertEqual((top["function"], top["symbol"], top["source"]),
                         (f"{name}_loop", f"{name}_table", line("build.c", "the line")))


class Replaced(Case):
    """shutil.copy() writes into the old inode, as cp does."""

    def test_during_the_recording(self):
        for way in "cp", "install":
            with self.subTest(way):
                shutil.copy(build("first"), "program")
                run(*RECORD, *first_then_second(way))
                pairs = Counter()
                for row in report("perf.data", "code")["rows"]:
                    pairs[row["function"], row["symbol"]] += row["samples"]
                self.assertEqual({pair for pair, _ in pairs.most_common(2)},
                                 {("first_loop", "first_table"), ("second_loop", "second_table")})

    def test_after_the_recording(self):
        for options in [], ["-z"], ["--buildid-mmap"], ["-o", "-"], ["--switch-output"]:
            with self.subTest(options):
                shutil.rmtree(BUILDID_CACHE, ignore_errors=True)
                shutil.copy(build("first"), "program")
                output = run(*RECORD, *options, "./program", text=False).stdout
                if output:
                    Path("perf.data").write_bytes(output)
                for rotated in Path().glob("perf.data.2*"):
                    rotated.rename("perf.data")
                shutil.copy(build("second"), "program")
                self.check_names("first")

    def test_each_file_of_a_rotation(self):
        shutil.copy(build("first"), "program")
        run(*RECORD, "--switch-output=20K", "./program", "250")
        shutil.copy(build("second"), "program")
        files = sorted(Path().glob("perf.data.2*"), key=lambda path: path.stat().st_size)
        self.assertGreater(len(files), 1)
        for data in files[-2:]:
            self.check_names("first", data)

    def test_without_a_build_id(self):
        shutil.copy(build("first", NO_ID), "program")
        run(*RECORD, "./program")
        shutil.copy(build("second", NO_ID), "program")
        self.check_names("first")
        self.assertEqual(busiest("function", "binary"), str(Path("program").resolve()))

    def test_a_library_that_only_data_addresses_hit(self):
        library = "-DDATA_ONLY", "-shared", "-fPIC"
        shutil.copy(build("first", *library), "libtable.so")
        program = build("user", "-DCODE_ONLY", f"-L{Path.cwd()}", "-ltable")
        run(*RECORD, "env", "LD_LIBRARY_PATH=.", program)
        shutil.copy(build("second", *library), "libtable.so")
        self.assertEqual(busiest("symbol", "symbol"), "first_table")

    def check_other_commands(self, *expected):
        for command in ["script", "-F", "ip,sym"], ["report", "--stdio", "-s", "sym"]:
            shown = run(PERF, *command, "-i", "perf.data").stdout
            self.assertEqual({name for name in ("first", "second") if f"{name}_loop" in shown},
                             set(expected), command)

    def test_perf_script_and_report(self):
        for way, flags, options, expected in [
            ("cp", [], [], ["first"]), ("install", [NO_ID], [], ["first"]),
            ("install", [], ["-z"], ["first"]), ("cp", [NO_ID], ["-N"], []),
        ]:
            with self.subTest(way=way, flags=flags, options=options):
                shutil.rmtree(BUILDID_CACHE, ignore_errors=True)
                shutil.copy(build("first", *flags), "program")
                run(*RECORD, *options, "sh", "-c",
                    f"./program {LONG}; {way} {build('second', *flags)} program")
                self.check_other_commands(*expected)

    def test_perf_script_has_no_lines_of_a_successor(self):
        shutil.copy(build("first"), "program")
        run(*RECORD, "-N", "./program")
        self.assertIn("build.c:", run(PERF, "script", "-i", "perf.data", "-F", "ip,srcline").stdout)
        shutil.copy(build("second"), "program")
        self.assertNotIn("build.c:",
                         run(PERF, "script", "-i", "perf.data", "-F", "ip,srcline").stdout)

    def test_perf_script_and_report_of_two_builds(self):
        for way in "cp", "install":
            shutil.copy(build("first"), "program")
            run(*RECORD, *first_then_second(way))
            self.check_other_commands("first", "second")

    @needs_stock
    def test_stock_perf_gets_the_names_too(self):
        shutil.copy(build("first"), "program")
        run(*RECORD, "sh", "-c", f"./program {LONG}; install {build('second')} program")
        self.assertIn("first_loop", run(STOCK, "script", "-F", "ip,sym").stdout)

    @needs_unprivileged_perf
    def test_an_ordinary_user_and_a_deleted_program(self):
        shutil.copy(build("first"), "program")
        perf = [*unprivileged_perf(), "--buildid-dir", Path("cache").resolve(), "mem"]
        run(*perf, "record", "-e", "timer", "-o", "perf.data", "sh", "-c",
            f"./program {LONG}; rm program")
        self.assertIn("first_loop", run(*perf, "report", "--by", "code").stdout)

    def test_attaching_to_an_upgraded_server(self):
        shutil.copy(build("first"), "program")
        with subprocess.Popen(["./program", "60000"]) as server:
            try:
                run("install", build("second"), "program")
                run(*RECORD, "-z", "-p", server.pid, *until_it_has_run(server))
            finally:
                server.kill()
        self.check_names("first")
        self.check_other_commands("first")


@needs_root
class Elsewhere(Case):
    def test_a_container_that_has_ended(self):
        os.mkdir("app")
        shutil.copy(build("second"), "app/program")
        run(*RECORD, "unshare", "--mount", "sh", "-ec",
            f"mount -t tmpfs none app; cp {build('first')} app/program; app/program {LONG};"
            " umount app")
        self.check_names("first")

    def test_a_chroot(self):
        os.makedirs("root/bin")
        shutil.copy(build("first", "-static"), "root/bin/true")
        run(*RECORD, "chroot", "root", "/bin/true")
        self.check_names("first")


class Missing(Case):
    def test_with_no_copy_there_are_no_names(self):
        for flags in [], [NO_ID]:
            with self.subTest(flags):
                shutil.copy(build("first", *flags), "program")
                run(*RECORD, "--no-buildid-cache", "./program")
                self.assertFalse(list(BUILDID_CACHE.glob("**/elf")))
                self.check_names("first")
                shutil.copy(build("second", *flags), "program")
                self.assertIsNone(busiest("code", "function"))
                self.assertIsNone(busiest("symbol", "symbol"))
                for view in "code", "function", "symbol":
                    self.assertRegex(notes(view), "/program has no names: .* not the one that ran")

    def test_plain_perf_record_goes_by_the_path_and_says_so(self):
        plain = [PERF, "record", "-de", "faults:u", "--no-bpf-event", "-o", "perf.data"]
        for command, assumed in (plain, True), ([*plain, "--buildid-mmap"], False), (RECORD, False):
            run(*command, build("first"))
            self.assertEqual(
                "binaries" in report("perf.data", "function")["summary"]["assumptions"], assumed)

    def test_only_the_debug_file_is_left(self):
        shutil.copy(build("first"), "program")
        run(*RECORD, "--no-buildid-cache", "./program")
        build_id = busiest("object", "build_id")
        folder = Path("root/usr/lib/debug/.build-id", build_id[:2])
        folder.mkdir(parents=True)
        run("objcopy", "--only-keep-debug", "program", folder / f"{build_id[2:]}.debug")
        top = report("perf.data", "function", "--symfs", "root")["rows"][0]
        self.assertIn(top["function"], (None, "first_loop"))

    def test_a_stripped_program(self):
        run(*RECORD, build("first", "-s"))
        self.assertRegex(busiest("code", "code"), r"^build\+0x")
        self.assertRegex(notes("function"), "/build has no debug info. Build it with -g")

    def test_a_program_without_lines(self):
        run(*RECORD, build("first", "-g0"))
        self.assertRegex(notes("code"), "lines are missing: .*/build has no debug info")
        self.assertNotIn("missing", notes("function"))
        summary = run(PERF, "mem", "report", "--summary", "--format", "json").stdout
        self.assertEqual(summary.count("/build has no debug info"), 1)

    def test_the_vdso_in_a_pipe(self):
        data = run(*RECORD, "-o", "-", "python3", "-c",
                   "import time\nfor _ in range(1000000): time.monotonic()", text=False).stdout
        done = run(PERF, "mem", "report", "-i", "-", "--by", "code", "--format", "json",
                   input=data, text=False)
        self.assertIn("[vdso]", {row["binary"] for row in json.loads(done.stdout)["rows"]})
        self.assertNotIn(b"perf-vdso", done.stdout)


class Archive(Case):
    def move(self, *gone):
        """Archives perf.data, and goes to where nothing else of the recording is left."""
        run(PERF, "mem", "archive")
        run("rm", "-r", BUILDID_CACHE, *gone)
        os.mkdir("elsewhere")
        run("mv", "perf.data", "perf.data.files", "elsewhere")
        os.chdir("elsewhere")

    def test_programs(self):
        for flags, options in ([], []), ([NO_ID], ["-z"]), ([], ["--buildid-mmap"]):
            with self.subTest(flags=flags, options=options):
                shutil.copy(build("first", *flags), "program")
                run(*RECORD, *options, "./program")
                shutil.copy(build("second", *flags), "program")
                self.move()
                self.check_names("first")

    def test_a_separate_debug_file(self):
        run("objcopy", "--only-keep-debug", build("first"), "symbols")
        run("objcopy", "--strip-all", "--add-gnu-debuglink=symbols", build("first"), "program")
        run(*RECORD, "./program")
        self.move("program", "symbols")
        self.check_names("first")

    def test_what_is_gone_is_named(self):
        shutil.copy(build("first"), "program")
        run(*RECORD, "--no-buildid-cache", "./program")
        os.unlink("program")
        self.assertRegex(run(PERF, "mem", "archive").stderr, "Left out .*/program")

    def test_nothing_of_an_earlier_recording_stays(self):
        for name in "first", "second":
            shutil.copy(build(name), name)
            run(*RECORD, f"./{name}", "20")
            said = run(PERF, "mem", "archive")
            Path("perf.data.files/README").touch()
        self.assertEqual([path.name for name in ("first", "second", "README", "kallsyms")
                          for path in Path("perf.data.files").rglob(name)], ["second", "README"])
        self.assertIn("README is no part", said.stderr)
        self.assertIn("command line", said.stdout)

    def test_names_stay_text(self):
        shutil.copy(build("first"), "a\033[31m")
        run(*RECORD, "--no-buildid-cache", "./a\033[31m", "20")
        os.unlink("a\033[31m")
        self.assertIn(r"/a\x1b[31m: ", run(PERF, "mem", "archive").stderr)

    def test_the_names_of_a_jit(self):
        pid = 5_000_000 + os.getpid()
        with Recording() as out:
            out.mmap(pid, PAGE, PAGE, prot=READ | EXEC)
            out.sample(pid, PAGE, ip=PAGE + 8)
        names = Path(f"/tmp/perf-{pid}.map")
        names.write_text(f"{PAGE:x} 10 a generated function\n")
        run(PERF, "mem", "archive")
        names.unlink()
        for _ in range(2):
            self.assertEqual(busiest("function", "function"), "a generated function")
            run(PERF, "mem", "archive")

    @needs_root
    def test_only_the_kernel_symbols_that_samples_need(self):
        run(*(word for word in RECORD if word != "--all-user"), "dd", "if=/dev/urandom",
            "of=/dev/null", "count=20000")
        before = report("perf.data", "kernel")["rows"]
        self.assertIn("where the kernel lies", run(PERF, "mem", "archive").stdout)
        self.move()
        [kallsyms] = Path().rglob("kallsyms")
        self.assertLess(len(kallsyms.read_text().splitlines()), 1000)
        self.assertEqual(report("perf.data", "kernel")["rows"], before)
        kallsyms.write_text(kallsyms.read_text().replace(f" {before[0]['function']}\n", " ours\n"))
        self.assertEqual(busiest("kernel", "function"), "ours")


class Cache(Case):
    def test_a_short_run_with_no_sample_leaves_no_copy(self):
        """At 10 Hz only a process that runs for 0.1 s gets a sample."""
        shutil.copy("/bin/true", "brief")
        shutil.copy("/bin/sleep", "idle")
        run(*RECORD, "-F", "10", "sh", "-c", "./brief; ./idle 0.5")
        self.assertEqual([path.parts[-3] for path in Path(f"{BUILDID_CACHE}{os.getcwd()}")
                          .rglob("elf")], ["idle"])


class Layout(Case):
    def test_a_large_bss(self):
        for flags in ["-pie"], ["-no-pie"]:
            with self.subTest(flags):
                run(*RECORD, workload("large_data", "-mcmodel=medium", *flags))
                pairs = {(row["function"], row["symbol"])
                         for row in report("perf.data", "code")["rows"]
                         if row["kind"] == "binary" and row["samples"] > 2
                         and (row["function"] or "").startswith("use_")}
                self.assertEqual(pairs, {(f"use_{name}", name) for name in
                                         ("data", "zeroes", "constants", "small_zeroes")})

    def check_huge_text(self):
        top = report("perf.data", "code")["rows"][0]
        self.assertEqual((top["function"], top["source"]),
                         ("hot_loop", line("huge_text.c", "the line")))

    def test_text_on_huge_pages(self):
        for way in "mremap", "fixed":
            with self.subTest(way):
                run(*RECORD, workload("huge_text"), way, "50")
                self.check_huge_text()

    def test_text_that_was_moved_before(self):
        with subprocess.Popen([workload("huge_text"), "fixed", "60000"],
                              stdout=subprocess.PIPE) as server:
            try:
                server.stdout.readline()
                run(*RECORD, "-p", server.pid, *until_it_has_run(server))
            finally:
                server.kill()
        self.check_huge_text()


if __name__ == "__main__":
    main()
