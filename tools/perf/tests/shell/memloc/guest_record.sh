#!/bin/sh
# memloc guest: perf mem record
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/guest_record.py"
