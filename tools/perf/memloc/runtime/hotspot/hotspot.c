// SPDX-License-Identifier: GPL-2.0
/*
 * An object is read some milliseconds after its sample, when a collection may have put
 * another in its place. HotSpot counts each collection before it moves anything, so that
 * count serves as a sequence lock: a reading is confirmed if the count was the same before
 * the sample and after the reading.
 *
 * Other samples go by what their instruction's confirmed ones agree on. That also spares
 * most readings in hot code.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <linux/kernel.h>
#include <linux/perf_event.h>
#include "util/time-utils.h"
#include "util/util.h"
#include "memloc/code/insn.h"
#include "memloc/model/number_map.h"
#include "memloc/perfdata/runtime_fact.h"
#include "memloc/runtime/hotspot/code_blobs.h"
#include "memloc/runtime/hotspot/hotspot.h"
#include "memloc/runtime/hotspot/oops.h"
#include "memloc/runtime/hotspot/vm_structs.h"

/* An instruction is believed once so many readings agree, and none has ever differed. */
#define AGREEMENT	32
/* Then one of so many samples is read; as also after so many readings that found nothing. */
#define RECHECK		8
/* The tables are filled in while the library is loaded. The pauses between tries double. */
#define MAX_TRIES	6
/* A method that ran is not yet swept away and replaced after this long. */
#define MAX_DELAY_NS	NSEC_PER_SEC
#define MAX_INSN	15

#define OTHER_COLLECTOR \
	"Java's classes and fields are known only with the collectors G1, Parallel and Serial, which move no object while the program runs."
#define OTHER_JVM \
	"Java's methods, classes and fields are unknown: this JVM does not describe itself as the HotSpot of JDK 17 to 25 does."
#define NOT_READABLE \
	"Java's methods, classes and fields are unknown: the JVM's memory could not be read. That takes the right to trace it, as root has."

enum hotspot_state {
	NEEDS_TABLES,
	NEEDS_HEAP,
	READY,
	GIVEN_UP,
};

/**
 * struct site - An instruction that has had a sample.
 * @blob: The code that it is part of.
 * @op: Its memory operand, if it has one.
 * @seen: What the last confirmed reading found.
 * @declared: What the file says that it accesses.
 * @samples: Counts its samples.
 * @agreed: How many confirmed readings in a row have found @seen.
 * @misses: How many in a row have found nothing.
 * @varies: Two readings have found different classes or members.
 * @strays: It may reach more than one field, even where the objects' classes have it in common.
 */
struct site {
	struct code_blob	*blob;
	struct operand		op;
	struct java_access	seen;
	struct access_fact	declared;
	u32			samples, agreed, misses;
	bool			varies, strays;
};

/* A sample that waits for the end of its round. It has @found only if it @was_read. */
struct reading {
	struct site		*site;
	u64			time;
	struct java_access	found;
	bool			was_read, is_outside;
};

/**
 * struct hotspot - What is known of one JVM.
 * @jvm: Its memory and its tables.
 * @base: The address of libjvm.so.
 * @state: How far we are with it.
 * @tries: How often it was found unreadable.
 * @next_try: The round in which to try again.
 * @obstacle: Sentences on what cannot be had, or NULL.
 * @is_announced: The file has its heap, and @obstacle.
 * @counter: The address of its count of collections, or 0 if its objects move at any time.
 * @collections: That count, at the end of the last round.
 * @calm_rounds: How many rounds before that ended with the same.
 * @earliest: No sample of this round is older, by rdclock().
 * @sites: By address.
 * @readings: This round's samples.
 * @nr_readings: How many there are.
 * @allocated_readings: How many there is room for.
 */
struct hotspot {
	struct jvm		jvm;
	u64			base;
	enum hotspot_state	state;
	u64			tries, next_try;
	const char		*obstacle;
	bool			is_announced;
	u64			counter, collections, calm_rounds, earliest;
	struct hashmap		sites;
	struct reading		*readings;
	size_t			nr_readings, allocated_readings;
};

struct hotspot *hotspot__new(u32 pid, u64 base, struct strbuf *out, void *context, jvm_read_t read)
{
	struct hotspot *hotspot = calloc(1, sizeof(*hotspot));
	struct jvm *jvm;

	if (!hotspot)
		return NULL;
	jvm = &hotspot->jvm;
	jvm->read = read;
	jvm->context = context;
	jvm->pid = pid;
	jvm->out = out;
	jvm->round = 1;
	jvm->now = rdclock();
	number_map__init(&jvm->classes);
	number_map__init(&jvm->methods);
	number_map__init(&jvm->blobs);
	number_map__init(&hotspot->sites);
	hotspot->base = base;
	hotspot->earliest = jvm->now;
	return hotspot;
}

void hotspot__begin_file(struct hotspot *hotspot)
{
	hashmap__clear(&hotspot->sites);
	jvm__forget(&hotspot->jvm);
	hotspot->is_announced = false;
}

