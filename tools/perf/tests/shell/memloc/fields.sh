#!/bin/sh
# memloc: types, fields and layouts
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/fields.py"
