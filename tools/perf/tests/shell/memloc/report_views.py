# SPDX-License-Identifier: GPL-2.0
"""The views, on recordings that are written record by record."""

import collections
import random
import re

import harness
import synthetic
from harness import PERF, report, run
from synthetic import (BLOCK, HITM, KERNEL, L1, LOAD, LOCKED, MS, PAGE, RAM, READ, SHARED, STORE,
                       Recording)

AT = 0x10000000
A, B, C = 5000001, 5000002, 5000003


def table(view, *fields, options=(), part="rows"):
    return [tuple(row[field] for field in fields)
            for row in report("perf.data", view, *options)[part]]


def findings():
    done = run(PERF, "mem", "report", "-i", "perf.data", "--summary")
    return re.findall(r"^\d\. *\d+% .*\n(?: {8}.*\n)*? {8}([A-Z][a-z ]+)\. ", done.stdout, re.M)


class Objects(harness.TestCase):
    def test_anonymous_mappings(self):
        with Recording() as out:
            out.mmap(A, AT + 8 * PAGE, 4 * PAGE)
            out.mmap(A, AT, 12 * PAGE)  # a second one below it, merged
            out.mmap(A, AT + PAGE, PAGE, prot=READ)  # mprotect
            out.mmap(A, 2 * AT, 64 * PAGE, prot=0)  # an arena that grows
            out.mmap(A, 2 * AT, PAGE)
            out.mmap(A, 2 * AT, 3 * PAGE)
            for addr in AT, AT + PAGE, AT + 7 * PAGE, AT + 8 * PAGE, 2 * AT, 2 * AT + 2 * PAGE:
                out.sample(A, addr)
        self.assertEqual(table("object", "address", "size", "samples"),
                         [(hex(AT), 8 * PAGE, 3), (hex(2 * AT), 3 * PAGE, 2),
                          (hex(AT + 8 * PAGE), 4 * PAGE, 1)])

    def test_new_mappings_over_unmapped_ones(self):
        with Recording() as out:
            for first in 1, 3, 17:
                out.mmap(A, AT + first * PAGE, PAGE, offset=AT + first * PAGE)
            out.mmap(A, AT, 8 * PAGE, offset=AT)
            out.mmap(A, AT + 10 * PAGE, 8 * PAGE, offset=2 * AT)  # moved here by mremap
            for page in range(18):
                out.sample(A, AT + page * PAGE)
        self.assertEqual(table("object", "address", "samples"),
                         [(hex(AT), 8), (hex(AT + 10 * PAGE), 8), (None, 2)])

    def test_unknown_and_kernel_addresses(self):
        with Recording() as out:
            out.sample(A, AT)
            out.sample(A, 0xffff888000001000, mode=KERNEL)
        self.assertEqual(table("page", "object", "kind", "offset", "frames", "moved"),
                         [(None, None, None, None, None),
                          ("[kernel]", "kernel", "0xffff888000001000", None, None)])

    def test_command_is_that_of_the_time(self):
        with Recording() as out:
            for name in "before", "after":
                out.comm(A, name)
                out.mmap(A, AT, PAGE)
                out.sample(A, AT)
        self.assertEqual(table("object", "comm"), [("before",), ("after",)])

    def test_build_ids_without_inodes(self):
        with Recording() as out:
            for pid, build_id in (A, b"1" * 20), (B, b"1" * 20), (C, b"2" * 20):
                out.mmap(pid, AT, PAGE, "/bin/x", build_id=build_id)
                out.sample(pid, AT)
        self.assertEqual(table("object", "build_id", "identity", "ino", "processes"),
                         [("31" * 20, "build_id", None, 2), ("32" * 20, "build_id", None, 1)])
        self.assertIn("Identity is weaker", report("perf.data", "object")["summary"]["notes"][0])

    def test_events_are_not_added_up(self):
        with Recording(events=("loads", "stores")) as out:
            out.mmap(A, AT, PAGE)
            for weight, level in (10, L1), (200, RAM), (300, RAM):
                out.sample(A, AT, LOAD | level, weight=weight)
            out.sample(A, AT, STORE | L1, event=1, weight=7)
        self.assertEqual(table("page", "event", "samples", "percent", "latency", "level"),
                         [("loads", 3, 100, 170, "Local RAM hit"), ("stores", 1, 100, 7, "L1 hit")])
        summary = report("perf.data", "page")["summary"]
        self.assertEqual([summary["weight"]] + [event["weight"] for event in summary["events"]],
                         [None, 510, 7])


