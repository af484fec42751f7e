#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""What --heap costs and how much it explains, beside other tools. Arguments choose parts."""

import argparse
import collections
import functools
import os
import random
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import programs

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools/perf/tests/shell/memloc"))
import harness as harness  # noqa: E402

TURNS = int(os.environ.get("TURNS", 5))
PLAIN = ["perf", "mem", "record", "-q", "-o", "perf.data", "--no-bpf-event"]
STOCK = [harness.STOCK or "perf", "record", "-q", "-N", "--no-bpf-event", "-e", "cpu-clock", "-F",
         "3000", "-o", "perf.data", "--"]
RECORDERS: dict[str, list[str]] = {
    "alone": [], "stock perf": STOCK, "plain": [*PLAIN, "--"],
    "--heap": [*PLAIN, "--heap", "--"], "heaptrack": ["heaptrack", "-o", "trace"]}
TREES = """
    local function tree(depth)
        if depth == 0 then return {} end
        return { tree(depth - 1), tree(depth - 1) }
    end
    local function size(node)
        return node[1] and 1 + size(node[1]) + size(node[2]) or 1
    end
    local kept = tree(16)
    for depth = 4, 16, 4 do
        for _ = 1, 1 << (19 - depth) do size(tree(depth)) end
    end
    size(kept)"""
LIVE_BLOCKS = 20_000_000

# Runs a program under a recorder, and returns the seconds that the program itself took.
Program = Callable[[list[str]], float]


def loaded(*arguments: str) -> Program:
    def seconds(recorder: list[str]) -> float:
        """The recorder's own start and end do not count."""
        done = harness.run(*recorder, harness.workload("heap_load"), *arguments)
        return float(re.findall(r"^took (\S+)$", done.stderr, re.M)[-1])
    return seconds


def timed(*command: str) -> Program:
    def seconds(recorder: list[str]) -> float:
        # heaptrack follows no child, so its own start and end do count.
        if recorder[:1] == ["heaptrack"]:
            return loaded("time", *recorder, *command)([])
        return loaded("time", *command)(recorder)
    return seconds


def redis(requests: int, at_once: int, recorder: list[str]) -> float:
    """The time of a client, which runs outside the recording."""
    socket = Path("socket").absolute()
    with programs.serving(socket, *recorder, "redis-server", "--port", "0", "--unixsocket", socket,
                          "--save", "") as pid:
        start = time.monotonic()
        programs.run("redis-benchmark", "-s", socket, "-q", "-P", str(at_once), "-t", "set,get",
                     "-r", "1000000", "-n", str(requests))
        took = time.monotonic() - start
        programs.run("redis-cli", "-s", socket, "shutdown", "nosave")
        os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    return took


def compiler() -> list[str]:
    Path("source.cpp").write_text("""
        #include <map>
        #include <regex>
        std::map<std::string, int> count(const std::string &text) {
            std::map<std::string, int> seen;
            seen[text] += std::regex_match(text, std::regex("a+"));
            return seen;
        }""")
    harness.run("g++", "-E", "source.cpp", "-o", "source.ii")
    return [harness.run("g++", "-print-prog-name=cc1plus").stdout.strip(), "-quiet",
            "-fpreprocessed", "source.ii", "-o", "/dev/null"]


def real_programs() -> dict[str, Program]:
    rng = random.Random(1)
    Path("lines").write_text("".join(f"{rng.random()}\n" for _ in range(1_000_000)))
    Path("input").write_bytes(Path(harness.PERF or "").read_bytes()[:3 << 20])
    return {"xz": timed("xz", "-6", "-T1", "-kf", "input"),
            "sort": timed("sort", "--parallel=1", "lines", "-o", "/dev/null"),
            "cc1plus": timed(*compiler(), "-O1"),
            "lua": timed("lua5.4", "-e", TREES),
            "redis": functools.partial(redis, 60_000, 1),
            "redis -P 16": functools.partial(redis, 300_000, 16)}


def coverage() -> None:
    for name, program in real_programs().items():
        program(RECORDERS["--heap"])
        summary = harness.report("perf.data", "alloc")["summary"]
        heap = summary["heap"]
        placed = heap["site"] + heap["unknown"] + heap["doubtful"]
        print(f"{name}: {heap['site'] / placed:.1%} of {placed} heap samples have a site; "
              f"{heap['tracking'] / (heap['tracking'] + summary['samples']):.1%} of all samples "
              "are in the library; "
              f"the file has {Path('perf.data').stat().st_size / 1e6:.2f} MB")


