// SPDX-License-Identifier: GPL-2.0
/* Forces writeback until it is killed. A loop of the sync command would mostly be faults. */
#include <unistd.h>

int main(void)
{
	for (;;)
		sync();
}
