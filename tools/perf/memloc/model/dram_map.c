// SPDX-License-Identifier: GPL-2.0
/* The user's description of a memory controller. It needs nothing of perf but its headers. */
#include <errno.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <linux/compiler.h>
#include "memloc/model/dram_map.h"

const char * const dram_part_names[DRAM_PARTS] = { "channel", "rank", "bank" };

__printf(2, 3)
static int fail(char *error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(error, DRAM_MAP_ERROR_SIZE, format, args);
	va_end(args);
	/* It may quote the file, and goes to a terminal. */
	for (; *error; error++) {
		if (*error < ' ' || *error > '~')
			*error = '?';
	}
	return -1;
}

#define BLANKS " \t"

/* Such as "0x1F". Without the prefix, "4000" could be in either base. */
static bool parse_hex(const char *text, u64 *number)
{
	size_t digits;

	text += strspn(text, BLANKS);
	if (strncasecmp(text, "0x", 2))
		return false;
	digits = strspn(text + 2, "0123456789abcdefABCDEF");
	errno = 0;
	*number = strtoull(text, NULL, 16);
	text += 2 + digits;
	return digits && !errno && !text[strspn(text, BLANKS)];
}

bool parse_size(const char *text, u64 *size)
{
	static const char * const units[] = { "", "K", "M", "G", "T" };
	u64 numerator = 0, denominator = 1;
	char unit[4] = "", more;
	char *end;

	if (parse_hex(text, size))
		return true;

	text += strspn(text, BLANKS);
	errno = 0;
	*size = strtoull(text, &end, 10);
	if (*end == '.') {
		for (end++; *end >= '0' && *end <= '9' && denominator < 1000000; end++) {
			numerator = 10 * numerator + *end - '0';
			denominator *= 10;
		}
	}
	if (*text < '0' || *text > '9' || errno || sscanf(end, "%3s %c", unit, &more) == 2)
		return false;
	for (size_t i = 0; i < sizeof(units) / sizeof(*units); i++) {
		const char *rest = unit + strlen(units[i]);

		if (strncasecmp(unit, units[i], strlen(units[i])) ||
		    (*rest && strcasecmp(rest, "B") && (!i || strcasecmp(rest, "iB"))))
			continue;
		/* A fraction must come to whole bytes, as 1.5G does. */
		numerator <<= 10 * i;
		return !(numerator % denominator) &&
		       !__builtin_mul_overflow(*size, 1ULL << (10 * i), size) &&
		       !__builtin_add_overflow(*size, numerator / denominator, size);
	}
	return false;
}

#ifdef HAVE_JANSSON_SUPPORT
#include <jansson.h>

static bool read_hex(const json_t *json, u64 *number)
{
	return json_is_string(json) && parse_hex(json_string_value(json), number);
}

static bool read_size(const json_t *json, u64 *size)
{
	double real = json_real_value(json);

	if (json_is_string(json))
		return parse_size(json_string_value(json), size);
	/* Such as 256.0, as long as a double is exact. */
	if (json_is_real(json)) {
		*size = real >= 0 && real < 0x1p53 ? real : 0;
		return *size == real;
	}
	*size = json_integer_value(json);
	return json_is_integer(json) && json_integer_value(json) >= 0;
}

static const char *unknown_key(json_t *object, const char * const *known)
{
	const char *key;
	json_t *value;

	json_object_foreach(object, key, value) {
		const char * const *name = known;

		while (*name && strcmp(*name, key))
			name++;
		if (!*name)
			return key;
	}
	return NULL;
}

struct parser {
	char	*error;
	u64	basis[64];	/* of the masks so far, by their highest bit */
};

/* False if @mask is the XOR of earlier ones, so that some ways could never be selected. */
static bool add_independent(struct parser *parser, u64 mask)
{
	while (mask) {
		u64 *known = &parser->basis[63 - __builtin_clzll(mask)];

		if (!*known) {
			*known = mask;
			return true;
		}
		mask ^= *known;
	}
	return false;
}

static int parse_masks(struct parser *parser, const char *part, const json_t *masks,
		       struct dram_function *function)
{
	size_t nr = json_array_size(masks);

	if (!nr || nr > DRAM_MAP_MAX_MASKS)
		return fail(parser->error, "%s.masks must be a list of 1 to %d masks", part,
			    DRAM_MAP_MAX_MASKS);

	for (size_t i = 0; i < nr; i++) {
		if (!read_hex(json_array_get(masks, i), &function->masks[i]))
			return fail(parser->error,
				    "%s.masks[%zu] must be up to 64 bits of hex in quotes, such as \"0x2040\"",
				    part, i);
		if (!function->masks[i])
			return fail(parser->error, "%s.masks[%zu] has no bit set", part, i);
		if (!add_independent(parser, function->masks[i]))
			return fail(parser->error,
				    "%s.masks[%zu] repeats another mask, or the XOR of some others",
				    part, i);
	}
	function->ways = 1U << nr;
	return 0;
}

static int parse_function(struct parser *parser, const char *part, json_t *json,
			  struct dram_function *function)
{
	static const char * const keys[] = { "masks", "interleave", "ways", NULL };
	const json_t *masks = json_object_get(json, "masks"), *ways = json_object_get(json, "ways");
	const json_t *interleave = json_object_get(json, "interleave");
	const char *unknown = unknown_key(json, keys);
	u64 nr;

