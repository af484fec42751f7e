// SPDX-License-Identifier: GPL-2.0
#include "memloc/findings/advice.h"
#include "memloc/findings/inquiry.h"
#include "memloc/read/recording.h"

void access_sites__advise(const struct access_sites *sites, struct value *findings)
{
	recording__for_each_source(source, sites->recording) {
		struct inquiry inquiry = { sites, source, findings };

		find_conflicts_in_step(&inquiry);
		find_strides(&inquiry);
		find_chases(&inquiry);
		find_small_pages(&inquiry);
		find_faults(&inquiry);
	}
}
