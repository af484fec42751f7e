# SPDX-License-Identifier: GPL-2.0
"""The HTML page's tables and pictures, and the heat maps behind it. html_page.py runs these."""

import functools
import json
import os
import re
from collections import Counter

import harness
from harness import PERF, SCRATCH, report, run, workload
from html_case import ROWS, InBrowser

# Were any of it taken as markup, the console or the list of requests would show it.
NAME = "<!--<script><img src=x onerror=console.log(1)>\"'&amp; é\x1b[31m\udcff<"
SHOWN_NAME = NAME.replace("\x1b", "\\u{1b}").replace("\udcff", "\\xff")
SWEEP_SIZE = 16 << 20
PHYS = ["-p"] * (os.geteuid() == 0)


@functools.cache
def scene():
    data = SCRATCH / "scene.data"
    run(PERF, "mem", *PHYS, "record", "-e", "timer", "--sample-cpu", "--no-bpf-event", "-o", data,
        "--", workload("scene"), NAME)
    return data


def row_named(rows, name):
    return next(row for row in rows if name in (row["object"] or ""))


class Scene(InBrowser):
    def setUp(self):
        self.open(scene())

    def test_shows_what_json_has(self):
        self.assertEqual(self.numbers("object", "Samples"),
                         [row["samples"] for row in report(scene(), "object")["rows"][:6]])
        summary = json.loads(run(PERF, "mem", "report", "-i", scene(), "--format", "json").stdout)
        self.assertEqual(self.browser.texts(".finding > p > b"),
                         [f"{found['title']}. " for found in summary["summary"]["finding_details"]])

    def test_names_stay_text(self):
        self.assertTrue(any(SHOWN_NAME in name for name in self.browser.texts(".subject b")))
        self.assertIn("<i>reader", " ".join(self.browser.texts(".sharing .who")))
        self.assertEqual(self.browser.texts("img"), [])

    def test_sorts_all_rows_and_not_just_the_visible_ones(self):
        self.open(scene(), "--time", "0%-10%")
        offsets = sorted(int(row["offset"], 16) for row in
                         report(scene(), "page", "--time", "0%-10%")["rows"] if row["offset"])
        for expected in offsets, offsets[::-1]:
            self.browser.click("#page th button", "Offset")
            self.assertEqual(self.numbers("page", "Offset"), expected[:6])

    def test_every_column_sorts_both_ways(self):
        self.check_every_column_sorts("function", "page")

    def test_keys_reach_the_browser(self):
        self.browser.type("#page input", "sweep")
        for key in "ac":
            self.browser.press(key, control=True)
        self.browser.click("#set input")
        self.browser.press("v", control=True)
        self.assertEqual(self.focused("[node.closest('section').id, node.value]"),
                         [["set", "sweep"]])

    def test_a_row_opens_and_escape_with_nothing_chosen_keeps_the_place(self):
        self.browser.click(f"#line {ROWS} td", "False sharing")
        self.assertIn("scene.c:", self.browser.texts("#line .details")[0])
        place = self.browser.value("scrollY")
        self.browser.press("Escape")
        self.assertEqual((self.browser.value("scrollY"), len(self.browser.texts(".details"))),
                         (place, 1))
        self.browser.press("Enter")
        self.assertEqual(self.browser.texts(".details"), [])

    def test_section_links_are_in_reach_in_a_narrow_window(self):
        self.resize(500)
        self.choose("sweep")
        self.assertLessEqual(self.browser.value("document.documentElement.scrollWidth"), 500)
        self.assertTrue(all(self.browser.each("nav a", """{
            const { x, y, width, height } = node.getBoundingClientRect();
            return document.elementFromPoint(x + width / 2, y + height / 2) === node }""")))

    def test_searches(self):
        self.browser.type("#line input, #page input", "SCENE 0x")
        self.assertTrue(all("scene" in name for name in self.column("page", "Object")))
        self.browser.type("#page input", "scene no")
        self.assertEqual(self.column("page", "Object"), [])
        self.assertRegex(self.browser.texts("#page .status")[0], "^0 of ")

    def test_choosing_shared_memory_narrows_the_physical_views(self):
        self.choose("sweep")
        self.assertEqual(set(self.browser.texts(":is(#object, #page, #set) td a")),
                         {"/memfd:sweep"})
        self.assertEqual(self.browser.texts(".sharing, .cache-line"), [])
        self.assertEqual(len(self.browser.texts(".heat")), 1 + len(PHYS))
        self.assertEqual(self.column("object", "Size"), ["16M"])

    def test_the_line_map_marks_each_threads_byte(self):
        self.choose("counters")
        self.assertEqual(self.browser.texts(".cache-line .badge"), ["False sharing"])
        # Rows are in order of thread id, and ids wrap around.
        pid = row_named(report(scene(), "line")["rows"], "/scene")["accesses"][0]["pid"]
        tids = self.browser.texts(".cache-line .who .faint")
        first, second = (0 if int(tid) == pid else 40 for tid in tids)
        self.assertEqual({first, second}, {0, 40})
        marks = self.browser.each(".cache-line .slot", "node.firstChild?.className ?? null")
        self.assertEqual({divmod(at, 64): mark for at, mark in enumerate(marks) if mark},
                         {(0, first): "write", (1, second): "write"})
        self.browser.point(".cache-line .slot i")
        self.assertIn(f"counters+{first:#x}", self.browser.texts("#tip")[0])

    def test_the_sharing_picture_tells_the_writer_from_the_reader(self):
        self.choose("onerror")
        names = [text.split()[0] for text in self.browser.texts(".sharing .who:not(.faint)")]
        marks = self.browser.each(".sharing .slot i", "node.className")
        self.assertEqual(dict(zip(names, (marks[:4], marks[4:]), strict=True)),
                         {"scene": ["write"] * 4, "<i>reader": ["read"] * 4})

    def test_a_sweep_is_drawn_rising_in_both_themes(self):
        self.choose("sweep")
        for scheme in "dark", "light":
            self.browser.theme(scheme)
            _, height, painted = self.painted()
            self.assertEqual([y for _, y in painted], sorted(y for _, y in painted))
            self.assertEqual((painted[0][1], painted[-1][1]), (1 - height, 0))


