# SPDX-License-Identifier: GPL-2.0
"""Records mapper.c, and reads and writes mapping records without perf."""

import collections
import contextlib
import functools
import os
import re
import shutil
import struct
import subprocess
from pathlib import Path

import ondisk
from harness import PERF, run, workload

MMAP, MMAP2, MMAP3, COMM, BUILD_ID = 1, 10, 63, 3, 67
USER, DATA, HAS_BUILD_ID = 2, 1 << 13, 1 << 14
RECORD = ["record", "--no-bpf-event", "-e", "page-faults:u", "-c", "1", "-d", "-o", "perf.data"]
LAYOUTS = {MMAP: "IHHIIQQQ", MMAP2: "IHHIIQQQIIQQII", MMAP3: "IHHIIQQQIIQQIII20s"}

# tail is the padded name and the sample id.
Mapping = collections.namedtuple(
    "Mapping", "type misc pid tid start len pgoff maj min ino generation prot flags build_id tail",
    defaults=[0] * 6 + [b"", b""])


def parse(record):
    layout = "<" + LAYOUTS[record.type]
    kind, misc, _, *fields = struct.unpack_from(layout, record.bytes)
    tail, build_id = record.bytes[struct.calcsize(layout):], b""
    if kind == MMAP3:
        *fields, size, build_id = fields
        build_id = build_id[:size]
    elif kind == MMAP2 and misc & HAS_BUILD_ID:
        fields[5:9], build_id = [0] * 4, record.bytes[44:44 + record.bytes[40]]
    return Mapping(kind, misc, *fields, build_id=build_id, tail=tail)


def pack(mapping, order="<"):
    layout = order + LAYOUTS[mapping.type]
    fields = {MMAP: mapping[2:7], MMAP2: mapping[2:13],
              MMAP3: (*mapping[2:13], len(mapping.build_id), mapping.build_id)}[mapping.type]
    return struct.pack(layout, mapping.type, mapping.misc,
                       struct.calcsize(layout) + len(mapping.tail), *fields) + mapping.tail


def name(mapping):
    return os.fsdecode(mapping.tail.partition(b"\0")[0])


def time(mapping):
    """The sample id follows the name, and has the pid and tid before the time."""
    return struct.unpack_from("<Q", mapping.tail, mapping.tail.index(0) // 8 * 8 + 16)[0]


def read(path="perf.data"):
    return ondisk.records(Path(path).read_bytes())


def of(program, path="perf.data"):
    """The mappings whose name starts with this."""
    found = (parse(record) for record in read(path) if record.type in LAYOUTS)
    return [mapping for mapping in found if name(mapping).startswith(str(program))]


def rewrite(change, path="perf.data"):
    """Passes each user mapping of a file through change()."""
    file = Path(path).read_bytes()
    data = [pack(change(parse(record)))
            if record.type == MMAP2 and record.bytes[4] & 7 == USER else record.bytes
            for record in ondisk.records(file)]
    ondisk.save(ondisk.rebuilt(file, data, ask_for_mmap3 if any(
        record[0] == MMAP3 for record in data) else lambda attr: attr), path)


def ask_for_mmap3(attr):
    return ondisk.patched(attr, 47, "B", attr[47] | 0x80)


def build_id(program):
    found = re.search(r"Build ID: (\w+)", run("readelf", "-n", program, status=None).stdout)
    return bytes.fromhex(found[1]) if found else b""


def identity(path):
    status = os.stat(path)
    return os.major(status.st_dev), os.minor(status.st_dev), status.st_ino


def inode(mapping):
    return mapping.maj, mapping.min, mapping.ino


@functools.cache
def build(function, *flags):
    """mapper.c, whose function that touches pages is touch_old or touch_new.

    The new build is the old with another name and build id: compiling is slow in the guest.
    """
    old = workload("mapper", "-Dtouch=touch_old", *flags)
    if function == "touch_old":
        return old
    new, old_id = Path(shutil.copy(old, old.with_name(function))), build_id(old)
    new.write_bytes(old.read_bytes().replace(b"touch_old", function.encode())
                    .replace(old_id, old_id[::-1]))
    return new


def touchers(perf=PERF, path="perf.data"):
    """How many samples perf gives to each build's function."""
    words = run(perf, "script", "-i", path, "-F", "ip,sym").stdout.split()
    return collections.Counter(word for word in words if word.startswith("touch_"))


def fixed_touches():
    """How many samples are in the memory of the step "fixed", with a symbol or without."""
    return sum(address >> 24 == 0x70 for address in ondisk.script_addresses("perf.data")[0])


def record_replacement(how, old, new, *options):
    """Runs ./program, for 11 pages, replaces it with cp or mv, and runs it for 23."""
    run("cp", old, "program")
    run("cp", new, "next")
    run(PERF, *RECORD, *options, "sh", "-c",
        f"./program fixed touch 11; {how} next program; ./program fixed touch 23")


@contextlib.contextmanager
def waiting(*command):
    """A mapper that has come to its wait step. It waits again at the end."""
    with subprocess.Popen([str(word) for word in [*command, "wait"]], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, bufsize=0) as mapper:
        assert mapper.stdout.read(1) == b"\n"
        yield mapper


def attach(mapper, *options, perf=(PERF,)):
    """Records the rest of its steps."""
    subprocess.run([*perf, *RECORD, "-q", *options, "-p", str(mapper.pid), "sh", "-c",
                    "echo; read line"],
                   stdin=mapper.stdout, stdout=mapper.stdin, check=True, timeout=120)
