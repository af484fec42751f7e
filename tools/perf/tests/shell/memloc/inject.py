# SPDX-License-Identifier: GPL-2.0
"""perf inject: a faithful copy, the two conversions, and an output that is never half done."""

import os
import re
import resource
import shutil
from pathlib import Path

import harness
import mappings
import ondisk
from harness import CORPUS, PERF, STOCK, needs_corpus, needs_root, needs_stock, run
from mappings import BUILD_ID, LAYOUTS, MMAP, MMAP2, MMAP3

DIR_FORMAT = 24


def record(*options):
    """Records a copy of the workload, and returns its path."""
    program = shutil.copy(mappings.build("touch_old"), os.path.abspath("program"))
    done = run(PERF, *mappings.RECORD, *options, program, "fixed", "touch", 11, text=False)
    if "-" in options:
        # A new file: an earlier one's birth would date the recording before the program.
        Path("perf.data").unlink(missing_ok=True)
        Path("perf.data").write_bytes(done.stdout)
    return program


def inject(*options, source="perf.data", to="out", from_pipe=False, to_pipe=False, perf=PERF):
    done = run(perf, "inject", "-f", *options, "-i", "-" if from_pipe else source,
               "-o", "-" if to_pipe else to, text=False,
               input=Path(source).read_bytes() if from_pipe else b"")
    if to_pipe:
        Path(to).write_bytes(done.stdout)
    return to


def contents(path):
    return [record.bytes for record in mappings.read(path)]


def build_ids(path, perf=PERF):
    return sorted(run(perf, "buildid-list", "-f", "-i", path).stdout.splitlines())


def stock_count(path):
    """The samples that stock perf reads: 0 if it cannot."""
    done = run(STOCK, "report", "--stats", "-f", "-i", path, status=None)
    found = re.search(r"SAMPLE events: +(\d+)", done.stdout)
    return int(found[1]) if found else 0


class Copy(harness.TestCase):
    @needs_stock
    def test_same_records_as_stock(self):
        for recorded, options in ([], []), (["-z"], []), (["-g"], ["-b"]), (["-o", "-"], []):
            with self.subTest(recorded=recorded, options=options):
                record(*recorded)
                self.assertEqual(contents(inject(*options)),
                                 contents(inject(*options, to="stock", perf=STOCK)))

    def test_keeps_the_build_id_table(self):
        program = record()
        self.assertIn(f"{mappings.build_id(program).hex()} {program}", build_ids(inject()))
        self.assertEqual(build_ids("out"), build_ids("perf.data"))

    def test_keeps_a_kcore_folder(self):
        record()
        os.makedirs("folder/kcore_dir")
        os.rename("perf.data", "folder/data")
        Path("folder/kcore_dir/kallsyms").touch()
        self.assertEqual(contents(inject(source="folder") + "/data"), contents("folder/data"))
        self.assertEqual(os.listdir("out/kcore_dir"), ["kallsyms"])

    def test_a_compressed_folder_becomes_one_plain_file(self):
        program = record()
        run(PERF, *mappings.RECORD, "--threads", "-z", "-o", "folder", "sh", "-c",
            "; ".join(f"taskset -c {cpu} {program} fixed touch 11"
                      for cpu in sorted(os.sched_getaffinity(0))[:2]))
        for options in [], ["-b"]:
            with self.subTest(options=options):
                inject(*options, source="folder")
                self.assertFalse(any(map(ondisk.packed, mappings.read("out"))))
                self.assertEqual(mappings.touchers(path="out"), mappings.touchers(path="folder"))

    def test_a_folders_copy_does_not_claim_to_be_a_folder(self):
        record("--threads")
        self.assertNotIn(DIR_FORMAT, ondisk.sections(Path(inject()).read_bytes()))

    @needs_root
    @needs_stock
    def test_tracepoints_pass_through_pipes(self):
        run("unshare", "-m", "sh", "-c", 'mount -t tracefs none /sys/kernel/tracing; "$@"', "sh",
            PERF, "record", "--no-bpf-event", "-o", "perf.data", "-e", "sched:sched_process_exec",
            "true")
        inject(to="piped", to_pipe=True)
        inject("--mmap2", source="piped", to="again", from_pipe=True, to_pipe=True)
        for path in ("piped", "again", inject(source="again", from_pipe=True),
                     inject("-b", source="piped", to="ids"),
                     inject("-b", source="piped", to="piped-ids", from_pipe=True, to_pipe=True),
                     inject("--itrace", source="piped", to="decoded", from_pipe=True)):
            self.assertRegex(run(STOCK, "script", "-F", "trace", "-i", path).stdout,
                             r"filename=\S*/true")


