# SPDX-License-Identifier: GPL-2.0
"""perf mem diff, on a program whose times are known by construction."""

import csv
import functools
import json
import os
import random
import shutil
import struct
from pathlib import Path

import harness
from exports import ledger
from harness import PERF, SCRATCH, WORKLOADS, run, unprivileged_perf, workload
from real_time import attach, record, service
from synthetic import KERNEL, MS, PAGE, STORE, Recording, padded

FLAGS = ["-fno-inline", "-fno-ipa-icf"]


@functools.cache
def before():
    run(PERF, "mem", "record", "-e", "timer", "-o", SCRATCH / "before.data",
        workload("edited", *FLAGS))
    return SCRATCH / "before.data"


@functools.cache
def after():
    """Under another name, and at another rate."""
    program = shutil.copy(workload("edited", *FLAGS, "-DAFTER"), SCRATCH / "renamed")
    run(PERF, "mem", "record", "-e", "timer", "-F", "1000", "-o", SCRATCH / "after.data", program)
    return SCRATCH / "after.data"


def diff(*arguments):
    return json.loads(run(PERF, "mem", "diff", "--format", "json", *arguments).stdout)


def refusal(*arguments):
    done = run(PERF, "mem", "diff", *arguments, status=1)
    assert not done.stdout
    return done.stderr


class Edit(harness.TestCase):
    def assert_times(self, row, old, new, status):
        self.assertAlmostEqual(row["old_seconds"], old, delta=old / 10, msg=row)
        self.assertAlmostEqual(row["new_seconds"], new, delta=new / 10, msg=row)
        self.assertEqual((row["status"], row["significant"]), (status, status != "noise"))

    def test_functions(self):
        result = diff(before(), after())
        rows = {row["function"]: row for row in result["rows"]}
        self.assertEqual(result["rows"][0]["function"], "cured")
        self.assert_times(rows["cured"], 0.6, 0.15, "less")
        self.assert_times(rows["steady"], 0.6, 0.6, "noise")
        self.assert_times(rows["removed"], 0.1, 0, "gone")
        self.assert_times(rows["added"], 0, 0.1, "new")
        self.assertRegex(result["summary"]["verdict"], "^Faster")
        for side in "old", "new":
            self.assertAlmostEqual(sum(row[f"{side}_seconds"] for row in result["rows"]),
                                   result["summary"][side]["seconds"], delta=0.001)

    def test_lines_that_have_shifted(self):
        text = (WORKLOADS / "edited.c").read_text().splitlines()
        first = text.index("static void steady(void)") + 3
        shift = 120 - (text.index("#line 120") + 2)
        rows = {row["old_source"]: row for row in diff("--by", "code", before(), after())["rows"]}
        for old, new, seconds in ((first, first + shift, 0.1), (first + 1, first + 1 + shift, 0.3),
                                  (first + 5, 301, 0.2)):
            self.assertEqual(rows[f"edited.c:{old}"]["source"], f"edited.c:{new}")
            self.assert_times(rows[f"edited.c:{old}"], seconds, seconds, "noise")

    def test_data_pairs_up_across_a_rename_and_new_addresses(self):
        for view, field, name in ("symbol", "symbol", "cured_table"), ("object", "kind", "binary"):
            row = diff("--by", view, before(), after())["rows"][0]
            self.assertEqual((row[field], row["status"]), (name, "less"))
        rows = diff("--by", "object", before(), after())["rows"]
        self.assertEqual([row["status"] for row in rows if row["kind"] == "shared anonymous"],
                         ["noise"])

    def test_text_csv_and_the_last_two_runs_by_default(self):
        shutil.copy(before(), "perf.data.old")
        shutil.copy(after(), "perf.data")
        # A stray sample can be in a library whose long name displaces a column.
        lines = run(PERF, "mem", "diff", "--top", "3").stdout.splitlines()
        self.assertRegex(lines[0], r"^Verdict +Faster: CPU time went from 1\.\d+ s to 0\.\d+ s")
        self.assertRegex("\n".join(lines), r"\nNoise +estimated .* vary by 3%")
        self.assertRegex(lines[lines.index("What changed most") + 2], r"-0\.4\d.* less .* cured$")
        run(PERF, "mem", "diff", "-o", "out.csv")
        with open("out.csv") as table:
            row = next(csv.DictReader(table))
        self.assertEqual(row["function"], "cured")
        self.assertAlmostEqual(float(row["change_seconds"]), -0.45, delta=0.1)

    def test_mistakes(self):
        self.assertIn("two recordings", refusal(before()))
        self.assertIn("missing.data", refusal(before(), "missing.data"))
        self.assertIn("function code symbol", refusal("--by", "page", before(), after()))
        self.assertIn("the recording itself", refusal("-o", after(), before(), after()))
        self.assertRegex(refusal("-c", "edited", before(), after()),
                         "(?s)pass the filters.*has: renamed")

    def test_findings_are_not_gone_for_lack_of_heap_tracking(self):
        run(PERF, "mem", "record", "-e", "timer", "-U", "-o", "perf.data",
            workload("edited", *FLAGS, "-DAFTER"))
        summary = diff(ledger(), "perf.data")["summary"]
        self.assertEqual((summary["findings_gone"], summary["findings_new"]), (None, None))
        self.assertIn("--heap", summary["notes"][0])

    def test_sites_and_fields(self):
        for view, name in ("alloc", "audit"), ("field", "entry.next"):
            rows = diff("--by", view, ledger(), ledger())["rows"]
            busiest = max(rows, key=lambda row: row["new_samples"])
            self.assertIn(name, busiest["label"])
            self.assertEqual({row["change_seconds"] for row in rows}, {0})

    def test_sources_that_measure_different_things(self):
        for options, why in ((["-e", "minor-faults"], "page faults, not"),
                             (["-e", "timer", "-t", "load"], "same -t")):
            run(PERF, "mem", "record", *options, "-o", "other.data", "sh", "-c",
                "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done")
            self.assertRegex(refusal(before(), "other.data"), f"(?s)different things.*{why}")


