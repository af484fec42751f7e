#!/bin/sh
# memloc: report as folded stacks and pprof
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/exports.py"
