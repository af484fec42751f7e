// SPDX-License-Identifier: GPL-2.0
/*
 * Events follow the threads and processes that are started after they open, but
 * not those that are already there. perf lists the threads long before that, and
 * the children not at all.
 */
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <perf/evlist.h>
#include <perf/threadmap.h>
#include "util/debug.h"
#include "util/evlist.h"
#include "util/intlist.h"
#include "util/util.h"
#include "memloc/compat.h"
#include "memloc/model/number_map.h"
#include "memloc/probe/probe.h"
#include "memloc/record/attach.h"
#include "memloc/record/proc.h"

struct id_list {
	pid_t	*ids;
	size_t	nr, allocated;
};

static int id_list__add(struct id_list *list, pid_t id)
{
	if (realloc_array_as_needed(list->ids, list->allocated, list->nr, NULL))
		return -ENOMEM;
	list->ids[list->nr++] = id;
	return 0;
}

/* Adds the numbers that name entries of a folder in /proc. One that is gone has none. */
static int id_list__add_folder(struct id_list *list, const char *path)
{
	DIR *folder = opendir(path);
	struct dirent *entry;
	int err = 0;

	if (!folder)
		return errno == ENOENT || errno == ESRCH ? 0 : -errno;
	while (!err && (entry = readdir(folder))) {
		if (atoi(entry->d_name) > 0)
			err = id_list__add(list, atoi(entry->d_name));
	}
	closedir(folder);
	return err;
}

static bool descends_from(const struct hashmap *parents, long pid, struct intlist *targets)
{
	/* The parents were read one by one, so a reused pid could close a circle. */
	for (size_t steps = hashmap__size(parents); steps--;) {
		if (pid == getpid() || !hashmap__find(parents, pid, &pid))
			break;
		if (intlist__has_entry(targets, pid))
			return true;
	}
	return false;
}

/* Leaves out perf itself and its command, for a user who attaches to their own shell. */
static int find_descendants(struct id_list *found, struct intlist *targets)
{
	struct id_list all = {};
	struct hashmap parents;
	int err = id_list__add_folder(&all, "/proc");

	number_map__init(&parents);
	for (size_t i = 0; i < all.nr && !err; i++) {
		struct proc_status status;

		if (proc_status__read(&status, all.ids[i]) && !status.ended)
			err = hashmap__add(&parents, all.ids[i], (long)status.parent);
	}
	for (size_t i = 0; i < all.nr && !err; i++) {
		if (!intlist__has_entry(targets, all.ids[i]) &&
		    descends_from(&parents, all.ids[i], targets))
			err = id_list__add(found, all.ids[i]);
	}
	hashmap__clear(&parents);
	free(all.ids);
	return err;
}

static int add_threads(struct id_list *threads, pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	return id_list__add_folder(threads, path);
}

static int add_descendants(struct id_list *threads, struct intlist *targets, bool wanted)
{
	struct id_list found = {};
	size_t forbidden = 0;
	int err = find_descendants(&found, targets);

	if (!wanted && found.nr)
		pr_warning("Not recording %zu child process%s that %s running already. To include %s, add --children.\n",
			   found.nr, found.nr > 1 ? "es" : "", found.nr > 1 ? "are" : "is",
			   found.nr > 1 ? "them" : "it");
	for (size_t i = 0; wanted && i < found.nr && !err; i++) {
		if (probe__is_forbidden(found.ids[i]))
			forbidden++;
		else
			err = add_threads(threads, found.ids[i]);
	}
	if (forbidden)
		pr_warning("Not recording %zu of the child processes: only root may sample them.\n",
			   forbidden);
	free(found.ids);
	return err;
}

static int set_threads(struct evlist *evlist, const struct id_list *threads)
{
	struct perf_thread_map *map = perf_thread_map__new_array(threads->nr, threads->ids);

	if (!map)
		return -ENOMEM;
	perf_evlist__set_maps(evlist__core(evlist), evlist__core(evlist)->user_requested_cpus, map);
	perf_thread_map__put(map);
	return 0;
}

int attach__choose_threads(struct evlist *evlist, const char *pids, bool children)
{
	struct intlist *targets = intlist__new(pids);
	struct id_list threads = {};
	struct int_node *target;
	int err;

	if (!targets)
		return -ENOMEM;
	err = add_descendants(&threads, targets, children);
	intlist__for_each_entry(target, targets)
		err = err ?: add_threads(&threads, target->i);
	/* If all have ended, opening the events says so. */
	if (!err && threads.nr)
		err = set_threads(evlist, &threads);
	if (err)
		pr_err("Cannot list the threads to record: %s\n", strerror(-err));
	free(threads.ids);
	intlist__delete(targets);
	return err;
}
