#!/bin/sh
# memloc: the verdict, its estimates and the findings
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/verdict.py"
