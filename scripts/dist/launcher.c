// SPDX-License-Identifier: GPL-2.0
/*
 * bin/perf of the tarball, which is linked statically. It runs the real perf with the
 * loader and the libraries that it was built for. It sets no variable such as
 * LD_LIBRARY_PATH, which the profiled program would inherit.
 */
#include <err.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/auxv.h>

static char *path_in(const char *top, const char *name)
{
	char *path;

	if (asprintf(&path, "%s/%s", top, name) < 0)
		err(127, NULL);
	return path;
}

static void become_perf(const char *top, int argc, char **argv)
{
	/* The loader's file gives the process its name, so that file is called perf. */
	const char *const loader[] = {
		path_in(top, "lib/perf"), "--inhibit-cache", "--library-path", "$ORIGIN",
		"--argv0", argv[0], path_in(top, "lib/perf.elf"),
	};
	char **words = malloc(sizeof(loader) + argc * sizeof(*argv));

	if (words) {
		memcpy(mempcpy(words, loader, sizeof(loader)), argv + 1, argc * sizeof(*argv));
		execv(words[0], words);
	}
	err(127, "cannot run %s; keep the unpacked folder whole", loader[0]);
}

int main(int argc, char **argv)
{
	char *self = realpath((const char *)getauxval(AT_EXECFN), NULL);

	if (!self || !argc)
		err(127, "cannot find its own folder");
	become_perf(dirname(dirname(self)), argc, argv);
}
