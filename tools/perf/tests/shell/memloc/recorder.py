# SPDX-License-Identifier: GPL-2.0
"""Recordings neither fail, lose records nor disturb; and the recorder says what to do next."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import big_machine
import harness
import ondisk
import samples
from harness import PERF, needs_root, run, workload

LOST = 2
TIMER = ["mem", "record", "-e", "timer", *ondisk.QUICK, "-o", "perf.data"]
# Gives perf the commands in its arguments, maps a file, turns sampling on and reads the file.
CONTROLLER = """
import mmap, os, sys, time
control, ack = os.open("control", os.O_WRONLY), os.open("ack", os.O_RDONLY)
def tell(command):
    os.write(control, command.encode() + b"\\n")
    os.read(ack, 100)
for command in sys.argv[1:]:
    tell(command)
table = mmap.mmap(os.open("table", os.O_RDWR), 0)
tell("enable")
end = time.process_time() + 0.1
while time.process_time() < end:
    table.find(b"x")
"""


def counter(seconds):
    return [workload("oddities"), "counter", seconds]


@contextlib.contextmanager
def running(mode):
    """The pids of a workload and of its busy process."""
    with subprocess.Popen([workload("upheaval"), mode], stdout=subprocess.PIPE) as target:
        try:
            yield target.pid, int(target.stdout.readline())
        finally:
            target.kill()


def sampled_pids():
    return {sample.pid for sample in samples.read()}


def has_hardware():
    probe = json.loads(run(PERF, "mem", "probe", "--format", "json").stdout)
    return probe["hardware_sampling"]["available"]


class Attach(harness.TestCase):
    def test_threads_that_come_and_go(self):
        with running("threads") as (pid, _):
            said = run(PERF, *TIMER, "-p", pid, "--", *counter(0.1)).stderr
        self.assertNotIn("WARNING", said)
        self.assertIn(pid, {sample.tid for sample in samples.read() if sample.addr})

    def test_recorder_sleeps_after_a_thread_has_ended(self):
        """perf's command ends the thread, and prints perf's CPU time before and after a pause."""
        program = ("import threading; threading.Thread(target=input).start(); print(flush=True); "
                   "threading.Event().wait()")
        script = 'ticks() { cut -d" " -f14,15 /proc/$PPID/stat >&2; }; echo; ticks; sleep .5; ticks'
        for command in ["mem", "record", "-e", "timer"], ["record", "-e", "cpu-clock"]:
            with self.subTest(command), subprocess.Popen(
                    [sys.executable, "-c", program], stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE) as target:
                try:
                    target.stdout.readline()
                    said = subprocess.run([PERF, *command, "-q", "-N", "-o", "perf.data", "-p",
                                           str(target.pid), "--", "sh", "-c", script], check=True,
                                          stdout=target.stdin, stderr=subprocess.PIPE).stderr
                    self.assertEqual(len(os.listdir(f"/proc/{target.pid}/task")), 1)
                finally:
                    target.kill()
                user, system, later_user, later_system = map(int, said.split())
                self.assertLess(later_user + later_system - user - system, 8)

    def test_living_children(self):
        with running("family") as (parent, grandchild):
            said = run(PERF, *TIMER, "-p", parent, "--", "true").stderr
            self.assertRegex(said, "2 child processes.*--children")
            self.assertNotIn(grandchild, sampled_pids())
            said = run(PERF, *TIMER, "--children", "-p", parent, "--", *counter(0.1)).stderr
        self.assertNotIn("--children", said)
        self.assertEqual(sampled_pids(), {grandchild})
        self.assertEqual(harness.report("perf.data", "symbol")["rows"][0]["symbol"], "counter")
        self.assertIn("-p PID", run(PERF, *TIMER, "--children", "true", status=234).stderr)


class Losses(harness.TestCase):
    @harness.needs_unprivileged_perf
    def test_many_mappings(self):
        run(*harness.unprivileged_perf(), *TIMER, "-B", "--", workload("upheaval"), "maps", 50000)
        kinds = [record.type for record in ondisk.records(Path("perf.data").read_bytes())]
        self.assertNotIn(LOST, kinds)
        self.assertGreaterEqual(kinds.count(ondisk.MMAP2), 100000)

    def test_mappings_that_are_made_while_sampling_is_off(self):
        os.mkfifo("control")
        os.mkfifo("ack")
        Path("table").write_bytes(bytes(1 << 20))
        command = [sys.executable, "-S", "-c", CONTROLLER]
        record = [PERF, *TIMER, "--control", "fifo:control,ack"]

        def assert_table_leads():
            self.assertRegex(harness.report("perf.data", "object")["rows"][0]["object"], "/table$")

        run(*record, "--", *command, "disable", "enable", "disable")
        assert_table_leads()
        with subprocess.Popen([*command, "ping"]) as target:
            try:
                run(*record, "-D", "-1", "-p", target.pid)
            finally:
                target.kill()
        assert_table_leads()

    def test_children_after_switch_output(self):
        script = " ".join(map(str, counter(0.25))) + " & wait"
        address = int(run(PERF, *TIMER, "--switch-output=10K", "--", "sh", "-c", script).stdout, 16)
        later = []
        for path in sorted(Path().glob("perf.data.*"))[1:]:
            shown = run(harness.STOCK or PERF, "script", "-i", path, "-F", "comm,addr,ip,sym")
            later += [line.split() for line in shown.stdout.splitlines() if f"{address:x}" in line]
        self.assertGreater(len(later), 100)
        self.assertEqual({(words[0], words[-1]) for words in later}, {("oddities", "counter")})

    @needs_root
    @harness.needs_unprivileged_perf
    def test_exec_that_ends_the_samples(self):
        """The kernel treats a program that may be run but not read as it does a setuid one."""
        os.chmod(shutil.copy(shutil.which("sh"), "secret"), 0o711)
        for before in "exec", "":
            with self.subTest(before):
                done = run(*harness.unprivileged_perf(), *TIMER, "--", "sh", "-c",
                           f"{before} ./secret -c 'sleep 0.3; echo finished'; true")
                self.assertEqual(done.stdout, "finished\n")
                self.assertRegex(done.stderr, "stopped sampling secret .*setuid")
                notes = harness.report("perf.data", "object")["summary"]["notes"]
                self.assertRegex(" ".join(notes), "1 process .*setuid")

    def test_a_workload_that_is_stopped_and_continued(self):
        script = """(until grep -q '^State:.T' /proc/$$/status; do sleep 0.01; done
                     sleep 0.2; kill -CONT $$) & kill -STOP $$; "$@"; :"""
        run(PERF, *TIMER, "--", "sh", "-c", script, "-", *counter(0.1))
        self.assertIn("oddities", run(PERF, "script", "-i", "perf.data", "-F", "comm").stdout)

    def test_ordinary_exits_get_no_note(self):
        script = "import os, threading; threading.Thread(target=os.execlp, args=%r).start()"
        said = run(PERF, *TIMER, "--", "sh", "-c", 'true & python3 -c "$0"',
                   script % (("sleep", "sleep", "0.1"),)).stderr
        self.assertNotIn("setuid", said)


@needs_root
class ManyCpus(harness.TestCase):
    def test_samples_of_256_cpus_are_all_written(self):
        with big_machine.recorded(" ".join(map(str, counter(60))), 0.2) as pid:
            fed = big_machine.replay(pid, 256, 0.2, "-F", 200, "-m", 32)
        got = samples.read()
        self.assertEqual((len(got), fed.lost), (fed.written, 0))
        self.assertGreater(len({sample.tid for sample in got if sample.addr}), 256)
        self.assertNotIn("keep up", fed.messages)

    def test_overload_names_a_lower_rate(self):
        """The recorder waits for a pipe that takes about half of what it has to write."""
        slow = ("| { for i in $(seq 70); do dd bs=64k count=1 status=none; sleep 0.04; done; cat; }"
                " >/dev/null")
        with big_machine.recorded(" ".join(map(str, counter(60))), 0.2) as pid:
            fed = big_machine.replay(pid, 16, 2.5, "-o", "-", pipeline=slow)
        rates = re.findall(r"cannot keep up.* -F (\d+)", fed.messages)
        self.assertEqual(len(rates), 1, fed.messages)
        self.assertLess(int(rates[0]), 1500)


class Output(harness.TestCase):
    def assert_stopped(self, done, cause):
        self.assertGreater(done.returncode, 0)
        self.assertEqual(done.stderr.count(cause), 1)
        read, messages = ondisk.script_addresses("perf.data")
        self.assertIn(ondisk.CUT_SHORT, messages)
        self.assertTrue(read and 0 not in read)

    def test_aio_at_a_size_limit(self):
        done = run("prlimit", "--fsize=100003", *ondisk.record_command("--aio=4", count=0),
                   status=None, timeout=20)
        self.assert_stopped(done, "File too large")

    @needs_root
    def test_aio_on_a_full_disk(self):
        os.mkdir("small")
        script = 'mount -t tmpfs -o size=200k none small; "$@"; s=$?; cp small/perf.data .; exit $s'
        done = run("unshare", "--mount", "sh", "-c", script, "sh", "timeout", "-sKILL", "20",
                   *ondisk.record_command("--aio", count=0, output="small/perf.data"), status=None)
        self.assert_stopped(done, "No space left on device")

    def test_second_writer_is_refused(self):
        """The second recorder is the first one's command, so the two certainly overlap."""
        ondisk.record(output="other.data")
        for second in ([*TIMER, "touch", "ran"], ["inject", "-i", "other.data", "-o", "perf.data"]):
            with self.subTest(second[0]):
                done = run(PERF, *TIMER, "--", PERF, *second, status=None)
                self.assertNotEqual(done.returncode, 0)
                self.assertIn("Another perf is writing perf.data", done.stderr)
                self.assertFalse(Path("ran").exists())
                self.assertIn("cpu-clock", run(PERF, "evlist", "-i", "perf.data").stdout)
        run(PERF, *TIMER, "--", PERF, *TIMER, "-o", "second.data", "true")


