// SPDX-License-Identifier: GPL-2.0
/*
 * perf mem archive: puts what a recording's names come from into a folder beside it.
 * A report finds that folder by its name, so there is nothing to unpack or to install.
 */
#include <dirent.h>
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
#include "util/debug.h"
#include "util/path.h"
#include "util/strbuf.h"
#include "util/string2.h"
#include "util/strlist.h"
#include "util/symbol.h"
#include "util/vdso.h"
#include "memloc/cmd/archive.h"
#include "memloc/compat.h"
#include "memloc/names/binary.h"
#include "memloc/names/call_stack.h"
#include "memloc/names/symbols.h"
#include "memloc/output/output.h"
#include "memloc/perfdata/binary_copy.h"
#include "memloc/perfdata/replace.h"
#include "memloc/read/binaries.h"
#include "memloc/read/reader.h"
#ifdef HAVE_LIBDW_SUPPORT
#include <elfutils/libdwelf.h>
#include "memloc/names/debug_file.h"
#endif

/**
 * struct archive - The folder, while it is filled.
 * @binaries: What the reader knows of the recording's binaries.
 * @written: The paths of the files that have been put in.
 * @kernel_names: The kernel's symbols that samples need.
 * @bytes: The size of the files.
 */
struct archive {
	struct binaries	*binaries;
	struct strlist	*written;
	struct strlist	*kernel_names;
	u64		bytes;
};

static int archive__need_name(struct archive *archive, const struct symbol *symbol)
{
	/* perf appends the module to the name. */
	char *name = strndup(symbol->name, strcspn(symbol->name, "\t"));
	int err = name ? strlist__add(archive->kernel_names, name) : -ENOMEM;

	free(name);
	return err == -EEXIST ? 0 : err;
}

/* Loading a binary's symbols marks it as needed. The reader does so for allocation sites. */
static int archive__need_code(struct archive *archive, struct instruction code)
{
	const struct symbol *function = instruction__function(code);

	return function && dso__kernel(map__dso(code.map)) ?
	       archive__need_name(archive, function) : 0;
}

static int archive__note_needs(struct access *accesses, size_t nr, void *archive)
{
	int err = 0;

	for (const struct access *access = accesses; !err && access < accesses + nr; access++) {
		const struct object *object = access->place.object;

		err = archive__need_code(archive, access->code);
		for (const struct call_stack *stack = access->stack; stack; stack = stack->caller)
			err = err ?: archive__need_code(archive, stack->code);
		if (object && object->map)
			map__load(object->map);
		if (access->variable && object->kind == OBJECT_KERNEL)
			err = err ?: archive__need_name(archive, access->variable);
	}
	return err;
}

/* Prints @format, whose one %s is a text of the recording's. */
static void warn_of(const char *format, const char *name)
{
	struct strbuf safe = STRBUF_INIT;

	if (!text__escape(&safe, name, ESCAPE_CONTROLS))
		pr_warning(format, safe.buf);
	strbuf_release(&safe);
}

/* Makes @folder within the archive, and gives the @path there for the last part of @name. */
static int archive__place(const struct archive *archive, const char *folder, const char *name,
			  char path[3 * PATH_MAX])
{
	const char *slash = strrchr(name, '/');
	int length = scnprintf(path, 3 * PATH_MAX, "%s%s%s", archive->binaries->archive,
			       *folder ? "/" : "", folder);
	int err = mkdir(path, 0700) && errno != EEXIST;

	scnprintf(path + length, 3 * PATH_MAX - length, "/%s", slash ? slash + 1 : name);
	return err;
}

/* Counts the file at @path, unless writing it has @failed. */
static int archive__count(struct archive *archive, const char *path, bool failed)
{
	struct stat st;

	if (failed || stat(path, &st)) {
		int cause = errno;

		warn_of("Cannot write %s: ", path);
		pr_err("%s\n", strerror(cause));
		return -EIO;
	}
	if (strlist__has_entry(archive->written, path))
		return 0;
	archive->bytes += st.st_size;
	return strlist__add(archive->written, path);
}

/* Copies @source to @folder within the archive, under the last part of @name. */
static int archive__add(struct archive *archive, const char *source, const char *folder,
			const char *name)
{
	char path[3 * PATH_MAX];
	int fd = archive__place(archive, folder, name, path) ? -1 :
							       open(source, O_RDONLY | O_CLOEXEC);
	int err = archive__count(archive, path, fd < 0 || binary__copy(fd, NULL, path));

	if (fd >= 0)
		close(fd);
	return err;
}

#ifdef HAVE_LIBDW_SUPPORT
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

/* Copies the lines of the symbols that are needed. Each next line says where one ends. */
static void archive__pick_symbols(const struct archive *archive, FILE *from, FILE *to)
{
	char line[1024], name[sizeof(line)] = "";
	bool follows = false;

	while (fgets(line, sizeof(line), from)) {
		bool needed = sscanf(line, "%*s %*s %s", name) == 1 &&
			      strlist__has_entry(archive->kernel_names, name);

		/* perf finds out by the first two how far the kernel had moved. */
		if (needed || follows || !strcmp(name, "_text") || !strcmp(name, "_stext") ||
		    !strcmp(name, "_etext"))
			fputs(line, to);
		follows = needed;
	}
}

