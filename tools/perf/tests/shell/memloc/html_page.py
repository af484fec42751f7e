# SPDX-License-Identifier: GPL-2.0
"""perf mem report --format html, as a reader uses it; and the heat maps behind it."""

import functools
import os
import re
import unittest
from collections import Counter
from pathlib import Path

import harness
import synthetic
from browser import Browser
from exports import ledger
from harness import PERF, SCRATCH, report, run, workload

# Were any of it taken as markup, the console or the list of requests would show it.
NAME = "<!--<script><img src=x onerror=console.log(1)>\"'&amp; é\x1b[31m\udcff<"
SHOWN_NAME = NAME.replace("\x1b", "\\u{1b}").replace("\udcff", "\\xff")
SWEEP_SIZE = 16 << 20
SIZE_LIMIT = 5_000_000
ROWS = "table.data > tbody > tr[aria-expanded]"
# The text of a cell, or null if it stands for no value.
CELL = "node.firstChild.matches?.('.faint') ? null : node.textContent"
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
def page(data, *options):
    path = SCRATCH / f"page{page.cache_info().currsize}.html"
    run(PERF, "mem", "report", "-i", data, "--format", "html", "-o", path, *options)
    return path


def sort_key(text):
    """Numbers by value, and before texts. Of a text, what no collation would dispute."""
    if re.match(r"0x[0-9a-f]+(,|$)", text):
        return 0, int(text.split(",")[0], 16)
    if time := re.fullmatch(r"([\d.]+) ([mµ])s", text):
        return 0, float(time[1]) / (1e3 if time[2] == "m" else 1e6)
    if number := re.fullmatch(r"(<?)([\d,.]+) ?(%|B|s|([KMG])iB)?", text):
        return 0, (float(number[2].replace(",", "")) - 0.05 * bool(number[1])) * 1024 ** (
            " KMG".index(number[4] or " "))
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
        return [int(text.replace(",", ""), 0) for text in self.column(table, heading)]

    def select(self, name):
        self.browser.click("button.object", name)

    def focused(self, expression):
        return self.browser.each(":focus", expression)

    def check_every_column_sorts(self):
        for table in self.browser.each("section:has(table.data)", "node.id"):
            nr_rows = len(self.browser.texts(f"#{table} {ROWS}"))
            for nth, heading in enumerate(self.browser.texts(f"#{table} .data > thead th"), 1):
                th, seen = f"#{table} .data > thead th:nth-child({nth})", set()
                self.browser.each(f"{th} button", "node.focus({ preventScroll: true })")
                for _ in range(2):
                    self.browser.press("Enter")
                    way, = self.browser.each(th, "node.ariaSort")
                    cells = self.browser.each(f"#{table} {ROWS} > :nth-child({nth})", CELL)
                    keys = [sort_key(cell) for cell in cells if cell is not None]
                    seen.add(way)
                    self.assertEqual(len(cells), nr_rows, (table, heading))
                    self.assertNotIn(None, cells[:len(keys)], (table, heading))
                    self.assertEqual(keys, sorted(keys, reverse=way == "descending"),
                                     (table, heading, cells))
                self.assertEqual(seen, {"ascending", "descending"})


