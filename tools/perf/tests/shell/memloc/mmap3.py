# SPDX-License-Identifier: GPL-2.0
"""Reading MMAP3. The records are made here, so that no kernel support is needed."""

import os
import re
import struct

import harness
import mappings
import ondisk
from harness import PERF, STOCK, needs_stock, run
from mappings import MMAP3, USER, Mapping

PID, TID, CPU, SAMPLES, POOL = 4000, 4001, 1, 7, 0x70000000
# IP, TID, TIME, ADDR, CPU, PERIOD, WEIGHT and DATA_SRC.
SAMPLE_TYPE = 0xc18f
# mmap, comm, sample_id_all, mmap2 and mmap3.
ATTR_FLAGS = 8, 9, 18, 23, 63
L1_LOAD_HIT = 0x142
HOSTNAME, ARCH, NRCPUS, NUMA_TOPOLOGY = 3, 6, 7, 14


def program():
    return mappings.build("touch_old", "-no-pie")


def padded(text):
    return text.encode().ljust(len(text) // 8 * 8 + 8, b"\0")


def made_records(order):
    def sample_id(time):
        return struct.pack(order + "IIQII", PID, TID, time, CPU, 0)

    def record(kind, body):
        return struct.pack(order + "IHH", kind, USER, 8 + len(body)) + body

    ip = int(re.search(r"(\w+) T touch_old", run("nm", program()).stdout)[1], 16)
    code = Mapping(MMAP3, USER, PID, TID, 0x400000, 0x10000, 0, *mappings.identity(program()), 0,
                   5, 2, mappings.build_id(program()), padded(str(program())) + sample_id(2))
    pool = Mapping(MMAP3, USER | mappings.DATA, PID, TID, POOL, 0x10000, 0x3000, 0, 77, 88, 99,
                   3, 1, b"", padded("/dev/shm/pool") + sample_id(3))
    return [
        record(mappings.COMM, struct.pack(order + "II", PID, TID) + padded("made") + sample_id(1)),
        mappings.pack(code, order), mappings.pack(pool, order),
        *(record(ondisk.SAMPLE, struct.pack(order + "QIIQQIIQQQ", ip, PID, TID, 10 + n, POOL + n,
                                            CPU, 0, 1, 30, L1_LOAD_HIT)) for n in range(SAMPLES))]


def made(order="<", pipe=False, records=None):
    """A whole recording in either byte order."""
    def string(text):
        return struct.pack(order + "I64s", 64, text.encode())

    flags = sum(1 << (bit if order == "<" else 63 - bit) for bit in ATTR_FLAGS)
    attr = struct.pack(order + "IIQQQQQ", 1, 136, 2, 1, SAMPLE_TYPE, 0, flags).ljust(136, b"\0")
    data = b"".join(records or made_records(order))
    magic = int.from_bytes(b"PERFILE2", "little")
    if pipe:
        return struct.pack(order + "QQIHH", magic, 16, ondisk.ATTR, 0, 144) + attr + data

    features = {HOSTNAME: string("elsewhere"), ARCH: string("x86_64"),
                NRCPUS: struct.pack(order + "II", 2, 2),
                NUMA_TOPOLOGY: struct.pack(order + "IIQQ", 1, 0, 1, 1) + string("0-1")}
    table, at = b"", 256 + len(data) + 16 * len(features)
    for section in features.values():
        table += struct.pack(order + "QQ", at, len(section))
        at += len(section)
    return (struct.pack(order + "13Q", magic, 104, 152, 104, 152, 256, len(data), 0, 0,
                        sum(1 << bit for bit in features), 0, 0, 0)
            + attr + bytes(16) + data + table + b"".join(features.values()))


def each_form():
    """The -i option and the standard input for each way to hand over the recording."""
    for order, label in ("<", "little"), (">", "big"):
        yield f"{label}-endian file", ondisk.save(made(order)), b""
        yield f"{label}-endian pipe", "-", made(order, pipe=True)


class Readers(harness.TestCase):
    def check(self, command, *patterns, pipes=True):
        for form, path, piped in each_form():
            if pipes or not piped:
                with self.subTest(form):
                    output = run(PERF, *command.split(), "-i", path, input=piped, text=False)
                    for pattern in patterns:
                        self.assertRegex(output.stdout.decode(), pattern)

    def test_report(self):
        self.check("report --stdio -n", rf"100.00% +{SAMPLES} +made +mapper +\[.\] touch_old")
        self.check("report --stats", r"MMAP3 events: +2\b")

    def test_script_shows_every_field(self):
        self.check("script --show-mmap-events", re.escape(
            f"MMAP3 {PID}/{TID}: [0x70000000(0x10000) @ 0x3000 00:4d 88 99 <>]: rw-s /dev/shm/pool"
        ), f"<{mappings.build_id(program()).hex()}>]: r-xp {program()}\n")

    def test_annotate(self):
        self.check("annotate --stdio", rf"\({SAMPLES} samples", "<touch_old>:")

    def test_mem(self):
        self.check("mem report --stdio", r"touch_old +mapper .* pool ")
        self.check("mem report --by object --format json", r'"ino": 88,\s*"generation": 99')

    def test_c2c(self):
        # It needs the NUMA topology, which these pipes lack.
        self.check("c2c report --stdio --show-all", rf"Load L1D hit +: +{SAMPLES}\n", pipes=False)

    def test_buildid_list(self):
        self.check("buildid-list --with-hits", f"{mappings.build_id(program()).hex()} {program()}")

    def test_inject_writes_the_same_records_in_our_byte_order(self):
        for form, path, piped in each_form():
            for options in [], ["--mmap3"]:
                with self.subTest(form, options=options):
                    run(PERF, "inject", *options, "-i", path, "-o", "out", input=piped, text=False)
                    self.assertEqual([record.bytes for record in mappings.read("out")],
                                     made_records("<"))

    def test_inject_keeps_mmap3_while_it_adds_build_ids(self):
        run(PERF, "inject", "-b", "-i", ondisk.save(made()), "-o", "out")
        self.assertEqual([mapping.type for mapping in mappings.of("/", "out")], [MMAP3] * 2)

    @needs_stock
    def test_stock_reads_each_form_after_inject_mmap2(self):
        for form, path, piped in each_form():
            with self.subTest(form):
                run(PERF, "inject", "--mmap2", "-i", path, "-o", "out", input=piped, text=False)
                self.assertEqual(mappings.touchers(STOCK, "out"), {"touch_old": SAMPLES})
                if not piped:
                    self.assertIn("hostname : elsewhere",
                                  run(STOCK, "report", "--header-only", "-i", "out").stdout)

    def test_big_endian_mmap2_keeps_its_protection(self):
        pool = Mapping(mappings.MMAP2, USER, PID, TID, POOL, 4096, 0, 0, 77, 88, 99, 3, 1,
                       tail=padded("/pool") + bytes(24))
        path = ondisk.save(made(">", records=[mappings.pack(pool, ">")]))
        self.assertIn("rw-s /pool", run(PERF, "script", "--show-mmap-events", "-i", path).stdout)

    def test_bad_records_are_refused(self):
        comm, code, *rest = made_records("<")
        for fault, bad in {"long build id": ondisk.patched(code, 72, "<I", 21),
                           "endless name": code[:96].ljust(len(code), b"x"),
                           "short": ondisk.patched(code[:96], 6, "<H", 96)}.items():
            with self.subTest(fault):
                done = run(PERF, "inject", "--mmap2", "-o", "out", "-i",
                           ondisk.save(made(records=[comm, bad, *rest])), status=None)
                self.assertGreater(done.returncode, 0)
                self.assertRegex(done.stderr, "MMAP3")
                self.assertFalse(os.path.exists("out"))


class Replaced(harness.TestCase):
    """./program is one build for 11 samples, and another for 23."""

    def record(self, how, old_flags=(), new_flags=(), options=()):
        old, new = mappings.build("touch_old", *old_flags), mappings.build("touch_new", *new_flags)
        mappings.record_replacement(how, old, new, *options)
        path = os.path.abspath("program")
        first, *_, last = sorted(mappings.of(path), key=mappings.time)
        ids = {first.pid: mappings.build_id(old), last.pid: mappings.build_id(new)}
        mappings.rewrite(lambda mapping: mapping._replace(type=MMAP3, build_id=ids[mapping.pid])
                         if mappings.name(mapping) == path else mapping)
        return old

    def test_each_build_gets_its_own_symbols_or_none(self):
        for how in "mv", "cp":
            with self.subTest(how):
                run("rm", "-rf", harness.BUILDID_CACHE)
                old = self.record(how)
                self.assertEqual(mappings.touchers(), {"touch_new": 23})
                run(PERF, "buildid-cache", "-a", old)
                self.assertEqual(mappings.touchers(), {"touch_old": 11, "touch_new": 23})

    def test_without_a_build_id_the_inode_decides(self):
        none = ["-Wl,--build-id=none"]
        for old_flags, new_flags in (none, none), (none, []), ([], none):
            with self.subTest(old=old_flags, new=new_flags):
                run("rm", "-rf", harness.BUILDID_CACHE)
                self.record("mv", old_flags, new_flags)
                self.assertEqual(mappings.touchers(), {"touch_new": 23})

    def test_without_a_build_id_the_clock_shows_an_overwrite(self):
        none = ["-Wl,--build-id=none"]
        self.record("cp", none, none, ["-k", "mono"])
        self.assertEqual(mappings.fixed_touches(), 34)
        self.assertEqual(mappings.touchers(), {})

    def test_inject_takes_build_ids_from_the_records(self):
        old = self.record("mv")
        run(PERF, "buildid-cache", "-a", old)
        for option in "--mmap2-buildid-all", "--mmap2-buildids":
            with self.subTest(option):
                run(PERF, "inject", option, "-i", "perf.data", "-o", "out")
                self.assertEqual(mappings.touchers(path="out"), {"touch_old": 11, "touch_new": 23})
        run(PERF, "inject", "--buildid-all", "-i", "perf.data", "-o", "out")
        self.assertTrue(any(mappings.build_id(old) in record.bytes for record in
                            mappings.read("out") if record.type == mappings.BUILD_ID))

    def test_inject_does_not_drop_the_inode_where_there_is_no_build_id(self):
        self.record("mv", ["-Wl,--build-id=none"])
        run(PERF, "inject", "--mmap2-buildid-all", "-i", "perf.data", "-o", "out")
        self.assertEqual(mappings.touchers(path="out"), {"touch_new": 23})
        done = run(PERF, "inject", "--mmap2-buildids", "-i", "perf.data", "-o", "new", status=None)
        self.assertIn("program has no build id", done.stderr)
        self.assertEqual((done.returncode > 0, os.path.exists("new")), (True, False))

    def test_a_pipe_whose_table_would_mislead_is_refused(self):
        comm, code, *rest = made_records("<")
        other = ondisk.patched(ondisk.patched(code, 48, "<Q", 1), 72, "24s", b"")
        done = run(PERF, "inject", "--mmap2", "-i", "-", "-o", "out", text=False, status=None,
                   input=made(pipe=True, records=[comm, code, other, *rest]))
        self.assertIn(b"cannot tell the builds", done.stderr)
        self.assertEqual((done.returncode > 0, os.path.exists("out")), (True, False))

    @needs_stock
    def test_stock_tells_them_apart_after_inject_mmap2(self):
        for how in "mv", "cp":
            with self.subTest(how):
                run(PERF, "buildid-cache", "-a", self.record(how))
                run(PERF, "inject", "--mmap2", "-i", "perf.data", "-o", "out")
                self.assertEqual(mappings.touchers(STOCK, "out"),
                                 {"touch_old": 11, "touch_new": 23})


class Recording(harness.TestCase):
    def test_mmap3_is_recorded_or_the_error_points_to_inject(self):
        done = run(PERF, *mappings.RECORD, "--mmap3", "true", status=None)
        if os.path.exists("/sys/kernel/perf_memloc/mmap3"):
            self.assertIn(MMAP3, {record.type for record in mappings.read()})
        else:
            self.assertIn("perf inject --mmap3", done.stderr)
            self.assertEqual((done.returncode > 0, os.listdir()), (True, []))


if __name__ == "__main__":
    harness.main()
