#!/bin/sh
# memloc: physical addresses of pages that change
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/physical.py"
