# SPDX-License-Identifier: GPL-2.0
"""What one language or one compiler does in a way of its own. The compilers are those in PATH."""

import json
import os
import random
import re
from pathlib import Path

import field_truth
import harness
from fields import Replay, accesses_in, layout, named
from harness import PERF, report, run


def record(name, source, *compiler, options=()):
    """Compiles and records a program, and returns what it printed."""
    Path(name).write_text(source)
    run(*compiler, "-o", "program", name,
        env=dict(os.environ, GOCACHE=str(harness.SCRATCH / "go"), GOFLAGS=""))
    return run(PERF, *field_truth.RECORD, *options, "--all-user", "-o", "perf.data",
               "--", "./program").stdout


def top_field():
    """The name of the field that has most of the samples with a memory access."""
    rows = [row for row in report("perf.data", "field")["rows"] if row["reason"] != "stack"]
    return rows[0]["field_name"]


def library(name, source, *compiler):
    """Compiles a shared library, whose code lies at the same offsets in the file as in memory."""
    Path(name).write_text(source)
    run(*compiler, "-g", "-o", "library.o", name)
    run("gcc", "-shared", "-Wl,--build-id", "library.o", "-o", "library")
    return Path("library").resolve()


def rust_library(source):
    return library("a.rs", source, "rustc", "-O", "--crate-type=lib", "--emit=obj")


def symbol(program, pattern):
    """The address and the whole name of the one symbol that matches."""
    (address, name), = re.findall(rf"^(\w+) \w (\S*(?:{pattern})\S*)$", run("nm", program).stdout,
                                  re.M)
    return int(address, 16), name


def only_finding():
    summary = run(PERF, "mem", "report", "-i", "perf.data", "--summary", "--format", "json").stdout
    finding, = json.loads(summary)["summary"]["finding_details"]
    return finding


class C(harness.TestCase):
    def test_unoptimized_and_with_lto(self):
        for how in ("gcc", "-O0"), ("clang", "-O0"), ("clang", "-flto", "-fuse-ld=lld"):
            with self.subTest(how):
                score = field_truth.score(field_truth.record(field_truth.build(*how)))
                self.assertGreater(score.samples, 200)
                self.assertGreaterEqual(score.named, 0.94, score)
                self.assertLessEqual(score.wrong, 0.01, score)

    def test_a_parameter_has_what_all_callers_pass(self):
        source = """struct cat { long age, lives; };
            struct car { long wheels, seats; };
            static __attribute__((noipa)) void bump(long *counter)
            { for (int i = 0; i < 1000000; i++) __sync_fetch_and_add(counter, 1); }
            __attribute__((noipa)) void feed(struct cat *cat) { bump(&cat->lives); }
            __attribute__((noipa)) void fill(struct car *car) { %s; }
            void (*volatile hook)(long *);
            int main(void) { feed(__builtin_malloc(16)); fill(__builtin_malloc(16)); }"""
        for other, expected in (("", "cat.lives"), ("bump(&car->seats)", "long int"),
                                ("extern void (*volatile hook)(long *); hook = bump", "long int")):
            with self.subTest(other):
                record("bump.c", source % other, "gcc", "-O2", "-g")
                self.assertEqual(top_field(), expected)


class Cxx(harness.TestCase):
    def test_a_virtual_base(self):
        source = """#include <cstdio>
            struct Root { volatile long weight = 5; };
            struct Left : virtual Root { long left = 6; };
            struct Right : virtual Root { long right = 7; };
            struct Diamond : Left, Right { long own = 8; };
            __attribute__((noinline)) void weigh(Diamond *it)
            { for (int i = 0; i < 2000000; i++) __sync_fetch_and_add(&it->weight, 1); }
            int main() {
                Diamond *volatile it = new Diamond;
                weigh(it);
                printf("%td %td", (char *)(Right *)it - (char *)it,
                       (char *)(Root *)it - (char *)it);
            }"""
        for compiler in "g++", "clang++":
            with self.subTest(compiler):
                right, root = map(int, record("a.cpp", source, compiler, "-O2", "-g").split())
                self.assertEqual(top_field(), "Diamond.weight")
                self.assertEqual([(item["offset"], item["size"], item["declaration"].split()[0])
                                  for item in layout("Diamond")["members"] if item["offset"] != 32],
                                 [(0, 16, "Left"), (right, 16, "Right"), (root, 8, "Root")])

    def test_simple_template_names(self):
        record("box.cpp", """namespace shop { struct Order { long id; }; }
            template <typename T, int N = 1> struct Box { long count; T value; };
            template <typename T> __attribute__((noinline)) void use(Box<T> *box)
            { for (int i = 0; i < 1000000; i++) __sync_fetch_and_add(&box->count, sizeof(T)); }
            int main() { use(new Box<int>); use(new Box<double>); use(new Box<shop::Order *>); }""",
               "clang++", "-O2", "-g", "-gsimple-template-names")
        self.assertLessEqual({"Box<int, 1>.count", "Box<double, 1>.count",
                              "Box<shop::Order *, 1>.count"},
                             set(named(report("perf.data", "field")["rows"])))


