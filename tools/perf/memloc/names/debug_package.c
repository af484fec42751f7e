// SPDX-License-Identifier: GPL-2.0
/* Says where debug info comes from: a package of the system's, or the user's own build. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "memloc/names/binary.h"
#include "memloc/names/debug_package.h"
#include "memloc/names/intern.h"
#include "memloc/names/library.h"
#include "memloc/runtime/runtime.h"

#define DPKG_LISTS	"/var/lib/dpkg/info/"

static bool has_line(const char *list, const char *path)
{
	FILE *in = fopen(list, "re");
	bool found = false;
	char *line = NULL;
	size_t room;

	while (in && !found && getline(&line, &room, in) > 0) {
		line[strcspn(line, "\n")] = '\0';
		/* A package may list /lib for what is in /usr/lib. */
		found = !strcmp(line, path) || !strcmp(line, path + strlen("/usr"));
	}
	free(line);
	if (in)
		fclose(in);
	return found;
}

static const char *debian_package(const char *path)
{
	const char *name = NULL;
	glob_t lists;

	if (glob(strstr(path, ".so") ? DPKG_LISTS "lib*.list" : DPKG_LISTS "*.list", 0, NULL,
		 &lists))
		return NULL;
	for (size_t i = 0; !name && i < lists.gl_pathc; i++) {
		const char *file = lists.gl_pathv[i] + strlen(DPKG_LISTS);

		if (has_line(lists.gl_pathv[i], path))
			name = internf("%.*s", (int)min(strcspn(file, ":"),
							strlen(file) - strlen(".list")), file);
	}
	globfree(&lists);
	return name;
}

const char *debug_info_advice(struct dso *dso)
{
	const char *path = binary__name(dso), *package;

	if (*path != '/')
		return NULL;
	if (binary__runtime(dso) == &go_runtime)
		return "Build it without -ldflags='-s -w'.";
	if (!strstarts(path, "/usr/") || strstarts(path, "/usr/local/") ||
	    strstarts(path, "/usr/src/"))
		return "Build it with -g, install its debug package, or set DEBUGINFOD_URLS.";
	package = debian_package(path);
	if (!package)
		return "Install its debug package, or set DEBUGINFOD_URLS.";
	return internf("Install %s-%s, or set DEBUGINFOD_URLS.", package,
		       strcmp(package, "libc6") ? "dbgsym" : "dbg");
}
