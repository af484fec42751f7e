// SPDX-License-Identifier: GPL-2.0
#include "memloc/perfdata/heap_obstacle.h"

static const char * const explanations[NR_HEAP_OBSTACLES] = {
	[HEAP_STATIC] = "it is linked statically. --heap works with a dynamically linked build, but never on Go's own heap.",
	[HEAP_SETUID] = "it is setuid, setgid or has capabilities. --heap works with a plain copy of it.",
	[HEAP_SANITIZER] = "it is built with a sanitizer. --heap works with a build that has none.",
	[HEAP_OTHER_LIBC] = "it uses another libc. --heap works with a build for glibc.",
	[HEAP_OTHER_MACHINE] = "it is not an x86-64 program. --heap works with those alone.",
	[HEAP_OWN_MALLOC] = "it has a malloc() of its own, so only its mmap() calls are seen. --heap works with an allocator in a shared library. In LD_PRELOAD, put that after what perf has set.",
	[HEAP_NO_ROOM] = "it could not set up shared memory, or its blocks took too much of perf's. --heap works with Linux 4.14 or later, and without tight limits on address space, file size or descriptors.",
	[HEAP_NOT_LOADED] = "it did not load the library or reach the recorder. --heap works with dynamically linked glibc programs that are not setuid, keep LD_PRELOAD and the network namespace, and start under no more seccomp filters than perf.",
	[HEAP_OVERWRITTEN] = "it wrote over the memory that it shares with the recorder. --heap works up to that point.",
	[HEAP_ALREADY_RUNNING] = "perf did not start them. --heap works with a command: perf mem record --heap -- COMMAND",
	[HEAP_NO_LIBRARY] = "there is no folder to load the library from. --heap works if ~/.debug or /tmp can be written, and is not mounted noexec.",
	[HEAP_DEEP_BINDING] = "it loaded a library with RTLD_DEEPBIND, whose calls of free() cannot be seen. --heap works up to that point.",
	[HEAP_NO_CLOCK] = "it gave up the right to read the time, as in seccomp's strict mode. --heap works up to that point.",
};

const char *heap_obstacle__explain(unsigned long obstacle)
{
	if (obstacle >= NR_HEAP_OBSTACLES || !explanations[obstacle])
		return "a later perf knows the reason.";
	return explanations[obstacle];
}
