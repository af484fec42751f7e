// SPDX-License-Identifier: GPL-2.0
/*
 * The library is part of the perf binary, so that it is there wherever perf is copied.
 *
 * The loader complains on standard error about a preload that it cannot use. So the
 * file stays after the recording, for programs that start later, and any user can read
 * it, for those that drop their privileges. Its folder is named after its content.
 */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <api/fs/fs.h>
#include <internal/lib.h>
#include <linux/kernel.h>
#include "util/build-id.h"
#include "memloc/heap/install.h"
#include "memloc/heap/wire.h"
#include "memloc/model/key.h"

/* There is a library for x86-64 alone. */
#ifdef HEAP_LIBRARY_FILE
#define LIBRARY_BYTES	".incbin \"" HEAP_LIBRARY_FILE "\"\n"
#else
#define LIBRARY_BYTES	"\n"
#endif

asm(".pushsection .rodata\n"
	"heap_library: " LIBRARY_BYTES
	"heap_library_end:\n"
	".popsection");

/* What a 32-bit program loads instead: a library with nothing in it. */
static const struct empty_library {
	Elf32_Ehdr	header;
	Elf32_Phdr	segments[3];
	Elf32_Dyn	dynamic[3];
	Elf32_Sym	nothing;
} empty_library = {
	.header = {
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_DYN,
		.e_machine = EM_386,
		.e_version = EV_CURRENT,
		.e_phoff = sizeof(Elf32_Ehdr),
		.e_ehsize = sizeof(Elf32_Ehdr),
		.e_phentsize = sizeof(Elf32_Phdr),
		.e_phnum = 3,
	},
	.segments = {
		{ .p_type = PT_LOAD, .p_flags = PF_R | PF_W, .p_align = 4096,
		  .p_filesz = sizeof(empty_library), .p_memsz = sizeof(empty_library) },
		{ .p_type = PT_DYNAMIC, .p_flags = PF_R | PF_W,
		  .p_offset = offsetof(struct empty_library, dynamic),
		  .p_vaddr = offsetof(struct empty_library, dynamic),
		  .p_filesz = 3 * sizeof(Elf32_Dyn), .p_memsz = 3 * sizeof(Elf32_Dyn) },
		{ .p_type = PT_GNU_STACK, .p_flags = PF_R | PF_W },
	},
	.dynamic = {
		{ DT_STRTAB, { offsetof(struct empty_library, nothing) } },
		{ DT_SYMTAB, { offsetof(struct empty_library, nothing) } },
	},
};

/* Besides the folder "i686", these are what glibc's loader may put in the place of $PLATFORM. */
static const struct {
	const char	*name, *target;
} links[] = {
	{ "x86_64", "." }, { "haswell", "." }, { "xeon_phi", "." }, { "i586", "i686" },
	{ WIRE_PLAIN_FOLDER, "." },
};

/* Whoever else could write there could run code in the profiled program. */
static bool make_own_folder(const char *path)
{
	struct stat status;

	if (!mkdir(path, 0755))
		chmod(path, 0755);
	return !lstat(path, &status) && S_ISDIR(status.st_mode) && status.st_uid == geteuid() &&
	       !(status.st_mode & 0022);
}

static bool has_content(const char *path, const void *content, size_t size)
{
	char *found = NULL;
	size_t found_size;
	bool same = !filename__read_str(path, &found, &found_size) && found_size == size &&
		    !memcmp(found, content, size);

	free(found);
	return same;
}

static bool install_file(const char *folder, const void *content, size_t size)
{
	char path[PATH_MAX], temp[PATH_MAX];
	bool done;
	int fd;

	if (!make_own_folder(folder))
		return false;
	scnprintf(path, sizeof(path), "%s/" WIRE_LIBRARY, folder);
	if (!access(path, F_OK) && has_content(path, content, size))
		return true;

	/* Another recorder may be doing the same. */
	scnprintf(temp, sizeof(temp), "%s.XXXXXX", path);
	fd = mkostemp(temp, O_CLOEXEC);
	if (fd < 0)
		return false;
	done = writen(fd, content, size) == (ssize_t)size && !fchmod(fd, 0644);
	done = !close(fd) && done && !rename(temp, path);
	if (!done)
		unlink(temp);
	return done;
}

static char *install_under(const char *parent)
{
	size_t size = heap_library_end - heap_library;
	char folder[PATH_MAX / 2], path[PATH_MAX], *name;
	struct statvfs mount;
	u64 hash = 0;

	/* LD_PRELOAD has no way to quote these. */
	if (parent[0] != '/' || strpbrk(parent, " :$") || statvfs(parent, &mount) ||
	    (mount.f_flag & ST_NOEXEC))
		return NULL;
	for (size_t i = 0; i < size; i++)
		hash = key__mix(hash, heap_library[i]);
	scnprintf(folder, sizeof(folder), "%s/perf-heap-%u-%08x", parent, geteuid(),
		  (u32)(hash >> 32));
	scnprintf(path, sizeof(path), "%s/i686", folder);
	if (!install_file(folder, heap_library, size) ||
	    !install_file(path, &empty_library, sizeof(empty_library)))
		return NULL;
	for (size_t i = 0; i < ARRAY_SIZE(links); i++) {
		scnprintf(path, sizeof(path), "%s/%s", folder, links[i].name);
		if (symlink(links[i].target, path) && errno != EEXIST)
			return NULL;
	}
	return asprintf(&name, "%s" WIRE_LOADERS_PATH, folder) < 0 ? NULL : name;
}

char *heap_library__install(void)
{
	const char *home = geteuid() ? buildid_dir : "/var/cache";

	if (!(heap_library_end - heap_library))
		return NULL;
	mkdir(home, 0755);
	return install_under(home) ?: install_under("/tmp") ?: install_under("/dev/shm");
}
