# SPDX-License-Identifier: GPL-2.0
"""perf mem probe, and the messages of recordings that cannot have physical addresses."""

import errno
import json
import os
import re
import unittest
from pathlib import Path

import harness
from harness import EXPECTED, PERF, needs_root, run, unprivileged_perf, workload

PARANOID = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
needs_restricted_users = unittest.skipUnless(PARANOID >= 2, EXPECTED + "needs paranoid 2")

SERIES_FEATURES = {"phys_addr": "phys_vmalloc", "mremap": "mremap", "mmap3": "mmap3"}
TRACEPOINT = "syscalls:sys_enter_mmap"
RECORD = ["record", "-d", "--phys-data", "--no-bpf-event", "-o", "perf.data"]
MEM_RECORD = ["mem", "-p", "record", "-o", "perf.data"]


def blocked(error):
    return [workload("block_perf"), error, PERF]


def lesser(kernel):
    library = workload("lesser_kernel", "-shared", "-fPIC", f"-D{kernel}")
    # A sanitizer's runtime wants to be the first library.
    return ["env", f"LD_PRELOAD={library}", "ASAN_OPTIONS=verify_asan_link_order=0", PERF]


def machine(name):
    return lesser(f'MACHINE="{name}"')


def probe(perf=(PERF,), sysfs=None):
    """The probe's JSON. sysfs, as {path: content}, stands in for the machine's."""
    env = dict(os.environ)
    if sysfs is not None:
        env["SYSFS_PATH"] = os.path.abspath(f"sys{len(os.listdir())}")
        for name, content in {"devices/system/cpu/online": "0", **sysfs}.items():
            path = Path(env["SYSFS_PATH"], name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content + "\n")
    return json.loads(run(*perf, "mem", "probe", "--format", "json", env=env).stdout)


def without_pmu():
    """perf, with a sysfs that has only the software events."""
    software = Path("bus/event_source/devices/software")
    software.mkdir(parents=True)
    (software / "type").write_text("1\n")
    return ["env", f"SYSFS_PATH={os.getcwd()}", PERF]


def missing(answers):
    return {name for name, answer in answers.items() if not answer["available"]}


def memory_pmus(type_number):
    """An Intel and an AMD PMU. With type 1, the kernel opens their events as cpu-clock."""
    files = {"cpu/type": type_number, "cpu/format/event": "config:0-7",
             "cpu/format/ldlat": "config1:0-15", "cpu/events/mem-loads": "event=0",
             "cpu/events/mem-stores": "event=0", "ibs_op/type": type_number,
             "ibs_op/format/cnt_ctl": "config:19"}
    return {f"bus/event_source/devices/{name}": str(text) for name, text in files.items()}


