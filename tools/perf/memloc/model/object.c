// SPDX-License-Identifier: GPL-2.0
/* Decides which mappings are of one object, and what kind of object that is. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include <linux/zalloc.h>
#include "util/map.h"
#include "util/strbuf.h"
#include "memloc/model/object.h"
#include "memloc/model/space.h"

#define DELETED " (deleted)"

/* The first word of a key. */
enum {
	KEYED_BY_INODE,
	KEYED_BY_SYSV_ID,	/* is the inode number too, and can equal a memfd's */
	KEYED_BY_SUBVOLUME,
	KEYED_BY_INODE_AND_PATH,
	KEYED_BY_NAME,
	KEYED_BY_SERIAL,
	KEYED_BY_SPACE,
	KEYED_KERNEL,
};

void objects__init(struct objects *objects)
{
	memset(objects, 0, sizeof(*objects));
	key_map__init(&objects->by_key);
}

void objects__exit(struct objects *objects)
{
	while (objects->all) {
		struct object *object = objects->all;

		while (object->names) {
			struct object_name *name = object->names;

			object->names = name->next;
			free(name);
		}
		objects->all = object->next;
		map__put(object->map);
		free(object->label);
		free(object);
	}
	hashmap__clear(&objects->by_key);
}

static bool is_deleted(const char *name)
{
	size_t len = strlen(name);

	return len > strlen(DELETED) && !strcmp(name + len - strlen(DELETED), DELETED);
}

static size_t path_length(const char *name)
{
	return strlen(name) - (is_deleted(name) ? strlen(DELETED) : 0);
}

static bool is_path(const char *path, const char *name)
{
	return strlen(path) == path_length(name) && strstarts(name, path);
}

static struct object *object__add_name(struct object *object, const char *name)
{
	/* Bounds the search for a file with very many links. */
	const int max_names = 16;
	struct object_name **link = &object->names;

	for (int i = 0; *link; link = &(*link)->next) {
		if (is_path((*link)->text, name) || ++i == max_names)
			return object;
	}
	*link = calloc(1, sizeof(**link) + path_length(name) + 1);
	if (!*link)
		return NULL;
	memcpy((*link)->text, name, path_length(name));
	return object;
}

static struct object *objects__add(struct objects *objects, const struct key *key,
				   const char *name, enum object_kind kind,
				   enum object_identity identity)
{
	struct object *object = calloc(1, sizeof(*object));

	if (!object)
		return NULL;
	object->key = *key;
	object->next = objects->all;
	objects->all = object;
	object->original = object;
	object->id = ++objects->nr;
	object->kind = kind;
	object->identity = identity;
	object->start = UINT64_MAX;
	if (hashmap__set(&objects->by_key, &object->key, object, NULL, &object->namesake))
		return NULL;
	return object__add_name(object, name);
}

static void object__cover(struct object *object, const struct mapping *mapping)
{
	object->start = min(object->start, mapping->pgoff);
	object->end = max(object->end, mapping__offset(mapping, mapping->end));
}

bool backing__is_anonymous(const struct backing *backing)
{
	const char *name = backing->name;

	if (!strcmp(name, "/dev/zero"))
		return !(backing->flags & MAP_SHARED);
	/* perf names a running process's hugetlbfs files //anon, but keeps their inode. */
	if (backing->ino || backing->maj || backing->min)
		return false;
	return !strcmp(name, "//anon") || !strcmp(name, "[heap]") || strstarts(name, "[stack") ||
	       strstarts(name, "[anon:") || !*name;
}

static bool backing__is_sysv(const struct backing *backing)
{
	return strstarts(backing->name, "/SYSV") && path_length(backing->name) == 13 &&
	       !backing->maj;
}

static enum object_kind backing__kind(const struct backing *backing)
{
	const char *name = backing->name;

	if ((backing->flags & MAP_HUGETLB) || is_path("/anon_hugepage", name))
		return OBJECT_HUGETLB;
	if (backing__is_sysv(backing))
		return OBJECT_SYSV_SHM;
	if (is_path("/dev/zero", name) || strstarts(name, "[anon_shmem:"))
		return OBJECT_SHARED_ANONYMOUS;
	if (strstarts(name, "/memfd:") && is_deleted(name))
		return OBJECT_MEMFD;
	if (strstarts(name, "/dev/shm/"))
		return OBJECT_POSIX_SHM;
	if (name[0] == '[' || strstarts(name, "anon_inode:"))
		return OBJECT_KERNEL;
	return OBJECT_FILE;
}

static enum object_identity backing__inode_identity(const struct backing *backing)
{
	/* Equal in two IPC namespaces, whatever the generation. */
	if (backing__is_sysv(backing) && (backing->flags & MAP_HUGETLB))
		return IDENTITY_UNCERTAIN;
	/* A driver may give each user of its device other memory. */
	if (strstarts(backing->name, "/dev/") && backing__kind(backing) == OBJECT_FILE)
		return IDENTITY_UNCERTAIN;
	if (backing->generation)
		return IDENTITY_EXACT;
	/* These lie in one tmpfs of the kernel's, which counts its inodes up. */
	if (backing__kind(backing) == OBJECT_SHARED_ANONYMOUS ||
	    backing__kind(backing) == OBJECT_MEMFD)
		return IDENTITY_INODE;
	/* Such as overlayfs, where a copy-up changes the pages and keeps the inode. */
	return backing->maj ? IDENTITY_INODE : IDENTITY_UNCERTAIN;
}

