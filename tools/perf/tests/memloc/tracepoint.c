// SPDX-License-Identifier: GPL-2.0
/* Reads one tracepoint's numbers as kernels of two kinds lay them out. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/stat.h>
#include "util/debug.h"
#include "util/sample.h"
#include "memloc/record/tracepoint.h"
#include "suites.h"

static const char format[] =
	"name: moved\nID: 77\nformat:\n"
	"\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
	"\tfield:unsigned long addr;\toffset:%d;\tsize:8;\tsigned:0;\n"
	"\tfield:int order;\toffset:%d;\tsize:4;\tsigned:1;\n\n"
	"print fmt: \"%%lx\", REC->addr\n";

static int read_at(int tracefs, int offset)
{
	static const char * const wanted[TRACEPOINT_FIELDS] = { "addr", "order" };
	static const char * const missing[TRACEPOINT_FIELDS] = { "addr", "size" };
	int fd = openat(tracefs, "events/format", O_WRONLY | O_CREAT | O_TRUNC, 0600);
	char raw[40];
	struct perf_sample sample = { .raw_data = raw, .raw_size = sizeof(raw) };
	struct tracepoint point;

	dprintf(fd, format, offset, offset + 16);
	close(fd);
	memset(raw, 0xff, sizeof(raw));
	memcpy(raw + offset, &(u64){ 0x7f0012345000 }, sizeof(u64));
	memcpy(raw + offset + 16, &(u32){ 9 }, sizeof(u32));

	TEST_ASSERT_VAL("a missing field", !tracepoint__find(&point, tracefs, ".", missing));
	TEST_ASSERT_VAL("format", tracepoint__find(&point, tracefs, ".", wanted) && point.id == 77);
	TEST_ASSERT_VAL("addr", tracepoint__value(&point, &sample, 0) == 0x7f0012345000);
	TEST_ASSERT_VAL("order", tracepoint__value(&point, &sample, 1) == 9);
	TEST_ASSERT_VAL("not asked for", !tracepoint__value(&point, &sample, 2));
	sample.raw_size = offset + 18;
	TEST_ASSERT_VAL("cut short", !tracepoint__value(&point, &sample, 1));
	return TEST_OK;
}

static int test__memloc_tracepoint(struct test_suite *test __maybe_unused,
				   int subtest __maybe_unused)
{
	char path[] = "/tmp/perf-tracefs-XXXXXX";
	int tracefs = mkdtemp(path) ? open(path, O_RDONLY) : -1, status;

	TEST_ASSERT_VAL("folder", !mkdirat(tracefs, "events", 0700));
	/* A realtime kernel has more common fields. */
	status = read_at(tracefs, 8) ?: read_at(tracefs, 16);
	unlinkat(tracefs, "events/format", 0);
	unlinkat(tracefs, "events", AT_REMOVEDIR);
	close(tracefs);
	rmdir(path);
	return status;
}

DEFINE_SUITE("memloc: formats of tracepoints", memloc_tracepoint);
