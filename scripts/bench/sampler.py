#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""The timer sampler's accuracy, coverage and cost. Arguments choose among those parts."""

import collections
import itertools
import os
import re
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path

import programs

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools/perf/tests/shell/memloc"))
import harness  # noqa: E402
import pointers  # noqa: E402
import samples  # noqa: E402

ROOT = os.geteuid() == 0
TURNS = 9
QUICK = ["-q", "-o", "perf.data", "--no-bpf-event", "-B"]
BARE_TIMER = [os.environ["PERF_STOCK"], "record", "-e", "cpu-clock", *QUICK]
OUR_TIMER = ["perf", "mem", "record", "-e", "timer", *QUICK]

# Both run until they are ended.
PYTHON = """
import collections, difflib, itertools, json, re, textwrap
for turn in itertools.count():
    words = [f"{(turn + n) * 2654435761 % 16 ** (2 + n % 7):x}" for n in range(300)]
    data = json.loads(json.dumps({w: [len(w), w.upper(), int(w, 16) / 7] for w in words}))
    collections.Counter(re.findall("a[b-d]+", " ".join(sorted(data)))).most_common(5)
    difflib.SequenceMatcher(None, words[:100], words[50:150]).ratio()
    textwrap.fill(" ".join(words), 40)
"""
SQL = """
create table t(a integer primary key, b text, c real);
create index i on t(b);
with recursive n(x) as (select 1 union all select x + 1 from n)
insert into t select x, printf('%x', x * 2654435761 % 1000003),
    (select count(*) from (select c from t where b > printf('%x', x) order by b limit 5)) from n;
"""


def interpreters(pythons: str = "/usr/bin/python3", sqlites: str = "sqlite3") -> dict[str, str]:
    """Shell commands, for the builds in each list."""
    Path("work.py").write_text(PYTHON)
    Path("work.sql").write_text(SQL)
    return {**{python: f"{python} work.py" for python in pythons.split()},
            **{sqlite: f"{sqlite} :memory: <work.sql" for sqlite in sqlites.split()}}


def accuracy() -> None:
    print("% of samples     with address   real   share error   with physical   equal to pagemap")
    for pattern in "gather", "stream", "chase", "atomics", "memcpy":
        for compiler in "gcc", "clang":
            got = samples.accuracy(pattern, compiler, 2, phys=ROOT)
            print(f"{pattern:8} {compiler:6} {got['addressed']:12.1%} {got['real']:8.1%} "
                  f"{got['share_error']:11.1%}"
                  + (f" {got['with_phys']:15.1%} {got['right_phys']:18.2%}" if ROOT else ""))


def stepped() -> None:
    """PYTHONS and SQLITES can list other builds than the system's."""
    commands = interpreters(os.environ.get("PYTHONS", "/usr/bin/python3"),
                            os.environ.get("SQLITES", "sqlite3"))
    for compiler, by_goto in itertools.product(("gcc", "clang"), (0, 1)):
        program = harness.workload("interpreter", f"-DBY_GOTO={by_goto}", compiler=compiler)
        commands[f"interpreter.c, {compiler}, {'goto' if by_goto else 'switch'}"] = f"{program} 99"
    for name, command in commands.items():
        wrong, claimed, found, accesses = samples.single_step(
            command, bursts=10 if name.startswith("interpreter.c") else 100)
        print(f"single-stepped {name}: {wrong} of {claimed} addresses are wrong, "
              f"{found / accesses:.1%} of the accesses were found")


def reloads() -> None:
    commands = {"Go": [pointers.go_program(), 2]}
    for compiler, level in itertools.product(("gcc", "clang"), ("-O2", "-O0")):
        for loop in "element", "variable", "chain":
            program = harness.workload("pointers", level, compiler=compiler)
            commands[f"{loop}, {compiler} {level}"] = [program, loop, 1]
    for twist in "replaced", "copied":
        commands[f"element, {twist}"] = [harness.workload("pointers"), "element", 2, twist]
    for name, command in commands.items():
        got = pointers.accuracy(*command)
        print(f"{name:24} {got['addressed']:6.1%} have an address, {got['real']:7.2%} real")


def coverage() -> None:
    for name in programs.PROGRAMS:
        programs.record(name)
        user = samples.in_user_mode(samples.read(phys=ROOT))
        addressed = [sample for sample in user if sample.addr]
        reasons = collections.Counter(sample.reason for sample in user).most_common()
        print(f"{name}: {len(addressed) / len(user):.1%} of {len(user)} user samples have an "
              f"address, {samples.share(addressed, lambda s: s.phys):.1%} of those a physical one")
        print("   ", ", ".join(f"{reason} {count / len(user):.1%}" for reason, count in reasons))


def cpu_seconds(pid: int) -> float:
    # As clock_getcpuclockid() makes it.
    return time.clock_gettime(~pid << 3 | 2)


