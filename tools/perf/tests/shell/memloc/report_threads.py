# SPDX-License-Identifier: GPL-2.0
"""Reports of a recording that is long enough for threads, while its processes change."""

import collections
import json
import os
import random
import struct
from pathlib import Path

import harness
import synthetic
from harness import PERF, run
from synthetic import BLOCK, L3, LOAD, PAGE, RAM, SHARED, STORE, Recording

POOL, BLOCKS, PID = 0x10000000, 0x20000000, 5000001
PAGES, MAPPINGS, PHASES, SAMPLES = 5000, 1500, 3, 24000


class Threads(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        """Each phase has a new child, and a new name for the parent, with a file of its own."""
        cls.data, cls.samples = harness.SCRATCH / "threads.data", collections.Counter()
        rng = random.Random(3)
        with Recording(cls.data, nodes={0: ("0", range(32)), 1: ("1", range(32, 64))},
                       caches=[(1, "Data", 64, 8, "0-1"), (2, "Unified", 1024, 16, "0-1")]) as out:
            out.comm(PID, "parent")
            out.mmap(PID, POOL, PAGES * PAGE, "/pool", 1, flags=SHARED)
            for block in range(MAPPINGS):
                out.mmap(PID, BLOCKS + 2 * block * PAGE, PAGE)
            for phase in range(PHASES):
                child, own = PID + 1 + phase, POOL - (1 + phase) * PAGE
                out.fork(PID, child)
                out.mmap(PID, own, PAGE, f"/phase{phase}", 2 + phase, flags=SHARED)
                for i in range(SAMPLES):
                    cpu, draw, byte = rng.randrange(2), rng.random(), 8 * rng.randrange(PAGE // 8)
                    if draw < 0.1:
                        name, addr, cpu = f"/phase{phase}", own + byte, 0
                    elif draw < 0.7:
                        name, addr = "/pool", POOL + int(PAGES * rng.random() ** 8) * PAGE + byte
                    else:
                        name, addr = None, BLOCKS + 2 * rng.randrange(MAPPINGS) * PAGE + byte
                    out.sample(child if cpu else PID, addr,
                               rng.choice((LOAD | L3, LOAD | RAM, STORE)), cpu=cpu,
                               phys=BLOCK + addr, ip=0x400000 + rng.randrange(300))
                    cls.samples[name] += 1
                    if i % 500 == 0:
                        out.end_round()
                        out.mmap(PID, 2 * BLOCKS, PAGE, "/pool", 1, flags=SHARED)
                out.comm(PID, f"after{phase}", is_exec=False)
                out.exit(child)

    def report(self, threads, *options, config="", status=0):
        Path("config").write_text(f"[mem]\nthreads = {threads}\nexact-rows = 3000\n{config}")
        return run(PERF, "mem", "report", "-i", self.data, *options, status=status,
                   env=os.environ | {"PERF_CONFIG": os.path.abspath("config")})

    def test_output_is_the_same(self):
        for options in "--format html", "--summary --format json", "--by page --format csv":
            with self.subTest(options):
                alone, together = (self.report(threads, "-v", *options.split())
                                   for threads in (1, 4))
                self.assertIn("Threads that count: 1", alone.stderr)
                self.assertRegex(together.stderr, "Threads that count: [24]")
                self.assertTrue(alone.stdout == together.stdout)

    def test_each_sample_is_counted_with_its_process_as_it_was(self):
        rows = json.loads(self.report(4, "--by", "object", "--format", "json").stdout)["rows"]
        self.assertEqual(sum(row["samples"] for row in rows), PHASES * SAMPLES)
        files = {row["object"]: row for row in rows if row["kind"] == "file"}
        self.assertEqual({name: row["samples"] for name, row in files.items()},
                         {name: count for name, count in self.samples.items() if name})
        self.assertEqual([files[f"/phase{phase}"]["comm"] for phase in range(PHASES)],
                         ["parent", "after0", "after1"])

    def test_frequent_forks_do_not_keep_the_threads_away(self):
        self.data = "perf.data"
        with Recording() as out:
            out.mmap(PID, POOL, PAGE)
            for child in range(PID + 1, PID + 21):
                out.fork(PID, child)
                for _ in range(1000):
                    out.sample(child, POOL)
        self.assertIn("Threads that count: 2", self.report(2, "-v", "--summary").stderr)

    def test_limit_ends_all_threads(self):
        result = self.report(4, "--by", "page", "--top", 0, config="max-rows = 20000\n", status=1)
        self.assertEqual(result.stderr.count("mem.max-rows"), 1)
        self.assertEqual(result.stdout, "")


class WithCodePageSize(Recording):
    """That field comes last, no report shows it, and only perf's own parser knows it."""

    def record(self, kind, body, misc=synthetic.USER):
        super().record(kind, body + bytes(8 * (kind == 9)), misc)

    def attr(self, event=0):
        attr = bytearray(super().attr(event))
        struct.pack_into("Q", attr, 24, sum(self.fields) | 1 << 23)
        return bytes(attr)


class FastPath(harness.TestCase):
    def page(self, writer, seed):
        rng = random.Random(seed)
        optional = (synthetic.IP, synthetic.CPU, synthetic.WEIGHT, synthetic.DATA_SRC,
                    synthetic.PHYS_ADDR, synthetic.DATA_PAGE_SIZE)
        with writer(events=("mem-loads", "mem-stores"), period=seed % 2,
                    nodes={0: ("0", range(32)), 1: ("1", range(32, 64))},
                    without=sum(rng.sample(optional, seed % len(optional)))) as out:
            out.mmap(PID, POOL, 8 * PAGE)
            for _ in range(200):
                addr, out.period = POOL + rng.randrange(8 * PAGE), rng.randrange(1, 5000)
                out.sample(PID, addr, rng.choice((LOAD | L3, LOAD | RAM, STORE)), BLOCK + addr,
                           PID + rng.randrange(2), rng.randrange(2), rng.randrange(2),
                           rng.randrange(500), rng.randrange(1, 9), PAGE)
        return run(PERF, "mem", "report", "-i", "perf.data", "--format", "html").stdout

    def test_reads_what_perf_does(self):
        for seed in range(12):
            with self.subTest(seed):
                self.assertTrue(self.page(Recording, seed) == self.page(WithCodePageSize, seed))


if __name__ == "__main__":
    harness.main()
