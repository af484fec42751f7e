# SPDX-License-Identifier: GPL-2.0
"""Tries the tarball in roots that have none of our packages. Needs root.

The Debian roots are kept in build/roots, and come from the mirror that apt uses.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import PERF, SCRATCH, TestCase, main, run, workload
from own_code import line

BUILD = Path("build").resolve()
TARBALL = max(BUILD.glob("perf-memloc-*.tar.xz"), key=lambda path: path.stat().st_mtime)
FOLDER = TARBALL.name.removesuffix(".tar.xz")
VIEWS = "object symbol code function stack alloc type field page shared line set".split()


def debian(release):
    root = BUILD / "roots" / release
    if not (root / "finished").exists():
        shutil.rmtree(root, ignore_errors=True)
        root.mkdir(parents=True)
        mirror = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian",
                     "Identifier: Packages").stdout.split()[0]
        # The first stage unpacks a shell and the C library, which is all that matters here.
        subprocess.run(["debootstrap", "--foreign", "--variant=minbase", release, root, mirror],
                       check=True, stdout=sys.stderr)
        (root / "finished").touch()
    # In a container, debootstrap makes this a link.
    if (root / "proc").is_symlink():
        (root / "proc").unlink()
        (root / "proc").mkdir()
    return root


def busybox():
    """Debian's busybox needs a C library, which the root gets under another name."""
    root = Path(tempfile.mkdtemp(dir=SCRATCH))
    for folder in "bin", "proc", "sys", "dev", "tmp", "root", "busybox":
        (root / folder).mkdir()
    shutil.copy(shutil.which("busybox"), root / "busybox")
    for word in run("ldd", root / "busybox/busybox", status=None).stdout.split():
        if word.startswith("/"):
            shutil.copy(word, root / "busybox")
    return root


class Tarball(TestCase):
    def inside(self, root, *command):
        """Runs a command in the root, with this test's folder as /tmp."""
        script = ('mount --rbind . "$0/tmp"; '
                  'for d in proc sys dev; do mount --rbind /$d "$0/$d"; done; '
                  'exec env -i HOME=/tmp /usr/sbin/chroot "$0" "$@"')
        return run("unshare", "--mount", "sh", "-ec", script, root, *command).stdout

    def check(self, root, *program):
        Path("a b").mkdir()
        run("tar", "-C", "a b", "-xf", TARBALL)
        Path("perf").symlink_to(f"a b/{FOLDER}/bin/perf")
        shutil.copy(workload("heap_user", "-nostartfiles", "-e", "main"), "program")

        def perf(*words):
            return self.inside(root, "/tmp/perf", "mem", *words)

        def rows(view):
            return json.loads(perf("report", "-i", "/tmp/perf.data", "--by", view,
                                   "--format", "json"))["rows"]

        perf("record", "-o", "/tmp/perf.data", "--heap", "--call-graph", "dwarf", "-z", "--",
             *program, "/tmp/program")
        tops = {view: rows(view)[:1] for view in VIEWS}
        self.assertEqual(tops["code"][0]["source"], line("heap_user.c", "use"))
        self.assertEqual(tops["alloc"][0]["source"], line("heap_user.c", "allocate"))
        self.assertEqual(tops["field"][0]["field"], "count")
        self.assertIn("main", [frame["function"] for frame in tops["stack"][0]["stack"]])
        self.assertIn("heap_user.c", perf("report", "-i", "/tmp/perf.data", "--summary"))
        self.assertIn("<html", perf("report", "-i", "/tmp/perf.data", "--format", "html"))

        # The other machine is this one, whose cache has never seen the program.
        perf("archive", "/tmp/perf.data")
        Path("program").unlink()
        self.assertIn(line("heap_user.c", "use"), run(PERF, "mem", "report", "--by", "code").stdout)

    def test_busybox(self):
        self.check(busybox(), "/busybox/ld-linux-x86-64.so.2", "--library-path", "/busybox")

    def test_older_debian(self):
        self.check(debian("bullseye"))

    def test_newer_debian(self):
        self.check(debian("trixie"))

    def test_each_library_has_a_licence(self):
        run("tar", "-xf", TARBALL)
        for library in Path(FOLDER, "lib").glob("*.so*"):
            owners = run("dpkg-query", "-S", f"*/x86_64-linux-gnu/{library.name}").stdout
            self.assertTrue(Path(FOLDER, "licenses", owners.split(":")[0]).stat().st_size)


if __name__ == "__main__":
    main()
