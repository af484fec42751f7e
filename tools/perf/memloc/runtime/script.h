/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_SCRIPT_H
#define __PERF_MEMLOC_SCRIPT_H

#include <stdbool.h>

/**
 * struct script_function - What a symbol in a runtime's list says. The texts are parts of it.
 * @name: The function's name, which may be empty.
 * @name_length: Its length.
 * @file: Where it is defined. All that follows is a part of its whole name.
 * @file_length: The length of the file's path, with the function's first line if that is known.
 * @is_library: Whether it came with the runtime or with a package.
 */
struct script_function {
	const char	*name;
	int		name_length;
	const char	*file;
	int		file_length;
	bool		is_library;
};

/* These return false if the symbol is not of their form. */
bool python__parse_symbol(const char *symbol, struct script_function *function);
bool v8__parse_symbol(const char *symbol, struct script_function *function);

/* Whether the binary at @path is Python itself, and not in the folder where it is being built. */
bool python__is_installed(const char *path);
/* Whether a command, with our environment, runs Python with its trampolines. */
bool python__lists_functions(const char *const *argv);

#endif /* __PERF_MEMLOC_SCRIPT_H */
