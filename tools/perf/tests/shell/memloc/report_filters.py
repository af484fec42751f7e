# SPDX-License-Identifier: GPL-2.0
"""What the filters of perf mem report keep, and what they say."""

import os
import random
from pathlib import Path

import harness
from harness import PERF, report, run
from synthetic import LOAD, MS, PAGE, SHARED, STORE, Recording

AT, A, B = 0x10000000, 5000001, 5000002


def text(*options):
    done = run(PERF, "mem", "report", "-i", "perf.data", "--summary", *options)
    return " ".join(done.stdout.split())


class Objects(harness.TestCase):
    def test_rows_that_pass_are_unchanged(self):
        """Busy processes that seldom touch one of three objects, and are often on the others."""
        rng = random.Random(3)
        with Recording() as out:
            for pid in A, B:
                for number in 1, 2, 3:
                    out.mmap(pid, number * AT, 4 * PAGE, f"/{number}", number, flags=SHARED)
            out.step = 10 * MS
            for _ in range(4000):
                number = rng.choices((1, 2, 3), (1, 10, 20))[0]
                out.sample(rng.choice((A, B)), number * AT + 8 * rng.randrange(40 * number),
                           rng.choice((LOAD, STORE)), phys=rng.randint(1, 3) * PAGE)

        def rows(view, name, *options):
            return [{field: value for field, value in row.items() if field != "percent"}
                    for row in report("perf.data", view, *options)["rows"] if row["object"] == name]

        for view in "line", "page", "shared", "object":
            for name in "/1", "/3":
                with self.subTest(view=view, name=name):
                    self.assertTrue(rows(view, name))
                    self.assertEqual(rows(view, name, "--object", name), rows(view, name))

    def test_paths_as_a_shell_completes_them(self):
        Path("real").touch()
        Path("link").symlink_to("real")
        with Recording() as out:
            for number, name in enumerate(("real", "gone"), 1):
                out.mmap(A, number * AT, PAGE, os.path.abspath(name), number)
                out.sample(A, number * AT)
        for typed, name in ("./real", "real"), ("./link", "real"), ("./gone", "gone"):
            self.assertEqual([row["object"] for row in report("perf.data", "object", "--object",
                                                              typed)["rows"]],
                             [os.path.abspath(name)])

    def test_shared_anonymous_memory(self):
        with Recording() as out:
            for pid in A, B:
                out.mmap(pid, AT, PAGE, "/dev/zero (deleted)", 7, 0, dev=(0, 1), flags=SHARED)
                out.sample(pid, AT)
        self.assertIn("[shared anonymous]", text())
        self.assertNotRegex(text(), "/dev/zero|overlayfs")
        for name in "/dev/zero", "shared anonymous", "[shared anonymous]":
            self.assertEqual(report("perf.data", "object", "--object", name)["rows"][0]["object"],
                             "/dev/zero")


class NoMatch(harness.TestCase):
    def setUp(self):
        super().setUp()
        with Recording() as out:
            for number, (pid, name) in enumerate(((A, "rare"), (B, "busy")), 1):
                out.comm(pid, name)
                out.mmap(pid, AT, PAGE, f"/data/{name}", number)
                for _ in range(number):
                    out.sample(pid, AT, cpu=number)

    def test_what_is_there_is_listed(self):
        for option, value, there in [
            ("--object", "bsy", "/data/busy, /data/rare"), ("--comms", "bsy", "busy, rare"),
            ("--pid", 1, f"{B} (busy), {A} (rare)"), ("--tid", 1, f"{B} (busy), {A} (rare)"),
            ("--cpu", 7, "2, 1"),
        ]:
            self.assertIn(f"No sample matches {option} {value}. The recording has: {there}",
                          text(option, value, "-t", "load"))
        self.assertIn("They span 1.000 to 1.000 s", text("--time", "5,"))

    def test_filters_that_exclude_each_other(self):
        options = "--pid", A, "--object", "busy"
        self.assertIn(f"No sample matches --pid {A} --object busy.", text(*options))
        self.assertEqual(report("perf.data", "object", *options)["summary"]["filter"],
                         f"--pid {A} --object busy")
        self.assertNotIn("No sample matches", text("--pid", A))


if __name__ == "__main__":
    harness.main()
