#!/bin/sh
# memloc guest: perf record --mmap3
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/mmap3_guest.py"
