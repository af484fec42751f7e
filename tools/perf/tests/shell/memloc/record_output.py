# SPDX-License-Identifier: GPL-2.0
"""perf record --mmap-output writes what write() does, and a failed start changes no file."""

import os
import resource
import unittest
from pathlib import Path

import harness
import ondisk
from harness import PERF, STOCK, needs_root, needs_stock, run
from ondisk import FAULTS, MODES, QUICK, record_command

# A ring that holds the whole run loses nothing, however late the recorder gets to it.
LOSSLESS = ["-m", "4M"]


def may_lock_rings():
    """Each CPU has a ring. What a user locks beyond perf's allowance counts against ulimit -l."""
    allowance = int(Path("/proc/sys/kernel/perf_event_mlock_kb").read_text()) << 10
    limit, _ = resource.getrlimit(resource.RLIMIT_MEMLOCK)
    return (os.geteuid() == 0 or harness.PARANOID < 0 or limit == resource.RLIM_INFINITY
            or os.cpu_count() * ((4 << 20) + resource.getpagesize() - allowance) <= limit)


needs_rings = unittest.skipUnless(may_lock_rings(),
                                  harness.EXPECTED + "needs ulimit -l of 4 MB for each CPU")


class MmapOutput(harness.TestCase):
    def whole_addresses(self, path):
        """The addresses in a file, which must be complete and have no slack."""
        file = Path(path).read_bytes()
        head, found = ondisk.header(file), ondisk.records(file)
        self.assertEqual(sum(len(record.bytes) for record in found), head.data_size)
        self.assertEqual(max(map(sum, ondisk.sections(file).values())), len(file))
        read, messages = ondisk.script_addresses(path, STOCK)
        self.assertTrue(read == ondisk.addresses(found))
        self.assertEqual(messages, "")
        return read

    def assert_all_faults(self, addresses, count):
        on_each_page = count // 16
        pages = [address for address in set(addresses) if addresses.count(address) == on_each_page]
        self.assertEqual(len(pages), 16)

    @needs_stock
    @needs_rings
    def test_files_are_whole(self):
        for options in [], ["-z"], ["--overwrite"]:
            with self.subTest(options):
                ondisk.record("--mmap-output", *LOSSLESS, *options, count=48000)
                self.assert_all_faults(self.whole_addresses("perf.data"), 48000)

    @needs_stock
    def test_large_records_across_a_small_ring(self):
        file = ondisk.record("--mmap-output", "-m", "16", "--call-graph", "dwarf,8192", count=20000)
        count = len(ondisk.samples(ondisk.records(file)))
        self.assertGreater(count, 0)
        self.assertEqual(ondisk.counted("perf.data", STOCK)[0], count)

    @needs_stock
    @needs_rings
    def test_switch_output(self):
        # The command asks for the switch, and goes on once the first file is finished.
        # A recorder that answers a ping is ready for the signal, and is not asleep in poll().
        os.mkfifo("control")
        os.mkfifo("ack")
        script = ('ping() { echo ping >control; read answer <ack; }; '
                  '"$0" 1600; ping; kill -USR2 $PPID; '
                  'until ls perf.data.2* >/dev/null 2>&1; do ping; sleep 0.05; done; '
                  '"$0" 3200; sleep 0.02')
        run(PERF, "record", *QUICK, *FAULTS, *LOSSLESS, "--mmap-output", "--switch-output",
            "--control=fifo:control,ack", "-o", "perf.data",
            "--", "sh", "-c", script, harness.workload("refault"))
        first, second = (self.whole_addresses(path) for path in sorted(Path().glob("perf.data*")))
        self.assert_all_faults(first + second, 1600)
        self.assert_all_faults(second, 3200)

    @needs_stock
    def test_mem_record(self):
        run(PERF, "mem", "record", *QUICK, "--mmap-output", "-o", "perf.data", "--",
            harness.workload("refault"), 100000)
        count = len(ondisk.samples(ondisk.records(Path("perf.data").read_bytes())))
        self.assertGreater(count, 0)
        self.assertEqual(ondisk.counted("perf.data", STOCK)[0], count)

    @harness.needs_unprivileged_perf
    def test_ordinary_user(self):
        run(*harness.unprivileged_perf(), *record_command("--mmap-output")[1:])
        self.assertGreater(len(ondisk.samples(ondisk.records(Path("perf.data").read_bytes()))), 200)

    def test_refusals(self):
        for name, options, output in (("a pipe", [], "-"), ("--aio", ["--aio"], "perf.data"),
                                      ("--threads", ["--threads"], "perf.data"),
                                      ("an output that is not a regular file", [], "/dev/null")):
            with self.subTest(name):
                done = run(*record_command("--mmap-output", *options, output=output), status=None)
                self.assertGreater(done.returncode, 0)
                self.assertIn(f"--mmap-output does not work with {name}", done.stderr)
                self.assertEqual(os.listdir(), [])

    def test_filesystem_that_cannot_map(self):
        done = run(harness.workload("no_file_mmap"), *record_command("--mmap-output"), status=None)
        self.assertGreater(done.returncode, 0)
        self.assertIn("a filesystem that cannot map", done.stderr)
        self.assertEqual(os.listdir(), [])

    @needs_root
    def test_filesystem_without_fallocate(self):
        os.mkdir("ram")
        run("unshare", "--mount", "sh", "-ec", 'mount -t ramfs none ram; "$@"; cp ram/* .', "sh",
            *record_command("--mmap-output", *LOSSLESS, count=48000, output="ram/perf.data"))
        self.assert_all_faults(ondisk.script_addresses("perf.data")[0], 48000)


