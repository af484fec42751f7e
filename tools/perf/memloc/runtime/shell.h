/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_SHELL_H
#define __PERF_MEMLOC_SHELL_H

struct strbuf;

/* Appends @word so that a POSIX shell reads it back as that one word. Returns 0 or -ENOMEM. */
int shell__quote(struct strbuf *to, const char *word);

#endif /* __PERF_MEMLOC_SHELL_H */
