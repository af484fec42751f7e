#!/bin/sh
# memloc: faults and copies within system calls
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/physical.py"
