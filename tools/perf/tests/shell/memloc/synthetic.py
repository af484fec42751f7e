# SPDX-License-Identifier: GPL-2.0
"""Writes perf.data files from scratch: for hardware that this machine lacks, and for size."""

import array
import random
import struct

IP, TID, TIME, ADDR, CPU, PERIOD = (1 << bit for bit in (0, 1, 2, 3, 7, 8))
WEIGHT, DATA_SRC = 1 << 14, 1 << 15
IDENTIFIER, PHYS_ADDR, DATA_PAGE_SIZE = 1 << 16, 1 << 19, 1 << 22
# In the order of a sample.
FIELDS = [IDENTIFIER, IP, TID, TIME, ADDR, CPU, PERIOD, WEIGHT, DATA_SRC, PHYS_ADDR,
          DATA_PAGE_SIZE]

# Bits of data_src.
LOAD, STORE, HITM, LOCKED = 1 << 1, 1 << 2, 1 << 23, 1 << 25
L1, L3, RAM = (2 << 5 | level << 5 for level in (0x08, 0x40, 0x80))

READ, WRITE, EXEC = 1, 2, 4
SHARED, PRIVATE, HUGETLB = 1, 2, 0x40000
KERNEL, USER = 1, 2
PAGE = 4096
BLOCK = 1 << 27
MS = 1_000_000


