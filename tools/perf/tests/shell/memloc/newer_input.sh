#!/bin/sh
# memloc: recordings of a newer perf
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/newer_input.py"
