# SPDX-License-Identifier: GPL-2.0
"""With --heap, the program and the recorder do each other no harm. heap.py runs these."""

import os
import signal
from pathlib import Path

import harness
from harness import PERF, report, run, workload
from heap_case import (ALLOCATORS, Case, by_maker, plugin, plugin_host, preloading, record, rows,
                       without_tsc)


class Untouched(Case):
    def test_same_addresses_errno_and_status(self):
        for name, flags in ALLOCATORS.items():
            command = ["setarch", "-R", workload("allocs", *flags), 0, "transcript"]
            alone = run(*command, status=7).stdout
            # mimalloc picks addresses at random.
            if name != "mimalloc":
                self.assertEqual(record(*command).stdout, alone, name)

    def test_coroutine_outlives_the_stack_above_it(self):
        record(workload("detours"), "coroutines", status=0)

    def test_stacks_that_end_without_saying_so(self):
        record(workload("detours"), "edges", status=0)

    def test_children_of_a_signal_handler(self):
        self.assertEqual(record(workload("detours"), "forks", status=0).stdout, "0\n")
        self.assertEqual(by_maker()["in_child"]["blocks"], 100 * 1000)
        # A child may make the block that was under way.
        made = sum(row["blocks"] for row in rows() if row["function"] == "fork_at")
        self.assertIn(made - (50 + 50 * 5000), range(51))

    def test_signal_handler_forks_in_a_threads_first_event(self):
        failed, children = map(int, record(workload("detours"), "steps", status=0).stdout.split())
        self.assertGreater(children, 10)
        self.assertEqual((failed, by_maker()["in_child"]["blocks"]), (0, children * 1000))

    def test_forked_child_does_not_wait_for_the_recorder(self):
        done = record(workload("hardships"), 1, "questions", env=without_tsc())
        self.assertEqual(done.stdout, "0\ndone\n")

    def test_only_the_first_burst_waits_for_a_recorder_that_cannot_run(self):
        # A whole wait takes 100 ms or more.
        self.assertLess(int(record(workload("hardships"), 1, "bursts").stdout.split()[0]), 50)

    def test_each_plugin_keeps_its_operator_new(self):
        done = record(plugin_host(), "local", plugin("plain.so"), plugin("own.so", "-DOWN_NEW"),
                      status=0)
        self.assertEqual(done.stdout, "library's new\nown new\n")
        self.assertEqual(rows()[0]["function"], "work")

    def test_dlsym_finds_no_allocator_that_is_absent(self):
        names = "malloc", "mallocx", "rallocx", "sdallocx", "free_sized"
        for env in os.environ, preloading("jemalloc"):
            command = [workload("confined"), "find", *names]
            self.assertEqual(record(*command, status=0, env=env).stdout,
                             run(*command, env=env).stdout)

    def test_mlockall_has_its_whole_limit(self):
        """The program alone fits into 4.5M and 8M, and not into 1M."""
        user = harness.NOBODY * (os.geteuid() == 0)
        for limit, outcome in (4608, "Success"), (8192, "Success"), (1024, "Cannot allocate"):
            command = ["prlimit", f"--memlock={limit << 10}", *user, workload("confined"), "lock"]
            alone = run(*command).stdout
            self.assertIn(outcome, alone)
            self.assertEqual(record(*command, status=0).stdout, alone)

    @harness.needs_unprivileged_perf
    def test_mlockall_waits_for_a_recorder_that_is_held_up(self):
        done = record("prlimit", f"--memlock={8 << 20}", workload("confined"), "lock-late",
                      options=["-e", "timer", "-F", "100"], perf=harness.unprivileged_perf(),
                      status=0)
        self.assertIn("Success", done.stdout)

    def test_mlockall_stays_the_sanitizers(self):
        """That one locks nothing. A filter kills the program before it could lock its shadow."""
        done = record(workload("confined", "-fsanitize=address"), "lock-nothing", status=0,
                      env=dict(os.environ, ASAN_OPTIONS="detect_leaks=0"))
        self.assertIn("0 locked before, 0 later", done.stdout)

    def test_weak_reference_to_an_allocator_that_is_absent(self):
        record(workload("confined", "-DWEAK", "-fuse-ld=lld", "-Wl,-z,lazy"), "weak", status=0)

    def test_syscall_gets_all_of_its_arguments(self):
        record(workload("confined"), "syscall6", status=0)

    def test_strict_seccomp(self):
        # A filter of this test's own, as in a container, rules that mode out.
        alone = run(workload("confined"), "strict", status=None).returncode
        done = record(workload("confined"), "strict", status=alone)
        self.assertEqual("strict mode" in done.stderr, alone == 0)

    def test_children_survive_a_filter_that_kills_for_socket(self):
        for how in "prctl", "syscall", "raw":
            with self.subTest(how):
                done = record(workload("confined"), how, status=0)
                self.assertEqual(done.stdout, "0\n" * 3)
                self.assertNotIn("No allocation sites for confined", done.stderr)
                # The filter's owner and its child use one address, each for a block of its own.
                used = {row["function"]: row["samples"] for row in rows()}
                self.assertGreater(min(used["make_filtered"], used["sandbox"]), 100)

    def test_no_new_privs_alone_loses_no_child(self):
        done = record(workload("confined"), "no-new-privs", status=0)
        self.assertEqual(done.stdout, "0\n")
        self.assertNotIn("No allocation sites", done.stderr)
        self.assertGreater(by_maker()["filtered"]["samples"], 0)

    def test_allowlist(self):
        for how, stack in (("prctl", "coroutine"), ("syscall", "thread"), ("raw", "main"),
                           ("raw", "coroutine")):
            with self.subTest(how=how, stack=stack):
                record(workload("confined"), "allow", how, stack, status=0)
                found = max((row for row in rows() if row["function"] == "make_filtered"),
                            key=lambda row: row["samples"])
                self.assertGreater(found["samples"], 0)
                self.assertIn("run_allowed", [frame["function"] for frame in found["stack"]])

    def test_filter_that_comes_unseen_and_is_met_at_once(self):
        Path("bare.c").write_text('#include <unistd.h>\nvoid _start(void) { _exit(0); }')
        run("gcc", "-static", "-nostartfiles", "-fno-stack-protector", "bare.c")
        for what in "wait", "walk", "lock", "exec", "limited-exec":
            with self.subTest(what):
                record(workload("confined"), "sudden", what, "./a.out", status=0)

    def test_filter_from_another_librarys_constructor(self):
        library = workload("confined", "-DCONSTRUCTOR", "-shared", "-fPIC")
        Path("empty.c").write_text("int main(void) { return 7; }")
        run("gcc", "empty.c", "-Wl,--no-as-needed", library)
        record("./a.out")

    def test_limits_on_memory_leave_the_same_room(self):
        user = harness.NOBODY * (os.geteuid() == 0)
        for before in [], ["prlimit", f"--as={80 << 20}"]:
            command = [*user, *before, workload("confined"), "limit"]
            self.assertEqual(record(*command, status=0).stdout, run(*command).stdout)
            self.assertGreater(by_maker()["filtered"]["samples"], 0)

    def test_other_programs_get_the_limit_that_was_set(self):
        Path("limit.c").write_text("""#include <stdio.h>
            #include <sys/resource.h>
            int main(void) {
                struct rlimit limit;
                getrlimit(RLIMIT_AS, &limit);
                return !printf("%lu\\n", limit.rlim_max / 1024);
            }""")
        run("gcc", "-static", "limit.c")
        Path("script").write_text("#! ./a.out\n")
        os.chmod("script", 0o755)
        script = ("ulimit -v 100000; ./script; env -i /bin/sh -c 'ulimit -v'; ./a.out; "
                  "prlimit --pid $$ --as --noheadings --raw -o HARD; ulimit -v")
        self.assertEqual(record("sh", "-c", script, status=0).stdout.split(),
                         ["100000", "100000", "100000", "102400000", "100000"])

    def test_shells_get_the_limits_that_were_set(self):
        command = [workload("confined"), "shells", "ulimit -Sv; ulimit -Hv; ulimit -Sd; ulimit -Hd"]
        alone = run(*command).stdout
        self.assertEqual(alone.split(), ["488281", "976562", "204800", "unlimited"] * 5)
        self.assertEqual(record(*command, status=0).stdout, alone)

    def test_own_pid_is_as_good_as_0_for_a_limit(self):
        command = [workload("confined"), "limit", "by-pid"]
        self.assertEqual(record(*command, status=0).stdout, run(*command).stdout)

    @harness.needs_unprivileged_perf
    def test_descriptors_can_be_sent_while_the_recorder_is_stopped(self):
        done = record(workload("confined"), "descriptors", perf=harness.unprivileged_perf(),
                      status=0)
        self.assertEqual(done.stdout, "sent\n")

    def test_make_expands_nothing_in_the_preload(self):
        Path("Makefile").write_text("P = x\nall:\n\t@LD_PRELOAD=libm.so.6:$(LD_PRELOAD) "
                                    "/bin/true 2>&1\n")
        self.assertEqual(record("make", "-s", status=0).stdout, "")

    def test_stopped_recorder_leaves_only_the_gap_unknown(self):
        self.assertEqual(record(workload("hardships"), 100, "stop").stdout, "done\n")
        sites = {(row["function"], row["site"] and row["site"].split()[1]) for row in rows("code")
                 if row["function"] in ("use_kept", "use_even")}
        self.assertIn(("use_kept", "make_kept"), sites)
        self.assertIn(("use_even", None), sites)
        self.assertNotIn(("use_even", "make_first"), sites)
        summary = report("perf.data", "alloc")["summary"]
        self.assertGreater(summary["heap"]["doubtful"], 100)
        self.assertRegex(" ".join(summary["notes"]), "fell behind and missed")

    def test_killed_recorder(self):
        done = record(workload("hardships"), 400, "interleaved", "slay", options=["-e", "timer"],
                      status=-signal.SIGKILL)
        self.assertEqual(done.stdout, "done\n")
        self.assertGreater(by_maker()["third"]["samples"], 100)

    def test_children_do_not_each_wait_for_a_killed_recorder(self):
        done = record(workload("hardships"), 1, "orphans", status=-signal.SIGKILL)
        # A wait takes at least 2 ** 29 ticks, however fast the machine is.
        self.assertLess(int(done.stdout.split()[0]), 2 ** 29)

    def test_later_children_of_a_daemon_leave_the_shared_memory_alone(self):
        self.assertEqual(record(workload("hardships"), 1, "outlive", "reused").stdout, "done\n")

    def test_shared_memory_is_overwritten(self):
        done = record(workload("hardships"), 30, "interleaved", "scribble", "reused", "threads")
        self.assertEqual(done.stdout, "done\n")
        self.assertIn("wrote over", done.stderr)
        self.assertNotIn("odd", by_maker())

    def test_child_cannot_stall_its_parent(self):
        self.assertEqual(record(workload("hardships"), 1, "hog").stdout, "done\n")

    def test_recorder_survives_forged_events(self):
        """They are strewn over more addresses than the recorder has memory for."""
        script = f"{workload('hardships')} 1 forge; {workload('allocs')} 40 reused"
        # ASan reserves terabytes, so there the recorder has the memory to replay them all.
        if "ASAN_OPTIONS" in os.environ:
            record("sh", "-c", script)
        else:
            done = record("sh", "-c", script, perf=["prlimit", f"--data={100 << 20}", PERF])
            self.assertRegex(done.stderr, "No allocation sites for hardships: .* took too much")
        self.assert_sites_are_right(self.ALL[3:8])

    @harness.needs_stock
    def test_stock_perf_reads_it(self):
        record(workload("allocs"), 30, "reused")
        self.assertIn("use_odd", run(harness.STOCK, "report", "--stdio").stdout)
