#!/bin/sh
# memloc: damaged recordings
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/bad_input.py"
