// SPDX-License-Identifier: GPL-2.0
#include <Zydis/Zydis.h>

int main(void)
{
	ZydisDecodedInstruction insn;
	ZydisDecoder decoder;

	/* ZydisDecoderDecodeInstruction() is new in version 4. */
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, "\x90", 1, &insn));
}
