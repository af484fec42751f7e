# SPDX-License-Identifier: GPL-2.0
"""What a recording says of itself, that stock perf reads it, and that old ones still open."""

import json
import resource
import struct
import unittest
from pathlib import Path

import harness
import ondisk
import samples
from harness import PERF, STOCK, needs_stock, run, workload
from samples import LOAD, STORE

EVENT_UPDATE, SETUP = 78, 1
RECORD = [PERF, "mem", "record", *ondisk.QUICK]
OLD = Path(__file__).resolve().parents[5] / "recordings"


def counter(seconds=0.05):
    return ["--", workload("oddities"), "counter", seconds]


def setups(file):
    """The page size and kinds of access in each setup fact that precedes all samples."""
    found = []
    for record in ondisk.records(file):
        if record.type == ondisk.SAMPLE or ondisk.packed(record):
            break
        if (record.type == EVENT_UPDATE and record.bytes[8:14] == b"memloc"
                and struct.unpack_from("<H", record.bytes, 26) == (SETUP,)):
            found.append(struct.unpack_from("<2Q", record.bytes, 48))
    return found


class Setup(harness.TestCase):
    def test_every_source_and_output(self):
        for options, ops in ((["-e", "timer"], LOAD | STORE),
                             (["-e", "timer", "-t", "store", "-z"], STORE),
                             (["-e", "timer", "-t", "load", "-o", "-"], LOAD),
                             (["-e", "minor-faults"], 0), (["-e", "minor-faults", "--aio"], 0),
                             (["-e", "minor-faults", "--overwrite"], 0)):
            with self.subTest(options):
                piped = run(*RECORD, "-o", "perf.data", *options, "true", text=False).stdout
                self.assertEqual(setups(piped or Path("perf.data").read_bytes()),
                                 [(resource.getpagesize(), ops)])

    def test_each_file_of_switch_output(self):
        run(*RECORD, "-e", "timer", "-o", "perf.data", "--switch-output=10K", *counter(0.2))
        files = [path.read_bytes() for path in Path().glob("perf.data.*")]
        self.assertGreater(len(files), 1)
        self.assertEqual([len(setups(file)) for file in files], [1] * len(files))


@needs_stock
class StockReads(harness.TestCase):
    def test_default_recording(self):
        for output in "perf.data", "-":
            with self.subTest(output):
                done = run(*RECORD, "-o", output, *counter(), text=False)
                if output == "-":
                    Path("perf.data").write_bytes(done.stdout)
                count = len(ondisk.samples(ondisk.records(Path("perf.data").read_bytes())))
                self.assertGreater(count, 20)
                self.assertEqual(ondisk.counted("perf.data", STOCK)[0], count)
                self.assertIn("counter", run(STOCK, "report", "--stdio", "-i", "perf.data").stdout)
                run(STOCK, "inject", "-b", "-i", "perf.data", "-o", "copy")
                run(STOCK, "mem", "report", "--stdio", "-i", "perf.data")
                # It converts no pipe's output, not even its own.
                if output != "-":
                    run(STOCK, "data", "convert", "-i", "perf.data", "--to-json", "json")
                    self.assertEqual(len(json.loads(Path("json").read_text())["samples"]), count)
                # The high bits of data_src are the kernel's to define.
                self.assertEqual({s.source >> 43 for s in samples.read()}, {0})
                self.assertEqual(samples.read("copy"), samples.read())
                for name in "perf.data", "copy":
                    addresses, messages = ondisk.script_addresses(name, STOCK)
                    self.assertEqual((len(addresses), messages), (count, ""))


def fields(value, path=""):
    """The dotted paths of all keys in a JSON value."""
    if isinstance(value, list):
        return {field for item in value for field in fields(item, path)}
    if isinstance(value, dict):
        return {field for key, item in value.items()
                for field in {path + key, *fields(item, f"{path}{key}.")}}
    return set()


def view_of(data, view):
    choice = ["--summary"] if view == "summary" else ["--by", view]
    return json.loads(run(PERF, "mem", "report", "-f", "-i", data, *choice,
                          "--format", "json").stdout)


@unittest.skipUnless(OLD.is_dir(), harness.EXPECTED + "needs the repository's recordings/")
class OldRecordings(harness.TestCase):
    def test_counts_and_fields(self):
        files = sorted(OLD.glob("*/*.data"))
        self.assertGreaterEqual(len(files), 13)
        never_shown = {}
        for data in files:
            counts = json.loads(data.with_name("counts.json").read_text())[data.stem]
            self.assertEqual(len(ondisk.samples(ondisk.records(data.read_bytes()))),
                             counts["samples"])
            promised = {}
            for view, field, *names in map(str.split,
                                           data.with_name("fields.txt").read_text().splitlines()):
                if names == ["*"] or data.stem in names:
                    promised.setdefault(view, set()).add(field)

            for view, wanted in promised.items():
                with self.subTest(data=data.relative_to(OLD), view=view):
                    report = view_of(data, view)
                    missing = wanted - fields(report)
                    never_shown[view] = never_shown.get(view, missing) & missing
                    # The summary may find no line worth showing in one of the recordings.
                    if view == "summary" and report["line"] == []:
                        missing = {field for field in missing if not field.startswith("line.")}
                    self.assertEqual(missing, set())
                    totals = report["summary"]["events"][0] | report["summary"]
                    self.assertEqual({key: totals[key] for key in counts}, counts)
                    self.assertEqual(report["summary"]["cut_short"], data.stem == "cut")
        self.assertEqual(set().union(*never_shown.values()), set())


if __name__ == "__main__":
    harness.main()
