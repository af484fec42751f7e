# SPDX-License-Identifier: GPL-2.0
"""perf mem diff --run and perf mem try, on commands whose costs are known by construction."""

import csv
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import harness
from harness import PERF, run, workload


def jobs(how, count):
    return f"{workload('jobs')} {how} {count}"


def diff(old, new, *options, **keywords):
    return run(PERF, "mem", "diff", "--run", old, "--run", new, *options, **keywords)


def summary(old, new, *options, **keywords):
    return json.loads(diff(old, new, "--format", "json", *options, **keywords).stdout)["summary"]


def attempt(*arguments, **keywords):
    return json.loads(run(PERF, "mem", "try", "--format", "json", *arguments, **keywords).stdout)


class Repeated(harness.TestCase):
    def test_a_fifth_is_found_and_explained(self):
        done = diff(jobs("inline", 200), jobs("inline", 158), "--format", "json")
        result = json.loads(done.stdout)
        found = result["summary"]
        self.assertRegex(found["verdict"], "^Faster")
        self.assertEqual((found["significant"], found["stopped_by"]), (True, "interval"))
        low, high = found["interval"]
        self.assertTrue(low < found["change_percent"] < high < 0, found)
        self.assertAlmostEqual(found["change_percent"], -20, delta=max(8, high - low))
        self.assertIn(str(workload("jobs")), [row["binary"] for row in result["rows"]])
        self.assertIn(f"after {found['runs']:3} runs", done.stderr)

    def test_a_machine_that_slows_down_changes_nothing(self):
        """Both commands take longer each time. One run of each, or all of one first, would tell."""
        command = f"echo >>log; {workload('jobs')} inline $((20 * $(wc -l <log)))"
        self.assertRegex(summary(command, command, "-r", 8)["verdict"], "^Within noise")

    def test_turns_after_a_warm_up_and_then_a_recording(self):
        found = summary("printf a >>log", "printf b >>log", "-r", 4)
        self.assertEqual(Path("log").read_text(), "ab" + "abba" * 2 + "ab")
        self.assertEqual((found["runs"], found["stopped_by"]), (4, "count"))

    def test_gate(self):
        quick, slow = jobs("inline", 50), jobs("inline", 200)
        self.assertIn("Failed", diff(quick, slow, "--fail-if-slower", 50, status=2).stdout)
        self.assertIn("Passed", diff(quick, slow, "--fail-if-slower", "2000%").stdout)
        self.assertIn("Passed", diff(quick, slow, "--fail-if-slower", 50, "--work", "1,8").stdout)

    def test_waiting_is_slower_too(self):
        found = summary("sleep 0.01", "sleep 0.2", "--fail-if-slower", 50, status=2)
        self.assertRegex(found["verdict"], "^Slower")
        self.assertGreater(found["new_wall_seconds"], 0.2)
        self.assertLess(found["new_seconds"], 0.1)

    def test_orphans_count(self):
        work = jobs("inline", 300)
        for orphan in f"({work} &) | cat", f"{work} &", f"setsid -f {work}":
            self.assertGreater(summary(work, orphan, "-r", 2)["change_percent"], -50, orphan)

    def test_work_that_is_cut_off_is_not_compared(self):
        for start in "", "setsid":
            done = diff("true", f"{start} sleep 99 & echo $! >pid", "-r", 2,
                        "--fail-if-slower", 5, status=1)
            self.assertIn("cut off and cannot be compared", done.stderr)
            self.assertFalse(Path("/proc", Path("pid").read_text().strip()).exists())

    def test_a_child_from_before_is_no_part_of_a_run(self):
        run("sh", "-c", 'sleep 99 >&- 2>&- & echo $! >pid; exec "$@"', "sh",
            PERF, "mem", "diff", "--run", "true", "--run", "true", "-r", 2)
        os.kill(int(Path("pid").read_text()), signal.SIGTERM)

    def test_too_few_runs_are_no_pass(self):
        """The two runs that count differ, so the interval is wide."""
        for slow in jobs("inline", "$((n == 2 ? 200 : 2000))"), "sleep 0.$((n == 2 ? 0 : 5))5":
            Path("log").write_text("")
            done = diff(jobs("inline", 20), f"echo >>log; n=$(wc -l <log); {slow}", "-r", 2,
                        "--fail-if-slower", 5, status=1)
            self.assertRegex(" ".join(done.stdout.split()), "too few runs to tell.*no pass")

    def test_a_failure_stops_it_with_the_commands_own_words(self):
        third = "echo >>log; [ $(wc -l <log) != 3 ] || { printf 'no\\033room' >&2; exit 2; }"
        done = diff("true", third, "--fail-if-slower", 5, status=1)
        self.assertIn("no\\x1broom\nA run exited with status 2", done.stderr)
        self.assertEqual((done.stdout, Path("log").read_text()), ("", "\n" * 3))

    def test_input(self):
        Path("input").write_text("one\ntwo\n")
        with open("input") as file:
            diff("cat >>log", "cat >>log", "-r", 2, stdin=file)
        self.assertEqual(Path("log").read_text(), "one\ntwo\n" * 8)
        self.assertIn("same input", diff("sleep 0.2", "cat", input="text", status=1).stderr)
        self.assertRegex(diff("cat", "cat", "-r", 2, input="").stderr, "^Each run gets an empty")

    def test_mistakes_are_refused_before_any_run(self):
        for options, why in ((["-r", "1"], "from 2"), (["--by", "page"], "function code"),
                             (["--run", "true"], "twice"), (["a.data", "b.data"], "no recordings"),
                             (["--fail-if-slower", "-1"], "percentage"),
                             (["--fail-if-slower", "x"], "percentage"),
                             (["-o", "missing/out.txt"], "missing")):
            self.assertIn(why, diff("touch ran", "true", *options, status=1).stderr)
        self.assertIn("--run", run(PERF, "mem", "diff", "-r", 5, status=1).stderr)
        self.assertIn("json or csv",
                      run(PERF, "mem", "try", "-o", "out.html", "touch", "ran", status=1).stderr)
        self.assertEqual(os.listdir(), [])


