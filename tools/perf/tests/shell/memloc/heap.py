# SPDX-License-Identifier: GPL-2.0
"""--heap gives each block its site, or says why it cannot."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import harness
from harness import PERF, report, run, while_it_runs, workload
from heap_case import (ALLOCATORS, RECORD, SCENARIOS, TIMER, Case, by_maker, containers, line_of,
                       plugin, plugin_host, preloading, record, rows, users, without_tsc)
from heap_harm import Untouched  # noqa: F401


class KnownTruth(Case):
    def test_each_allocator(self):
        for name, flags in ALLOCATORS.items():
            with self.subTest(name):
                record(workload("allocs", *flags), 30, *SCENARIOS)
                self.assert_sites_are_right(self.ALL)

    def test_preloaded_allocator_frame_pointers_and_exec(self):
        program = workload("allocs", "-fno-omit-frame-pointer", compiler="clang")
        record("sh", "-c", f"{program} 30 interleaved reused; exit 7", env=preloading("jemalloc"))
        self.assert_sites_are_right(self.ALL[:8])

    @harness.needs_unprivileged_perf
    def test_ordinary_user_and_another_clock(self):
        record(workload("allocs"), 40, "reused", perf=harness.unprivileged_perf(),
               options=[*TIMER, "-k", "mono", "-z"])
        self.assert_sites_are_right(["odd", "even"])

    def test_blocks_from_before_a_delay(self):
        record(workload("allocs"), 300, "interleaved", options=["-e", "timer", "-D", "100"])
        self.assert_sites_are_right(self.ALL[:3])

    def test_program_that_starts_while_sampling_is_off(self):
        os.mkfifo("control")
        os.mkfifo("ack")
        script = ("tell() { echo $1 >control; read answer <ack; }; sleep 0.05; tell disable; "
                  f"{workload('allocs')} 60000 interleaved & {while_it_runs('$!', 30)}; "
                  f"tell enable; {while_it_runs('$!', 200)}; kill $!; exit 7")
        record("sh", "-c", script, options=["-e", "timer", "--control", "fifo:control,ack"])
        self.assert_sites_are_right(self.ALL[:3])

    def test_later_file_of_switch_output(self):
        script = (f"{workload('allocs')} 1 interleaved; {workload('allocs')} 60000 interleaved & "
                  f"{while_it_runs('$!', 30)}; kill -USR2 $PPID; {while_it_runs('$!', 200)}; "
                  "kill $!; exit 7")
        record("sh", "-c", script, options=["-e", "timer", "--switch-output"])
        max(Path().glob("perf.data.*")).rename("perf.data")
        self.assert_sites_are_right(self.ALL[:3])

    def test_page_faults(self):
        record(workload("allocs"), 1, "mapped", options=["-e", "minor-faults", "-c", "1"])
        self.assertEqual({name: row["samples"] for name, row in by_maker().items()},
                         {"mapped": 8, "inset": 4, "moved": 8})

    def test_totals_and_cold_site(self):
        record(workload("allocs"), 30, "counted")
        hot, cold = by_maker()["third"], by_maker()["kept"]
        self.assertEqual([hot[field] for field in ("blocks", "bytes", "peak_bytes", "min_size",
                                                   "max_size", "freed", "cold")],
                         [1000, 150000, 150000, 100, 200, 1000, False])
        self.assertGreater(hot["lifetime_ns"], 25e6)
        self.assertEqual([frame["function"] for frame in hot["stack"][:4]],
                         ["xmalloc", "make_third", "counted", "main"])
        self.assertEqual(rows()[-1]["function"], "make_kept")
        self.assertEqual((cold["samples"], cold["cold"], cold["peak_bytes"], cold["lifetime"]),
                         (0, True, 8 << 20, "to end"))

    def test_every_late_free_is_counted_once(self):
        record(workload("allocs"), 30, "batches", "pipeline")
        sites = by_maker()
        self.assertEqual(sites["handed"]["blocks"], 300_000)
        self.assertEqual(sites["early"]["peak_bytes"] // 48 // 40, 1)
        for name in "early", "late", "handed":
            self.assertEqual(sites[name]["freed"], sites[name]["blocks"], name)

    def test_a_resized_block_lives_on(self):
        record(workload("allocs"), 30, "tables", "resized")
        sites = by_maker()
        self.assertGreater(sites["table"]["lifetime_ns"], 25e6)
        self.assertEqual({row["lifetime"] for row in rows() if row["function"] == "make_grown"
                          and row["min_size"] == 64}, {"to end"})

    def test_a_recursive_builder_has_one_site_for_each_caller(self):
        record(workload("allocs"), 0, "trees")
        self.assertEqual(sorted((row["blocks"], row["peak_exact"]) for row in rows()
                                if row["function"] == "make_tree"),
                         [(2**16 - 1, True), (2**17 - 1, True)])

    def test_a_detour_within_a_recursion_is_another_stack(self):
        record(workload("detours"), "recursion", status=0)
        self.assertEqual(sorted((row["min_size"], row["max_size"], row["blocks"]) for row in rows()
                                if row["function"] == "descend"),
                         [(32, 32, 500_000), (48, 48, 500_000)])

    def test_nothing_is_missed_after_hard_times(self):
        for scenario in "jumps abandoned crowd families strangers burst many_sites".split():
            with self.subTest(scenario):
                record(workload("hardships"), 40, scenario, "reused")
                self.assert_sites_are_right(self.ALL[3:8])
                summary = report("perf.data", "alloc")["summary"]
                self.assertEqual(summary["heap"]["dropped_calls"], 0)

    def test_children_in_other_namespaces_and_with_no_descriptors(self):
        done = record(workload("allocs"), 40, "cut_off")
        self.assertNotIn("No allocation sites", done.stderr)
        self.assert_sites_are_right(["parents", "later"])

    @harness.needs_root
    def test_time_namespaces(self):
        def shifted(seconds):
            return ["unshare", "--time", "--fork", f"--monotonic={seconds}"]

        for env in os.environ, without_tsc():
            record(*shifted(-3), workload("allocs"), 40, "reused", perf=[*shifted(5000), PERF],
                   env=env)
            self.assert_sites_are_right(self.ALL[3:8])

    def test_no_site_is_cold_where_samples_were_lost(self):
        program = workload("allocs")
        script = (f"{program} 10 counted; kill -STOP $PPID; {program} 50 reused; "
                  f"kill -CONT $PPID; {program} 30 reused")
        record("sh", "-c", script, options=[*TIMER, "-m", "8"])
        self.assertGreater(report("perf.data", "alloc")["summary"]["lost"], 0)
        self.assertFalse(by_maker()["kept"]["cold"])

    def test_pools_by_their_names(self):
        pools = {"arena_grow", "MemPoolInit", "bump_alloc", "new_slab", "AllocSetAlloc"}
        names = [*pools, "bump_counters", "load_liverpool_stations", "read_pool_prices",
                 "thread_pool_new"]
        Path("names.c").write_text("#include <stdlib.h>\nvoid *p;\n" + "".join(
            f"void {name}(void) {{ p = malloc(1 << 20); }}\n" for name in names) +
            f"int main(void) {{ {'(); '.join(names)}(); "
            "for (int i = 0; i < 1 << 23; i++) ++*(char *)p; return 7; }")
        run("gcc", "-g", "names.c")
        record("./a.out")
        kinds = {row["function"]: row["kind"] for row in rows()}
        self.assertEqual({name: kinds[name] for name in names},
                         {name: "pool" if name in pools else "site" for name in names})

    def test_failed_mremap_ends_no_block(self):
        record(workload("confined"), "remap", status=0)
        self.assertEqual({name: (row["blocks"], row["freed"]) for name, row in by_maker().items()},
                         {"kept": (1, 0), "unmapped": (1, 1)})

    def test_allocator_has_a_row_and_the_file_stays_small(self):
        record(workload("allocs"), 200, "bare", options=["-e", "timer"])
        samples = {row["kind"]: row["samples"] for row in rows()}
        binaries = run(PERF, "script", "-f", "-G", "-F", "ip,dso").stdout
        self.assertNotIn("tracking", samples)
        # The others are its page faults, which are in the kernel.
        own = report("perf.data", "alloc")["summary"]["heap"]["tracking"]
        self.assertIn(own - binaries.count("/libperf-heap.so"),
                      range(binaries.count("[kernel.kallsyms]") + 3))
        self.assertNotIn("libperf-heap", str(report("perf.data", "code")["summary"]["notes"]))
        # A few of the samples in libc are the program's start and its clock.
        self.assertAlmostEqual(samples["allocator"], binaries.count("/libc.so"), delta=5)
        self.assertGreater(samples["allocator"], 10)
        self.assertLess(Path("perf.data").stat().st_size, 200_000)

    def test_neighbours_in_one_cache_line(self):
        record(workload("allocs"), 200, "neighbours")
        found = report("perf.data", "line")
        self.assertEqual({(use["site"].split()[1], use["block_offset"])
                          for use in found["rows"][0]["accesses"]},
                         {("make_left", 0), ("make_right", 8)})
        self.assertRegex(found["summary"]["findings"][0],
                         "^False sharing.*(left.*right|right.*left)")

    def test_scattered_blocks(self):
        for layout, expected in ("scattered", 1), ("packed", 0):
            record(workload("heap_load"), layout, 800_000, options=["-e", "timer"], status=0)
            findings = report("perf.data", "alloc")["summary"]["findings"]
            self.assertEqual(len(re.findall("Scattered blocks: .* 37M in blocks of 48 bytes",
                                            str(findings))), expected, findings)


class Containers(Case):
    def assert_each_has_rows(self, copies=1):
        found = rows()
        for container, callee, size in (("stock", "unordered_map<long, long>::operator[]", 24),
                                        ("orders", "unordered_map<long, long>::operator[]", 24),
                                        ("prices", "map<long, long>::operator[]", 48)):
            nodes = [row for row in found
                     if row["source"] == line_of(container) and row["max_size"] == size]
            self.assertEqual([(row["site"], row["blocks"]) for row in nodes],
                             [(f"{line_of(container)} fill > {callee}", 3000 * copies)])

    def test_optimized_or_not(self):
        for flags in ["-O0"], ["-O2", "-ltcmalloc_minimal"]:
            done = record(containers(*flags), "fail", status=0)
            self.assertEqual(done.stdout, "bad_alloc after 1 call of the handler\n")
            self.assert_each_has_rows()
        self.assertIn((line_of("wide"), 128 * 3000), [(r["source"], r["bytes"]) for r in rows()])

        only = rows("page", "--site", line_of("prices"))
        self.assertTrue(only)
        self.assertEqual({row["site"].split()[0] for row in only}, {line_of("prices")})
        text = run(PERF, "mem", "report", "--details", "-i", "perf.data").stdout
        self.assertLess(text.index("Allocation sites"), text.index("\nObjects"))

    def test_libraries_that_come_and_go(self):
        library = containers("-O1", "-shared", "-fPIC")
        record(workload("plugins"), library, shutil.copy(library, "./copy.so"), status=0)
        self.assert_each_has_rows(copies=2)

    def test_library_that_is_loaded_again_and_again(self):
        Path("table.c").write_text("""#include <stdlib.h>
            int run_store(int n) {
                char *table = malloc(64);
                for (int i = 0; i < 200000; i++)
                    ++*table;
                return 0;
            }""")
        run("gcc", "-g", "-shared", "-fPIC", "table.c", "-o", "table.so")
        record(workload("plugins"), *["./table.so"] * 200, status=0)
        self.assertEqual([row["blocks"] for row in rows() if row["function"] == "run_store"], [200])

    def test_a_stack_that_is_all_in_a_library_keeps_its_innermost_line(self):
        Path("table.c").write_text("""#include <pthread.h>
            #include <stdlib.h>
            #define CALLER(name, callee) static inline __attribute__((always_inline)) \\
                void name(void) { callee(); }
            static void fill(void) {
                char *table = malloc(1 << 20);
                for (int i = 0; i < 1 << 23; i++)
                    ++*table;
            }
            CALLER(dispatch, fill)
            static void *work(void *unused) { dispatch(); return NULL; }
            int run_store(int n) {
                pthread_t thread;
                return pthread_create(&thread, NULL, work, NULL) || pthread_join(thread, NULL);
            }""")
        os.mkdir("site-packages")
        run("gcc", "-g", "-shared", "-fPIC", "table.c", "-o", "site-packages/table.so")
        record(workload("plugins"), Path("site-packages/table.so").resolve(), status=0)
        self.assertEqual([row["source"] for row in rows() if row["bytes"] == 1 << 20],
                         ["table.c:6"])

    def test_a_site_touches_no_more_lines_than_its_blocks_lie_in(self):
        Path("strewn.c").write_text("""#include <stdlib.h>
            long *nodes[1 << 18], *volatile gap;
            int main(void) {
                for (int i = 0; i < 1 << 18; i++) {
                    nodes[i] = calloc(1, 8);
                    gap = malloc(200);
                }
                for (unsigned int i = 0, at = 0; i < 1 << 21; i++)
                    at = at * 1664525 + 1013904223 + *nodes[at >> 14];
                return 7;
            }""")
        run("gcc", "-g", "strewn.c")
        record("./a.out")
        nodes = next(row for row in rows() if row["max_size"] == 8)
        self.assertLessEqual(max(nodes["hot_bytes_max"], nodes["footprint"] or 0), 64 << 18)


class Obstacles(Case):
    def assert_runs_without_sites(self, reason, *command, **more):
        done = record(*command, 40, "interleaved", **more)
        self.assertEqual(done.stdout, "done\n")
        self.assertRegex(done.stderr, f"No allocation sites for allocs: {reason}.* --heap works")
        self.assertGreater(users()["third"], 10)
        self.assertRegex(" ".join(report("perf.data", "alloc")["summary"]["notes"]), reason)

    def test_static(self):
        program = workload("allocs", "-static")
        self.assert_runs_without_sites("it is linked statically", program)
        self.assert_runs_without_sites("it did not load", "env", program)

    def test_deep_binding(self):
        done = record(plugin_host(), "deep", plugin("plain.so"), status=0)
        self.assertRegex(done.stderr, "No allocation sites for plugin_host: .*RTLD_DEEPBIND")
        self.assertFalse([row for row in rows() if row["function"] == "main" and row["samples"]])

    def test_sanitizer(self):
        self.assert_runs_without_sites("it is built with a sanitizer",
                                       workload("allocs", "-fsanitize=address"),
                                       env=dict(os.environ, ASAN_OPTIONS="detect_leaks=0"))

    def test_thread_sanitizer(self):
        done = record("setarch", "-R", workload("plugins", "-fsanitize=thread"), status=0)
        self.assertIn("it is built with a sanitizer", done.stderr)

    def test_32_bit_child_prints_nothing(self):
        record("sh", "-c", f"{workload('plugins', '-m32')} 2>errors", status=0)
        self.assertEqual(Path("errors").read_text(), "")
        Path("start.c").write_text("#include <unistd.h>\n"
                                   "int main(int n, char **v) { return execv(v[1], v + 1); }")
        run("gcc", "-static", "start.c")
        record("sh", "-c", f"./a.out {workload('plugins', '-m32')} 2>errors", status=0)
        self.assertEqual(Path("errors").read_text(), "")

    def test_each_way_to_start_a_program(self):
        Path("echo.c").write_text("int puts(const char *);\n"
                                  "int main(int n, char **v) { return !puts(v[n - 1]); }")
        for bits in "-m32", "-m64":
            run("gcc", bits, "echo.c")
            command = [workload("confined"), "exec", "./a.out"]
            env = dict(os.environ, PATH=f"{os.environ['PATH']}:{os.getcwd()}")
            done = record(*command, status=0, env=env)
            self.assertEqual(done.stdout, "b\n0\n" * 7 + "b\n" * 2)
            self.assertNotIn("ld.so", done.stderr)

    def test_attaching(self):
        with subprocess.Popen([workload("allocs"), "5000", "bare"]) as running:
            done = record("sleep", "0.1", options=[*TIMER, "-p", running.pid], status=0)
            running.kill()
        self.assertIn("perf mem record --heap -- COMMAND", done.stderr)

    def test_without_a_command(self):
        done = run(*harness.unprivileged_perf(), *RECORD, *TIMER, status=None, timeout=10)
        self.assertIn("--heap needs a program to start", done.stderr)
        self.assertNotEqual(done.returncode, 0)
        self.assertEqual(os.listdir(), [])

    def test_without_the_option(self):
        run(PERF, *RECORD[:-1], *TIMER, "--", workload("allocs"), 50, "interleaved", status=7)
        self.assertIn("--heap", run(PERF, "mem", "report", "--by", "alloc", "-i", "perf.data",
                                    status=None).stderr)
        self.assertIn("--heap", run(PERF, "mem", "report", "--summary", "-i", "perf.data").stdout)


if __name__ == "__main__":
    harness.main()