@harness.needs_unprivileged_perf
class Limits(harness.TestCase):
    def assert_names(self, limit, remedy, *command):
        done = run("prlimit", limit, *harness.unprivileged_perf(), *TIMER, *command, status=None)
        self.assertNotEqual(done.returncode, 0)
        self.assertIn(remedy, done.stderr)
        self.assertNotRegex(done.stderr, "(?i)permission|paranoid|CAP_")

    def test_descriptors(self):
        for limit in 6, 9, 12, 22:
            with self.subTest(limit):
                self.assert_names(f"--nofile={limit}", "ulimit -n", "true")

    def test_locked_memory(self):
        if harness.PARANOID < 0:
            self.skipTest(harness.EXPECTED + "needs paranoid 0 or more")
        self.assert_names("--memlock=0", "ulimit -l", "-m", "64M", "true")


class StockCommands(harness.TestCase):
    def test_annotate(self):
        run(PERF, *TIMER, "--", workload("upheaval", "-fno-inline"), "jumps")
        self.assertIn("jmp", run(PERF, "annotate", "--stdio", "-i", "perf.data", "jumps").stdout)
        self.assertIn("Data Type", run(PERF, "mem", "report", "-T", "--stdio", "-i", "perf.data")
                      .stdout)

    def test_c2c_points_to_what_works(self):
        run(PERF, *TIMER, "--", *counter(0.02))
        done = run(PERF, "c2c", "report", "--stdio", "-i", "perf.data", status=255)
        self.assertIn("perf mem report --by line", done.stderr)
        Path("sys").mkdir()
        done = run(PERF, "c2c", "record", "true", status=255,
                   env={**os.environ, "SYSFS_PATH": "sys"})
        self.assertIn("perf mem record", done.stderr)


