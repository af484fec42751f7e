# SPDX-License-Identifier: GPL-2.0
"""Java from outside: real JVMs against Shop.java's truth, and a stand-in that is damaged.

java is taken from PATH. 'java.py matrix' scores each collector and kind of pointer.
"""

import collections
import contextlib
import functools
import json
import os
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

import harness
import stand_in_jvm
import synthetic
from stand_in_jvm import words

SOURCE = harness.WORKLOADS / "Shop.java"
RECORD = [harness.PERF, "mem", "record", "-e", "timer", "-q", "-N", "--no-bpf-event",
          "-o", "perf.data"]
ARRAY = r"\[\]\.(length|\(elements\))"
# What each thread accesses, by Shop.java. Until it is compiled, that includes statics and lambdas.
ANY_THREAD = rf"Shop \(static\)\.done|Shop\$\$Lambda.*|Object\.\(header\)|Object{ARRAY}"
TRUTH = {
    "orders": rf"Shop\$Order(\.quantity|{ARRAY})|Shop \(static\)\.orders",
    "invoices": rf"Shop\$Invoice(\.total|{ARRAY})|Shop \(static\)\.invoices",
    "parcels": rf"Shop\$(Parcel|Letter|Crate)\.weight|Shop\$Parcel{ARRAY}|Shop \(static\)\.parcels",
    "rows": rf"int(\[\])?{ARRAY}|Shop \(static\)\.rows",
    "quotes": rf"Shop\$Quote(\.size|{ARRAY})|Shop \(static\)\.quotes",
    "links": r"Shop\$Link\.next|Shop \(static\)\.cursor",
    "prices": rf"HashMap\$Node(\.(hash|key|value|next)|{ARRAY})|HashMap\.(table|\(header\))"
              rf"|Integer(\.value|\.\(header\)|{ARRAY})|Integer\$IntegerCache.*"
              r"|Shop \(static\)\.prices",
    "churn": r"(long\[\]|int\[\]|Shop\$(Order|Invoice|Parcel|Letter|Crate|Quote|Trade)).*"
             r"|Shop \(static\).*",
}


@functools.cache
def classes():
    harness.run("javac", "-J-XX:TieredStopAtLevel=1", "-d", harness.SCRATCH, SOURCE)
    return harness.SCRATCH


def shop(milliseconds, *threads, flags=()):
    """The young generation is small, so that there are dozens of collections in a second."""
    return ["java", "-Xms128m", "-Xmx128m", "-Xmn8m", "-Xbatch", "-XX:-UsePerfData", *flags,
            "-cp", classes(), "Shop", str(milliseconds), *threads]


@contextlib.contextmanager
def running(*command):
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"ready\n"
            yield process.pid
        finally:
            process.kill()


def thread_called(pid, name):
    """A new thread gives itself its name."""
    while Path(f"/proc/{pid}").exists():
        for comm in Path(f"/proc/{pid}/task").glob("*/comm"):
            if comm.read_text() == f"{name}\n":
                return int(comm.parent.name)


def fields(*options):
    rows = harness.report("perf.data", "field", "--top", "0", *options)["rows"]
    return sum((collections.Counter({row["label"]: row["samples"]}) for row in rows),
               collections.Counter())


def score(*flags):
    """The samples in the heap of each thread by their field, and the count of collections."""
    with running(*shop(60000, *TRUTH, flags=[*flags, "-Xlog:gc:gc.log"])) as pid:
        harness.run(*RECORD, "-p", pid, "--", "sh", "-c", harness.while_it_runs(pid, 2000))
    return ({thread: fields("--comms", thread, "--object", "Java heap") for thread in TRUTH},
            Path("gc.log").read_text().count("Pause"))


