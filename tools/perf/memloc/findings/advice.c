// SPDX-License-Identifier: GPL-2.0
#include "memloc/findings/advice.h"
#include "memloc/findings/cause.h"
#include "memloc/read/recording.h"

void trails__advise(const struct trails *trails, struct value *findings)
{
	recording__for_each_source(source, trails->recording) {
		struct inquiry inquiry = { trails, source, findings };

		find_conflicts_in_step(&inquiry);
		find_strides(&inquiry);
		find_chases(&inquiry);
		find_small_pages(&inquiry);
		find_faults(&inquiry);
	}
}
