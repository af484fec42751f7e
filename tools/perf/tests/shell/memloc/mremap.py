# SPDX-License-Identifier: GPL-2.0
import collections
import re
import unittest
from pathlib import Path

import harness
from harness import PERF, run, workload

BTF = Path("/sys/kernel/btf/vmlinux")


def objects(perf, scenario, *options, through=()):
    """Counts the data addresses in each object, as stock perf sees them."""
    run(*perf, "mem", "record", "-o", "perf.data", "--no-bpf-event", "-N", "-U",
        *(options or ["-e", "timer"]), "--", *through, workload("remap"), *scenario.split())
    shown = run(harness.STOCK or PERF, "report", "-f", "--mem-mode", "--stdio", "-n", "-q",
                "-t", ";", "-s", "dso_daddr,symbol_daddr").stdout
    counts = collections.Counter()
    for _, count, name, address, *_ in (line.split(";") for line in shown.splitlines() if line):
        if "0000000000000000" not in address:
            counts[name.strip()] += int(count)
    return counts


@harness.needs_root
class Exactly(harness.TestCase):
    def test_realloc(self):
        for options in ["-e", "timer"], ["-e", "minor-faults", "-c", "1"]:
            counts = objects([PERF], "grow", *options)
            self.assertGreater(counts.total(), 100)
            self.assertLess(counts["[unknown]"], counts.total() / 100, options)

    def test_file_moved_over_another(self):
        counts = objects([PERF], "cover")
        self.assertGreater(counts["moved"], 50)
        self.assertEqual((counts["covered"], counts["[unknown]"]), (0, 0))

    def test_descendants(self):
        counts = objects([PERF], "cover", "-e", "timer", through=["unshare", "--pid", "--fork",
                                                                  "sh", "-c", '"$@"; :', "sh"])
        self.assertGreater(counts["moved"], 50)
        self.assertEqual((counts["covered"], counts["[unknown]"]), (0, 0))

    @unittest.skipUnless(BTF.exists(), harness.EXPECTED + "needs the kernel's BTF")
    def test_with_and_without_bpf(self):
        through = ["sh", "-c", 'ls -l /proc/$PPID/fd >descriptors; exec "$@"', "sh"]
        hidden = ["unshare", "-m", "sh", "-c", f'mount -t tmpfs none {BTF.parent}; exec "$@"', "sh"]
        for start in [], hidden:
            counts = objects([*start, PERF], "cover", "-e", "timer", through=through)
            self.assertEqual("bpf-prog" in Path("descriptors").read_text(), not start)
            self.assertGreater(counts["moved"], 50)
            self.assertEqual((counts["covered"], counts["[unknown]"]), (0, 0))
            self.assertNotIn("mappings", harness.report("perf.data", "object")["summary"]
                             ["assumptions"])

    def test_moved_part_keeps_its_offset_and_inode(self):
        objects([PERF], "part")
        records = run(PERF, "script", "--show-mmap-events", "-F", "ip").stdout
        self.assertEqual(re.findall(r"\((\w+)\) @ (\w+) \S+ (\d+) .*/moved$", records, re.M)[-1],
                         ("0x80000", "0x80000", str(Path("moved").stat().st_ino)))

    def test_each_result_is_found(self):
        said = run(PERF, "mem", "record", "--no-bpf-event", "-N", "-o", "perf.data", "-e", "timer",
                   "--", workload("remap"), "random").stdout
        records = run(PERF, "script", "--show-mmap-events", "--show-task-events", "-F", "ip").stdout
        found = []
        for call in re.findall(r"COMM: remapping(.*?)COMM: mapping", records, re.S):
            if parts := [(int(start, 16), int(start, 16) + int(size, 16))
                         for start, size in re.findall(r"MMAP2.*\[(\w+)\((\w+)\)", call)]:
                found.append(f"{min(parts)[0]} {max(parts)[1]}")
        self.assertGreater(len(found), 300)
        self.assertEqual(found, said.splitlines())

    def test_mounts_are_left_alone(self):
        # In a mount namespace where tracefs is not mounted, whatever the machine has.
        script = ('umount -a -t tracefs,debugfs; cat /proc/mounts >before; '
                  '"$@"; cat /proc/mounts >after')
        counts = objects(["unshare", "-m", "sh", "-c", script, "sh", PERF], "cover")
        self.assertGreater(counts["moved"], 50)
        self.assertEqual(counts["covered"], 0)
        self.assertNotIn("tracefs", Path("before").read_text())
        self.assertEqual(Path("before").read_text(), Path("after").read_text())


@harness.needs_unprivileged_perf
class AsOrdinaryUser(harness.TestCase):
    """Without tracepoints, what is sampled before a move is seen is unknown, and not wrong.

    How much that is depends on when the recorder gets to run.
    """

    def rows(self, scenario):
        objects(harness.unprivileged_perf(), scenario)
        return harness.report("perf.data", "object")["rows"]

    def test_realloc(self):
        found = [row for row in self.rows("grow") if row["kind"] == "anonymous"]
        self.assertGreater(sum(row["percent"] for row in found), 50)
        self.assertGreaterEqual(max(row["size"] for row in found), 16 << 20)

    def test_file_moved_over_another(self):
        for scenario in "cover", "late":
            shares = {Path(row["object"] or "").name: row["percent"] for row in self.rows(scenario)}
            self.assertGreater(shares["moved"], 50, scenario)
            self.assertLess(shares.get("covered", 0), 1, scenario)


if __name__ == "__main__":
    harness.main()
