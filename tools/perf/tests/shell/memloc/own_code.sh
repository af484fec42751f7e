#!/bin/sh
# memloc: functions, lines and call stacks
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/own_code.py"
