# SPDX-License-Identifier: GPL-2.0
#
# Builds Linux's own perf and kernel with this series applied. See "make help".

ifneq ($(words $(CURDIR)),1)
$(error Linux does not build in a path with spaces; move this checkout out of "$(CURDIR)")
endif

SHELL := /bin/bash
.SHELLFLAGS := -o pipefail -c
.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
# Each step is parallel inside, and two at once would only fight for memory.
.NOTPARALLEL:
MAKEFLAGS += --no-print-directory
# Linux's makefiles must not see the variables that were meant for this one.
MAKEOVERRIDES :=

JOBS ?= $(shell nproc)
BUILD := $(CURDIR)/build

# Relative paths let checkouts share ccache.
export CCACHE_BASEDIR := $(CURDIR)
export CCACHE_NOHASHDIR := 1
export PATH := /usr/lib/ccache:$(PATH)
export PYTHONDONTWRITEBYTECODE := 1

# CMD is shell text: hand it over as typed, without make's expansion.
override CMD := $(value CMD)
export CMD LINUX CORPUS

# Fragments add the tests that run on this machine. Each prints PASS, FAIL or SKIP lines.
TESTS :=
include $(sort $(wildcard scripts/*.mk))

.PHONY: test test-side-by-side lint bench clean help

# The guest leaves a CPU idle, so it runs beside the rest. Nothing is built meanwhile.
BUILT := tree all stock sanitize kernel selftests
MAKE_TESTS = $(MAKE) -k $(BUILT:%=--assume-old=%)

test: $(BUILT) ## run all tests (CORPUS=folder of public perf.data files)
	@scripts/tally $(MAKE) test-side-by-side

test-side-by-side:
	@$(MAKE_TESTS) test-kernel &>build/log/test-kernel.log & \
	$(MAKE_TESTS) $(TESTS); here=$$?; wait $$!; guest=$$?; \
	cat build/log/test-kernel.log; exit $$((here || guest))

lint: all ## run the linters and type checkers on our own files
	@scripts/install-deps lint kernel
	@scripts/lint

bench: all stock ## measure against stock perf (BENCH=name for one benchmark)
	@scripts/install-deps test bench
	@for bench in scripts/bench/$(or $(BENCH),*).py; do \
		[ ! -x $$bench ] || $(TEST_ENV) $$bench || failed+=" $$bench"; done; \
	[ -z "$$failed" ] || { echo "Failed, or missed a target:$$failed"; exit 1; }

clean: ## remove what was compiled, and keep the source trees
	rm -rf build/obj build/log build/perf build/perf-*

help: ## list the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' $(MAKEFILE_LIST) | sort | expand -t 15
