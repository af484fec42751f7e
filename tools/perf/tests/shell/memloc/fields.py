# SPDX-License-Identifier: GPL-2.0
"""--by type, --by field, --layout and --data-type, and the search for debug info."""

import csv
import functools
import http.server
import json
import os
import random
import re
import shutil
import struct
import subprocess
import threading
from pathlib import Path

import field_truth
import harness
import synthetic
from harness import PERF, report, run

LOCAL_RAM = synthetic.LOAD | synthetic.RAM
UPDATE = synthetic.LOAD | synthetic.STORE | synthetic.LOCKED


def named(rows):
    return {row["field_name"]: row["samples"] for row in rows if row["field"]}


def build_id(program):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", program).stdout)[1]


def accesses_in(program, function):
    """The file offsets and displacements of a function's accesses through a register."""
    code = run("objdump", "-d", "--no-show-raw-insn", f"--disassemble={function}", program).stdout
    found = re.findall(r"^ *(\w+):\t(?!.*(?:nop|lea)).*?(0x\w+)?\(%r(?!ip|sp)", code, re.M)
    return [(int(at, 16), int(displacement or "0", 16)) for at, displacement in found]


class Replay(synthetic.Recording):
    """Samples in a real program's code, at moments and on CPUs that we choose."""

    CODE, DATA, PID = 0x5000_0000, 0x7000_0000, 100

    def __init__(self, program, identity=None):
        super().__init__()
        self.build_id = bytes.fromhex(identity or build_id(program))
        self.comm(self.PID, "replay")
        self.fork(self.PID, self.PID, self.PID + 1)
        self.mmap(self.PID, self.CODE, 1 << 20, str(program), prot=synthetic.READ | synthetic.EXEC,
                  build_id=self.build_id)
        self.mmap(self.PID, self.DATA, 1 << 30)

    def access(self, at, offset, source=LOCAL_RAM, thread=0):
        self.sample(self.PID, self.DATA + offset, source, tid=self.PID + thread, cpu=thread,
                    ip=self.CODE + at)


def layouts(*flags):
    return harness.workload("layouts", *flags)


def layout(name):
    return report("perf.data", "layout", "--data-type", name)["rows"][0]


class Languages(harness.TestCase):
    def check(self, *how, expected):
        score = field_truth.score(field_truth.record(field_truth.build(*how)))
        self.assertGreater(score.samples, 300)
        self.assertGreaterEqual(score.named, 0.9, score)
        self.assertLessEqual(score.wrong, 0.01, score)
        self.assertLessEqual(expected, set(named(report("perf.data", "field")["rows"])))

    def test_c(self):
        for how in ("gcc",), ("clang", "-gdwarf-4"), ("gcc", "-flto", "-no-pie", "-fno-pie"):
            with self.subTest(how):
                self.check(*how, expected={"order.id", "book.loans", "order.corners[].y"})

    def test_cxx(self):
        self.check("g++", expected={"shop::Account.balance", "shop::Range<long int>.high"})

    def test_rust(self):
        self.check("rustc", expected={"fields::Order.visits", "fields::Node.key"})

    def test_go(self):
        self.check("go", expected={"main.Parcel.Header.Weight", "main.Order.Visits"})


