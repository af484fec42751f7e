# SPDX-License-Identifier: GPL-2.0
"""perf mem report --format html, as a reader uses it, on recordings of every kind."""

import os
import random
import re
from collections import Counter
from pathlib import Path

import harness
import synthetic
from harness import PERF, SCRATCH, report, run
from html_case import ROWS, InBrowser, browser, page
# These run here, so that all tests share one browser.
from html_scene import HeatMaps, Scene, scene  # noqa: F401
from html_warehouse import Warehouse  # noqa: F401

SIZE_LIMIT = 5_000_000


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


if __name__ == "__main__":
    harness.main()
