# SPDX-License-Identifier: GPL-2.0
"""What the tests of --heap share."""

import collections
import functools
import os
import re

import harness
from harness import PERF, SCRATCH, WORKLOADS, report, run, workload

ALLOCATORS = {"glibc": [], "jemalloc": ["-ljemalloc"], "tcmalloc": ["-ltcmalloc_minimal"],
              "mimalloc": ["-lmimalloc"]}
SCENARIOS = "interleaved", "reused", "threads", "resized", "forked", "mapped", "coroutine"
SCENARIOS += "batches", "pipeline"
RECORD = ["mem", "record", "-o", "perf.data", "--no-bpf-event", "-N", "--heap"]
TIMER = ["-e", "timer", "-F", "8000"]


def record(*command, options=TIMER, perf=(PERF,), status=7, **more):
    return run(*perf, *RECORD, *options, "--", *command, status=status, **more)


def rows(view="alloc", *options):
    return report("perf.data", view, "--top", "0", *options)["rows"]


def by_maker():
    """The rows of allocs.c's sites, by the X of their make_X()."""
    return {row["function"][5:]: row for row in rows() if (row["function"] or "")[:5] == "make_"}


def users():
    """The samples with an address in each use_X(), as perf script tells them."""
    lines = run(PERF, "script", "-f", "-F", "addr,ip,sym").stdout
    return collections.Counter(re.findall(r"^ *[1-9a-f]\w* .*\buse_(\w+)$", lines, re.M))


@functools.cache
def containers(*flags):
    program = SCRATCH / ("containers" + "".join(flags))
    run("g++", "-g", "-Wall", "-Werror", WORKLOADS / "containers.cpp", *flags, "-o", program)
    return program


def plugin(name, *flags):
    run("g++", "-g", "-shared", "-fPIC", WORKLOADS / "plugin.cpp", *flags, "-o", name)
    return name


def plugin_host():
    """It finds plugins by its RUNPATH, which only its own call of dlopen() gets."""
    return workload("plugin_host", f"-Wl,--enable-new-dtags,-rpath,{os.getcwd()}")


def line_of(container):
    lines = (WORKLOADS / "containers.cpp").read_text().splitlines()
    return next(f"containers.cpp:{number}" for number, line in enumerate(lines, 1)
                if line.endswith(f"/* {container} */"))


def preloading(allocator):
    return dict(os.environ, LD_PRELOAD=f"lib{ALLOCATORS[allocator][0][2:]}.so")


def without_tsc():
    """With no clock source in sysfs, the library reads the samples' clock."""
    os.makedirs("sys/devices/system")
    for path in "devices/system/cpu", "devices/system/node", "bus", "kernel":
        os.symlink(f"/sys/{path}", f"sys/{path}")
    return dict(os.environ, SYSFS_PATH=os.path.abspath("sys"))


class Case(harness.TestCase):
    ALL = ("first second third odd even cleared posix c11 sent local small grown parents later "
           "mapped inset moved elsewhere early late handed").split()

    def assert_sites_are_right(self, at_least):
        """What use_X() accesses was allocated by make_X()."""
        truth, found, wrong = users(), collections.Counter(), 0
        for row in rows("code"):
            user = re.fullmatch(r"use_(\w+)", row["function"] or "")
            maker = re.search(r"make_(\w+)", row["site"] or "")
            if user and user[1] in at_least and row["site"]:
                found[user[1]] += row["samples"]
                wrong += row["samples"] * (not maker or maker[1] != user[1])
        self.assertLessEqual(wrong, found.total() / 1000)
        total = sum(truth[name] for name in at_least)
        for name in at_least:
            self.assertGreater(truth[name], 0, name)
            self.assertGreater(found[name], 0, name)
        listed = collections.Counter()
        for row in rows():
            listed[row["function"]] += row["samples"]
        for name in at_least:
            self.assertAlmostEqual(listed[f"make_{name}"] / total, truth[name] / total,
                                   delta=0.03, msg=name)
