#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Sourced by the checks of the exported series: applies its mails to a pristine Linux.

tree=$PWD/build/applied
mails=("$PWD"/build/series/*.patch)
# The first is the cover letter.
mails=("${mails[@]:1}")

in_tree() {
	GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 \
		git -C "$tree" -c user.name=check -c user.email=check@localhost "$@"
}

files_of() {
	sed -n 's|^diff --git a/.* b/||p' "$@" | sort -u
}

# The "/." copies the tree even if build/stock is a link to it.
# Hard links are safe, since git replaces a file rather than write to it. It
# tracks only the files that the mails touch: hashing all of Linux is slow.
make_pristine_tree() {
	rm -rf "$tree"
	cp -al build/stock/. "$tree"
	in_tree init --quiet
	files_of "${mails[@]}" | in_tree update-index --add --remove --stdin
	# checkpatch looks the licences up in git.
	in_tree add --force LICENSES
	in_tree commit --quiet --message Linux
	in_tree tag linux
}
