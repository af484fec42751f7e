// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>
#include <internal/lib.h>
#include <linux/bitmap.h>

#include "memloc/perfdata/early_features.h"
#include "util/debug.h"
#include "util/session.h"

/* What only the end of the recording can tell. */
static const int late_features[] = {
	HEADER_BUILD_ID, HEADER_AUXTRACE, HEADER_SAMPLE_TIME, HEADER_BPF_PROG_INFO, HEADER_BPF_BTF,
};

static int write_early_features(struct perf_session *session, int fd)
{
	struct early_features trailer = { .magic = EARLY_FEATURES_MAGIC };
	struct perf_header *header = &session->header;
	DECLARE_BITMAP(all, HEADER_FEAT_BITS);
	off_t end;
	int err;

	memcpy(all, header->adds_features, sizeof(all));
	for (size_t i = 0; i < ARRAY_SIZE(late_features); i++)
		perf_header__clear_feat(header, late_features[i]);

	/* Finishing a recording without data puts the features right after the attrs. */
	header->data_offset = 0;
	err = perf_session__write_header(session, session->evlist, fd, /*at_exit=*/true);
	for (int feat = 0; feat < HEADER_LAST_FEATURE; feat++) {
		if (perf_header__has_feat(header, feat))
			trailer.features |= 1ULL << feat;
	}
	memcpy(header->adds_features, all, sizeof(all));
	if (err)
		return err;

	end = PERF_ALIGN(lseek(fd, 0, SEEK_END), sizeof(u64));
	if (lseek(fd, end, SEEK_SET) < 0 || writen(fd, &trailer, sizeof(trailer)) < 0)
		return -1;
	header->data_offset = end + sizeof(trailer);
	return 0;
}

/* Begins an empty file, and leaves its position where the data goes. */
int early_features__write_header(struct perf_session *session)
{
	int fd = perf_data__fd(session->data);
	struct stat st;

	if (fstat(fd, &st) || (S_ISREG(st.st_mode) && write_early_features(session, fd)) ||
	    perf_session__write_header(session, session->evlist, fd, /*at_exit=*/false)) {
		pr_err("failed to write the header of %s: %m\n", session->data->file.path);
		return -1;
	}
	return 0;
}
