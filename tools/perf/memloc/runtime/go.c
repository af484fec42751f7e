// SPDX-License-Identifier: GPL-2.0
/* Go. Any thread may do the collector's work, so its functions tell. */
#include <linux/sizes.h>
#include "memloc/runtime/runtime.h"

static const char * const collector[] = {
	"runtime.gc[A-Zm]*", "runtime.(*gc[A-Z]*", "runtime.scan*", "runtime.mark*",
	"runtime.greyobject", "runtime.findObject", "runtime.shade", "runtime.wbBufFlush*",
	"runtime.*[sS]weep*", "runtime.*[sS]cavenge*", "runtime.typePointers.*",
	"runtime.(*mspan).typePointersOf*", "runtime.(*lfstack).*",
	"runtime.tryDeferToSpanScan", "runtime.(*span[QS]*", "runtime.spanSetScans",
	"runtime.(*spanInlineMarkBits).*", "runtime.extractHeapBitsSmall",
	"internal/runtime/gc/*", "gcWriteBarrier", NULL
};

static const struct own_remedy remedies[] = {
	{
		"collector", "allocate_less",
		"Allocate less: reuse buffers, as with sync.Pool. 'go tool pprof -sample_index=alloc_space' on a heap profile shows where. Data without pointers is not scanned.",
	},
	{}
};

const struct runtime go_runtime = {
	.name = "Go",
	.symbol = "runtime.mallocgc",
	.section = ".go.buildinfo",
	.signature = "Go buildinf:",
	.keep_memory = "GOGC=400",
	.otherwise = "Go has no switch for them: as root, set THP to 'always'.",
	.collects = true,
	.heap_name = "Go heap",
	/* It grows by 4M, but Go before 1.21 splits its mappings where it wants huge pages. */
	.heap_alignment = SZ_2M,
	.stack_hint = "Record with -g: Go keeps frame pointers.",
	.functions[WORK_COLLECTOR] = collector,
	.remedies = remedies,
};
