# SPDX-License-Identifier: GPL-2.0
"""A file of a later perf is read correctly, or refused with the reason."""

import struct
from pathlib import Path

import harness
import ondisk
from harness import CORPUS, PERF, STOCK, needs_corpus, needs_stock, run
from ondisk import ATTR, COMPRESSED2, FEATURE, make_record, patched, rebuilt, save

SAMPLE_TYPE = 24
COMPRESSION_FEATURE = 27
# Neither base knows more than this of an attr, or a feature with this number.
KNOWN_ATTR_SIZE, UNKNOWN_FEATURE = 144, 60


def grown(attr, tail):
    return patched(attr + tail, 4, "<I", len(attr) + len(tail))


def with_records(file, *more):
    """The file with more records, in front of its last sample or compressed record."""
    found = [record.bytes for record in ondisk.records(file)]
    return rebuilt(file, found[:-3] + list(more) + found[-3:])


def compressed2(record):
    packed = ondisk.packed(record)
    return make_record(COMPRESSED2,
                       struct.pack("<Q", len(packed)) + packed + bytes(-len(packed) % 8))


@needs_stock
class Newer(harness.TestCase):
    def assert_read_as(self, file, original):
        """Also after inject, by an unpatched perf. Returns the messages."""
        expected = ondisk.addresses(ondisk.records(original))
        self.assertGreater(len(expected), 200)
        read, messages = ondisk.script_addresses(save(file))
        self.assertEqual(read, expected)
        self.assertEqual(harness.report("changed.data", "object")["summary"]["samples"],
                         len(expected))
        run(PERF, "inject", "-i", "changed.data", "-o", "plain.data")
        self.assertEqual(ondisk.script_addresses("plain.data", STOCK)[0], expected)
        return messages

    def assert_refused(self, file, cause):
        for command in ["mem", "report", "--by", "object"], ["inject", "-o", "out.data"]:
            done = run(PERF, *command, "-i", save(file), status=None)
            self.assertGreater(done.returncode, 0)
            self.assertRegex(done.stderr, rf"offset 0x\w+: .*{cause}.*newer perf")

    def test_larger_attr(self):
        file = ondisk.record("-e", "major-faults:u")
        for tail in b"\7" * 8, bytes(40), b"\7" * 40:
            with self.subTest(tail):
                newer = rebuilt(file, change_attr=lambda attr: grown(attr, tail))
                self.assertEqual(self.assert_read_as(newer, file), "")

    def test_attr_that_changes_samples(self):
        file = ondisk.record("--user-regs=sp")

        def filled(size):
            return rebuilt(file, change_attr=lambda a: grown(a[:136], b"\7" * (size - 136)))

        self.assert_read_as(filled(KNOWN_ATTR_SIZE), file)
        self.assert_refused(filled(KNOWN_ATTR_SIZE + 8), "unknown attr fields")
        newer = rebuilt(file, change_attr=lambda a: patched(a, SAMPLE_TYPE + 4, "B", 1))
        self.assert_refused(newer, "sample_type")

    def test_pipe(self):
        file = ondisk.record(output="-")
        newer = file[:ondisk.PIPE_HEADER_SIZE]
        for record in ondisk.records(file):
            if record.type == ATTR:
                size, = struct.unpack_from("<I", record.bytes, 12)
                attr, ids = record.bytes[8:8 + size], record.bytes[8 + size:]
                newer += make_record(ATTR, grown(attr, bytes(8)) + ids)
            elif record.type == FEATURE and len(record.bytes) == 16:
                newer += make_record(FEATURE, struct.pack("<2Q", UNKNOWN_FEATURE, 1))
                newer += make_record(FEATURE, struct.pack("<Q", UNKNOWN_FEATURE + 2))
            else:
                newer += record.bytes
        self.assertEqual(self.assert_read_as(newer, file), "")
        run(PERF, "report", "--stdio", "-i", "changed.data")

    def test_unknown_feature(self):
        file = ondisk.record()
        newer = rebuilt(file, more_features={UNKNOWN_FEATURE: b"news"})
        self.assertEqual(self.assert_read_as(newer, file), "")

    def test_unknown_records(self):
        file = ondisk.record()
        kinds = (22, 84, 86) if harness.linux_version() == (6, 12) else (23, 62, 87)
        unknown = [make_record(kind, bytes(24)) for kind in (*kinds, 40, 200)]
        self.assertIn("Found 5 unknown events",
                      self.assert_read_as(with_records(file, *unknown), file))

    def test_compressed2(self):
        # The ring holds all of the samples, so that a busy machine loses none.
        file = ondisk.record("-z", "-m", "128", count=6000)
        self.assertTrue(any(map(ondisk.packed, ondisk.records(file))))
        newer = rebuilt(file, [compressed2(record) if ondisk.packed(record) else record.bytes
                               for record in ondisk.records(file)])
        self.assertEqual(self.assert_read_as(newer, file), "")
        head = ondisk.header(newer)
        self.assertIn(ondisk.CUT_SHORT,
                      self.assert_read_as(newer[:head.data + head.data_size], file))

    def test_unknown_compression(self):
        file = ondisk.record("-z")
        self.assert_refused(with_records(file, make_record(90, bytes(24))), "unknown type 90")
        method = ondisk.sections(file)[COMPRESSION_FEATURE][0] + 4
        self.assert_refused(patched(file, method, "<I", 2), "compression method 2")


@needs_corpus
class Corpus(harness.TestCase):
    def test_every_file_is_whole(self):
        for line in Path(CORPUS, "index.tsv").read_text().splitlines()[1:]:
            name, count = line.split("\t")[:2]
            with self.subTest(name):
                read, messages = ondisk.counted(save(Path(CORPUS, name).read_bytes()))
                self.assertNotRegex(messages, "offset|cut short")
                if count != "-":
                    self.assertEqual(read, int(count))

    @needs_stock
    def test_compressed2(self):
        file = Path(CORPUS, "sleep.compressed2.data").read_bytes()
        self.assertIn(COMPRESSED2, {record.type for record in ondisk.records(file)})
        count = len(ondisk.samples(ondisk.records(file)))
        self.assertGreater(count, 0)
        self.assertEqual(ondisk.counted(save(file))[0], count)
        run(PERF, "inject", "-i", "changed.data", "-o", "plain.data")
        self.assertEqual(ondisk.counted("plain.data", STOCK)[0], count)


if __name__ == "__main__":
    harness.main()
