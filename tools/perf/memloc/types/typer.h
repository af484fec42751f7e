/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_TYPER_H
#define __PERF_MEMLOC_TYPER_H

/* Gives samples their type and field. */

#include "memloc/model/place.h"
#include "memloc/types/field.h"

struct alloc_site;
struct block;
struct machine;
struct pointer_name;
struct typer;

/**
 * struct typer_query - What a sample says that bears on its type.
 * @code: Where the thread was.
 * @is_after: The access was made by the instruction before @code.
 * @is_store: It was a store, which matters if the instruction has two memory operands.
 * @addr: The data address, or 0.
 * @place: Where @addr lies.
 * @block: The heap block that held @addr, or NULL.
 */
struct typer_query {
	struct instruction	code;
	bool			is_after, is_store;
	u64			addr;
	const struct place	*place;
	const struct block	*block;
};

/* Sentences for the user about samples that have no type, or may lack one. */
typedef void (*typer_note_t)(const char *sentences, void *arg);

#ifdef HAVE_LIBDW_SUPPORT
struct typer *typer__new(struct machine *machine);
/* This ends the life of its fields and types. */
void typer__delete(struct typer *typer);
/* Never NULL. If the field has no type, it says why. */
const struct field *typer__field(struct typer *typer, const struct typer_query *query);
/*
 * What the program calls the pointer that @code accesses memory through, or NULL.
 * @site is where that memory was allocated, or NULL.
 */
const struct pointer_name *typer__pointer(struct typer *typer, struct instruction code,
					  bool is_store, const struct alloc_site *site);
/* After the last sample: sets the @alongside of all fields. */
void typer__finish(struct typer *typer);
/* Tells of each binary whose debug info is damaged, or is missing for at @least so many samples. */
void typer__notes(const struct typer *typer, u64 least, typer_note_t note, void *arg);
#else
static inline struct typer *typer__new(struct machine *machine)
{
	return (struct typer *)machine;
}

static inline void typer__delete(struct typer *typer __maybe_unused)
{
}

static inline const struct field *typer__field(struct typer *typer __maybe_unused,
					       const struct typer_query *query __maybe_unused)
{
	return field__untyped(UNTYPED_NO_DEBUG_INFO);
}

static inline const struct pointer_name *
typer__pointer(struct typer *typer __maybe_unused, struct instruction code __maybe_unused,
	       bool is_store __maybe_unused, const struct alloc_site *site __maybe_unused)
{
	return NULL;
}

static inline void typer__finish(struct typer *typer __maybe_unused)
{
}

static inline void typer__notes(const struct typer *typer __maybe_unused,
				u64 least __maybe_unused, typer_note_t note, void *arg)
{
	note("Types need libdw. Install libdw-dev or elfutils-devel, and build perf again.", arg);
}
#endif

#endif /* __PERF_MEMLOC_TYPER_H */
