# SPDX-License-Identifier: GPL-2.0
"""A damaged recording is read or refused. It never crashes a tool, hangs it or fills memory.

DAMAGE=all runs every command on each of 50 cuts and 500 changed bytes.
Without it, a fifth of those files get one command each.
"""

import os
import random
import re
import struct
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import harness
import ondisk
from harness import PERF, run
from ondisk import FEATURE, MMAP2, SAMPLE, patched, rebuilt, save

ROOT = os.geteuid() == 0
EVERYTHING = os.environ.get("DAMAGE") == "all"
VIEWS = "object symbol code page shared line phys node channel set".split()
# ASan reserves terabytes, and has its own limit on what it really uses.
MEMORY_CAP = [] if "ASAN_OPTIONS" in os.environ else [f"--as={2 << 30}"]
# A change can also make a sound recording that lacks what a view needs.
EXPLAINED = r"offset 0x|0x\w+ \[\w+\]: failed|[Rr]ecord (it )?with|perf mem (-p )?record"
CPU_TOPOLOGY, COMPRESSION_FEATURE = 13, 27


def capped(*command, cwd=None):
    """Runs perf with 2 GB and 10 s of CPU time, which unlike real time ignores the load."""
    return run("prlimit", "--cpu=10", "--core=0", *MEMORY_CAP, PERF, *command, status=None,
               cwd=cwd)


def crashed(done):
    return done.returncode < 0 or re.search("Sanitizer|runtime error|perf: [A-Z]", done.stderr)


class Matrix(harness.TestCase):
    def setUp(self):
        super().setUp()
        # Without libc's debug information to load, a report takes a fifth of the time.
        self.file = ondisk.record("--sample-cpu", "-W", "--data-page-size", "-g",
                                  *["--phys-data"] * ROOT, count=32, link=["-static"])
        dram_map = Path("dram.json").resolve()
        dram_map.write_text('{"channel": {"masks": ["0x1000"]}}')
        views = [["--by", view] + ["--dram-map", dram_map] * (view == "channel")
                 for view in VIEWS]
        commands = [["mem", "report", *options] for options in views + [["--summary"]]]
        commands += [["mem", "report", "--format", "html", "-o", "out.html"]]
        commands += [["inject", "-o", "out.data", *options]
                     for options in ([], ["--mmap3"], ["-b"])]
        works = [capped(*command, "-i", "perf.data").returncode == 0 for command in commands]
        self.commands = [command for command, ok in zip(commands, works) if ok]
        # Some views need physical addresses, or a topology that this machine may not tell.
        self.assertLessEqual({command[3] for command, ok in zip(commands, works) if not ok},
                             {"node", "set"} if ROOT else {"node", "set", "phys", "channel"})

    def results(self, files):
        def read(index, name, file):
            folder = Path(str(index))
            folder.mkdir()
            save(file, folder / "changed.data")
            turn = index % len(self.commands)
            return [(f"{name}: {command}", capped(*command, "-i", "changed.data", cwd=folder))
                    for command in (self.commands if EVERYTHING else [self.commands[turn]])]

        files = files[::1 if EVERYTHING else 5]
        with ThreadPoolExecutor(4) as pool:
            for results in pool.map(read, range(len(files)), *zip(*files)):
                yield from results

    def offsets(self, seed, count):
        """As many in the header and attrs, as in the features, as in each half of the records."""
        head, chance = ondisk.header(self.file), random.Random(seed)
        first_sample = ondisk.samples(ondisk.records(self.file))[0].offset
        parts = [(1, head.attrs + head.attrs_size), (head.data, first_sample),
                 (first_sample, head.data + head.data_size),
                 (head.data + head.data_size, len(self.file))]
        return [chance.randrange(*parts[i % len(parts)]) for i in range(count)]

    def test_cuts(self):
        # Every third is as an unpatched perf writes it, with no features before the data.
        plain = patched(self.file, ondisk.header(self.file).data - 8, "<Q", 0)
        files = [(f"cut at {at}", (self.file if index % 3 else plain)[:at])
                 for index, at in enumerate(self.offsets("cuts", 50))]
        for name, done in self.results(files):
            with self.subTest(name):
                self.assertFalse(crashed(done), done.stderr)
                self.assertRegex(done.stderr, "cut short")

    def test_changed_bytes(self):
        chance, files = random.Random("values"), []
        for at in self.offsets("bytes", 500):
            mask = chance.choice([1 << chance.randrange(8), 0xff, chance.randrange(1, 256)])
            files.append((f"byte {at} ^ {mask}", patched(self.file, at, "B", self.file[at] ^ mask)))
        for name, done in self.results(files):
            with self.subTest(name):
                self.assertFalse(crashed(done), done.stderr)
                if done.returncode:
                    self.assertRegex(done.stderr, EXPLAINED)


