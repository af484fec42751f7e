// SPDX-License-Identifier: GPL-2.0
/*
 * The bars here are lower than those of the findings: advice that gains nothing wastes
 * the user's work, and a trial that gains nothing only a few runs.
 */
#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <linux/kernel.h>
#include <perf/cpumap.h>
#include "util/debug.h"
#include "util/env.h"
#include "memloc/diff/diagnosis.h"
#include "memloc/diff/trial.h"
#include "memloc/estimate/access_site.h"
#include "memloc/names/allocator.h"
#include "memloc/report/analysis.h"
#include "memloc/runtime/runtime.h"

static void count_nodes(struct diagnosis *diagnosis, const struct perf_env *env)
{
	for (int i = env->nr_numa_nodes; i--;) {
		const struct numa_node *node = &env->numa_nodes[i];

		diagnosis->nr_nodes += !!node->mem_total;
		if (node->mem_total && !perf_cpu_map__has_any_cpu_or_is_empty(node->map))
			diagnosis->node = node->node;
	}
}

/* The recording also knows what a wrapper has set, unless the program ended too soon. */
static bool has_setting(const struct recording *recording, const char *setting)
{
	for (char **entry = environ; setting && *entry; entry++) {
		if (setting__is_in_force(setting, *entry))
			return true;
	}
	return setting && strstr(recording->settings, setting);
}

static int diagnosis__read(struct diagnosis *diagnosis, const char *path)
{
	const struct analysis_options options = {
		.read = { .input = path, .finds_busiest = true },
		.scope = ANALYSIS_ONE_VIEW,
		.view = view__find("object"),
		.top = 1,
	};
	struct analysis *analysis = analysis__run(&options);
	const struct value *summary, *bound;
	const struct recording *recording;
	double in_allocator = 0;

	if (!analysis)
		return -EINVAL;
	recording = analysis__main(analysis)->recording;
	summary = analysis__report(analysis)->summary;
	access_sites__for_each(site, analysis__main(analysis)->sites) {
		if (instruction__is_allocator(access_site__code(site)))
			in_allocator += site->row.counts.period;
	}

	/* With too few samples to tell, it may wait. */
	bound = value__find(summary, "memory_bound_percent");
	diagnosis->waits = !bound || bound->real >= 100 * 2 * NEGLIGIBLE;
	diagnosis->in_kernel = recording->run.system >= NEGLIGIBLE * recording->run.cpu;
	diagnosis->in_allocator = in_allocator >= NEGLIGIBLE * recording->run.cpu;
	diagnosis->runtime = recording__runtime(recording, NULL);
	if (diagnosis->runtime) {
		diagnosis->has_huge_pages = has_setting(recording, diagnosis->runtime->huge_pages);
		diagnosis->keeps_memory = has_setting(recording, diagnosis->runtime->keep_memory);
	}
	count_nodes(diagnosis, recording->env);
	scnprintf(diagnosis->verdict, sizeof(diagnosis->verdict), "%s",
		  value__text_at(summary, "verdict") ?: "There are no samples.");
	analysis__delete(analysis);
	return 0;
}

/* A child reads it. Each later run starts as a copy of us, which would count for its peak. */
static int diagnosis__read_apart(struct diagnosis *diagnosis, const char *path)
{
	struct diagnosis *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
					MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int status = -1;
	pid_t pid;

	if (shared == MAP_FAILED)
		return -ENOMEM;
	*shared = *diagnosis;
	pid = fork();
	if (!pid)
		_exit(!!diagnosis__read(shared, path));
	if (pid > 0)
		waitpid(pid, &status, 0);
	*diagnosis = *shared;
	munmap(shared, sizeof(*shared));
	if (runner__is_interrupted())
		return -EINTR;
	if (status)
		pr_err("Cannot read the recording of the command.\n");
	return status ? -EINVAL : 0;
}

int diagnose(struct runner *runner, const struct command *command, struct diagnosis *diagnosis)
{
	char path[PATH_MAX];
	int err;

	*diagnosis = (struct diagnosis){};
	err = runner__record(runner, command, /*heap=*/false, "perf.data", path, &diagnosis->usage);
	if (!err && !diagnosis->usage.status)
		err = diagnosis__read_apart(diagnosis, path);
	unlink(path);
	return err;
}
