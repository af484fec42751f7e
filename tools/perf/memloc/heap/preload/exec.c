// SPDX-License-Identifier: GPL-2.0
/*
 * Gives a new program the library's path in the form for its loader, and one that will not
 * load the library its limits without our padding.
 */
#include <elf.h>
#include <fcntl.h>
#include <stdarg.h>
#include <unistd.h>
#include <sys/stat.h>
#include "memloc/heap/preload/next.h"
#include "memloc/heap/preload/padding.h"
#include "memloc/heap/preload/proc_file.h"
#include "memloc/heap/preload/process.h"

#define PRELOAD		"LD_PRELOAD="
#define MAX_PATH	512
/* The kernel reads this much of a script, and follows it to this many further ones. */
#define SCRIPT_BYTES	256
#define MAX_SCRIPTS	4

/* What becomes of LD_PRELOAD in a program. */
enum loading {
	LOADING_UNKNOWN,
	LOADING_DONE,
	LOADING_SKIPPED,
};

static bool has_interpreter(int fd, const Elf64_Ehdr *header)
{
	Elf64_Phdr segment = {};

	for (int i = 0; i < header->e_phnum && segment.p_type != PT_INTERP; i++)
		sys(pread64, fd, &segment, sizeof(segment), header->e_phoff + i * sizeof(segment));
	return segment.p_type == PT_INTERP;
}

/* It is unknown if @path cannot be executed. */
static enum loading file_loading(const char *path, int scripts)
{
	enum loading loading = LOADING_DONE;
	struct stat status = {};
	union {
		Elf64_Ehdr	elf;
		char		text[SCRIPT_BYTES + 1];
	} header = {};
	int fd;

	if (sys(newfstatat, AT_FDCWD, path, &status, 0) || !S_ISREG(status.st_mode) ||
	    !(status.st_mode & 0111))
		return LOADING_UNKNOWN;
	if (((status.st_mode & S_ISUID) && status.st_uid != sys(getuid, 0)) ||
	    ((status.st_mode & S_ISGID) && status.st_gid != sys(getgid, 0)))
		loading = LOADING_SKIPPED;
	fd = sys(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0)
		return loading;

	sys(read, fd, &header, SCRIPT_BYTES);
	if (after_prefix(header.text, ELFMAG) &&
	    (header.elf.e_ident[EI_CLASS] == ELFCLASS32 || !has_interpreter(fd, &header.elf)))
		loading = LOADING_SKIPPED;
	sys(close, fd);
	if (after_prefix(header.text, "#!") && scripts <= MAX_SCRIPTS) {
		char *name = header.text + 2 + __builtin_strspn(header.text + 2, " \t");

		name[__builtin_strcspn(name, " \t\n")] = '\0';
		return file_loading(name, scripts + 1);
	}
	return loading;
}

static char * const *find_variable(char * const *environment, const char *start)
{
	while (environment && *environment && !after_prefix(*environment, start))
		environment++;
	return environment && *environment ? environment : NULL;
}

/* Searches as execvp() does. */
static enum loading command_loading(const char *command)
{
	char * const *variable = find_variable(environ, "PATH=");
	const char *folder = variable ? after_prefix(*variable, "PATH=") : "/bin:/usr/bin";
	enum loading loading = LOADING_UNKNOWN;

	if (__builtin_strchr(command, '/'))
		return file_loading(command, 0);
	do {
		char path[MAX_PATH];
		size_t length = __builtin_strcspn(folder, ":"),
		       rest = __builtin_strlen(command) + 1;

		if (length + rest < sizeof(path)) {
			__builtin_memcpy(path, folder, length);
			path[length] = '/';
			__builtin_memcpy(path + length + !!length, command, rest);
			loading = file_loading(path, 0);
		}
		folder += length;
	} while (loading == LOADING_UNKNOWN && *folder++);
	return loading;
}

/* Whether @file is to be rid of the padding. If so, the library may make system calls now. */
static bool needs_unpadding(const char *file, bool searches, char * const *environment)
{
	char * const *preload = find_variable(environment, PRELOAD);
	enum loading loading;

	if (!program.is_padded || !file || !process__may_call(/*may_be_vforked=*/true))
		return false;
	loading = searches ? command_loading(file) : file_loading(file, 0);
	return loading == LOADING_SKIPPED ||
	       (loading == LOADING_DONE && !(preload && __builtin_strstr(*preload, WIRE_LIBRARY)));
}

static void replace_paths(char *text, const char *old, const char *new)
{
	for (; *text; text++) {
		for (size_t i = after_prefix(text, old) ? sizeof(WIRE_PLAIN_PATH) - 1 : 0; i--;)
			text[i] = new[i];
	}
}

/* Only glibc passes these arguments, and only its loader finds the library by that path. */
static __attribute__((constructor)) void show_plain_path(int argc __maybe_unused,
							 char **argv __maybe_unused, char **env)
{
	char * const *preload = next__obstacle() == HEAP_OTHER_LIBC ? NULL :
				find_variable(env, PRELOAD);

	if (preload)
		replace_paths(*preload, WIRE_LOADERS_PATH, WIRE_PLAIN_PATH);
}