def tally(found):
    """How many samples there are, how many have a field, and those with a wrong one."""
    every = [(thread, label, count) for thread in found for label, count in found[thread].items()
             if "page fault" not in label]
    named = [each for each in every if not each[1].startswith("[unknown")]
    return (sum(count for *_, count in every), sum(count for *_, count in named),
            collections.Counter({f"{thread}: {label}": count for thread, label, count in named
                                 if not re.fullmatch(f"{TRUTH[thread]}|{ANY_THREAD}", label)}))


def whole_report(*options):
    return json.loads(harness.run(harness.PERF, "mem", "report", "-i", "perf.data", *options,
                                  "--format", "json").stdout)


def notes():
    return " ".join(whole_report("--summary")["summary"]["notes"])


def line_of(mark):
    text = SOURCE.read_text()
    return "Shop.java:%d" % (text[:text.index(f"line: {mark} ")].count("\n") + 1)


class RealJvm(harness.TestCase):
    def test_attach_while_the_collector_is_busy(self):
        found, collections = score("-XX:+UseG1GC")
        total, named, wrong = tally(found)
        self.assertGreater(collections, 10)
        self.assertGreater(total, 300)
        self.assertGreaterEqual(named, 0.85 * total, found)
        self.assertLessEqual(wrong.total(), 0.01 * named, wrong)
        self.assertLessEqual({"Shop$Order.quantity", "Shop$Invoice.total", "Shop$Letter.weight",
                              "Shop$Crate.weight", "Shop$Link.next", "int[].(elements)",
                              "HashMap$Node.hash"}, {label for each in found.values()
                                                     for label in each})

        code = harness.report("perf.data", "code", "--comms", "orders", "--top", "0")["rows"]
        self.assertIn(("Shop$Order.quantity", line_of("quantity")),
                      [(row["field_name"], row["source"]) for row in code])
        stacks = harness.run(harness.PERF, "mem", "report", "-i", "perf.data", "--comms", "orders",
                             "--format", "folded").stdout
        self.assertIn("Shop.sumOrders;Shop.quantity", stacks)

        # HotSpot puts an int in the gap after a header of 12 bytes.
        layout, = whole_report("--layout", "Invoice")["rows"]
        self.assertEqual([(each["offset"], each["declaration"]) for each in layout["members"]],
                         [(0, "(header)"), (12, "int number"), (16, "long total"),
                          (24, "double tax"), (32, "double rate")])

    @harness.needs_root
    def test_false_sharing_in_a_container_that_is_gone(self):
        """The JVM's library is a file that only its mount namespace ever had."""
        library = Path(shutil.which("java")).resolve().parents[1] / "lib/server"
        script = f"""mkdir copy && mount -t tmpfs none copy && cp -L {library}/* copy &&
                     mount --bind copy {library} && exec "$@" """
        with running("unshare", "--mount", "--pid", "--kill-child", "--mount-proc", "sh", "-c",
                     script, "sh",
                     *shop(60000, "hits", "misses", flags=["-XX:+UseSerialGC"])) as pid:
            jvm = Path(f"/proc/{pid}/task/{pid}/children").read_text().strip()
            for cpu, name in zip(os.sched_getaffinity(0), ("hits", "misses")):
                os.sched_setaffinity(thread_called(jvm, name), [cpu])
            harness.run(*RECORD, "-p", jvm, "--", "sh", "-c", harness.while_it_runs(jvm, 1000))
        # The wait for a volatile store shows at the fence after it, which is on the stack.
        found = fields("--comms", "hits")
        self.assertGreater(found["Shop$Tally.hits"], 0.8 * found.total(), found)
        lines = harness.run(harness.PERF, "mem", "report", "-i", "perf.data", "--by", "line",
                            "--comms", "hits,misses", "--top", "1").stdout
        for word in " false ", "Shop$Tally.hits", "Shop$Tally.misses":
            self.assertIn(word, lines)

    def test_a_jvm_that_we_start(self):
        """--heap sees the JVM map its heap, but that call names none of the objects."""
        harness.run(*RECORD, "--heap", "--",
                    *shop(1000, "visits", "orders",
                          flags=["-XX:+UseParallelGC", "-XX:-UseCompressedOops"]))
        self.assertLessEqual({"Shop (static).visits", "Shop$Order.quantity"}, set(fields()))
        details = whole_report("--summary", "--comms", "orders")["summary"]["finding_details"]
        self.assertEqual([each["data"] for each in details if each["site"]], [])

    def test_another_collector_gets_methods_and_a_note(self):
        harness.run(*RECORD, "--", *shop(500, "orders", flags=["-XX:+UseZGC"]))
        self.assertEqual([label for label in fields() if "Shop" in label], [])
        self.assertIn("only with the collectors G1", notes())
        functions = harness.report("perf.data", "code", "--comms", "orders")["rows"]
        self.assertRegex(functions[0]["function"], "^Shop")