def each_recorder(program: Program, with_heaptrack: bool = True) -> dict[str, float]:
    """The median seconds of runs that take turns. heaptrack, being slow, runs once."""
    seconds = collections.defaultdict(list)
    for turn in range(TURNS):
        for name, recorder in RECORDERS.items():
            if name != "heaptrack" or (with_heaptrack and not turn):
                seconds[name].append(program(recorder))
    return {name: statistics.median(times) for name, times in seconds.items()}


def slowdown() -> None:
    for name, program in real_programs().items():
        # cost.py has the other two.
        if name not in ("lua", "redis -P 16"):
            # heaptrack runs out of memory on cc1plus.
            took = each_recorder(program, with_heaptrack=name != "cc1plus")
            print(f"{name}, against plain perf mem record's {took['plain']:.2f} s: " + ", ".join(
                f"{k} {v / took['plain']:.2f}" for k, v in took.items()), flush=True)


def remedy() -> None:
    took = [float(harness.run(harness.workload("heap_load"), layout, 1_000_000).stderr.split()[1])
            for layout in ("scattered", "packed")]
    print(f"packing scattered blocks into one array saves {1 - took[1] / took[0]:.0%} of the time")


def heaptrack_totals(sources: set[str]) -> dict[str | None, list[int]]:
    """Blocks and bytes in heaptrack's trace, by the innermost of the lines in each stack."""
    texts, lines = [""], [list[str]()]
    site_of_stack: list[str | None] = [None]
    kinds = []
    found: dict[str | None, list[int]] = collections.defaultdict(lambda: [0, 0])
    for record in harness.run("zstd", "-dc", "trace.zst").stdout.splitlines():
        kind, *words = record.split(" ") if record else [""]
        if kind == "s":
            texts.append(" ".join(words[1:]))
        elif kind in "ita+":
            numbers = [int(word, 16) for word in words]
        if kind == "i":
            # An address and a binary, then a function, a file and a line for each inlining.
            lines.append([f"{Path(texts[file]).name}:{line}"
                          for file, line in zip(numbers[3::3], numbers[4::3])])
        elif kind == "t":
            site_of_stack.append(next((line for line in lines[numbers[0]] if line in sources),
                                      site_of_stack[numbers[1]]))
        elif kind == "a":
            kinds.append((numbers[0], site_of_stack[numbers[1]]))
        elif kind == "+":
            size, site = kinds[numbers[0]]
            found[site][0] += 1
            found[site][1] += size
    return found


def totals() -> None:
    """CPython, with its pools turned off, parses one of its own modules."""
    command = ["/usr/bin/python3", "-m", "ast", argparse.__file__]
    for name in "--heap", "heaptrack":
        harness.run(*RECORDERS[name], *command,
                    env=dict(os.environ, PYTHONMALLOC="malloc", PYTHONHASHSEED="0"))
    ours: dict[str, list[int]] = collections.defaultdict(lambda: [0, 0])
    for row in harness.report("perf.data", "alloc", "--top", "0")["rows"]:
        if row["source"]:
            ours[row["source"]][0] += row["blocks"]
            ours[row["source"]][1] += row["bytes"]
    theirs = heaptrack_totals(set(ours))
    for source in sorted(ours, key=lambda source: -ours[source][1])[:8]:
        print(f"{source:20} blocks and bytes: {ours[source]}, heaptrack {theirs[source]}")


def memory() -> None:
    def peak_bytes(blocks: int) -> int:
        peak = 0
        with subprocess.Popen([*RECORDERS["--heap"], harness.workload("heap_load"), "keep",
                               str(blocks)], stderr=subprocess.DEVNULL) as perf:
            while perf.poll() is None:
                found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{perf.pid}/status").read_text())
                peak = max(peak, int(found[1]) if found else 0)
                time.sleep(0.005)
        return peak * 1024

    peak = peak_bytes(LIVE_BLOCKS)
    blocks = max(row["blocks"] or 0 for row in harness.report("perf.data", "alloc")["rows"])
    print(f"{blocks} live blocks: the whole recorder takes {peak / blocks:.1f} bytes for each")


PARTS = {part.__name__: part for part in (coverage, slowdown, remedy, totals, memory)}

if __name__ == "__main__":
    os.chdir(harness.SCRATCH)
    for chosen in sys.argv[1:] or PARTS:
        PARTS[chosen]()
