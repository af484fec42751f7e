// SPDX-License-Identifier: GPL-2.0
/*
 * Decides which call stacks are one site.
 *
 * The innermost frame alone would put all of a program under operator new, and whole
 * stacks would scatter one tree's nodes over thousands of rows. So a site is the
 * user's own line, with what it calls and where the library allocates, and with its
 * caller in case that line is a wrapper whose name does not say so.
 */
#include <errno.h>
#include <stdlib.h>
#include <linux/bits.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/dso.h"
#include "util/map.h"
#include "util/strbuf.h"
#include "util/symbol.h"
#include "memloc/names/alloc_site.h"
#include "memloc/names/allocator.h"
#include "memloc/names/intern.h"
#include "memloc/names/shorten.h"
#include "memloc/names/symbols.h"

#define MAX_STEPS	256
/* A function of no more bytes than this may do little else than allocate. */
#define WRAPPER_BYTES	128
/* One of more bytes than this does not just pass the request on. */
#define ALLOCATOR_BYTES	512
#define MAX_COLLISIONS	64

/* One frame of a stack, inlined or not, and the call that it is part of. */
struct step {
	const struct frame	*frame;
	struct instruction	call;
};

struct path {
	struct step	steps[MAX_STEPS];
	size_t		nr;
};

static void path__init(struct path *path, const struct instruction *calls, size_t nr_calls)
{
	/* Generated code, or code whose mapping was not recorded. */
	static const struct frame unknown = {
		.name = "[unknown code]", .label = "[unknown code]", .library = true,
	};
	static const struct frames nowhere = { .nr = 1, .frame = &unknown };

	path->nr = 0;
	for (size_t i = 0; i < (nr_calls ?: 1); i++) {
		struct instruction call = nr_calls ? calls[i] : (struct instruction){};
		const struct frames *frames = call.map ? instruction__frames(call) : &nowhere;

		for (size_t j = 0; j < frames->nr && path->nr < MAX_STEPS; j++)
			path->steps[path->nr++] = (struct step){ &frames->frame[j], call };
	}
}

/* Calls on one line are one, as after unrolling. Without lines, each call is its own. */
static u64 frame__hash(const struct frame *frame)
{
	if (!frame)
		return 0;
	if (!frame->source)
		return (unsigned long)frame;
	return key__mix(key__mix(frame->line, (unsigned long)frame->file),
			(unsigned long)frame->function);
}

static u64 step__function_size(const struct step *step)
{
	const struct symbol *symbol = instruction__function(step->call);

	return symbol ? symbol->end - symbol->start : 0;
}

static bool step__is_pool(const struct step *step)
{
	const struct frame *frame = step->frame;

	return is_pool_name(frame->function) ||
	       (is_allocator_name(frame->function) && !frame->library && !frame->inlined &&
		step__function_size(step) > ALLOCATOR_BYTES);
}

/* Returns the index of the user's own line, or of the nearest thing to it. */
static size_t path__find_own(const struct path *path, bool *is_pool)
{
	size_t fallback = path->nr;

	for (size_t i = 0; i < path->nr; i++) {
		const struct frame *frame = path->steps[i].frame;

		/* Its ALLOCATE makes one named array, whatever the procedure is called. */
		if (frame__is_fortran(frame) && frame__is_users(frame)) {
			*is_pool = false;
			return i;
		}
		*is_pool = step__is_pool(&path->steps[i]);
		if (*is_pool)
			return i;
		if (is_wrapper_name(frame->function))
			continue;
		/* One macro has made this function and its caller. */
		if (i + 1 < path->nr && path->steps[i + 1].frame->is_helper &&
		    path->steps[i + 1].frame->source == frame->source)
			continue;
		if (frame__is_users(frame))
			return i;
		/* A helper of the user's is nearer to their line than any library is. */
		if (fallback == path->nr ||
		    (!frame->library && path->steps[fallback].frame->library))
			fallback = i;
	}
	return min(fallback, path->nr - 1);
}

static bool step__may_wrap(const struct step *step)
{
	u64 size = step__function_size(step);

	return step->frame->inlined || (size && size <= WRAPPER_BYTES);
}

static void site__find_callers(struct alloc_site *site, const struct path *path, size_t own)
{
	const struct step *last = &path->steps[own];

	for (const struct step *step = last + 1; step < path->steps + path->nr; step++) {
		const struct frame *frame = step->frame;

		/* A function that calls itself is one caller, however deep. */
		if (frame == last->frame ||
		    (frame->function && frame->function == last->frame->function))
			continue;
		/* Nameless code that an allocation function calls is a pool behind it. */
		if (!site->own->function && is_wrapper_name(frame->function))
			break;
		if ((frame->library && !site->own->library) || site->nr_callers == SITE_MAX_CALLERS)
			break;
		site->callers[site->nr_callers++] = frame;
		if (!step__may_wrap(step))
			break;
		last = step;
	}
}

