# SPDX-License-Identifier: GPL-2.0
"""What all views share: formats, filters, limits, the output file and progress."""

import csv
import io
import os
import pty
import select
import subprocess
import time
import unicodedata
from pathlib import Path

import harness
import synthetic
from harness import PERF, report, run
from synthetic import LOAD, MS, PAGE, SHARED, STORE, Recording

AT = 0x10000000
A, B = 5000001, 5000002
VIEWS = "object symbol code page shared line phys node channel set".split()
REPORT = [PERF, "mem", "report", "-i", "perf.data"]

# A name as the program has it, and as JSON gives it.
NAMES = {
    b'/a,b "c"; d': '/a,b "c"; d',
    b"/two\nlines": "/two\nlines",
    b"/<b>&amp;": "/<b>&amp;",
    b"/\x1b[31m\r\x07": "/\x1b[31m\r\x07",
    b"/\xc2\x9b31m\xe2\x80\xae": "/\x9b31m\u202e",
    b"=1+1": "=1+1",
    "/café/日本語".encode(): "/café/日本語",
    b"/caf\xe9\xed\xa0\x80\xf0": r"/caf\xe9\xed\xa0\x80\xf0",
    ("/" + "長" * 300).encode(): "/" + "長" * 300,
}


def columns(line):
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in line)


class Formats(harness.TestCase):
    def setUp(self):
        super().setUp()
        Path("map.json").write_text('{"channel": {"interleave": 64, "ways": 16}}')
        with Recording(nodes={0: ("0", [0])}, caches=[(1, "Data", 64, 8, "0")]) as out:
            for pid in A, B:
                out.comm(pid, b"@\x1b\xff,\n")
                for i, name in enumerate(NAMES):
                    out.mmap(pid, AT + i * PAGE, PAGE, name, i + 1, flags=SHARED)
            for i in range(len(NAMES)):
                for pid in [A, B] * 10:
                    out.sample(pid, AT + i * (PAGE + 64), STORE | synthetic.RAM, weight=1234,
                               phys=(i + 1 << 21) + i * 64)

    def output(self, *options):
        done = run(*REPORT, "--dram-map", "map.json", *options, text=False)
        text = done.stdout.decode()
        self.assertEqual({c for c in text if unicodedata.category(c) in ("Cc", "Cf")}, {"\n"})
        return text

    def test_json(self):
        self.assertEqual([row["object"] for row in report("perf.data", "object")["rows"]],
                         list(NAMES.values()))
        for view in VIEWS:
            self.assertTrue(self.output("--by", view, "--format", "json").isascii())

    def test_text_fits(self):
        for options in [["--summary"]] + [["--by", view] for view in VIEWS]:
            with self.subTest(options):
                self.assertLessEqual(max(map(columns, self.output(*options).splitlines())), 100)
        self.assertIn("/café/日本語", self.output("--by", "symbol"))
        self.assertIn(r"/two\x0alines", self.output("--by", "symbol"))

    def test_csv_has_the_rows_of_json(self):
        for view in VIEWS:
            rows = list(csv.DictReader(io.StringIO(self.output("--by", view, "--format", "csv")),
                                       strict=True))
            expected = report("perf.data", view, "--dram-map", "map.json")["rows"]
            self.assertEqual(len(rows), len(NAMES))
            self.assertEqual([(list(row), int(row["samples"])) for row in rows],
                             [(list(row), row["samples"]) for row in expected])
            self.assertFalse([cell for row in rows for cell in row.values()
                              if cell.startswith(tuple("=+-@"))])
            if view == "object":
                self.assertLessEqual({'/a,b "c"; d', "/two\nlines", "'=1+1", "/café/日本語"},
                                     {row["object"] for row in rows})

    def test_top(self):
        synthetic.large("perf.data", 2000, pages=50)
        text = run(*REPORT, "--by", "page").stdout
        self.assertEqual((text.count("/data/0"), "and 30 more rows" in text), (20, True))
        self.assertEqual(run(*REPORT, "--by", "page", "--top", "0").stdout.count("/data/0"), 50)
        self.assertEqual(len(report("perf.data", "page")["rows"]), 50)
        self.assertEqual(len(report("perf.data", "page", "--top", "3")["rows"]), 3)

    def test_format_follows_the_file_name(self):
        run(*REPORT, "--by", "object", "--stdio", "-o", "out.csv")
        self.assertEqual(Path("out.csv").read_text(),
                         run(*REPORT, "--by", "object", "--format", "csv").stdout)

    def test_output_file_alone_gives_the_summary(self):
        run(*REPORT, "-o", "out.txt")
        self.assertEqual(Path("out.txt").read_text(), run(*REPORT, "--summary").stdout)

    def test_help_has_the_views(self):
        for option in "-h", "--help":
            done = run(*REPORT, option, status=129)
            self.assertIn("--dram-map", done.stdout + done.stderr)

    def test_losses_show_in_every_format(self):
        with Recording() as out:
            out.sample(A, AT)
            out.lost(7)
            out.throttle()
        summary = report("perf.data", "page")["summary"]
        self.assertEqual((summary["lost"], summary["throttled"]), (7, 1))
        for options in ["--summary"], ["--by", "line"], ["--by", "page", "--format", "csv"]:
            done = run(*REPORT, *options)
            self.assertIn("7 samples; throttled once", done.stdout + done.stderr)

    @harness.needs_stock
    def test_plain_report_is_unchanged(self):
        synthetic.large("perf.data", 100)
        for options in ["--stdio"], ["--stdio", "--pid", "1", "--sort", "mem"]:
            self.assertEqual(run(*REPORT, *options).stdout,
                             run(harness.STOCK, *REPORT[1:], *options).stdout)