class StandIn(harness.TestCase):
    def record(self, memories, milliseconds, *options, meanwhile=":"):
        program = shutil.copy(harness.workload("stand_in_jvm", "-rdynamic"), "libjvm.so")
        for number, memory in enumerate(memories):
            Path(f"{number}.memory").write_bytes(memory.bytes)
        harness.run(*RECORD, *options, "--", "sh", "-c",
                    f"for each in *.memory; do ./{program} $each {milliseconds} & done;"
                    f"{meanwhile}; wait")

    def survive(self, memories):
        """Some damage leaves the field to be found, and some does not."""
        self.record(memories, 1000)
        self.assertFalse(stand_in_jvm.SECRET[:7] in Path("perf.data").read_bytes())
        self.assertLessEqual({"Account.balance", "[unknown: the object could not be confirmed]"},
                             set(fields()))
        whole_report("--summary")

    def test_the_tables_give_the_layout(self):
        """Also for a later file of --switch-output, which is told everything again."""
        # By signal, since perf's timer starts before the program does.
        self.record([stand_in_jvm.Memory()], 2000, "--switch-output",
                    meanwhile="sleep 1; kill -USR2 $PPID")
        first, second = sorted(Path().glob("perf.data.*"))
        for file in first, second:
            row = harness.report(file, "code", "--object", "Java heap")["rows"][0]
            self.assertEqual((row["field_name"], row["function"], row["source"]),
                             ("Account.balance", "bank.Account.pay", "Account.java:9"))

    def test_source_is_shown_unless_it_changed_after_the_recording(self):
        source = Path("bank/Account.java")
        source.parent.mkdir()
        source.write_text("\n" * 8 + "balance += sum;\n")
        self.record([stand_in_jvm.Memory()], 1000)
        show = harness.PERF, "mem", "report", "-i", "perf.data", "--source", "Account.java:9"
        self.assertIn("balance += sum;", harness.run(*show).stdout)
        os.utime(source, (Path("perf.data").stat().st_mtime + 1,) * 2)
        shown = " ".join(harness.run(*show).stdout.split())
        self.assertNotIn("balance += sum;", shown)
        self.assertIn("is newer than the recording", shown)

    def test_a_collection_after_each_sample(self):
        """The count of collections is the very word that the sampled loop adds to."""
        memory = stand_in_jvm.Memory()
        memory.put(memory.values[0], words(stand_in_jvm.HEAP + 24 - memory.places["heap"]))
        self.record([memory], 1000)
        found = fields()
        self.assertGreater(found["[unknown: the object could not be confirmed]"], 0)
        self.assertNotIn("Account.balance", found)

    def test_no_tables(self):
        memory = stand_in_jvm.Memory()
        memory.put(stand_in_jvm.BASE, words(8))
        self.record([memory], 1500)
        self.assertIn("does not describe itself", notes())

    def test_damage(self):
        at = stand_in_jvm.Memory().places
        secret = stand_in_jvm.HEAP + 64
        damages = [
            (at["bank/Account"], at["bank/Account"]),  # its own superclass
            (at["bank/Account"] + 8, secret),  # its name
            (at["bank/Account pool"] + 56, secret),  # the field's name
            (at["bank/Account pool"] + 72, secret),  # the method's
            (stand_in_jvm.BLOCK + 8, secret + 8),  # the code's
            (at["bank/Account fields"], 2 ** 62), (at["method"] + 24, 2 ** 60),
            (at["tables"] + 48, 0x070202ff),  # a scope that is its own caller's
            (at["tables"], 2 ** 32 - 1), (at["segments"], 2 ** 64 - 1),
            (at["heaps"], 2 ** 63), (at["JVMFlag::numFlags"], 2 ** 63),
        ]
        memories = [stand_in_jvm.Memory() for _ in damages]
        for memory, (place, value) in zip(memories, damages):
            memory.put(place, words(value))
        self.survive(memories)

    def test_random_damage(self):
        memories = [stand_in_jvm.Memory() for _ in range(24)]
        draw = random.Random(1)
        for memory in memories:
            for place in draw.sample(memory.structures, 2) + draw.sample(memory.values, 1):
                memory.put(place, words(draw.choice([
                    0, -1, 2 ** 31, draw.randrange(256), place, stand_in_jvm.HEAP + 64,
                    draw.choice(memory.structures)])))
        self.survive(memories)

    def test_damaged_facts(self):
        class_fact, access_fact = 192, 193
        sound = [1, 32, 0, 0, 16, 2, 24, 4, 0]
        texts = b"bank.Account\0\0(header)\0int\0balance\0"
        cases = [(sound, texts), (sound, texts[:-1]), (sound, b""), (sound[:1], texts)]
        cases += [(sound[:at] + [value] + sound[at + 1:], texts) for at in (1, 3, 4, 6, 7)
                  for value in (2 ** 63, 2 ** 64 - 1)]
        with synthetic.Recording(events=["mem-loads"]) as recording:
            for pid, (numbers, text) in enumerate(cases, 100):
                recording.comm(pid, "java")
                recording.mmap(pid, 0x10000, 0x1000)
                recording.fact(class_fact, *numbers, text=text, pid=pid, time=recording.time + 1)
                recording.fact(access_fact, 0x400000, 1, 24, pid=pid, time=recording.time + 1)
                recording.sample(pid, 0x10018, ip=0x400000)
        self.assertEqual(fields(), {"Account.balance": 1,
                                    "[unknown: the object could not be confirmed]": len(cases) - 1})


