# SPDX-License-Identifier: GPL-2.0
"""What a perf.data file holds, found without perf, and the means to rewrite it."""

import ctypes
import re
import struct
from collections import namedtuple
from pathlib import Path

from harness import PERF, run, workload

MMAP2, SAMPLE, ATTR, FINISHED_ROUND, FEATURE, COMPRESSED, COMPRESSED2 = 10, 9, 64, 68, 80, 81, 83
HEADER_SIZE, PIPE_HEADER_SIZE = 104, 16
CUT_SHORT = "was cut short"
MODES = {"write": [], "mmap": ["--mmap-output"]}
# Waiting for BPF events adds a second to each recording.
QUICK = ["--no-bpf-event", "--no-buildid-cache"]
FAULTS = ["-e", "minor-faults:u", "-c", "1", "-d"]

Header = namedtuple("Header", "magic size attr_size attrs attrs_size data data_size")
Record = namedtuple("Record", "offset type bytes")


def record_command(*options, count=200, perf=PERF, output="perf.data", events=FAULTS, link=()):
    return [perf, "record", *QUICK, *events, "-o", output, *options, "--",
            workload("refault", *link), str(count)]


def record(*options, output="perf.data", **how):
    """Records page faults and returns the recording."""
    done = run(*record_command(*options, output=output, **how), text=False)
    return done.stdout if output == "-" else Path(output).read_bytes()


def header(file):
    return Header(*struct.unpack_from("<7Q", file))


def walk(stream, offset=0, end=None):
    """The whole records from an offset on."""
    end = min(len(stream), end or len(stream))
    while offset + 8 <= end:
        kind, _, size = struct.unpack_from("<IHH", stream, offset)
        if size < 8 or offset + size > end:
            return
        yield Record(offset, kind, stream[offset:offset + size])
        offset += size


def records(file):
    head = header(file)
    if head.size == PIPE_HEADER_SIZE:
        return list(walk(file, PIPE_HEADER_SIZE))
    return list(walk(file, head.data, head.data_size and head.data + head.data_size))


def decompress(packed):
    """perf never ends its zstd frame, so this takes the streaming interface."""
    class Buffer(ctypes.Structure):
        _fields_ = [("data", ctypes.c_char_p), ("size", ctypes.c_size_t), ("pos", ctypes.c_size_t)]

    zstd = ctypes.CDLL("libzstd.so.1")
    zstd.ZSTD_createDStream.restype = ctypes.c_void_p
    stream = ctypes.c_void_p(zstd.ZSTD_createDStream())
    source, room, pieces = Buffer(packed, len(packed)), ctypes.create_string_buffer(1 << 20), []
    while not pieces or pieces[-1]:
        target = Buffer(ctypes.cast(room, ctypes.c_char_p), len(room))
        zstd.ZSTD_decompressStream(stream, ctypes.byref(target), ctypes.byref(source))
        pieces.append(room[:target.pos])
    zstd.ZSTD_freeDStream(stream)
    return b"".join(pieces)


def packed(record):
    """The compressed data in a record of either form, and none for any other record."""
    if record.type == COMPRESSED2:
        return record.bytes[16:][:struct.unpack_from("<Q", record.bytes, 8)[0]]
    return record.bytes[8:] if record.type == COMPRESSED else b""


def samples(found):
    """The samples among records, those inside compressed ones included."""
    found = list(found)
    unpacked = walk(decompress(b"".join(map(packed, found))))
    return [record for record in [*found, *unpacked] if record.type == SAMPLE]


def addresses(found):
    """The data addresses in a recording of FAULTS, sorted."""
    return sorted(struct.unpack_from("<Q", sample.bytes, 32)[0] for sample in samples(found))


def messages(done, perf):
    """Stock perf 7.3 warns of each file without the number of CPUs, as one made from a pipe is."""
    if perf == PERF:
        return done.stderr
    return re.sub(r"WARNING: perf.data is missing HEADER_NRCPUS.*\n", "", done.stderr)


def script_addresses(path, perf=PERF):
    """The same as perf reads them, and its messages."""
    done = run(perf, "script", "-i", path, "-F", "addr")
    found = sorted(int(line.split()[0], 16) for line in done.stdout.splitlines())
    return found, messages(done, perf)


def counted(path, perf=PERF):
    """The number of samples that perf report counts, and its messages."""
    done = run(perf, "report", "--stats", "-i", path)
    count = re.search(r"SAMPLE events: +(\d+)", done.stdout)
    return int(count[1]) if count else 0, messages(done, perf)


def sections(file):
    """The (offset, size) of each feature's section, by its bit."""
    head, bits = header(file), int.from_bytes(file[72:HEADER_SIZE], "little")
    features = [bit for bit in range(256) if bits >> bit & 1]
    return {bit: struct.unpack_from("<2Q", file, head.data + head.data_size + 16 * index)
            for index, bit in enumerate(features)}


def make_record(kind, body):
    return struct.pack("<IHH", kind, 0, 8 + len(body)) + body


def patched(file, offset, layout, *values):
    changed = bytearray(file)
    struct.pack_into(layout, changed, offset, *values)
    return bytes(changed)


def rebuilt(file, data=None, change_attr=lambda attr: attr, more_features={}):
    """The file with other records, changed attrs or more features."""
    head = header(file)
    data = file[head.data:head.data + head.data_size] if data is None else b"".join(data)
    entries = [file[at:at + head.attr_size]
               for at in range(head.attrs, head.attrs + head.attrs_size, head.attr_size)]
    attrs = b"".join(change_attr(entry[:-16]) + entry[-16:] for entry in entries)
    features = {bit: file[at:at + size] for bit, (at, size) in sections(file).items()}
    features.update(more_features)

    start = head.attrs + len(attrs)
    table, at = b"", start + len(data) + 16 * len(features)
    for section in features.values():
        table += struct.pack("<2Q", at, len(section))
        at += len(section)
    front = patched(file[:head.attrs], 16, "<5Q", len(attrs) // len(entries), head.attrs,
                    len(attrs), start, len(data))
    front = patched(front, 72, "32s", sum(1 << bit for bit in features).to_bytes(32, "little"))
    return front + attrs + data + table + b"".join(features.values())


def save(file, name="changed.data"):
    Path(name).write_bytes(file)
    return name
