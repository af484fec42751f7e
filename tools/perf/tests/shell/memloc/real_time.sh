#!/bin/sh
# memloc: real CPU time, and what the samples miss
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/real_time.py"