def matrix():
    """Returns whether each configuration that this JDK has meets the targets."""
    known = harness.run("java", "-XX:+PrintFlagsFinal", "-version")
    print(known.stderr.splitlines()[0])
    pointers = {"compressed": [], "wide": ["-XX:-UseCompressedOops"],
                "wide classes": ["-XX:-UseCompressedOops", "-XX:-UseCompressedClassPointers",
                                 "-Xshare:off"],
                "with a base": ["-XX:HeapBaseMinAddress=40g"]}
    if "UseCompactObjectHeaders" in known.stdout:
        pointers["compact"] = ["-XX:+UseCompactObjectHeaders"]
        pointers["compact, wide"] = pointers["compact"] + pointers["wide"]
    passed = True
    for collector in "G1", "Parallel", "Serial":
        for name, flags in pointers.items():
            found, collections = score(f"-XX:+Use{collector}GC", *flags)
            total, named, wrong = tally(found)
            passed &= named >= 0.85 * total > 0 and wrong.total() <= 0.01 * named
            print(f"{collector:9}{name:14}{collections:4} collections, {total:5} samples, "
                  f"{named / total:6.1%} with a field, {wrong.total()} wrong", *wrong, flush=True)
    return passed


if __name__ == "__main__":
    if sys.argv[1:] == ["matrix"]:
        with contextlib.chdir(harness.SCRATCH):
            sys.exit(not matrix())
    harness.main()
