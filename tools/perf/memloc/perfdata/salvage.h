/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_SALVAGE_H
#define __PERF_MEMLOC_SALVAGE_H

#include <linux/types.h>

struct feat_fd;
struct perf_data;
struct perf_file_header;
struct perf_session;

int salvage__file(struct perf_session *session, struct perf_file_header *on_disk);
void salvage__tracepoints(struct perf_session *session);
int salvage__write_directory_size(struct feat_fd *ff, struct perf_data *data);
int salvage__directory(struct perf_session *session);
void salvage__pipe_ended(struct perf_session *session, u64 offset);

#endif /* __PERF_MEMLOC_SALVAGE_H */
