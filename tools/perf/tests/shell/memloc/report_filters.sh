#!/bin/sh
# memloc: filters change no row that passes them, and say when they match nothing
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/report_filters.py"
