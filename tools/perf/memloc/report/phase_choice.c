// SPDX-License-Identifier: GPL-2.0
/* --phase: where a phase lies is known only after the last sample, so that takes a pass. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <linux/ctype.h>
#include <linux/string.h>
#include "util/debug.h"
#include "memloc/report/analysis.h"
#include "memloc/report/phase_choice.h"
#include "memloc/views/describe_phase.h"

const char *parse_phase(const char *text, u32 *phase)
{
	char *end;

	*phase = min_t(u64, strtoull(text, &end, 10), UINT32_MAX);
	return isdigit(*text) && *phase ? end : NULL;
}

static bool is_pipe(const char *input)
{
	struct stat st;

	return !strcmp(input, "-") || (!stat(input, &st) && S_ISFIFO(st.st_mode));
}

static int choose(struct read_options *read, const struct access_sites *sites,
		  struct phase_choice *choice)
{
	const struct phase *phase;

	if (read->filter.phase > sites->nr_phases) {
		pr_err("%s has %zu phase%s%s, so there is no phase %u. --by phase lists them.\n",
		       read->input, sites->nr_phases, sites->nr_phases == 1 ? "" : "s",
		       sites->recording->filtered ? " with these filters" : "", read->filter.phase);
		return -EINVAL;
	}
	phase = &sites->phases[read->filter.phase - 1];
	read->filter.phase_start = phase->start;
	read->filter.phase_end = phase->end;
	choice->nr_phases = sites->nr_phases;
	strlcpy(choice->label, phase__label(phase), sizeof(choice->label));
	return 0;
}

int read_options__choose_phase(struct read_options *read, struct phase_choice *choice)
{
	struct analysis_options options = {
		.read = *read,
		.scope = ANALYSIS_ONE_VIEW,
		.view = view__find("phase"),
		.top = 1,
	};
	struct analysis *analysis;
	int err;

	if (!read->filter.phase)
		return 0;
	if (is_pipe(read->input)) {
		pr_err("--phase reads the recording twice, so it cannot be a pipe. Save it to a file, or give --time.\n");
		return -EINVAL;
	}
	options.read.filter.phase = 0;
	analysis = analysis__run(&options);
	err = analysis ? choose(read, analysis__main(analysis)->sites, choice) : -EINVAL;
	analysis__delete(analysis);
	return err;
}
