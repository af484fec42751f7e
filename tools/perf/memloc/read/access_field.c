// SPDX-License-Identifier: GPL-2.0
/* Which instruction made a sample's access depends on what took the sample. */
#include "util/evsel.h"
#include "util/sample.h"
#include "memloc/model/locator.h"
#include "memloc/read/access_field.h"
#include "memloc/read/recording.h"
#include "memloc/types/declared.h"
#include "memloc/types/typer.h"

enum culprit {
	CULPRIT_UNKNOWN,
	CULPRIT_AT_IP,
	CULPRIT_BEFORE_IP,
};

static enum culprit access__culprit(const struct access *access)
{
	const struct source *source = access->source;

	if (source->kind != SOURCE_TIMER) {
		if (source__is_precise(source))
			return CULPRIT_AT_IP;
		/* An ordinary counter skids by any number of instructions. */
		return source->kind == SOURCE_OTHER ? CULPRIT_UNKNOWN : CULPRIT_BEFORE_IP;
	}
	/* In a page fault the address is the program's, and the IP the kernel's. */
	if (access->in_kernel)
		return CULPRIT_UNKNOWN;
	/* Our sampler moves the IP back to the stalled instruction. A bare timer cannot. */
	if (access->how)
		return access->ops ? CULPRIT_AT_IP : CULPRIT_UNKNOWN;
	return CULPRIT_BEFORE_IP;
}

void access__find_field(struct access *access, const struct perf_sample *sample,
			const struct recording *recording, struct locator *locator)
{
	enum culprit culprit = access__culprit(access);
	struct typer_query query = {
		.code = culprit ? access->code : (struct instruction){},
		.is_after = culprit == CULPRIT_BEFORE_IP,
		.is_store = access->ops == ACCESS_STORE,
		.addr = access->addr,
		.place = &access->place,
		.block = access->addr && access->block.site ? &access->block : NULL,
	};
	const struct field *field = NULL;

	if (!access->addr && (!culprit || access->source->kind != SOURCE_TIMER))
		return;
	/* The fetch of an instruction can fault too. */
	if (access->addr == sample->ip)
		field = field__untyped(UNTYPED_NO_ACCESS);
	else if (culprit == CULPRIT_AT_IP && recording->declared->accesses.sz)
		field = declared_types__field(recording->declared,
					      spaces__find(&locator->regions.vmas, sample->pid),
					      sample->ip);
	field = field ?: typer__field(recording->typer, &query);
	if (!culprit && !field->type)
		field = field__untyped(access->source->kind == SOURCE_TIMER && access->in_kernel ?
				       UNTYPED_PAGE_FAULT : UNTYPED_NO_ACCESS);
	if (access->addr || field->untyped != UNTYPED_NO_ACCESS)
		access->field = field;
}
