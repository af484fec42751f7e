# SPDX-License-Identifier: GPL-2.0
#
# perf with ASan and UBSan, which is also the libFuzzer program, and perf with TSan.

FUZZ ?= access dram_map mmap3 salvage types
FUZZ_SECONDS ?= 600
# The suites that make test runs a second time. SUITE=. takes all.
SANITIZED := (address spaces|instruction to|mmap output|damaged|newer perf|diff of|allocation sites|the verdict)
# The suites that keep a second thread busy.
THREADED := (hard conditions|starts that fail|file that ran|pages that change|number of threads)

.PHONY: sanitize fuzz test-fuzz test-sanitize check-threads

sanitize: all
	@scripts/install-deps test
	$(call build-perf,perf-sanitize,linux,NO_JEVENTS=1 MEMLOC_FUZZ=y CC=$(CURDIR)/scripts/fuzz/cc)

fuzz: sanitize ## fuzz each parser for FUZZ_SECONDS=600 (FUZZ=name for one)
	@$(TEST_ENV) scripts/fuzz/run build/fuzz '$(FUZZ)' -max_total_time=$(FUZZ_SECONDS)

TESTS += test-fuzz
test-fuzz: sanitize
	@rm -rf build/fuzz-test
	@$(TEST_ENV) scripts/fuzz/run build/fuzz-test '$(FUZZ)' -seed=1 -runs=10000

TESTS += test-sanitize
test-sanitize: sanitize stock ## test perf under ASan and UBSan (SUITE=word, or . for all)
	@$(TEST_ENV) scripts/fuzz/sanitize perf-sanitize 'memloc: .*$(or $(SUITE),$(SANITIZED))'

check-threads: all stock ## test perf under ThreadSanitizer (SUITE=word, or . for all)
	@scripts/install-deps test
	$(call build-perf,perf-tsan,linux,NO_JEVENTS=1 CC=$(CURDIR)/scripts/fuzz/cc)
	@$(TEST_ENV) scripts/fuzz/sanitize perf-tsan 'memloc: .*$(or $(SUITE),$(THREADED))'
