/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_HARDWARE_VERDICT_H
#define __PERF_MEMLOC_HARDWARE_VERDICT_H

struct recording;
struct report;
struct strbuf;

/* Appends what PEBS, IBS or SPE has measured to @words, which hold the timer's verdict if any. */
void hardware_verdict__say(const struct recording *recording, struct strbuf *words);
/* Adds the levels that served the accesses, and their latency. @recording may be NULL. */
void report__add_served(struct report *report, const struct recording *recording);

#endif /* __PERF_MEMLOC_HARDWARE_VERDICT_H */
