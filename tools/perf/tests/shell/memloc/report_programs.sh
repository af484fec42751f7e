#!/bin/sh
# memloc: reports of real programs
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/report_programs.py"
