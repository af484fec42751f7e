# SPDX-License-Identifier: GPL-2.0
#
# The series on the newest Linux that Debian has. That moves, so "make test" leaves it out.

MAINLINE_SUITES ?= stable-backports unstable
MAINLINE_TARGETS ?= test

.PHONY: check-mainline

check-mainline: all stock ## build and test on Debian's newest Linux (MAINLINE=tarball for another)
	@scripts/install-deps test mainline
	@source=$(if $(MAINLINE),'$(MAINLINE)',$$(scripts/mainline/fetch '$(MAINLINE_SUITES)')) && \
		$(TEST_ENV) scripts/mainline/check "$$source" $(MAINLINE_TARGETS)
