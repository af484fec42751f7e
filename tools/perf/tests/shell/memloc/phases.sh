#!/bin/sh
# memloc: phases, spans of time and hot memory
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/phases.py"