/* Whether a record with the device and inode number of @object is about that file. */
static bool object__has_inode_of(const struct object *object, const struct backing *backing)
{
	if (object->rewritten)
		return false;
	if (object->generation && backing->generation)
		return object->generation == backing->generation;
	/* The name holds the segment's key. */
	if (backing__is_sysv(backing))
		return is_path(object__name(object), backing->name);
	/* A file that was deleted does not come back; its inode number does. */
	return !object->deleted || is_deleted(backing->name);
}

static u64 path_hash(const char *name)
{
	size_t length = path_length(name);
	u64 hash = 0;

	for (size_t i = 0; i < length; i++)
		hash = key__mix(hash, name[i]);
	return hash;
}

static struct object *objects__findnew_inode(struct objects *objects,
					     const struct backing *backing, u64 subvolume)
{
	struct key *key = KEY(backing__is_sysv(backing) ? KEYED_BY_SYSV_ID : KEYED_BY_INODE,
			      (u64)backing->maj << 32 | backing->min, backing->ino);
	enum object_identity identity = backing__inode_identity(backing);
	struct object *object;

	if (subvolume) {
		key->word[0] = KEYED_BY_SUBVOLUME;
		key->word[3] = subvolume;
	} else if (backing__may_be_in_subvolume(backing) && backing__kind(backing) == OBJECT_FILE) {
		/* Another path may be a hard link or a snapshot. Apart, no sharing is made up. */
		key->word[0] = KEYED_BY_INODE_AND_PATH;
		key->word[3] = path_hash(backing->name);
		identity = IDENTITY_UNCERTAIN;
	}
	object = key_map__find(&objects->by_key, key);

	/* Two files have one number at a time only in two IPC namespaces. */
	while (object && !object__has_inode_of(object, backing))
		object = backing__is_sysv(backing) ? object->namesake : NULL;

	if (!object)
		object = objects__add(objects, key, backing->name, backing__kind(backing),
				      identity);
	if (!object)
		return NULL;

	object->has_inode = true;
	object->maj = backing->maj;
	object->min = backing->min;
	object->ino = backing->ino;
	if (backing->generation && !object->generation) {
		object->generation = backing->generation;
		object->identity = identity;
	}
	/* That is a link, or a later file that has taken the number. */
	if (object->identity == IDENTITY_INODE && backing->maj &&
	    !is_path(object__name(object), backing->name))
		object->identity = IDENTITY_UNCERTAIN;
	return object__add_name(object, backing->name);
}

static struct object *objects__findnew_path(struct objects *objects, const struct backing *backing)
{
	const struct build_id *build_id = &backing->build_id;
	enum object_identity identity = build_id->size ? IDENTITY_BUILD_ID : IDENTITY_PATH;
	struct key key = { { KEYED_BY_NAME, path_hash(backing->name) } };
	struct object *object;

	for (size_t i = 0; i < build_id->size; i++)
		key.word[2] = key__mix(key.word[2] + 1, build_id->data[i]);

	object = key_map__find(&objects->by_key, &key);
	if (object && is_path(object__name(object), backing->name))
		return object;
	if (backing__kind(backing) == OBJECT_KERNEL)
		identity = IDENTITY_EXACT;
	return objects__add(objects, &key, backing->name, backing__kind(backing), identity);
}

struct object *objects__findnew_mapped(struct objects *objects, const struct mapping *mapping,
				       u64 subvolume)
{
	const struct backing *backing = mapping->backing;
	/* All of these have one inode. */
	bool anon_inode = strstarts(backing->name, "anon_inode:");
	struct object *object;

	if (!anon_inode && (backing->ino || backing->maj || backing->min))
		object = objects__findnew_inode(objects, backing, subvolume);
	else if (!anon_inode && (backing->build_id.size || !is_deleted(backing->name)))
		object = objects__findnew_path(objects, backing);
	else
		object = objects__add(objects, KEY(KEYED_BY_SERIAL, objects->nr), backing->name,
				      backing__kind(backing), IDENTITY_MAPPING);
	if (!object)
		return NULL;

	if (object->kind == OBJECT_FILE && (backing->prot & PROT_EXEC))
		object->kind = OBJECT_BINARY;
	/* Only the kernel's records have the flag. */
	if (backing->flags & MAP_HUGETLB)
		object->kind = OBJECT_HUGETLB;
	if (backing->build_id.size)
		object->build_id = backing->build_id;
	object->deleted = is_deleted(backing->name);
	object__cover(object, mapping);
	return object;
}

