# SPDX-License-Identifier: GPL-2.0
"""The run's real time and its end, against what the program and the kernel say of them."""

import contextlib
import json
import signal
import subprocess
from pathlib import Path

import harness
from harness import PERF, report, run, unprivileged_perf, while_it_runs, workload


def record(*arguments, output="perf.data", perf=(PERF,), source="timer", status=0):
    """Returns what the command printed, which for jobs.c is its user and system time."""
    done = run(*perf, "mem", "record", "-e", source, "-N", "--no-bpf-event", "-o", output,
               *arguments, status=status)
    return [float(word) for word in done.stdout.split()]


def summary():
    return report("perf.data", "object")["summary"]


def text():
    return " ".join(run(PERF, "mem", "report", "-f", "-i", "perf.data", "--summary").stdout.split())


@contextlib.contextmanager
def service(how):
    """A process that is never out of work."""
    with subprocess.Popen([workload("jobs"), how, "1000000000"]) as process:
        try:
            yield process.pid
        finally:
            process.kill()


def attach(pid, *options, output="perf.data"):
    """Records a process for 0.2 s of its CPU time, however loaded the machine is."""
    record(*options, "-p", pid, "sh", "-c", while_it_runs(pid, 200), output=output)


class Time(harness.TestCase):
    def assert_cpu(self, found, times):
        # The program cannot count its own exit, and the scheduler leaves out stolen time.
        self.assertGreater(found["run"]["cpu_seconds"], 0.98 * sum(times))
        self.assertLess(found["run"]["cpu_seconds"], 1.25 * sum(times) + 0.02)

    def test_short_threads_and_children(self):
        for how, count in ("threads", 1000), ("children", 300):
            times = record("-F", "500", workload("jobs"), how, count)
            found = summary()
            self.assert_cpu(found, times)
            self.assertAlmostEqual((found["seconds"] or 0) + found["unsampled_seconds"],
                                   found["run"]["cpu_seconds"], delta=0.001)
            self.assertAlmostEqual(sum(found["unsampled"].values()), found["unsampled_seconds"],
                                   delta=0.001)
            self.assertGreater(found["unsampled"]["short_threads"], 0.02)
            self.assertRegex(text(), r"Unsampled \d+% .* in short threads")

    @harness.needs_unprivileged_perf
    def test_the_kernel_of_an_ordinary_user(self):
        user, system = record("-U", workload("jobs"), "calls", 300, perf=unprivileged_perf())
        found = summary()
        self.assert_cpu(found, (user, system))
        self.assertGreater(found["run"]["system_seconds"], 0.9 * system)
        self.assertGreater(found["unsampled"]["kernel"], 0.8 * system)
        self.assertRegex(text(), r"Unsampled \d+% .* in the kernel")

    def test_a_child_that_nobody_waits_for(self):
        times = record("sh", "-c", f"({workload('jobs')} inline 1000 &) | cat")
        self.assert_cpu(summary(), times)

    def test_another_source(self):
        times = record(workload("jobs"), "inline", 500, source="minor-faults")
        self.assert_cpu(summary(), times)
        self.assertIsNone(summary()["unsampled_seconds"])

    def test_attached(self):
        def ran(pid):
            return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9

        with service("calls") as pid:
            run("sh", "-c", while_it_runs(pid, 100))
            before = ran(pid)
            attach(pid, "-U")
            most = ran(pid) - before
        found = summary()
        self.assertEqual(found["run"]["ended_by"], "window")
        self.assertLess(found["run"]["cpu_seconds"], 1.25 * most)
        self.assertGreater(found["run"]["system_seconds"], 0.1)
        self.assertGreater(found["unsampled"]["kernel"], 0.1)
        self.assertGreater(found["run"]["wall_seconds"], 0.19)

    def test_the_library_of_heap_is_in_no_figure(self):
        times = record("--heap", workload("jobs"), "allocs", 500)
        found = report("perf.data", "function")
        self.assertNotIn("libperf-heap", json.dumps(found))
        self.assertNotIn("perf-heap", json.dumps(report("perf.data", "object")))
        binaries = run(PERF, "script", "-f", "-G", "-F", "ip,dso").stdout
        own, found = binaries.count("/libperf-heap.so") / 3000, found["summary"]
        self.assertGreater(own, 0.002)
        self.assertGreaterEqual(found["overhead_seconds"], 0.99 * own)
        self.assertAlmostEqual(found["overhead_seconds"] + found["seconds"],
                               binaries.count("\n") / 3000, delta=0.001)
        self.assert_cpu(found, times)
        self.assertEqual(text().count("--heap took"), 1)


class End(harness.TestCase):
    def ended(self):
        return [summary()["run"][key] for key in ("ended_by", "exit_status", "signal")]

    def test_exit_and_signal(self):
        record("sh", "-c", "sleep 0.1; exit 3", status=3)
        self.assertEqual(self.ended(), ["exit", 3, None])
        self.assertGreater(summary()["run"]["wall_seconds"], 0.1)
        self.assertLess(summary()["run"]["cpu_seconds"], 0.1)
        record(workload("jobs"), "abort", 100, status=-signal.SIGABRT)
        self.assertEqual(self.ended(), ["signal", None, signal.SIGABRT])
        self.assertIn("killed by signal 6", text())

    def test_a_command_that_is_told_to_stop_has_not_finished(self):
        record("sh", "-c", "trap 'exit 0' TERM; kill -INT $PPID; while :; do sleep 0.01; done",
               status=-signal.SIGINT)
        self.assertEqual(self.ended(), ["window", None, None])


if __name__ == "__main__":
    harness.main()
