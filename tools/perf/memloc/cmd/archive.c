// SPDX-License-Identifier: GPL-2.0
/*
 * perf mem archive: puts what a recording's names come from into a folder beside it.
 * A report finds that folder by its name, so there is nothing to unpack or to install.
 */
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/stat.h>
#include <linux/err.h>
#include <linux/kernel.h>
#include <subcmd/parse-options.h>
#include "util/copyfile.h"
#include "util/debug.h"
#include "util/path.h"
#include "util/vdso.h"
#include "memloc/cmd/archive.h"
#include "memloc/names/binary.h"
#include "memloc/names/call_stack.h"
#include "memloc/perfdata/binary_copy.h"
#include "memloc/read/binaries.h"
#include "memloc/read/reader.h"
#ifdef HAVE_DWARF_SUPPORT
#include <elfutils/libdwelf.h>
#include "memloc/names/debug_file.h"
#endif

/**
 * struct archive - The folder, while it is filled.
 * @binaries: What the reader knows of the recording's binaries.
 * @nr_files: How many files have been put in.
 * @bytes: Their size.
 */
struct archive {
	struct binaries	*binaries;
	unsigned int	nr_files;
	u64		bytes;
};

/* Loading a binary's symbols marks it as needed. The reader does so for allocation sites. */
static int load_binaries(struct access *accesses, size_t nr, void *arg __maybe_unused)
{
	for (const struct access *access = accesses; access < accesses + nr; access++) {
		if (access->code.map)
			map__load(access->code.map);
		if (access->place.object && access->place.object->map)
			map__load(access->place.object->map);
		for (const struct call_stack *stack = access->stack; stack; stack = stack->caller) {
			if (stack->code.map)
				map__load(stack->code.map);
		}
	}
	return 0;
}

/* Copies @source to @folder within the archive, under the last part of @name. */
static int archive__add(struct archive *archive, const char *source, const char *folder,
			const char *name)
{
	const char *slash = strrchr(name, '/');
	int fd = open(source, O_RDONLY | O_CLOEXEC), err;
	char path[3 * PATH_MAX];
	struct stat st;

	snprintf(path, sizeof(path), "%s/%s", archive->binaries->archive, folder);
	err = fd < 0 || fstat(fd, &st) || (mkdir(path, 0700) && errno != EEXIST);
	snprintf(path, sizeof(path), "%s/%s/%s", archive->binaries->archive, folder,
		 slash ? slash + 1 : name);
	/* A file in /proc has no size. */
	if (!err && !st.st_size)
		err = (unlink(path) && errno != ENOENT) || copyfile_mode(source, path, 0600);
	else if (!err)
		err = binary__copy(fd, NULL, path);

	if (err || stat(path, &st)) {
		pr_err("Cannot copy %s to %s: %s\n", source, path, strerror(errno));
		err = -EIO;
	} else {
		archive->nr_files++;
		archive->bytes += st.st_size;
	}
	if (fd >= 0)
		close(fd);
	return err;
}

#ifdef HAVE_DWARF_SUPPORT
/* These are the places beside a binary where libdw and perf look. */
static int archive__add_debug_info(struct archive *archive, struct dso *dso, const char *id)
{
	struct debug_file *file = debug_file__of(dso);
	const char *path = NULL, *name, *common;
	char buffer[2 * PATH_MAX], folder[PATH_MAX];
	const void *unused;
	GElf_Word crc;
	int err = 0;

	if (!file || !file->dwarf)
		return 0;
	dwfl_module_info(file->module, NULL, NULL, NULL, NULL, NULL, NULL, &path);
	if (path) {
		snprintf(buffer, sizeof(buffer), "%s.debug", dso__short_name(dso));
		name = dwelf_elf_gnu_debuglink(file->elf, &crc) ?: buffer;
		snprintf(folder, sizeof(folder), "%s/.debug", id);
		err = archive__add(archive, path, strcmp(name, dso__short_name(dso)) ? id : folder,
				   name);
	}

	/* dwz moves what several binaries have in common to a third file. */
	if (err || dwelf_dwarf_gnu_debugaltlink(file->dwarf, &common, &unused) <= 0)
		return err;
	if (!realpath(path ?: dso__name(dso), folder))
		return 0;
	snprintf(buffer, sizeof(buffer), "%s/%s", *common == '/' ? "" : dirname(folder), common);
	snprintf(folder, sizeof(folder), "%s/.dwz", id);
	return is_regular_file(buffer) ? archive__add(archive, buffer, folder, common) : 0;
}
#else
static int archive__add_debug_info(struct archive *archive __maybe_unused,
				   struct dso *dso __maybe_unused, const char *id __maybe_unused)
{
	return 0;
}
#endif

