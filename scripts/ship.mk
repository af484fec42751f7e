# SPDX-License-Identifier: GPL-2.0
#
# What leaves this checkout: the series as mails, an installed perf, and packages.

PREFIX ?= /usr/local
export PREFIX DESTDIR CONFIG JOBS

# What is installed has the vendor event tables and every feature that perf finds.
# The system's Python, because a package must not depend on one in someone's home.
# Rust only adds a workload for tests, at which ar aborts if rustc is newer than its plugin.
FULL_FLAGS = $(filter-out NO_% BUILD_BPF_SKEL=0,$(PERF_FLAGS)) NO_SHELLCHECK=1 NO_RUST=1 \
	PYTHON_CONFIG=$(firstword $(wildcard /usr/bin/python3-config) python3-config)
FULL_FEATURES = $(PERF_FEATURES) libpython bpf_skeletons

.PHONY: series check-series hook-lines build-series install deb kernel-deb
.PHONY: check-docs check-stock test-package test-hardware

series: tree ## write the series as mails to build/series/, signed off by you
	@scripts/series.py check
	@scripts/export.py

check-series: series ## check that the mails apply, give build/linux and pass checkpatch
	@scripts/install-deps check-series
	@scripts/tally scripts/ship/check-series

hook-lines: unpack ## count the changed lines of Linux's files: fixes, and hooks
	@scripts/hook_lines.py

build-series: series ## check that each patch builds in turn
	@scripts/install-deps kernel
	@scripts/tally scripts/ship/build-series $(PERF_FLAGS) NO_JEVENTS=1

check-docs: tree ## check that the kernel's Sphinx setup builds the manual without a warning
	@scripts/install-deps check-docs
	@scripts/verdict docs scripts/ship/check-docs

check-stock: all stock kernel ## check that perf's own suites pass whatever they pass unpatched
	@scripts/verdict "perf's own suites" scripts/ship/check-stock $(IMAGE)

install: tree ## install a full perf with its man pages (PREFIX=/usr/local, DESTDIR=)
	@scripts/install-deps install
	@scripts/ship/install $(FULL_FLAGS)
	@scripts/require-features perf-full $(FULL_FEATURES)

deb: tree ## build build/perf-memloc_*.deb, which installs beside linux-perf
	@scripts/install-deps deb
	@rm -rf build/obj/deb
	@$(MAKE) install PREFIX=/usr DESTDIR=$(BUILD)/obj/deb/root
	@scripts/ship/deb

kernel-deb: tree ## build build/linux-image-*.deb from your kernel's CONFIG=file
	@scripts/install-deps kernel-deb
	@scripts/ship/kernel-deb

test-package: deb ## test the package, with this checkout hidden
	@scripts/install-deps test test-package
	@scripts/verdict package scripts/ship/test_package.py

test-hardware: all ## check PEBS, IBS or SPE samples against pagemap (as root)
	@$(TEST_ENV) tools/perf/tests/shell/memloc/hardware_check.py || [ $$? = 2 ]
