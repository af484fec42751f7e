#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Sourced to read the output of "perf test", which exits 0 whatever happens.

# Prints "NUMBER: NAME" for each suite.
list_suites() {
	perf test list 2>&1 | sed -nE 's/^ *([0-9]+: )/\1/p'
}

# Turns the output of a run into "VERDICT<tab>NAME" for each case: Ok, Skip or FAILED.
verdicts() {
	LC_ALL=C sed -nE 's/^ *[0-9.]+: (.*[^ ]) *: (Ok|Skip|FAILED)(!| \(.*\))?$/\2\t\1/p'
}
