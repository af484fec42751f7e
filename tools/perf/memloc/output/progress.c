// SPDX-License-Identifier: GPL-2.0
/* Progress on a plain terminal, where perf has none. */
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/time.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include "ui/progress.h"
#include "util/time-utils.h"
#include "memloc/output/output.h"

#define CLEAR_LINE	"\r\033[K"

static struct ui_progress_ops *ops_before;
static _Atomic u64 next_time;
static atomic_bool visible;

static void progress__init(struct ui_progress *progress)
{
	progress->step = progress->total / 1000 ?: 1;
	progress->next = progress->step;
}

static void progress__update(struct ui_progress *progress)
{
	u64 now = rdclock();

	if (now < next_time || !progress->total)
		return;
	next_time = now + NSEC_PER_SEC / 10;
	visible = true;
	fprintf(stderr, CLEAR_LINE "%s %.0f%%\r", progress->title,
		100.0 * min(progress->curr, progress->total) / progress->total);
}

static void progress__finish(void)
{
	if (visible)
		fputs(CLEAR_LINE, stderr);
	visible = false;
}

/* Work of unknown length gets a spinner. Its clock is CPU time, so it rests while we wait. */
static void progress__tick(int signal __maybe_unused)
{
	char line[] = CLEAR_LINE "Working... ?\r";
	static unsigned int turn;

	if (rdclock() < next_time + NSEC_PER_SEC / 4)
		return;
	line[sizeof(line) - 3] = "|/-\\"[turn++ % 4];
	visible = write(STDERR_FILENO, line, sizeof(line) - 1) > 0;
}

void progress__stop(void)
{
	if (!ops_before)
		return;
	setitimer(ITIMER_PROF, &(struct itimerval){}, NULL);
	progress__finish();
	ui_progress__ops = ops_before;
	ops_before = NULL;
}

void progress__start(void)
{
	static struct ui_progress_ops ops = {
		.init = progress__init,
		.update = progress__update,
		.finish = progress__finish,
	};
	const struct timeval interval = { .tv_usec = USEC_PER_SEC / 10 };

	if (ops_before || !isatty(STDERR_FILENO))
		return;
	next_time = rdclock() + NSEC_PER_SEC;
	ops_before = ui_progress__ops;
	ui_progress__ops = &ops;
	signal(SIGPROF, progress__tick);
	setitimer(ITIMER_PROF, &(struct itimerval){ interval, interval }, NULL);
	atexit(progress__stop);
}
