#!/bin/sh
# memloc: Java classes, fields and methods
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/java.py"
