#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Attaches to the H2 database under load. Arguments choose among fields, cost and slowdown."""

import contextlib
import itertools
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from sampler import BARE_TIMER, OUR_TIMER, cpu_seconds

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools/perf/tests/shell/memloc"))
import harness  # noqa: E402

TURNS = 18
TABLES = """
create table customer(id int primary key, name varchar, region int);
create table orders(id int primary key, customer int, amount bigint, note varchar);
insert into customer select x, 'name' || x, mod(x, 50) from system_range(1, 50000);
insert into orders select x, 1 + mod(x * 7919, 50000), mod(x * 31, 1000),
    'note' || mod(x * 104729, 200003) from system_range(1, 200000);
create index on orders(customer);
"""
QUERY = ("select sum(o.amount), max(o.note), count(distinct c.region) from customer c "
         "join orders o on o.customer = c.id where c.id between {0} and {0} + 200;\n")


@contextlib.contextmanager
def database() -> Iterator[str]:
    """Its process id, once it is warm. The file of its answers grows as it gets on."""
    Path("load.sql").write_text(TABLES + "".join(QUERY.format(10000 + n * 7919 % 39000)
                                                 for n in range(300_000)))
    with open("answers", "w") as answers, subprocess.Popen(
            ["java", "-Xms512m", "-Xmx512m", "-XX:+AlwaysPreTouch", "-cp", "/usr/share/java/h2.jar",
             "org.h2.tools.RunScript", "-url", "jdbc:h2:mem:", "-script", "load.sql",
             "-showResults"], stdout=answers) as java:
        try:
            while java.poll() is None and Path("answers").stat().st_size < 4_000_000:
                time.sleep(0.2)
            yield str(java.pid)
        finally:
            java.kill()


def fields(pid: str) -> None:
    harness.run(*OUR_TIMER, "-p", pid, "--", "sleep", "4")
    report = harness.report("perf.data", "field", "--object", "Java heap", "--top", "5")
    summary = report["summary"]
    print(f"{summary['with_type'] / summary['samples']:.1%} of {summary['samples']} samples in the "
          f"heap have a field; the others: {summary['without_type']}")
    for row in report["rows"]:
        print(f"{row['percent']:5.1f}%  {row['label']}")


def spent(pid: str, rate: int) -> tuple[list[float], float]:
    """The recorder's CPU time in its first 2 s and next 2 s, and the samples in each."""
    with subprocess.Popen([*OUR_TIMER, "-F", str(rate), "-p", pid, "--", "sh", "-c",
                           "echo; exec sleep 4.05"], stdout=subprocess.PIPE) as perf:
        assert perf.stdout and perf.stdout.readline()
        seconds = [cpu_seconds(perf.pid)]
        for _ in range(2):
            time.sleep(2)
            seconds.append(cpu_seconds(perf.pid))
    samples = harness.report("perf.data", "object")["summary"]["samples"]
    return [after - before for before, after in itertools.pairwise(seconds)], samples / 2


def cost(pid: str) -> None:
    """As in sampler.py: what a round costs is the same at both rates, and so drops out."""
    (base, few), (more, many) = (spent(pid, rate) for rate in (3000, 20000))
    first, later = ((high - low) / (many - few) * 1e6 for low, high in zip(base, more))
    print(f"recorder, us for each further sample: {first:.2f} in the first 2 s, {later:.2f} in "
          f"the next; {sum(base) / 4:.1%} of a CPU at 3,000 Hz")


def slowdown(pid: str) -> None:
    """The same JVM under each recorder in turn, for half a second."""
    def pace(recorder: list[str]) -> float:
        look = "stat -c %s answers; date +%s.%N"
        size, start, later_size, end = map(float, harness.run(
            *recorder, "-F", "3000", "-p", pid, "--", "sh", "-c",
            f"{look}; sleep 0.5; {look}").stdout.split())
        return (later_size - size) / (end - start)

    ratios = []
    for _ in range(TURNS):
        bare, ours, ours_again, bare_again = map(pace, (BARE_TIMER, OUR_TIMER, OUR_TIMER,
                                                        BARE_TIMER))
        ratios.append((bare + bare_again) / (ours + ours_again) - 1)
    print(f"slower than under the bare timer, mean of {TURNS} turns: {statistics.mean(ratios):+.1%}"
          f", standard error {statistics.stdev(ratios) / TURNS ** 0.5:.1%}")


PARTS = {part.__name__: part for part in (fields, cost, slowdown)}

if __name__ == "__main__":
    os.chdir(harness.SCRATCH)
    with database() as process:
        for chosen in sys.argv[1:] or PARTS:
            PARTS[chosen](process)
