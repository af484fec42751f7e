#!/bin/sh
# memloc: report views on constructed recordings
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/report_views.py"
