# SPDX-License-Identifier: GPL-2.0
"""One finding for each data structure: its name, its lines and its remedies. And --source.

The lines that a report should name are marked by comments in the workloads.
"""

import functools
import json
import os
import random
import re
import shutil
import struct
from pathlib import Path

import harness
from harness import PERF, SCRATCH, WORKLOADS, needs_root, report, run, workload
from phases import TimerWithBases
from report_bounds import HEAP, HEAP_SAMPLES, leb128
from report_habits import at_terminal
from synthetic import BLOCK, EXEC, KERNEL, LOAD, PAGE, RAM, READ, SHARED, STORE, Recording
from verdict import IN_FAULT, IN_KERNEL, OVERWRITTEN, PAGE_SIZE, PID, STALLED, M, Timer

SOURCE = SCRATCH / "built" / "causes.cpp"
HEAP_FILE, HEAP_STACKS = 34, 35


@functools.cache
def causes():
    SOURCE.parent.mkdir()
    shutil.copy2(WORKLOADS / SOURCE.name, SOURCE)
    run("g++", "-O2", "-g", "-Wall", "-Werror", SOURCE, "-o", SCRATCH / "causes")
    return SCRATCH / "causes"


def marked(mark, path=SOURCE):
    """The name and the text of the line that has this comment."""
    (number, text), = ((i, line) for i, line in enumerate(path.read_text().splitlines(), 1)
                       if re.search(f"/[/*] {mark}", line))
    return f"{path.name}:{number}", text.strip()


def record(*command, options=("--heap",), data="perf.data", **settings):
    run(PERF, "mem", "record", "-q", "-o", data, *options, "--", "env",
        *(f"{name}={value}" for name, value in settings.items()), *command)
    return data


def set_dram(data, latency=100, line=1):
    """Has DRAM measured with these nanoseconds. A real figure depends on what else is running."""
    speed = as_json(data, "--summary")["summary"]["memory_speed"]
    rates = [speed[level]["bytes_per_second"] for level in ("l1", "l2", "l3", "dram")]
    whole = bytearray(Path(data).read_bytes())
    struct.pack_into("5Q", whole, whole.index(struct.pack("4Q", *rates)) - 8,
                     int(1000 * latency), *rates[:3], int(64e9 / line))
    Path(data).write_bytes(whole)
    return data


@functools.cache
def depot(*options):
    return set_dram(record(causes(), "depot", options=options,
                           data=SCRATCH / f"depot{''.join(options)}.data"))


def text(data, *options, status=0):
    return run(PERF, "mem", "report", "-i", data, *options, status=status)


def as_json(data, *options):
    return json.loads(text(data, *options, "--format", "json").stdout)


def findings(data="perf.data", *options):
    return as_json(data, "--summary", *options)["summary"]["finding_details"]


def remedies(finding):
    return {remedy["kind"]: remedy["text"] for remedy in finding["remedies"]}


def rows_if_any(data, *options):
    done = text(data, *options, "--format", "json", status=None)
    return [] if done.returncode else json.loads(done.stdout)["rows"]


def load_in(out, statement, nth=-1):
    """Maps a library with this C statement as loop.c:2, and returns where its nth load is."""
    Path("loop.c").write_text(f"long loop(long *a, int *b, long n) {{ long sum = 0;\n{statement}\n"
                              "return sum; }\n")
    library = Path("loop.so").resolve()
    run("gcc", "-O1", "-g", "-shared", "-nostdlib", "loop.c", "-o", library)
    out.mmap(PID, 1 << 32, 4 * PAGE, str(library), prot=READ | EXEC)
    listing = run("objdump", "-d", "--no-show-raw-insn", library).stdout
    loads = re.findall(r"(\w+):\t(?:mov|add) +\(", listing)
    return (1 << 32) + int(loads[nth], 16)


def add_to_heap(out, kind, *entry):
    out.fact(kind, len(entry), time=out.time + out.step, text=b"".join(map(leb128, entry)))


