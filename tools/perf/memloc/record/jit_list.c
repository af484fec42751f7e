// SPDX-License-Identifier: GPL-2.0
/*
 * Saves a JIT's list of "START SIZE NAME" lines with the recording. Its process may be
 * another user's and we may be root, so neither the path nor the content is trusted.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/stat.h>
#include <api/fs/fs.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include <linux/time64.h>
#include "memloc/perfdata/runtime_fact.h"
#include "memloc/record/jit_list.h"
#include "memloc/record/proc.h"

/* A service's list only ever grows. Of a long one, the end has the code that is still there. */
#define MAX_AT_ONCE	SZ_16M
#define MAX_TOTAL	SZ_128M
#define RETRY_NS	(50 * NSEC_PER_MSEC)

/* The last number in the line of /proc/PID/status that starts with @label, or -1. */
static long last_number(const char *status, const char *label)
{
	const char *line = strstr(status, label);
	const char *tab = line ? memrchr(line, '\t', 1 + strcspn(line + 1, "\n")) : NULL;

	return tab ? atol(tab) : -1;
}

/*
 * Each step below the process's root follows no link, and O_PATH opens no device or FIFO. The
 * owner rules out another user's file that is mounted or linked there, and the time a file
 * of an earlier process with this id.
 */
static int open_list(u32 pid)
{
	struct proc_status process;
	int folder, file, fd = -1;
	char path[64], *status;
	struct stat st;
	size_t size;

	snprintf(path, sizeof(path), "/proc/%u/status", pid);
	if (filename__read_str(path, &status, &size))
		return -1;
	snprintf(path, sizeof(path), "/proc/%u/root/tmp", pid);
	folder = open(path, O_PATH | O_NOFOLLOW | O_DIRECTORY | O_CLOEXEC);
	snprintf(path, sizeof(path), "perf-%ld.map", last_number(status, "\nNStgid:"));
	file = openat(folder, path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (!fstat(file, &st) && S_ISREG(st.st_mode) &&
	    st.st_uid == last_number(status, "\nUid:") &&
	    proc_status__read(&process, pid) && st.st_mtime >= process.started) {
		snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
		fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	}
	close(file);
	close(folder);
	free(status);
	return fd;
}

static int save_line(char *line, u32 pid, u64 time, struct strbuf *out)
{
	u64 start = strtoull(line, &line, 16), size = strtoull(line, &line, 16);

	if (!start || !size || line[0] != ' ' || !line[1])
		return 0;
	return jit_symbol_fact__write(out, pid, time, start, start + size, line + 1);
}

int jit_list__save(struct jit_list *list, u32 pid, u64 time, struct strbuf *out)
{
	char *text, *line, *end;
	struct stat st;
	ssize_t size;
	bool is_cut;
	int err = 0;

	if (list->fd < 0 && time >= list->next_try) {
		list->fd = open_list(pid);
		list->next_try = time + RETRY_NS;
	}
	if (list->fd < 0 || list->total >= MAX_TOTAL || fstat(list->fd, &st) ||
	    st.st_size == list->offset)
		return 0;
	if (st.st_size < list->offset)
		list->offset = 0;
	is_cut = st.st_size - list->offset > MAX_AT_ONCE;
	if (is_cut)
		list->offset = st.st_size - MAX_AT_ONCE;

	text = malloc(st.st_size - list->offset + 1);
	if (!text)
		return -ENOMEM;
	size = max_t(ssize_t, pread(list->fd, text, st.st_size - list->offset, list->offset), 0);
	/* A line that has no end yet is read again. */
	for (line = text; !err && (end = memchr(line, '\n', text + size - line)); line = end + 1) {
		*end = '\0';
		if (!is_cut || line > text)
			err = save_line(line, pid, time, out);
	}
	list->offset += line - text;
	list->total += size;
	free(text);
	return err;
}

bool jit_list__is_pythons(const char *pids)
{
	int fd = pids ? open_list(atoi(pids)) : -1;
	char line[64] = "";
	bool is_pythons = read(fd, line, sizeof(line) - 1) > 0 && strstr(line, " py::");

	close(fd);
	return is_pythons;
}

void jit_list__close(struct jit_list *list)
{
	if (list->fd >= 0)
		close(list->fd);
	*list = JIT_LIST_INIT;
}