class Go(harness.TestCase):
    def test_maps(self):
        record("shop.go", """package main
            type Account struct{ ID, Balance int64; Name [32]byte }
            type Item struct{ ID, Price int64; Name [32]byte }
            type Shop struct{ accounts map[int]Account; items map[int]Item }
            //go:noinline
            func (shop *Shop) sum() (sum int64) {
                for i := 0; i < 600000; i++ { sum += shop.accounts[i*7919%100000].Balance }
                for i := 0; i < 10; i++ { for _, item := range shop.items { sum += item.Price } }
                return
            }
            func main() {
                shop := &Shop{make(map[int]Account, 100000), make(map[int]Item, 100000)}
                for i := 0; i < 100000; i++ { shop.accounts[i], shop.items[i] = Account{}, Item{} }
                println(shop.sum())
            }""".replace("            //go", "//go"), "go", "build")
        result = report("perf.data", "field")
        self.assertIn("main.Account.Balance", named(result["rows"]))
        self.assertIn("main.Item", [row["type"] for row in result["rows"]])
        self.assertLess(result["summary"]["without_type"].get("untyped_pointer", 0),
                        result["summary"]["with_type"] / 4)

    def test_a_field_has_no_import_path(self):
        record("ring.go", """package main
            import "container/ring"
            func main() {
                all, n := ring.New(100000), 0
                for i := 0; i < 400; i++ { n += all.Len() }
                println(n)
            }""", "go", "build")
        self.assertEqual(top_field(), "ring.Ring.next")
        self.assertEqual(layout("ring.Ring")["type"], "container/ring.Ring")


class Fortran(harness.TestCase):
    def test_derived_types(self):
        source = """module cloud
              type particle
                character(len=40) :: label
                real(8) :: place(3), mass
                real(8), allocatable :: history(:)
                real(8) :: charge, spin
              end type
              type(particle), allocatable :: swarm(:)
            contains
              real(8) function in_module()
                in_module = sum(swarm%mass)
              end function
              real(8) function assumed_shape(some)
                type(particle) :: some(:)
                assumed_shape = sum(some%charge)
              end function
              real(8) function explicit_shape(some, n)
                type(particle) :: some(n)
                explicit_shape = sum(some%spin)
              end function
            end module
            use cloud
            allocate(swarm(50000))
            do k = 1, 100
              swarm(k)%mass = in_module() + assumed_shape(swarm) + explicit_shape(swarm, 50000 - k)
            end do
            print *, storage_size(swarm) / 8, loc(swarm(1)%charge) - loc(swarm(1))
            end"""
        for level in "-O2", "-O0":
            with self.subTest(level):
                size, charge = map(int, record("cloud.f90", source, "gfortran", level, "-g",
                                               "-fno-inline").split())
                self.assertLessEqual({"particle%mass", "particle%charge", "particle%spin"},
                                     set(named(report("perf.data", "field")["rows"])))
                row = layout("particle")
                self.assertEqual(row["size"], size)
                members = [item for item in row["members"] if item["kind"] != "line"]
                self.assertEqual([item["offset"] for item in members],
                                 [0, 40, 64, 72, charge, charge + 8])
                self.assertEqual(members[3]["declaration"], "real(kind=8)(:) :: history")


