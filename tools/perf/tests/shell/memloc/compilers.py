# SPDX-License-Identifier: GPL-2.0
"""What one language or one compiler does in a way of its own. The compilers are those in PATH."""

import os
from pathlib import Path

import field_truth
import harness
from harness import PERF, report, run


def record(name, source, *compiler, options=()):
    """Compiles and records a program, and returns what it printed."""
    Path(name).write_text(source)
    run(*compiler, "-o", "program", name,
        env=dict(os.environ, GOCACHE=str(harness.SCRATCH / "go"), GOFLAGS=""))
    return run(PERF, *field_truth.RECORD, *options, "--all-user", "-o", "perf.data",
               "--", "./program").stdout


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


if __name__ == "__main__":
    harness.main()
