#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""For each kind of finding: what its remedy gains, and whether the finding then goes away."""

import json
import os
import statistics
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools/perf/tests/shell/memloc"))
import harness  # noqa: E402

TURNS = 5
# The ailments of workloads/remedies.c, and the finding or remedy that each should get.
KINDS = {
    "small_pages": "huge_pages", "more_pages": "huge_pages", "stride": "stride", "chase": "chase",
    "page_faults": "page_faults", "short_arrays": "cache_conflicts",
    "long_arrays": "cache_conflicts", "one_set": "cache_conflicts",
    "false_sharing": "false_sharing", "true_sharing": "true_sharing",
    "unknown_widths": "possible_false_sharing", "shared_memory": "shared_memory",
    "remote_memory": "remote_memory", "one_channel": "uneven_channels",
}
NEED_FRAMES = "remote_memory", "one_channel"
# Nothing tells how this machine spreads addresses, so the map is made up.
DRAM_MAP = {"channel": {"interleave": 256, "ways": 4}}


def obstacle(ailment: str) -> str | None:
    if ailment in NEED_FRAMES and os.geteuid():
        return "takes root"
    if ailment == "remote_memory" and not Path("/sys/devices/system/node/node1").exists():
        return "takes two nodes"
    return None


def findings(*words: str) -> dict[str, float]:
    """The share of the time that each kind of finding has."""
    harness.run(harness.PERF, "mem", *["-p"] * (words[0] in NEED_FRAMES), "record", "-q", "-o",
                "perf.data", "--", harness.workload("remedies"), 0.8, *words)
    report = harness.run(harness.PERF, "mem", "report", "--summary", "--format", "json",
                         *["--dram-map", "map.json"] * (words[0] == "one_channel")).stdout
    return {each["kind"]: finding["share"]
            for finding in reversed(json.loads(report)["summary"]["finding_details"])
            for each in [finding, *finding["remedies"]]
            if each is finding or each["kind"] == "huge_pages"}


def gain(ailment: str) -> float:
    def nanoseconds(*cured: str) -> float:
        said = harness.run(harness.workload("remedies"), 0.2, ailment, *cured).stdout
        return float(said.split()[0])

    return 1 - statistics.median(nanoseconds("cured") / nanoseconds() for _ in range(TURNS))


def main() -> None:
    os.chdir(harness.SCRATCH)
    Path("map.json").write_text(json.dumps(DRAM_MAP))
    print("ailment        finding                its share   time saved   findings once cured")
    for ailment in sys.argv[1:] or KINDS:
        print(f"{ailment:14} {KINDS[ailment]:22} ", end="")
        if why := obstacle(ailment):
            print(f"not run: it {why}")
            continue
        share = findings(ailment).get(KINDS[ailment])
        print(f"{f'{share:.0f}%' if share else 'MISSING':>9} {gain(ailment):12.0%}   "
              f"{', '.join(findings(ailment, 'cured')) or 'none'}", flush=True)


if __name__ == "__main__":
    main()
