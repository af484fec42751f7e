# SPDX-License-Identifier: GPL-2.0
"""Holds the samples of workloads/pointers.c and pointers.go against what those did."""

import bisect
import functools
import os

import harness
import samples

ITEMS, ITEM_SIZE, PARTS = 1 << 19, 64, 32
FIELDS = {0, 24}


@functools.cache
def go_program():
    program = harness.SCRATCH / "pointers-go"
    harness.run("go", "build", "-o", program, harness.WORKLOADS / "pointers.go",
                env={**os.environ, "GOCACHE": str(harness.SCRATCH / "go")})
    return program


def accuracy(*command, options=()):
    output = harness.run(harness.PERF, "mem", *samples.TIMER, *options, "--", *command).stdout
    first, *turns = ([float(word) for word in line.split()] for line in output.splitlines())
    *pools, pointers, start = first

    def pools_in_use(part, time):
        """Turn n moves part n % PARTS to the other pool. While it does, both are in use."""
        return {bisect.bisect([turn[edge] for turn in turns[part::PARTS]], time + slack) % 2
                for edge, slack in ((0, 1e-4), (1, -1e-4))}

    def is_real(sample):
        for number, pool in enumerate(pools):
            item, field = divmod(sample.addr - int(pool), ITEM_SIZE)
            if pool and 0 <= item < ITEMS:
                return field in FIELDS and number in pools_in_use(item % PARTS, sample.time)
        # The rest are the loop's variables on the stack, and the clock.
        return (0 <= sample.addr - pointers < 8 * ITEMS or sample.reason != "reloaded")

    user = [sample for sample in samples.in_user_mode(samples.read()) if sample.time > start]
    # The busiest thread is the one with the loop.
    reader = max({s.tid for s in user}, key=[s.tid for s in user].count)
    user = [sample for sample in user if sample.tid == reader]
    addressed = [sample for sample in user if sample.addr]
    wrong = sum(not is_real(sample) for sample in addressed)
    return {
        "addressed": len(addressed) / len(user),
        "reloaded": samples.share(user, lambda sample: sample.reason == "reloaded"),
        "real": 1 - wrong / max(len(addressed), 1),
        "wrong": wrong / len(user),
    }
