#!/bin/sh
# memloc: Go, Java and Node.js: heaps, collectors and generated code
# SPDX-License-Identifier: GPL-2.0

exec python3 "$(dirname "$0")/runtimes.py"
