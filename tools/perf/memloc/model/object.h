/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_OBJECT_H
#define __PERF_MEMLOC_OBJECT_H

#include <stdbool.h>
#include <linux/types.h>
#include "util/build-id.h"
#include "memloc/model/key.h"
#include "memloc/model/place.h"

struct backing;
struct map;
struct mapping;
struct strbuf;

enum object_kind {
	OBJECT_FILE,
	OBJECT_BINARY,
	OBJECT_HEAP,
	OBJECT_STACK,
	OBJECT_ANONYMOUS,
	OBJECT_SHARED_ANONYMOUS,
	OBJECT_POSIX_SHM,
	OBJECT_SYSV_SHM,
	OBJECT_MEMFD,
	OBJECT_HUGETLB,
	OBJECT_KERNEL,
	OBJECT_MANAGED_HEAP,
};

/* What tells an object from all others. */
enum object_identity {
	IDENTITY_EXACT,		/* device, inode and generation; or the kernel itself */
	IDENTITY_INODE,		/* device and inode, with no generation */
	IDENTITY_UNCERTAIN,	/* device and inode, where two objects can have the same */
	IDENTITY_BUILD_ID,	/* path and build id */
	IDENTITY_PATH,		/* path alone */
	IDENTITY_MAPPING,	/* nothing: each mapping is an object of its own */
	IDENTITY_PROCESS,	/* private memory of one address space */
};

/* How many of the program's allocations an anonymous object stands for. */
enum object_contents {
	CONTENTS_ONE,
	CONTENTS_UNSURE,	/* a later mapping is its neighbour, or else has taken its place */
	CONTENTS_MIXED,		/* an arena, a range that was used again, or merged mappings */
};

struct object_name {
	struct object_name	*next;
	char			text[];
};

/* Of the recorder's last reading of an object: the bytes that it probed, and those in memory. */
struct object_probes {
	u64 reading, probed, present;
};

/**
 * struct object - A file, a segment of shared memory, or a region of one process's memory.
 * @key: What it is found by, which depends on @identity.
 * @next: The object that was seen before this one.
 * @namesake: An earlier object with the same key, as when an inode number is reused.
 * @original: The first of the objects that forks have made of one region. Otherwise, itself.
 * @id: A number that counts from 1, and tells objects apart within one report.
 * @kind: What sort of memory it is.
 * @identity: How surely it is told from other objects.
 * @contents: For anonymous memory, whether it may hold several allocations.
 * @renewed: For anonymous memory, its region's @renewed at the first sample.
 * @label: What object__label() gives, if that is not its name.
 * @is_program: Whether it is the executable of some process.
 * @has_inode: Whether @maj, @min and @ino are known.
 * @rewritten: Whether another build has been written into the file, which ends this object.
 * @deleted: Whether the file had no name when it was last mapped.
 * @maj: The major number of the file's device.
 * @min: The minor number of that device.
 * @ino: The file's inode number.
 * @generation: The inode's generation, or 0 if it is unknown.
 * @build_id: The file's build id, whose size is 0 if it is unknown.
 * @start: The lowest position that was mapped. See object__offset().
 * @end: The position after the highest.
 * @map: perf's map for its symbols, if it has code.
 * @names: The names that it was mapped by, in the order seen. There is at least one.
 * @resident: The most bytes of it that one process had in memory, or 0 if that is unknown.
 * @probes: What @resident is made from.
 */
struct object {
	struct key		key;
	struct object		*next;
	struct object		*namesake;
	struct object		*original;
	u64			id;
	enum object_kind	kind;
	enum object_identity	identity;
	enum object_contents	contents;
	u64			renewed;
	char			*label;
	bool			is_program;
	bool			has_inode;
	bool			rewritten;
	bool			deleted;
	u32			maj, min;
	u64			ino;
	u64			generation;
	struct build_id		build_id;
	u64			start, end;
	struct map		*map;
	struct object_name	*names;
	u64			resident;
	struct object_probes	probes;
};

struct objects {
	struct hashmap	by_key;
	struct object	*all;
	u64		nr;
};

void objects__init(struct objects *objects);
void objects__exit(struct objects *objects);

/* Whether this is private memory with no file behind it. */
bool backing__is_anonymous(const struct backing *backing);

/* These return NULL only when memory runs out. @subvolume is 0 if it is unknown. */
struct object *objects__findnew_mapped(struct objects *objects, const struct mapping *mapping,
				       u64 subvolume);
/* @likely is NULL, or an object that saves the search if it is the one. */
struct object *objects__findnew_private(struct objects *objects, u64 space_id, const void *origin,
					const struct mapping *piece, const char *name,
					struct object *likely);
struct object *objects__findnew_kernel(struct objects *objects);

/* Another build has been written into this inode, so its next mapping is a new object. */
void objects__note_rewrite(struct objects *objects, u32 maj, u32 min, u64 ino);

/* For anonymous objects. */
int object__make_thread_stack(struct object *object);
int object__make_managed_heap(struct object *object, const char *name);
int object__note_contents(struct object *object, enum object_contents contents);

/*
 * Appends what names @object in other runs and builds too. Returns 0 or -ENOMEM.
 * Anonymous memory has only its size to go by.
 */
int object__lasting_name(const struct object *object, struct strbuf *name);

/* Its name for people. JSON and CSV have object__name(), as the kernel gives it. */
const char *object__label(const struct object *object);
const char *object__kind_name(const struct object *object);
const char *object__identity_name(const struct object *object);

static inline const char *object__name(const struct object *object)
{
	return object->names->text;
}

/* 0 if that is unknown, as for a NULL @object. */
static inline u64 object__size(const struct object *object)
{
	return object && object->end > object->start ? object->end - object->start : 0;
}

/* Whether one variable can stand for all of it. A heap holds much else. */
static inline bool object__has_one_use(const struct object *object)
{
	return object && object->kind != OBJECT_HEAP && object->contents != CONTENTS_MIXED;
}

static inline bool object__is_heap(const struct object *object)
{
	return object && (object->kind == OBJECT_HEAP || object->kind == OBJECT_ANONYMOUS ||
			  object->kind == OBJECT_MANAGED_HEAP);
}

/* A number for @object, which may be NULL, that is the same each time a report is made. */
static inline u64 object__number(const struct object *object)
{
	return object ? object->id : 0;
}

/* Likewise for a page or a line. Its copies in forked processes have the same. */
static inline u64 span_key__hash(const struct span_key *key)
{
	return key__mix(key__mix(0, key->object ? key->object->original->id : 0), key->position);
}

/* Likewise, but each copy has its own. */
static inline u64 span_key__hash_copy(const struct span_key *key)
{
	return key__mix(key__mix(span_key__hash(key), key->owner), key->bias);
}

/*
 * A position is a file offset, or in private memory an address: the start of a
 * stack is not known until the recording ends. Only then is this final.
 */
static inline u64 object__offset(const struct object *object, u64 position)
{
	return object->identity == IDENTITY_PROCESS ? position - object->start : position;
}

#endif /* __PERF_MEMLOC_OBJECT_H */
