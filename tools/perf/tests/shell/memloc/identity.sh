#!/bin/sh
# memloc: which mappings are one object
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/identity.py"