class Sources(harness.TestCase):
    @harness.needs_stock
    def test_a_bare_timer_of_stock_perf_has_fields(self):
        for event in "cpu-clock", "task-clock":
            run(harness.STOCK, "record", "-o", "perf.data", "--no-bpf-event", "-e", event,
                "--", field_truth.build("gcc"))
            self.assertIn("order.id", named(report("perf.data", "field")["rows"]))

    def test_a_long_is_named_by_its_block_or_its_variable(self):
        for options, expected in ([], {"book.pages"}), (["--heap"], {"book.pages", "book.loans"}):
            run(PERF, *field_truth.RECORD, *options, "-o", "perf.data", "--", layouts(),
                "borrow", 4)
            fields = named(report("perf.data", "field")["rows"])
            self.assertEqual({name for name in fields if name.startswith("book.")}, expected)

    def test_the_kernels_code_says_nothing_of_a_page_that_faults(self):
        run(PERF, *field_truth.RECORD, "-o", "perf.data", "--", layouts(), "split", 0)
        samples = map(str.split, run(PERF, "script", "-F", "addr,ip").stdout.splitlines())
        faults = sum(addr != "0" and int(ip, 16) >> 63 for addr, ip in samples)
        if faults:
            summary = report("perf.data", "field")["summary"]
            # The few faults on global variables have the variable's type.
            self.assertAlmostEqual(summary["without_type"]["page_fault"], faults, delta=faults / 20)
        else:
            self.assertNotEqual(os.geteuid(), 0, "only root is sure to sample the kernel")

    def test_btf_gives_the_fields_of_parameters(self):
        program = Path(shutil.copy(layouts("-gbtf"), ".")).resolve()
        run("objcopy", "-R", ".debug_*", program)
        with Replay(program) as replay:
            for at, displacement in accesses_in(program, "reorder"):
                replay.access(at, displacement)
        self.assertEqual(set(named(report("perf.data", "field")["rows"])),
                         {"account.id", "account.balance", "account.limit"})

    def test_an_address_that_the_type_rules_out_has_none(self):
        with Replay(layouts()) as replay:
            replay.access(accesses_in(layouts(), "count_hits")[0][0], 3)
        summary = report("perf.data", "field")["summary"]
        self.assertEqual((summary["with_type"], summary["without_type"]), (0, {"doubtful": 1}))

    def test_bit_fields_unions_and_choices(self):
        Path("parts.c").write_text("""struct node {
                struct node *left, *right; unsigned red : 1, dead : 1;
                union { long number; double real; }; };
            void kill(struct node *node) { node->dead = 1; }
            long number(struct node *node) { return node->number; }
            void *child(struct node *node, int key) { return key < 7 ? node->left : node->right; }
            long beyond(struct node *node) { return ((long *)node)[4]; }""")
        expected = {"kill": {"node.dead": 1}, "number": {"node.number|real": 1},
                    "child": {"node.left|right": 1}, "beyond": {}}
        for version in 4, 5:
            run("clang", "-O2", f"-gdwarf-{version}", "-shared", "-Wl,--build-id", "parts.c")
            for function, fields in expected.items():
                with Replay(Path("a.out").resolve()) as replay:
                    replay.access(*accesses_in("a.out", function)[0])
                self.assertEqual(named(report("perf.data", "field")["rows"]), fields)

    def test_code_that_two_functions_share_has_no_type(self):
        Path("twins.cpp").write_text("""struct Cat { long age, lives; };
            struct Car { long wheels, seats; };
            long lives(Cat *cat) { return cat->lives; }
            long seats(Car *car) { return car->seats; }""")
        for folding, expected in ("none", {"Cat.lives": 1}), ("all", {}):
            run("clang++", "-O2", "-g", "-shared", "-ffunction-sections", "-fuse-ld=gold",
                f"-Wl,--icf={folding},--build-id", "twins.cpp", "-o", "twins")
            symbol = re.search(r"(\w+) T _Z5lives", run("nm", "twins").stdout)
            with Replay(Path("twins").resolve()) as replay:
                replay.access(int(symbol[1], 16), 8)
            self.assertEqual(named(report("perf.data", "field")["rows"]), expected)

    def fields_of(self, function):
        symbol = re.search(rf"(\w+) T {function}\n", run("nm", "twins").stdout)
        code = run("objdump", "-dF", f"--start-address=0x{symbol[1]}", "twins").stdout
        with Replay(Path("twins").resolve()) as replay:
            replay.access(int(re.search(r"File Offset: (\w+)", code)[1], 16), 0)
        return named(report("perf.data", "field")["rows"])

    def test_folded_c_functions_have_no_type_and_aliases_keep_theirs(self):
        Path("cat.c").write_text("""struct cat { long age, lives; };
            long lives(struct cat *cat) { return cat->lives; }
            long age(struct cat *cat) { return cat->age; }
            long __age(struct cat *cat) __attribute__((alias("age")));""")
        Path("car.c").write_text("""struct car { long wheels, seats; };
            long seats(struct car *car) { return car->seats; }""")
        for compiler, linker in ("gcc", "gold"), ("clang", "gold"), ("clang", "lld"):
            with self.subTest(compiler=compiler, linker=linker):
                run(compiler, "-O2", "-g", "-shared", "-ffunction-sections", f"-fuse-ld={linker}",
                    "-fno-asynchronous-unwind-tables", "-Wl,--icf=all,--build-id", "cat.c", "car.c",
                    "-o", "twins")
                self.assertRegex(run("nm", "twins").stdout, r"(?s)(\w{16}) T lives.*\1 T seats")
                self.assertEqual(self.fields_of("__age"), {"cat.age": 1})
                self.assertEqual(self.fields_of("seats"), {})

    def test_folded_functions_without_debug_info(self):
        Path("cat.c").write_text("""struct cat { long age, lives; };
            long lives(struct cat *cat) { return cat->lives; }
            long age(struct cat *cat) { return cat->age; }""")
        Path("car.c").write_text("long seats(long *car) { return car[1]; }")
        gcc = "gcc", "-O2", "-ffunction-sections", "-fno-asynchronous-unwind-tables"
        run(*gcc, "-c", "car.c")
        for debug in "-g", "-g0":
            run(*gcc, debug, "-shared", "-fuse-ld=gold", "-Wl,--icf=all,--build-id", "cat.c",
                "car.o", "-o", "twins")
            for function, shown in [("seats", r"lives \(or seats\)|seats \(or lives\)"),
                                    ("age", "age")]:
                self.assertEqual(bool(self.fields_of(function)), (function, debug) == ("age", "-g"))
                for view in "function", "code":
                    self.assertEqual(report("perf.data", view)["rows"][0]["folded"],
                                     function == "seats")
                    text = run(PERF, "mem", "report", "-i", "perf.data", "--by", view).stdout
                    self.assertRegex(text, f"  ({shown})\n")

    def test_folded_overloads_and_reserved_names_are_marked(self):
        for source, names in ("twins.cpp", ("get", "get")), ("twins.c", ("_get", "_fetch")):
            Path(source).write_text("long %s(long *p) { return *p; }\n"
                                    "long %s(unsigned long *p) { return *p; }" % names)
            run("clang", "-O2", "-g", "-shared", "-ffunction-sections", "-fuse-ld=gold",
                "-Wl,--icf=all,--build-id", source, "-o", "twins")
            self.fields_of(r"(?:_get|_Z3getPl)")
            self.assertTrue(report("perf.data", "function")["rows"][0]["folded"], source)

    def test_merged_rust_functions_have_no_type(self):
        Path("twins.rs").write_text("""#[repr(C)] pub struct Cat { age: u64, lives: u64 }
            #[repr(C)] pub struct Car { wheels: u64, seats: u64 }
            #[no_mangle] pub fn age(cat: &Cat) -> u64 { cat.age }
            #[no_mangle] pub fn lives(cat: &Cat) -> u64 { cat.lives }
            #[no_mangle] pub fn seats(car: &Car) -> u64 { car.seats }""")
        run("rustc", "-O", "-g", "--crate-type=lib", "--emit=obj", "twins.rs")
        run("gcc", "-shared", "-Wl,--build-id", "twins.o", "-o", "twins")
        self.assertEqual(self.fields_of("age"), {"twins::Cat.age": 1})
        for view in "field", "function", "code":
            self.assertIn("rustc merged", str(report("perf.data", view)["summary"]["notes"]))
        self.assertEqual(self.fields_of("seats"), {})


