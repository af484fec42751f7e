// SPDX-License-Identifier: GPL-2.0
/*
 * usage: no_file_mmap COMMAND...
 * Runs the command with shared mappings of exactly 2 MiB failing as they do on a
 * filesystem that cannot map. perf's ring buffers are a page more than a power of 2.
 */
#include <errno.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <linux/filter.h>
#include <linux/seccomp.h>

#define LOAD(field)		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, \
					 offsetof(struct seccomp_data, field))
#define UNLESS(value, skip)	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, skip)

int main(int argc, char **argv)
{
	struct sock_filter filter[] = {
		LOAD(nr), UNLESS(SYS_mmap, 5),
		LOAD(args[1]), UNLESS(2 << 20, 3),
		LOAD(args[3]), UNLESS(MAP_SHARED, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENODEV),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(*filter), filter };

	if (argc > 1 && !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	    !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		execvp(argv[1], argv + 1);
	perror("no_file_mmap");
	return 1;
}
