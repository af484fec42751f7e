#!/bin/sh
# memloc: perf record --mmap-output, and starts that fail
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/record_output.py"
