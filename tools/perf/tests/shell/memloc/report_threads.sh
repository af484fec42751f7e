#!/bin/sh
# memloc: reports are the same with any number of threads
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/report_threads.py"
