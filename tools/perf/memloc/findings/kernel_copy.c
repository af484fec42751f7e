// SPDX-License-Identifier: GPL-2.0
/* Finds waits in the kernel's copies to and from a buffer, as in read() and write(). */
#include "memloc/findings/inquiry.h"
#include "memloc/names/binary.h"

static void explain(struct inquiry *inquiry __maybe_unused, struct cause *cause)
{
	cause__say(cause, "System calls copy data to or from it, and it does not stay in L2.");
	cause__advise(cause, "map",
		      "Use a file in place with mmap(), or pass data on with sendfile() or splice().");
	cause__advise(cause, "fuse", "Read and process it in pieces that fit L2, such as 128K.");
}

static const struct cause_kind copying = { "kernel_copy", "Kernel copies", .explain = explain };

static void examine(struct inquiry *inquiry, const struct access_site *site)
{
	if (source__measures_time(site->key.source) && site->map &&
	    dso__kernel(map__dso(site->map)))
		inquiry__claim(inquiry, site, COSTS_FAR, &copying);
}

REGISTER_FINDER(kernel_copy, .in_site = examine);