void hotspot__delete(struct hotspot *hotspot)
{
	hotspot__begin_file(hotspot);
	free(hotspot->readings);
	free(hotspot);
}

/* java.lang.Class is laid out once the heap, the code cache and all their settings are there. */
static void hotspot__find_heap(struct hotspot *hotspot)
{
	struct jvm *jvm = &hotspot->jvm;
	u64 heap, reserved, start;

	if (!jvm__get(jvm, 0, MIRROR_KLASS) || !jvm__read_flags(jvm))
		return;
	heap = jvm__get(jvm, 0, HEAP);
	reserved = heap + jvm__entry(jvm, HEAP_RESERVED);
	start = jvm__get(jvm, reserved, REGION_START);
	jvm->oop_base = jvm__get(jvm, 0, OOP_BASE);
	jvm->oop_shift = jvm__get(jvm, 0, OOP_SHIFT) % 32;
	jvm->klass_base = jvm__get(jvm, 0, KLASS_BASE);
	jvm->klass_shift = jvm__get(jvm, 0, KLASS_SHIFT) % 32;
	jvm__find_code_heaps(jvm);
	jvm->heap_end = start + jvm__get(jvm, reserved, REGION_WORDS) * sizeof(u64);
	jvm->heap_start = start;
	if (jvm->failed)
		return;

	hotspot->state = READY;
	if (jvm->flags[USE_G1] || jvm->flags[USE_PARALLEL] || jvm->flags[USE_SERIAL])
		hotspot->counter = heap + jvm__entry(jvm, HEAP_COLLECTIONS);
	else
		hotspot->obstacle = OTHER_COLLECTOR;
}

static void hotspot__attach(struct hotspot *hotspot)
{
	struct jvm *jvm = &hotspot->jvm;
	char magic;

	jvm->failed = false;
	if (hotspot->state == NEEDS_TABLES && jvm__read_tables(jvm, hotspot->base))
		hotspot->state = NEEDS_HEAP;
	if (hotspot->state == NEEDS_HEAP)
		hotspot__find_heap(hotspot);
	hotspot->next_try = jvm->round + (1 << hotspot->tries);
	if (hotspot->state == READY || (hotspot->state == NEEDS_HEAP && !jvm->failed) ||
	    ++hotspot->tries < MAX_TRIES)
		return;

	hotspot->state = GIVEN_UP;
	if (jvm__read_now(jvm, hotspot->base, &magic, sizeof(magic)))
		hotspot->obstacle = OTHER_JVM;
	else
		hotspot->obstacle = NOT_READABLE;
}

static void hotspot__announce(struct hotspot *hotspot)
{
	struct jvm *jvm = &hotspot->jvm;
	struct fact fact = { FACT_NO_CLASSES, jvm->pid, jvm->time, .bytes = hotspot->obstacle,
			     .nr_bytes = strlen(hotspot->obstacle ?: "") };

	hotspot->is_announced = true;
	if (fact.bytes)
		jvm__check(jvm, fact__write(&fact, jvm->out));
	if (hotspot->state == READY)
		jvm__check(jvm, managed_heap_fact__write(jvm->out, jvm->pid, jvm->time,
							 jvm->heap_start, jvm->heap_end,
							 "Java heap"));
}

static void site__declare(struct site *site, struct jvm *jvm, u64 class, u64 offset)
{
	if (site->declared.class == class && site->declared.offset == offset)
		return;
	site->declared.class = class;
	site->declared.offset = offset;
	jvm__declare(jvm, FACT_ACCESS, &site->declared, sizeof(site->declared), NULL);
}

static struct site *hotspot__new_site(struct hotspot *hotspot, u64 ip)
{
	struct jvm *jvm = &hotspot->jvm;
	struct code_blob *blob = jvm__blob(jvm, ip);
	struct site *site = blob ? jvm__alloc(jvm, sizeof(*site)) : NULL;
	const struct operand *op;
	struct machine_insn insn;
	u8 bytes[MAX_INSN];

	if (!site || hashmap__set(&hotspot->sites, ip, site, NULL, NULL))
		return NULL;
	/* The file may have something else for this address, so the first answer is written. */
	*site = (struct site){ .blob = blob, .declared = { ip, .offset = -1 },
			       .strays = !blob->method };
	if (jvm__read(jvm, ip, bytes, sizeof(bytes)) &&
	    insn__decode(&insn, bytes, sizeof(bytes), ip)) {
		op = insn__memory_operand(&insn, PERF_MEM_OP_STORE);
		if (op)
			site->op = *op;
	}
	code_blob__declare(blob, jvm, ip);
	return site;
}

static struct site *hotspot__site(struct hotspot *hotspot, u64 ip)
{
	struct jvm *jvm = &hotspot->jvm;
	struct site *old = NULL, *site = NULL;