class DebugInfo(harness.TestCase):
    """Each test moves the DWARF of one program somewhere else."""

    def prepare(self, *flags):
        self.program = Path(shutil.copy(layouts(*flags), "program")).resolve()
        self.id = build_id(self.program)
        with Replay(self.program) as replay:
            replay.access(accesses_in(self.program, "count_misses")[0][0], 8)

    def detach(self, to):
        Path(to).parent.mkdir(parents=True, exist_ok=True)
        run("objcopy", "--only-keep-debug", self.program, to)
        run("strip", "-g", self.program)

    def report(self, *options, **environment):
        clean = {name: value for name, value in os.environ.items()
                 if not name.lower().endswith(("_proxy", "debuginfod_urls"))}
        return json.loads(run(PERF, "mem", "report", "--by", "field", "--format", "json", *options,
                              env=dict(clean, **environment)).stdout)

    def check(self, *options, **environment):
        self.assertEqual(named(self.report(*options, **environment)["rows"]), {"stats.misses": 1})

    def check_note(self, pattern):
        result = self.report()
        self.assertEqual(named(result["rows"]), {})
        self.assertRegex(" ".join(result["summary"]["notes"]), pattern)

    def test_none(self):
        self.prepare()
        run("strip", "-g", self.program)
        self.check_note("/program has no debug info. Build it with -g")

    def test_another_build_at_the_path(self):
        self.prepare()
        shutil.copy(layouts("-DFIXED"), self.program)
        self.check_note("/program has no names: the file there is not the one that ran")

    def test_debuglink_compressed(self):
        self.prepare()
        self.detach(".debug/linked")
        run("objcopy", "--compress-debug-sections=zlib", ".debug/linked")
        run("objcopy", "--add-gnu-debuglink=.debug/linked", self.program)
        self.check()

    def test_zstd_is_read_or_named(self):
        self.prepare()
        run("objcopy", "--compress-debug-sections=zstd", self.program)
        for apart in False, True:
            if apart:
                self.detach(".debug/linked")
                run("objcopy", "--compress-debug-sections=zstd", ".debug/linked")
                run("objcopy", "--add-gnu-debuglink=.debug/linked", self.program)
            if not named(self.report()["rows"]):
                self.check_note("/program is compressed with zstd")

    def test_build_id_folder(self):
        self.prepare()
        self.detach(f"root/usr/lib/debug/.build-id/{self.id[:2]}/{self.id[2:]}.debug")
        Path(f"root{self.program.parent}").mkdir(parents=True)
        shutil.move(self.program, f"root{self.program}")
        self.check("--symfs", Path("root").resolve())

    def test_dwz(self):
        self.prepare()
        shutil.copy(self.program, "twin")
        run("dwz", "-m", Path("common").resolve(), self.program, "twin")
        self.assertIn("debugaltlink", run("readelf", "-SW", self.program).stdout)
        self.check()

    def test_split(self):
        self.prepare("-gsplit-dwarf")
        self.check()
        next(layouts("-gsplit-dwarf").parent.glob("*.dwo")).unlink()
        self.check_note(r"split debug info \S+\.dwo is missing")

    def serve(self):
        """Starts a debuginfod server. Returns the variables that name it, and what it is asked."""
        asked = []

        class Handler(http.server.SimpleHTTPRequestHandler):
            def log_message(self, *_):
                asked.append(self.path)

        server = http.server.HTTPServer(
            ("127.0.0.1", 0), functools.partial(Handler, directory=Path("served").resolve()))
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        return {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}",
                "DEBUGINFOD_CACHE_PATH": str(Path("cache").resolve())}, asked

    def test_debuginfod(self):
        self.prepare()
        self.detach(f"served/buildid/{self.id}/debuginfo")
        self.check_note("DEBUGINFOD_URLS")
        server, _ = self.serve()
        self.check(**server)

        shutil.rmtree("cache")
        ours, terminal = os.openpty()
        subprocess.run([PERF, "mem", "report", "-i", "perf.data", "--by", "field"], check=True,
                       env={"PERF_CONFIG": os.environ["PERF_CONFIG"], **server},
                       stdout=subprocess.DEVNULL, stderr=terminal)
        os.close(terminal)
        self.assertIn(b"Downloading from http://127.0.0.1", os.read(ours, 4096))
        os.close(ours)

    def test_debuginfod_is_not_asked_about_the_library_of_heap(self):
        self.prepare()
        run("strip", "-g", self.program)
        server, asked = self.serve()
        for name in "libperf-heap.so", "libother.so":
            self.assertEqual(asked, [])
            with Replay(Path(shutil.copy(self.program, name)).resolve()) as replay:
                replay.access(accesses_in(self.program, "count_misses")[0][0], 8)
            self.report(**server)
        self.assertIn(self.id, asked[0])

    def test_damaged_symbol_table(self):
        self.prepare()
        whole = self.program.read_bytes()
        listing = run("readelf", "-SW", "-s", self.program).stdout
        number, table = re.search(r"(\d+)\] \.symtab +\w+ +\w+ (\w+)", listing).groups()
        symbol = int(re.search(r"(\d+):.* count_misses\n", listing)[1])
        headers, nr = struct.unpack_from("<Q12xH", whole, 0x28)
        # The top of a symbol's name offset, of each section's, and the size of a symbol.
        changes = [(int(table, 16) + 24 * symbol + 3, 0x40), (headers + 64 * int(number) + 56, 0),
                   *((headers + 64 * section + 3, 0x40) for section in range(1, nr, 3))]
        for at, byte in changes:
            self.program.write_bytes(whole[:at] + bytes([byte]) + whole[at + 1:])
            result = report("perf.data", "function")
            self.assertTrue(result["rows"][0]["function"] == "count_misses"
                            or "/program" in " ".join(result["summary"]["notes"]), at)

    def test_damaged(self):
        self.prepare()
        whole = self.program.read_bytes()
        sections = {name: (int(offset, 16), int(size, 16)) for name, offset, size in re.findall(
            r"\.debug_(\w+) +\w+ +\w+ (\w+) (\w+)", run("readelf", "-SW", self.program).stdout)}
        start, size = sections["info"]
        self.program.write_bytes(whole[:start + size // 4] + b"\xff" * 64
                                 + whole[start + size // 4 + 64:])
        self.assertRegex(" ".join(self.report()["summary"]["notes"]), "/program is damaged")

        rng = random.Random(14)
        for name in ["info", "abbrev", "loclists", "rnglists"] * 5:
            damaged = bytearray(whole)
            for _ in range(8):
                damaged[sections[name][0] + rng.randrange(sections[name][1])] = rng.randrange(256)
            self.program.write_bytes(damaged)
            self.assertEqual(self.report()["summary"]["samples"], 1)


class Layout(harness.TestCase):
    def walk(self, function, size, *flags, source=LOCAL_RAM):
        """The function's accesses, to 200 objects all over the memory."""
        code, rng = accesses_in(layouts(*flags), function), random.Random(1)
        with Replay(layouts(*flags)) as replay:
            for _ in range(200):
                start = rng.randrange(1 << 20) * size
                for at, displacement in code:
                    replay.access(at, start + displacement % size, source)

    def contend(self, *threads, flags=()):
        """Each thread is a function, and the offset of the first member that it writes."""
        code = [accesses_in(layouts(*flags), function) for function, _ in threads]
        rng = random.Random(1)
        with Replay(layouts(*flags)) as replay:
            for _ in range(100):
                for thread, (_, start) in enumerate(threads):
                    number, (at, _) = rng.choice(list(enumerate(code[thread])))
                    replay.access(at, start + 8 * number, UPDATE, thread)

    def advice(self, name):
        return [(advice["kind"], advice["members"]) for advice in layout(name)["advice"]]

    def test_members_holes_and_lines(self):
        field_truth.record(field_truth.build("gcc"))
        self.assertEqual([(item["kind"], item["offset"], item["size"], item["declaration"])
                          for item in layout("book")["members"]],
                         [("member", 0, 20, "char title[20]"),
                          ("member", 20, 1, "unsigned int lent:1"),
                          ("hole", 21, 3, "/* hole */"),
                          ("member", 24, 8, "long int loans"),
                          ("member", 32, 8, "long int readers"),
                          ("member", 40, 8, "book *sequel")])
        # A struct that lies only within another has a layout too.
        inner = run(PERF, "mem", "report", "--layout", "struct link").stdout
        self.assertRegex(inner, r"0 +8 +[0-9.]+% .* link \*next")

        self.walk("reorder", 256)
        lines = [item["offset"] for item in layout("account")["members"] if item["kind"] == "line"]
        self.assertEqual(lines, [128, 192])

    def test_reorder(self):
        self.walk("reorder", 256)
        self.assertEqual(self.advice("account"), [("reorder", ["id", "balance", "limit"])])
        self.assertRegex(run(PERF, "mem", "report", "--layout", "account").stdout,
                         r"Advice +Put id, balance and limit first")
        self.walk("reorder", 256, "-DFIXED")
        self.assertEqual(self.advice("account"), [])

    def test_split(self):
        self.walk("split", 128)
        self.assertEqual(self.advice("order"), [("split", ["price"])])

    def test_a_member_with_few_samples_does_not_prevent_a_split(self):
        Path("cars.c").write_text("""struct car { double fuel; char route[248]; };
            __attribute__((aligned(512))) void load(struct car *car) { car->route[99] = 1; }
            __attribute__((aligned(512))) double fuel(struct car *car) { return car->fuel; }""")
        run("gcc", "-O1", "-g", "-shared", "-Wl,--build-id", "cars.c")
        # Nor does one with many, if they hit the cache.
        for loads, level, expected in ((5, LOCAL_RAM, [("split", ["fuel"])]),
                                       (30, synthetic.LOAD | synthetic.L1, [("split", ["fuel"])]),
                                       (30, LOCAL_RAM, [])):
            with Replay(Path("a.out").resolve()) as replay:
                for function, count in ("load", loads), ("fuel", 100 - loads):
                    at, displacement = accesses_in("a.out", function)[0]
                    for i in range(count):
                        replay.access(at, i * 25600 + displacement,
                                      level if function == "load" else LOCAL_RAM)
            self.assertEqual([each for each in self.advice("car") if each[0] == "split"], expected)

    def test_the_member_that_faults_pages_in_is_not_hot(self):
        Path("cars.c").write_text("""struct car { double fuel; char route[248]; } cars[1 << 19];
            #define APART __attribute__((noinline, aligned(512)))
            APART void load(void) { for (int i = 0; i < 1 << 19; i += 16) cars[i].route[99] = 1; }
            APART void burn(void) { for (int i = 0; i < 1 << 19; i++) cars[i].fuel--; }
            int main(void) { load(); for (int i = 0; i < 30; i++) burn(); }""")
        run("gcc", "-O1", "-g", "cars.c")
        run(PERF, *field_truth.RECORD, "-o", "perf.data", "--", "./a.out")
        self.assertEqual(self.advice("car"), [("split", ["fuel"])])

    def test_blocks_of_one_struct_have_no_array_to_split(self):
        Path("cars.c").write_text("""#include <stdlib.h>
            struct car { double fuel; char route[248]; } *cars[1 << 18];
            int main(void) {
                for (int i = 0; i < 1 << 18; i++) cars[i] = calloc(1, sizeof(struct car));
                for (long i = 0; i < 1 << 24; i++) cars[i * 7919 % (1 << 18)]->fuel--;
            }""")
        run("gcc", "-O1", "-g", "cars.c")
        run(PERF, "mem", "record", "-e", "timer", "--heap", "-U", "-o", "perf.data", "./a.out")
        self.assertIn(layout("car")["estimated_level"], ("l3", "dram"))
        self.assertEqual(self.advice("car"), [])

    def test_nothing_to_gain_in_the_cache(self):
        self.walk("reorder", 256, source=synthetic.LOAD | synthetic.L1)
        self.assertEqual(self.advice("account"), [])

    def test_pad(self):
        self.contend(("count_hits", 0), ("count_misses", 8))
        self.assertEqual(self.advice("stats"), [("pad", ["misses"])])
        self.assertEqual([(item["stores"], item["writers"]) for item in layout("stats")["members"]],
                         [(100, 1), (100, 1)])
        self.contend(("count_hits", 0), ("count_misses", 64), flags=["-DFIXED"])
        self.assertEqual(self.advice("stats"), [])

    def test_align(self):
        self.contend(("work", 0), ("work", 16))
        self.assertEqual(self.advice("worker"), [("align", [])])

    def test_padding_is_no_cure_for_true_sharing(self):
        self.contend(("add_up", 0), ("add_up", 0))
        self.assertEqual(self.advice("tally"), [])

    def test_code_lines_and_the_finding_name_fields(self):
        self.contend(("count_hits", 0), ("count_misses", 8))
        both = {("stats", "hits"), ("stats", "misses")}
        for rows in (report("perf.data", "code")["rows"],
                     report("perf.data", "line")["rows"][0]["accesses"]):
            self.assertEqual({(row["type"], row["field"]) for row in rows}, both)
        summary = run(PERF, "mem", "report", "--details").stdout
        self.assertRegex(summary, r"Fields\n.*\n.* stats\.(hits|misses)\n")
        self.assertIn("stats.hits", run(PERF, "mem", "report", "--by", "code").stdout)
        findings = " ".join(report("perf.data", "line")["summary"]["findings"])
        self.assertIn("stats.hits", findings)
        self.assertIn("stats.misses", findings)

    def test_names_that_match_several_or_none(self):
        Path("two.cpp").write_text("""template <typename T, int N> struct Box { T value; };
            extern "C" long both(Box<long, 1> *a, Box<int, 2> *b)
            { return a->value + b->value; }""")
        run("clang++", "-O2", "-g", "-shared", "-Wl,--build-id", "two.cpp", "-o", "two")
        with Replay(Path("two").resolve()) as replay:
            for at, _ in accesses_in("two", "both"):
                replay.access(at, 0)
        several = run(PERF, "mem", "report", "--layout", "Box").stdout
        self.assertRegex(several, r"(?s)(Box<\w+, \d>\n.*){2}Give one's full name")
        self.assertIn("int value", run(PERF, "mem", "report", "--layout", "Box<int, 2>").stdout)
        self.assertEqual(len(report("perf.data", "type", "--data-type", "Box<int, 2>")["rows"]), 1)
        self.assertIn("called 'Bag'",
                      run(PERF, "mem", "report", "--layout", "Bag", status=1).stderr)

    def test_the_filter_applies_to_every_view(self):
        self.contend(("count_hits", 0), ("work", 4096))
        self.assertEqual([(row["offset"], row["samples"]) for row in
                          report("perf.data", "page", "--data-type", "worker")["rows"]],
                         [("0x1000", 100)])
        table = run(PERF, "mem", "report", "--by", "type", "--format", "csv",
                    "--data-type", "stats,tally").stdout
        self.assertEqual([(row["type"], row["size"]) for row in csv.DictReader(table.splitlines())],
                         [("stats", "16")])


if __name__ == "__main__":
    harness.main()
