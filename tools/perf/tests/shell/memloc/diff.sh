#!/bin/sh
# memloc: diff of two runs
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/diff.py"
