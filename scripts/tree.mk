# SPDX-License-Identifier: GPL-2.0
#
# The source trees: build/stock is Linux as it came, build/linux has the series.

.PHONY: unpack tree refresh rebase test-scripts

# While one part of patches/series is ported, PARTS=name leaves out the hooks of the rest.
export PARTS

unpack:
	@scripts/install-deps build $(if $(LINUX),,linux)
	@scripts/unpack

tree: unpack
	@scripts/series.py apply

refresh: unpack ## turn hook edits in build/linux into patches (PATCH=name takes them)
	@scripts/series.py refresh $(PATCH)

rebase: unpack ## fit the hooks to changed context lines and rewrite the patches (REJECT=1)
	@scripts/series.py rebase $(if $(REJECT),reject)

TESTS += test-scripts
test-scripts:
	@scripts/install-deps build
	@scripts/verdict series scripts/test_series.py
	@scripts/verdict export scripts/test_export.py