class Probe(harness.TestCase):
    @needs_root
    def test_root_has_what_the_kernel_has(self):
        answers = probe()
        expected = {name for feature, name in SERIES_FEATURES.items()
                    if not Path("/sys/kernel/perf_memloc", feature).exists()}
        if not list(Path("/sys/devices/system/node").glob("node*/memory[0-9]*")):
            expected.add("memory_topology")
        self.assertEqual(missing(answers) - {"hardware_sampling"}, expected)

    def test_text_says_what_json_says(self):
        text = run(PERF, "mem", "probe").stdout
        words = []
        for answer in probe().values():
            words += [answer["title"], "yes" if answer["available"] else "no"]
            if answer["available"]:
                self.assertEqual((answer["reason"], answer["remedy"]), (None, None))
            else:
                words += ["reason:", answer["reason"], "remedy:", answer["remedy"]]
        self.assertEqual(text.split(), " ".join(words).split())
        self.assertLessEqual(max(map(len, text.splitlines())), 80)

    @needs_restricted_users
    def test_ordinary_user(self):
        answers = probe(unprivileged_perf())
        for name in "phys_user", "phys_direct_map":
            self.assertIn("CAP_PERFMON", answers[name]["reason"])
            self.assertIn("perf_event_paranoid=1", answers[name]["remedy"])
        self.assertIn("CAP_SYS_ADMIN", answers["timer_phys"]["reason"])
        if PARANOID == 2:
            self.assertFalse(missing(answers) & {"timer_sampling", "page_size", "mmap2"})

    @needs_root
    @unittest.skipIf(PARANOID > 2, EXPECTED + "needs paranoid 2")
    def test_cap_perfmon_is_enough_for_the_kernel_but_not_for_pagemap(self):
        *setpriv, perf = unprivileged_perf()
        answers = probe([*setpriv, "--inh-caps=+perfmon", "--ambient-caps=+perfmon", perf])
        self.assertTrue(answers["phys_user"]["available"])
        self.assertFalse(answers["timer_phys"]["available"])

    def test_blocked(self):
        answers = probe(blocked(errno.EPERM))
        for name in "timer_sampling", "phys_user", "page_size", "mmap2", "build_id":
            self.assertIn("seccomp", answers[name]["reason"])

    def test_old_kernel(self):
        answers = probe(lesser("OLD_KERNEL"))
        for name, version in ("phys_user", "4.14"), ("page_size", "5.11"), ("build_id", "5.12"):
            self.assertIn("too old", answers[name]["reason"])
            self.assertIn(version, answers[name]["remedy"])
        self.assertTrue(answers["mmap2"]["available"])

    @needs_root
    def test_a_feature_of_the_series_must_be_listed_and_work(self):
        for feature, name in SERIES_FEATURES.items():
            path = f"kernel/perf_memloc/{feature}"
            self.assertIn("patches", probe(sysfs={path: "0"})[name]["remedy"])
            with self.subTest(feature):
                self.assertEqual(probe(sysfs={path: "1"})[name]["available"],
                                 Path("/sys", path).exists())

    def test_only_x86_gains_vmalloc_from_the_patches(self):
        self.assertIn("Boot", probe(machine("x86_64"), sysfs={})["phys_vmalloc"]["remedy"])
        self.assertIn("x86 only", probe(machine("aarch64"), sysfs={})["phys_vmalloc"]["remedy"])

    def test_memory_topology(self):
        blocks = {"devices/system/memory/block_size_bytes": "8000000"}
        nodes = blocks | {"devices/system/node/node1/memory7/online": "1"}
        self.assertIn("HOTPLUG", probe(sysfs={})["memory_topology"]["remedy"])
        self.assertIn("NUMA", probe(sysfs=blocks)["memory_topology"]["remedy"])
        self.assertTrue(probe(sysfs=nodes)["memory_topology"]["available"])

    def test_hardware_events_must_open(self):
        self.assertIn("no PMU", probe(sysfs={})["hardware_sampling"]["reason"])
        self.assertNotIn("hardware_sampling", missing(probe(sysfs=memory_pmus(1))))
        self.assertIn("hardware_sampling", missing(probe(sysfs=memory_pmus(9999))))

    def test_a_core_pmu_without_pebs_is_not_enough(self):
        core = {name: text for name, text in memory_pmus(1).items() if "/cpu/" in name}
        counters = {name: text for name, text in core.items() if "mem-" not in name}
        self.assertIn("hardware_sampling", missing(probe(sysfs=counters)))
        self.assertIn("hardware_sampling", missing(probe(lesser("NO_PEBS"), sysfs=core)))

    def test_bad_arguments(self):
        done = run(PERF, "mem", "probe", "--format", "xml", status=None)
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("'xml'", done.stderr)
        run(PERF, "mem", "probe", "stray", status=129)


