// SPDX-License-Identifier: GPL-2.0
/*
 * MMAP, MMAP2 and MMAP3 records, byte for byte, for each kind of object after
 * mmap() and after each kind of mremap().
 */

#include <sched.h>
#include <sys/sendfile.h>
#include <sys/shm.h>

#include "../kselftest_harness.h"
#include "mmap_records.h"

/* Every length and address is a multiple of this, for the sake of hugetlb. */
#define UNIT		(2UL << 20)
#define LENGTH		(2 * UNIT)

enum backing { ELF_FILE, DATA_FILE, SHARED_ANONYMOUS, SYSV, MEMFD, HUGETLB, ANONYMOUS };

enum {
	MMAP		= 1,
	MMAP2		= 2,
	MMAP3		= 4,
	MMAP_DATA	= 8,
	BUILD_ID	= 16,
	NR_FORMS	= 32,
};

struct listener {
	struct perf_event_attr attr;
	struct ring ring;
};

static struct build_id own_build_id;

/* Each test has a process of its own, and so its own copy of these. */
static struct listener listeners[NR_FORMS];
static int nr_listeners;
static struct mapping map;
static int object_fd = -1;
static char *elsewhere;

FIXTURE(records) {
};

FIXTURE_VARIANT(records) {
	enum backing backing;
};

FIXTURE_VARIANT_ADD(records, elf_file) { ELF_FILE };
FIXTURE_VARIANT_ADD(records, data_file) { DATA_FILE };
FIXTURE_VARIANT_ADD(records, shared_anonymous) { SHARED_ANONYMOUS };
FIXTURE_VARIANT_ADD(records, sysv) { SYSV };
FIXTURE_VARIANT_ADD(records, memfd) { MEMFD };
FIXTURE_VARIANT_ADD(records, hugetlb) { HUGETLB };
FIXTURE_VARIANT_ADD(records, anonymous) { ANONYMOUS };

/* A copy of the first @size bytes of this program. */
static int copy_of_self(size_t size)
{
	int fd = open(getenv("TMPDIR") ?: "/tmp", O_TMPFILE | O_RDWR, 0700);
	int self = open("/proc/self/exe", O_RDONLY);

	if (sendfile(fd, self, NULL, size) <= 0)
		ksft_exit_fail_perror("copying to $TMPDIR");
	close(self);
	return fd;
}

