// SPDX-License-Identifier: GPL-2.0
/* Reads text without libc, and with no system call that the loader does not make too. */
#include <fcntl.h>
#include "memloc/heap/preload/proc_file.h"

bool proc_file__each_line(const char *path, void visit(const char *line, void *arg), void *arg)
{
	int fd = sys(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
	char text[512] = "", line[64];
	size_t length = 0;
	long size;

	if (fd < 0)
		return false;
	while ((size = sys(read, fd, text, sizeof(text))) > 0) {
		for (long i = 0; i < size; i++) {
			if (text[i] == '\n') {
				line[length] = '\0';
				visit(line, arg);
				length = 0;
			} else if (length < sizeof(line) - 1) {
				line[length++] = text[i];
			}
		}
	}
	sys(close, fd);
	return !size;
}

void put_number(char *end, u64 value, unsigned int base)
{
	do {
		*--end = "0123456789abcdef"[value % base];
		value /= base;
	} while (value);
}

u64 take_number(const char **text, unsigned int base)
{
	u64 value = 0;

	while (**text) {
		char c = *(*text)++;
		unsigned int digit = c <= '9' ? c - '0' : c - 'a' + 10;

		if (digit >= base)
			break;
		value = value * base + digit;
	}
	return value;
}
