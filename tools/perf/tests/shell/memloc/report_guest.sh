#!/bin/sh
# memloc guest: reports of paging and NUMA nodes
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/report_guest.py"
