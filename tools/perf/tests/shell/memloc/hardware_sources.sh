#!/bin/sh
# memloc: PEBS, IBS and SPE, with a made-up PMU and constructed recordings
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/hardware_sources.py"