class Habits(harness.TestCase):
    def test_names_a_next_command_that_works(self):
        for name in "perf.data", "it's a $file":
            said = run(PERF, *TIMER, "-o", name, "--", *counter(0.02)).stderr
            command = re.fullmatch(r"Next: (.*perf mem report .*)", said.splitlines()[-1])[1]
            self.assertIn("oddities", run("sh", "-c", command + " --details").stdout)
            os.remove(name)
        for options in ["-q", "true"], ["-o", "/dev/null", "true"], ["-o", "-", "true"], ["./none"]:
            self.assertNotIn(b"Next", run(PERF, *TIMER, *options, status=None, text=False).stderr)

    def test_mistyped_source(self):
        for name, says in (("timr", "Did you mean 'timer'"), ("minor-fault", "'minor-faults'"),
                           ("nonsense", "no such source")):
            done = run(PERF, "mem", "record", "-e", name, "true", status=255)
            self.assertIn(says, done.stderr)
            self.assertNotIn("PMU", done.stderr)

    def test_help(self):
        shown = run(PERF, "mem", "record", "-h", status=129).stderr
        own, others = shown.split("Options of 'perf record'")
        for option in "--event", "--phys-data", "--children":
            self.assertIn(option, own)
        self.assertIn("--freq", others)
        for option in "--ldlat", "--aio", "--weight", "--branch-any", "--threads":
            self.assertEqual(f" {option}" in shown, has_hardware(), option)


if __name__ == "__main__":
    harness.main()
