#!/bin/sh
# memloc: following mremap
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/mremap.py"
