// SPDX-License-Identifier: GPL-2.0
#include <stddef.h>
#include <linux/compiler.h>
#include "memloc/code/rust_names.h"

char *rust_name__demangle(const char *mangled __maybe_unused)
{
#ifdef HAVE_RUST_DEMANGLE_SUPPORT
	return rust_demangle(mangled, 0);
#else
	return NULL;
#endif
}
