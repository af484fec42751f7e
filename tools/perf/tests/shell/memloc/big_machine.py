# SPDX-License-Identifier: GPL-2.0
"""Runs the real recorder on the ring buffers of a simulated machine. It takes root."""

import contextlib
import os
import signal
import struct
import subprocess
from collections import namedtuple
from pathlib import Path

import ondisk
from harness import PERF, run, workload

# All but the segment registers that a 64-bit kernel refuses, by their numbers in perf.
NAMES = "ax,bx,cx,dx,si,di,bp,sp,ip,flags,cs,ss,r8,r9,r10,r11,r12,r13,r14,r15"
NUMBERS = [*range(12), *range(16, 24)]
TIMER = (PERF, "mem", "record", "-e", "timer")

Outcome = namedtuple("Outcome", "written lost cpu_seconds messages")


@contextlib.contextmanager
def recorded(command, seconds):
    """Samples a shell command into the file "pool", and keeps it stopped. Yields its pid."""
    with subprocess.Popen(["sh", "-c", f"exec {command}"], stdout=subprocess.DEVNULL) as target:
        try:
            run(PERF, "record", *ondisk.QUICK, "-B", "-e", "cpu-clock:u", "-c", 100000, "-D", 100,
                f"--user-regs={NAMES}", "-o", "pool.data", "-p", target.pid, "--", "sleep", seconds)
            target.send_signal(signal.SIGSTOP)
            with open("pool", "wb") as pool:
                for sample in ondisk.samples(ondisk.records(Path("pool.data").read_bytes())):
                    regs = dict(zip(NUMBERS, struct.unpack("<20Q", sample.bytes[-160:])))
                    pool.write(struct.pack("<25Q", regs[8], *(regs.get(n, 0) for n in range(24))))
            yield target.pid
        finally:
            target.kill()


def replay(pid, cpus, seconds, *options, pipeline="", recorder=TIMER):
    """Records the stopped process while that many CPUs seem to be running it."""
    Path("cpus").write_text(f"0-{cpus - 1}\n")
    library = workload("big_machine", "-shared", "-fPIC")
    script = ("for list in online possible present; do "
              "mount --bind cpus /sys/devices/system/cpu/$list; done; "
              'LD_PRELOAD=$0 "$@" ' + pipeline)
    done = run("unshare", "--mount", "bash", "-eo", "pipefail", "-c", script, library, *recorder,
               *ondisk.QUICK, "-B", "-o", "perf.data", *options,
               "-p", pid, "--", "sleep", seconds,
               env={**os.environ, "POOL": "pool", "TARGET": str(pid)})
    written, lost, cpu_seconds = Path("fed").read_text().split()
    return Outcome(int(written), int(lost), float(cpu_seconds), done.stderr)
