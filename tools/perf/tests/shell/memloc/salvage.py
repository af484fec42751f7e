# SPDX-License-Identifier: GPL-2.0
"""Every whole record on disk is read, however the recording ended."""

import contextlib
import os
import random
import re
import signal
import subprocess
import time
from pathlib import Path

import harness
import ondisk
from harness import PERF, STOCK, needs_root, needs_stock, run
from ondisk import CUT_SHORT, MODES, record_command


@contextlib.contextmanager
def doomed(*options, **how):
    """An endless recording, whose recorder is killed when the block ends."""
    with subprocess.Popen(record_command(*options, count=0, **how), start_new_session=True,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as recorder:
        try:
            assert recorder.stdout.readline() == b"running\n"
            yield recorder
        finally:
            os.killpg(recorder.pid, signal.SIGKILL)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def has_samples(path="perf.data"):
    with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
        start = file.read(1 << 20)
        return len(start) > ondisk.HEADER_SIZE and bool(ondisk.samples(ondisk.records(start)))


def without_losses(messages):
    """On a busy machine, the kernel may find the ring buffer full."""
    return re.sub(r"Warning:\nProcessed .* lost .*\n\n(Check IO/CPU overload!\n\n)?", "", messages)


class Case(harness.TestCase):
    def assert_one_line(self, messages):
        lines = without_losses(messages).splitlines()
        self.assertEqual([CUT_SHORT in line for line in lines], [True], messages)

    def assert_salvaged(self, path="perf.data"):
        """perf reads the samples that are on disk, and inject makes a whole file of them."""
        file = Path(path).read_bytes()
        expected = ondisk.addresses(ondisk.records(file))
        self.assertTrue(expected)

        read, messages = ondisk.script_addresses(path)
        self.assertEqual(len(read), len(expected))
        self.assertTrue(read == expected)
        self.assert_one_line(messages)

        self.assert_one_line(run(PERF, "inject", "-i", path, "-o", "whole.data").stderr)
        count, messages = ondisk.counted("whole.data", STOCK or PERF)
        self.assertEqual((count, without_losses(messages)), (len(expected), ""))
        self.assertTrue(Path(path).read_bytes() == file)


class Killed(Case):
    def kill_at_random(self, seed, rounds, *options, **how):
        moments = random.Random(seed)
        for _ in range(rounds):
            Path("perf.data").unlink(missing_ok=True)
            with doomed("-m", "16", *options, **how):
                wait_for(has_samples)
                time.sleep(moments.uniform(0, 0.03))
            self.assert_salvaged()

    def test_both_modes(self):
        for mode, options in MODES.items():
            with self.subTest(mode):
                self.kill_at_random(mode, 4, *options)
            with self.subTest(mode + " -z"):
                self.kill_at_random(mode, 2, "-z", *options)

    @needs_stock
    def test_stock_recorder(self):
        self.kill_at_random(1, 1, perf=STOCK)
        self.kill_at_random(2, 1, "-z", perf=STOCK)

    def test_every_reader(self):
        with doomed("-m", "16"):
            wait_for(has_samples)
        count = len(ondisk.samples(ondisk.records(Path("perf.data").read_bytes())))

        self.assertEqual(ondisk.counted("perf.data")[0], count)
        self.assertEqual(harness.report("perf.data", "object")["summary"]["samples"], count)
        for command in (["report", "--stdio"], ["mem", "report", "--stdio"],
                        ["mem", "report", "--summary"], ["mem", "report", "-D"]):
            with self.subTest(command):
                self.assert_one_line(run(PERF, *command, "-i", "perf.data").stderr)

    def test_header_survives(self):
        with doomed("-m", "16", events=["-e", "minor-faults/name=mine/u", "-c", "1"]):
            wait_for(has_samples)
        run(PERF, "inject", "-i", "perf.data", "-o", "whole.data")
        for path in "perf.data", "whole.data":
            shown = run(PERF, "report", "--header-only", "-I", "-i", path).stdout
            for fact in "name = mine", f"os release : {os.uname().release}", "sibling sockets":
                self.assertIn(fact, shown)

    def test_after_switching_output(self):
        for mode, options in MODES.items():
            with self.subTest(mode):
                path = f"{mode}.data"
                with doomed("-m", "16", "--switch-output", *options, output=path) as recorder:
                    wait_for(lambda: has_samples(path))
                    recorder.send_signal(signal.SIGUSR2)
                    wait_for(lambda: list(Path().glob(path + ".*")) and has_samples(path))
                self.assert_salvaged(path)

    def test_directory(self):
        for options in [], ["-z"]:
            folder = Path("threads" + "".join(options))
            with self.subTest(options):
                with doomed("-m", "16", "--threads", *options, output=folder):
                    wait_for(lambda: any(part.stat().st_size > 20000
                                         for part in folder.glob("data.*")))
                expected = []
                for part in folder.glob("data.*"):
                    os.truncate(part, max(0, part.stat().st_size - 13))
                    expected += ondisk.addresses(ondisk.walk(part.read_bytes()))
                read, messages = ondisk.script_addresses(folder)
                self.assertTrue(read and read == sorted(expected))
                self.assert_one_line(messages)


class NoRoom(Case):
    def assert_filled(self, done, cause, room):
        self.assertGreater(done.returncode, 0, done.stderr)
        self.assertIn(cause, done.stderr)
        self.assertNotIn("Captured", done.stderr)
        self.assertGreater(os.path.getsize("perf.data"), room - 3 * 4096)
        self.assert_salvaged()

    def test_size_limit(self):
        for mode, options in MODES.items():
            for limit in 100003, 2500001:
                with self.subTest(mode=mode, limit=limit):
                    done = run("prlimit", f"--fsize={limit}", *record_command(*options, count=0),
                               status=None)
                    self.assert_filled(done, "File too large", limit)

    @needs_root
    def test_full_disk(self):
        os.mkdir("small")
        script = 'mount -t tmpfs -o size=$0 none small; "$@"; s=$?; cp small/perf.data .; exit $s'
        for mode, options in MODES.items():
            for size in 200 << 10, 2400 << 10:
                with self.subTest(mode=mode, size=size):
                    command = record_command(*options, count=0, output="small/perf.data")
                    done = run("unshare", "--mount", "sh", "-c", script, size, *command,
                               status=None)
                    self.assert_filled(done, "No space left on device", size)

    def test_no_room_for_the_features(self):
        for mode, options in MODES.items():
            with self.subTest(mode):
                limit = len(ondisk.record(*options)) - 1500
                done = run("prlimit", f"--fsize={limit}", *record_command(*options), status=None)
                self.assert_filled(done, "File too large", limit)

    @needs_root
    def test_full_build_id_cache(self):
        os.mkdir("small")
        run("unshare", "--mount", "sh", "-ec", 'mount -t tmpfs -o size=4k none small; "$@"', "sh",
            PERF, "--buildid-dir", Path("small").resolve(), "record", "--no-bpf-event",
            *ondisk.FAULTS, "-o", "perf.data", "true")
        done = run(PERF, "buildid-list", "-i", "perf.data")
        self.assertEqual(("libc" in done.stdout, done.stderr), (True, ""))

    def test_the_command_keeps_its_size_signal(self):
        shown = run(PERF, "record", *ondisk.QUICK, *ondisk.FAULTS, "-o", "perf.data", "--",
                    "grep", "SigIgn", "/proc/self/status").stdout
        self.assertFalse(int(shown.split()[1], 16) >> (signal.SIGXFSZ - 1) & 1)


class CutWhileCopied(Case):
    def cut_everywhere(self, file):
        head = ondisk.header(file)
        end = head.data + head.data_size
        last = [record.offset for record in ondisk.records(file)][-1]
        for size in last, end - 1, end, end + 20, (end + len(file)) // 2, len(file) - 1:
            with self.subTest(size=size):
                self.assert_salvaged(ondisk.save(file[:size]))

    def test_ours(self):
        self.cut_everywhere(ondisk.record())

    @needs_stock
    def test_stock_compressed(self):
        self.cut_everywhere(ondisk.record("-z", perf=STOCK))

    @needs_stock
    def test_lost_features_are_not_made_up(self):
        file = ondisk.record(perf=STOCK)
        head = ondisk.header(file)
        run(PERF, "inject", "-i", ondisk.save(file[:head.data + head.data_size]), "-o", "whole")
        self.assertNotIn("hostname :", run(STOCK, "report", "--header-only", "-i", "whole").stdout)

    @needs_root
    @needs_stock
    def test_tracepoints(self):
        """Our recorder has saved their formats. Without those, the samples still count."""
        for perf, shown in (PERF, "raw_syscalls:sys_enter: NR 28"), (STOCK, "tracepoint-"):
            with self.subTest(perf):
                file = ondisk.record("-B", events=["-e", "raw_syscalls:sys_enter"], perf=perf)
                cut = file[:ondisk.records(file)[-1].offset]
                run(PERF, "inject", "-i", ondisk.save(cut), "-o", "whole.data")
                for reader, path in (PERF, "changed.data"), (STOCK, "whole.data"):
                    lines = run(reader, "script", "-i", path).stdout
                    self.assertIn(shown, lines)
                    self.assertEqual(lines.count("\n"), len(ondisk.samples(ondisk.records(cut))))

    def test_part_of_a_directory(self):
        for perf, cut in (PERF, 20), (PERF, None), (STOCK or PERF, 20):
            with self.subTest(perf=perf, cut=cut):
                run(*record_command("--threads", perf=perf))
                self.assertEqual(ondisk.script_addresses("perf.data")[1], "")
                parts = sorted(Path("perf.data").glob("data.*"), key=os.path.getsize)
                os.truncate(parts[-1], os.path.getsize(parts[-1]) - cut if cut else 0)
                read, messages = ondisk.script_addresses("perf.data")
                self.assertEqual(read, sorted(sum(
                    (ondisk.addresses(ondisk.walk(part.read_bytes())) for part in parts), [])))
                self.assert_one_line(messages)

    def test_saved_pipe(self):
        file = ondisk.record(output="-")
        last = ondisk.samples(ondisk.records(file))[-1].offset
        for size in last + 3, last + 20:
            with self.subTest(size=size):
                self.assert_salvaged(ondisk.save(file[:size]))
                done = run(PERF, "script", "-i", "-", input=file[:size], text=False)
                self.assert_one_line(done.stderr.decode())

    def test_before_the_first_record(self):
        file = ondisk.record()
        head = ondisk.header(file)
        for size in 5, 50, head.attrs + 9, head.data - 40, head.data + 4:
            with self.subTest(size=size):
                done = run(PERF, "script", "-i", ondisk.save(file[:size]), status=None)
                self.assertGreater(done.returncode, 0)
                self.assertRegex(done.stderr, r"offset 0x\w+: cut short")


if __name__ == "__main__":
    harness.main()