class Filters(harness.TestCase):
    def test_each_in_each_view(self):
        with Recording(nodes={0: ("0-1", [0])}) as out:
            out.comm(A, "first")
            out.mmap(A, AT, PAGE, "/dir/file", 1)
            out.mmap(A, 2 * AT, PAGE)
            out.fork(A, B)
            out.comm(B, "second", is_exec=False)
            out.sample(A, AT, LOAD, PAGE)
            out.time += 1000 * MS
            for _ in range(2):
                out.sample(A, 2 * AT, STORE, PAGE, tid=A + 9)
            for _ in range(4):
                out.sample(B, AT, LOAD | STORE, PAGE, cpu=1)
        for expected, *options in [
            (3, "--pid", A), (7, "--pid", f"{A},{B}"), (2, "--tid", A + 9), (4, "-c", "second"),
            (3, "--comms", "first"), (4, "-C", "1"), (5, "--object", "file"),
            (5, "--dsos", "/dir/file"), (2, "--object", "anonymous"), (5, "-t", "load"),
            (6, "--type", "store"), (1, "--time", ",1.5"), (6, "--time", "1.5,"),
            (1, "--pid", A, "-t", "load"), (0, "--pid", 1),
        ]:
            for view in "object", "page", "node":
                with self.subTest(options, view=view):
                    result = report("perf.data", view, *options)
                    self.assertEqual(sum(row["samples"] for row in result["rows"]), expected)
                    self.assertEqual(result["summary"]["filtered"], 7 - expected)

    def test_bad_options(self):
        with Recording(without=synthetic.CPU) as out:
            out.sample(A, AT)
        for cause, *options in [
            ("no view 'pages'", "--by", "pages"), ("no format", "--summary", "--format", "xml"),
            ("either", "--summary", "--by", "page"), ("--top", "--summary", "--top", "-1"),
            ("--pid", "--summary", "--pid", "me"), ("--sample-cpu", "--summary", "-C", "0"),
            ("time", "--summary", "--time", "noon"),
            ("--granularity", "--by", "phys", "--granularity", "3K"),
            ("recording itself", "--summary", "-o", "./perf.data"),
            ("No such file", "--summary", "-o", "none/out"), ("one -i", "--summary", "-i", "none"),
        ]:
            with self.subTest(options):
                self.assertIn(cause, run(*REPORT, *options, status=1).stderr)
        self.assertIn("unknown switch `D'", run(*REPORT, "--summary", "-D", status=129).stderr)


class Failure(harness.TestCase):
    def test_limits(self):
        synthetic.large("perf.data", 5000, mappings=100)
        for variable, low in ("max-rows", 1000), ("max-mappings", 50), ("max-processes", 1):
            Path("config").write_text(f"[mem]\n\t{variable} = {low}\n")
            done = run(*REPORT, "--by", "page", status=1,
                       env={**os.environ, "PERF_CONFIG": "config"})
            self.assertRegex(done.stderr, rf"more than {low} (?s:.*) mem\.{variable}=")
            self.assertEqual(done.stdout, "")

    def test_standard_input_that_is_no_recording(self):
        self.assertIn("-i perf.data", run(*REPORT[:3], "--summary", input="", status=1).stderr)

    def test_output_is_replaced_whole_or_not_at_all(self):
        synthetic.large("perf.data", 5000)
        Path("bad.data").write_text("not a recording")
        Path("old").write_text("old")
        Path("link").symlink_to("old")
        command = [*REPORT, "--by", "page", "--format", "json", "-o", "link"]
        run(*("bad.data" if word == "perf.data" else word for word in command), status=1)
        self.assertIn("too large", run("prlimit", "--fsize=9999", *command, status=1).stderr)
        self.assertEqual(Path("old").read_text(), "old")
        self.assertIn("No space", run(*command, "-o", "/dev/full", status=1).stderr)

        self.assertEqual(run(*command).stdout, "")
        self.assertEqual(Path("old").read_text(), run(*command[:-2]).stdout)
        self.assertCountEqual(os.listdir(), ["perf.data", "bad.data", "old", "link"])


class Progress(harness.TestCase):
    def test_after_a_second_on_a_terminal(self):
        synthetic.large("perf.data", 5000)
        for is_terminal, (reader, writer) in (True, pty.openpty()), (False, os.pipe()):
            # Its map comes after the clock has started, and takes as long as we like.
            os.mkfifo("map")
            with subprocess.Popen([*REPORT, "--summary", "--dram-map", "map"], stderr=writer,
                                  stdout=subprocess.DEVNULL):
                with open("map", "w") as fifo:
                    time.sleep(1.05)
                    fifo.write('{"channel": {"masks": ["0x40"]}}')
            shown = os.read(reader, 1 << 16) if select.select([reader], [], [], 0.2)[0] else b""
            self.assertEqual(b"Processing events... " in shown, is_terminal)
            os.remove("map")


if __name__ == "__main__":
    harness.main()