static int archive__add_kernel(struct archive *archive, const char *id)
{
	char cached[PATH_MAX];

	if (build_id_cache__kallsyms_path(id, cached, sizeof(cached)))
		return archive__add(archive, cached, id, "kallsyms");
	return archive->binaries->other_kernel ? 0 :
	       archive__add(archive, "/proc/kallsyms", id, "kallsyms");
}

static int archive__add_binary(struct dso *dso, const struct build_id *build_id, void *arg)
{
	const char *source = dso__long_name(dso);
	char id[SBUILD_ID_SIZE], cached[PATH_MAX];
	struct archive *archive = arg;

	if (!dso__loaded(dso))
		return 0;
	if (binary__is_generated(dso))
		return is_regular_file(source) ? archive__add(archive, source, ".", source) : 0;
	build_id__sprintf(build_id, id);
	if (dso__kernel(dso))
		return !dso__is_kmod(dso) && *id ? archive__add_kernel(archive, id) : 0;
	if (dso__is_vdso(dso) && !*id)
		return 0;

	if (dso__build_id_filename(dso, cached, sizeof(cached), /*is_debug=*/false) &&
	    is_regular_file(cached) && !binary__has_other_id(cached, id))
		source = cached;
	if (!*id || binary__is_missing(dso) || !is_regular_file(source) ||
	    (dso__has_build_id(dso) && binary__has_other_id(source, id))) {
		pr_warning("Left out %s: the file that ran is not here.\n", binary__name(dso));
		return 0;
	}
	return archive__add(archive, source, id, dso__short_name(dso)) ?:
	       archive__add_debug_info(archive, dso, id);
}

static int archive__write(struct reader *reader, const char *input)
{
	struct archive archive = { .binaries = reader__recording(reader)->binaries };
	const char *folder = archive.binaries->archive;
	int err = reader__read(reader, WANT_CODE | WANT_STACK | WANT_UNADDRESSED, load_binaries,
			       NULL);

	if (err)
		return err;
	if (mkdir(folder, 0700) && errno != EEXIST) {
		pr_err("Cannot make the folder %s: %s\n", folder, strerror(errno));
		return -EIO;
	}
	err = binaries__for_each(archive.binaries, archive__add_binary, &archive);
	if (!err)
		printf("Wrote %u files, %.1f MB. Copy %s and the folder %s, and keep them side by side.\n",
		       archive.nr_files, archive.bytes / 1e6, input, folder);
	return err;
}

static int choose_recording(const struct option *option, const char *path, int unset)
{
	const char **input = option->value;

	if (*input && !unset) {
		pr_err("An archive is of one recording. Make one for each.\n");
		exit(1);
	}
	*input = path;
	return 0;
}

int mem_archive__command(int argc, const char **argv, bool force)
{
	const char * const usage[] = { "perf mem archive [-f] [[-i] FILE]", NULL };
	struct read_options read = { .force = force };
	const struct option options[] = {
		OPT_CALLBACK('i', "input", &read.input, "file", "the recording (perf.data)",
			     choose_recording),
		OPT_BOOLEAN('f', "force", &read.force, "read a file of another user"),
		OPT_END()
	};
	struct reader *reader;
	int err;

	argc = parse_options(argc, argv, options, usage, 0);
	for (int i = 0; i < argc; i++)
		choose_recording(options, argv[i], /*unset=*/0);
	read.input = read.input ?: "perf.data";
	if (!strcmp(read.input, "-")) {
		pr_err("The archive goes beside the recording, so save that in a file first.\n");
		return 1;
	}

	reader = reader__new(&read);
	err = PTR_ERR_OR_ZERO(reader) ?: archive__write(reader, read.input);
	if (err == -ENOMEM)
		pr_err("Not enough memory to read %s.\n", read.input);
	if (!IS_ERR(reader))
		reader__delete(reader);
	return !!err;
}