FIXTURE_SETUP(records)
{
	/* Inaccessible neighbours, so that the mapping merges with nothing. */
	char *arena = mmap(NULL, 16 * UNIT, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (geteuid())
		SKIP(return, "needs root");

	ASSERT_NE(arena, MAP_FAILED);
	map.start = arena + UNIT + -(unsigned long)arena % UNIT;
	map.len = LENGTH;
	map.prot = PROT_READ | PROT_WRITE;
	map.flags = MAP_SHARED;
	elsewhere = map.start + 8 * UNIT;

	switch (variant->backing) {
	case ELF_FILE:
		object_fd = copy_of_self(LENGTH);
		map.prot = PROT_READ | PROT_EXEC;
		map.flags = MAP_PRIVATE;
		map.build_id = own_build_id;
		break;
	case DATA_FILE:
		/* An ELF header with nothing behind it: the search for a build id fails late. */
		object_fd = copy_of_self(64);
		map.pgoff = UNIT;
		break;
	case MEMFD:
		object_fd = memfd_create("records", 0);
		map.pgoff = UNIT;
		break;
	case HUGETLB:
		map.flags |= MAP_HUGETLB;
		break;
	case ANONYMOUS:
		map.flags = MAP_PRIVATE;
		map.pgoff = (unsigned long)map.start;
		strcpy(map.name, "//anon");
		break;
	default:
		break;
	}
}

FIXTURE_TEARDOWN(records)
{
}

static void map_object(struct __test_metadata *_metadata, enum backing backing)
{
	int flags = map.flags | MAP_FIXED | MAP_NORESERVE | (object_fd < 0 ? MAP_ANONYMOUS : 0);
	char *start;

	if (backing == SYSV) {
		int id = shmget(IPC_PRIVATE, map.len, 0600);

		start = shmat(id, map.start, SHM_REMAP);
		shmctl(id, IPC_RMID, NULL);
	} else {
		start = mmap(map.start, map.len, map.prot, flags, object_fd,
			     object_fd < 0 ? 0 : map.pgoff);
	}
	if (start == MAP_FAILED && backing == HUGETLB)
		SKIP(exit(KSFT_SKIP), "needs hugetlb");
	ASSERT_EQ(map.start, start);

	/* Once touched, anonymous memory keeps its page offset when it moves. */
	if (backing == ANONYMOUS)
		*start = 1;
	else if (identify(&map))
		SKIP(exit(KSFT_SKIP), "no generation for %.99s; set TMPDIR", map.name);
}

static void add_listener(struct __test_metadata *_metadata, int form, int cpu)
{
	struct listener *listener = &listeners[nr_listeners];
	int err;

	listener->attr = (struct perf_event_attr){
		.type		= PERF_TYPE_SOFTWARE,
		.config		= PERF_COUNT_SW_DUMMY,
		.sample_type	= PERF_SAMPLE_TID,
		.sample_id_all	= 1,
		.mmap		= !!(form & MMAP),
		.mmap2		= !!(form & MMAP2),
		.mmap3		= !!(form & MMAP3),
		.mmap_data	= !!(form & MMAP_DATA),
		.build_id	= !!(form & BUILD_ID),
	};
	err = ring_open(&listener->ring, &listener->attr, cpu < 0 ? 0 : -1, cpu);
	EXPECT_EQ(0, err)
		TH_LOG("cannot open an event of form %#x", form);
	nr_listeners += !err;
}

/* Drops what the listeners have heard, such as each other's ring buffers. */
static void forget_records(void)
{
	for (int i = 0; i < nr_listeners; i++)
		while (ring_next(&listeners[i].ring))
			;
}

/* The next record that this process caused. */
static struct perf_event_header *next_own(struct ring *ring)
{
	struct perf_event_header *header;

	while ((header = ring_next(ring)) && *(__u32 *)(header + 1) != getpid())
		;
	return header;
}

/* Each listener that wants the mapping has its record if @emitted, and nothing else. */
static void expect_records(struct __test_metadata *_metadata, bool emitted)
{
	for (int i = 0; i < nr_listeners; i++) {
		struct perf_event_attr *attr = &listeners[i].attr;
		struct ring *ring = &listeners[i].ring;
		bool wanted = map.prot & PROT_EXEC ?
			      attr->mmap || attr->mmap2 || attr->mmap3 : attr->mmap_data;
		struct perf_event_header *got;
		union record want;

		if (wanted && emitted) {
			expected_record(&want, attr, &map);
			got = next_own(ring);
			ASSERT_NE(NULL, got)
				TH_LOG("listener %d has no record", i);
			for (int at = 0; at < want.header.size; at++) {
				ASSERT_EQ(want.bytes[at], ((char *)got)[at])
					TH_LOG("listener %d, byte %d", i, at);
			}
		}
		EXPECT_EQ(NULL, next_own(ring))
			TH_LOG("listener %d has a record too many", i);
	}
}

static void check_mmap(struct __test_metadata *_metadata, enum backing backing)
{
	forget_records();
	map_object(_metadata, backing);
	expect_records(_metadata, true);
}

TEST_F(records, mmap2)
{
	add_listener(_metadata, MMAP | MMAP2 | MMAP_DATA, -1);
	check_mmap(_metadata, variant->backing);
}

/* Alone, so that no other event has switched on the records or the build ids. */
TEST_F(records, mmap3)
{
	add_listener(_metadata, MMAP3 | (map.prot & PROT_EXEC ? 0 : MMAP_DATA), -1);
	check_mmap(_metadata, variant->backing);
}

TEST_F(records, mmap3_per_cpu)
{
	int cpu = sched_getcpu();
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	ASSERT_EQ(0, sched_setaffinity(0, sizeof(cpus), &cpus));

	add_listener(_metadata, MMAP3 | (map.prot & PROT_EXEC ? 0 : MMAP_DATA), cpu);
	check_mmap(_metadata, variant->backing);
}

TEST_F(records, all_forms_at_once)
{
	for (int form = 0; form < NR_FORMS; form++)
		add_listener(_metadata, form, -1);
	check_mmap(_metadata, variant->backing);
}

static void before_mremap(struct __test_metadata *_metadata, enum backing backing)
{
	map_object(_metadata, backing);
	add_listener(_metadata, MMAP | MMAP_DATA, -1);
	add_listener(_metadata, MMAP | MMAP2 | MMAP_DATA, -1);
	add_listener(_metadata, MMAP3 | MMAP_DATA, -1);
	forget_records();
}

/* Remaps the mapping to the length @len. Only a call that succeeds emits a record. */
static void check_mremap(struct __test_metadata *_metadata, size_t old_len, size_t len, int flags)
{
	bool refused = map.flags & MAP_HUGETLB && (len > old_len || flags & MREMAP_DONTUNMAP);
	char *start = mremap(map.start, old_len, len, flags, elsewhere);

	ASSERT_EQ(refused, start == MAP_FAILED);
	ASSERT_EQ(!refused && !flags, start == map.start);

	map.start = start;
	map.len = len;
	expect_records(_metadata, !refused);
}

TEST_F(records, mremap_grow_in_place)
{
	before_mremap(_metadata, variant->backing);
	ASSERT_EQ(0, munmap(map.start + map.len, UNIT));
	check_mremap(_metadata, map.len, map.len + UNIT, 0);
}

TEST_F(records, mremap_maymove)
{
	before_mremap(_metadata, variant->backing);
	check_mremap(_metadata, map.len, map.len + UNIT, MREMAP_MAYMOVE);
}

TEST_F(records, mremap_fixed)
{
	before_mremap(_metadata, variant->backing);
	check_mremap(_metadata, map.len, map.len, MREMAP_MAYMOVE | MREMAP_FIXED);
}

TEST_F(records, mremap_fixed_part)
{
	before_mremap(_metadata, variant->backing);
	map.start += UNIT;
	map.pgoff += UNIT;
	check_mremap(_metadata, UNIT, UNIT, MREMAP_MAYMOVE | MREMAP_FIXED);
}

TEST_F(records, mremap_dontunmap)
{
	before_mremap(_metadata, variant->backing);
	check_mremap(_metadata, map.len, map.len, MREMAP_MAYMOVE | MREMAP_DONTUNMAP);
}

/* Newer kernels move several mappings in one call, and older ones refuse to. */
TEST_F(records, mremap_several)
{
	int moved = 0;
	char *start;

	map_object(_metadata, variant->backing);
	ASSERT_EQ(0, madvise(map.start, UNIT, MADV_DONTFORK));
	add_listener(_metadata, MMAP | MMAP2 | MMAP_DATA, -1);
	forget_records();

	start = mremap(map.start, map.len, map.len, MREMAP_MAYMOVE | MREMAP_FIXED, elsewhere);
	for (void *record; (record = next_own(&listeners[0].ring)); moved++) {
		union record want;

		map.start = elsewhere + moved * UNIT;
		map.len = UNIT;
		expected_record(&want, &listeners[0].attr, &map);
		EXPECT_EQ(0, memcmp(want.bytes, record, want.header.size));
		map.pgoff += UNIT;
	}
	EXPECT_EQ(start == MAP_FAILED ? 0 : 2, moved);
}

TEST_F(records, mremap_shrink_is_silent)
{
	before_mremap(_metadata, variant->backing);
	ASSERT_EQ(map.start, mremap(map.start, map.len, UNIT, 0));
	expect_records(_metadata, false);
}

TEST(listed_in_sysfs)
{
	EXPECT_EQ(1, read_number("/sys/kernel/perf_memloc/mremap"));
	EXPECT_EQ(1, read_number("/sys/kernel/perf_memloc/mmap3"));
}

int main(int argc, char **argv)
{
	char self[32];

	snprintf(self, sizeof(self), "/proc/%d/exe", getpid());
	if (readelf_build_id(self, &own_build_id))
		ksft_exit_skip("needs readelf\n");

	return test_harness_run(argc, argv);
}