	if (unknown)
		return fail(parser->error,
			    "%s has the unknown key \"%.40s\"; its keys are masks, interleave and ways",
			    part, unknown);
	if (masks && (ways || interleave))
		return fail(parser->error, "%s has both masks and %s; give one or the other", part,
			    ways ? "ways" : "interleave");
	if (masks)
		return parse_masks(parser, part, masks, function);
	if (!ways || !interleave)
		return fail(parser->error, "%s needs either masks, or both interleave and ways",
			    part);

	if (!read_size(interleave, &function->interleave) || !function->interleave ||
	    function->interleave % 32)
		return fail(parser->error,
			    "%s.interleave must be a multiple of 32 bytes, such as 256 or \"4K\"",
			    part);
	if (!read_size(ways, &nr) || !nr || nr > DRAM_MAP_MAX_WAYS)
		return fail(parser->error, "%s.ways must be a whole number from 1 to %d", part,
			    DRAM_MAP_MAX_WAYS);
	function->ways = nr;
	return 0;
}

static int parse_map(struct parser *parser, json_t *json, struct dram_map *map)
{
	static const char * const keys[] = {
		"channel", "rank", "bank", "start", "end", "description", NULL
	};
	const json_t *start = json_object_get(json, "start"), *end = json_object_get(json, "end");
	const char *unknown = unknown_key(json, keys);

	if (unknown)
		return fail(parser->error,
			    "unknown key \"%.40s\"; the keys are channel, rank, bank, start, end and description",
			    unknown);
	if (!json_object_get(json, "channel"))
		return fail(parser->error, "the key \"channel\" is missing");
	if (start && !read_size(start, &map->start))
		return fail(parser->error, "start must be an address, such as \"0x100000000\"");
	if (end && (!read_size(end, &map->end) || map->end <= map->start))
		return fail(parser->error, "end must be an address above start");

	for (int i = 0; i < DRAM_PARTS; i++) {
		json_t *part = json_object_get(json, dram_part_names[i]);

		if (part && parse_function(parser, dram_part_names[i], part, &map->parts[i]))
			return -1;
	}
	return 0;
}

/* What people write in @text that JSON does not allow, if it is where parsing stopped. */
static const char *usual_slip(const char *text, size_t size, size_t stop)
{
	bool quoted = false;
	char last = 0;

	for (size_t i = 0; i < size && i <= stop; i++) {
		if (quoted && text[i] == '\\')
			i++;
		else if (text[i] == '"')
			quoted = !quoted;
		else if (quoted || strchr(" \t\r\n", text[i]))
			continue;
		else if (text[i] == '/' || text[i] == '#')
			return "JSON has no comments; put the text under the key \"description\"";
		else if (last == '0' && (text[i] == 'x' || text[i] == 'X'))
			return "a hex number needs quotes, as in \"0x2040\"";
		else if (last >= '0' && last <= '9' && strchr("KMGTkmgt", text[i]))
			return "a size with a unit needs quotes, as in \"4K\"";
		else if (text[i] == '\'')
			return "JSON takes only double quotes";
		else if (last == ',' && (text[i] == '}' || text[i] == ']'))
			return "JSON allows no comma after the last item";
		last = i < size ? text[i] : 0;
	}
	return NULL;
}

int dram_map__parse(struct dram_map *map, const char *text, size_t size, char *error)
{
	struct parser parser = { .error = error };
	json_error_t syntax;
	json_t *json;
	size_t bom;
	int err;

	*map = (struct dram_map){ .end = UINT64_MAX };
	if (size > DRAM_MAP_MAX_SIZE)
		return fail(error, "a DRAM map can be at most %d bytes", DRAM_MAP_MAX_SIZE);
	if (memchr(text, 0, size))
		return fail(error, "line 1: this is not UTF-8 text; if it is UTF-16, save it as UTF-8");

	bom = size >= 3 && !memcmp(text, "\xef\xbb\xbf", 3) ? 3 : 0;
	json = json_loadb(text + bom, size - bom, JSON_REJECT_DUPLICATES, &syntax);
	if (!json)
		return fail(error, "line %d, column %d: %s", syntax.line, syntax.column,
			    usual_slip(text + bom, size - bom, syntax.position) ?: syntax.text);
	err = parse_map(&parser, json, map);
	json_decref(json);
	return err;
}
#else
int dram_map__parse(struct dram_map *map __maybe_unused, const char *text __maybe_unused,
		    size_t size __maybe_unused, char *error)
{
	return fail(error, "a DRAM map needs Jansson. Install libjansson-dev or jansson-devel, and build perf again");
}
#endif

int dram_map__load(struct dram_map *map, const char *path, char *error)
{
	char text[DRAM_MAP_MAX_SIZE + 1];
	FILE *file = fopen(path, "r");
	size_t size;
	int err;

	if (!file)
		return fail(error, "%s", strerror(errno));
	size = fread(text, 1, sizeof(text), file);
	err = ferror(file) ? fail(error, "%s", strerror(errno)) :
			     dram_map__parse(map, text, size, error);
	fclose(file);
	return err;
}

bool dram_map__decode(const struct dram_map *map, u64 phys, u32 ways[DRAM_PARTS])
{
	for (int i = 0; i < DRAM_PARTS; i++) {
		const struct dram_function *function = &map->parts[i];

		ways[i] = 0;
		if (function->interleave)
			ways[i] = (phys - map->start) / function->interleave % function->ways;
		for (int bit = 0; bit < DRAM_MAP_MAX_MASKS && function->masks[bit]; bit++)
			ways[i] |= __builtin_parityll(phys & function->masks[bit]) << bit;
	}
	return phys >= map->start && phys < map->end;
}