class Scene(InBrowser):
    def setUp(self):
        self.open(scene())

    def test_shows_what_json_has(self):
        expected = report(scene(), "object")
        self.assertEqual(self.browser.texts(".tiles b")[0], f"{expected['summary']['samples']:,}")
        self.assertEqual(self.numbers("object", "Samples"),
                         [row["samples"] for row in expected["rows"][:12]])
        self.assertIn("False sharing", " ".join(self.browser.texts(".findings li")))

    def test_names_stay_text(self):
        self.assertTrue(any(SHOWN_NAME in name for name in self.browser.texts("button.object b")))
        self.assertIn("<i>reader", " ".join(self.browser.texts(".sharing .who")))
        self.assertEqual(self.browser.texts("img"), [])

    def test_sorts_all_rows_and_not_just_the_visible_ones(self):
        offsets = sorted(int(row["offset"], 16) for row in report(scene(), "page")["rows"]
                         if row["offset"])
        for expected in offsets, offsets[::-1]:
            self.browser.click("#page th button", "Offset")
            self.assertEqual(self.numbers("page", "Offset"), expected[:12])
        self.browser.click("#page th button", "Samples")
        self.browser.click("#page th button", "Samples")
        self.assertEqual(self.numbers("page", "Samples"), [1] * 12)

    def test_every_column_sorts_both_ways(self):
        self.check_every_column_sorts()

    def test_keys_reach_the_browser(self):
        self.browser.click("#symbol input")
        self.browser.press("Tab")
        self.assertEqual(self.focused("node.parentNode.tagName"), ["TH"])
        self.browser.click(f"#symbol {ROWS} td")
        self.browser.press("Enter")
        self.assertEqual(self.browser.texts("#symbol .details"), [])
        self.browser.press("Tab")
        self.assertEqual(self.focused("node.className"), ["link"])

        self.browser.type("#symbol input", "counters")
        for key in "ac":
            self.browser.press(key, control=True)
        self.browser.click("#page input")
        self.browser.press("v", control=True)
        self.assertEqual(self.focused("node.value"), ["counters"])

    def test_the_address_and_the_history_hold_the_selection(self):
        self.select("sweep")
        self.browser.click("nav a", "Pages")
        narrowed, fragment = self.browser.texts("main"), self.browser.value("location.hash")
        self.browser.go(-2)
        self.assertEqual(self.browser.texts("button.object[aria-pressed=true]"), [])
        self.browser.go(1)
        self.assertEqual(self.browser.texts("main"), narrowed)

        self.browser.open(page(scene()), fragment)
        self.assertEqual(self.browser.texts("main"), narrowed)
        self.assertEqual(self.focused("node.id"), ["page"])

    def test_escape_with_nothing_selected_keeps_the_place(self):
        self.browser.click(f"#page {ROWS}:nth-child(9) td")
        place = self.browser.value("scrollY")
        self.browser.press("Escape")
        self.assertEqual(self.browser.value("scrollY"), place)
        self.assertEqual(len(self.browser.texts("#page .details")), 1)

    def test_the_focus_survives_a_selection(self):
        self.browser.click("#page .link", "sweep")
        for _ in range(2):
            self.assertEqual(self.focused("[node.closest('section').id, node.textContent]"),
                             [["page", "/memfd:sweep"]])
            self.browser.press("Escape")

    def test_section_links_are_in_reach_at_800_pixels(self):
        self.addCleanup(self.browser.resize, 1400, 900)
        self.browser.resize(800, 900)
        self.select("sweep")
        self.assertTrue(all(self.browser.each("nav a", """{
            const { x, y, width, height } = node.getBoundingClientRect();
            return document.elementFromPoint(x + width / 2, y + height / 2) === node }""")))

    def test_searches(self):
        self.browser.type("#symbol input", "COUNTERS scene")
        self.assertEqual(self.column("symbol", "Variable"), ["counters"])
        self.browser.type("#symbol input", "counters nothing")
        self.assertEqual(self.column("symbol", "Variable"), [])
        self.assertRegex(self.browser.texts("#symbol .status")[0], "^0 of ")

    def test_selecting_narrows_every_part_and_escape_undoes_it(self):
        everything = self.browser.texts("main")
        self.select("sweep")
        self.assertEqual(set(self.browser.texts(":is(#heat, #object, #code, #page) .link")),
                         {"/memfd:sweep"})
        self.assertEqual(self.browser.texts(".sharing, .line"), [])
        self.assertEqual(len(self.browser.texts(".heat")), 1 + len(PHYS))
        self.assertIn("16 MiB", self.browser.texts(".tiles b"))
        self.browser.press("Escape")
        self.assertEqual(self.browser.texts("main"), everything)

        self.browser.click("#code .link", "sweep")
        self.assertEqual(len(self.browser.texts("button.object[aria-pressed=true]")), 1)
        self.browser.click("#selection")
        self.assertEqual(self.browser.texts("main"), everything)

    def test_a_row_opens(self):
        self.browser.click(f"#line {ROWS} td", "false")
        self.assertIn("scene.c:", self.browser.texts("#line .details")[0])

    def test_the_line_map_marks_each_threads_byte(self):
        self.browser.click("#symbol .link", "scene")
        self.assertEqual(self.browser.texts(".line .badge")[0], "False sharing")
        # Rows are in order of thread id, and ids wrap around.
        pid = row_named(report(scene(), "line")["rows"], "/scene")["accesses"][0]["pid"]
        tids = self.browser.texts(".line:first-child .who .faint")
        first, second = (0 if int(tid) == pid else 40 for tid in tids)
        self.assertEqual({first, second}, {0, 40})
        marks = self.browser.each(".line:first-child .slot", "node.firstChild?.className ?? null")
        self.assertEqual({divmod(at, 64): mark for at, mark in enumerate(marks) if mark},
                         {(0, first): "write", (1, second): "write"})
        self.browser.point(".line .slot i")
        self.assertIn(f"counters+{first:#x}", self.browser.texts("#tip")[0])

    def test_the_sharing_picture_tells_the_writer_from_the_reader(self):
        self.select("onerror")
        names = [text.split()[0] for text in self.browser.texts(".sharing .who:not(.faint)")]
        marks = self.browser.each(".sharing .slot i", "node.className")
        self.assertEqual(dict(zip(names, (marks[:4], marks[4:]), strict=True)),
                         {"scene": ["write"] * 4, "<i>reader": ["read"] * 4})

    def test_a_sweep_is_drawn_rising_in_both_themes(self):
        self.select("sweep")
        for scheme in "dark", "light":
            self.browser.theme(scheme)
            width, height, pixels = self.browser.each(".heat canvas", """{
                const { width, height } = node;
                const copy = new OffscreenCanvas(width, height).getContext("2d");
                copy.drawImage(node, 0, 0);
                return [width, height, [...copy.getImageData(0, 0, width, height).data]] }""")[0]
            painted = sorted((at % width, -(at // width)) for at in range(width * height)
                             if pixels[4 * at + 3] == 255)
            self.assertEqual([y for _, y in painted], sorted(y for _, y in painted))
            self.assertEqual((painted[0][1], painted[-1][1]), (1 - height, 0))

    def test_fits_a_narrow_window(self):
        self.addCleanup(self.browser.resize, 1400, 900)
        self.browser.resize(500, 900)
        self.assertLessEqual(self.browser.value("document.documentElement.scrollWidth"), 500)


class Ledger(InBrowser):
    """Three quarters of its time are under audit(), and the rest under settle()."""

    def setUp(self):
        self.open(ledger())

    def width_of(self, name):
        frames = self.browser.each("#stack .frame", "[node.textContent, node.offsetWidth]")
        return dict(frames).get(name, 0) / frames[0][1]

    def test_opens_with_the_verdict_and_the_time(self):
        summary = report(ledger(), "object")["summary"]
        self.assertEqual(self.browser.texts("section:first-child .verdict > p")[0],
                         summary["verdict"])
        widths = self.browser.each(".costs i", "[node.className, node.offsetWidth]")
        for name, width in widths:
            self.assertAlmostEqual(100 * width / sum(dict(widths).values()),
                                   summary["time"][name.removeprefix("cost-")], delta=1)

    def test_the_flame_graph_zooms_by_mouse_and_by_key(self):
        self.assertAlmostEqual(self.width_of("settle"), 0.25, delta=0.1)
        self.browser.click("#stack .frame", "settle")
        self.assertEqual((self.width_of("settle"), self.width_of("audit")), (1, 0))
        self.assertEqual(self.focused("node.textContent"), ["settle"])
        self.browser.press("Tab")
        self.browser.press("Enter")
        self.assertEqual(self.focused("node.textContent"), ["walk"])
        self.browser.click("#stack .frame", "all")
        self.assertAlmostEqual(self.width_of("audit"), 0.75, delta=0.1)

    def test_sites_have_a_flame_graph_and_heat_maps(self):
        for where in "#alloc .frame", ".heat figcaption b":
            self.assertRegex(" ".join(self.browser.texts(where)), r"ledger\.c:\d+ audit")

    def test_a_struct_is_drawn_by_cache_line(self):
        lines = self.browser.each(".layout:first-child .members", """[...node.children].map(part =>
            [part.textContent, Math.round(64 * part.offsetWidth / node.offsetWidth)])""")
        self.assertEqual(lines, [[["amount", 8], ["note", 56]], [["note", 56], ["next", 8]]])
        self.browser.point(".member", "next")
        self.assertIn("bytes 120 to 127", self.browser.texts("#tip")[0])

    def test_the_page_of_a_comparison(self):
        run(PERF, "mem", "diff", "--by", "alloc", "-o", SCRATCH / "diff.html", ledger(), ledger())
        self.browser.open(SCRATCH / "diff.html")
        self.assertRegex(self.browser.texts(".verdict > p")[0], "^Within noise")
        self.assertEqual(set(self.column("alloc", "Status")), {"noise"})
        self.browser.type("#alloc input", "settle")
        self.assertEqual(len(self.column("alloc", "Status")), 1)
        self.check_every_column_sorts()


class OtherRecordings(InBrowser):
    def test_events_stay_apart_and_missing_views_say_why(self):
        data = SCRATCH / "faults.data"
        run(PERF, "record", "-d", "--no-bpf-event", "-o", data,
            "-e", "minor-faults/period=1/,page-faults/period=3/", "true")
        self.open(data)
        self.assertIn("--phys-data", self.browser.texts("#node")[0])

        rows = report(data, "object")["rows"]
        for event in self.browser.texts("#event option"):
            self.assertEqual(self.numbers("object", "Samples"),
                             [row["samples"] for row in rows if row["event"] == event][:12])
            self.browser.open(page(data))
            while self.focused("node.id") != ["event"]:
                self.browser.press("Tab")
            self.browser.press("ArrowDown")
        self.assertEqual(len(self.browser.texts("#event option")), 2)

        self.browser.open(page(data), self.browser.value("location.hash"))
        self.assertEqual(self.browser.each("#event", "node.value"), [event])

    @harness.needs_corpus
    def test_every_column_of_a_hardware_recording_sorts(self):
        self.open(Path(harness.CORPUS, "perf.data.weight_struct"), "-f")
        self.check_every_column_sorts()

    def test_no_sample_passes_the_filter(self):
        self.open(scene(), "--comms", "nobody")
        self.assertIn("No sample", self.browser.texts("#object")[0])
        self.assertEqual(self.browser.texts("#filter:not([hidden])"), ["Only --comms nobody"])


class Constructed(InBrowser):
    def test_nodes_channels_and_a_selection_of_them(self):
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
        self.select("/far")
        self.assertEqual(self.browser.texts(".matrix td b"),
                         ["0.0%", "0.0%", "25.0%", "75.0%", "0.0%", "0.0%"])
        self.assertEqual(self.numbers("channel", "Samples"), [20])
        self.browser.click(f"#object {ROWS} td")
        self.assertIn(str(2**60 + 1), self.browser.texts("#object .details dd"))

    def test_more_samples_and_rows_than_the_page_holds(self):
        data = Path("large.data").absolute()
        synthetic.large(data, 600_000, pages=16384, mappings=64)
        self.open(data)
        self.assertLess(page(data).stat().st_size, SIZE_LIMIT)
        self.assertIn("of 16,384 rows", self.browser.texts("#page")[0])

        # The samples come at an even rate, so an even selection of them does too.
        columns = self.browser.value("""{
            const { lines } = heatGrid(sectionOf("heat_phys").rows[0]);
            lines[0].cells.map((_, x) => lines.reduce((sum, line) => sum + line.cells[x], 0)) }""")
        self.assertAlmostEqual(sum(columns), 2**18, delta=3000)
        self.assertLess(max(columns) / min(columns), 1.2)

        self.browser.click("aside .more")
        self.browser.click("#objects button.object:last-child")
        self.assertGreaterEqual(len(self.numbers("page", "Samples")), 8)
        self.assertIn("about", self.browser.texts(".heat .legend")[0])

    def test_rows_that_were_cut_are_not_called_none(self):
        with synthetic.Recording("cut.data") as out:
            out.mmap(1, 0x10000, 0x10000, "/many", ino=1)
            out.mmap(1, 0x20000, 0x10000, "/spread", ino=2)
            for address in [0x10000, 0x11000] * 5 + [*range(0x20000, 0x24000, 0x1000)]:
                out.sample(1, address)
        self.open(Path("cut.data").absolute(), "--top", "2")
        self.select("/spread")
        self.assertIn("did not fit", self.browser.texts("#page")[0])

    def test_what_is_unknown_has_its_true_reason(self):
        caches = [(1, "Data", 64, 8, "0-1"), (2, "Unified", 1024, 16, "0-1")]
        with synthetic.Recording("few.data", without=synthetic.PHYS_ADDR, caches=caches) as out:
            out.mmap(1, 0x10000, 4096, "/counters", ino=1)
            out.fork(1, 1, 2)
            for turn in range(4):
                out.sample(1, 0x10000 + 8 * turn, synthetic.STORE, tid=1 + turn % 2, cpu=turn % 2)
        self.open(Path("few.data").absolute())
        self.assertIn("physical addresses", self.browser.texts("#colours")[0])
        self.assertEqual(self.browser.texts(".line .badge"), ["Unknown"])
        self.assertRegex(self.browser.each(".line .badge", "node.title")[0], "(?i)too few")

    def test_namesakes_are_told_apart(self):
        with synthetic.Recording("twins.data") as out:
            for pid in 71, 72:
                out.mmap(pid, 0x10000, 4096)
                out.sample(pid, 0x10000)
        self.open(Path("twins.data").absolute())
        self.assertEqual(self.browser.texts(".heat .link"), ["anon@0x10000 71", "anon@0x10000 72"])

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
