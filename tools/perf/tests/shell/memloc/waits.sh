#!/bin/sh
# memloc: the wait for memory, caches and sizes
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/waits.py"
