#!/bin/sh
# memloc: recordings under hard conditions
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/recorder.py"