class Rust(harness.TestCase):
    def test_names_in_both_schemes(self):
        source = """use std::hint::spin_loop;
            struct Book(u64);
            struct Index(u64);
            static mut TABLE: [u64; 1 << 20] = [0; 1 << 20];
            fn bump(i: u64) { unsafe { TABLE[(i * 7919 % (1 << 20)) as usize] += i } }
            impl Book { #[inline(never)] fn total(&self) { for i in 0..self.0 { bump(i) } } }
            impl Index { #[inline(never)] fn total(&self) { for i in 0..self.0 { bump(3 * i) } } }
            #[inline(never)] fn call(what: &dyn Fn()) {
                unsafe { std::ptr::read_volatile(&what)() }
            }
            fn main() {
                Book(3_000_000).total();
                Index(3_000_001).total();
                call(&|| for _ in 0..300_000 { spin_loop() });
                println!("{}", unsafe { TABLE[std::env::args().len()] });
            }"""
        for scheme in [], ["-C", "symbol-mangling-version=v0"]:
            with self.subTest(scheme):
                record("shop.rs", source, "rustc", "-O", "-g", "-C", "codegen-units=4", *scheme)
                names = " ".join(row["function"] or "" for row in
                                 report("perf.data", "function")["rows"])
                for name in (r"<?shop::Book>?::total", r"<?shop::Index>?::total",
                             r"shop::main::\{+closure"):
                    self.assertRegex(names, name)
                self.assertNotRegex(names, r"\$u7b|\b_R|_ZN|::h[0-9a-f]{16}|\.llvm\.")
                self.assertEqual(report("perf.data", "symbol")["rows"][0]["symbol"], "shop::TABLE")

    def test_a_name_that_stays_mangled_gets_a_note(self):
        for name, expected in ("_RNvC1a4main", False), ("_RNvC1a99later", True):
            program = library("a.c", f"long {name}(long *p) {{ return *p; }}", "gcc", "-O2", "-c")
            with Replay(program) as replay:
                replay.access(symbol(program, name)[0], 0)
            notes = report("perf.data", "function")["summary"]["notes"]
            self.assertEqual("libiberty-dev" in str(notes), expected)

    def test_an_option_or_an_atomic_is_one_scalar(self):
        program = rust_library("""use std::sync::atomic::{AtomicU64, Ordering};
            #[repr(C)] pub struct Node { key: u64, next: Option<Box<Node>> }
            #[repr(C)] pub struct Book { pages: u64, loans: AtomicU64 }
            #[no_mangle] pub fn follow(link: &Option<Box<Node>>) -> Option<&Node> {
                link.as_deref()
            }
            #[inline(never)] fn bump(count: &AtomicU64) { count.fetch_add(1, Ordering::Relaxed); }
            #[no_mangle] pub fn lend(book: &Book) { bump(&book.loans) }""")
        # Either may be a member of anything. Only the callers of the second tell of what.
        for function, expected in ("follow", (r"\bOption<.*Node", None)), \
                                  ("bump", ("^a::Book$", "loans")):
            with self.subTest(function):
                with Replay(program) as replay:
                    replay.access(accesses_in(program, symbol(program, function)[1])[0][0], 8)
                row, = report("perf.data", "field")["rows"]
                self.assertRegex(row["type"], expected[0])
                self.assertEqual(row["field"], expected[1])

    def test_a_heap_block_names_an_atomic(self):
        record("a.rs", """use std::sync::atomic::{AtomicU64, Ordering};
            #[repr(C)] struct Book { pages: u64, loans: AtomicU64 }
            fn bump(count: &AtomicU64) {
                for _ in 0..3_000_000 { count.fetch_add(1, Ordering::Relaxed); }
            }
            fn main() {
                let book = Box::new(Book { pages: 1, loans: AtomicU64::new(0) });
                unsafe { std::ptr::read_volatile(&(bump as fn(&AtomicU64)))(&book.loans) };
            }""", "rustc", "-O", "-g", options=["--heap"])
        self.assertEqual(top_field(), "a::Book.loans")

    def test_a_static_array_is_an_array(self):
        program = rust_library("""#[no_mangle] pub static mut SLOTS: [u64; 1 << 23] = [0; 1 << 23];
            #[no_mangle] pub fn look(at: &u64) -> u64 { *at }""")
        (start, _), (at, _) = symbol(program, "SLOTS"), symbol(program, "look")
        rng = random.Random(1)
        with Replay(program) as replay:
            replay.mmap(replay.PID, replay.CODE + (1 << 20), 65 << 20, str(program),
                        offset=1 << 20, build_id=replay.build_id)
            for _ in range(500):
                offset = start + 8 * rng.randrange(1 << 20, 1 << 22)
                replay.access(at, replay.CODE - replay.DATA + offset)
        finding = only_finding()
        self.assertEqual((finding["variable"], finding["type"]), ("SLOTS", "u64[]"))

    def test_a_finding_quotes_no_line_of_a_merged_function(self):
        source = """#[repr(C)] pub struct Cat { lives: u64, age: u64 }
            #[repr(C)] pub struct Bus { seats: u64, age: u64 }
            #[inline(never)]
            unsafe fn lives(all: *const Cat, i: usize) -> u64 { (*all.add(i)).lives }
            #[inline(never)]
            unsafe fn seats(all: *const Bus, i: usize) -> u64 { (*all.add(i)).seats }
            #[no_mangle]
            pub unsafe fn count(cats: *const Cat, buses: *const Bus, i: usize) -> u64 { %s }"""
        for more, is_merged in ("", False), (" + seats(buses, i)", True):
            program, rng = rust_library(source % f"lives(cats, i){more}"), random.Random(1)
            at, _ = accesses_in(program, symbol(program, "5lives|5seats")[1])[0]
            with Replay(program) as replay:
                for _ in range(500):
                    replay.access(at, 16 * rng.randrange(1 << 24))
            line, = only_finding()["lines"]
            self.assertEqual((line["text"] is None, "(or others)" in line["label"]),
                             (is_merged, is_merged))

    def test_merged_functions(self):
        """Half of the time is on each type, in the one function that rustc keeps."""
        source = """struct Cat { pad: [u64; 7], lives: u64 }
            struct Bus { pad: [u64; 7], seats: u64 }
            #[inline(never)] fn lives(all: &[Cat]) -> u64 { all.iter().map(|it| it.lives).sum() }
            #[inline(never)] fn seats(all: &[Bus]) -> u64 { all.iter().map(|it| it.seats).sum() }
            #[inline(never)] fn count(cats: &[Cat], buses: &[Bus], n: usize) -> u64 {
                %s
            }
            fn main() {
                let n = std::env::args().len() as u64;
                let cats: Vec<Cat> = (0..50000).map(|i| Cat { pad: [n; 7], lives: i }).collect();
                let buses: Vec<Bus> = (0..50000).map(|i| Bus { pad: [n; 7], seats: i }).collect();
                let sum: u64 = (0..300).map(|i| count(&cats, &buses, i %% 5)).sum();
                println!("{} {:?} {:?}", sum, cats[0].pad, buses[0].pad);
            }"""
        plain = "lives(&cats[n..]) + seats(&buses[n..])"
        hidden = """let hide = |at: usize| unsafe { std::ptr::read_volatile(&(at ^ 1)) ^ 1 };
            unsafe { lives(&cats[n..]) + seats(&std::slice::from_raw_parts(
                hide(buses.as_ptr() as usize) as *const Bus, buses.len())[n..]) }"""
        both = {"a::Cat.lives", "a::Bus.seats"}
        for body, options, expected in ((plain, [], set()), (plain, ["--heap"], both),
                                        (hidden, ["--heap"], both)):
            with self.subTest(body=body, options=options):
                record("a.rs", source % body, "rustc", "-O", "-g", options=options)
                self.assertEqual(len(re.findall("5lives|5seats", run("nm", "program").stdout)), 1)
                result = report("perf.data", "field")
                self.assertEqual({name for name, samples in named(result["rows"]).items()
                                  if samples > result["summary"]["samples"] / 10}, expected)
                self.assertTrue(report("perf.data", "code")["rows"][0]["folded"])
                kept, = re.findall("5(lives|seats)", run("nm", "program").stdout)
                self.assertIn(f"a::{kept} may belong to the lines of another function", " ".join(
                    run(PERF, "mem", "report", "--source", kept).stdout.split()))
                if options:
                    names = [row["variable"] for row in report("perf.data", "alloc")["rows"]]
                    self.assertLessEqual(names.count("cats") + names.count("all"), 1, names)


if __name__ == "__main__":
    harness.main()
