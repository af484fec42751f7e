#!/bin/sh
# memloc: names from the file that ran
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/right_binary.py"
