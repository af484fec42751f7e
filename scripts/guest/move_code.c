// SPDX-License-Identifier: GPL-2.0
/*
 * Moves its own function touch() with mremap(), and calls it after each move.
 * With the type of the guest's "filter" PMU as its argument, it also prints
 * after each step whether an address filter on touch() is where that code is.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <linux/perf_event.h>

#define PAGE		4096
#define MOVE		(MREMAP_MAYMOVE | MREMAP_FIXED)
#define PROT_CODE	(PROT_READ | PROT_EXEC)

/* touch(start, pages) writes to each page. It has a page to itself, and runs at any address. */
asm(".pushsection .text.touch, \"ax\"\n"
	".balign 4096\n"
	".type touch, @function\n"
	"touch: movb $1, (%rdi)\n"
	"add $4096, %rdi\n"
	"dec %rsi\n"
	"jnz touch\n"
	"ret\n"
	".size touch, . - touch\n"
	".balign 4096\n"
	".popsection");

static int filter = -1;

static char *checked(void *mapping)
{
	if (mapping == MAP_FAILED)
		err(1, "mmap or mremap");
	return mapping;
}

static char *anonymous(long pages)
{
	return checked(mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

static char *move(char *page, char *to)
{
	return checked(mremap(page, PAGE, PAGE, MOVE, to));
}

static void open_filter(int type, const char *program, long offset)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .type = type, .mmap = 1 };
	char *rule;

	filter = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	if (filter < 0 || asprintf(&rule, "filter %ld/16@%s", offset, program) < 0 ||
	    ioctl(filter, PERF_EVENT_IOC_SET_FILTER, rule))
		err(1, "address filter");
}

static void step(const char *name, char *code, long faults)
{
	char *filtered;

	((void (*)(char *, long))code)(anonymous(faults), faults);
	if (filter >= 0 && read(filter, &filtered, sizeof(filtered)) == sizeof(filtered))
		printf("%s %s\n", name, filtered == code ? "traced" : "missed");
}

int main(int argc, char **argv)
{
	char *touch, *code, *data, *copy;
	long offset;

	asm("lea touch(%%rip), %0" : "=r" (touch));
	/* In a file that is linked as usual, code lies at its distance from the ELF header. */
	offset = touch - (char *)(getauxval(AT_PHDR) & -PAGE);

	if (argc > 1)
		open_filter(atoi(argv[1]), argv[0], offset);
	step("start", touch, 1);

	code = move(touch, anonymous(1));
	step("moved", code, 10);

	data = checked(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, open(argv[0], O_RDONLY), offset));
	move(data, anonymous(1));
	step("data-moved", code, 100);

	/* The code that ends where touch() begins. */
	data = checked(mmap(NULL, PAGE, PROT_CODE, MAP_PRIVATE, open(argv[0], O_RDONLY),
			    offset - PAGE));
	move(data, anonymous(1));
	step("neighbour-moved", code, 100);

	/* As programs do that put their text on huge pages. */
	copy = memcpy(anonymous(1), code, PAGE);
	if (mprotect(copy, PAGE, PROT_CODE))
		err(1, "mprotect");
	step("replaced", move(copy, code), 1000);
	return 0;
}
