# SPDX-License-Identifier: GPL-2.0
"""Which mappings are one object. Each object gets a number of faults of its own."""

import os
import shlex
import tempfile

import harness
import mappings
import ondisk
from harness import PERF, needs_root, run, workload


def mapper(steps):
    return [workload("mapper"), *steps.split()]


def record(steps, setup=None):
    """With a setup command, it runs in mount and IPC namespaces of its own."""
    command = [PERF, *mappings.RECORD, *mapper(steps)]
    if setup:
        command = ["unshare", "-mi", "sh", "-ec", f"{setup}; {shlex.join(map(str, command))}"]
    run(*command)


def rows(*kinds, named=""):
    return sorted((row for row in harness.report("perf.data", "object")["rows"]
                   if row["kind"] in kinds and named in (row["object"] or "")),
                  key=lambda row: row["samples"])


def column(found, field):
    return [row[field] for row in found]


class Apart(harness.TestCase):
    def assert_two(self, found, *alike):
        self.assertEqual(column(found, "samples"), [11, 23])
        for field in alike:
            self.assertEqual(*column(found, field))

    def test_two_private_segments(self):
        record("sysv map touch 11 sysv map touch 23")
        self.assert_two(rows("SysV shm"), "object")

    @needs_root
    def test_segment_and_memfd_with_one_inode_number(self):
        record("twins map touch 11 twin map touch 23", setup="true")
        found = rows("memfd", "SysV shm")
        self.assert_two(found, "dev", "ino")
        self.assertEqual(column(found, "kind"), ["memfd", "SysV shm"])

    @needs_root
    def test_one_inode_number_on_two_tmpfs_mounts(self):
        record("open a/pool map touch 11 open b/pool map touch 23",
               setup="mkdir a b; mount -t tmpfs none a; mount -t tmpfs none b")
        self.assert_two(rows("file", named="/pool"), "ino")

    def test_file_that_takes_a_deleted_ones_inode(self):
        """Which number a filesystem hands out is chance, so the recording gets it afterwards."""
        with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
            pool = folder + "/pool"
            record(f"open {pool} map touch 11 drop unlink {pool} open {pool} map touch 23")
        first = mappings.of(pool)[0]

        def inherit(**fields):
            mappings.rewrite(lambda mapping: mapping._replace(**fields)
                             if mappings.name(mapping) == pool else mapping)
            return [row for row in harness.report("perf.data", "object")["rows"]
                    if row["object"] == pool][::-1]

        self.assert_two(inherit(ino=first.ino), "dev", "ino", "object")
        # Nothing but the generation has told them apart.
        self.assertEqual(column(inherit(generation=first.generation), "samples"), [34])

    def test_two_programs_at_one_address(self):
        for name in "first", "second":
            run("cp", workload("mapper", "-no-pie"), name)
        run(PERF, *mappings.RECORD, "./first", *"fixed touch 11 data touch 100".split(),
            "exec", "./second", *"fixed touch 23 data touch 200".split())

        self.assert_two(rows("anonymous", named="0x70000000"))
        starts = [[mapping.start for mapping in mappings.of(os.path.abspath(name))]
                  for name in ("first", "second")]
        self.assertEqual(*starts)
        # Both have the same few faults of starting up.
        first, second = (rows("binary", named=name)[0] for name in ("/first", "/second"))
        self.assertAlmostEqual(first["samples"], 110, delta=10)
        self.assertAlmostEqual(second["samples"], 210, delta=10)

    @needs_root
    def test_overlay_before_and_after_copy_up(self):
        reader = ("import mmap; file = open('merged/pool');"
                  "mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)[0]")
        both = f'python3 -Sc "{reader}"; {workload("mapper")} open merged/pool map touch 23'
        run("unshare", "-m", "sh", "-ec", """
            mkdir layers merged; mount -t tmpfs none layers; cd layers; mkdir lower upper work
            head -c 1M /dev/zero > lower/pool
            mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work none ../merged; cd ..
            "$@" """, "sh", PERF, *mappings.RECORD, "sh", "-ec", both)

        found = rows("file", named="/pool")
        if column(found, "samples") != [1, 23]:
            self.assertEqual([(row["samples"], row["identity"]) for row in found],
                             [(24, "uncertain")])