def string(text):
    data = text.encode().ljust(len(text.encode()) // 64 * 64 + 64, b"\0")
    return struct.pack("I", len(data)) + data


def padded(name):
    data = name if isinstance(name, bytes) else name.encode()
    return data.ljust(len(data) // 8 * 8 + 8, b"\0")


class Recording:
    """A recording of precise events on Intel. Each record is `step` later than the one before.

    nodes maps a node's number to its CPU list and its memory blocks. A cache is its level,
    type, sets, ways and CPU list.
    """

    def __init__(self, path="perf.data", events=("mem-loads",), without=0, nodes=None, caches=(),
                 period=None):
        """With a `period`, each sample has the one that is set at the time."""
        self.events, self.nodes, self.caches, self.period = events, nodes, caches, period
        without |= 0 if period else PERIOD
        self.fields = [field for field in FIELDS if not field & without]
        self.time, self.step = 1000 * MS, 1000
        self.file = open(path, "wb")
        self.start = self.file.seek(104 + len(events) * (8 + 136 + 16))

    def __enter__(self):
        return self

    def words(self, fields, pid, tid, cpu=0, event=0, **values):
        self.time += self.step
        known = {IDENTIFIER: event + 1, TID: pid | (tid or pid) << 32, TIME: self.time, CPU: cpu,
                 PERIOD: self.period}
        known.update(zip((IP, ADDR, WEIGHT, DATA_SRC, PHYS_ADDR, DATA_PAGE_SIZE), values.values()))
        return array.array("Q", [known[f] for f in fields if f in self.fields]).tobytes()

    def record(self, kind, body, misc=USER):
        self.file.write(struct.pack("IHH", kind, misc, 8 + len(body)) + body)

    def sideband(self, kind, body, pid=0, misc=USER):
        self.record(kind, body + self.words((TID, TIME, CPU, IDENTIFIER), pid, pid), misc)

    def comm(self, pid, name, is_exec=True, tid=None):
        self.sideband(3, struct.pack("II", pid, tid or pid) + padded(name), pid, is_exec << 13)

    def fork(self, parent, pid, tid=None):
        self.sideband(7, struct.pack("4IQ", pid, parent, tid or pid, parent, self.time), parent, 0)

    def exit(self, pid):
        self.sideband(4, struct.pack("4IQ", pid, 1, pid, 1, self.time), pid, 0)

    def mmap(self, pid, start, size, name="//anon", ino=0, generation=1, offset=0,
             prot=READ | WRITE, flags=PRIVATE, dev=(8, 1), build_id=None):
        identity = struct.pack("IIQQ", *dev, ino, generation) if ino else bytes(24)
        if build_id:
            identity = struct.pack("B3x20s", len(build_id), build_id)
        misc = USER | (not prot & EXEC) << 13 | bool(build_id) << 14
        self.sideband(10, struct.pack("IIQQQ", pid, pid, start, size, offset) + identity
                      + struct.pack("II", prot, flags) + padded(name), pid, misc)

    def fact(self, kind, *numbers, text=b"", pid=0, time=0, version=1):
        body = struct.pack(f"<8sQ4HI4xQ{len(numbers)}Q", b"memloc", 0, version, kind,
                           8 * len(numbers), len(text), pid, time, *numbers) + text
        self.record(78, body + bytes(-len(body) % 8), 0)

    def lost(self, count):
        self.sideband(2, struct.pack("QQ", 1, count))

    def throttle(self):
        self.sideband(5, struct.pack("QQQ", self.time, 1, 1))

    def sample(self, pid, addr, source=LOAD, phys=0, tid=None, cpu=0, event=0, weight=0,
               ip=0x400000, page_size=0, mode=USER):
        self.record(9, self.words(FIELDS, pid, tid, cpu, event, ip=ip, addr=addr, weight=weight,
                                  source=source, phys=phys, page_size=page_size), mode)

    def end_round(self):
        self.record(68, b"", 0)

    def attr(self, event=0):
        # mmap, comm, task, precise_ip 2, mmap_data, sample_id_all, mmap2, comm_exec
        flags = sum(1 << bit for bit in (8, 9, 13, 16, 17, 18, 23, 24))
        return struct.pack("II5Q88x", 4, 136, 0x1cd, 1000, sum(self.fields), 0, flags)

    def features(self):
        events = b"".join(self.attr(i) + struct.pack("I", 1) + string(name)
                          + struct.pack("Q", i + 1) for i, name in enumerate(self.events))
        found = {6: string("x86_64"), 7: struct.pack("II", 64, 64),
                 9: string("GenuineIntel,6,85,4"),
                 12: struct.pack("II", len(self.events), 136) + events}
        if self.nodes:
            found[14] = struct.pack("I", len(self.nodes)) + b"".join(
                struct.pack("=IQQ", node, len(blocks) * BLOCK >> 10, 0) + string(cpus)
                for node, (cpus, blocks) in self.nodes.items())
            found[22] = struct.pack("3Q", 1, BLOCK, len(self.nodes)) + b"".join(
                struct.pack("4Q", node, 64, 64, sum(1 << block for block in blocks))
                for node, (_, blocks) in self.nodes.items())
        if self.caches:
            found[20] = struct.pack("II", 1, len(self.caches)) + b"".join(
                struct.pack("4I", level, 64, sets, ways) + string(kind)
                + string(f"{sets * ways // 16}K") + string(cpus)
                for level, kind, sets, ways, cpus in self.caches)
        return dict(sorted(found.items()))

    def __exit__(self, *error):
        features, count, end = self.features(), len(self.events), self.file.tell()
        at = end + 16 * len(features)
        for data in features.values():
            self.file.write(struct.pack("QQ", at, len(data)))
            at += len(data)
        self.file.write(b"".join(features.values()))

        self.file.seek(0)
        self.file.write(struct.pack("8s9Q24x", b"PERFILE2", 104, 152, 104 + 8 * count, 152 * count,
                                    self.start, end - self.start, 0, 0,
                                    sum(1 << bit for bit in features)))
        self.file.write(struct.pack(f"{count}Q", *range(1, count + 1)))
        for i in range(count):
            self.file.write(self.attr(i) + struct.pack("QQ", 104 + 8 * i, 8))
        self.file.close()


def large(path, samples, pages=65536, mappings=1):
    """Two threads on two CPUs load from random words of `pages` pages, in `mappings` files.

    Past two million samples, the addresses repeat.
    """
    pid, top, burst = 1 << 22, 0x7f0000000000, 5000
    each = max(pages // mappings, 1)
    rng = random.Random(1)
    with Recording(path, nodes={0: ("0", range(32)), 1: ("1", range(32, 64))},
                   caches=[(1, "Data", 64, 8, "0-1"), (2, "Unified", 1024, 16, "0-1")]) as out:
        width = 1 + len(out.fields)
        out.comm(pid, "large")
        out.fork(pid, pid, pid + 1)
        for i in range(mappings):
            out.mmap(pid, top - (i + 1) * each * PAGE, each * PAGE, f"/data/{i}", ino=i + 1,
                     flags=SHARED)
        frames = rng.sample(range(1, 64 * BLOCK // PAGE), each * mappings)

        def make_burst(cpu):
            words = array.array("Q", [9 | USER << 32 | 8 * width << 48, 1, 0,
                                      pid | pid + cpu << 32, 0, 0, cpu, 0, 0, 0, PAGE]) * burst
            places = [rng.getrandbits(48) % (len(frames) * PAGE) & ~7 for _ in range(burst)]
            columns = {
                IP: [0x400000 + 4 * (place % 61) for place in places],
                ADDR: [top - len(frames) * PAGE + place for place in places],
                WEIGHT: [30 + place % 251 for place in places],
                DATA_SRC: [LOAD | (L3 if place % 3 else RAM) for place in places],
                PHYS_ADDR: [frames[place // PAGE] * PAGE + place % PAGE for place in places],
            }
            for field, column in columns.items():
                words[1 + out.fields.index(field)::width] = array.array("Q", column)
            return words

        bursts = [make_burst(i % 2) for i in range(min(-(-samples // burst), 400))]
        for i, done in enumerate(range(0, samples, burst)):
            # As in a real file, each round has each CPU's part of the same span of time.
            words, first = bursts[i % len(bursts)], out.time + 1 + i % 2
            words[1 + out.fields.index(TIME)::width] = array.array(
                "Q", range(first, first + 20_000 * burst, 20_000))
            out.file.write(words[:(samples - done) * width])
            if i % 2:
                out.time += 20_000 * burst
                out.end_round()
