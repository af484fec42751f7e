// SPDX-License-Identifier: GPL-2.0
/*
 * usage: scattered SAMPLES TIME
 *
 * Writes the sample records of report.py's scattered recording, from TIME on. Twenty
 * processes of 100 threads run 20,000 instructions. Six samples in ten lie anywhere in a
 * shared pool of 8G, three in 3,000 small blocks of each process, and one on 64 hot lines.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define FIRST_PID	5000000
#define POOL		0x100000000000ULL
#define POOL_SIZE	(8ULL << 30)
#define BLOCKS		0x200000000000ULL
#define BLOCK_SIZE	0x10000ULL

static uint64_t draw(uint64_t limit)
{
	return ((uint64_t)random() << 31 | random()) % limit;
}

/* The header, and then the fields of synthetic.py. */
static void put_sample(uint64_t pid, uint64_t time, uint64_t addr, uint64_t phys)
{
	const uint64_t words[] = {
		9 | 2ULL << 32 | 88ULL << 48, 1, 0x400000 + 4 * draw(20000),
		pid | (pid + draw(100)) << 32, time, addr, draw(2), 0, draw(4) ? 2 : 4, phys, 4096,
	};

	fwrite(words, sizeof(words), 1, stdout);
}

int main(int argc, char **argv)
{
	uint64_t samples = argc == 3 ? strtoull(argv[1], NULL, 10) : 0;
	uint64_t time = argc == 3 ? strtoull(argv[2], NULL, 10) : 0;
	const uint64_t end_of_round = 68 | 8ULL << 48;

	for (uint64_t i = 0; i < samples; i++) {
		uint64_t process = draw(20), pid = FIRST_PID + 100 * process, kind = draw(10);
		uint64_t phys = 8 * draw(kind < 6 ? POOL_SIZE / 8 : 64 * 8), addr = POOL + phys;
		uint64_t block = draw(3000), byte = 8 * draw(BLOCK_SIZE / 8);

		if (kind > 6) {
			addr = BLOCKS + 2 * block * BLOCK_SIZE + byte;
			phys = POOL_SIZE + (3000 * process + block) * BLOCK_SIZE + byte;
		}
		put_sample(pid, time += 5000, addr, 4096 + phys);
		if (i % 1000 == 999)
			fwrite(&end_of_round, 8, 1, stdout);
	}
	return fflush(stdout) || !samples;
}