class Defaults(harness.TestCase):
    """A mapping record has room for the inode or the build id. Data needs the inode."""

    def inodes(self):
        return {mappings.inode(mapping) for mapping in mappings.of(workload("mapper"))}

    def test_recordings_of_data_addresses_keep_the_inode(self):
        faults = [*ondisk.QUICK, "-e", "minor-faults:u", "-o", "perf.data"]
        commands = [["record", *faults, "-d"], ["mem", "record", *faults]]
        if os.geteuid() == 0:
            commands += [["record", *faults, "-d", "--phys-data"], ["mem", "-p", "record", *faults]]
        for command in commands:
            with self.subTest(command):
                run(PERF, *command, *mapper("data touch 11"))
                self.assertEqual(self.inodes(), {mappings.identity(workload("mapper"))})

    def test_attaching_keeps_it_too(self):
        with mappings.waiting(*mapper("data wait touch 11")) as process:
            mappings.attach(process, "-N")
        self.assertEqual(self.inodes(), {mappings.identity(workload("mapper"))})

    def test_the_build_id_can_still_be_chosen(self):
        run(PERF, *mappings.RECORD, "--buildid-mmap", *mapper("data touch 11"))
        self.assertEqual({mapping.build_id for mapping in mappings.of(workload("mapper"))},
                         {mappings.build_id(workload("mapper"))})


class Together(harness.TestCase):
    def test_one_segment_at_two_addresses(self):
        record("sysv map touch 11 fork map touch 23")
        self.assertEqual(len({mapping.start for mapping in mappings.of("/SYSV")}), 2)
        self.assertEqual([(row["samples"], row["processes"]) for row in rows("SysV shm")],
                         [(34, 2)])

    def attach(self, opener, prefix, as_user=False):
        """Maps an object before and after attaching. Returns the two generations."""
        later = "again" if opener == "anon" else "map"
        command = mapper(f"{opener} map wait touch 11 {later} touch 23")
        perf = harness.unprivileged_perf() if as_user else [PERF]
        with mappings.waiting(*perf[:-1], *command) as process:
            mappings.attach(process, "-N", perf=perf)

        before, *_, after = mappings.of(prefix)
        found = [row for row in harness.report("perf.data", "object")["rows"]
                 if (row["object"] or "").startswith(prefix)]
        self.assertEqual([(row["samples"], row["generation"]) for row in found],
                         [(34, after.generation)])
        self.assertTrue(after.generation)
        return before.generation, after.generation

    @harness.needs_unprivileged_perf
    def test_attaching_finds_the_generation_of_a_file(self):
        for place in ".", "/dev/shm":
            with self.subTest(place), tempfile.TemporaryDirectory(dir=place) as folder:
                os.chmod(folder, 0o777)
                path = os.path.abspath(folder) + "/pool"
                self.assertEqual(*self.attach(f"open {path}", path, as_user=True))

    @needs_root
    def test_root_finds_the_generation_of_what_has_no_name(self):
        for opener, prefix in {"memfd": "/memfd:", "sysv": "/SYSV", "anon": "/dev/zero",
                               "open gone unlink gone": os.path.abspath("gone")}.items():
            with self.subTest(opener):
                self.assertEqual(*self.attach(opener, prefix))

    @harness.needs_unprivileged_perf
    def test_an_unknown_generation_splits_nothing(self):
        for opener, prefix in {"memfd": "/memfd:", "sysv": "/SYSV", "anon": "/dev/zero"}.items():
            with self.subTest(opener):
                self.assertEqual(self.attach(opener, prefix, as_user=True)[0], 0)


if __name__ == "__main__":
    harness.main()
