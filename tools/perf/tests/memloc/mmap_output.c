// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <linux/kernel.h>
#include <perf/event.h>

#include "memloc/perfdata/input.h"
#include "memloc/perfdata/mmap_output.h"
#include "memloc/perfdata/scan.h"
#include "util/data.h"
#include "util/debug.h"
#include "util/event.h"
#include "util/record.h"
#include "suites.h"

/* Several windows, and AUX data that is larger than one. */
#define STREAM_SIZE	(8 << 20)
#define LONG_AUX_SIZE	(3 << 20)

static int start(struct mmap_output *out)
{
	struct perf_data data = { .file.fd = memfd_create("output", MFD_CLOEXEC) };
	struct record_opts opts = {};

	*out = (struct mmap_output){ .enabled = true };
	return mmap_output__start(out, &data, &opts);
}

/* Where a reader would stop if the writer were killed now. It has got as far as known. */
static u64 readable(const struct mmap_output *out, u64 known)
{
	struct input in = { .fd = out->fd, .size = lseek(out->fd, 0, SEEK_END) };
	struct scan scan = {};

	return scan__records(&scan, &in, known) ? ~0ULL : scan.end;
}

/* Returns the size of the record with its AUX data. */
static size_t make_record(union perf_event *event, int number, unsigned int *seed)
{
	event->header.type = number % 10 == 3 ? PERF_RECORD_AUXTRACE : PERF_RECORD_SAMPLE;
	event->header.size = sizeof(event->auxtrace) + rand_r(seed) % 4000 * sizeof(u64);
	if (event->header.type == PERF_RECORD_SAMPLE)
		return event->header.size;

	event->auxtrace.size = number == 3 ? LONG_AUX_SIZE : rand_r(seed) % 4000 * sizeof(u64);
	return event->header.size + event->auxtrace.size;
}

static int write_in_halves(struct mmap_output *out, char *stream, size_t *end)
{
	unsigned int seed = 1;

	for (int number = 0; *end < STREAM_SIZE - 2 * PERF_SAMPLE_MAX_SIZE; number++) {
		size_t size = make_record((void *)stream + *end, number, &seed);
		size_t fixed = sizeof(struct perf_record_auxtrace);
		size_t half = min(size - 1, fixed + rand_r(&seed) % size);

		TEST_ASSERT_VAL("write failed", mmap_output__write(out, stream + *end, half) >= 0);
		TEST_ASSERT_VAL("half a record looks whole", readable(out, *end) == *end);
		TEST_ASSERT_VAL("write failed",
				mmap_output__write(out, stream + *end + half, size - half) >= 0);
		TEST_ASSERT_VAL("a whole record is hidden", readable(out, *end) == *end + size);
		*end += size;
	}
	return TEST_OK;
}

static int test__whole_records(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	static char stream[STREAM_SIZE] __aligned(8), file[STREAM_SIZE];
	struct mmap_output out;
	size_t end = 0;

	for (size_t i = 0; i < sizeof(stream); i++)
		stream[i] = i % 251 + 1;

	TEST_ASSERT_VAL("start failed", !start(&out));
	if (write_in_halves(&out, stream, &end))
		return TEST_FAIL;
	mmap_output__stop(&out);

	TEST_ASSERT_VAL("wrong size", pread(out.fd, file, sizeof(file), 0) == (ssize_t)end);
	TEST_ASSERT_VAL("wrong content", !memcmp(file, stream, end));
	return close(out.fd);
}

static int test__space_vanishes(struct test_suite *test __maybe_unused, int subtest __maybe_unused)
{
	struct perf_event_header round = { .type = PERF_RECORD_FINISHED_ROUND, .size = 8 };
	struct mmap_output out;

	TEST_ASSERT_VAL("start failed", !start(&out) && !ftruncate(out.fd, 0));
	TEST_ASSERT_VAL("no error", mmap_output__write(&out, &round, round.size) < 0);
	TEST_ASSERT_EQUAL("wrong error", errno, EIO);
	mmap_output__stop(&out);
	return close(out.fd);
}

static struct test_case cases[] = {
	TEST_CASE("A record appears whole or not at all", whole_records),
	TEST_CASE("Space that vanishes is an error, not SIGBUS", space_vanishes),
	{ .name = NULL },
};

struct test_suite suite__memloc_mmap_output = {
	.desc = "memloc: mmap output",
	.test_cases = cases,
};