/* Calls @next with @args, of which the one at @index is the new program's environment. */
static void *start_program(struct next *next, u64 args[6], int index)
{
	char * const *old = (char * const *)args[index];
	char * const *preload = find_variable(old, PRELOAD), *const *end = preload;

	/* After vfork(), the environment itself is the parent's too. */
	if (preload) {
		char **new, *text = __builtin_alloca(__builtin_strlen(*preload) + 1);

		while (*end++)
			;
		new = __builtin_alloca((end - old) * sizeof(*new));
		__builtin_memcpy(new, old, (end - old) * sizeof(*new));
		new[preload - old] = __builtin_strcpy(text, *preload);
		replace_paths(text, WIRE_PLAIN_PATH, WIRE_LOADERS_PATH);
		args[index] = (u64)new;
	}
	return next__need(next)(args[0], args[1], args[2], args[3], args[4], args[5]);
}

/* @first names @file to @next. */
static void *exec(struct next *next, bool searches, const char *file, u64 first, u64 argv,
		  char * const *env)
{
	u64 args[6] = { first, argv, (u64)env };

	if (needs_unpadding(file, searches, env))
		limits__unpad(0);
	return start_program(next, args, 2);
}

EARLY_HOOK(execve, const char *file, u64 argv, char * const *env)
{
	return exec(&next_execve, /*searches=*/false, file, (u64)file, argv, env);
}

EARLY_HOOK(execvpe, const char *file, u64 argv, char * const *env)
{
	return exec(&next_execvpe, /*searches=*/true, file, (u64)file, argv, env);
}

STAND_IN(execv, const char *file, u64 argv)
{
	return hook_execve(file, argv, environ);
}

STAND_IN(execvp, const char *file, u64 argv)
{
	return hook_execvpe(file, argv, environ);
}

EARLY_HOOK(fexecve, int fd, u64 argv, char * const *env)
{
	char path[] = "/proc/self/fd///////////";

	put_number(path + sizeof(path) - 1, (u32)fd, 10);
	return exec(&next_fexecve, /*searches=*/false, path, fd, argv, env);
}

/* No code of ours runs on the way to the shell, so the command gets a start that helps. */
static void *run_shell(struct next *next, const char *command, u64 mode)
{
	char start[ULIMITS_SIZE];
	size_t length = 0;

	if (command && needs_unpadding("/bin/sh", /*searches=*/false, environ))
		length = limits__unpad_in_shell(start) - start;
	if (length) {
		char *whole = __builtin_alloca(length + __builtin_strlen(command) + 1);

		__builtin_strcpy((char *)__builtin_memcpy(whole, start, length) + length, command);
		command = whole;
	}
	return next__need(next)((u64)command, mode);
}

HOOK(system, const char *command)
{
	return run_shell(&next_system, command, 0);
}

HOOK(popen, const char *command, u64 mode)
{
	return run_shell(&next_popen, command, mode);
}

static void *spawn(struct next *next, bool searches, u64 pid, const char *file, u64 actions,
		   u64 attributes, u64 argv, char * const *env)
{
	bool unpads = needs_unpadding(file, searches, env);
	pid_t unwanted, *child = (pid_t *)pid ?: &unwanted;
	u64 args[6] = { (u64)child, (u64)file, actions, attributes, argv, (u64)env };
	void *err = start_program(next, args, 5);

	/* No code of ours runs in the child, and our own hard limit could not be raised again. */
	if (!(int)(long)err && unpads)
		limits__unpad(*child);
	return err;
}

EARLY_HOOK(posix_spawn, u64 pid, const char *file, u64 c, u64 d, u64 argv, char * const *env)
{
	return spawn(&next_posix_spawn, /*searches=*/false, pid, file, c, d, argv, env);
}

EARLY_HOOK(posix_spawnp, u64 pid, const char *file, u64 c, u64 d, u64 argv, char * const *env)
{
	return spawn(&next_posix_spawnp, /*searches=*/true, pid, file, c, d, argv, env);
}

static size_t count_arguments(const char *first, va_list list)
{
	size_t nr = 1;

	for (; first; first = va_arg(list, const char *))
		nr++;
	return nr;
}

/* glibc's execl() and its kin pass no hook on their way to the kernel. */
static void *exec_list(typeof(hook_execve) *hook, bool has_env, const char *file,
		       const char *first, va_list list)
{
	const char **argv;
	va_list copy;
	size_t nr;

	va_copy(copy, list);
	nr = count_arguments(first, copy);
	va_end(copy);
	argv = __builtin_alloca(nr * sizeof(*argv));
	for (size_t i = 0; i < nr; i++)
		argv[i] = i ? va_arg(list, const char *) : first;
	return hook(file, (u64)argv, has_env ? va_arg(list, char * const *) : environ);
}

STAND_IN(execl, const char *file, const char *first, ...)
{
	va_list list;

	va_start(list, first);
	return exec_list(hook_execve, /*has_env=*/false, file, first, list);
}

STAND_IN(execle, const char *file, const char *first, ...)
{
	va_list list;

	va_start(list, first);
	return exec_list(hook_execve, /*has_env=*/true, file, first, list);
}

STAND_IN(execlp, const char *file, const char *first, ...)
{
	va_list list;

	va_start(list, first);
	return exec_list(hook_execvpe, /*has_env=*/false, file, first, list);
}
