# SPDX-License-Identifier: GPL-2.0
"""perf mem report --format html, as a reader uses it; and the heat maps behind it."""

import functools
import json
import math
import os
import random
import re
import unittest
from collections import Counter
from pathlib import Path

import harness
import synthetic
from browser import Browser
from harness import PERF, SCRATCH, report, run, workload

# Were any of it taken as markup, the console or the list of requests would show it.
NAME = "<!--<script><img src=x onerror=console.log(1)>\"'&amp; é\x1b[31m\udcff<"
SHOWN_NAME = NAME.replace("\x1b", "\\u{1b}").replace("\udcff", "\\xff")
SWEEP_SIZE = 16 << 20
SIZE_LIMIT = 5_000_000
ROWS = "table.data > tbody > tr[aria-expanded]"
# The text of a cell, or null if it stands for no value.
CELL = "node.firstChild.matches?.('.none') ? null : node.textContent"
PHYS = ["-p"] * (os.geteuid() == 0)


@functools.cache
def browser():
    started = Browser()
    unittest.addModuleCleanup(started.close)
    return started


@functools.cache
def scene():
    data = SCRATCH / "scene.data"
    run(PERF, "mem", *PHYS, "record", "-e", "timer", "--sample-cpu", "--no-bpf-event", "-o", data,
        "--", workload("scene"), NAME)
    return data


@functools.cache
def warehouse():
    data = SCRATCH / "warehouse.data"
    run(PERF, "mem", "record", "-e", "timer", "--heap", "-U", "--call-graph", "dwarf,512", "-o",
        data, workload("warehouse", "-fno-inline", "-fno-builtin", "-fno-optimize-sibling-calls"))
    return data


@functools.cache
def text_report(*options):
    return run(PERF, "mem", "report", "-i", warehouse(), *options).stdout


def site_of(words):
    """The line of warehouse.c that has the words, as reports name it."""
    lines = (harness.WORKLOADS / "warehouse.c").read_text().splitlines()
    return next(f"warehouse.c:{nth}" for nth, line in enumerate(lines, 1) if words in line)


@functools.cache
def page(data, *options):
    path = SCRATCH / f"page{page.cache_info().currsize}.html"
    run(PERF, "mem", "report", "-i", data, "--format", "html", "-o", path, *options)
    return path


def sort_key(text):
    """Numbers by value, and before texts. Of a text, what no collation would dispute."""
    if re.match(r"0x[0-9a-f]+(,|$)", text):
        return 0, int(text.split(",")[0], 16)
    if number := re.fullmatch(r"(-?[\d.]+(?:e-\d+)?)(?:[%B]|([KMG]))?", text):
        return 0, float(number[1]) * 1024 ** " KMG".index(number[2] or " ")
    start = re.match(r"[^a-z0-9]?[a-z]*", text.lower())[0]
    return 1, [" _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$".find(c) % 99 + ord(c) * c.isalpha()
               for c in start]


def row_named(rows, name):
    return next(row for row in rows if name in (row["object"] or ""))


