#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Runs build/perf-arm64 under qemu-user, which has no perf_event_open(): so it only reads."""

import json
from pathlib import Path

import harness
from hardware_sources import SpeRecording
from harness import report, run
from synthetic import READ, WRITE

TOP = Path(__file__).resolve().parents[2]
ARM64 = "qemu-aarch64", "-L", TOP / "build/arm64/root", TOP / "build/perf-arm64"


def emulated_report(data, view):
    return json.loads(run(*ARM64, "mem", "report", "-f", "-i", data, "--by", view,
                          "--format", "json").stdout)


class Arm64(harness.TestCase):
    def test_has_its_libraries(self):
        run(*ARM64, "check", "feature", "dwarf,libelf,jansson,zstd,libtraceevent")

    def test_reads_constructed_spe_traces(self):
        for info in SpeRecording.FIRST, SpeRecording.SECOND:
            for stores, sharing in (False, "read"), (True, "false"):
                with self.subTest(info=info, sharing=sharing):
                    SpeRecording.write(info, READ | WRITE * stores, stores)
                    rows = emulated_report("perf.data", "line")["rows"]
                    self.assertEqual([(row["sharing"], row["samples"]) for row in rows],
                                     [(sharing, 200)])
                    self.assertEqual(rows, report("perf.data", "line")["rows"])

    def test_counts_a_timer_recording_of_x86(self):
        data = TOP / "recordings/eb533e2/plain.data"
        counts = json.loads(data.with_name("counts.json").read_text())[data.stem]
        summary = emulated_report(data, "page")["summary"]
        totals = summary["events"][0] | summary
        self.assertEqual({key: totals[key] for key in counts}, counts)


if __name__ == "__main__":
    harness.main()
