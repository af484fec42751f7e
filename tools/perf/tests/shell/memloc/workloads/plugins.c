// SPDX-License-Identifier: GPL-2.0
/* Loads, runs and unloads each library in turn, which puts them at one address. */
#include <dlfcn.h>

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
		int (*run)(int) = library ? dlsym(library, "run_store") : 0;

		if (!run || run(1))
			return 1;
		dlclose(library);
	}
	return 0;
}
