// SPDX-License-Identifier: GPL-2.0
/*
 * Takes this library out of the environment of a 32-bit program, whose loader would
 * complain of it on standard error. A $PLATFORM in the library's path would spare us that,
 * but make and shells take it for a variable of theirs.
 */
#include <elf.h>
#include <fcntl.h>
#include <stdarg.h>
#include <unistd.h>
#include <sys/stat.h>
#include "memloc/heap/preload/next.h"
#include "memloc/heap/preload/process.h"

#define PRELOAD		"LD_PRELOAD="
#define MAX_PATH	512

/* Returns an ELFCLASS, or -1 if @path cannot be executed. */
static int file_class(const char *path)
{
	u8 ident[EI_NIDENT] = {};
	struct stat status = {};
	int fd;

	if (sys(newfstatat, AT_FDCWD, path, &status, 0) || !S_ISREG(status.st_mode) ||
	    !(status.st_mode & 0111))
		return -1;
	fd = sys(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd >= 0) {
		sys(read, fd, ident, sizeof(ident));
		sys(close, fd);
	}
	return after_prefix((char *)ident, ELFMAG) ? ident[EI_CLASS] : ELFCLASSNONE;
}

static char * const *find_variable(char * const *environment, const char *start)
{
	while (environment && *environment && !after_prefix(*environment, start))
		environment++;
	return environment && *environment ? environment : NULL;
}

/* Searches as execvp() does. */
static int command_class(const char *command)
{
	char * const *variable = find_variable(environ, "PATH=");
	const char *folder = variable ? after_prefix(*variable, "PATH=") : "/bin:/usr/bin";
	int class = -1;

	if (__builtin_strchr(command, '/'))
		return file_class(command);
	do {
		char path[MAX_PATH];
		size_t length = __builtin_strcspn(folder, ":"),
		       rest = __builtin_strlen(command) + 1;

		if (length + rest < sizeof(path)) {
			__builtin_memcpy(path, folder, length);
			path[length] = '/';
			__builtin_memcpy(path + length + !!length, command, rest);
			class = file_class(path);
		}
		folder += length;
	} while (class < 0 && *folder++);
	return class;
}

static bool needs_change(const char *file, bool searches, char * const *environment)
{
	return !program.is_filtered && file && find_variable(environment, PRELOAD) &&
	       (searches ? command_class(file) : file_class(file)) == ELFCLASS32;
}

/* Calls @next with @args, of which the one at @index is an environment that is to be changed. */
static noinline void *call_without_library(struct next *next, u64 args[6], int index)
{
	char * const *old = (char * const *)args[index], *const *end = old;
	const char *preload = *find_variable(old, PRELOAD);

	while (*end)
		end++;
	{
		/* After vfork(), the environment itself is the parent's too. */
		char *new[end - old + 1], text[__builtin_strlen(preload) + 1];
		char *name = __builtin_strstr(__builtin_strcpy(text, preload), WIRE_LIBRARY);

		for (int i = 0; i <= end - old; i++)
			new[i] = old[i] == preload ? text : old[i];
		for (char *c = name ? name + sizeof(WIRE_LIBRARY) - 2 : text;
		     c >= text + sizeof(PRELOAD) - 1 && *c != ':' && *c != ' '; c--)
			*c = ':';
		args[index] = (u64)new;
		return next__need(next)(args[0], args[1], args[2], args[3], args[4], args[5]);
	}
}

/* @with_env is @next, or its kin that takes an environment. */
static void *exec(struct next *next, struct next *with_env, bool searches, const char *file,
		  u64 argv, char * const *env)
{
	u64 args[6] = { (u64)file, argv, (u64)env };

	if (needs_change(file, searches, env))
		return call_without_library(with_env, args, 2);
	return next__need(next)((u64)file, argv, env);
}

HOOK(execve, const char *file, u64 argv, char * const *env)
{
	return exec(&next_execve, &next_execve, /*searches=*/false, file, argv, env);
}

HOOK(execv, const char *file, u64 argv)
{
	return exec(&next_execv, &next_execve, /*searches=*/false, file, argv, environ);
}

HOOK(execvpe, const char *file, u64 argv, char * const *env)
{
	return exec(&next_execvpe, &next_execvpe, /*searches=*/true, file, argv, env);
}

HOOK(execvp, const char *file, u64 argv)
{
	return exec(&next_execvp, &next_execvpe, /*searches=*/true, file, argv, environ);
}

static void *spawn(struct next *next, bool searches, u64 pid, const char *file, u64 actions,
		   u64 attributes, u64 argv, char * const *env)
{
	u64 args[6] = { pid, (u64)file, actions, attributes, argv, (u64)env };

	if (needs_change(file, searches, env))
		return call_without_library(next, args, 5);
	return next__need(next)(pid, file, actions, attributes, argv, env);
}

HOOK(posix_spawn, u64 pid, const char *file, u64 c, u64 d, u64 argv, char * const *env)
{
	return spawn(&next_posix_spawn, /*searches=*/false, pid, file, c, d, argv, env);
}

HOOK(posix_spawnp, u64 pid, const char *file, u64 c, u64 d, u64 argv, char * const *env)
{
	return spawn(&next_posix_spawnp, /*searches=*/true, pid, file, c, d, argv, env);
}

/* glibc's execl() and its kin pass no hook on their way to the kernel. */
#define LIST_HOOK(symbol, call)								\
	EXPORTED void *hook_##symbol(const char *file, const char *first, ...) asm(#symbol); \
	void *hook_##symbol(const char *file, const char *first, ...)			\
	{										\
		const char **argv;							\
		va_list list;								\
		size_t nr = 1;								\
											\
		va_start(list, first);							\
		for (const char *arg = first; arg; arg = va_arg(list, const char *))	\
			nr++;								\
		va_end(list);								\
		argv = __builtin_alloca(nr * sizeof(*argv));				\
		va_start(list, first);							\
		for (size_t i = 0; i < nr; i++)						\
			argv[i] = i ? va_arg(list, const char *) : first;		\
		return call;								\
	}

LIST_HOOK(execl, hook_execv(file, (u64)argv))
LIST_HOOK(execlp, hook_execvp(file, (u64)argv))
LIST_HOOK(execle, hook_execve(file, (u64)argv, va_arg(list, char * const *)))

/* A look-up takes the loader's lock, which a forked child may not get. */
static __attribute__((constructor)) void look_up_early(void)
{
	struct next *all[] = { &next_execve, &next_execv, &next_execvpe, &next_execvp,
			       &next_posix_spawn, &next_posix_spawnp, NULL };

	next__find_all(all);
}
