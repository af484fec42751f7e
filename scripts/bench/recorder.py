#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""What physical addresses cost and cover, and 256 simulated CPUs. Arguments choose the parts."""

import json
import os
import re
import statistics
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools/perf/tests/shell/memloc"))
import big_machine  # noqa: E402
import harness  # noqa: E402

TURNS = 7
QUICK = ["-q", "-o", "perf.data", "--no-bpf-event", "-N"]
STOCK = [os.environ["PERF_STOCK"], "record", "-e", "cpu-clock", "-F", "3000", *QUICK]
PLAIN = ["perf", "mem", "record", "-e", "timer", *QUICK]
PHYS = ["perf", "mem", "-p", *PLAIN[2:]]

PAGE = ("<table>" + "<tr><td>some<td>cells" * 4000 + "</table><script>"
        "Array.from({length: 1e6}, () => ({x: Math.random()})).sort((a, b) => a.x - b.x)</script>")


def churn() -> None:
    recorders = {"bare timer": STOCK, "stock -d": [*STOCK, "-d"], "ours": PLAIN, "ours -p": PHYS}
    print(f"slowdown, median of {TURNS}  " + "".join(f"{name:>12}" for name in recorders)
          + "   -p over stock -d   -p over ours   ours over bare timer")
    for kind, times in ("fault", 100_000), ("munmap", 30_000):
        command = [harness.workload("upheaval"), kind, times]
        starts = [["env"], *([*recorder, "-B", "--"] for recorder in recorders.values())]
        turns = [[float(harness.run(*start, *command).stdout) for start in starts]
                 for _ in range(TURNS)]
        print(f"{kind:23}" + "".join(
            f"{statistics.median(turn[slower] / turn[base] for turn in turns) - 1:+{width}.0%}"
            for slower, base, width in ((1, 0, 12), (2, 0, 12), (3, 0, 12), (4, 0, 12),
                                        (4, 2, 19), (4, 3, 15), (3, 1, 23))))


def located() -> None:
    page = Path("page.html").resolve()
    page.write_text(PAGE)
    for name, command in {
        "headless Chromium": ["chromium", "--headless", "--no-sandbox", "--disable-gpu",
                              "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=profile",
                              "--dump-dom", page.as_uri()],
        "a shell script": ["sh", "-c", "for i in $(seq 200); do echo $i | sed s/1/x/ | sort; done"],
    }.items():
        harness.run(*PHYS, "--", *command)
        summary = harness.report("perf.data", "page", "--top", "1")["summary"]
        print(f"{name}: {summary['with_phys'] / summary['with_address']:.0%} of "
              f"{summary['with_address']} addresses have a physical one; the others: "
              + json.dumps(summary["events"][0]["without_phys"]))


def many_cpus() -> None:
    print("simulated: xz's samples, replayed into 256 ring buffers as those of 2,000 threads")
    with big_machine.recorded(f"xz -6 -T1 <{harness.PERF}", 1) as pid:
        stock = big_machine.replay(pid, 256, 2, "-F", "3000", recorder=[
            STOCK[0], "record", "-e", "cpu-clock", f"--user-regs={big_machine.NAMES}"])
        print(f"{'stock':12} {stock.written:8} samples, {stock.lost} lost, "
              f"{stock.cpu_seconds / stock.written * 1e6:.2f} us each, copied with their registers")
        for options in ["-F", "3000"], ["--phys-data"], ["-F", "15000"]:
            fed = big_machine.replay(pid, 256, 2, *options)
            summary = harness.report("perf.data", "node" if "--phys-data" in options else "page",
                                     "--top", "1")["summary"]
            advice = re.search(r"cannot keep up.*(-F \d+)", fed.messages)
            print(f"{' '.join(options):12} {fed.written:8} samples, {fed.lost} lost, "
                  f"{fed.cpu_seconds / fed.written * 1e6:.2f} us each, "
                  f"{summary['with_address'] / summary['samples']:.0%} addressed"
                  + (f", {summary['with_phys'] / summary['with_address']:.0%} of those located"
                     if "--phys-data" in options else "")
                  + (f"; advises {advice[1]}" if advice else ""))


PARTS = {part.__name__: part for part in (churn, located, many_cpus)}

if __name__ == "__main__":
    if os.geteuid():
        print("The recorder's benchmarks take root.")
        sys.exit()
    os.chdir(harness.SCRATCH)
    for chosen in sys.argv[1:] or PARTS:
        PARTS[chosen]()
