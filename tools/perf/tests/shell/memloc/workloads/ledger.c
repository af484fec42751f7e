// SPDX-License-Identifier: GPL-2.0
/* Two callers of one function, which walks a list that each has allocated. */
#include <stdlib.h>
#include <time.h>

#define ENTRIES	4096

struct entry {
	long		amount;
	char		note[112];
	struct entry	*next;
};

static long walk(struct entry *entry, long ms)
{
	clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000);

	while (clock() < end) {
		for (int i = 0; i < 200000; i++)
			entry = entry->next;
	}
	return entry->amount;
}

static struct entry *link_up(struct entry *entries)
{
	for (int i = 0; i < ENTRIES; i++)
		entries[i] = (struct entry){ .next = &entries[(5 * i + 1) % ENTRIES] };
	return entries;
}

static long audit(void)
{
	return walk(link_up(malloc(ENTRIES * sizeof(struct entry))), 300);
}

static long settle(void)
{
	return walk(link_up(malloc(ENTRIES * sizeof(struct entry))), 100);
}

int main(void)
{
	return audit() + settle();
}
