/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _X86_EVENTS_PHYS_ADDR_TEST_H
#define _X86_EVENTS_PHYS_ADDR_TEST_H

#include <kunit/test.h>

u64 phys_test_sample(u64 addr);
u64 phys_test_sample_with_size(u64 addr, u64 *size);
void phys_test_in_nmi(int cpu, void (*func)(void *), void *arg);
long phys_test_syscall(unsigned int nr, unsigned long arg0, unsigned long arg1,
		       unsigned long arg2, unsigned long arg3);
/* Maps a user page and returns its address, and in @phys what slow GUP says. */
unsigned long phys_test_user_page(struct kunit *test, u64 *phys);

/* For suites that use phys_test_in_nmi(). */
int phys_test_suite_init(struct kunit_suite *suite);
void phys_test_suite_exit(struct kunit_suite *suite);

#endif /* _X86_EVENTS_PHYS_ADDR_TEST_H */
