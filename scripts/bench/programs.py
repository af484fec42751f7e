# SPDX-License-Identifier: GPL-2.0
"""Real programs to profile, each recorded to perf.data in the current folder.

The servers listen on a unix socket only, and live as long as their recording.
"""

import contextlib
import os
import random
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

POSTGRES = Path("/usr/lib/postgresql/15/bin")
# PostgreSQL refuses to run as root.
AS_USER = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] * (os.geteuid() == 0)
RECORD = ["perf", "mem", *["-p"] * (os.geteuid() == 0), "record", "-q", "-o", "perf.data"]

Word = str | Path


def run(*command: Word) -> None:
    subprocess.run(command, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)


@contextlib.contextmanager
def serving(socket: Path, *command: Word) -> Iterator[int]:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while not socket.exists():
                if server.poll() is not None:
                    raise RuntimeError(f"{command} did not start")
                time.sleep(0.05)
            yield server.pid
        finally:
            server.terminate()


def xz(folder: Path) -> None:
    """Compresses the first megabytes of perf itself."""
    (folder / "input").write_bytes(Path(shutil.which("perf") or "").read_bytes()[:8 << 20])
    run(*RECORD, "--", "xz", "-6", "-T1", "-c", folder / "input")


def sort(folder: Path) -> None:
    rng = random.Random(1)
    (folder / "lines").write_text("".join(f"{rng.random()}\n" for _ in range(2_000_000)))
    run(*RECORD, "--", "sort", folder / "lines")


def redis(folder: Path) -> None:
    socket = folder / "socket"
    with serving(socket, "redis-server", "--port", "0", "--unixsocket", socket,
                 "--save", "", "--dir", folder) as pid:
        run(*RECORD, "--pid", str(pid), "--", "redis-benchmark", "-s", socket, "-q", "-P", "16",
            "-t", "set,get", "-r", "1000000", "-n", "1500000")


def postgres(folder: Path) -> None:
    folder.chmod(0o777)
    run(*AS_USER, "env", "-C", folder, POSTGRES / "initdb", "-N", "-Atrust", "-Ubench", "db")
    connect: list[Word] = ["-h", folder, "-U", "bench"]
    with serving(folder / ".s.PGSQL.5432", *AS_USER, "env", "-C", folder, POSTGRES / "postgres",
                 "-D", "db", "-k", folder, "-h", "", "-c", "fsync=off") as pid:
        while subprocess.run([POSTGRES / "pg_isready", "-q", *connect]).returncode:
            time.sleep(0.05)
        subprocess.run([POSTGRES / "pgbench", *connect, "-i", "-s", "5", "postgres"], check=True,
                       capture_output=True)
        # The backends are forked later, and so inherit the events.
        run(*RECORD, "--pid", str(pid), "--", POSTGRES / "pgbench", *connect, "-n", "-c", "4",
            "-T", "6", "postgres")


PROGRAMS = {"xz": xz, "sort": sort, "redis": redis, "postgres": postgres}


def record(name: str) -> None:
    with tempfile.TemporaryDirectory(prefix="memloc-") as folder:
        PROGRAMS[name](Path(folder))