class HeatMaps(harness.TestCase):
    def test_cells_equal_the_samples_that_perf_script_prints(self):
        text = run(PERF, "script", "-i", scene(), "--ns", "--show-mmap-events",
                   "-F", "time,addr").stdout
        start = int(re.search(r"\[(0x\w+)\(0x1000000\).*memfd:sweep", text)[1], 16)
        samples = [(int(seconds + ns), int(address, 16) - start) for seconds, ns, address
                   in re.findall(r"^ *(\d+)\.(\d{9}): +([0-9a-f]+)$", text, re.M)]
        heat = row_named(report(scene(), "heat")["rows"], "sweep")

        expected = Counter((offset - offset % heat["band_size"],
                            (time - heat["start_ns"]) // heat["column_ns"])
                           for time, offset in samples if 0 <= offset < SWEEP_SIZE)
        self.assertEqual({(int(band["start"], 16), column): count for band in heat["bands"]
                          for column, count in enumerate(band["cells"]) if count}, expected)
        self.assertEqual((heat["band_size"], heat["plotted"]), (SWEEP_SIZE // 32, heat["samples"]))

    @harness.needs_root
    def test_the_physical_map_has_each_sample_in_its_band(self):
        frames = [int(word, 16) for word in
                  run(PERF, "script", "-i", scene(), "-F", "phys_addr").stdout.split()]
        heat = report(scene(), "heat_phys")["rows"][0]
        self.assertTrue(heat["all_objects"])
        self.assertEqual({int(band["start"], 16): sum(band["cells"]) for band in heat["bands"]},
                         Counter(frame - frame % heat["band_size"] for frame in frames if frame))
        halves = {frame * 2 // heat["band_size"] for frame in frames if frame}
        self.assertLessEqual(len(heat["bands"]), 48)
        self.assertGreater(len(halves), 48)
