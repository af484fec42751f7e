// SPDX-License-Identifier: GPL-2.0
/* Reads source files, and makes sure as far as it can that they are those that were compiled. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <linux/sizes.h>
#include "util/path.h"
#include "util/symbol.h"
#include "memloc/names/binary.h"
#include "memloc/names/intern.h"
#include "memloc/names/lines.h"
#include "memloc/names/source_file.h"

#define MAX_SIZE	SZ_64M

/* As gdb's 'directory' does, but with each tail of the path, the longest first. */
static bool find_moved(char found[PATH_MAX], const char *path, const char *folders)
{
	for (size_t length; folders && *folders; folders += length + !!folders[length]) {
		length = strcspn(folders, ":");
		for (const char *tail = path; length && tail; tail = strchr(tail + 1, '/')) {
			if (snprintf(found, PATH_MAX, "%.*s/%s", (int)length, folders, tail) <
			    PATH_MAX && is_regular_file(found))
				return true;
		}
	}
	return false;
}

static bool source_file__read(struct source_file *file, const char *path, size_t size)
{
	FILE *in = fopen(path, "re");
	size_t nr = 1;
	char *end;

	if (!in)
		return false;
	file->text = malloc(size + 1);
	end = file->text ? file->text + fread(file->text, 1, size, in) : NULL;
	fclose(in);
	for (char *at = file->text; at < end; at++)
		nr += *at == '\n';
	file->lines = calloc(nr, sizeof(*file->lines));
	for (char *at = file->text, *next; file->lines && at < end; at = next + 1) {
		next = memchr(at, '\n', end - at) ?: end;
		*next = '\0';
		if (next > at && next[-1] == '\r')
			next[-1] = '\0';
		file->lines[file->nr_lines++] = at;
	}
	return file->lines;
}

void source_file__open(struct source_file *file, const char *path, struct instruction code,
		       const char *folders)
{
	struct dso *dso = map__dso(code.map);
	struct binary_names *generated = binary__is_jit(dso) ? binary__names(dso) : NULL;
	struct timespec built = generated ? generated->recorded : lines__built(dso);
	char found[PATH_MAX];
	struct stat st;

	*file = (struct source_file){};
	if (!find_moved(found, path, folders))
		__symbol__join_symfs(found, sizeof(found), path);
	if (stat(found, &st) || !S_ISREG(st.st_mode))
		file->problem = internf("The source file %s is missing. Say where it is with --source-path FOLDER.",
					path);
	else if (st.st_mtim.tv_sec != built.tv_sec ? st.st_mtim.tv_sec > built.tv_sec :
						     st.st_mtim.tv_nsec > built.tv_nsec)
		file->problem = internf("%s is newer than %s, so its text is not shown.", found,
					generated ? "the recording" : dso__short_name(dso));
	else if (st.st_size > MAX_SIZE || !source_file__read(file, found, st.st_size))
		file->problem = internf("The source file %s cannot be read.", found);
}

void source_file__close(struct source_file *file)
{
	free(file->lines);
	free(file->text);
}