class Conversion(harness.TestCase):
    def assert_only_mappings_changed(self, before, after):
        """Apart from what stands for the header, each record is where it was."""
        def outline(path):
            return [record.bytes[8:40] if record.type in LAYOUTS else record.bytes
                    for record in mappings.read(path)
                    if record.type not in (ondisk.ATTR, ondisk.FEATURE, BUILD_ID)]
        self.assertEqual(outline(before), outline(after))

    def test_mmap3_has_the_inode_and_the_build_id(self):
        program = record()
        recorded, expected = mappings.of(program), mappings.build_id(program)
        os.unlink(program)
        self.assertEqual(mappings.of(program, inject("--mmap3")),
                         [mapping._replace(type=MMAP3, build_id=expected) for mapping in recorded])
        self.assertEqual({mapping.type for mapping in mappings.of("//anon", "out")}, {MMAP2})
        self.assertIn("mmap3: 1", run(PERF, "evlist", "-v", "-i", "out").stdout)

    @needs_stock
    def test_there_and_back_by_file_and_pipe(self):
        for from_pipe, to_pipe in (False, False), (False, True), (True, False), (True, True):
            with self.subTest(from_pipe=from_pipe, to_pipe=to_pipe):
                program, source = record(*["-k", "mono", "-o", "-"] * from_pipe), "perf.data"
                for option, kind in ("--mmap3", MMAP3), ("--mmap2", MMAP2):
                    once = inject(option, source=source, to=option[2:], to_pipe=to_pipe,
                                  from_pipe=from_pipe and (to_pipe or source == "perf.data"))
                    twice = inject(option, source=once, from_pipe=to_pipe, to_pipe=to_pipe)
                    self.assertEqual(contents(once), contents(twice))
                    self.assertEqual({m.type for m in mappings.of(program, once)}, {kind})
                    self.assert_only_mappings_changed(source, once)
                    source = once
                self.assertEqual(mappings.of(program, source), mappings.of(program))
                self.assertIn(f"{mappings.build_id(program).hex()} {program}",
                              build_ids(source, STOCK))
                self.assertEqual(mappings.touchers(STOCK, source), {"touch_old": 11})

    @needs_stock
    def test_compressed_records_are_converted(self):
        for from_pipe in False, True:
            with self.subTest(from_pipe=from_pipe):
                program = record("-z", "-k", "mono", *["-o", "-"] * from_pipe)
                inject("--mmap3", to="mmap3", from_pipe=from_pipe)
                self.assertEqual({m.type for m in mappings.of(program, "mmap3")}, {MMAP3})
                self.assertEqual(mappings.touchers(STOCK, inject("--mmap2", source="mmap3")),
                                 {"touch_old": 11})

    def test_a_replaced_binary_is_not_given_its_successors_build_id(self):
        old, new = mappings.build("touch_old"), mappings.build("touch_new")
        mappings.record_replacement("mv", old, new)
        path = os.path.abspath("program")
        self.assertEqual({m.type for m in mappings.of(path, inject("--mmap3"))}, {MMAP2})

        for how, clock in ("mv", []), ("cp", []), ("cp", ["-k", "mono"]):
            with self.subTest(how, clock=clock):
                run("cp", old, "program")
                run("cp", new, "next")
                run(PERF, *mappings.RECORD, *clock, "sh", "-c",
                    f"./program fixed touch 5; {how} next program")
                source = shutil.copy("perf.data", "copy") if clock else "perf.data"
                for to in "once", "twice":
                    source = inject("--mmap3", source=source, to=to)
                    self.assertEqual({m.type for m in mappings.of(path, source)}, {MMAP2})

    def test_a_copy_of_the_recording_proves_no_build_id(self):
        for clock in [], ["-k", "mono"]:
            with self.subTest(clock=clock):
                program = record("-B", *clock)
                self.assertEqual({m.type for m in mappings.of(program, inject("--mmap3"))},
                                 {MMAP3 if clock else MMAP2})
                shutil.copy(mappings.build("touch_new"), program)
                inject("--mmap3", source=inject(to="copy"))
                self.assertEqual({m.type for m in mappings.of(program, "out")}, {MMAP2})

    def test_the_advice_for_a_recording_without_build_ids_works(self):
        for options in ["-z"], ["-o", "-"]:
            with self.subTest(options=options):
                program = record(*options)
                done = run(PERF, "inject", "--mmap3", "-i", "perf.data", "-o", "out")
                self.assertIn("--buildid-all first", done.stderr)
                inject("--mmap3", source=inject("--buildid-all", to="ids"))
                self.assertEqual({m.build_id for m in mappings.of(program, "out")},
                                 {mappings.build_id(program)})

    def test_a_join_by_the_path_says_what_it_assumes(self):
        record()
        self.assertIn("Assuming that no binary was overwritten",
                      run(PERF, "inject", "--mmap3", "-i", "perf.data", "-o", "out").stderr)

    def test_a_build_id_record_gets_its_inode(self):
        program = record("--buildid-mmap")
        self.assertEqual({(mapping.type, mappings.inode(mapping), mapping.build_id)
                          for mapping in mappings.of(program, inject("--mmap3"))},
                         {(MMAP3, mappings.identity(program), mappings.build_id(program))})

    def test_old_mmap_gets_an_inode_only_with_proof(self):
        def converted():
            found = mappings.of(program, inject("--mmap2"))
            self.assertEqual({mapping.type for mapping in found}, {MMAP2})
            return {(*mappings.inode(mapping), mapping.generation) for mapping in found}

        def record_old(*options):
            recorded = mappings.of(record(*options))[0]
            mappings.rewrite(lambda mapping: mapping._replace(type=MMAP))
            return {(*mappings.inode(recorded), recorded.generation)}

        program, unknown = os.path.abspath("program"), {(0, 0, 0, 0)}
        self.assertEqual(record_old(), converted())

        file = Path("perf.data").read_bytes()
        hostname = ondisk.sections(file)[3][0] + 4
        ondisk.save(ondisk.patched(file, hostname, "2s", b"?\0"), "perf.data")
        self.assertEqual(converted(), unknown, "another host")

        record_old("-B")
        self.assertEqual(converted(), unknown, "no build id")

        record_old()
        shutil.copy(mappings.build("touch_new"), program)
        os.utime("perf.data")
        self.assertEqual(converted(), unknown, "another build")

        record_old()
        os.utime("perf.data", (1, 1))
        self.assertEqual(converted(), unknown, "changed after the recording")

    def test_a_cut_input_is_reported_once(self):
        program = record("-N", "-k", "mono")
        file = Path("perf.data").read_bytes()
        cut = ondisk.save(file[:ondisk.samples(ondisk.records(file))[-1].offset + 8])
        done = run(PERF, "inject", "--mmap3", "-i", cut, "-o", "out")
        self.assertEqual([ondisk.CUT_SHORT in line for line in done.stderr.splitlines()], [True])
        self.assertEqual({mapping.type for mapping in mappings.of(program, "out")}, {MMAP3})

    def test_a_folder_becomes_one_file(self):
        program = record("--threads")
        self.assertEqual({m.type for m in mappings.of(program, inject("--mmap3"))}, {MMAP3})
        self.assertEqual(mappings.touchers(path="out"), {"touch_old": 11})

    def test_options_that_do_not_combine(self):
        record()
        for options in ["--mmap2", "--mmap3"], ["--mmap3", "-b"]:
            done = run(PERF, "inject", *options, "-i", "perf.data", "-o", "out", status=None)
            self.assertEqual((done.returncode > 0, os.path.exists("out")), (True, False))

    @needs_corpus
    @needs_stock
    def test_corpus_keeps_its_samples(self):
        read = 0
        for path in sorted(Path(CORPUS).glob("*.data*")):
            expected = stock_count(shutil.copyfile(path, "perf.data"))
            for to_pipe in [False, True] * bool(expected):
                with self.subTest(path.name, to_pipe=to_pipe):
                    inject("--mmap2", to_pipe=to_pipe)
                    self.assertEqual(stock_count("out"), expected)
                    self.assertNotIn(MMAP, {record.type for record in mappings.read("out")})
                    read += 1
        self.assertTrue(read)


