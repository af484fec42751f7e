// SPDX-License-Identifier: GPL-2.0
/* perf's copyfile() maps its source, and so dies if a build cuts that short meanwhile. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/sendfile.h>
#include <linux/sizes.h>
#include "util/build-id.h"
#include "util/symbol.h"
#include "memloc/compat.h"
#include "memloc/perfdata/binary_copy.h"
#include "memloc/perfdata/binary_fact.h"

static bool is_unchanged(int fd, const struct stat *was)
{
	struct stat now;

	errno = ESTALE;
	return !was || (!fstat(fd, &now) && stat__same_contents(&now, was));
}

int binary__copy(int fd, const struct stat *st, const char *path)
{
	char *partial;
	ssize_t sent;
	int out, err;

	if (asprintf(&partial, "%s.XXXXXX", path) < 0)
		return -1;
	out = mkostemp(partial, O_CLOEXEC);
	if (out < 0) {
		free(partial);
		return -1;
	}

	do {
		sent = sendfile(out, fd, NULL, SZ_16M);
	} while (sent > 0);
	err = close(out) || sent || !is_unchanged(fd, st) || rename(partial, path) ? errno : 0;
	if (err)
		unlink(partial);
	free(partial);
	errno = err;
	return err ? -1 : 0;
}

bool binary__has_other_id(const char *path, const char *id)
{
	char text[SBUILD_ID_SIZE];
	struct build_id found = {};

	if (filename__read_build_id(path, &found) <= 0)
		return false;
	build_id__snprintf(&found, text, sizeof(text));
	return strcmp(text, id);
}