static void site__describe(struct alloc_site *site, const struct path *path)
{
	size_t own = path__find_own(path, &site->is_pool), nr_inner = 0;
	u64 inner = 0, callers = 0;

	site->own = path->steps[own].frame;
	site->own_call = path->steps[own].call;
	if (own && !strstarts(path->steps[own - 1].frame->label, "operator new"))
		site->callee = path->steps[own - 1].frame;

	/* These tell a hash table's nodes from its buckets. The first may be a nameless wrapper. */
	for (size_t i = 0; i < own && nr_inner < 2; i++) {
		const struct frame *frame = path->steps[i].frame;

		if (is_wrapper_name(frame->function))
			continue;
		site->inner = site->inner ?: frame;
		inner = key__mix(inner, frame__hash(frame));
		nr_inner++;
	}
	if (!site->is_pool)
		site__find_callers(site, path, own);
	for (size_t i = 0; i < site->nr_callers; i++)
		callers = key__mix(callers, frame__hash(site->callers[i]));

	site->label_key = *KEY((unsigned long)site->own->source, (unsigned long)site->own->label,
			       site->callee ? (unsigned long)site->callee->label : 0);
	site->key = *KEY(frame__hash(site->own), site->label_key.word[2], inner, callers);
}

static int frame__name(const struct frame *frame, const char *before, struct strbuf *to)
{
	return strbuf_addf(to, "%s%s%s%s", before, frame->source ?: "", frame->source ? " " : "",
			   frame->label);
}

static int site__make_label(struct alloc_site *site)
{
	struct strbuf label = STRBUF_INIT;
	int err = frame__name(site->own, "", &label);

	if (!err && site->callee)
		err = strbuf_addf(&label, NAME_CALLS "%s", site->callee->label);
	site->base_length = label.len;
	if (!err && site->telling_caller)
		err = frame__name(site->callers[site->telling_caller - 1], ", from ", &label);
	if (err) {
		strbuf_release(&label);
		return err;
	}
	free(site->label);
	site->label = strbuf_detach(&label, NULL);
	return 0;
}

static struct alloc_site *alloc_sites__add(struct alloc_sites *sites, const struct alloc_site *like)
{
	struct alloc_site *site = memdup(like, sizeof(*like));

	if (!site)
		return NULL;
	site->next = sites->all;
	sites->all = site;
	if (site__make_label(site) || hashmap__add(&sites->by_key, &site->key, site))
		return NULL;
	return site;
}

static size_t common_calls(const struct alloc_site *site, const struct instruction *calls,
			   size_t nr_calls)
{
	size_t nr = 0;

	while (nr < site->nr_common_calls && nr < nr_calls &&
	       calls[nr].addr == site->calls[nr].addr)
		nr++;
	return nr;
}

int alloc_site__set_calls(struct alloc_site *site, const struct instruction *calls, size_t nr)
{
	free(site->calls);
	site->calls = nr ? memdup(calls, nr * sizeof(*calls)) : NULL;
	site->nr_calls = site->calls ? nr : 0;
	site->nr_common_calls = min(site->nr_common_calls, site->nr_calls);
	return site->nr_calls == nr ? 0 : -ENOMEM;
}

struct alloc_site *alloc_sites__findnew(struct alloc_sites *sites, const struct instruction *calls,
					size_t nr_calls)
{
	struct alloc_site like = {}, *site;
	struct path path;

	path__init(&path, calls, nr_calls);
	site__describe(&like, &path);
	site = key_map__find(&sites->by_key, &like.key);
	if (site) {
		site->nr_common_calls = common_calls(site, calls, nr_calls);
		return site;
	}
	like.nr_common_calls = nr_calls;
	site = alloc_sites__add(sites, &like);
	return site && !alloc_site__set_calls(site, calls, nr_calls) ? site : NULL;
}

/* Has the label of @site name the first of its callers that @other does not have. */
static int site__tell_from(struct alloc_site *site, const struct alloc_site *other)
{
	size_t i = 0;

	while (i < site->nr_callers && i < other->nr_callers &&
	       frame__hash(site->callers[i]) == frame__hash(other->callers[i]))
		i++;
	if (i == site->nr_callers || i < site->telling_caller)
		return 0;
	site->telling_caller = i + 1;
	return site__make_label(site);
}