struct object *objects__findnew_private(struct objects *objects, u64 space_id, const void *origin,
					const struct mapping *piece, const char *name,
					struct object *likely)
{
	const struct key *key = KEY(KEYED_BY_SPACE, space_id, (uintptr_t)origin);
	struct object *object = likely && key__same_bytes(&likely->key, key, sizeof(*key)) ?
				likely : key_map__find(&objects->by_key, key);
	enum object_kind kind = OBJECT_ANONYMOUS;
	char unnamed[32];

	if (!object) {
		if (!strcmp(name, "[heap]")) {
			kind = OBJECT_HEAP;
		} else if (strstarts(name, "[stack")) {
			kind = OBJECT_STACK;
		} else if (name[0] != '[') {
			snprintf(unnamed, sizeof(unnamed), "anon@%#" PRIx64, piece->start);
			name = unnamed;
		}
		object = objects__add(objects, key, name, kind, IDENTITY_PROCESS);
	}
	if (object)
		object__cover(object, piece);
	return object;
}

struct object *objects__findnew_kernel(struct objects *objects)
{
	return key_map__find(&objects->by_key, KEY(KEYED_KERNEL)) ?:
	       objects__add(objects, KEY(KEYED_KERNEL), "[kernel]", OBJECT_KERNEL, IDENTITY_EXACT);
}

void objects__note_rewrite(struct objects *objects, u32 maj, u32 min, u64 ino)
{
	for (struct object *object = objects->all; object; object = object->next) {
		if (object->has_inode && object->maj == maj && object->min == min &&
		    object->ino == ino)
			object->rewritten = true;
	}
}

static int object__rename(struct object *object, const char *name)
{
	struct object_name *old = object->names;

	object->names = NULL;
	if (!object__add_name(object, name)) {
		object->names = old;
		return -ENOMEM;
	}
	free(old);
	return 0;
}

int object__make_thread_stack(struct object *object)
{
	char name[40];

	if (object->kind != OBJECT_ANONYMOUS)
		return 0;
	object->kind = OBJECT_STACK;
	object->contents = CONTENTS_ONE;
	zfree(&object->label);

	/* One of a program's own, from PR_SET_VMA_ANON_NAME, stays. */
	if (object__name(object)[0] == '[')
		return 0;
	snprintf(name, sizeof(name), "thread-stack@%#" PRIx64, object->start);
	return object__rename(object, name);
}

int object__make_managed_heap(struct object *object, const char *name)
{
	object->kind = OBJECT_MANAGED_HEAP;
	object->contents = CONTENTS_MIXED;
	return object__rename(object, name);
}

int object__note_contents(struct object *object, enum object_contents contents)
{
	if (contents <= object->contents)
		return 0;
	object->contents = contents;
	if (contents != CONTENTS_MIXED ||
	    asprintf(&object->label, "%s (may hold several allocations)", object__name(object)) > 0)
		return 0;
	object->label = NULL;
	return -ENOMEM;
}

int object__lasting_name(const struct object *object, struct strbuf *name)
{
	const char *path = object__name(object), *slash = strrchr(path, '/');

	if (object->kind == OBJECT_ANONYMOUS && path[0] != '[')
		return strbuf_addf(name, "anonymous %" PRIu64 " bytes",
				   object->end - object->start);
	if (object->kind == OBJECT_STACK && path[0] != '[')
		return strbuf_addstr(name, "thread stacks");
	if (object->kind == OBJECT_BINARY && object->is_program)
		return strbuf_addstr(name, "program");
	/* Two builds of a library seldom lie in one folder. */
	return strbuf_addf(name, "%s %s", object__kind_name(object),
			   object->kind == OBJECT_BINARY && slash ? slash + 1 : path);
}

const char *object__label(const struct object *object)
{
	if (object->kind == OBJECT_SHARED_ANONYMOUS && object__name(object)[0] == '/')
		return "[shared anonymous]";
	return object->label ?: object__name(object);
}

const char *object__kind_name(const struct object *object)
{
	static const char * const names[] = {
		[OBJECT_FILE]			= "file",
		[OBJECT_BINARY]			= "binary",
		[OBJECT_HEAP]			= "heap",
		[OBJECT_STACK]			= "stack",
		[OBJECT_ANONYMOUS]		= "anonymous",
		[OBJECT_SHARED_ANONYMOUS]	= "shared anonymous",
		[OBJECT_POSIX_SHM]		= "POSIX shm",
		[OBJECT_SYSV_SHM]		= "SysV shm",
		[OBJECT_MEMFD]			= "memfd",
		[OBJECT_HUGETLB]		= "hugetlb",
		[OBJECT_KERNEL]			= "kernel",
		[OBJECT_MANAGED_HEAP]		= "managed heap",
	};

	return names[object->kind];
}

const char *object__identity_name(const struct object *object)
{
	static const char * const names[] = {
		[IDENTITY_EXACT]	= "exact",
		[IDENTITY_INODE]	= "inode",
		[IDENTITY_UNCERTAIN]	= "uncertain",
		[IDENTITY_BUILD_ID]	= "build_id",
		[IDENTITY_PATH]		= "path",
		[IDENTITY_MAPPING]	= "mapping",
		[IDENTITY_PROCESS]	= "process",
	};

	return names[object->identity];
}
