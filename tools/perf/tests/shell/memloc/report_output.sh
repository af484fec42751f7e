#!/bin/sh
# memloc: report formats, filters and limits
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/report_output.py"