def on_two_nodes():
    """Two processes use files whose long names differ only in the middle."""
    rng = random.Random(1)
    with Recording("nodes.data", nodes={0: ("0", [1]), 1: ("1", [2])}) as out:
        for file in range(1, 9):
            for pid in 100, 101:
                out.mmap(pid, file << 24, 4 * PAGE, f"/{'long/' * 20}{file}/{'name' * 9}", file,
                         flags=SHARED)
        for _ in range(2000):
            file, cpu, offset = rng.randint(1, 8), rng.randrange(2), rng.randrange(4) * 4160
            out.sample(100 + cpu, (file << 24) + offset, cpu=cpu,
                       phys=(1 + file % 2) * BLOCK + (file << 21) + offset)
        for addr in 0xffff888000001000, 0xffffc90000001000:
            out.sample(100, addr, ip=0xffffffff81000000, mode=KERNEL)
    return "nodes.data"


class Summary(harness.TestCase):
    def test_each_structure_has_its_name_its_line_and_its_remedy(self):
        for options in ("--heap",), ():
            # Where the host makes the set-up's page faults slow, they are a finding too.
            found = {each["variable"]: each for each in findings(depot(*options, "-U"))}
            for name, kind, remedy in (("shelves", "scattered_blocks", "flatten"),
                                       ("parcels", "stride", "split"),
                                       ("prices", "indirect", "prefetch")):
                with self.subTest(name, options=options):
                    finding = found[f"depot.{name}"]
                    self.assertEqual((finding["kind"], finding["remedies"][0]["kind"]),
                                     (kind, remedy))
                    self.assertIn(marked(f"uses {name}"),
                                  [(line["source"], line["text"]) for line in finding["lines"]])
                    if options:
                        self.assertIn(marked(f"makes {name}")[0], finding["data"])
            self.assertIn("depot.picks at " + marked("uses prices")[0],
                          found["depot.prices"]["cause"])

    def test_no_time_counts_twice(self):
        total = as_json(depot("--heap"), "--summary")["summary"]
        self.assertLessEqual(sum(each["share"] for each in total["finding_details"]),
                             total["memory_bound_percent"] + (total["time"]["faults"] or 0) + 0.01)

    def test_it_fits_one_screen(self):
        for columns in 60, 80, 120:
            lines = at_terminal("mem", "report", "-i", depot(), "--summary", columns=columns)
            self.assertLessEqual(len(lines), 50)
            self.assertLessEqual(max(map(len, lines)), columns)
            self.assertRegex("\n".join(lines), r"\n1\. +\d+% +depot\.")
            self.assertNotIn("Objects", lines)
        self.assertRegex(text(depot(), "--details").stdout, r"(?s)\nObjects\n.*\nSamples ")

    def test_rows_have_the_variable(self):
        sites = {row["variable"]: row["source"] for row in report(depot("--heap"), "alloc")["rows"]
                 if row["samples"]}
        for name in "shelves", "parcels", "prices":
            self.assertEqual(sites[f"depot.{name}"], marked(f"makes {name}")[0])
        self.assertLessEqual({"depot.parcels", "depot.prices"},
                             {row["variable"] for row in report(depot(), "object")["rows"]})

    def test_no_two_rows_print_alike_and_no_name_is_cut(self):
        views = text(depot(), "--by", "?", status=None).stderr.split("one of:")[1].split()
        self.assertIn("stack", views)
        Path("map.json").write_text('{"channel": {"interleave": 256, "ways": 3}}')
        inputs = depot("--heap", "-g"), on_two_nodes()
        for view in views:
            options = "--by", view, "--top", "60", "--dram-map", "map.json"
            data, rows = max(((data, rows_if_any(data, *options)) for data in inputs),
                             key=lambda pair: len(pair[1]))
            for columns in 80, 120:
                with self.subTest(view, columns=columns):
                    self.assertGreater(len(rows), 1, "Give this view an input.")
                    lines = at_terminal("mem", "report", "-i", data, *options, columns=columns)
                    self.assertLessEqual(max(map(len, lines)), columns)
                    table = re.split("Page colours|\nChannels\n", "\n".join(lines))[0] + "\n"
                    printed = re.findall(r"^(?=.{6}\S  ) {2,6}[\d.e-]+%?  .*\n(?: {6}\S.*\n)*",
                                         table, re.M)
                    self.assertEqual(len(printed), len(rows))
                    # Shares and seconds do not tell which row is which.
                    names = {re.sub(r"\s[\d.e-]+%|\s\d+\.\d+(?=\s)|\s", "", row) for row in printed}
                    self.assertEqual(len(names), len(rows))
                    for row, shown in zip(rows, printed):
                        name = row.get({"field": "field", "phase": "variable"}.get(view, "source"))
                        self.assertIn((name or "").replace(" ", ""), "".join(shown.split()))

    def test_each_site_has_a_label_of_its_own(self):
        Path("zip.c").write_text("#include <stdlib.h>\n#include <zlib.h>\nint main(void)\n"
                                 "{ for (int i = 0; i < 3000; i++) { z_stream s = {};\n"
                                 "deflateInit(&s, 6); deflateEnd(&s); } }\n")
        run("gcc", "-O2", "zip.c", "-lz", "-o", "zip")
        for data, alike in (record("./zip"), r"zip\+|libz"), (depot("--heap"), r"\(nodes\)"):
            labels = [row["label"] for row in report(data, "alloc", "--top", "0")["rows"]]
            self.assertEqual(sorted(set(labels)), sorted(labels))
            self.assertRegex(" ".join(labels), alike)

    def test_a_line_is_one_row_over_all_arenas(self):
        with Recording() as out:
            for arena in range(1, 301):
                out.mmap(100, arena << 24, PAGE)
                out.sample(100, arena << 24)
        self.assertEqual([row["samples"] for row in report("perf.data", "code")["rows"]], [300])

    def test_ibs_shares_are_of_the_accesses(self):
        with Recording(events=("ibs_op//",)) as out:
            out.mmap(100, 1 << 28, 1 << 28)
            for i in range(400):
                out.sample(100, (1 << 28) + i ** 3 % (1 << 22) * 64, LOAD | RAM, weight=300)
                out.sample(100, 0, source=1)
        self.assertEqual([each["share"] for each in findings()], [100])

    def test_no_small_structure_stands_for_forty(self):
        rng = random.Random(1)
        with Recording(events=("ibs_op//",)) as out:
            for file in range(1, 41):
                out.mmap(100, file << 28, 1 << 28, f"/table{file}", file)
            for i in range(4000):
                out.sample(100, (1 + i % 40 << 28) + rng.randrange(1 << 22) * 64, LOAD | RAM,
                           weight=300)
        self.assertEqual([(each["share"], each["data"]) for each in findings()],
                         [(100, "many small structures of at most 2.5% each")])

    def test_the_nodes_of_one_chase_are_one_structure(self):
        for loop, shares in (("while ((n = a[n])) sum += n;", [96]),
                             ("while (n--) sum += a[b[n]];", [64, 32])):
            with Timer() as out:
                ip = load_in(out, loop)
                out.fact(HEAP, 0)
                out.fact(HEAP_FILE, 1, ip, pid=PID, time=out.time + 1)
                # Two stacks: one is in loop(), and the other in code with no name.
                add_to_heap(out, HEAP_STACKS, 1, 0, 1, ip % (1 << 32))
                add_to_heap(out, HEAP_STACKS, 2, 0, 1, 8)
                tables = out.table(256 * M), out.table(256 * M)
                for stack in (1, 1, 2) * 200:
                    table = tables[stack - 1]
                    add_to_heap(out, HEAP_SAMPLES, out.time + out.step, PID, PID, 1, stack,
                                table.start, 256 * M)
                    out.read(table, ip=ip)
            self.assertEqual([round(each["share"]) for each in findings()], shares)
            self.assertEqual("1 more line" in findings()[0]["data"], len(shares) == 1)

    def test_equal_remedies_are_said_once(self):
        with Timer() as out:
            ip = load_in(out, "while (n--) sum += a[b[n]];")
            for name in "/orders", "/prices":
                out.read(out.table(256 * M, name=name, ino=len(name) + out.nr_tables), 500, ip=ip)
        first, second = findings()
        self.assertEqual(first["remedies"], second["remedies"])
        shown = text("perf.data", "--summary").stdout
        self.assertEqual(re.findall("-> .*", shown.partition("\n2. ")[2]), ["-> As for finding 1."])

    def test_ties_fall_the_same_way_in_each_report(self):
        with Timer() as out:
            ip = load_in(out, "while (n--) sum += a[b[n]];")
            tables = [out.table(64 * M, name=f"/table{i}", ino=1 + i) for i in range(50)]
            for table in tables * 40:
                out.read(table, ip=ip)
        for options in ("--format", "html"), ("--by", "phase"):
            self.assertEqual(len({text("perf.data", *options).stdout for _ in range(4)}), 1)

    def test_an_index_into_any_of_many_blocks_is_into_all_of_them(self):
        for blocks, threads, level in ((4, 1, "l2"), (64, 1, "l3"), (16384, 1, "dram"),
                                       (4, 8, "l2"), (64, 8, "l3")):
            with TimerWithBases() as out:
                ip = load_in(out, "while (n--) sum += a[b[n]];")
                out.fact(HEAP, 0)
                out.fact(HEAP_FILE, 1, ip, pid=PID, time=out.time + 1)
                add_to_heap(out, HEAP_STACKS, 1, 0, 1, ip % (1 << 32))
                starts = out.table(1024 * M)[::8192][:blocks]
                for i, start in enumerate(out.rng.choices(starts, k=500)):
                    tid = PID + i % threads
                    add_to_heap(out, HEAP_SAMPLES, out.time + out.step, PID, tid, 1, 1, start,
                                65536)
                    out.sample(PID, 0, OVERWRITTEN, ip, start, tid=tid)
            self.assertGreater(as_json("perf.data", "--summary")["summary"]["time"][level], 60)

    def test_each_of_several_walks_has_time_for_its_own_lines(self):
        def footprint(loop):
            with Timer() as out:
                ip = load_in(out, loop)
                out.read(out.table(4096 * M), 100, ip=ip)
            return report("perf.data", "object")["rows"][0]["footprint"]

        self.assertAlmostEqual(footprint("do n = a[n], sum = a[sum]; while (n != sum);") /
                               footprint("while ((n = a[n])) sum += n;"), 2, delta=0.1)

    def test_time_with_no_address_still_has_its_line(self):
        for lost in 500, 50:
            with Timer() as out:
                ip = load_in(out, "while ((n = a[n])) sum += n;")
                out.idle(lost, LOAD | OVERWRITTEN, ip=ip)
                out.read(out.table(PAGE), 500)
            shown = " ".join(text("perf.data", "--summary").stdout.split())
            self.assertEqual("Loads with no address take 50% of the time, most of all at loop.c:2"
                             in shown, lost == 500)

    def test_a_long_line_is_wrapped_and_not_cut(self):
        lines = at_terminal("mem", "report", "-i", depot(), "--summary", columns=80)
        self.assertIn(" ".join(marked("uses shelves")), " ".join(" ".join(lines).split()))

    def test_the_next_step_is_no_line_that_only_allocates(self):
        shown = text(record(causes(), "append"), "--summary").stdout
        self.assertIn("from  " + marked("makes log")[0], shown)
        self.assertNotIn("--source " + marked("makes log")[0], shown)

    def test_small_findings_get_one_line(self):
        with Timer() as out:
            ip = load_in(out, "while (n--) sum += a[b[n]];")
            out.read(out.table(256 * M), 130, ip=ip)
            out.idle(870)
        shown = " ".join(text("perf.data", "--summary").stdout.split())
        self.assertNotIn("->", shown)
        self.assertRegex(shown, "Only small ones, .* is 12%, most at loop.c:2")
        self.assertIn("prefetch", text("perf.data", "--details").stdout)

    def test_half_of_the_time_is_not_called_small(self):
        with Timer() as out:
            for address in out.table(256 * M)[:500 * 512:512]:
                out.sample(PID, address, STORE | STALLED | IN_FAULT, mode=KERNEL, ip=1 << 63)
            out.idle(500)
        self.assertIn("The largest is what can be saved of page faults that take 50%",
                      " ".join(text("perf.data", "--summary").stdout.split()))

    def test_fortran_arrays_have_their_names(self):
        Path("m.f90").write_text("""module grid
              real(8), allocatable :: heat(:, :)
            contains
              subroutine grid_allocate(n)
                allocate(heat(n, n), stat=i)
              end subroutine
            end module
            use grid
            call grid_allocate(2000)
            heat = 1
            end""")
        run("gfortran", "-g", "m.f90", "-o", "m")
        row = report(record("./m"), "alloc")["rows"][0]
        self.assertEqual((row["variable"], row["label"]), ("heat", "m.f90:5 grid_allocate"))

    def test_the_linkers_stubs_need_no_debug_info(self):
        Path("stubs.c").write_text("int nothing(void);\nint main(void)\n"
                                   "{ for (int i = 0; i < 100000000; i++) nothing(); }\n")
        Path("nothing.c").write_text("int nothing(void) { return 0; }\n")
        run("gcc", "-O2", "-g", "-shared", "nothing.c", "-o", "nothing.so")
        run("gcc", "-O2", "-g", "stubs.c", "./nothing.so", "-o", "stubs")
        self.assertNotIn("ipa-icf", text(record("./stubs", options=()), "--details").stdout)


