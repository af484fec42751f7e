#!/bin/sh
# memloc hardware: physical addresses from PEBS, IBS or SPE equal pagemap's
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/hardware_check.py"
