// SPDX-License-Identifier: GPL-2.0
/* The build-id table is the session's list of dsos, which no mapping is added to. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include "util/debug.h"
#include "util/evlist.h"
#include "util/evsel.h"
#include "util/session.h"
#include "memloc/compat.h"
#include "memloc/inject/convert.h"
#include "memloc/inject/paths.h"
#include "memloc/inject/proof.h"
#include "memloc/perfdata/mmap3.h"

static bool is_host_user(const union perf_event *event)
{
	return (event->header.misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_USER;
}

/* Of the input: the session's attrs are converted last. */
static bool has_mmap3(struct evlist *evlist)
{
	struct evsel *evsel;

	evlist__for_each_entry(evlist, evsel) {
		if (evsel->core.attr.mmap3)
			return true;
	}
	return false;
}

static bool table__find(struct inject_convert *convert, const char *path, struct build_id *bid)
{
	struct dso *dso = dsos__find(&convert->session->machines.host.dsos, path, false);
	bool found = dso && dso__has_build_id(dso) && build_id__is_defined(dso__bid(dso));

	if (found)
		*bid = *dso__bid(dso);
	dso__put(dso);
	return found;
}

static void table__remove(struct inject_convert *convert, const char *path)
{
	struct dso *dso = dsos__find(&convert->session->machines.host.dsos, path, false);

	if (dso)
		dso__forget_build_id(dso);
	dso__put(dso);
}

static int write_table_entry(struct dso *dso, struct machine *machine, void *data)
{
	struct inject_convert *convert = data;
	size_t len = strlen(dso__long_name(dso)) + 1;
	union mmap_buffer buffer = {};
	struct perf_record_header_build_id *entry = &buffer.event.build_id;

	if (!dso__has_build_id(dso) || len > PATH_MAX)
		return 0;

	entry->header.type = PERF_RECORD_HEADER_BUILD_ID;
	entry->header.misc = PERF_RECORD_MISC_BUILD_ID_SIZE |
			     (dso__kernel(dso) ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);
	entry->header.size = PERF_ALIGN(sizeof(*entry) + len, sizeof(u64));
	entry->pid = machine->pid;
	entry->size = dso__bid(dso)->size;
	memcpy(entry->data, dso__bid(dso)->data, entry->size);
	memcpy(buffer.bytes + sizeof(*entry), dso__long_name(dso), len);
	return convert->write(convert, &buffer.event);
}

static int table__set(struct inject_convert *convert, const char *path, struct build_id *bid)
{
	struct machine *host = &convert->session->machines.host;
	struct build_id listed;
	struct dso *dso;
	int err;

	if (table__find(convert, path, &listed) && build_id__same(bid, &listed))
		return 0;

	dso = machine__findnew_dso(host, path);
	if (!dso)
		return -ENOMEM;
	dso__set_build_id(dso, bid);
	err = convert->to_pipe ? write_table_entry(dso, host, convert) : 0;
	dso__put(dso);
	return err;
}

int inject_convert__write_table(struct inject_convert *convert)
{
	if (!convert->session)
		return 0;
	return machine__for_each_dso(&convert->session->machines.host, write_table_entry, convert);
}

static int mmap3_to_mmap2(struct inject_convert *convert, const union perf_event *event,
			  const struct mapped_path *path, union perf_event *mmap2)
{
	struct build_id bid;

	if (!mmap_record__build_id(event, &bid)) {
		/* Only in a pipe, where the path was listed before it turned out ambiguous. */
		if (!path->build_id.size || !path->many_inodes ||
		    (event->header.misc & PERF_RECORD_MISC_MMAP_DATA) ||
		    !table__find(convert, path->name, &bid))
			return 0;
		pr_err("--mmap2 cannot tell the builds of %s apart in a pipe. Make it a file with plain perf inject first.\n",
		       path->name);
		return -EINVAL;
	}
	if (is_host_user(event) && !mapped_path__is_ambiguous(path))
		return table__set(convert, path->name, &bid);

	/* This costs the inode, but the table would give it another build's symbols. */
	mmap_record__set_build_id(mmap2, &bid);
	return 0;
}

static int write_as_mmap2(struct inject_convert *convert, const union perf_event *event,
			  const struct mapped_path *path)
{
	union mmap_buffer buffer;
	union perf_event *mmap2 = mmap_record__convert(event, PERF_RECORD_MMAP2, &buffer);
	struct build_id bid;
	int err = 0;

	if (event->header.type == PERF_RECORD_MMAP3)
		err = mmap3_to_mmap2(convert, event, path, mmap2);
	else if (is_host_user(event) && table__find(convert, path->name, &bid))
		proof__inode(convert->session, path->name, &bid, &mmap2->mmap2);
	return err ?: convert->write(convert, mmap2);
}

