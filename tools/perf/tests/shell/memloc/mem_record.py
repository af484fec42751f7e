# SPDX-License-Identifier: GPL-2.0
import json
import struct
import subprocess
from pathlib import Path

import harness
import samples
from harness import PERF, run, workload
from samples import share

TIMER = [PERF, "mem", *samples.TIMER]
SECRET = struct.pack("<Q", 0x5ec2e75ec2e75ec2)


def counter_command(seconds=0.1):
    return [workload("oddities"), "counter", seconds]


class Modes(harness.TestCase):
    def assert_on(self, words, got=None):
        """Nearly all samples are on the addresses that the workloads printed."""
        got = samples.in_user_mode(got or samples.read())
        addresses = {int(word, 16) for word in words.split()}
        self.assertGreater(len(got), 20)
        self.assertGreater(share(got, lambda sample: sample.addr in addresses), 0.8)
        return [sample for sample in got if sample.addr in addresses]

    def test_source_is_announced_unless_chosen(self):
        probe = json.loads(run(PERF, "mem", "probe", "--format", "json").stdout)
        hardware = probe["hardware_sampling"]["available"]
        said = run(PERF, "mem", "record", "-o", "perf.data", "--", "true").stderr
        self.assertEqual(said.count("timer"), 0 if hardware else 1)
        self.assertNotIn("timer", run(*TIMER, "--", "true").stderr)
        self.assertRegex(run(PERF, "mem", "record", "-e", "list").stderr, "timer +: available")

    def test_options_that_work(self):
        for options in (["-z"], ["-z", "-m", "1"], ["--per-thread"], ["--buildid-mmap"], ["-R"],
                        ["-D", "5"], ["--data-page-size"], ["--user-regs=bx"], ["-I"],
                        ["--per-thread", "-i"],
                        ["--call-graph", "dwarf,65528", "-F", "500"]):
            with self.subTest(options):
                address = run(*TIMER, *options, "--", *counter_command(0.6)).stdout
                got = samples.read()
                self.assertGreater(len(samples.in_user_mode(got)), 50)
                self.assert_on(address, got)

    def test_file_is_finished(self):
        said = run(*TIMER, "--", *counter_command()).stderr
        self.assertRegex(said, r"\A(\[ perf record: .*\n)+Next: .*\n\Z")
        self.assertIn(f"({len(samples.read())} samples)", said)
        notes = run("readelf", "-n", workload("oddities")).stdout
        build_id = notes.split("Build ID: ")[1].split()[0]
        self.assertIn(build_id, run(PERF, "buildid-list").stdout)

    def test_clock_that_tracepoints_lack(self):
        command = [word.replace("monotonic", "realtime") for word in TIMER]
        self.assert_on(run(*command, "--", *counter_command()).stdout)

    def test_heap_does_not_grow(self):
        work = " ".join(map(str, counter_command(0.5))) + " >/dev/null"
        heap = "awk '/RssAnon/ { print $2 }' /proc/$PPID/status"
        before, after = map(int, run(*TIMER, "-F", "10000", "--", "sh", "-c",
                                     f"{work}; {heap}; {work}; {work}; {heap}").stdout.split())
        self.assertLess(after - before, 2048, "kB, after 10,000 more samples")

    def test_pipe(self):
        done = run(*TIMER, "-o", "-", "--", *counter_command(), text=False)
        Path("piped").write_bytes(done.stdout)
        self.assert_on(next(line for line in done.stderr.decode().splitlines()
                            if line.startswith("0x")), samples.read("piped"))

    def test_frequency(self):
        run(*TIMER, "-F", "200", "--", *counter_command())
        self.assertEqual(set(run(PERF, "script", "-F", "period").stdout.split()), {"5000000"})

    def test_call_chain_starts_at_the_access(self):
        hits = self.assert_on(run(*TIMER, "-g", "--", *counter_command()).stdout)
        chains = run(PERF, "report", "-D").stdout
        self.assertGreaterEqual(chains.count(f" 1: {hits[0].ip:016x}"), 0.8 * len(hits))

    def test_fork_and_exec(self):
        once = " ".join(map(str, counter_command()))
        hits = self.assert_on(run(*TIMER, "--", "sh", "-c", f"{once} & {once}; wait; exec {once}")
                              .stdout)
        self.assertEqual(len({sample.pid for sample in hits}), 3)

    def test_threads(self):
        run(*TIMER, "--", workload("patterns"), "atomics", 0.1, 3)
        truth = samples.Truth()
        self.assertEqual(len({s.tid for s in samples.read() if truth.is_accessed(s, "atomics")}), 3)

    def test_attach(self):
        for option, name in ("-p", "counter"), ("-t", "counter"), ("--pid", "orphan"):
            with self.subTest(option), subprocess.Popen([workload("oddities"), name, "60"],
                                                        stdout=subprocess.PIPE) as target:
                try:
                    address = target.stdout.readline()
                    run(*TIMER, option, target.pid, "--", *counter_command())
                finally:
                    target.kill()
                self.assertEqual({s.pid for s in self.assert_on(address)}, {target.pid})

    def test_workload_keeps_its_options_and_status(self):
        self.assertEqual(run(*TIMER, "echo", "-f", "-p", "12", "-t", "x").stdout, "-f -p 12 -t x\n")
        run(*TIMER, "--", "sh", "-c", "exit 7", status=7)

    def test_loads_or_stores(self):
        for name, wanted in ("load", samples.LOAD), ("store", samples.STORE):
            run(*TIMER, "-t", name, "--", workload("patterns"), "memcpy", 0.1)
            addressed = [sample for sample in samples.read() if sample.addr]
            self.assertGreater(len(addressed), 20)
            self.assertEqual(share(addressed, lambda sample: sample.source & wanted), 1)

    def test_registers_stay_out_unless_asked_for(self):
        for options in [], ["--user-regs=ax"], ["--user-regs=bx"]:
            run(*TIMER, *options, "--", workload("oddities"), "registers", 0.05)
            self.assertEqual(SECRET in Path("perf.data").read_bytes(), "--user-regs=bx" in options)

    def test_refusals_name_the_option_and_keep_the_file(self):
        Path("perf.data").write_text("precious")
        for options in (["--threads"], ["--aio"], ["--overwrite"], ["--tail-synthesize"], ["-W"],
                        ["-b"], ["--call-graph", "lbr"], ["--ldlat", "30"], ["-K"], ["-n"],
                        ["--no-timestamp"], ["--synth", "no"], ["--transaction"],
                        ["--affinity", "cpu"], ["--mmap-flush", "1024"], ["-e", "faults"]):
            done = run(*TIMER, *options, "--", "touch", "ran", status=None)
            self.assertNotEqual(done.returncode, 0, options)
            self.assertIn(options[0], done.stderr)
        self.assertEqual([(path.name, path.read_text()) for path in Path().iterdir()],
                         [("perf.data", "precious")])

    @harness.needs_unprivileged_perf
    def test_ordinary_user(self):
        perf = harness.unprivileged_perf()
        self.assert_on(run(*perf, *TIMER[1:], "-N", "--", *counter_command()).stdout)
        done = run(*perf, "mem", "-p", *TIMER[2:], "--", "touch", "ran", status=None)
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("CAP_SYS_ADMIN", done.stderr)
        self.assertFalse(Path("ran").exists())

    @harness.needs_root
    @harness.needs_stock
    def test_stock_report_shows_addresses_and_no_latency(self):
        address = int(run(*TIMER, "-p", "--", *counter_command(0.6)).stdout, 16)
        hit = next(s for s in samples.read(phys=True) if s.addr == address and s.phys)
        shown = run(harness.STOCK, "mem", "-p", "report", "--stdio").stdout
        self.assertRegex(shown, rf"N/A .*\bcounter\b.*(word|0x{hit.addr:016x}).*0x{hit.phys:016x}")
        self.assertNotRegex(run(harness.STOCK, "evlist", "-v").stdout, "WEIGHT|REGS")


if __name__ == "__main__":
    harness.main()