class Failures(harness.TestCase):
    CAUSES = {"too old", "CAP_PERFMON", "no PMU", "is blocked", "no data address", "gVisor",
              "another user's"}

    def assert_fails(self, command, cause):
        done = run(*command, "--", "true", status=None)
        self.assertNotEqual(done.returncode, 0)
        self.assertLessEqual(len(done.stderr.splitlines()), 6, done.stderr)
        self.assertEqual({each for each in self.CAUSES if each in done.stderr}, {cause},
                         done.stderr)
        return done.stderr

    def test_old_kernel(self):
        for event in [], ["-e", "minor-faults"], ["-e", "cpu-clock"]:
            self.assert_fails([*lesser("OLD_KERNEL"), *RECORD, *event], "too old")

    def test_blocked(self):
        for error in errno.EPERM, errno.ENOSYS:
            for command in RECORD, MEM_RECORD:
                text = self.assert_fails([*blocked(error), *command], "is blocked")
                self.assertIn("container", text)

    def test_sandbox_without_events(self):
        for command in RECORD, MEM_RECORD:
            self.assert_fails([*blocked(errno.ENODEV), *command], "gVisor")

    @needs_root
    @harness.needs_unprivileged_perf
    def test_process_of_another_user(self):
        for option in "-p", "-t":
            text = self.assert_fails([*unprivileged_perf(), "mem", "record", "-e", "timer", "-o",
                                      "perf.data", option, os.getpid()], "another user's")
            self.assertIn(f"Process {os.getpid()} ", text)
            self.assertNotIn("paranoid", text)

    @needs_restricted_users
    def test_ordinary_user(self):
        for options, needed in ([], 1), (["-e", "minor-faults"], 1), (["-a"], 0):
            text = self.assert_fails([*unprivileged_perf(), *RECORD, *options], "CAP_PERFMON")
            self.assertIn(f"perf_event_paranoid={needed}", text)
            self.assertIn(f"it is {PARANOID}", text)
        text = self.assert_fails([*unprivileged_perf(), *MEM_RECORD], "CAP_PERFMON")
        self.assertIn("perf_event_paranoid=1", text)

    @needs_root
    def test_no_pmu_does_not_become_a_recording_of_zeros(self):
        self.assertIn("perf mem -p record",
                      self.assert_fails([*lesser("NO_PMU"), *RECORD], "no PMU"))

    def test_naming_a_missing_memory_event_is_no_syntax_error(self):
        perf = without_pmu()
        for event in ("cpu/mem-loads,ldlat=30/P", "mem-stores:P", "ibs_op//", "arm_spe_0//",
                      "cs,mem-loads", "{cs,faults},{cs,cpu/mem-loads/}:P"):
            self.assert_fails([*perf, *RECORD, "-e", event], "no PMU")

    def test_other_errors_in_events_are_left_to_the_parser(self):
        perf = without_pmu()
        for command, event, culprit in ((RECORD, "mem-lods", "mem-lods"),
                                        (RECORD, "mem-loadss", "mem-loadss"),
                                        (RECORD, "bogus,mem-loads", "bogus"),
                                        (RECORD, "{cs,bogus,ibs_op//}", "bogus"),
                                        (["stat"], "bogus,mem-loads", "bogus"),
                                        (["stat"], "mem-loads", "mem-loads")):
            with self.subTest(command=command[0], event=event):
                text = run(*perf, *command, "-e", event, "true", status=129).stderr
                self.assertIn(f"on a PMU of '{culprit}'", text)
                self.assertNotIn("timer", text)

    @needs_root
    def test_branch_stacks_are_not_blamed_on_addresses(self):
        command = [*lesser("NO_PEBS"), "record", "-d", "-e", "cycles:pp"]
        self.assert_fails(command, "no PMU")
        self.assertIn("branch stack", run(*command, "-b", "true", status=255).stderr)

    @needs_root
    def test_events_without_addresses_are_refused_before_the_output_is_touched(self):
        Path("perf.data").write_text("an earlier recording")
        for event in ("cpu-clock", "task-clock:u,dummy", "cgroup-switches", "bpf-output",
                      TRACEPOINT, f"cpu-clock,{TRACEPOINT}", "cycles", "r1", "L1-dcache-loads"):
            with self.subTest(event):
                text = self.assert_fails([*machine("x86_64"), *RECORD, "-e", event],
                                         "no data address")
                self.assertIn("minor-faults", text)
        self.assertEqual(os.listdir(), ["perf.data"])

    @needs_root
    def test_events_that_may_have_addresses_are_tried(self):
        for name, event in ("x86_64", "cycles:p"), ("x86_64", "cycles:P"), ("ppc64le", "r1"):
            self.assert_fails([*machine(name), *RECORD, "-e", event], "no PMU")
        run(PERF, *RECORD, "-e", "alignment-faults", "true")

    @needs_root
    def test_page_faults_point_to_the_event_that_works(self):
        def record(events):
            advice = run(PERF, *RECORD, "-c1", "-e", events, "true").stderr
            frames = run(PERF, "script", "-F", "phys_addr").stdout.split()
            return advice, sum(frame != "0" for frame in frames) / len(frames)

        advice, resolved = record("page-faults")
        self.assertLess(resolved, 0.5)
        advice, resolved = record(re.search(r"'-e (\S+)'", advice)[1])
        self.assertGreater(resolved, 0.9)
        self.assertNotIn("Use", advice)
        self.assertNotIn("Use", record("page-faults,minor-faults,cpu-clock")[0])
        self.assertIn("minor-faults", record(f"page-faults,{TRACEPOINT}")[0])

    def test_other_recordings_still_fall_back(self):
        for options, warnings in ([], 0), (["-d"], 1), (["-d", "-e", "cycles:pp"], 1):
            text = run(*lesser("NO_PMU"), "record", *options, "--no-bpf-event", "true").stderr
            self.assertEqual(len(re.findall("no data addresses.*perf mem record", text)),
                             warnings, text)


if __name__ == "__main__":
    harness.main()
