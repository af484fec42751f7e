// SPDX-License-Identifier: GPL-2.0
/* Two calls at each of many levels, so that nearly every sample has a stack of its own. */

static long count(int depth)
{
	long left;

	if (!depth)
		return 1;
	left = count(depth - 1);
	return left + count(depth - 1);
}

int main(void)
{
	return count(26) != 1 << 26;
}
