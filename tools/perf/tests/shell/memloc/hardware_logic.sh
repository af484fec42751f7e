#!/bin/sh
# memloc: the hardware check tells right physical addresses from wrong ones
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/hardware_logic.py"
