# SPDX-License-Identifier: GPL-2.0
"""The views that need swap, Btrfs or several nodes: CPU 0 is on node 0, and node 2 has no CPU."""

import harness
from harness import PERF, report, run, workload


class Placement(harness.TestCase):
    @classmethod
    def setUpClass(cls):
        """These events fire once the page is there, and are exact under emulation too."""
        cls.data = harness.SCRATCH / "placement.data"
        cls.truth = run(PERF, "record", "-o", cls.data, "--no-bpf-event", "-B", "-c", "1", "-d",
                        "--phys-data", "--sample-cpu", "-e", "minor-faults,major-faults",
                        workload("placement", "-O0"), "swap", 0, 1, 2).stdout

    def test_swapped_page_is_one_row_with_two_frames(self):
        address, *frames = self.truth.split()
        result = report(self.data, "page")
        rows = [row for row in result["rows"] if row["address"] == address]
        # A row for each event that saw it.
        self.assertEqual(len({row["event"] for row in rows}), len(rows))
        self.assertEqual({(row["object_id"], row["offset"]) for row in rows},
                         {(rows[0]["object_id"], rows[0]["offset"])})
        for row in rows:
            self.assertEqual((row["frames"], row["moved"]), (frames, True))
        self.assertGreaterEqual(result["summary"]["moved_pages"], 1)

    def test_nodes(self):
        result = report(self.data, "node", "--object", "memfd")
        self.assertEqual({row["object"]: (row["local"], row["remote"]) for row in result["rows"]},
                         {"/memfd:node0": (64, 0), "/memfd:node1": (0, 64),
                          "/memfd:node2": (0, 64)})
        self.assertEqual([(row["cpu_node"], row["memory"]) for row in result["matrix"]],
                         [(0, {"0": 64, "1": 64, "2": 64})])
        self.assertEqual([node["cpus"] for node in result["summary"]["nodes"]], [1, 1, 0])
        self.assertIn("Remote memory", result["summary"]["findings"][0])


class Btrfs(harness.TestCase):
    def test_subvolumes_snapshots_and_links(self):
        mapper = workload("mapper")
        run("unshare", "-m", "sh", "-ec", f"""
            image=$(mktemp -p /dev/scratch); truncate -s 120M $image; mkfs.btrfs -q $image
            mkdir top; mount -o loop $image top; rm $image
            btrfs subvolume create top/first; btrfs subvolume create top/second
            truncate -s 1M top/first/pool top/second/pool; ln top/first/pool top/first/link
            btrfs subvolume snapshot top/first top/snapshot
            {PERF} mem record --no-bpf-event -B -e page-faults -c 1 -o perf.data -- {mapper} \\
                open top/first/pool map touch 11 open top/first/link map touch 12 \\
                open top/second/pool map touch 13 open top/snapshot/pool map touch 14""")
        rows = report("perf.data", "object", "--object", "pool,link")["rows"]
        self.assertEqual([(row["samples"], row["identity"]) for row in rows],
                         [(23, "exact"), (14, "exact"), (13, "exact")])
        self.assertEqual(len({(row["dev"], row["ino"]) for row in rows}), 1)


if __name__ == "__main__":
    harness.main()
