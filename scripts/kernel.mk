# SPDX-License-Identifier: GPL-2.0
#
# The kernel: building it, and running commands and tests in a QEMU guest.

KERNEL ?= patched
IMAGE = $(BUILD)/obj/kernel-$(KERNEL)/obj/arch/x86/boot/bzImage
# The guest ends when make does.
GUEST_ENV = $(TEST_ENV) exec setpriv --pdeathsig TERM
# While identify_cpu() has the boot CPU's features cleared, KASAN takes 5-level
# addresses for wild ones, and so reports any interrupt that comes just then.
ifeq ($(KERNEL),kasan)
override APPEND += no5lvl
endif
export TIMEOUT APPEND QEMU_ARGS

.PHONY: kernel vm selftests test-kernel test-race check-debian

kernel: tree ## build the guest's kernel (KERNEL=stock or KERNEL=kasan for those)
	@scripts/install-deps kernel
	@scripts/step kernel-$(KERNEL) scripts/guest/build $(KERNEL) -j$(JOBS) bzImage

# Only the command writes to standard output.
vm: ## run CMD='...' in the guest, which sees this machine's files read-only
	@$(MAKE) kernel KERNEL=$(KERNEL) >&2
	@$(GUEST_ENV) scripts/guest/boot $(IMAGE) "$$CMD"

selftests: tree
	@scripts/step selftests scripts/guest/build-selftests build/linux build/obj/selftests -j$(JOBS)
	@$(CC) -Wall -Werror scripts/guest/move_code.c -o build/obj/selftests/move_code

test-kernel: all stock kernel selftests ## run KUnit, the selftests and perf's guest suites
	@$(GUEST_ENV) scripts/guest/test $(IMAGE) all

test-race: kernel ## race a million translations with teardown (also with KERNEL=kasan)
	@$(GUEST_ENV) scripts/guest/test $(IMAGE) race

DEBIAN_KERNELS ?= 6.1 6.12
check-debian: all stock ## test the recorder's BPF programs on Debian's own kernels
	@scripts/install-deps kernel check-debian
	@for version in $(DEBIAN_KERNELS); do kernel=build/debian-$$version; \
		[ -f $$kernel/vmlinuz ] || \
			scripts/step debian-$$version scripts/guest/debian-kernel $$version $$kernel; \
		$(TEST_ENV) QEMU_ARGS="-initrd $$kernel/initrd" scripts/verdict "Debian's $$version" \
			scripts/guest/boot $$kernel/vmlinuz \
			'PYTHONPATH=tools/perf/tests/shell/memloc scripts/guest/test_debian.py' || failed=1; \
	done; [ -z "$$failed" ]
