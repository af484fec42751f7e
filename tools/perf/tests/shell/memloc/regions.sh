#!/bin/sh
# memloc: anonymous memory is told apart as the program allocated it
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/regions.py"
