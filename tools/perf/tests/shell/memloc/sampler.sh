#!/bin/sh
# memloc: timer sampler
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/sampler.py"