class Pages(harness.TestCase):
    def test_against_a_model(self):
        rng = random.Random(5)
        samples, frames, users = collections.Counter(), {}, collections.defaultdict(set)
        with Recording() as out:
            mapped = {}
            for _ in range(5000):
                pid, slot = A + rng.randrange(12), rng.randrange(4)
                if (pid, slot) not in mapped or rng.random() < 0.05:
                    mapped[pid, slot] = ino, first = rng.randint(1, 3), rng.randrange(400)
                    out.mmap(pid, AT * (slot + 1), 8 * PAGE, "/same", ino, offset=first * PAGE,
                             flags=SHARED)
                (ino, first), page, frame = mapped[pid, slot], rng.randrange(8), rng.randint(1, 9)
                out.sample(pid, AT * (slot + 1) + page * PAGE + 8, phys=frame * PAGE + 8)
                key = ino, hex((first + page) * PAGE)
                samples[key] += 1
                frames.setdefault(key, {})[hex(frame * PAGE)] = None
                users[key].add(pid)
        self.assertCountEqual(table("page", "ino", "offset", "samples", "frames", "processes"),
                              [(*key, samples[key], list(frames[key]), len(users[key]))
                               for key in samples])
        self.assertCountEqual(table("shared", "ino", "offset"),
                              [key for key in users if len(users[key]) > 1])
        self.assertEqual(report("perf.data", "page")["summary"]["moved_pages"],
                         sum(len(held) > 1 for held in frames.values()))

    def test_forked_pages_until_copied(self):
        with Recording() as out:
            out.mmap(A, AT, 4 * PAGE)
            for page in range(4):
                out.sample(A, AT + page * PAGE, STORE, phys=(1 + page) * PAGE)
            out.fork(A, B)
            out.sample(A, AT, phys=PAGE)
            out.sample(B, AT, phys=PAGE)
            out.sample(A, AT + PAGE, phys=2 * PAGE)
            out.sample(B, AT + PAGE, phys=2 * PAGE)
            out.sample(B, AT + PAGE, STORE, phys=9 * PAGE)
            out.sample(B, AT + 2 * PAGE)
            # Copied by a store that was not sampled.
            for pid, frame in (A, 4), (B, 4), (B, 8):
                out.sample(pid, AT + 3 * PAGE, phys=frame * PAGE)
        self.assertEqual(table("shared", "offset", "samples"), [("0x0", 3)])
        self.assertIn(("0x1000", ["0x2000", "0x9000"], [B]),
                      table("page", "offset", "frames", "pids"))

    def test_sharing_that_is_not_there(self):
        with Recording() as out:
            for pid in A, B:
                # Relocated, then made read-only.
                out.mmap(pid, AT, PAGE, "/lib", 1)
                out.mmap(pid, AT, PAGE, "/lib", 1, prot=READ)
                out.sample(pid, AT)
                # The zero page.
                out.mmap(pid, 2 * AT, PAGE)
                out.sample(pid, 2 * AT, phys=PAGE)
                # overlayfs, before and after a copy-up.
                out.mmap(pid, 3 * AT, PAGE, "/overlay", 2, 0, dev=(0, 40), flags=SHARED)
                out.sample(pid, 3 * AT, phys=pid * PAGE)
                out.mmap(pid, 4 * AT, PAGE, "anon_inode:[io_uring]", 3, dev=(0, 14), flags=SHARED)
                out.sample(pid, 4 * AT)
            for pid in A, B:
                # A private copy, in the frame that the last process has freed.
                out.mmap(pid, 5 * AT, PAGE, "/data", 4)
                out.sample(pid, 5 * AT, phys=2 * PAGE)
                out.exit(pid)
            for _ in range(2):
                # One process, before and after exec.
                out.comm(C, "again")
                out.mmap(C, AT, PAGE, "/file", 5, flags=SHARED)
                out.sample(C, AT)
        self.assertEqual(table("shared", "object"), [])

    def test_shared_memory_finding(self):
        for private, expected in (98, ["Shared memory"]), (298, []):
            with Recording() as out:
                for pid in A, B:
                    out.mmap(pid, AT, PAGE, "/file", 1, flags=SHARED)
                    out.sample(pid, AT)
                out.mmap(A, 2 * AT, PAGE)
                for _ in range(private):
                    out.sample(A, 2 * AT)
            self.assertEqual(findings(), expected)

    def test_finding_counts_the_pages_of_all_children(self):
        with Recording() as out:
            out.mmap(A, AT, 8 * PAGE)
            for child in B, C:
                out.fork(A, child)
            for page in range(8):
                for pid in (B, C) if page % 2 else (C, B):
                    out.sample(pid, AT + page * PAGE, phys=(1 + page) * PAGE)
        self.assertRegex(report("perf.data", "shared")["summary"]["findings"][0],
                         "100% of the sampled accesses .* 2 processes use 8 of its pages")


