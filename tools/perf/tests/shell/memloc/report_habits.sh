#!/bin/sh
# memloc: perf mem report at a terminal, and after a slip
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/report_habits.py"
