#!/bin/sh
# memloc: commands of the guide
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/guide.py"