class InBrowser(harness.TestCase):
    def open(self, *arguments):
        self.browser = browser()
        self.browser.open(page(*arguments))

    def tearDown(self):
        self.assertEqual(self.browser.console(), [])
        fetched = [url for url in self.browser.requests() if not url.startswith("data:")]
        self.assertEqual(fetched[1:], [])

    def column(self, table, heading):
        index = self.browser.texts(f"#{table} table.data > thead th").index(heading) + 1
        return self.browser.texts(f"#{table} {ROWS} > :nth-child({index})")

    def numbers(self, table, heading):
        return [int(text, 0) for text in self.column(table, heading)]

    def choose(self, name):
        self.browser.click("button.subject b", name)

    def choices(self):
        return self.browser.texts(".chip span")

    def focused(self, expression):
        return self.browser.each(":focus", expression)

    def resize(self, width):
        self.addCleanup(self.browser.resize, 1400, 900)
        self.browser.resize(width, 900)
        self.browser.open(self.browser.value("location.pathname"))

    def painted(self):
        """The size of the first heat map, and the middle of each cell with samples as (x, -y)."""
        width, height, pixels = self.browser.each(".heat canvas", """{
            const { width, height } = node;
            const copy = new OffscreenCanvas(width, height).getContext("2d");
            copy.drawImage(node, 0, 0);
            const { data } = copy.getImageData(0, 0, width, height);
            const middles = EDGES.slice(1).map((end, x) =>
                Math.floor(width * (EDGES[x] + end) / 2 / RUN_NS));
            return [width, height, [...Array(height).keys()].flatMap(y => middles
                .map(x => y * width + x).filter(at => data[4 * at + 3] === 255))] }""")[0]
        return width, height, sorted((at % width, -(at // width)) for at in pixels)

    def check_every_column_sorts(self, *tables):
        for table in tables:
            nr_rows = len(self.browser.texts(f"#{table} {ROWS}"))
            self.assertGreater(nr_rows, 1, table)
            heads = self.browser.each(f"#{table} .data > thead th", "!node.hidden && node.path")
            for nth, path in enumerate(heads, 1):
                if path in (False, "bar", "data"):
                    continue
                th, seen = f"#{table} .data > thead th:nth-child({nth})", set()
                self.browser.each(f"{th} button", "node.focus({ preventScroll: true })")
                for _ in range(2):
                    self.browser.press("Enter")
                    way, = self.browser.each(th, "node.ariaSort")
                    cells = self.browser.each(f"#{table} {ROWS} > :nth-child({nth})", CELL)
                    keys = [sort_key(cell) for cell in cells if cell is not None]
                    seen.add(way)
                    self.assertEqual(len(cells), nr_rows, (table, path))
                    self.assertNotIn(None, cells[:len(keys)], (table, path))
                    self.assertEqual(keys, sorted(keys, reverse=way == "descending"),
                                     (table, path, cells))
                self.assertEqual(seen, {"ascending", "descending"})


class Warehouse(InBrowser):
    """From the verdict to the line to edit."""

    def setUp(self):
        self.open(warehouse())

    def functions(self):
        return dict(zip(self.column("function", "Function"), self.column("function", "Share")))

    def width_of(self, name):
        frames = self.browser.each("#stack .frame", "[node.textContent, node.offsetWidth]")
        return dict(frames).get(name, 0) / frames[0][1]

    def top_of(self, selector):
        return self.browser.each(selector, "Math.round(node.getBoundingClientRect().top)")[0]

    def choose_the_stops(self):
        self.browser.click("#alloc a", site_of("malloc(sizeof(struct stop))"))

    def test_a_finding_leads_to_its_layout_and_advice(self):
        self.browser.click(".finding a", "layout of crate")
        self.assertEqual(self.choices(), ["crates"])
        self.assertLess(self.top_of(".layout"), 200)
        self.assertEqual(self.browser.texts(".layout figcaption b"), ["crate"])
        advice, = self.browser.texts(".layout li")
        self.assertIn("Move weight to an array of its own", advice)
        self.assertIn(advice, " ".join(text_report("--layout", "crate").split()))

        lines = self.browser.each(".members", """[...node.children].map(part =>
            [part.textContent, Math.round(64 * part.offsetWidth / node.offsetWidth)])""")
        self.assertEqual(lines, [[["id", 8], ["label", 56]], [["label", 64]],
                                 [["weight", 8], ["notes", 56]], [["notes", 64]]])
        self.browser.point(".member", "weight")
        self.assertIn("bytes 128 to 135", self.browser.texts("#tip")[0])

    def test_a_site_leads_to_its_fields_and_code(self):
        site = site_of("malloc(sizeof(struct stop))")
        self.browser.click(f"#alloc {ROWS} td", "131K x")
        self.browser.click("#alloc .details a", "Fields")
        self.assertEqual(self.column("field", "Field")[0], "stop.next")
        self.assertNotIn("crate.weight", self.column("field", "Field"))
        self.assertIn("stop = stop->next;", self.column("code", "Line")[0])
        by_row = self.choices()

        self.browser.press("Escape")
        self.browser.type("#page input", site)
        self.browser.click("#page a", f"alloc@{site}")
        self.assertEqual(self.choices(), by_row)
        self.assertEqual([text.split()[0] for text in self.column("alloc", "Allocated at")], [site])

    def test_each_rows_name_is_whole_and_in_view(self):
        for width in 1280, 800:
            self.resize(width)
            self.assertLessEqual(self.browser.value("document.documentElement.scrollWidth"), width)
            for table, heading, fits in self.browser.each("table.data", """[
                    node.closest("section").id, node.tHead.rows[0].cells[0].textContent,
                    node.offsetWidth <= node.parentNode.clientWidth &&
                    [...node.rows].every(({ cells: [name] }) =>
                        name.scrollWidth <= name.clientWidth)]"""):
                self.assertIn(heading, ("Line", "Field", "Function", "Allocated at", "Object",
                                        "Cache"))
                self.assertTrue(fits, (width, table))

    def test_lifetimes_and_blocks_sort_by_value(self):
        rows = {row["label"]: row for row in report(warehouse(), "alloc")["rows"] if row["blocks"]}
        for heading, value in (("Blocks", lambda row: row["blocks"]),
                               ("Lifetime", lambda row: row["lifetime_ns"] or math.inf)):
            self.browser.click("#alloc th button", heading)
            values = [value(rows[label]) for label in self.column("alloc", "Allocated at")
                      if label in rows]
            self.assertEqual(values, sorted(values, reverse=True))
            self.assertGreaterEqual(len(set(values)), 3)

    def test_choosing_data_narrows_all_and_escape_undoes_it(self):
        everything = self.browser.texts("main")
        self.choose("crates")
        self.assertEqual(self.browser.texts(".finding h3")[0][1:], "crates")
        self.assertIn(site_of("crates = malloc"), self.browser.texts(".finding .about")[0])
        self.assertIn("tons += crates[i].weight;", self.column("code", "Line")[0])
        self.assertEqual(self.column("field", "Field")[0], "crate.weight")
        self.assertEqual(next(iter(self.functions())), "weigh")
        self.assertGreater(self.width_of("weigh"), 0.5)
        self.assertEqual(self.browser.texts(".heat figcaption b"), ["crates"])
        self.assertNotRegex(" ".join(self.browser.texts(".sections > :not(#about)")),
                            r"follow|compute|stop\.next")
        self.browser.press("Escape")
        self.assertEqual(self.browser.texts("main"), everything)

        # The heap holds more than the stops.
        self.choose_the_stops()
        self.assertIn("with the other data in them", self.browser.texts("#object .scope")[0])
        self.browser.click(".chip")
        self.assertEqual(self.browser.texts("main"), everything)

    def test_the_address_holds_the_place_and_the_choice(self):
        self.choose("crates")
        self.browser.click("nav a", "Source")
        self.browser.wheel(450)
        self.browser.until("location.hash.includes('y=') && !location.hash.startsWith('#code')")
        self.browser.until("location.hash === fragment(currentPlace())")
        seen = self.browser.texts("main"), self.top_of("#heat")
        address = self.browser.value("location.hash")

        self.browser.press("Escape")
        self.assertEqual(self.choices(), [])
        self.browser.go(-1)
        self.assertEqual((self.browser.texts("main"), self.top_of("#heat")), seen)
        self.browser.open(page(warehouse()), address)
        self.assertEqual((self.browser.texts("main"), self.top_of("#heat")), seen)

    def test_figures_are_those_of_the_text_report(self):
        summary = text_report("--details", "--top", "20")
        self.assertIn(self.browser.texts(".verdict p")[0][1:], " ".join(summary.split()))
        for part in self.browser.texts("#summary .legend span"):
            self.assertIn(part, re.search(r"^Time .*", summary, re.M)[0])
        self.assertEqual(self.browser.texts(".finding .cost b"),
                         re.findall(r"^\d\. +(\d+%)", summary, re.M))

        code = summary[summary.index("\nCode\n"):]
        lines = zip(self.browser.texts(f"#code {ROWS} .name > .line .source"),
                    self.column("code", "Share"), self.column("code", "Lost to memory"))
        for source, share, lost in list(lines)[:3]:
            lost = lost.replace("–", "-")
            self.assertRegex(code, rf"(?m)^ +{share} +(\S+ +)?{lost} .* {source} ")
        for table, name in ("function", "Function"), ("field", "Field"):
            rows = text_report("--by", table)
            for label, share, seconds in list(zip(*(self.column(table, heading) for heading
                                                    in (name, "Share", "Seconds"))))[:3]:
                self.assertRegex(rows, rf"(?m)^ +{share} +{seconds} .*\s+{re.escape(label)}$")

    def test_sums_are_rounded_as_printf_does(self):
        rng = random.Random(1)
        numbers = [1.485, 0.125, 6.25, 2.5, *(rng.randrange(4000) / 400 for _ in range(500))]
        self.assertEqual(self.browser.value(f"{numbers}.map(n => [0, 1, 2].map(d => fixed(n, d)))"),
                         [[f"{number:.{digits}f}" for digits in range(3)] for number in numbers])

    def test_a_cell_of_a_heat_map_names_its_code(self):
        self.choose("crates")
        # The last use of the crates is to weigh them.
        width, height, painted = self.painted()
        x, y = painted[-1]
        self.browser.point(".heat canvas", across=(x + 0.5) / width, down=(0.5 - y) / height)
        self.assertRegex(self.browser.texts("#tip")[0],
                         rf"^\d+ samples?{site_of('tons +=')}tons \+= crates.*0x\w+ to 0x")

    def test_the_flame_graph_zooms_and_escape_undoes_that_alone(self):
        self.choose_the_stops()
        self.assertAlmostEqual(self.width_of("deliver") / self.width_of("collect"), 3, delta=1)
        self.browser.click("#stack .frame", "collect")
        self.assertEqual((self.width_of("collect"), self.width_of("deliver")), (1, 0))
        self.browser.press("ArrowDown")
        self.assertEqual(self.focused("node.textContent"), ["follow"])
        self.browser.press("Escape")
        self.assertGreater(self.width_of("deliver"), 0.5)
        self.assertEqual(len(self.choices()), 1)

    def test_the_sites_have_a_flame_graph(self):
        self.browser.click("#alloc .frame", "fill")
        widths = dict(self.browser.each("#alloc .frame", "[node.textContent, node.offsetWidth]"))
        rows = [row for row in report(warehouse(), "alloc")["rows"] if row["function"] == "fill"]
        self.assertEqual(len(rows), 2)
        for row in rows:
            self.assertAlmostEqual(widths[row["site"]] / widths["fill"],
                                   row["share"] / sum(each["share"] for each in rows), delta=0.02)

    def test_hot_bytes_are_those_of_the_text_and_lead_to_their_data(self):
        self.browser.click("nav a", "Hot bytes")
        self.assertLess(self.top_of("#hot"), 200)
        words = " ".join(text_report("--by", "hot").split())
        self.assertIn(self.browser.texts("#hot > p")[0], words)
        nth = self.column("hot", "Variable").index("crates")
        self.assertIn(" ".join(self.column("hot", f"{share}%\xa0of time\xa0in")[nth]
                               for share in (50, 90, 99)), words)
        self.browser.click(f"#hot {ROWS}:nth-child({nth + 1}) a")
        self.assertEqual(self.choices(), ["crates"])

    def test_a_few_keys_choose_the_first_finding(self):
        for _ in range(4):
            self.browser.press("Tab")
        self.browser.press("Enter")
        self.assertEqual(self.browser.texts(".finding .number-mark"), ["1"])
        self.browser.press("ArrowDown")
        self.browser.press("Enter")
        self.assertEqual(self.browser.texts(".finding .number-mark"), ["2"])

    def test_a_phase_narrows_the_page(self):
        phase = report(warehouse(), "phase")["rows"][-1]
        self.browser.click(".phase:last-child")
        self.assertEqual(self.choices(), [f"Phase {phase['phase']}"])
        self.assertEqual(self.browser.texts(".verdict h2"), [phase["verdict"]])
        self.assertIn(f"{phase['seconds']:.2f} s of CPU", self.browser.texts("#summary .card b")[0])
        self.assertEqual(sorted(self.browser.texts("#summary .legend span")),
                         sorted(phase["breakdown"].split("  ")))
        # weigh() and follow() take equally long, so in one phase either may lead.
        shares = {row["function"]: row["share"] for row in
                  report(warehouse(), "function", "--phase", phase["phase"])["rows"]}
        for name in phase["function"], next(iter(self.functions())):
            self.assertAlmostEqual(float(self.functions()[name][:-1]), shares[name], delta=2)
        self.assertNotIn("fill", self.functions())
        for section in "findings", "alloc", "object", "page":
            self.assertIn("whole run", self.browser.texts(f"#{section} .scope")[0])

    def test_a_span_is_chosen_by_mouse_and_by_key(self):
        self.browser.drag(".timeline .chart", 0.3, 0.6)
        start, end = self.browser.value("location.hash").split("time=")[1].split(",")
        length = report(warehouse(), "phase")["rows"][-1]["end"]
        self.assertAlmostEqual(float(start) / length, 0.3, delta=0.03)
        self.assertAlmostEqual(float(end) / length, 0.6, delta=0.03)
        rows = report(warehouse(), "function", "--time", f"{start}s,{end}s")["rows"]
        self.assertAlmostEqual(float(self.functions()[rows[0]["function"]][:-1]), rows[0]["share"],
                               delta=0.5)

        self.browser.press("Escape")
        self.assertEqual((self.choices(), self.focused("node.key")), ([], ["timeline"]))
        self.browser.press("End")
        self.assertIn("most of all in follow", self.browser.texts("#tip")[0])
        self.browser.press("Home")
        for _ in range(3):
            self.browser.press("ArrowRight", shift=True)
        self.assertRegex(self.choices()[0], r"^0[\d.]* to 0\.\d+ s$")
        self.assertNotIn("weigh", self.functions())
        self.browser.go(-1)
        self.assertEqual(self.choices(), [])

    def test_words_are_for_people(self):
        while self.browser.texts("aside .more"):
            self.browser.click("aside .more")
        self.assertNotRegex(" ".join(self.browser.texts("aside")), "anon@|perf-heap")
        for table in "alloc", "object", "page":
            self.browser.click(f"#{table} {ROWS} .number")
        labels = self.browser.texts("th, dt, h4")
        self.assertIn("Smallest", labels)
        self.assertNotRegex("\n".join(labels), "(?m)_|^[a-z]|^(Lost|Frames)$")

    def test_empty_views_take_one_line_after_the_physical_ones(self):
        sections = self.browser.each("section", "node.id")
        self.assertEqual(sections[:7],
                         ["summary", "findings", "code", "field", "function", "stack", "heat"])
        self.assertEqual(sections[-6:], ["alloc", "object", "page", "set", "empty", "about"])
        self.assertLess(self.browser.each("#empty", "node.offsetHeight")[0], 30)
        self.browser.click("#empty summary", "Shared pages")
        self.assertIn("--phys-data", self.browser.each("#empty", "node.innerText")[0])

    def test_source_text_is_only_that_of_hot_lines(self):
        self.assertIn("holds the source text", self.browser.texts("#about")[0])
        self.assertNotIn("double tons = 0", page(warehouse()).read_text())
        self.open(warehouse(), "--no-source")
        self.assertNotIn("tons +=", page(warehouse(), "--no-source").read_text())
        self.assertNotIn("holds the source text", self.browser.texts("#about")[0])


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


class OtherRecordings(InBrowser):
    def test_two_events_stay_apart(self):
        data = SCRATCH / "faults.data"
        run(PERF, "record", "-d", "--no-bpf-event", "-o", data,
            "-e", "minor-faults/period=1/,page-faults/period=3/", "true")
        self.open(data)
        self.browser.click(".subject")
        chosen = self.choices()
        self.browser.each("#event", "node.focus()")

        rows, events = report(data, "object")["rows"], self.browser.texts("#event option")
        self.assertEqual(len(events), 2)
        for event in events:
            self.assertEqual(self.choices(), chosen)
            name, = self.column("object", "Object")
            self.assertEqual(self.numbers("object", "Samples"), [row["samples"] for row in rows
                             if row["event"] == event and row["object"].endswith(name)])
            self.browser.press("ArrowDown")

        self.browser.press("Escape")
        self.browser.open(page(data), self.browser.value("location.hash"))
        self.assertEqual(self.browser.each("#event", "node.value"), [event])
        self.assertEqual(self.numbers("function", "Samples")[0],
                         next(row["samples"] for row in report(data, "function")["rows"]
                              if row["event"] == event))

    @harness.needs_corpus
    def test_every_column_of_a_hardware_recording_sorts(self):
        self.open(Path(harness.CORPUS, "perf.data.weight_struct"), "-f")
        self.check_every_column_sorts("function", "object")

    def test_no_sample_passes_the_filter(self):
        self.open(scene(), "--comms", "nobody")
        self.assertIn("No sample", self.browser.texts("#empty")[0])
        self.assertEqual(self.browser.texts("#filter"), ["Only --comms nobody"])


class Constructed(InBrowser):
    def test_nodes_channels_and_a_choice_among_them(self):
        nodes = {0: ("0", [1]), 1: ("1", [2]), 2: ("", [3])}
        with synthetic.Recording("nodes.data", nodes=nodes) as out:
            out.comm(1, "test")
            out.mmap(1, 0x10000, 4096, "/near", ino=1)
            out.mmap(1, 0x20000, 4096, "/far", ino=2**60 + 1)
            for address, cpu, block, samples in (0x10000, 0, 1, 50), (0x10000, 1, 2, 30), \
                                                (0x20000, 1, 1, 15), (0x20000, 0, 3, 5):
                for _ in range(samples):
                    out.sample(1, address, phys=block * synthetic.BLOCK, cpu=cpu)
        Path("map.json").write_text('{"channel": {"interleave": 256, "ways": 2}}')
        self.open(Path("nodes.data").absolute(), "--dram-map", "map.json")

        self.assertEqual(self.browser.texts(".matrix td small"),
                         ["50 local", "0 remote", "5 remote", "15 remote", "30 local", "0 remote"])
        self.assertIn("no CPUs", self.browser.texts(".matrix th")[3])
        self.assertEqual(self.numbers("channel", "Samples"), [100])
        self.choose("/far")
        self.assertEqual(self.browser.texts(".matrix td b"),
                         ["0.0%", "0.0%", "25.0%", "75.0%", "0.0%", "0.0%"])
        self.assertEqual(self.numbers("channel", "Samples"), [20])
        self.browser.click(f"#object {ROWS} .number")
        self.assertIn(str(2**60 + 1), self.browser.texts("#object .details dd"))

    def test_a_comparison_sets_noise_apart(self):
        for name, counts in ("old", (4000, 1000, 50)), ("new", (1000, 1010, 45)):
            with synthetic.Recording(f"{name}.data") as out:
                for ino, (file, samples) in enumerate(zip(("/cured", "/same", "/rare"), counts), 1):
                    out.mmap(1, ino << 16, 4096, file, ino=ino)
                    for _ in range(samples):
                        out.sample(1, ino << 16)
        run(PERF, "mem", "diff", "--by", "object", "-o", "diff.html", "old.data", "new.data")
        self.browser = browser()
        self.browser.open("diff.html")
        self.assertEqual(self.browser.texts(".verdict h2"), ["Fewer"])
        self.assertEqual(self.column("object", "Object"), ["/cured"])
        self.assertEqual(self.column("noise", "Object"), ["/same", "/rare"])
        self.assertIn("assuming that runs vary by", self.browser.texts("#noise .hint")[0])
        self.check_every_column_sorts("noise")

    def test_more_samples_and_rows_than_the_page_holds(self):
        data = Path("large.data").absolute()
        synthetic.large(data, 600_000, pages=16384, mappings=64)
        self.open(data)
        self.assertLess(page(data).stat().st_size, SIZE_LIMIT)
        self.assertIn("of 16,384 rows", self.browser.texts("#page")[0])
        self.assertIn("about", self.browser.texts(".heat .legend")[0])

        # The samples come at an even rate, so an even selection of them does too.
        columns = self.browser.value("""{
            const { lines } = heatGrid(chosen.event.physical_heat);
            EDGES.slice(1).map((_, x) => sum(lines, line => line.cells[x]?.points ?? 0)) }""")
        self.assertEqual(sum(columns), 2**19)
        self.assertLess(max(columns) / min(columns), 1.2)
        self.browser.drag(".timeline .chart", 0.251, 0.749)
        self.assertAlmostEqual(self.numbers("function", "Samples")[0], 300_000, delta=6000)

        self.browser.open(page(data), "#?data=64")
        self.assertEqual(len(self.numbers("page", "Samples")), 6)

    def test_with_too_many_names_each_row_keeps_all_its_samples(self):
        Path("many.c").write_text("".join(f"int f{i}(int *p) {{ return *p + {i}; }}\n"
                                          for i in range(300)))
        run("gcc", "-O1", "-g", "-shared", "-Wl,--build-id", "many.c")
        code = {name: int(address, 16) for address, name
                in re.findall(r"(\w+) T (f\d+)", run("nm", "a.out").stdout)}
        rng, expected = random.Random(1), Counter()
        with synthetic.Recording("many.data") as out:
            out.mmap(1, 1 << 30, 1 << 16, os.path.abspath("a.out"), ino=999,
                     prot=synthetic.READ | synthetic.EXEC)
            for ino in range(1, 41):
                out.mmap(1, ino << 12, 4096, f"/{ino}", ino=ino)
            for name in rng.choices(list(code), [1 / i for i in range(1, 301)], k=10000):
                expected[name] += 1
                out.sample(1, rng.randrange(1, 41) << 12, ip=(1 << 30) + code[name])
        self.browser = browser()
        self.browser.open(page(Path("many.data").absolute()), "#?rows.function=300")
        shown = dict(zip(self.column("function", "Function"), self.numbers("function", "Samples")))
        rare = shown.pop("[rare ones, together]")
        self.assertEqual(shown, {name: expected[name] for name in shown})
        self.assertEqual(rare + sum(shown.values()), 10000)
        self.assertGreater(len(shown), 20)

    def test_rows_that_were_cut_are_not_called_none(self):
        with synthetic.Recording("cut.data") as out:
            out.mmap(1, 0x10000, 0x10000, "/many", ino=1)
            out.mmap(1, 0x20000, 0x10000, "/spread", ino=2)
            for address in [0x10000, 0x11000] * 5 + [*range(0x20000, 0x24000, 0x1000)]:
                out.sample(1, address)
        self.open(Path("cut.data").absolute(), "--top", "2")
        self.choose("/spread")
        self.assertIn("did not fit", self.browser.texts("#empty")[0])

    def test_what_is_unknown_has_its_true_reason(self):
        caches = [(1, "Data", 64, 8, "0-1"), (2, "Unified", 1024, 16, "0-1")]
        with synthetic.Recording("few.data", without=synthetic.PHYS_ADDR, caches=caches) as out:
            out.mmap(1, 0x10000, 4096, "/counters", ino=1)
            out.fork(1, 1, 2)
            for turn in range(4):
                out.sample(1, 0x10000 + 8 * turn, synthetic.STORE, tid=1 + turn % 2, cpu=turn % 2)
        self.open(Path("few.data").absolute())
        self.assertIn("physical addresses", self.browser.texts("#empty")[0])
        self.assertEqual(self.browser.texts(".cache-line .badge"), ["Unknown"])
        self.assertRegex(self.browser.each(".cache-line .badge", "node.title")[0], "(?i)too few")

    def test_samples_with_no_time_have_no_timeline(self):
        with synthetic.Recording("timeless.data", without=synthetic.TIME) as out:
            out.mmap(1, 0x10000, 4096, "/table", ino=1)
            out.sample(1, 0x10000)
        self.open(Path("timeless.data").absolute())
        self.assertEqual((self.browser.texts(".timeline"), self.browser.texts(".subject b")),
                         ([], ["/table"]))
        self.assertIn("--timestamp", self.browser.texts("#empty")[0])

    def test_namesakes_are_told_apart(self):
        with synthetic.Recording("twins.data") as out:
            for pid in 71, 72:
                out.mmap(pid, 0x10000, 4096)
                out.sample(pid, 0x10000)
        self.open(Path("twins.data").absolute())
        self.assertEqual(self.column("object", "Object"), ["anon@0x10000 71", "anon@0x10000 72"])

    def test_long_names_do_not_outgrow_the_limit(self):
        with synthetic.Recording("names.data") as out:
            for i in range(1, 501):
                out.mmap(1, i << 12, 4096, f"/{i}" + "</script>" * 400, ino=i)
                out.sample(1, i << 12, phys=i << 12)
        self.open(Path("names.data").absolute())
        self.assertLess(page(Path("names.data").absolute()).stat().st_size, SIZE_LIMIT)
        self.assertIn("of 500 rows", self.browser.texts("#object")[0])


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


if __name__ == "__main__":
    harness.main()
