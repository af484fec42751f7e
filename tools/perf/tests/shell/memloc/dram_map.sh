#!/bin/sh
# memloc: report by a DRAM map
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/dram_map.py"
