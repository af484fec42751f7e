#!/bin/sh
# memloc: perf mem record options
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/mem_record.py"
