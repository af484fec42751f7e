// SPDX-License-Identifier: GPL-2.0
/*
 * CPython. With -X perf it calls each function through a trampoline, which is in its list of
 * generated code. Its memory is malloc()'s, so it has no entry among the runtimes.
 */
#include <stdlib.h>
#include <string.h>
#include <linux/string.h>
#include "memloc/runtime/script.h"

/* As "py::Matrix.sum:/src/matrix.py". */
bool python__parse_symbol(const char *symbol, struct script_function *function)
{
	const char *name = strstarts(symbol, "py::") ? symbol + strlen("py::") : "";
	const char *colon = strchr(name, ':');

	if (!colon)
		return false;
	*function = (struct script_function){
		name, colon - name, colon + 1, strlen(colon + 1),
		.is_library = strstarts(colon, ":<frozen") || strstr(colon, "/lib/python"),
	};
	return true;
}

bool python__is_installed(const char *path)
{
	return strstr(path, "/bin/python") || strstr(path, "/lib/libpython");
}

bool python__lists_functions(const char *const *argv)
{
	for (; *argv; argv++) {
		if (!strcmp(*argv, "-Xperf") || !strcmp(*argv, "PYTHONPERFSUPPORT=1") ||
		    (!strcmp(*argv, "-X") && argv[1] && !strcmp(argv[1], "perf")))
			return true;
	}
	return atoi(getenv("PYTHONPERFSUPPORT") ?: "") > 0;
}
