#!/bin/sh
# memloc: findings, their names and remedies, and annotated source
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/findings.py"
