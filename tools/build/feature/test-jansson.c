// SPDX-License-Identifier: GPL-2.0
#include <jansson.h>

int main(void)
{
	return !json_object();
}
