#!/bin/sh
# memloc: perf mem probe, and why a recording fails
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/probe.py"
