# SPDX-License-Identifier: GPL-2.0
"""Which objects a program's anonymous memory turns into. Each has a known number of faults."""

import collections
import gzip
import random
import subprocess

import harness
import mappings
from harness import PERF, needs_root, report, run, workload
from synthetic import PAGE, SHARED, Recording

AT, PID = 0x10000000, 5000001
FAULTS = "-e", "minor-faults:u", "-c", 1
UNMAP, REMAP, DOUBT, TRACING, THREAD_STACK, SUBVOLUME = range(16, 22)


def record(scenario, *options, perf=(PERF,)):
    run(*perf, "mem", "record", "--no-bpf-event", "-N", "-o", "perf.data", *(options or FAULTS),
        "--", workload("allocations"), scenario)


def rows(kind, least=20):
    """The objects of that kind, but for the few faults of starting up."""
    return sorted((row for row in report("perf.data", "object")["rows"]
                   if row["kind"] == kind and row["samples"] >= least),
                  key=lambda row: row["samples"])


def blocks():
    return [(row["samples"], row["size"] // PAGE, row["several_allocations"])
            for row in rows("anonymous")]


@needs_root
class Exactly(harness.TestCase):
    def test_blocks_that_follow_each_other_at_one_address(self):
        record("reuse", *FAULTS, "--phys-data")
        self.assertEqual(blocks(), [(100, 100, False), (100, 100, False), (200, 200, False)])
        self.assertEqual([row for row in report("perf.data", "page")["rows"]
                          if row["moved"] and row["kind"] == "anonymous"], [])

    def test_each_buffer_of_a_vector_is_whole(self):
        record("vector")
        self.assertEqual(blocks(), [(64 << i, 64 << i, False) for i in range(5)])

    def test_a_buffer_stays_one_object_as_it_moves(self):
        record("realloc")
        self.assertEqual(blocks(), [(300, 300, False), (500, 500, False)])


@harness.needs_unprivileged_perf
class AsOrdinaryUser(harness.TestCase):
    def test_a_range_that_is_used_again_is_called_that(self):
        record("reuse", perf=harness.unprivileged_perf())
        self.assertTrue(all(several for samples, size, several in blocks() if samples > size))
        text = run(PERF, "mem", "report", "-f", "-i", "perf.data", "--by", "object").stdout
        self.assertEqual("may hold several" in " ".join(text.split()),
                         any(row[2] for row in blocks()))

    def test_a_block_that_grows_over_a_freed_one(self):
        record("takeover", "-e", "timer", perf=harness.unprivileged_perf())
        result = report("perf.data", "code")
        users = collections.defaultdict(set)
        for row in result["rows"]:
            if (row["function"] or "").startswith("use_") and row["kind"] == "anonymous":
                users[row["object_id"]].add(row["function"])
        self.assertEqual(set.union(*users.values()), {"use_first", "use_second"})
        for row in rows("anonymous"):
            self.assertIsNot(row["several_allocations"], False)
            if len(users[row["object_id"]]) > 1:
                self.assertTrue(row["several_allocations"])

    def test_buffers_that_take_each_others_addresses(self):
        record("race", "-e", "timer", perf=harness.unprivileged_perf())
        users = collections.defaultdict(collections.Counter)
        result = report("perf.data", "code")
        for row in result["rows"]:
            if (row["function"] or "").startswith("use_") and row["object_id"]:
                users[row["object_id"]][row["function"]] += row["samples"]
        wrong = sum(count.total() - max(count.values()) for count in users.values())
        self.assertGreater(result["summary"]["samples"], 300)
        self.assertLessEqual(wrong, result["summary"]["samples"] / 100)


class Kinds(harness.TestCase):
    def test_heap_of_a_child(self):
        record("fork")
        self.assertEqual((len(rows("heap")), rows("anonymous")), (1, []))

    def assert_two_stacks(self):
        found = rows("stack", 35)
        self.assertEqual([row["object"][:13] for row in found], ["thread-stack@"] * 2)
        # Calls touch a few more, and may have touched the first before.
        for row, pages in zip(found, (40, 80)):
            self.assertAlmostEqual(row["samples"], pages + 2, delta=3)

    def test_thread_stacks(self):
        record("threads")
        self.assert_two_stacks()

    def test_thread_stacks_from_plain_perf_record(self):
        run(PERF, *mappings.RECORD, workload("allocations"), "threads")
        self.assert_two_stacks()

    def attach(self, *arguments):
        with mappings.waiting(workload("allocations"), *arguments) as process:
            subprocess.run([PERF, "mem", "record", "-q", "--no-bpf-event", "-o", "perf.data",
                            *map(str, FAULTS), "--pid", str(process.pid), "sh", "-c",
                            "echo; read line"],
                           stdin=process.stdout, stdout=process.stdin, check=True, timeout=120)

    def test_stacks_that_proc_shows_as_one(self):
        self.attach("unguarded")
        self.assertEqual([(row["samples"], row["size"] // PAGE) for row in rows("stack")],
                         [(21, 64), (22, 64), (23, 64)])

    def test_after_attaching(self):
        library = workload("allocations", "-DLIBRARY", "-shared", "-fPIC")
        self.attach("attach", library)
        self.assertEqual([row["samples"] for row in rows("binary", 1)
                          if row["object"] == str(library)], [11])
        self.assertEqual([(samples, several) for samples, _, several in blocks()], [(23, True)])
        self.assert_two_stacks()


class Replayed(harness.TestCase):
    def test_against_a_model(self):
        """Blocks come, go and move, and the kernel's record is of each merged run of them."""
        rng = random.Random(8)
        live, samples = {}, collections.Counter()

        def free_range(size):
            taken = {page for start, size in live.values() for page in range(start, start + size)}
            return rng.choice([start for start in range(200)
                               if taken.isdisjoint(range(start, start + size))])

        def announce(out, start, size):
            taken = {page for start, size in live.values() for page in range(start, start + size)}
            low, high = start, start + size
            while low - 1 in taken:
                low -= 1
            while high in taken:
                high += 1
            out.mmap(PID, AT + low * PAGE, (high - low) * PAGE)

        with Recording() as out:
            out.fact(TRACING, 1)
            for name in range(600):
                size = rng.randint(1, 6)
                if len(live) > 20:
                    old = rng.choice(list(live))
                    start, length = live[old]
                    if rng.random() < 0.5:
                        del live[old]
                        out.fact(UNMAP, AT + start * PAGE, AT + (start + length) * PAGE, pid=PID,
                                 time=out.time + 1)
                    else:
                        live[old] = free_range(size), size
                        out.fact(REMAP, AT + start * PAGE, length * PAGE,
                                 AT + live[old][0] * PAGE, size * PAGE, pid=PID, time=out.time + 1)
                        announce(out, *live[old])
                size = rng.randint(1, 6)
                if len(live) <= 20:
                    live[name] = free_range(size), size
                    announce(out, *live[name])
                for block in rng.sample(list(live), min(len(live), 3)):
                    start, length = live[block]
                    out.sample(PID, AT + (start + rng.randrange(length)) * PAGE, weight=block + 1)
                    samples[block + 1] += 1
        self.assertCountEqual([(row["latency"], row["samples"]) for row in rows("anonymous", 1)],
                              samples.items())

    def test_samples_in_doubt_are_unknown(self):
        with Recording() as out:
            out.mmap(PID, AT, 2 * PAGE)
            out.fact(DOUBT, AT, AT + PAGE, out.time + 2 * out.step, pid=PID, time=out.time + 1)
            for addr in AT, AT + PAGE, AT:
                out.sample(PID, addr)
        self.assertEqual([(row["kind"], row["samples"])
                          for row in report("perf.data", "object")["rows"]],
                         [("anonymous", 2), (None, 1)])

    def test_untraced_moves_are_an_assumption(self):
        for tracing, several, assumed in [((1,), False, False), ((0, 1), None, False),
                                          ((0, 0), None, True)]:
            with Recording() as out:
                out.fact(TRACING, *tracing)
                out.mmap(PID, AT, PAGE)
                out.sample(PID, AT)
            result = report("perf.data", "object")
            self.assertIs(result["rows"][0]["several_allocations"], several)
            self.assertEqual("mappings" in result["summary"]["assumptions"], assumed)
            for command in "report --format csv", "report --format folded":
                done = run(PERF, "mem", *command.split(), "-i", "perf.data")
                self.assertEqual(done.stderr.count("That mremap()"), assumed)
            done = run(PERF, "mem", "diff", "perf.data", "perf.data")
            self.assertEqual("Both assumed: That mremap()" in done.stdout, assumed)
            run(PERF, "mem", "report", "-i", "perf.data", "-o", "perf.pprof")
            self.assertEqual(b"Assumed: That mremap()" in gzip.open("perf.pprof").read(), assumed)

    def test_a_larger_block_or_a_neighbour(self):
        with Recording() as out:
            out.mmap(PID, AT + PAGE, PAGE)
            out.sample(PID, AT + PAGE, phys=PAGE)
            out.mmap(PID, AT, 2 * PAGE)
            out.sample(PID, AT + PAGE, phys=2 * PAGE)
        result = report("perf.data", "object")
        self.assertTrue(result["rows"][0]["several_allocations"])
        self.assertIn("munmap()", " ".join(result["summary"]["notes"]))
        self.assertFalse(report("perf.data", "page")["rows"][0]["moved"])

    def test_a_file_and_its_snapshot(self):
        """Three processes map what the kernel calls one inode. Each file is a path and a device."""
        for files, expected in [
            ((("/a/db", 0), ("/b/db", 0), ("/a/db", 0)), [(2, "uncertain"), (1, "uncertain")]),
            ((("/db", 51), ("/db", 52), ("/link", 51)), [(2, "exact"), (1, "exact")]),
        ]:
            with Recording() as out:
                for pid, (path, device) in enumerate(files, PID):
                    out.mmap(pid, AT, PAGE, path, 257, 9, dev=(0, 50), flags=SHARED)
                    if device:
                        out.fact(SUBVOLUME, AT, device, pid=pid, time=out.time + 1)
                    out.sample(pid, AT)
            self.assertEqual([(row["processes"], row["identity"])
                              for row in report("perf.data", "object")["rows"]], expected)


if __name__ == "__main__":
    harness.main()