class Prefetch(harness.TestCase):
    def first(self, name):
        return next(each for each in findings(set_dram(record(causes(), name)))
                    if each["kind"] == "indirect")

    def on_machine(self, latency, line):
        """The finding of perf.data, had DRAM been measured with these nanoseconds."""
        set_dram("perf.data", latency, line)
        return next(each for each in findings("perf.data", "--caches", "32K,1M,2M")
                    if each["kind"] == "indirect")

    def test_it_goes_by_the_time_of_an_iteration(self):
        said = run(PERF, "mem", "record", "-q", "-o", "perf.data", causes(), "prices").stdout
        cause = self.on_machine(100, 0.01)["cause"]
        time = float(re.search(r"An iteration takes (\S+) ns", cause)[1])
        self.assertAlmostEqual(time / (float(said) / 2 ** 20), 1, delta=0.5)
        # With no waits it would still take a 30th of that time, but never less than a line does.
        for latency, line, distances in ((2 * time, 0.01, "4|8|16|32|64"),
                                         (200 * time, 0.01, "128"), (20 * time, 3 * time, "8")):
            self.assertRegex(remedies(self.on_machine(latency, line))["prefetch"],
                             f"At {marked('uses prices')[0]}, read the index ({distances}) it")

        overlapped = self.on_machine(100, time / 1.5)
        self.assertIn("overlaps the misses already", overlapped["cause"])
        self.assertEqual(overlapped["remedies"][0]["kind"], "sort")
        self.assertNotIn("prefetch", remedies(overlapped))

    def test_all_that_one_index_leads_to(self):
        self.assertRegex(remedies(self.first("twice"))["prefetch"], "that of (net|tax) too")

    def test_not_where_the_misses_are_spread_over_many_loops(self):
        self.assertLessEqual(set(remedies(self.first("parts"))), {"huge_pages"})

    def test_a_loop_of_unknown_length_may_be_short(self):
        with Timer() as out:
            ip = load_in(out, "while (n--) sum += a[b[n]];")
            out.read(out.table(256 * M), 500, ip=ip)
        self.assertIn("If the loop is shorter", remedies(findings()[0])["prefetch"])

    def test_not_twice(self):
        for found in findings(set_dram(record(causes(), "prefetched"))):
            self.assertNotIn("prefetch", remedies(found))


