# SPDX-License-Identifier: GPL-2.0
"""perf mem report --by channel, and the maps that it takes and refuses."""

import collections
import json
import random
from pathlib import Path

import harness
from harness import PERF, report, run
from synthetic import Recording

MAP = {"channel": {"interleave": 768, "ways": 3}, "rank": {"masks": ["0x1a0000"]},
       "bank": {"masks": ["0x2040", "0xc4000"]}, "start": "0x100000", "end": "0xf00000"}
MANUAL = Path(__file__).resolve().parents[5] / "Documentation/admin-guide/perf-memloc"


def parity(number):
    return bin(number).count("1") % 2


class Maps(harness.TestCase):
    def setUp(self):
        super().setUp()
        rng = random.Random(3)
        self.addresses = [rng.randrange(1, 1 << 24) for _ in range(2000)]
        with Recording() as out:
            for phys in self.addresses:
                out.sample(1, 0x1000, phys=phys)

    def channels(self, data):
        Path("map.json").write_bytes(data if isinstance(data, bytes) else data.encode())
        return report("perf.data", "channel", "--dram-map", "map.json")

    def test_a_stride_is_uneven_and_one_hot_line_is_not(self):
        for stride, kinds in (1024, ["uneven_channels"]), (0, []):
            with Recording() as out:
                for i, phys in enumerate(self.addresses):
                    out.sample(1, 0x1000, phys=phys)
                    out.sample(1, 0x1000, phys=0x100000 + i * stride)
            summary = self.channels('{"channel": {"interleave": 256, "ways": 4}}')["summary"]
            self.assertAlmostEqual(summary["imbalance"], 2.5, delta=0.1)
            self.assertEqual([found["kind"] for found in summary["finding_details"]], kinds)

    def test_decoding(self):
        inside = [phys for phys in self.addresses if 0x100000 <= phys < 0xf00000]
        expected = collections.Counter(
            ((phys - 0x100000) // 768 % 3, parity(phys & 0x1a0000),
             parity(phys & 0x2040) + 2 * parity(phys & 0xc4000)) for phys in inside)
        result = self.channels(json.dumps(MAP))
        self.assertEqual({(row["channel"], row["rank"], row["bank"]): row["samples"]
                          for row in result["rows"]}, expected)
        busiest = max(collections.Counter(key[0] for key in expected.elements()).values())
        summary = result["summary"]
        self.assertAlmostEqual(summary["imbalance"], busiest / (len(inside) / 3), places=4)
        self.assertEqual((summary["outside_dram_map"], summary["findings"]),
                         (len(self.addresses) - len(inside), []))

    def test_as_people_type_it(self):
        clean = json.dumps(MAP, indent=2)
        expected = self.channels(clean)
        for typed in [clean.replace("\n", "\r\n"), "\ufeff" + clean + "\n\n",
                      json.dumps(MAP, sort_keys=True, indent="\t"),
                      clean.replace("0xc4000", "0XC4000").replace("0x2040", " 0x00002040 "),
                      clean.replace("768", "768.0"), clean.replace("768", '"0.75K"'),
                      clean.replace("768", '"0x300"').replace('"0x100000"', '"1 MiB"')]:
            with self.subTest(typed):
                self.assertEqual(self.channels(typed), expected)

    def test_documented_example(self):
        rows = self.channels((MANUAL / "dram-map.json").read_text())["rows"]
        self.assertEqual(len(rows), 3 * 2 * 4)

    def test_errors_name_the_line_or_the_key(self):
        for cause, text in [
            ("line 2", '{"channel":\n {"masks": [0x40]}}'),
            ("line 3", '{"channel": {"masks": ["0x40"]},\n\n"channel": {"masks": ["0x80"]}}'),
            ("hex number needs quotes", '{"description": "a/b", "channel": {"masks": [0x40]}}'),
            ("no comments", '// two channels\n{"channel": {"masks": ["0x40"]}}'),
            ("no comments", '{"channel": {"masks": ["0x40"]}}  # two channels'),
            ("unit needs quotes", '{"channel": {"interleave": 4K, "ways": 2}}'),
            ("double quotes", "{'channel': {}}"),
            ("no comma", '{"channel": {"masks": ["0x40",]}}'),
            ("channel.interleave", '{"channel": {"interleave": "0.1K", "ways": 2}}'),
            ("line 1", ""),
            ("UTF-16", json.dumps(MAP).encode("utf-16")),
            ('"channel" is missing', '{"bank": {"masks": ["0x40"]}}'),
            ('unknown key "chanel"', '{"chanel": {}}'),
            ('channel has the unknown key "?"', '{"channel": {"\\u001b": 1}}'),
            ("channel needs either", '{"channel": {"ways": 2}}'),
            ("channel has both", '{"channel": {"masks": ["0x40"], "ways": 2}}'),
            ("channel.masks[0] must be", '{"channel": {"masks": ["4000"]}}'),
            ("channel.masks[0] must be", '{"channel": {"masks": ["0x10000000000000000"]}}'),
            ("channel.masks[0] has no bit", '{"channel": {"masks": ["0x0"]}}'),
            ("bank.masks[0] repeats",
             '{"channel": {"masks": ["0x40", "0x80"]}, "bank": {"masks": ["0xc0"]}}'),
            ("channel.ways", '{"channel": {"interleave": 64, "ways": 0}}'),
            ("channel.ways", '{"channel": {"interleave": 64, "ways": 2.5}}'),
            ("channel.interleave", '{"channel": {"interleave": 4, "ways": 2}}'),
            ("end must be", json.dumps({**MAP, "end": "0x1000"})),
            ("at most 65536 bytes", json.dumps(MAP) + " " * 65536),
        ]:
            with self.subTest(text[:80]):
                Path("map.json").write_bytes(text if isinstance(text, bytes) else text.encode())
                done = run(PERF, "mem", "report", "-i", "perf.data", "--by", "channel",
                           "--dram-map", "map.json", status=1)
                self.assertIn(cause, done.stderr)


if __name__ == "__main__":
    harness.main()
