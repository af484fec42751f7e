#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Counts the instructions of looking up a sample's frame and page size, against stock."""

import os
import subprocess
import sys

LIMIT = 1.05
# An instruction takes 2**SHIFT ticks. With fewer, the boot's busy waits take minutes.
SHIFT = 6


def instructions(kernel: str) -> dict[str, int | None]:
    """By field and kind of address; None where the kernel does not resolve it."""
    lines = subprocess.run(
        ["make", "vm", f"KERNEL={kernel}", "CMD=cat /sys/module/translation_cost/parameters/ticks"],
        env=os.environ | {"QEMU_ARGS": f"-icount shift={SHIFT},sleep=off",
                          "APPEND": "maxcpus=1 nokaslr"},
        stdout=subprocess.PIPE, text=True, check=True).stdout.splitlines()
    return {kind: int(ticks) >> SHIFT if resolved == "1" else None
            for kind, ticks, resolved in map(str.split, lines)}


def main() -> None:
    stock, patched = instructions("lean-stock"), instructions("lean")
    print(f"Instructions for a sample's frame, page size or both (limit: {LIMIT} times stock)")
    print(f"{'field:address':20}{'stock':>12}{'patched':>9}{'ratio':>7}")
    too_slow = False
    for kind, ours in patched.items():
        if ours is None:
            sys.exit(f"the patched kernel did not resolve {kind}")
        if theirs := stock[kind]:
            print(f"{kind:20}{theirs:12}{ours:9}{ours / theirs:7.2f}")
            too_slow |= ours > LIMIT * theirs
        else:
            print(f"{kind:20}{'unresolved':>12}{ours:9}")
    sys.exit(too_slow)


if __name__ == "__main__":
    main()
