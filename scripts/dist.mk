# SPDX-License-Identifier: GPL-2.0
#
# One download that runs on any x86-64 Linux.

.PHONY: dist test-dist

dist: all ## pack build/perf and its libraries as build/perf-memloc-VERSION-x86_64.tar.xz
	@scripts/dist/pack

test-dist: dist ## as root, try the tarball with only busybox, and in an older and a newer Debian
	@scripts/install-deps test-dist
	@PATH="$(BUILD):$$PATH" PYTHONPATH=tools/perf/tests/shell/memloc python3 scripts/dist/test_dist.py
