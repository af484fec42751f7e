#!/bin/sh
# memloc: names and types, as each compiler writes them
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/compilers.py"