/* Finds the half that @mmap2 lacks. @mmap3 has the inode if @mmap2 has. */
static bool join(struct inject_convert *convert, const union perf_event *mmap2,
		 const struct mapped_path *path, union perf_event *mmap3, struct build_id *bid)
{
	if (mmap2->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
		return mmap_record__build_id(mmap2, bid) &&
		       proof__inode(convert->session, path->name, bid, &mmap3->mmap2);

	/* perf record reads the table's build ids by path, when the recording is over. */
	if (!path->many_inodes && table__find(convert, path->name, bid))
		return !proof__replaced(convert->session, &mmap2->mmap2, bid);
	return proof__build_id(convert->session, &mmap2->mmap2, bid);
}

static int write_as_mmap3(struct inject_convert *convert, union perf_event *event,
			  const struct mapped_path *path)
{
	union mmap_buffer buffer;
	union perf_event *mmap3 = mmap_record__convert(event, PERF_RECORD_MMAP3, &buffer);
	struct build_id bid;

	if (is_host_user(event) && !mmap_record__fault(mmap3) &&
	    join(convert, event, path, mmap3, &bid)) {
		if (!convert->session->header.env.clock.enabled)
			pr_warning_once("Assuming that no binary was overwritten in place during the recording. Only perf record --mmap3 rules that out.\n");
		mmap_record__set_build_id(mmap3, &bid);
		event = mmap3;
	}
	return convert->write(convert, event);
}

static int write_mapping(struct inject_convert *convert, union perf_event *event)
{
	const char *fault = mmap_record__fault(event);
	u32 type = event->header.type;
	struct mapped_path *path;

	if (fault) {
		pr_err("Bad %s record: %s.\n", perf_event__name(type), fault);
		return -EINVAL;
	}
	path = mapped_paths__note(&convert->paths, event);
	if (!path)
		return -ENOMEM;

	if (convert->to_mmap2 && type != PERF_RECORD_MMAP2)
		return write_as_mmap2(convert, event, path);
	/* What an earlier run left as MMAP2 stays so: that run had the better evidence. */
	if (convert->to_mmap3 && type == PERF_RECORD_MMAP2 && !has_mmap3(convert->session->evlist))
		return write_as_mmap3(convert, event, path);
	return convert->write(convert, event);
}

static void convert_attr(const struct inject_convert *convert, struct perf_event_attr *attr)
{
	attr->mmap2 |= convert->to_mmap2 && (attr->mmap || attr->mmap3);
	attr->mmap3 = convert->to_mmap3 && (attr->mmap2 || attr->mmap3);
}

static int write_attr(struct inject_convert *convert, const union perf_event *event)
{
	union perf_event *copy = calloc(1, sizeof(*copy) + event->header.size);
	int err;

	if (!copy)
		return -ENOMEM;
	memcpy(copy, event, event->header.size);
	convert_attr(convert, &copy->attr.attr);
	err = convert->write(convert, copy);
	free(copy);
	return err;
}

int inject_convert__record(struct inject_convert *convert, union perf_event *event)
{
	struct perf_session *session = convert->session;
	int err = 0;

	switch (event->header.type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_MMAP3:
		return write_mapping(convert, event);
	case PERF_RECORD_HEADER_ATTR:
		return write_attr(convert, event);
	case PERF_RECORD_HEADER_BUILD_ID:
		err = perf_event__process_build_id(session->tool, session, event);
		break;
	case PERF_RECORD_HEADER_FEATURE:
		if (session->data->is_pipe && (event->feat.feat_id == HEADER_HOSTNAME ||
					       event->feat.feat_id == HEADER_CLOCK_DATA ||
					       event->feat.feat_id == HEADER_COMPRESSED))
			err = perf_event__process_feature(session->tool, session, event);
		break;
	default:
		break;
	}
	return err ?: convert->write(convert, event);
}

static void convert_attrs(struct inject_convert *convert)
{
	struct evsel *evsel;

	evlist__for_each_entry(convert->session->evlist, evsel)
		convert_attr(convert, &evsel->core.attr);
}

static int unpack_records(struct perf_session *session, struct perf_tool *tool)
{
	struct perf_tool defaults;

	perf_tool__init(&defaults, /*ordered_events=*/false);
	tool->compressed = defaults.compressed;
	if (perf_tool__compressed_is_stub(tool) && session->header.env.comp_mmap_len) {
		pr_err("The input is compressed, and this perf was built without libzstd.\n");
		return -ENOTSUP;
	}
	perf_header__clear_feat(&session->header, HEADER_COMPRESSED);
	return 0;
}

int inject_convert__start(struct inject_convert *convert, struct perf_session *session,
			  struct perf_tool *tool, bool copy_only, bool to_pipe)
{
	bool has_threads = perf_header__has_feat(&session->header, HEADER_DIR_FORMAT);
	struct hashmap_entry *entry;
	size_t bucket;

	perf_header__clear_feat(&session->header, HEADER_DIR_FORMAT);
	if (!convert->to_mmap2 && !convert->to_mmap3) {
		/* Each thread's file is a stream of its own, and -b must see the records. */
		if (has_threads || (!copy_only && !session->data->is_pipe))
			return unpack_records(session, tool);
		return 0;
	}
	if (!copy_only) {
		pr_err("--mmap2 and --mmap3 do not combine with other changes. Run perf inject once for each.\n");
		return -EINVAL;
	}

	convert->session = session;
	convert->to_pipe = to_pipe;
	mapped_paths__init(&convert->paths);
	if (convert->to_mmap3 || has_mmap3(session->evlist))
		mapped_paths__read_ahead(&convert->paths, session);

	hashmap__for_each_entry((&convert->paths), entry, bucket) {
		const struct mapped_path *path = entry->pvalue;

		if (convert->to_mmap2 && path->build_id.size && mapped_path__is_ambiguous(path))
			table__remove(convert, path->name);
	}

	/* The mapping records are inside the compressed ones, so those are unpacked. */
	return unpack_records(session, tool);
}

/* The header's writer would read a missing build id from the path. */
static int hit_if_listed(struct dso *dso, struct machine *machine __maybe_unused,
			 void *data __maybe_unused)
{
	RC_CHK_ACCESS(dso)->hit = dso__has_build_id(dso);
	return 0;
}

void inject_convert__finish(struct inject_convert *convert)
{
	if (!convert->session)
		return;
	convert_attrs(convert);
	machine__for_each_dso(&convert->session->machines.host, hit_if_listed, NULL);
	perf_header__set_feat(&convert->session->header, HEADER_BUILD_ID);
}

void inject_convert__exit(struct inject_convert *convert)
{
	if (convert->session)
		mapped_paths__exit(&convert->paths);
}
