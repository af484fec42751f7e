# SPDX-License-Identifier: GPL-2.0
#
# That the series breaks no other architecture: cross builds for arm64.

# The compiler is in build/arm64/bin, once arm64-tools is made.
ARM64_FLAGS := ARCH=arm64 CROSS_COMPILE=aarch64-linux-gnu-

.PHONY: check-arm64 arm64-tools perf-arm64 kernel-arm64 check-arm64-perf

check-arm64: kernel-arm64 check-arm64-perf ## cross-build for arm64, and run that perf under emulation

arm64-tools:
	@scripts/install-deps arm64
	@scripts/step arm64-tools scripts/arm64/unpack

perf-arm64 kernel-arm64: export PATH := $(BUILD)/arm64/bin:$(PATH)
perf-arm64: tree arm64-tools
	$(call build-perf,perf-arm64,linux,$(ARM64_FLAGS) NO_JEVENTS=1 NO_LIBUNWIND=1 NO_SLANG=1)

kernel-arm64: tree arm64-tools
	@scripts/install-deps kernel
	@scripts/step kernel-arm64 scripts/arm64/build-kernel -j$(JOBS) $(ARM64_FLAGS)

check-arm64-perf: all perf-arm64
	@$(TEST_ENV) PYTHONPATH=tools/perf/tests/shell/memloc \
		scripts/verdict "perf on arm64" scripts/arm64/test_perf.py
