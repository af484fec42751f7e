// SPDX-License-Identifier: GPL-2.0
/* Finds out which binaries were rebuilt or renamed between two recordings. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/string.h>
#include "util/strbuf.h"
#include "util/util.h"
#include "memloc/diff/builds.h"
#include "memloc/names/binary.h"
#include "memloc/read/binaries.h"

/**
 * struct matching - A look through one recording's binaries for those that the other lacks.
 * @builds: The result.
 * @other: The other recording's binaries.
 * @id: The build that is being looked for.
 * @name: The file name of the binary that has that build.
 * @program: The name of a program that @other has neither by name nor by build.
 * @has_several: Whether there is more than one such name.
 */
struct matching {
	struct builds		*builds;
	struct binaries		*other;
	const struct build_id	*id;
	const char		*name, *program;
	bool			has_several;
};

static int is_build(struct dso *dso, const struct build_id *id, void *arg)
{
	struct matching *matching = arg;

	if (!id->size || id->size != matching->id->size ||
	    memcmp(id->data, matching->id->data, id->size))
		return 0;
	matching->name = dso__short_name(dso);
	return 1;
}

static int is_called(struct dso *dso, const struct build_id *id __maybe_unused, void *name)
{
	return !strcmp(dso__short_name(dso), name);
}

/* With no build id, it may have changed. */
static int is_other_build(struct dso *dso, const struct build_id *id, void *other)
{
	struct matching matching = { .id = id };

	return dso__has_symbols(dso) && !binaries__for_each(other, is_build, &matching);
}

static int builds__add_rename(struct builds *builds, const char *from, const char *to)
{
	if (realloc_array_as_needed(builds->renames, builds->allocated, builds->nr_renames, NULL))
		return -ENOMEM;
	builds->renames[builds->nr_renames++] = (struct rename){ from, to };
	return 0;
}

static int look_for_namesake(struct dso *dso, const struct build_id *id, void *arg)
{
	const char *name = dso__short_name(dso);
	struct matching *matching = arg;

	if (!dso__loaded(dso) || dso__kernel(dso) || binary__is_generated(dso) ||
	    binaries__for_each(matching->other, is_called, (void *)name))
		return 0;
	matching->id = id;
	if (binaries__for_each(matching->other, is_build, matching))
		return matching->builds ?
			       builds__add_rename(matching->builds, name, matching->name) :
			       0;
	/* One library that goes and another that comes need not be related. */
	if (*binary__name(dso) == '/' && !strstr(name, ".so")) {
		matching->has_several |= matching->program && strcmp(matching->program, name);
		matching->program = name;
	}
	return 0;
}

int builds__init(struct builds *builds, struct binaries *old, struct binaries *new)
{
	struct matching gone = { .builds = builds, .other = new }, come = { .other = old };
	int err;

	/* A rebuild leaves each recording with a binary that the other lacks. */
	*builds = (struct builds){
		.rebuilt = binaries__for_each(old, is_other_build, new) &&
			   binaries__for_each(new, is_other_build, old),
	};
	err = binaries__for_each(old, look_for_namesake, &gone) ?:
	      binaries__for_each(new, look_for_namesake, &come);
	if (err || !gone.program || !come.program || gone.has_several || come.has_several)
		return err;
	return builds__add_rename(builds, gone.program, come.program);
}

void builds__exit(struct builds *builds)
{
	free(builds->renames);
}

/* A file's name stands in "[unknown in FILE]" and in "FILE+0x1f0". */
static const struct rename *builds__rename_at(const struct builds *builds, const char *word)
{
	for (size_t i = 0; i < builds->nr_renames; i++) {
		const struct rename *rename = &builds->renames[i];
		size_t length = strlen(rename->from);

		if (!strncmp(word, rename->from, length) &&
		    (word[length] == ']' || strstarts(word + length, "+0x")))
			return rename;
	}
	return NULL;
}

char *builds__new_name(const struct builds *builds, const char *name)
{
	struct strbuf result = STRBUF_INIT;
	int err = strbuf_addstr(&result, "");

	for (const char *rest = name; *rest && !err;) {
		const struct rename *rename = rest == name || rest[-1] == ' ' ?
					      builds__rename_at(builds, rest) : NULL;

		err = rename ? strbuf_addstr(&result, rename->to) : strbuf_addch(&result, *rest);
		rest += rename ? strlen(rename->from) : 1;
	}
	if (!err)
		return strbuf_detach(&result, NULL);
	strbuf_release(&result);
	return NULL;
}
