// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/stat.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/debug.h"
#include "util/header.h"
#include "util/levenshtein.h"
#include "memloc/cmd/report_choice.h"

/* Short names allow for fewer slips, or options of 'perf report' would pass for them. */
static bool is_slip_for(const char *word, const char *name)
{
	int distance = levenshtein(word, name, 1, 1, 1, 1);

	return distance && distance <= (strlen(name) > strlen("--object") ? 2 : 1);
}

void refuse_misspelled_options(int argc, const char **argv, const char * const *names)
{
	char word[32];

	for (int i = 1; i < argc; i++) {
		snprintf(word, sizeof(word), "%.*s", (int)strcspn(argv[i], "="), argv[i]);
		for (const char * const *name = names; word[0] == '-' && *name; name++) {
			/* -by is as close to -b as to --by. */
			if (strlen(word) < strlen("--by") || !is_slip_for(word, *name))
				continue;
			pr_err("There is no option %s. Did you mean %s?\n", word, *name);
			exit(129);
		}
	}
}

/* A file that cannot be read so simply is left to the stock report, which says why. */
static bool is_timer_recording(const char *path)
{
	struct perf_file_header header;
	struct perf_event_attr attr;
	struct stat st;
	bool is_timer;
	int fd;

	if (stat(path, &st) || !S_ISREG(st.st_mode))
		return false;
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return false;
	is_timer = read(fd, &header, sizeof(header)) == sizeof(header) &&
		   is_perf_magic(header.magic) && header.size >= sizeof(header) &&
		   pread(fd, &attr, sizeof(attr), header.attrs.offset) >= PERF_ATTR_SIZE_VER0 &&
		   attr.type == PERF_TYPE_SOFTWARE && attr.config == PERF_COUNT_SW_CPU_CLOCK &&
		   (attr.sample_type & PERF_SAMPLE_ADDR);
	close(fd);
	return is_timer;
}

bool is_bare_report_of_timer(int argc, const char **argv)
{
	const char *path = NULL;
	struct stat st;

	/* These say which file to read, or are habit from recording it. */
	for (int i = 1; i < argc; i++) {
		const char *word = argv[i];

		if ((!strcmp(word, "-i") || !strcmp(word, "--input")) && i + 1 < argc)
			path = argv[++i];
		else if (strstarts(word, "--input="))
			path = strchr(word, '=') + 1;
		else if (strstarts(word, "-i"))
			path = word + 2;
		/* The stock report would take it for a symbol, and read perf.data. We refuse it. */
		else if (is_timer_recording(word))
			path = word;
		else if (strcmp(word, "-f") && strcmp(word, "--force") && strcmp(word, "-p") &&
			 strcmp(word, "--phys-data"))
			return false;
	}
	if (!path && !fstat(STDIN_FILENO, &st) && S_ISFIFO(st.st_mode))
		return false;
	return isatty(STDOUT_FILENO) && is_timer_recording(path ?: "perf.data");
}