int alloc_sites__show(struct alloc_sites *sites, struct alloc_site *site, bool sampled)
{
	int err, nr = 0;

	if (site->is_shown)
		return 0;
	site->is_shown = true;
	err = hashmap__set(&sites->by_label, &site->label_key, site, NULL, &site->namesake);
	for (struct alloc_site *other = site->namesake; !err && other && nr++ < MAX_COLLISIONS;
	     other = other->namesake)
		err = site__tell_from(site, other) ?: sampled ? site__tell_from(other, site) : 0;
	return err;
}

/* What the call at @depth is for: "nodes", or else its line or its address. */
static const char *site__call_name(const struct alloc_site *site, size_t depth)
{
	struct instruction call = depth < site->nr_calls ? site->calls[depth] :
							   (struct instruction){};
	const struct frames *frames = call.map ? instruction__frames(call) : NULL;
	const struct frame *frame = frames ? frames->frame : NULL;

	if (!frame)
		return NULL;
	while (frame < frames__outermost(frames) && is_wrapper_name(frame->function))
		frame++;
	if (frame->library && strstr(frame->label, "_bucket"))
		return "buckets";
	if (frame->library && strstr(frame->label, "_node"))
		return "nodes";
	return frame->source ?: internf("%s+%#llx", dso__short_name(map__dso(call.map)),
					(unsigned long long)call.addr);
}

int alloc_sites__tell_apart(const struct alloc_sites *sites, const struct alloc_site *site,
			    struct strbuf *to)
{
	const struct alloc_site *other = key_map__find(&sites->by_label, &site->label_key);
	size_t most = min_t(size_t, site->nr_calls, 64), depth;
	u64 depths = 0;
	int err = 0;

	for (int nr = 0; other && nr < MAX_COLLISIONS; other = other->namesake, nr++) {
		if (other == site || strcmp(other->label, site->label))
			continue;
		for (depth = 0; depth < most &&
		     site__call_name(site, depth) == site__call_name(other, depth); depth++)
			;
		depths |= depth < most && site__call_name(site, depth) ? BIT_ULL(depth) : 0;
	}
	for (; depths && !err; depths &= depths - 1)
		err = strbuf_addf(to, " (%s)", site__call_name(site, __builtin_ctzll(depths)));
	return err;
}

static bool frame__is_called(const struct frame *frame, const char *name)
{
	return frame && (!strcmp(frame->label, name) || !strcmp(frame->source ?: "", name) ||
			 !strcmp(frame->function ?: "", name));
}

/* Whether @name is what frame__name() would make. */
static bool frame__has_name(const struct frame *frame, const char *name)
{
	size_t length = frame->source ? strlen(frame->source) : 0;

	if (length && (strncmp(name, frame->source, length) || name[length++] != ' '))
		return false;
	return !strcmp(name + length, frame->label);
}

bool alloc_site__is_called(const struct alloc_site *site, const char *name)
{
	size_t length = site->base_length;
	const char *rest = strncmp(name, site->label, length) ? NULL : name + length;

	if (!*name)
		return false;
	if ((rest && !*rest) || frame__is_called(site->own, name) ||
	    frame__has_name(site->own, name) || frame__is_called(site->callee, name))
		return true;
	for (size_t i = 0; i < site->nr_callers; i++) {
		if (frame__is_called(site->callers[i], name) ||
		    (rest && strstarts(rest, ", from ") &&
		     frame__has_name(site->callers[i], rest + strlen(", from "))))
			return true;
	}
	return false;
}

int alloc_site__lasting_name(const struct alloc_site *site, struct strbuf *name)
{
	int err = 0;

	for (size_t i = site->nr_callers; i-- && !err;)
		err = strbuf_addf(name, "%s > ", site->callers[i]->label);
	err = err ?: strbuf_addstr(name, site->own->label);
	if (!err && site->callee)
		err = strbuf_addf(name, " > %s", site->callee->label);
	if (!err && site->inner && site->inner != site->callee)
		err = strbuf_addf(name, " > %s", site->inner->label);
	return err ?: strbuf_addf(name, " %s", site->own->source ?: "");
}

void alloc_sites__init(struct alloc_sites *sites)
{
	key_map__init(&sites->by_key);
	key_map__init(&sites->by_label);
	sites->all = NULL;
}

void alloc_sites__exit(struct alloc_sites *sites)
{
	while (sites->all) {
		struct alloc_site *site = sites->all;

		sites->all = site->next;
		free(site->label);
		free(site->calls);
		free(site);
	}
	hashmap__clear(&sites->by_key);
	hashmap__clear(&sites->by_label);
}
