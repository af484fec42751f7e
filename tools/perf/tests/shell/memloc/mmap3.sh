#!/bin/sh
# memloc: reading MMAP3 records
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/mmap3.py"
