/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_PROOF_H
#define __PERF_MEMLOC_PROOF_H

#include <stdbool.h>

struct build_id;
struct perf_record_mmap2;
struct perf_session;

/* Old recordings pad a short build id with zeros. */
bool build_id__same(const struct build_id *a, const struct build_id *b);

/*
 * What the file at a recorded path, on this machine, proves. It proves nothing
 * if the recording is another host's, or if the file has changed since.
 */

/* Fills in the inode of @record if the file has the build id @bid. */
bool proof__inode(struct perf_session *session, const char *path, const struct build_id *bid,
		  struct perf_record_mmap2 *record);
/* Reads the build id of the file if it is the inode in @record. */
bool proof__build_id(struct perf_session *session, const struct perf_record_mmap2 *record,
		     struct build_id *bid);
/* Whether @bid is that of a file that took the mapped one's place during the recording. */
bool proof__replaced(struct perf_session *session, const struct perf_record_mmap2 *record,
		     const struct build_id *bid);

#endif /* __PERF_MEMLOC_PROOF_H */
