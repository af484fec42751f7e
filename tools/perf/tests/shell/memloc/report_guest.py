# SPDX-License-Identifier: GPL-2.0
"""The views that need swap and several nodes: CPU 0 is on node 0, and node 2 has no CPU."""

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


if __name__ == "__main__":
    harness.main()