class Failure(harness.TestCase):
    def setUp(self):
        super().setUp()
        record()
        Path("out").write_text("precious")
        Path("out.old").write_text("older")

    def assert_fails(self, *command, says, **how):
        def state():
            return {name: Path(name).read_bytes() for name in os.listdir()}

        before = state()
        done = run(*command, status=None, **how)
        self.assertGreater(done.returncode, 0)
        self.assertIn(says, done.stderr)
        self.assertEqual(state(), before)

    def test_bad_input(self):
        file = Path("perf.data").read_bytes()
        sample = ondisk.samples(ondisk.records(file))[-1]
        ondisk.save(ondisk.patched(file, sample.offset + 6, "<H", 4), "damaged")
        Path("empty").touch()
        for output in "out", "new", "empty":
            self.assert_fails(PERF, "inject", "-i", "missing", "-o", output, says="missing")
            self.assert_fails(PERF, "inject", "-i", "damaged", "-o", output,
                              says=f"{sample.offset:#x}")

    def test_size_limit_in_the_data_and_in_the_header(self):
        run(PERF, "inject", "-i", "perf.data", "-o", "all")
        for limit in 1000, os.path.getsize("all") - 1:
            self.assert_fails(PERF, "inject", "-i", "perf.data", "-o", "out", says="File too large",
                              preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE,
                                                                    (limit, limit)))

    def test_full_device(self):
        for redirection in "-o /dev/full", "> /dev/full":
            self.assert_fails("sh", "-c", f"{PERF} inject -i perf.data {redirection}",
                              says="No space left")

    def test_success_keeps_the_previous_output_as_old(self):
        expected = contents("perf.data")
        self.assertEqual(contents(inject()), expected)
        self.assertEqual(Path("out.old").read_text(), "precious")
        self.assertEqual(contents(inject(to="perf.data")), expected)
        self.assertEqual(sorted(os.listdir()),
                         ["out", "out.old", "perf.data", "perf.data.old", "program"])


if __name__ == "__main__":
    harness.main()
