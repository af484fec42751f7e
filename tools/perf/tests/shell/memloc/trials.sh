#!/bin/sh
# memloc: repeated runs, and perf mem try
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/trials.py"