/* The whole list would give away the address of everything in a kernel that may still run. */
static int archive__add_kernel(struct archive *archive, const char *id)
{
	const char *source = archive->binaries->kallsyms;
	char cached[PATH_MAX], path[3 * PATH_MAX];
	struct replacement copy;
	FILE *from;
	int err;

	if (!source && build_id_cache__kallsyms_path(id, cached, sizeof(cached)))
		source = cached;
	if (strlist__empty(archive->kernel_names) || (!source && archive->binaries->other_kernel))
		return 0;
	from = archive__place(archive, id, "kallsyms", path) ? NULL :
	       fopen(source ?: "/proc/kallsyms", "re");
	if (!from)
		return archive__count(archive, path, /*failed=*/true);
	err = replacement__open(&copy, path);
	if (!err) {
		archive__pick_symbols(archive, from, copy.stream);
		err = replacement__close(&copy, /*keep=*/true);
	}
	fclose(from);
	return err ?: archive__count(archive, path, /*failed=*/false);
}

/* The list in /tmp may be gone by now, and an earlier archive have the only copy. */
static int archive__add_generated(struct archive *archive, const char *source)
{
	char path[3 * PATH_MAX];

	if (is_regular_file(source))
		return archive__add(archive, source, "", source);
	archive__place(archive, "", source, path);
	return is_regular_file(path) ? archive__count(archive, path, /*failed=*/false) : 0;
}

static int archive__add_binary(struct dso *dso, const struct build_id *build_id, void *arg)
{
	const char *source = dso__long_name(dso);
	char id[SBUILD_ID_SIZE], cached[PATH_MAX];
	struct archive *archive = arg;

	if (!dso__loaded(dso))
		return 0;
	if (binary__is_generated(dso))
		return archive__add_generated(archive, source);
	build_id__snprintf(build_id, id, sizeof(id));
	if (dso__kernel(dso))
		return !dso__is_kmod(dso) && *id ? archive__add_kernel(archive, id) : 0;
	if (dso__is_vdso(dso) && !*id)
		return 0;

	if (dso__build_id_filename(dso, cached, sizeof(cached), /*is_debug=*/false) &&
	    is_regular_file(cached) && !binary__has_other_id(cached, id))
		source = cached;
	if (!*id || binary__is_missing(dso) || !is_regular_file(source) ||
	    (dso__has_build_id(dso) && binary__has_other_id(source, id))) {
		warn_of("Left out %s: the file that ran is not here.\n", binary__name(dso));
		return 0;
	}
	return archive__add(archive, source, id, dso__short_name(dso)) ?:
	       archive__add_debug_info(archive, dso, id);
}

/* Whether an archive has entries with this name at its top: a build id, or a JIT's list. */
static bool is_archive_entry(const char *name)
{
	size_t digits = strspn(name, "0123456789abcdef");

	return (digits >= 8 && !name[digits]) || strglobmatch(name, "perf-*.map*");
}

/* Removes what an earlier archive has left in @folder. */
static int archive__prune(const struct archive *archive, const char *folder, bool is_top)
{
	DIR *entries = opendir(folder);
	const struct dirent *entry;
	int err = 0;

	while (entries && !err && (entry = readdir(entries))) {
		char path[3 * PATH_MAX];
		struct stat st;

		path__join(path, sizeof(path), folder, entry->d_name);
		if (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..") ||
		    strlist__has_entry(archive->written, path) || lstat(path, &st))
			continue;
		if (is_top && !is_archive_entry(entry->d_name)) {
			warn_of("%s is no part of the archive.\n", path);
		} else if (S_ISDIR(st.st_mode)) {
			err = archive__prune(archive, path, /*is_top=*/false);
			rmdir(path);
		} else if (unlink(path)) {
			warn_of("Cannot remove %s, which belongs to another recording.\n", path);
			err = -EIO;
		}
	}
	if (entries)
		closedir(entries);
	return err;
}

static int archive__write(struct archive *archive, struct reader *reader, const char *input)
{
	const char *folder = archive->binaries->archive;
	int err = reader__read(reader, WANT_CODE | WANT_STACK | WANT_VARIABLE | WANT_UNADDRESSED,
			       archive__note_needs, archive);

	if (err)
		return err;
	if (mkdir(folder, 0700) && errno != EEXIST) {
		pr_err("Cannot make the folder %s: %s\n", folder, strerror(errno));
		return -EIO;
	}
	err = binaries__for_each(archive->binaries, archive__add_binary, archive) ?:
	      archive__prune(archive, folder, /*is_top=*/true);
	progress__stop();
	if (err)
		return err;
	printf("Wrote %u files, %.1f MB. Copy %s and the folder %s, and keep them side by side.\n",
	       strlist__nr_entries(archive->written), archive->bytes / 1e6, input, folder);
	printf("The recording holds the whole command line, the host's name and the paths of mapped files.\n");
	if (!strlist__empty(archive->kernel_names))
		printf("Its samples in the kernel show where the kernel lies in memory. 'perf mem record -U' takes none.\n");
	return 0;
}

static int make_archive(struct reader *reader, const char *input)
{
	struct archive archive = {
		.binaries = reader__recording(reader)->binaries,
		.written = strlist__new(NULL, NULL),
		.kernel_names = strlist__new(NULL, NULL),
	};
	int err = archive.written && archive.kernel_names ?
			  archive__write(&archive, reader, input) :
			  -ENOMEM;

	strlist__delete(archive.written);
	strlist__delete(archive.kernel_names);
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

	progress__start();
	reader = reader__new(&read);
	err = PTR_ERR_OR_ZERO(reader) ?: make_archive(reader, read.input);
	if (err == -ENOMEM)
		pr_err("Not enough memory to read %s.\n", read.input);
	if (!IS_ERR(reader))
		reader__delete(reader);
	return !!err;
}
