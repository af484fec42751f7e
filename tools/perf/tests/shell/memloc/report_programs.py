# SPDX-License-Identifier: GPL-2.0
"""The views, on real recordings of programs whose construction gives the answer."""

import json
import os
import re
from pathlib import Path

import harness
from harness import PERF, report, run, workload
from samples import TIMER

FAULTS = ["record", "-o", "perf.data", "--no-bpf-event", "-d", "-c", "1", "-e", "page-faults"]


def by(field, rows):
    return {row[field]: row for row in rows}


def text(*options):
    return run(PERF, "mem", "report", "-i", "perf.data", *options).stdout


class Objects(harness.TestCase):
    def record(self, *flags):
        self.program = workload("objects", *flags)
        return json.loads(run(PERF, *FAULTS, self.program).stdout)

    def test_kinds_and_merged_mappings(self):
        truth = self.record()
        rows = report("perf.data", "object")["rows"]
        anonymous, named = by("address", rows), by("object", rows)
        for name, pages in ("upper", 25), ("lower", 26):
            row = anonymous[truth[name]]
            self.assertEqual((row["kind"], row["samples"], row["size"], row["ino"]),
                             ("anonymous", pages, pages * 4096, None))
        self.assertEqual((named["[heap]"]["kind"], named["[stack]"]["kind"]), ("heap", "stack"))
        self.assertGreaterEqual(named["[heap]"]["samples"], 23)

        binary, stat = named[str(self.program)], self.program.stat()
        self.assertEqual((binary["kind"], binary["ino"], binary["dev"], binary["writers"]),
                         ("binary", stat.st_ino,
                          f"{os.major(stat.st_dev)}:{os.minor(stat.st_dev)}", None))
        self.assertIn(f"Build ID: {binary['build_id']}", run("readelf", "-n", self.program).stdout)

    @harness.needs_root
    def test_user_address_in_kernel_mode(self):
        truth = self.record()
        row = by("address", report("perf.data", "object")["rows"])[truth["by_kernel"]]
        self.assertEqual(row["samples"], 27)

    def test_variables_and_source_lines(self):
        for flags in ["-pie"], ["-no-pie"], ["-static"]:
            with self.subTest(flags):
                truth = self.record(*flags)
                variables = by("symbol", report("perf.data", "symbol")["rows"])
                for name, pages in ("in_data", 21), ("in_bss", 22), ("b", 2):
                    row = variables[name]
                    self.assertEqual((row["samples"], row["size"], row["object"]),
                                     (pages, pages * 4096, str(self.program)))
                row = by("symbol", report("perf.data", "code")["rows"])["in_bss"]
                self.assertEqual((row["function"], row["source"], row["samples"]),
                                 ("touch", f"objects.c:{truth['line']}", 22))

    def test_stripped(self):
        self.record("-s")
        row = by("object", report("perf.data", "symbol")["rows"][::-1])[str(self.program)]
        self.assertIsNone(row["symbol"])
        self.assertGreaterEqual(row["samples"], 21 + 22)
        row = report("perf.data", "code", "--object", "heap")["rows"][0]
        self.assertEqual((row["function"], row["source"], row["binary"]),
                         (None, None, str(self.program)))

    def test_no_line_numbers(self):
        self.record("-g0")
        row = by("symbol", report("perf.data", "code")["rows"])["in_bss"]
        self.assertEqual((row["function"], row["source"]), ("touch", None))

    def test_pipe_and_compression(self):
        piped = run(PERF, *FAULTS, "-o", "-", "sh", "-c", f"{workload('objects')} >/dev/null",
                    text=False).stdout
        from_pipe = json.loads(run(PERF, "mem", "report", "--by", "symbol", "--format", "json",
                                   input=piped, text=False).stdout)
        run(PERF, *FAULTS, "-z", workload("objects"))
        for result in from_pipe, report("perf.data", "symbol"):
            self.assertEqual(by("symbol", result["rows"])["in_bss"]["samples"], 22)

    def test_no_addresses(self):
        for options in [], ["-d"]:
            run(PERF, "record", "-o", "perf.data", "--no-bpf-event", "-e", "cpu-clock", *options,
                workload("sharing"), "stride")
            done = run(PERF, "mem", "report", "-i", "perf.data", "--summary", status=1)
            self.assertIn("perf mem record", done.stderr)


