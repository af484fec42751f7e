// SPDX-License-Identifier: GPL-2.0
/*
 * 9p needs CONFIG_NET, and some 6.12.y do not link that without CONFIG_INET, which
 * would take minutes to build. Only TCP calls this. Being weak, it survives their fix.
 */

#include <linux/bug.h>

struct request_sock;

void __weak __reqsk_free(struct request_sock *req)
{
	WARN_ON(1);
}
