#!/bin/sh
# memloc: old recordings open, and stock perf reads new ones
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/promises.py"