class Sharing(harness.TestCase):
    def shared_offsets(self, *phys):
        inodes = dict(map(str.split, run(PERF, "mem", *phys, *TIMER, workload("sharing"),
                                         "pages").stdout.splitlines()))
        kinds = {"sysv": "SysV shm", "posix": "POSIX shm", "memfd": "memfd"}
        rows = report("perf.data", "shared")["rows"]
        return {name: sorted((row for row in rows if row["ino"] == int(inode)
                              and row["kind"] == kinds.get(name, "file")),
                             key=lambda row: int(row["offset"], 16))
                for name, inode in inodes.items()}

    def assert_overlap(self, rows):
        self.assertEqual([row["offset"] for row in rows], ["0x4000", "0x5000", "0x6000", "0x7000"])

    def test_shared_pages(self):
        found = self.shared_offsets()
        for name in "file", "posix", "sysv", "memfd":
            self.assert_overlap(found[name])
            for row in found[name]:
                self.assertEqual((row["processes"], row["readers"], row["writers"]), (2, 2, 1))
                self.assertEqual(len({user["addresses"][0] for user in row["users"]}), 2)
        # Without frames, nothing shows that a private page is still shared.
        self.assertEqual(found["copied"] + found["uncopied"], [])

    @harness.needs_root
    def test_private_pages_with_frames(self):
        found = self.shared_offsets("-p")
        self.assertEqual(found["copied"], [])
        self.assert_overlap(found["uncopied"])

    def test_lines(self):
        run(PERF, "mem", *TIMER, workload("sharing"), "lines")
        lines = by("symbol", report("perf.data", "line")["rows"])
        self.assertEqual({name: (lines[name]["sharing"], lines[name]["writers"])
                          for name in ("adjacent", "single", "constant", "padded", "handed_over")
                          if name in lines},
                         {"adjacent": ("false", 2), "single": ("true", 2), "constant": ("read", 0)})
        self.assertLessEqual({"padded", "handed_over"},
                             by("symbol", report("perf.data", "symbol")["rows"]).keys())

        source = (harness.WORKLOADS / "sharing.c").read_text().partition("/* writes */")[0]
        accesses = lines["adjacent"]["accesses"]
        self.assertEqual({(each["byte"], each["access"], each["source"]) for each in accesses},
                         {(byte, "load+store", f"sharing.c:{len(source.splitlines())}")
                          for byte in (0, 8)})
        summary = " ".join(text("--details").split())
        self.assertIn("CPU time, not access counts", summary)

    def test_accesses_that_overlap_without_starting_together(self):
        run(PERF, "mem", *TIMER, workload("sharing"), "widths")
        result = report("perf.data", "line")
        lines = by("symbol", result["rows"])
        self.assertEqual([lines[name]["sharing"] for name in ("overlapping", "halves")],
                         ["true", "false"])

    @harness.needs_root
    def test_stride_hits_one_channel_and_one_set(self):
        run(PERF, "mem", "-p", *TIMER, workload("sharing"), "stride")
        Path("map.json").write_text('{"channel": {"interleave": 256, "ways": 4}}')
        array = ["--object", report("perf.data", "object")["rows"][0]["object"]]
        result = report("perf.data", "channel", "--dram-map", "map.json", *array)
        self.assertEqual([row["channel"] for row in result["rows"]], [1])
        self.assertEqual(result["summary"]["imbalance"], 4)

        conflicts = [row["set"] for row in report("perf.data", "set")["rows"]
                     if row["conflict"] and row["cache"] == "L1d"]
        self.assertEqual(conflicts, [0x100 // 64])

    def test_writers_are_unknown_where_stores_were_not_recorded(self):
        for options, writers in ([], 0), (["-t", "load"], None):
            run(PERF, "mem", *options, *TIMER, workload("sharing"), "stride")
            self.assertEqual(report("perf.data", "object")["rows"][0]["writers"], writers)

    def test_a_command_named_load_changes_nothing(self):
        run(PERF, "mem", *TIMER, "sh", "-c", f"exec {workload('sharing')} stride", "load")
        self.assertEqual(report("perf.data", "object")["rows"][0]["writers"], 0)

    def test_summary_accounts_for_every_sample(self):
        run(PERF, "mem", *TIMER, workload("sharing"), "stride")
        result = report("perf.data", "object")
        event, = result["summary"]["events"]
        stats = run(PERF, "report", "-i", "perf.data", "--stats").stdout
        self.assertEqual(event["samples"], int(re.search(r"SAMPLE events: *(\d+)", stats)[1]))
        self.assertEqual(event["with_address"], sum(row["samples"] for row in result["rows"]))
        self.assertEqual(event["with_address"], sum(event["addresses"].values()))
        self.assertEqual(event["samples"] - event["with_address"],
                         sum(event["without_address"].values()))
        self.assertNotIn("not_given", event["without_address"])
        self.assertEqual((event["source"], event["weight"]), ("timer", None))


@harness.needs_corpus
class Corpus(harness.TestCase):
    def test_pebs(self):
        for view in "object", "symbol", "code", "page":
            result = report(Path(harness.CORPUS, "perf.data.weight_struct"), view)
            summary, rows = result["summary"], result["rows"]
            self.assertEqual((summary["source"], summary["samples"], summary["weight"]),
                             ("pebs", 14, 1725))
            self.assertEqual([sum(row[field] for row in rows) for field in ("samples", "weight")],
                             [14, 1725])
            self.assertEqual(sum(row["samples"] for row in rows if row["kind"] == "kernel"), 8)

    def test_others_have_no_addresses(self):
        for name in "perf.data.i686-3.4", "perf.data.piped.lost_samples-4.4", "sleep.data":
            done = run(PERF, "mem", "report", "-f", "-i", Path(harness.CORPUS, name), "--summary",
                       status=1)
            self.assertIn("has no data addresses. Record them with: perf mem record", done.stderr)


if __name__ == "__main__":
    harness.main()
