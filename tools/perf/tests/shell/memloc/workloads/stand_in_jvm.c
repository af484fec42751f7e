// SPDX-License-Identifier: GPL-2.0
/*
 * Under the name libjvm.so, this looks like a JVM whose memory is a file that stand_in_jvm.py
 * has made. It runs the code in that, now and then. Usage: libjvm.so FILE MILLISECONDS
 */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <sys/mman.h>

#define BASE	((char *)0x20000000)
#define CODE	(BASE + 0x11000)
#define OBJECT	(BASE + 0x20000)
#define SIZE	0x30000

/* A row has six words in any table, and the file starts with the addresses of the four. */
long gHotSpotVMStructs, gHotSpotVMTypes, gHotSpotVMIntConstants, gHotSpotVMLongConstants;
long gHotSpotVMStructEntryArrayStride = 48, gHotSpotVMTypeEntryArrayStride = 48;
long gHotSpotVMIntConstantEntryArrayStride = 48, gHotSpotVMLongConstantEntryArrayStride = 48;
long gHotSpotVMStructEntryTypeNameOffset = 8, gHotSpotVMTypeEntryTypeNameOffset = 8;
long gHotSpotVMIntConstantEntryNameOffset = 8, gHotSpotVMLongConstantEntryNameOffset = 8;
long gHotSpotVMStructEntryOffsetOffset = 16, gHotSpotVMTypeEntrySizeOffset = 16;
long gHotSpotVMIntConstantEntryValueOffset = 16, gHotSpotVMLongConstantEntryValueOffset = 16;
long gHotSpotVMStructEntryAddressOffset = 16, gHotSpotVMStructEntryFieldNameOffset = 24;
long gHotSpotVMStructEntryIsStaticOffset = 32, gHotSpotVMStructEntryTypeStringOffset = 40;

int main(int argc, char **argv)
{
	const long *tables = mmap(BASE, SIZE, PROT_READ | PROT_WRITE,
				  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	if (argc != 3 || tables == MAP_FAILED ||
	    read(open(argv[1], O_RDONLY), BASE, SIZE) != SIZE ||
	    mprotect(CODE, 4096, PROT_READ | PROT_EXEC))
		err(1, "cannot load the memory");
	gHotSpotVMStructs = tables[0];
	gHotSpotVMTypes = tables[1];
	gHotSpotVMIntConstants = tables[2];
	gHotSpotVMLongConstants = tables[3];

	/* Only the pauses count, so that a busy machine takes away no samples. */
	for (long left = atol(argv[2]); left > 0; left -= 10, usleep(10000))
		((void (*)(void *, long))CODE)(OBJECT, 20000);
	return 0;
}
