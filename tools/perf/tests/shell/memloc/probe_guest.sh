#!/bin/sh
# memloc guest: perf mem probe
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/probe_guest.py"