class Believable(harness.TestCase):
    """Runs whose samples alone give the wrong verdict."""

    def pair(self, old, new, *options, perf=(PERF,), status=0):
        """Returns the true change in percent, if both programs got to say their times."""
        times = [record(*options, workload("jobs"), *old, output="a.data", perf=perf),
                 record(*options, workload("jobs"), *new, output="b.data", perf=perf,
                        status=status)]
        return 100 * sum(times[1]) / sum(times[0]) - 100

    def verdict(self, *options):
        return diff("-f", "a.data", "b.data", *options)["summary"]

    def gate(self, status, *arguments):
        return run(PERF, "mem", "diff", "-f", "--fail-if-slower", *arguments, status=status).stdout

    def assert_refused(self, why, *options):
        result = diff("a.data", "b.data", *options)
        summary = result["summary"]
        self.assertRegex(summary["verdict"], f"^Not comparable: .*b.data .*{why}")
        self.assertEqual((summary["change_percent"], summary["significant"]), (None, None))
        self.assertTrue(result["rows"])
        self.assertIn("no pass", self.gate(1, 1000, "a.data", "b.data", *options))

    def test_work_that_moves_into_short_threads(self):
        truth = self.pair(["inline", 500], ["threads", 1000])
        summary = self.verdict()
        self.assertRegex(summary["verdict"], "^Slower.* one run each.* --run ")
        self.assertAlmostEqual(summary["change_percent"], truth, delta=0.3 * (100 + truth))
        self.assertGreater(summary["new_wall_seconds"], 0)
        self.assertIn("Failed", self.gate(2, 10, "a.data", "b.data"))
        self.assertIn("Passed", self.gate(0, 10000, "a.data", "b.data"))
        self.assertIn("Passed", self.gate(0, 0, "b.data", "a.data"))
        # A filter leaves only the samples to go by.
        self.assertNotRegex(self.verdict("-c", "jobs")["verdict"], "^Faster")
        self.assertNotIn("Passed", self.gate(None, 10, "-c", "jobs", "a.data", "b.data"))

    def test_waiting_does_not_pass_the_gate(self):
        """It fails, or on a busy machine cannot be told. The CPU time has halved."""
        record(workload("jobs"), "inline", 600, output="a.data")
        record("sh", "-c", f"sleep 1.5; {workload('jobs')} inline 300", output="b.data")
        self.assertRegex(" ".join(self.gate(None, 20, "a.data", "b.data").split()),
                         "Gate (Failed|Cannot tell).* by the wall clock")

    @harness.needs_unprivileged_perf
    def test_work_that_moves_into_the_kernel(self):
        truth = self.pair(["inline", 500], ["calls", 800], "-U", perf=unprivileged_perf())
        summary = self.verdict()
        self.assertRegex(summary["verdict"], "^Slower")
        self.assertAlmostEqual(summary["change_percent"], truth, delta=0.3 * (100 + truth))

    def test_a_crash_a_failure_and_a_cut_file(self):
        self.pair(["inline", 1000], ["abort", 1000], status=-6)
        self.assert_refused("signal 6")
        self.assert_refused("signal 6", "--work", "10,3")
        record("sh", "-c", f"{workload('jobs')} inline 300; exit 3", output="b.data", status=3)
        self.assert_refused("status 3")
        whole = Path("a.data").read_bytes()
        data, size = (int.from_bytes(whole[at:at + 8], "little") for at in (40, 48))
        Path("b.data").write_bytes(whole[:data + size * 2 // 3])
        self.assert_refused("cut short")

    def test_a_service_takes_its_work(self):
        for output in "a.data", "b.data":
            with service("inline") as pid:
                attach(pid, output=output)
        self.assert_refused("by the clock.*--work OLD,NEW")
        result = diff("--work", "1e6,2e4", "a.data", "b.data")
        summary, row = result["summary"], result["rows"][0]
        self.assertRegex(summary["verdict"], "^Slower: .* ns to .* [nu]s for a unit of work")
        for side, work in ("old", 1e6), ("new", 2e4):
            self.assertAlmostEqual(summary[f"{side}_seconds"] * work,
                                   summary[side]["run"]["cpu_seconds"], delta=1e-4)
            self.assertAlmostEqual(row[f"{side}_seconds"] * work, row[f"{side}_samples"] / 3000,
                                   delta=1e-4)
        self.gate(2, 50, "--work", "1e6,2e4", "a.data", "b.data")
        for work in "1", "1,0", "1,2,3", "a,b", "-1,1", "nan,1", "inf,1":
            self.assertIn("two positive numbers", refusal("--work", work, "a.data", "b.data"))

    def test_a_fix_gets_no_credit_for_the_time_of_heap(self):
        self.pair(["allocs", 1000], ["inline", 1000], "--heap")
        summary = self.verdict()
        own = run(PERF, "script", "-i", "a.data", "-G", "-F", "ip,dso").stdout.count("libperf-heap")
        self.assertGreater(own, 10)
        self.assertLess(summary["old_seconds"],
                        summary["old"]["run"]["cpu_seconds"] - 0.99 * own / 3000)

    def test_a_busy_machine_makes_a_wait_for_memory_unsure(self):
        """Two runs would differ by chance. So each is held against itself, with less work done."""
        with service("inline"), service("inline"):
            self.pair(["chase", 3000], ["inline", 3000])
        for data, verdict in ("a.data", "^Unclear.* busy"), ("b.data", "^Slower"):
            summary = diff("--work", "1.3,1", data, data)["summary"]
            self.assertGreater(summary["new"]["run"]["neighbour_seconds"], 0.1)
            self.assertRegex(summary["verdict"], verdict)
            self.assertEqual(summary["significant"], verdict == "^Slower")


class Stripped(harness.TestCase):
    """Code with no symbols is named after its file."""

    def record(self, name, *flags, options=()):
        with open("spin.c", "w") as source:
            source.write("""#include <stdlib.h>
                int main(void) {
                    volatile long *counts = calloc(64, 8);
                    for (long i = 0; i < ROUNDS; i++) counts[i & 63]++;
                }""")
        run("gcc", "-s", "-DROUNDS=50000000", *flags, "spin.c", "-o", name)
        run(PERF, "mem", "record", "-e", "timer", "-U", "--no-bpf-event", *options, "-o",
            f"{name}.data", f"./{name}")

    def test_a_renamed_program_pairs_up(self):
        self.record("one", options=["--heap"])
        self.record("two", options=["--heap"])
        self.record("rebuilt", "-O1")
        for new, view in ("two", "function"), ("two", "alloc"), ("rebuilt", "function"):
            rows = diff("--by", view, "one.data", f"{new}.data")["rows"]
            row = max(rows, key=lambda row: row["old_samples"])
            self.assertGreater(row["new_samples"], 0, (new, view))

    def test_notes_name_the_program_and_not_its_archived_copy(self):
        self.record("kept")
        run(PERF, "mem", "archive", "kept.data")
        os.remove("kept")
        text = run(PERF, "mem", "diff", "-c", "kept", "kept.data", "kept.data").stdout
        self.assertIn(f"Both: Functions are missing: {os.getcwd()}/kept has",
                      " ".join(text.split()))
        self.assertRegex(text, r"\nFiltered .*--comms kept")

    def test_a_missing_binary_is_named(self):
        self.record("lost", "-Wl,--build-id=0x10571057", options=["-N"])
        os.remove("lost")
        self.assertRegex(str(diff("lost.data", "lost.data")["summary"]["notes"]),
                         "/lost has no names")


class Constructed(harness.TestCase):
    def write(self, path, counts):
        with Recording(path) as out:
            for i, samples in enumerate(counts, 1):
                out.mmap(1, i * PAGE, PAGE, f"/file{i}", ino=i)
                for _ in range(samples):
                    out.sample(1, i * PAGE)

    def test_each_kernel_has_the_names_in_its_own_archive(self):
        text = 0xffffffff81000000
        for side, build in ("old", b"\1" * 20), ("new", b"\2" * 20):
            with Recording(side) as out:
                out.fact(65, text=build)
                out.sideband(1, struct.pack("IIQQQ", 2**32 - 1, 0, text, PAGE, text)
                             + padded("[kernel.kallsyms]_text"), misc=KERNEL)
                out.sample(1, PAGE, ip=text + 100, mode=KERNEL)
            os.makedirs(f"{side}.files/{build.hex()}")
            Path(f"{side}.files/{build.hex()}/kallsyms").write_text(
                f"{text:x} T _text\n{text + 64:x} T only_in_{side}\n{text + 128:x} T _etext\n")
        rows = diff("old", "new")["rows"]
        self.assertEqual({row["function"]: row["new_samples"] for row in rows},
                         {"only_in_old": 0, "only_in_new": 1})

    def test_chance_is_not_significant_and_a_doubling_is(self):
        rng = random.Random(1)
        means = [rng.choice([1, 5, 30, 100]) for _ in range(300)]

        def draw(mean):
            return sum(rng.random() < 0.05 for _ in range(20 * mean))

        self.write("a.data", [100, *map(draw, means)])
        self.write("b.data", [200, *map(draw, means)])
        first, *rest = diff("--by", "object", "a.data", "b.data")["rows"]
        self.assertEqual((first["object"], first["significant"], first["new_seconds"]),
                         ("/file1", True, None))
        self.assertEqual(first["new_events"], 2 * first["old_events"])
        self.assertLessEqual(sum(row["significant"] for row in rest), len(rest) / 100)
        self.assertIn("do not measure time", run(PERF, "mem", "diff", "--fail-if-slower", 5,
                                                 "a.data", "b.data", status=1).stdout)

    def test_findings_that_came_and_went(self):
        for path, apart in ("shared.data", 8), ("padded.data", 64):
            with Recording(path) as out:
                out.step = MS // 10
                out.mmap(1, PAGE, PAGE, "/counters", ino=1)
                out.fork(1, 1, 2)
                for i in range(400):
                    out.sample(1, PAGE + i % 2 * apart, STORE, tid=1 + i % 2, cpu=i % 2)
        for old, new, where in (("shared", "padded", "gone"), ("padded", "shared", "new"),
                                ("shared", "shared", "kept")):
            summary = diff(f"{old}.data", f"{new}.data")["summary"]
            self.assertEqual([key for key in ("gone", "new", "kept")
                              if "False sharing" in str(summary[f"findings_{key}"])], [where])
        self.assertRegex(run(PERF, "mem", "diff", "shared.data", "padded.data").stdout,
                         r"\nGone +False sharing")


if __name__ == "__main__":
    harness.main()