def recorder_cost(recorder: list[str], rate: int, command: str) -> tuple[list[float], float]:
    """The recorder's CPU time in a command's first 2 s and next 2 s, and the samples in each."""
    with subprocess.Popen([*recorder, "-F", str(rate), "--", "sh", "-c",
                           f"echo $$; exec {command} >/dev/null"],
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as perf:
        assert perf.stdout
        target = int(perf.stdout.readline())
        spent = [cpu_seconds(perf.pid)]
        for end in 2, 4:
            while (left := end - cpu_seconds(target)) > 0.002:
                time.sleep(left)
            spent.append(cpu_seconds(perf.pid))
        os.kill(target, signal.SIGKILL)
    ips = harness.run(harness.STOCK, "script", "-i", "perf.data", "-F", "ip").stdout
    return [after - before for before, after in itertools.pairwise(spent)], ips.count("\n") / 2


def cost() -> None:
    """What a round costs is the same at both rates, and so drops out."""
    recorders = {"bare timer": BARE_TIMER, "perf mem record": OUR_TIMER}
    if ROOT:
        recorders["perf mem -p record"] = [*OUR_TIMER, "--phys-data"]
    Path("input").write_bytes(Path(harness.PERF or "").read_bytes() * 8)
    print(f"{'recorder CPU':38}us for each further sample:  first 2 s  next 2 s"
          "   of a CPU at 3,000 Hz")
    for name, command in {"xz": "xz -6 -T1 <input", **interpreters()}.items():
        for label, recorder in recorders.items():
            (base, few), (more, many) = (recorder_cost(recorder, rate, command)
                                         for rate in (3000, 20000))
            first, later = ((high - low) / (many - few) * 1e6 for low, high in zip(base, more))
            print(f"{name:18}{label:49}{first:9.2f}{later:10.2f}{sum(base) / 4:23.1%}", flush=True)


def interruptions() -> None:
    """The time that a program loses directly. Unlike its run time, that hardly varies."""
    rates = 3000, 1000, 500
    recorders: dict[str, list[str]] = {"alone": [], **{
        f"{name} at {rate} Hz": [*recorder, "-F", str(rate), "--"] for rate in rates
        for name, recorder in (("bare timer", BARE_TIMER), ("perf mem record", OUR_TIMER))}}
    lost: dict[str, list[float]] = {name: [] for name in recorders}
    for _, name in itertools.product(range(5), recorders):
        output = harness.run(*recorders[name], harness.workload("gaps"), 30).stdout
        lost[name] += map(float, output.split())
    for name, shares in lost.items():
        low, median, high = statistics.quantiles(shares)
        print(f"time lost to interruptions, {name}: {median:.2%} ({low:.2%} to {high:.2%})")

    alone = statistics.median(lost["alone"])
    for name in "bare timer", "perf mem record":
        slope, fixed = statistics.linear_regression(
            rates, [statistics.median(lost[f"{name} at {rate} Hz"]) - alone for rate in rates])
        print(f"{name}: {slope * 1e6:.1f} us a sample and {fixed:.2%} besides, "
              f"so it adds 2% at about {max((0.02 - fixed) / slope, 0):.0f} Hz")


def slowdown() -> None:
    """Times each program alone and inside each recorder, by turns."""
    Path("input").write_bytes(Path(harness.PERF or "").read_bytes()[:4 << 20])
    recorders = {(name, rate): [*recorder, "-F", str(rate), "--"] for rate in (3000, 1000)
                 for name, recorder in (("bare", BARE_TIMER), ("ours", OUR_TIMER))}
    for bound, command in ("CPU", "gzip -6 <input"), ("memory", "head -c 1M input | xz -6 -T1"):
        def seconds(*recorder: str) -> float:
            script = f"TIMEFORMAT=%3R; time {command} >/dev/null"
            return float(harness.run(*recorder, "bash", "-c", script).stderr)

        turns = [(seconds(), {key: seconds(*recorder) for key, recorder in recorders.items()})
                 for _ in range(TURNS)]
        for rate in 3000, 1000:
            ratios = {
                "bare timer": [times["bare", rate] / alone for alone, times in turns],
                "perf mem record": [times["ours", rate] / alone for alone, times in turns],
                "ours over bare": [times["ours", rate] / times["bare", rate] for _, times in turns],
            }
            print(f"{bound}-bound, {rate} Hz, median and quartiles of {TURNS}: " + ", ".join(
                "{0} {2:+.1%} ({1:+.1%} to {3:+.1%})".format(
                    name, *(ratio - 1 for ratio in statistics.quantiles(values)))
                for name, values in ratios.items()))


def peak_heap(*command: programs.Word) -> float:
    """The recorder's anonymous memory at its highest, in MB."""
    peak = 0
    with subprocess.Popen([*programs.RECORD, "--", *command], stdout=subprocess.DEVNULL) as perf:
        while perf.poll() is None:
            found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{perf.pid}/status").read_text())
            peak = max(peak, int(found[1]) if found else 0)
            time.sleep(0.02)
    return peak / 1024


def memory() -> None:
    oddities = harness.workload("oddities")
    for name, command in {
        "one hot loop": [oddities, "counter"],
        "ever new mappings": [oddities, "wander"],
        "ever new processes": ["sh", "-c", "timeout $0 sh -c 'while env true; do :; done'; :"],
    }.items():
        print(f"recorder's memory, {name}: " + ", ".join(
            f"{peak_heap(*command, str(seconds)):.1f} MB in {seconds} s" for seconds in (3, 12)))


PARTS = {part.__name__: part for part in (accuracy, stepped, reloads, coverage, cost,
                                          interruptions, slowdown, memory)}

if __name__ == "__main__":
    os.chdir(harness.SCRATCH)
    for chosen in sys.argv[1:] or PARTS:
        PARTS[chosen]()