class KnownFaults(harness.TestCase):
    def assert_refused(self, file, cause, offset):
        for command in (["mem", "report", "--by", "object"], ["inject", "-o", "out.data"],
                        ["report", "--stdio"], ["script"]):
            with self.subTest(command):
                done = capped(*command, "-i", save(file))
                self.assertGreater(done.returncode, 0, done.stderr)
                self.assertFalse(crashed(done), done.stderr)
                self.assertRegex(done.stderr, cause)
                self.assertRegex(done.stderr, rf"offset {offset:#x}\b")

    def test_not_a_recording(self):
        self.assert_refused(b"some text\n" * 50, "not a recording", 0)

    def test_data_offset(self):
        far = 1 << 24
        self.assert_refused(patched(ondisk.record(), 40, "<Q", far), "no record begins", far)

    def test_last_record_too_long(self):
        file = ondisk.record()
        last = ondisk.records(file)[-1].offset
        self.assert_refused(patched(file, last + 6, "<H", 8000), "past the end of the data", last)

    def test_name_without_end(self):
        file = ondisk.record()
        record = next(record for record in ondisk.records(file) if record.type == MMAP2)
        room = len(record.bytes) - 72
        self.assert_refused(patched(file, record.offset + 72, f"{room}s", b"x" * room),
                            "MMAP2 has a name with no end", record.offset)

    def test_callchain_over_the_last_field(self):
        file = ondisk.record("-g", "--code-page-size")
        sample = ondisk.samples(ondisk.records(file))[5].offset
        length, = struct.unpack_from("<Q", file, sample + 40)
        self.assert_refused(patched(file, sample + 40, "<Q", length + 1),
                            r"parse (SAMPLE \(9\) )?sample", sample)

    def test_compressed_record_larger_than_claimed(self):
        file = ondisk.record("-z", count=2000)
        small = patched(file, ondisk.sections(file)[COMPRESSION_FEATURE][0] + 16, "<I", 4096)
        done = capped("script", "-i", save(small))
        self.assertGreater(done.returncode, 0)
        self.assertIn("Couldn't decompress", done.stderr)

    def test_damaged_feature_is_dropped(self):
        file = ondisk.record(perf=harness.STOCK or PERF)
        offset = ondisk.sections(file)[CPU_TOPOLOGY][0]
        read, messages = ondisk.script_addresses(save(patched(file, offset, "<I", 1 << 30)))
        self.assertEqual(read, ondisk.addresses(ondisk.records(file)))
        self.assertIn(f"offset {offset:#x}: ignoring header feature {CPU_TOPOLOGY}", messages)

    def test_damaged_feature_of_a_pipe(self):
        file = ondisk.record(output="-")
        offset = next(record.offset for record in ondisk.records(file) if record.type == FEATURE)
        read, messages = ondisk.script_addresses(save(patched(file, offset + 16, "<I", 9999)))
        self.assertEqual(read, ondisk.addresses(ondisk.records(file)))
        self.assertIn(f"offset {offset:#x}: ignoring header feature", messages)

    def change_samples(self, file, at, layout, value):
        return save(rebuilt(file, [patched(record.bytes, at, layout, value)
                                   if record.type == SAMPLE else record.bytes
                                   for record in ondisk.records(file)]))

    def test_cpu_beyond_the_topology(self):
        path = self.change_samples(ondisk.record("--sample-cpu"), 40, "<I", 2000000000)
        self.assertEqual(capped("script", "-i", path).returncode, 0)

    def test_sample_of_an_unknown_process(self):
        path = self.change_samples(ondisk.record(), 16, "<Q", 0x7fff00007fff0000)
        done = capped("inject", "-b", "-i", path, "-o", "out.data")
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_every_bit_of_data_src(self):
        file = ondisk.record("-W")
        level_number = 0xf << 33
        for bits in 2**64 - 1, 2**64 - 1 - level_number, 2**64 - 1 - (2 << 33):
            path = self.change_samples(file, -8, "<Q", bits)
            for command in ["script", "-F", "data_src"], ["mem", "report", "--stdio"]:
                with self.subTest(bits=hex(bits), command=command):
                    done = capped(*command, "-i", path)
                    self.assertEqual(done.returncode, 0, done.stderr)

    def test_dumped_addresses(self):
        expected = ondisk.addresses(ondisk.records(ondisk.record()))
        lines = run(PERF, "mem", "report", "-D", "-i", "perf.data").stdout.splitlines()[1:]
        self.assertEqual(sorted(int(line.split()[3], 16) for line in lines), expected)


if __name__ == "__main__":
    harness.main()
