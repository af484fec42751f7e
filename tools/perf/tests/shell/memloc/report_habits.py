# SPDX-License-Identifier: GPL-2.0
"""What perf mem report does at a terminal, and after a slip of the fingers."""

import contextlib
import os
import pty
import re
import subprocess
import termios

import harness
from harness import PERF, report, run, workload
from synthetic import BLOCK, PAGE, SHARED, STORE, Recording

AT, PID = 0x10000000, 5000001


def at_terminal(*words, columns=100):
    """The lines that perf prints there."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (40, columns))
    env = {name: text for name, text in os.environ.items() if name not in ("COLUMNS", "LINES")}
    shown = b""
    with subprocess.Popen([PERF, "--no-pager", *words], stdin=subprocess.DEVNULL, stdout=theirs,
                          stderr=subprocess.DEVNULL, env=env):
        os.close(theirs)
        with contextlib.suppress(OSError):
            while more := os.read(ours, 1 << 16):
                shown += more
    os.close(ours)
    return shown.decode().splitlines()


def is_summary(lines):
    return any(line.startswith("Samples ") for line in lines)


class Bare(harness.TestCase):
    def test_timer_recording(self):
        run(PERF, "mem", "record", "-e", "timer", "--no-bpf-event", "-B", "-U", "-o", "perf.data",
            "--", workload("allocations"), "vector")
        for words in ["mem", "report"], ["mem", "-p", "report"], ["mem", "report", "-iperf.data"]:
            self.assertTrue(is_summary(at_terminal(*words)), words)
        # Stock perf would take the file's name for a symbol, and report on perf.data.
        self.assertEqual(at_terminal("mem", "report", "perf.data"), [])
        self.assertFalse(is_summary(at_terminal("mem", "report", "--stdio")))
        self.assertFalse(is_summary(run(PERF, "mem", "report").stdout.splitlines()))

    def test_each_kind_of_time_stays_with_its_share(self):
        run(PERF, "mem", "record", "-e", "timer", "--no-bpf-event", "-B", "-o", "perf.data",
            "--", "python3", "-c", "set(map(str, range(1000000)))")
        for columns in range(48, 54):
            text = "\n".join(at_terminal("mem", "report", columns=columns))
            for line in re.search(r"^Time.*(\n +.*)*", text, re.M)[0].splitlines():
                self.assertRegex(line[13:], r"^(\w+ [\d.]+%(  |$))+$")

    def test_next_command_names_the_perf_that_recorded(self):
        os.symlink(PERF, "perf-memloc")
        said = run("./perf-memloc", "mem", "record", "-e", "timer", "--no-bpf-event", "-B", "-o",
                   "perf.data", "true").stderr
        self.assertIn("Next: ./perf-memloc mem report", said)

    def test_hardware_recording_keeps_the_stock_report(self):
        with Recording() as out:
            out.sample(PID, AT)
        self.assertTrue(any("Overhead" in line for line in at_terminal("mem", "report")))


class Typed(harness.TestCase):
    def setUp(self):
        super().setUp()
        self.path = "/a/folder/whose/name/is/long" * 4 + "/pool"
        with Recording() as out:
            for pid in PID, PID + 1:
                out.comm(pid, "a-long-command")
                out.mmap(pid, AT, PAGE, self.path, 1, flags=SHARED)
            for i in range(40):
                out.sample(PID + i % 2, AT + i % 2 * 8, STORE, phys=(1 + i % 2 * 12) * BLOCK)

    def test_text_fits_the_terminal(self):
        for options in ["--details"], ["--by", "shared"], ["--by", "line"]:
            for columns in 60, 80, 200:
                with self.subTest(options=options, columns=columns):
                    lines = at_terminal("mem", "report", *options, columns=columns)
                    self.assertLessEqual(max(map(len, lines)), columns)
                    ending = self.path if columns == 200 else "/pool"
                    self.assertTrue(any(line.endswith(ending) for line in lines))

    def test_slips(self):
        for words, answer in [
            (["--sumary"], "Did you mean --summary?"), (["-summary"], "Did you mean --summary?"),
            (["--by", "page", "--fromat=json"], "Did you mean --format?"),
            (["--summary", "-i", "perf.data", "-i", "new"], "perf mem diff perf.data new"),
        ]:
            done = run(PERF, "mem", "report", *words, status=None)
            self.assertGreater(done.returncode, 0)
            self.assertIn(answer, done.stderr)
            self.assertEqual(len(done.stderr.splitlines()), 1)

    def test_a_narrow_diff_keeps_its_status(self):
        for columns in 48, 60:
            lines = at_terminal("mem", "diff", "--by", "object", "perf.data", "perf.data",
                                columns=columns)
            self.assertIn(" noise ", lines[lines.index("What changed most") + 2])

    def test_options_before_diff_count(self):
        for options in ["-t", "load"], ["-C", "7"]:
            done = run(PERF, "mem", *options, "diff", "perf.data", "perf.data", status=1)
            self.assertIn("pass the filters", done.stderr)

    def test_archive_of_two_recordings(self):
        done = run(PERF, "mem", "archive", "-i", "other.data", "perf.data", status=1)
        self.assertIn("one recording", done.stderr)

    def test_other_usual_extensions(self):
        for name, start in ("a.b.pb.gz", b"\x1f\x8b"), ("a.HTM", b"<!"), ("a.html.txt", b"Ve"):
            run(PERF, "mem", "report", "-o", name)
            with open(name, "rb") as written:
                self.assertEqual(written.read(2), start)

    def test_size_with_a_fraction(self):
        rows = report("perf.data", "phys", "--granularity", "1.5G")["rows"]
        self.assertCountEqual([(int(row["phys"], 16), row["size"]) for row in rows],
                              [(0, 3 << 29), (3 << 29, 3 << 29)])


if __name__ == "__main__":
    harness.main()
