// SPDX-License-Identifier: GPL-2.0
/* Progress on a plain terminal, where perf has none. */
#include <inttypes.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <linux/time64.h>
#include "ui/progress.h"
#include "util/time-utils.h"
#include "memloc/output/output.h"

#define CLEAR_LINE	"\r\033[K"

static u64 next_time;
static bool visible;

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

void progress__start(void)
{
	static struct ui_progress_ops ops = {
		.init = progress__init,
		.update = progress__update,
		.finish = progress__finish,
	};

	next_time = rdclock() + NSEC_PER_SEC;
	if (isatty(STDERR_FILENO))
		ui_progress__ops = &ops;
}
