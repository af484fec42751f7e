// SPDX-License-Identifier: GPL-2.0
/* Gets the library into the command, or finds out beforehand why that will not work. */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <linux/kernel.h>
#include <linux/zalloc.h>
#include "memloc/heap/launch.h"

static const char * const variables[] = { "LD_PRELOAD", "ASAN_OPTIONS", WIRE_VARIABLE };

/* Searches as execvp() does. */
static int open_command(const char *command)
{
	const char *folder = getenv("PATH") ?: "/bin:/usr/bin";
	char path[PATH_MAX];

	if (strchr(command, '/'))
		return open(command, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	do {
		int length = strcspn(folder, ":");

		scnprintf(path, sizeof(path), "%.*s%s%s", length, folder, length ? "/" : "",
			  command);
		if (!access(path, X_OK))
			return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		folder += length;
	} while (*folder++);
	return -1;
}

/* The loader of such a program ignores LD_PRELOAD. */
static bool gains_privileges(int fd)
{
	struct stat status;

	return !fstat(fd, &status) &&
	       (((status.st_mode & S_ISUID) && status.st_uid != getuid()) ||
		((status.st_mode & S_ISGID) && status.st_gid != getgid()) ||
		(getuid() && fgetxattr(fd, "security.capability", NULL, 0) > 0));
}

static enum heap_obstacle file_obstacle(int fd, const char *command)
{
	char loader[PATH_MAX] = "";
	Elf64_Phdr segment;
	Elf64_Ehdr header;

	/* A script is as good as its interpreter, which will speak for itself. */
	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG))
		return HEAP_FOLLOWED;
	if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_X86_64)
		return HEAP_OTHER_MACHINE;
	if (gains_privileges(fd))
		return HEAP_SETUID;

	for (int i = 0; i < header.e_phnum; i++) {
		if (pread(fd, &segment, sizeof(segment), header.e_phoff + i * sizeof(segment)) ==
		    sizeof(segment) && segment.p_type == PT_INTERP &&
		    pread(fd, loader, sizeof(loader) - 1, segment.p_offset) > 0)
			return strstr(loader, "ld-linux") || strstr(loader, "ld-lsb") ?
			       HEAP_FOLLOWED : HEAP_OTHER_LIBC;
	}
	/* The loader itself can be the command. */
	return strstr(command, "ld-linux") ? HEAP_FOLLOWED : HEAP_STATIC;
}

enum heap_obstacle command__obstacle(const char *command)
{
	enum heap_obstacle obstacle = HEAP_FOLLOWED;
	int fd = open_command(command);

	if (fd >= 0) {
		obstacle = file_obstacle(fd, command);
		close(fd);
	}
	return obstacle;
}

static u64 read_seccomp(const char *path)
{
	FILE *status = fopen(path, "re");
	unsigned int number;
	char line[256];
	u64 sum = 0;

	if (!status)
		return 0;
	while (fgets(line, sizeof(line), status)) {
		if (sscanf(line, "Seccomp%*[^\t]%u", &number) == 1)
			sum += number;
	}
	fclose(status);
	return sum;
}

u64 launch__seccomp(void)
{
	return read_seccomp("/proc/thread-self/status");
}

bool launch__may_have_new_filter(u32 pid)
{
	u64 own = launch__seccomp();
	glob_t threads = {};
	char pattern[64];
	bool may;

	scnprintf(pattern, sizeof(pattern), "/proc/%u/task/*/status", pid);
	may = glob(pattern, GLOB_NOSORT, NULL, &threads) && !kill(pid, 0);
	for (size_t i = 0; !may && i < threads.gl_pathc; i++)
		may = read_seccomp(threads.gl_pathv[i]) > own;
	globfree(&threads);
	return may;
}

int launch__prepare(struct launch *launch, const char *library, const struct wire_setup *setup)
{
	char where[96];
	/* AddressSanitizer would refuse to start behind another library. */
	const char * const additions[] = { library, "verify_asan_link_order=0", where };

	scnprintf(where, sizeof(where), "%" PRIx64 ":%" PRIx64 ":%" PRIx64 ":%" PRIx64 ":%" PRIx64,
		  setup->clock, setup->token, setup->socket, setup->seccomp, setup->pid);

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		const char *old = getenv(variables[i]);

		launch->saved[i] = old ? strdup(old) : NULL;
		if (old && !launch->saved[i])
			return -ENOMEM;
	}
	launch->changed = true;

	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		const char *old = launch->saved[i];
		char *value;
		int err;

		if (asprintf(&value, "%s%s%s", additions[i], old ? ":" : "", old ?: "") < 0)
			return -ENOMEM;
		err = setenv(variables[i], value, /*overwrite=*/1);
		free(value);
		if (err)
			return -ENOMEM;
	}
	return 0;
}

void launch__undo(struct launch *launch)
{
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		if (launch->changed && launch->saved[i])
			setenv(variables[i], launch->saved[i], /*overwrite=*/1);
		else if (launch->changed)
			unsetenv(variables[i]);
		zfree(&launch->saved[i]);
	}
	launch->changed = false;
}