class Lines(harness.TestCase):
    def sharing(self, turns, step=1000, events=("loads",)):
        """A turn is a thread, a byte, and what it does."""
        with Recording(events=events) as out:
            out.mmap(A, AT, PAGE, "/file", 1, flags=SHARED)
            out.step = step
            for thread, byte, source in turns:
                out.sample(A, AT + byte, source, tid=A + thread,
                           event=len(events) - 1 if source & STORE else 0)
        return [sharing for sharing, in table("line", "sharing")]

    def test_classes(self):
        for expected, turns in [
            (["false"], [(0, 0, STORE), (1, 8, LOAD)] * 5),
            (["true"], [(0, 0, STORE), (1, 0, LOAD)] * 5),
            (["true"], [(0, 0, LOAD | LOCKED), (1, 0, LOAD | LOCKED)] * 5),
            (["read"], [(0, 0, STORE)] + [(0, 0, LOAD), (1, 0, LOAD)] * 5),
            ([None], [(0, 0, LOAD), (1, 0, LOAD)] * 5),  # an event of loads alone
            ([None], [(i % 2, 8 * i, STORE) for i in range(6)]),  # too few to tell
            ([None], [(0, 0, 0), (1, 8, 0)] * 5),
            ([], [(0, 0, STORE), (1, 64, STORE)] * 5),
            ([], [(0, 0, STORE)] * 5 + [(1, 0, STORE)] * 5),
        ]:
            with self.subTest(turns):
                self.assertEqual(self.sharing(turns), expected)

    def test_unknown_widths(self):
        """No binary tells them, so an aligned access may be a word wide."""
        for first, second, expected in (4, 8, "false"), (2, 4, "false"), (0, 4, None), (4, 6, None):
            self.assertEqual(self.sharing([(0, first, STORE), (1, second, STORE)] * 5), [expected])
        self.assertIn("wide", report("perf.data", "line")["rows"][0]["why_unknown"])
        self.sharing([(0, 0, STORE | HITM), (1, 4, STORE | HITM)] * 10)
        self.assertEqual(findings(), ["Possible false sharing"])

    def test_turns_far_apart(self):
        self.assertEqual(self.sharing([(0, 0, STORE), (1, 8, STORE)] * 5, step=200 * MS), [])

    def test_rare_samples_and_phases_of_busy_threads(self):
        elsewhere = [(0, 64, LOAD), (1, 128, LOAD)] * 30
        rare = ([(0, 0, STORE)] + elsewhere + [(1, 8, STORE)] + elsewhere) * 4
        self.assertEqual(self.sharing(rare, step=5 * MS), ["false"])
        first, second = [(0, 0, STORE), (1, 128, LOAD)] * 30, [(1, 8, STORE), (0, 64, LOAD)] * 30
        self.assertEqual(self.sharing(first + second + first, step=5 * MS), [])

    def test_hitm_needs_no_overlap(self):
        self.assertEqual(self.sharing([(0, 0, LOAD | HITM), (1, 8, LOAD | HITM)] * 4,
                                      step=900 * MS), ["false"])
        self.assertEqual(table("line", "hitm"), [(8,)])

    def test_type_filter_keeps_the_verdict(self):
        self.sharing([(0, 0, STORE), (1, 8, LOAD)] * 5)
        for kind in "load", "store":
            self.assertEqual(table("line", "sharing", "samples", "writers", options=["-t", kind]),
                             [("false", 5, 1)])
        self.assertEqual(table("object", "writers", options=["-t", "load"]), [(None,)])

    def test_buffers_that_follow_each_other_at_one_address(self):
        with Recording() as out:
            for turn in range(20):
                out.mmap(A, AT, PAGE)
                out.sample(A, AT, STORE, phys=(turn + 1) * PAGE, tid=A + turn % 2)
        self.assertEqual(table("line", "sharing"), [])
        self.assertEqual(table("page", "moved"), [(False,)])

    def test_loads_and_stores_from_two_events(self):
        self.assertEqual(self.sharing([(0, 0, STORE), (1, 8, LOAD)] * 5, events=("ld", "st")),
                         ["false", "false"])
        self.assertEqual(table("line", "event", "samples"), [("ld", 5), ("st", 5)])

    def test_found_among_lines_that_are_forgotten(self):
        with Recording() as out:
            out.mmap(A, AT, 1 << 30)
            for i in range(210_000):
                out.sample(A, AT + 64 + 64 * i)
                if i % 1000 == 0:
                    out.sample(A, AT + i // 1000 % 2 * 8, STORE, tid=A + i // 1000 % 2)
        result = report("perf.data", "line")
        self.assertEqual([(row["sharing"], row["samples"]) for row in result["rows"]],
                         [("false", 210)])
        self.assertIn("were forgotten", result["summary"]["notes"][0])


class Facts(harness.TestCase):
    SETUP = 1

    def test_page_size_is_the_recorded_one(self):
        with Recording() as out:
            out.fact(self.SETUP, 65536, 0)
            out.mmap(A, AT, 2 * 65536)
            for offset in 0, PAGE, 65535, 65536:
                out.sample(A, AT + offset)
        self.assertEqual(table("page", "offset", "samples"), [("0x0", 3), ("0x10000", 1)])

    def test_later_additions_are_skipped(self):
        with Recording() as out:
            out.fact(self.SETUP, 16384, 0, 7, text=b"more")
            out.fact(999, 1, 2, time=out.time)
            out.sample(A, AT + 2 * PAGE)
        self.assertEqual(table("page", "address"), [(hex(AT),)])

    def test_bad_facts_are_refused(self):
        for size, version, why in (PAGE, 3, "a later perf"), (12345, 1, "page size"):
            with Recording() as out:
                out.fact(self.SETUP, size, 0, version=version)
                out.sample(A, AT)
            self.assertIn(why, run(PERF, "mem", "report", "--summary", status=1).stderr)


class Hardware(harness.TestCase):
    def test_nodes(self):
        # The numbers have a gap, and the last node has no CPU.
        with Recording(nodes={0: ("0-1", [0]), 2: ("2-3", [1]), 5: ("", [2])}) as out:
            for block, name in enumerate(("/zero", "/two", "/cxl")):
                out.mmap(A, AT * (block + 1), PAGE, name, block + 1)
                for cpu in [0] * (10 + block) + [3]:
                    out.sample(A, AT * (block + 1), phys=block * BLOCK + PAGE, cpu=cpu)
        self.assertEqual(table("node", "object", "local", "remote"),
                         [("/cxl", 0, 13), ("/two", 1, 11), ("/zero", 10, 1)])
        self.assertEqual(table("node", "cpu_node", "memory", part="matrix"),
                         [(0, {"0": 10, "2": 11, "5": 12}), (2, {"0": 1, "2": 1, "5": 1})])
        self.assertIn("Node 5 (no CPU)",
                      run(PERF, "mem", "report", "-i", "perf.data", "--by", "node").stdout)
        self.assertEqual(findings(), ["Remote memory"])
        self.assertEqual(table("phys", "phys", "node", "object_names"),
                         [(hex(2 * BLOCK), 5, ["/cxl"]), (hex(BLOCK), 2, ["/two"]),
                          ("0x0", 0, ["/zero"])])
        self.assertEqual(table("phys", "size", "node", "object_names",
                               options=["--granularity", "1G"]),
                         [(1 << 30, None, ["/cxl", "/two", "/zero"])])

    def conflicts(self, places, phys=True):
        caches = [(1, "Data", 64, 8, "0"), (1, "Instruction", 64, 8, "0"),
                  (2, "Unified", 1024, 16, "0"), (3, "Unified", 1536, 16, "0")]
        with Recording(caches=caches) as out:
            out.mmap(A, AT, 1 << 30)
            for place in places:
                out.sample(A, AT + place, phys=phys and BLOCK + place)
        return [row[:2] for row in table("set", "cache", "set", "conflict") if row[2]]

    def test_sets(self):
        rng = random.Random(1)
        scattered = [rng.randrange(1 << 30) for _ in range(4000)]
        self.assertEqual(self.conflicts(scattered), [])
        self.assertEqual(self.conflicts(scattered + [128] * 4000), [])
        self.assertEqual(self.conflicts([128 + i % 8 * PAGE for i in range(4000)]), [])
        self.assertEqual(self.conflicts([128 + i % 9 * PAGE for i in range(4000)]), [("L1d", 2)])
        self.assertEqual(findings(), ["Cache conflicts"])

        one_colour = [PAGE + i % 24 * 16 * PAGE for i in range(4000)]
        self.assertEqual(self.conflicts(one_colour), [("L1d", 0), ("L2", 64)])
        self.assertEqual(table("set", "cache", "colour", "colours", "load", part="colours")[0],
                         ("L2", 1, 16, 16))
        self.assertIn("L3 are approximate", report("perf.data", "set")["summary"]["notes"][0])
        self.assertEqual(self.conflicts(one_colour, phys=False), [("L1d", 0)])

    def test_missing_fields_name_the_option(self):
        for view, without, remedy in [
            ("phys", synthetic.PHYS_ADDR, "--phys-data"), ("node", synthetic.CPU, "--sample-cpu"),
            ("line", synthetic.TIME, "--timestamp"), ("channel", 0, "--dram-map"),
            ("node", 0, "no NUMA topology"), ("set", 0, "geometry"),
        ]:
            with Recording(without=without) as out:
                out.sample(A, AT, phys=PAGE)
            done = run(PERF, "mem", "report", "-i", "perf.data", "--by", view, status=1)
            self.assertIn(remedy, done.stderr)


if __name__ == "__main__":
    harness.main()
