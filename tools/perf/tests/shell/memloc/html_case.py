# SPDX-License-Identifier: GPL-2.0
"""What the tests of the HTML page share: one browser, and ways to read a page in it."""

import atexit
import functools
import re

import harness
from browser import Browser
from harness import PERF, SCRATCH, run

ROWS = "table.data > tbody > tr[aria-expanded]"
# The text of a cell, or null if it stands for no value.
CELL = "node.firstChild.matches?.('.none') ? null : node.textContent"


@functools.cache
def browser():
    started = Browser()
    atexit.register(started.close)
    return started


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
