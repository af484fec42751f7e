// SPDX-License-Identifier: GPL-2.0
#if __has_include("libiberty/demangle.h")
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

int main(void)
{
	return !rust_demangle("_RNvC1a1b", 0);
}