class Remedies(harness.TestCase):
    def of_kind(self, kind, name):
        return next(each for each in findings(record(causes(), name)) if each["kind"] == kind)

    def test_a_walk_down_columns(self):
        found = self.of_kind("stride", "columns")
        self.assertEqual(list(remedies(found)), ["interchange", "tile"])
        self.assertIn("steps by 8016 bytes", found["cause"])
        self.assertEqual(found["lines"][0]["source"], marked("uses column")[0])

    def test_a_chase_leads_with_what_needs_no_knowledge_of_the_next_walk(self):
        with Timer() as out:
            ip = load_in(out, "while ((n = a[n])) sum += n;")
            out.read(out.table(256 * M), 500, ip=ip)
        found, = findings()
        self.assertEqual((found["kind"], list(remedies(found))[:2]),
                         ("chase", ["flatten", "prefetch"]))
        self.assertRegex(remedies(found)["prefetch"], "^Only if .*__builtin_prefetch")

    def test_lookups_that_end_in_a_library(self):
        code = ('#line 99 "/go/src/internal/bytealg/compare_amd64.s"\nsum = *a;\n'
                '#line 3 "loop.c"\nif (sum) sum = a[n];')
        for own, expected in (200, ["sort", "huge_pages"]), (0, ["huge_pages"]):
            with Timer() as out:
                compare, last = (load_in(out, code, nth) for nth in (0, -1))
                table = out.table(256 * M, name="/dev/shm/db", ino=1, flags=SHARED)
                out.read(table, 300, ip=compare)
                out.read(table, own, ip=last)
            found, = findings()
            self.assertEqual(found["lines"][0]["source"], "compare_amd64.s:99")
            self.assertEqual(list(remedies(found)), expected)

    def test_faults_within_a_system_call(self):
        for page, expected in (PAGE, ["Use less of it."]), (2 * M, []):
            with TimerWithBases() as out:
                table = out.table(256 * M)
                for i in range(500):
                    if i % 20 == 0:
                        out.fact(PAGE_SIZE, table.start, page, pid=PID, time=out.time + out.step)
                    out.sample(PID, 0, IN_KERNEL | IN_FAULT, 1 << 63, table.start, KERNEL)
            self.assertEqual([remedies(each)["populate"] for each in findings()], expected)

    def test_misses_in_the_allocator(self):
        found = next(each for each in findings(record(causes(), "blocks", options=()))
                     if each["kind"] == "allocator")
        self.assertEqual(list(remedies(found)), ["pool", "allocator"])

    @needs_root
    def test_the_kernels_copies(self):
        found = self.of_kind("kernel_copy", "read")
        self.assertIn(marked("makes prices")[0], found["data"])
        self.assertIn("mmap()", found["remedies"][0]["text"])

    @needs_root
    def test_huge_pages_do_not_lead_for_a_first_touch(self):
        for found in findings(record(causes(), "fresh", options=())):
            self.assertEqual((found["kind"], found["remedies"][0]["kind"]),
                             ("page_faults", "populate"))
            break
        else:
            self.assertIn("[always]",
                          Path("/sys/kernel/mm/transparent_hugepage/enabled").read_text())

    def test_a_packaged_program_is_not_to_be_edited(self):
        def advice(program):
            symbols = run("nm", "-D", program).stdout
            function = int(re.search(r"(\w+) T hash_search\b", symbols)[1], 16)
            rng = random.Random(1)
            with Recording() as out:
                out.mmap(100, 1 << 32, 1 << 21, program, prot=READ | EXEC)
                out.mmap(100, 1 << 28, 1 << 28)
                for _ in range(400):
                    out.sample(100, (1 << 28) + rng.randrange(1 << 22) * 64, LOAD | RAM,
                               ip=(1 << 32) + function)
            return set(remedies(findings()[0]))

        self.assertLessEqual({"prefetch", "sort"},
                             advice(shutil.copy("/usr/bin/bash", os.getcwd())))
        self.assertFalse({"prefetch", "sort"} & advice("/usr/bin/bash"))

    def test_huge_pages_are_switched_on_in_the_allocators_way(self):
        def advice(**settings):
            found = findings(record(causes(), "prices", options=(), **settings))
            return "".join(remedies(each).get("huge_pages", "") for each in found)

        if "[madvise]" not in Path("/sys/kernel/mm/transparent_hugepage/enabled").read_text():
            self.assertNotIn("Run with", advice().replace("enabled'. Run with", ""))
            return
        self.assertIn("GLIBC_TUNABLES=glibc.malloc.hugetlb=1", advice())
        self.assertIn("MALLOC_CONF=thp:always", advice(LD_PRELOAD="libjemalloc.so.2"))
        # The second variable comes after a byte that is not ASCII.
        self.assertNotIn("GLIBC", advice(A="é", GLIBC_TUNABLES="glibc.malloc.hugetlb=1"))

    @needs_root
    def test_memory_that_the_allocator_gives_back(self):
        for preload, word in ("", "MALLOC_TRIM_THRESHOLD_"), ("libjemalloc.so.2", "MALLOC_CONF"):
            with self.subTest(preload):
                found = findings(record(causes(), "scratch", options=(), LD_PRELOAD=preload))[0]
                self.assertEqual(found["remedies"][0]["kind"], "keep_memory")
                settings = dict(re.findall(r"(\w+)=(\S+?)\.?(?: |$)", found["remedies"][0]["text"]))
                self.assertIn(word, settings)
                record(causes(), "scratch", options=(), LD_PRELOAD=preload, **settings)
                self.assertLess(sum(each["share"] for each in findings()
                                    if each["kind"] == "page_faults"), found["share"] / 2)

    def test_a_buffer_that_is_copied_at_each_append(self):
        found = findings(record(causes(), "append"))[0]
        self.assertEqual((found["kind"], found["variable"]), ("regrowth", "log"))
        self.assertIn(marked("makes log")[0], found["data"])
        self.assertIn("reserve()", remedies(found)["grow"])

    def test_a_load_of_two_stores(self):
        found = findings(record(causes(), "halves"))[0]
        self.assertEqual((found["kind"], found["lines"][0]["source"]),
                         ("store_forwarding", marked("uses pair")[0]))

    def test_sharing(self):
        program = workload("neighbours")
        self.assertRegex(remedies(findings(record(program, "slots"))[0])["align"], "aligned_alloc")
        self.assertEqual(list(remedies(findings(record(program, "references"))[0])), ["borrow"])
        found = findings(record(program, "rand", options=("--call-graph", "dwarf,512")))[0]
        self.assertIn("rand_r", found["text"])
        self.assertEqual(found["lines"][0]["source"],
                         marked("calls rand", WORKLOADS / "neighbours.c")[0])


