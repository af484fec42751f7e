// SPDX-License-Identifier: GPL-2.0
/* Java. HotSpot's library is often stripped, but its own threads have names that tell. */
#include "memloc/runtime/runtime.h"

static const struct own_remedy remedies[] = {
	{
		"collector", "allocate_less",
		"Allocate less: reuse objects, and keep numbers in arrays of primitives, which are not scanned.",
	}, {
		"collector", "larger_heap",
		"Collect less often, in a larger heap: raise -Xmx, and set -Xms to the same. Where pauses matter less than throughput, try -XX:+UseParallelGC.",
	}, {
		"page_faults", "populate",
		"Set -Xms as high as -Xmx, and add -XX:+AlwaysPreTouch: the faults then come at the start.",
	}, {
		"page_faults", "keep_memory", NULL,
	}, {
		"false_sharing", "pad",
		"Give each thread's field a line of its own: mark it @jdk.internal.vm.annotation.Contended, compile with --add-exports java.base/jdk.internal.vm.annotation=ALL-UNNAMED, and run with -XX:-RestrictContended. In an array, keep the threads 128 bytes apart.",
	},
	{}
};

const struct runtime java_runtime = {
	.name = "Java",
	.library = "libjvm.so",
	.huge_pages = "JAVA_TOOL_OPTIONS=-XX:+UseTransparentHugePages",
	.keep_memory = "JAVA_TOOL_OPTIONS=-XX:InitialRAMPercentage=25",
	.collects = true,
	.heap_name = "Java heap",
	.list_hint = "Run 'jcmd PID Compiler.perfmap' just before you record.",
	.stack_hint = "Start Java with -XX:+PreserveFramePointer, and record with -g.",
	/* The VM thread does all work of the serial collector, and little else. */
	.threads[WORK_COLLECTOR] = PATTERNS("GC Thread#*", "G1 *", "VM Thread", "Z[DW]*",
					    "X[DW]*", "Shenandoah*", "ParGC Thread*"),
	.threads[WORK_COMPILER] = PATTERNS("C[12] Compiler*", "JVMCI*", "Sweeper thread"),
	.remedies = remedies,
};