	if (hashmap__find(&hotspot->sites, ip, &old) && witness__holds(&old->blob->witness, jvm))
		return old;
	/* While the recorder was held up, the method that ran may have made room for another. */
	if (jvm__code_heap(jvm, ip) && rdclock() - hotspot->earliest < MAX_DELAY_NS)
		site = hotspot__new_site(hotspot, ip);
	if (old && !site) {
		jvm__check(jvm,
			   jit_symbol_fact__write(jvm->out, jvm->pid, jvm->time, ip, ip + 1, ""));
		site__declare(old, jvm, 0, CLASSLESS_UNCONFIRMED);
		hashmap__delete(&hotspot->sites, ip, NULL, NULL);
	}
	return site;
}

static bool site__is_believed(const struct site *site)
{
	return site->agreed >= AGREEMENT && !site->varies;
}

int hotspot__sample(struct hotspot *hotspot, const struct hotspot_sample *sample)
{
	struct jvm *jvm = &hotspot->jvm;
	struct reading *reading;
	struct site *site;

	jvm->time = sample->time;
	if (hotspot->state < READY && jvm->round >= hotspot->next_try)
		hotspot__attach(hotspot);
	if (hotspot->state >= READY && !hotspot->is_announced)
		hotspot__announce(hotspot);
	site = hotspot->state == READY ? hotspot__site(hotspot, sample->ip) : NULL;
	if (!site || !sample->accesses)
		return jvm->error;

	if (realloc_array_as_needed(hotspot->readings, hotspot->allocated_readings,
				    hotspot->nr_readings, NULL))
		return -ENOMEM;
	reading = &hotspot->readings[hotspot->nr_readings++];
	*reading = (struct reading){
		.site = site,
		.time = sample->time,
		.is_outside = sample->addr && !sample->is_base && !jvm__in_heap(jvm, sample->addr),
	};
	if (!hotspot->calm_rounds || !sample->regs || !jvm__in_heap(jvm, sample->addr) ||
	    !site->op.mem_op || (site->op.mem_op & PERF_MEM_OP_PFETCH) ||
	    ((site__is_believed(site) || site->misses >= RECHECK) && ++site->samples % RECHECK))
		return jvm->error;
	reading->was_read = true;
	reading->found = jvm__find_object(jvm, sample->addr, sample->is_base, &site->op,
					  sample->regs);
	return jvm->error;
}

static void site__learn(struct site *site, const struct java_access *found)
{
	const struct java_member *old = site->seen.member, *new = found->member;

	site->misses = new ? 0 : site->misses + 1;
	site->agreed = new ? site->agreed + 1 : 0;
	if (!new)
		return;
	site->varies |= old && old != new;
	site->strays |= !found->is_fixed ||
			(old && (old->holder != new->holder ||
				 old->place.offset != new->place.offset));
	site->seen = *found;
}

static void reading__settle(const struct reading *reading, struct jvm *jvm, bool is_calm)
{
	struct site *site = reading->site;
	struct java_access answer = {};
	u64 class = 0, why_not = CLASSLESS_UNCONFIRMED;

	if (reading->is_outside) {
		why_not = site->op.reg == GPR_SP ? CLASSLESS_STACK : CLASSLESS_RUNTIME;
	} else if (site->op.mem_op & PERF_MEM_OP_PFETCH) {
		why_not = CLASSLESS_ALLOCATING;
	} else if (reading->was_read && is_calm) {
		answer = reading->found;
		site__learn(site, &answer);
	} else if (site__is_believed(site)) {
		answer = site->seen;
	} else if (site->seen.member && !site->strays && !site->misses) {
		/* Whatever the object was, it has the field of the class that declares that. */
		answer = site->seen;
		answer.class = answer.member->holder;
	}

	jvm->time = reading->time;
	if (answer.class)
		class = java_class__id(answer.class, jvm);
	site__declare(site, jvm, class, class ? answer.member->place.offset : why_not);
}

int hotspot__end_round(struct hotspot *hotspot)
{
	struct jvm *jvm = &hotspot->jvm;
	u32 count;

	if (hotspot->counter && jvm__read_now(jvm, hotspot->counter, &count, sizeof(count))) {
		/* The count starts at 0, and so would match a look that never was. */
		hotspot->calm_rounds = count + 1ULL == hotspot->collections ?
				       hotspot->calm_rounds + 1 : 0;
		hotspot->collections = count + 1ULL;
	} else {
		hotspot->calm_rounds = 0;
	}
	for (size_t i = 0; i < hotspot->nr_readings; i++)
		reading__settle(&hotspot->readings[i], jvm, hotspot->calm_rounds >= 2);
	hotspot->nr_readings = 0;

	if (jvm__is_full(jvm))
		hotspot__begin_file(hotspot);
	hotspot->earliest = jvm->now;
	jvm->now = rdclock();
	jvm->round++;
	return jvm->error;
}