class Try(harness.TestCase):
    def test_memory_that_goes_back_to_the_kernel(self):
        result = attempt("-r", 8, workload("jobs"), "refault", 30, "it's $HOME")
        rows = {row["remedy"]: row for row in result["rows"]}
        row = rows["malloc's trim and mmap thresholds"]
        self.assertEqual((row["result"], row["significant"]), ("helps", True))
        self.assertLess(row["change_percent"], -40)
        self.assertLessEqual({"jemalloc", "tcmalloc", "mimalloc"}, set(rows))
        self.assertEqual(result["summary"]["best"], result["rows"][0]["command"])
        self.assertTrue([name for name in rows if " + malloc" in name or "malloc + " in name])

        # The command can be copied.
        words = run("sh", "-c", row["command"].replace(str(workload("jobs")), "printf '%s\\n'"))
        self.assertEqual(words.stdout.splitlines(), ["refault", "30", "it's $HOME"])
        self.assertLess(*(float(run("sh", "-c", command).stdout.split()[1])
                          for command in (row["command"].replace(" 30 ", " 300 "),
                                          jobs("refault", 300))))

    def test_remedies_that_fail_or_do_nothing_are_dropped(self):
        script = f"case $LD_PRELOAD in *jemalloc*) exit 7;; esac; exec {jobs('calls', 20)}"
        done = run(PERF, "mem", "try", "-r", 2, "-o", "out.csv", "sh", "-c", script,
                   env={**os.environ, "LD_PRELOAD": "libm.so.6"})
        self.assertRegex(done.stderr, "(?s)^The command will run many times.*takes about")
        self.assertRegex(done.stderr, "\njemalloc +dropped: .* exited with status 7")
        self.assertRegex(done.stderr, "\nkeep memory +dropped: it had no effect")
        with open("out.csv") as table:
            rows = {row["remedy"]: row for row in csv.DictReader(table)}
        self.assertNotIn("jemalloc", rows)
        self.assertRegex(rows["mimalloc"]["command"], "^LD_PRELOAD=libm.so.6:libmimalloc")

    def test_a_library_that_only_a_wrapper_loads_has_no_effect(self):
        result = attempt("-r", 2, "--", "env", "-i", workload("jobs"), "calls", 500)
        self.assertLessEqual({"jemalloc", "tcmalloc", "mimalloc"},
                             {item["remedy"] for item in result["summary"]["dropped"]
                              if "did not load it" in item["reason"]})

    def test_settings_in_force_are_not_tried(self):
        result = attempt("-r", 2, workload("jobs"), "calls", 300,
                         env={**os.environ, "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"})
        names = [item["remedy"] for item in result["rows"] + result["summary"]["dropped"]]
        self.assertIn("malloc's trim and mmap thresholds", names)
        self.assertNotIn("huge pages", names)

    def test_nothing_fits(self):
        done = run(PERF, "mem", "try", "-r", 2, workload("jobs", "-static"), "inline", 1000)
        self.assertRegex(done.stdout, "^Verdict +Nothing helped")

    def test_a_command_that_fails(self):
        self.assertIn("No such file", run(PERF, "mem", "try", "./missing", status=1).stderr)

    def test_ctrl_c_leaves_nothing(self):
        """In the first run, and in the second, which is recorded."""
        os.mkdir("tmp")
        for runs in 1, 2:
            script = f"echo >>log{runs}; [ $(wc -l <log{runs}) = {runs} ] || exit 0; " \
                     f"sleep 99 & echo $$ $! >new; mv new pids{runs}; wait"
            with subprocess.Popen([PERF, "mem", "try", "-o", "out.json", "sh", "-c", script],
                                  env={**os.environ, "TMPDIR": "tmp"}, stdin=subprocess.DEVNULL,
                                  stderr=subprocess.DEVNULL) as perf:
                while perf.poll() is None and not os.path.exists(f"pids{runs}"):
                    time.sleep(0.01)
                self.assertTrue(os.listdir("tmp"))
                perf.send_signal(signal.SIGINT)
                self.assertEqual(perf.wait(30), -signal.SIGINT)
            for pid in Path(f"pids{runs}").read_text().split():
                self.assertFalse(Path("/proc", pid).exists())
        self.assertEqual(os.listdir("tmp"), [])
        self.assertEqual(sorted(os.listdir()), ["log1", "log2", "pids1", "pids2", "tmp"])


if __name__ == "__main__":
    harness.main()
