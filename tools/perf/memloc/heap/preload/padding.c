// SPDX-License-Identifier: GPL-2.0
/* Keeps this library's memory from counting against RLIMIT_AS and RLIMIT_DATA. */
#include <errno.h>
#include "memloc/heap/preload/connect.h"
#include "memloc/heap/preload/next.h"
#include "memloc/heap/preload/padding.h"
#include "memloc/heap/preload/proc_file.h"
#include "memloc/heap/preload/process.h"

/*
 * A limit on memory is set higher by what we have mapped, and is read back without that.
 * A program that inherits it through exec tells by its low bits, which the kernel ignores.
 */
static struct padded_limit {
	u64	asked, given;
} padded_limits[2][2];

static u64 padding(int resource)
{
	u64 size = own_code.end - own_code.start + (resource == RLIMIT_AS) * sizeof(struct wire);

	return (size | (PAGE_BYTES - 1)) + 1 + PADDED_MARK;
}

static u64 unpadded(int resource, bool is_hard, u64 limit)
{
	const struct padded_limit *last = &padded_limits[resource == RLIMIT_AS][is_hard];

	if (limit == last->given)
		return last->asked;
	if ((limit & PADDED_MASK) == PADDED_MARK && limit >= padding(resource))
		return limit - padding(resource);
	return limit;
}

/* As prlimit(), which is also what glibc calls for getrlimit() and setrlimit(). */
static noinline void *pad_limit(int resource, const u64 asked[2], u64 old[2])
{
	u64 given[2], before[2] = {};
	long err;

	for (int i = 0; asked && i < 2; i++)
		given[i] = asked[i] > ~0ULL - padding(resource) ? asked[i] :
			   (asked[i] & ~PADDED_MASK) + padding(resource);
	err = sys(prlimit64, 0, resource, asked ? given : NULL, old ? before : NULL);

	/* A hard limit that was set without us leaves no room above it. */
	if (err == -EPERM && asked && !sys(prlimit64, 0, resource, NULL, before) &&
	    asked[1] <= unpadded(resource, /*is_hard=*/true, before[1])) {
		given[1] = before[1];
		given[0] = given[0] < given[1] ? given[0] : given[1];
		err = sys(prlimit64, 0, resource, given, NULL);
	}
	if (err) {
		errno = -err;
		return (void *)-1;
	}
	for (int i = 0; i < 2; i++) {
		u64 was = unpadded(resource, i, before[i]);

		program.is_padded |= asked && given[i] != asked[i];
		if (asked)
			padded_limits[resource == RLIMIT_AS][i] =
				(struct padded_limit){ asked[i], given[i] };
		if (old)
			old[i] = was;
	}
	return NULL;
}

static const int resources[] = { RLIMIT_AS, RLIMIT_DATA };

void limits__unpad(int pid)
{
	for (size_t i = 0; i < 2; i++) {
		u64 given[2] = {}, asked[2];

		sys(prlimit64, pid, resources[i], NULL, given);
		asked[0] = unpadded(resources[i], /*is_hard=*/false, given[0]);
		asked[1] = unpadded(resources[i], /*is_hard=*/true, given[1]);
		if (asked[0] != given[0] || asked[1] != given[1])
			sys(prlimit64, pid, resources[i], asked, NULL);
	}
}

char *limits__unpad_in_shell(char *text)
{
	for (size_t i = 0; i < 2; i++) {
		u64 given[2] = {};

		sys(prlimit64, 0, resources[i], NULL, given);
		for (int is_hard = 0; is_hard < 2; is_hard++) {
			u64 asked = unpadded(resources[i], is_hard, given[is_hard]);

			if (asked == given[is_hard])
				continue;
			__builtin_memcpy(text, ULIMIT, sizeof(ULIMIT));
			text[sizeof("ulimit ")] = "SH"[is_hard];
			text[sizeof("ulimit -")] = "vd"[i];
			text += sizeof(ULIMIT) - 1;
			put_number(text - 2, asked / 1024, 10);
		}
	}
	return text;
}

/* Another process may not have this library, so its limit is set as it is. */
void *limit__pad(int pid, int resource, const u64 asked[2], u64 old[2])
{
	long err;

	if (!pid || (process__may_call(/*may_be_vforked=*/true) && pid == sys(getpid, 0)))
		return pad_limit(resource, asked, old);
	err = sys(prlimit64, pid, resource, asked, old);
	if (err) {
		errno = -err;
		return (void *)-1;
	}
	for (int i = 0; old && i < 2; i++)
		old[i] = unpadded(resource, i, old[i]);
	return NULL;
}

EARLY_HOOK(getrlimit, int resource, u64 *old)
{
	return limit__needs_padding(resource) ? pad_limit(resource, NULL, old) :
	       next__need(&next_getrlimit)(resource, old);
}

EARLY_HOOK(setrlimit, int resource, const u64 *new)
{
	return limit__needs_padding(resource) ? pad_limit(resource, new, NULL) :
	       next__need(&next_setrlimit)(resource, new);
}

EARLY_HOOK(prlimit, int pid, int resource, const u64 *new, u64 *old)
{
	return limit__needs_padding(resource) ? limit__pad(pid, resource, new, old) :
	       next__need(&next_prlimit)(pid, resource, new, old);
}

/* On x86-64 these are the same. */
asm(".globl getrlimit64, setrlimit64, prlimit64\n"
	"getrlimit64 = getrlimit; setrlimit64 = setrlimit; prlimit64 = prlimit");
