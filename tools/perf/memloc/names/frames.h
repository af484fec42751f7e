/* SPDX-License-Identifier: GPL-2.0 */
#ifndef __PERF_MEMLOC_FRAMES_H
#define __PERF_MEMLOC_FRAMES_H

#include <stddef.h>
#include <string.h>
#include "memloc/model/place.h"

struct dso;

/* The most frames that one instruction has. */
#define MAX_INLINING	128

/**
 * struct frame - One function that an instruction is part of, and the line in it.
 * @function: The function's whole name, demangled, or NULL if it is unknown.
 * @name: Its short name, or else a binary and an offset.
 * @label: What to call it in text: @name, and a script's file or the function's twins.
 * @source: The line, as "shop.cpp:28", or NULL if it is unknown.
 * @file: The whole path of the source file, or NULL.
 * @line: The line's number, or 0.
 * @first_line: The line on which the function is defined, or 0.
 * @inlined: Whether the compiler put this function into the next frame's.
 * @folded: Whether other functions have the same code, and may be the ones that ran.
 *	That goes for all frames of an instruction. The outermost @label and the own one say so.
 * @library: Whether it is a library's or the kernel's, and so not the user's to edit.
 * @is_helper: Whether it is the user's, but says less than its caller's line: an accessor,
 *	a method of a container, or an inlined function that a macro has made.
 * @is_script: Whether it is a script's function. Only a jitdump gives it a line.
 *
 * Equal texts are one pointer.
 */
struct frame {
	const char	*function;
	const char	*name, *label;
	const char	*source;
	const char	*file;
	unsigned int	line, first_line;
	bool		inlined;
	bool		folded;
	bool		library, is_helper, is_script;
};

/**
 * struct frames - All the functions that one instruction is part of.
 * @nr: How many there are, which is at least 1.
 * @own: The index of the user's own line: the innermost that is not from a library's
 *	source, nor an inlined helper. If there is none, it is the last.
 * @label: That line's function, and the one that the line calls if that is inlined:
 *	"load > map<long, long>::find".
 * @frame: The innermost first. The last is the function that the symbol table has.
 */
struct frames {
	size_t			nr;
	size_t			own;
	const char		*label;
	const struct frame	*frame;
};

/*
 * Never returns NULL: what cannot be found is unknown. The result is remembered, and lives
 * until binary__forget_names(). For a return address, ask for the byte before it.
 */
const struct frames *instruction__frames(struct instruction code);
/* The function at @code has the code of others too, though no symbol says so. */
void instruction__note_merged(struct instruction code);
/* Frees all that has been looked up in @dso, and closes its files. */
void binary__forget_names(struct dso *dso);

static inline bool frame__is_users(const struct frame *frame)
{
	return !frame->library && !frame->is_helper;
}

/* Whether its line is the user's, and is surely the one that ran. */
static inline bool frame__is_quotable(const struct frame *frame)
{
	return frame->source && frame__is_users(frame) && !frame->folded;
}

/* A script's label has the line of its definition, which beside another would confuse. */
static inline const char *frame__label_beside_source(const struct frame *frame)
{
	return frame->is_script && frame->source && *frame->name ? frame->name : frame->label;
}

/* Such as ".rs", or "" if the file is unknown. */
static inline const char *frame__suffix(const struct frame *frame)
{
	return strrchr(frame->file ?: "", '.') ?: "";
}

static inline bool frame__is_fortran(const struct frame *frame)
{
	return !strncasecmp(frame__suffix(frame), ".f", 2);
}

static inline const struct frame *frames__own(const struct frames *frames)
{
	return &frames->frame[frames->own];
}

static inline const struct frame *frames__outermost(const struct frames *frames)
{
	return &frames->frame[frames->nr - 1];
}

#endif /* __PERF_MEMLOC_FRAMES_H */
