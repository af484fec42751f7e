#!/bin/sh
# memloc guest: the recorder does not record itself
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/feedback.py"