class Source(harness.TestCase):
    def hottest(self, *options):
        return max(as_json(depot(), "--source", *options)["rows"], key=lambda row: row["samples"])

    def test_a_function_or_a_line(self):
        for mark, function in ("shelves", "find_shelves"), ("prices", "price"):
            line, words = marked(f"uses {mark}")
            for what in function, line:
                row = self.hottest(what)
                self.assertEqual((row["source"], row["text"].strip(), row["data"].split()[0]),
                                 (line, words, f"depot.{mark}"))
                self.assertIn(row["estimated_level"], ("l3", "dram"))
        self.assertIn("stl_tree.h", str(self.hottest("find_shelves")["parts"]))

    def test_lines_come_in_order_with_their_own_text(self):
        rows = as_json(depot(), "--source", marked("uses parcels")[0])["rows"]
        first = rows[0]["line"]
        self.assertEqual([row["text"] for row in rows],
                         SOURCE.read_text().splitlines()[first - 1:first + 20])

    def test_the_name_of_the_data_leaves_room_for_the_text(self):
        line, words = marked("uses parcels")
        shown = "\n".join(at_terminal("mem", "report", "-i", depot(), "--source", line, columns=80))
        self.assertRegex(shown, re.escape(words) + r"\n +\^ depot.parcels\n")

    def test_instructions(self):
        row = self.hottest("weigh", "--instructions")
        self.assertAlmostEqual(sum(part["share"] for part in row["parts"]), row["share"], delta=0.1)
        part = max(row["parts"], key=lambda part: part["share"])
        listing = run("objdump", "-d", "--no-show-raw-insn", causes()).stdout
        self.assertRegex(listing, rf" {part['ip'][2:]}:\s+{part['instruction'][:3]}")

    def test_what_is_not_there(self):
        self.assertIn("No sample", text(depot(), "--source", "nowhere", status=1).stderr)
        self.assertIn("No sample", text(depot(), "--source", "auses.cpp:60", status=1).stderr)

    def test_a_function_with_samples_but_no_lines(self):
        run("strip", "--strip-debug", causes(), "-o", "bare")
        said = text(record("./bare", "halves", options=("-N",)), "--source", "read_whole",
                    status=1)
        self.assertRegex(said.stderr, "has samples, but no source lines: .*bare has no debug info")

    def assert_no_text(self, why, *options):
        for shown in (text(depot(), "--source", "weigh", *options).stdout,
                      text(depot(), "--summary", *options).stdout):
            self.assertNotIn("parcel.weight;", shown)
            self.assertIn(why, " ".join(shown.split()))

    def test_source_that_has_moved_or_changed(self):
        depot()
        SOURCE.parent.rename("moved")
        self.addCleanup(Path("moved").resolve().rename, SOURCE.parent)
        self.assert_no_text("causes.cpp is missing")
        row = self.hottest("weigh", "--source-path", "none:moved")
        self.assertIn("parcel.weight;", row["text"])
        os.mkdir("edited")
        Path("edited/causes.cpp").write_text("\n" + Path("moved/causes.cpp").read_text())
        self.assert_no_text("is newer than", "--source-path", "edited")

    def test_a_page_has_only_the_hot_lines(self):
        page = text(depot(), "--format", "html").stdout
        self.assertIn("parcel.weight;", page)
        self.assertNotIn("long sum = 0", page)
        self.assertNotIn("parcel.weight;", text(depot(), "--format", "html", "--no-source").stdout)


if __name__ == "__main__":
    harness.main()
