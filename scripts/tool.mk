# SPDX-License-Identifier: GPL-2.0
#
# perf: building it, running it and testing it on this machine's kernel.

# Off: what the memory tools do not use, so that a build is the same everywhere.
PERF_FLAGS := NO_LIBPYTHON=1 NO_LIBPERL=1 NO_JVMTI=1 BUILD_BPF_SKEL=0 NO_SHELLCHECK=1 \
	NO_LIBLLVM=1 NO_CAPSTONE=1 NO_LIBPFM4=1 NO_LIBBABELTRACE=1 NO_LIBDEBUGINFOD=1 \
	NO_LIBCRYPTO=1 NO_PERF_READ_VDSO32=1 NO_PERF_READ_VDSOX32=1 NO_RUST=1 NO_BABELTRACE2=1
# Linux 7.3 takes libunwind only when asked.
PERF_FLAGS += LIBUNWIND=1
# Some 6.12.y call strlcpy() there undeclared. Unlike a hook, this survives their fix.
PERF_FLAGS += CFLAGS_jitdump.o='-include linux/string.h'
PERF_FEATURES := libelf dwarf libunwind libnuma libtraceevent bpf zstd libslang zydis jansson

# -MT holds an absolute path, which would keep checkouts from sharing ccache. In
# these folders fixdep replaces it anyway; perf's libraries are built without fixdep.
FIXDEP_FOLDERS := arch bench builtin memloc tests trace ui util

# $(call build-perf,NAME,TREE,FLAGS) builds build/NAME from build/TREE.
define build-perf
@mkdir -p build/obj/$(1)
@CCACHE_IGNOREOPTIONS='$(FIXDEP_FOLDERS:%=-Wp,-MT,$(BUILD)/obj/$(1)/%*)' \
	scripts/step $(1) $(MAKE) -j$(JOBS) -C build/$(2)/tools/perf -f Makefile.perf \
	O=$(BUILD)/obj/$(1) $(PERF_FLAGS) $(3) $(BUILD)/obj/$(1)/perf
@ln -f build/obj/$(1)/perf build/$(1)
endef

TEST_ENV := PATH="$(BUILD):$$PATH" PERF_STOCK=$(BUILD)/perf-stock

.PHONY: all stock run test-tool

all: tree ## build build/perf
	@scripts/check-macros
	$(call build-perf,perf,linux,NO_JEVENTS=1)
	@scripts/require-features perf $(PERF_FEATURES)

stock: unpack ## build build/perf-stock, the unpatched baseline
	$(call build-perf,perf-stock,stock,NO_JEVENTS=1)

run: all ## profile a real program and print the summary (CMD='...' for yours)
	@scripts/run

TESTS += test-tool
test-tool: all stock ## test perf on this machine's kernel (SUITE=word for some suites)
	@scripts/install-deps test
	@$(TEST_ENV) scripts/run-suites 'memloc: .*$(SUITE)' $(JOBS)

# Two environments, so that neither compiler's package holds back the other's.
LATEST := $(BUILD)/compilers
# The newest that has lld too, which cannot link the bitcode of a later clang.
LLVM_VERSION ?= 22
LATEST_SUITES := memloc: (names and types|functions, lines|Go, Java)

.PHONY: check-latest
check-latest: all stock ## test with the newest Rust, Go, gcc, clang, Node.js and Python too
	@scripts/install-deps test
	@[ -d $(LATEST)/gcc ] || \
		micromamba create -qy -p $(LATEST)/gcc -c conda-forge gxx gfortran rust go
	@[ -d $(LATEST)/clang ] || \
		micromamba create -qy -p $(LATEST)/clang -c conda-forge clang=$(LLVM_VERSION) \
			clangxx=$(LLVM_VERSION) lld=$(LLVM_VERSION)
	@[ -d $(LATEST)/scripts ] || \
		micromamba create -qy -p $(LATEST)/scripts -c conda-forge nodejs 'python>=3.12' numpy
	@$(TEST_ENV) scripts/verdict python \
		$(LATEST)/scripts/bin/python3 tools/perf/tests/shell/memloc/python_frames.py
	@for path in /usr/bin $(LATEST)/gcc/bin:$(LATEST)/clang/bin:$(LATEST)/scripts/bin; do \
		export PATH=$$path:$$PATH CGO_ENABLED=0; \
		for tool in gcc clang rustc; do $$tool --version | sed -n 1p; done; go version; \
		$(TEST_ENV) scripts/run-suites '$(LATEST_SUITES)' $(JOBS) || failed=1; \
		$(TEST_ENV) scripts/verdict fields \
			python3 tools/perf/tests/shell/memloc/fields.py Languages || failed=1; \
	done; [ -z "$$failed" ]

.PHONY: check-java
check-java: all ## score Java's fields on JDK 17, 21 and 25, with each collector and kind of pointer
	@scripts/install-deps test
	@for jdk in 21 25; do [ -d $(LATEST)/jdk$$jdk ] || \
		micromamba create -qy -p $(LATEST)/jdk$$jdk -c conda-forge openjdk=$$jdk; done
	@for path in /usr/bin $(LATEST)/jdk21/bin $(LATEST)/jdk25/bin; do \
		export PATH=$$path:$$PATH; \
		$(TEST_ENV) python3 tools/perf/tests/shell/memloc/java.py matrix || failed=1; \
	done; [ -z "$$failed" ]
