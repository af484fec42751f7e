// SPDX-License-Identifier: GPL-2.0
/* What the views say about types and fields. */
#include <errno.h>
#include <stdlib.h>
#include "memloc/types/declared.h"
#include "memloc/types/typer.h"
#include "memloc/views/describe_field.h"
#include "memloc/views/missing_names.h"

/* A binary without debug info is worth a note from this share of the samples on. */
#define NOTE_PERCENT	2

void describe_field(struct value *out, const struct field *field)
{
	value__text(out, "type", field && field->type ? type__name(field->type) : NULL);
	value__text(out, "field", field ? field->path : NULL);
	value__text(out, "via", field ? field__name(field->via) : NULL);
	value__text(out, "field_name", field__name(field));
}

int field_counts__add(struct field_counts *fields, struct rows *rows, const struct access *access)
{
	if (!access->field || !access->field->type)
		return 0;
	return rows__count_member(rows, fields, access->field, access) ? 0 : -ENOMEM;
}

void field_counts__describe(const struct field_counts *fields, struct value *out)
{
	struct field_count *sorted = value__require(out, set__by_samples(fields));
	struct value *list;

	if (!sorted)
		return;
	describe_field(out, sorted->member.samples ? sorted->key : NULL);
	list = value__list(out, "fields");
	value__known_if(list, sorted->member.samples);
	for (struct field_count *count = sorted; count->member.samples; count++)
		value__text(list, NULL, field__brief(count->key));
	free(sorted);
}

void describe_label(struct value *out, const struct field *field, const char *name)
{
	value__text(out, "reason", untyped__key(field->untyped));
	if (field->untyped)
		value__textf(out, "label", "[unknown: %s]", untyped__phrase(field->untyped));
	else
		value__text(out, "label", name);
}

static void add_note(const char *sentences, void *notes)
{
	note_once(notes, sentences);
}

void note_debug_info(const struct recording *recording, struct value *notes)
{
	u64 total = 0;

	recording__for_each_source(source, recording)
		total += source->with_address + source->stalls;
	note_once(notes, recording->declared->obstacle);
	typer__notes(recording->typer, total * NOTE_PERCENT / 100, add_note, notes);
}
