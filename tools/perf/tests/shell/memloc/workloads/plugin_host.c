// SPDX-License-Identifier: GPL-2.0
/* usage: plugin_host local|deep LIBRARY...  Gives each library a block to work on. */
#include <dlfcn.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
	int scope = strcmp(argv[1], "deep") ? RTLD_LOCAL : RTLD_DEEPBIND;

	for (int i = 2; i < argc; i++) {
		void *library = dlopen(argv[i], RTLD_NOW | scope);
		void (*work)(void *block) = library ? dlsym(library, "work") : NULL;

		if (!work)
			errx(1, "%s", dlerror());
		work(malloc(4096));
	}
	return 0;
}
