#!/bin/sh
# memloc: reports of the top rows keep few, and say what that costs
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/report_bounds.py"
