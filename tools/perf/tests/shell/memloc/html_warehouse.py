# SPDX-License-Identifier: GPL-2.0
"""The HTML page leads from the verdict to the line to edit. html_page.py runs these."""

import functools
import math
import random
import re

import harness
from harness import PERF, SCRATCH, report, run, workload
from html_case import ROWS, InBrowser, page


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


class Warehouse(InBrowser):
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

    def test_a_place_is_found_again_wherever_its_section_starts_in_a_pixel(self):
        self.assertEqual(self.browser.value("""[0, 1, 2, 3, 4, 5, 6, 7].map(eighths => {
            const node = document.querySelector("#code"), top = node.getBoundingClientRect().top;
            node.style.marginTop =
                `${parseFloat(getComputedStyle(node).marginTop) + 101 + eighths / 8 - top % 1}px`;
            scrollTo(0, 0);
            scrollTo(0, Math.floor(node.getBoundingClientRect().top));
            const [before, place] = [scrollY, currentPlace()];
            scrollTo(0, 0);
            goTo(place);
            return scrollY - before })"""), [0] * 8)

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
        # The first function is the phase's, unless their counts tie.
        rows = {row["function"]: row for row in
                report(warehouse(), "function", "--phase", phase["phase"])["rows"]}
        first = next(iter(self.functions()))
        self.assertEqual(rows[first]["samples"], rows[phase["function"]]["samples"], rows)
        self.assertAlmostEqual(float(self.functions()[first][:-1]), rows[first]["share"], delta=2)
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
