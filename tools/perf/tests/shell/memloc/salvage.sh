#!/bin/sh
# memloc: recordings that were cut short
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/salvage.py"