class Compression(harness.TestCase):
    @needs_rings
    def test_blocks_that_span_records(self):
        """The counts end a recording at different places in a zstd block."""
        def faults_read(count, *options):
            run(PERF, "record", *QUICK, *FAULTS, *LOSSLESS, "--call-graph", "dwarf,8192", *options,
                "-o", "perf.data", "--", harness.workload("noisy_stack"), count)
            addresses = run(PERF, "script", "-i", "perf.data", "-F", "addr").stdout.split()
            return max(map(addresses.count, addresses))

        for count in range(100, 116, 5):
            self.assertEqual(faults_read(count, "-z"), count)
        self.assertEqual(faults_read(100, "-z", "--mmap-output"), 100)


def snapshot():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


class FailedStart(harness.TestCase):
    def setUp(self):
        super().setUp()
        Path("script").write_text("#!/no/such/interpreter\n")
        os.chmod("script", 0o755)

    def assert_failures_change_nothing(self, *options):
        before = snapshot()
        for failure in ([*FAULTS, "no-such-command"], [*FAULTS, "./script"],
                        ["-e", "software/config=9999/", "true"]):
            with self.subTest(options=options, failure=failure):
                done = run(PERF, "record", *QUICK, "-o", "perf.data", *options, *failure,
                           status=None)
                self.assertNotEqual(done.returncode, 0)
                self.assertTrue(snapshot() == before, os.listdir())

    def test_no_file_one_and_two(self):
        for options in MODES["write"], MODES["write"], MODES["mmap"]:
            self.assert_failures_change_nothing(*options)
            ondisk.record()

    def test_empty_file(self):
        Path("perf.data").touch()
        Path("perf.data.old").write_text("oldest")
        self.assert_failures_change_nothing()

    def test_directories(self):
        for _ in range(2):
            run(*record_command("--threads"))
        self.assert_failures_change_nothing()
        self.assert_failures_change_nothing("--threads")

    def test_a_start_rotates_even_if_the_command_fails(self):
        ondisk.record()
        previous = ondisk.record()
        run(PERF, "record", *QUICK, *FAULTS, "-o", "perf.data", "false", status=1)
        self.assertEqual(sorted(os.listdir()), ["perf.data", "perf.data.old", "script"])
        self.assertTrue(Path("perf.data.old").read_bytes() == previous)


if __name__ == "__main__":
    harness.main()
