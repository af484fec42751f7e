// SPDX-License-Identifier: GPL-2.0
/* JSON, written a row at a time, so that a large table is never in memory twice. */
#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include "util/strbuf.h"
#include "memloc/output/output.h"

static json_t *text_to_json(const char *text)
{
	struct strbuf valid = STRBUF_INIT;
	json_t *json = text__escape(&valid, text, ESCAPE_NOTHING) ? NULL : json_string(valid.buf);

	strbuf_release(&valid);
	return json;
}

static json_t *items_to_json(const struct value *value, json_t *json)
{
	value__for_each(item, value) {
		if (item->key ? json_object_set_new(json, item->key, value__to_json(item)) :
				json_array_append_new(json, value__to_json(item))) {
			json_decref(json);
			return NULL;
		}
	}
	return json;
}

json_t *value__to_json(const struct value *value)
{
	switch (value->type) {
	case VALUE_FLAG:
		return json_boolean(value->number);
	case VALUE_COUNT:
	case VALUE_BYTES:
		/* Jansson's integers are signed, and overlayfs uses an inode's top bits. */
		if (value->number > INT64_MAX)
			return json_sprintf("%" PRIu64, value->number);
		return json_integer(value->number);
	case VALUE_HEX:
		return json_sprintf("0x%" PRIx64, value->number);
	case VALUE_REAL:
	case VALUE_PERCENT:
	case VALUE_SECONDS:
		return json_real(value->real);
	case VALUE_TEXT:
		return text_to_json(value->text);
	case VALUE_LIST:
		return items_to_json(value, json_array());
	case VALUE_RECORD:
		return items_to_json(value, json_object());
	case VALUE_UNKNOWN:
	default:
		return json_null();
	}
}

struct stream {
	FILE		*out;
	const char	*separator;
};

static int write_value(const struct value *value, void *arg)
{
	struct stream *stream = arg;
	json_t *json = value__to_json(value);
	int err;

	fputs(stream->separator, stream->out);
	stream->separator = ",\n";
	/* ASCII, so that no name can hold a terminal's control characters. */
	err = json_dumpf(json, stream->out, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6));
	json_decref(json);
	return err && !ferror(stream->out) ? -ENOMEM : 0;
}

int output_json(FILE *out, const struct report *report, size_t top)
{
	int err;

	fprintf(out, "{\"view\": \"%s\",\n\"summary\": ", report->name);
	err = write_value(report->summary, &(struct stream){ out, "" });

	for (size_t i = 0; i < report->nr_tables && !err; i++) {
		fprintf(out, ",\n\"%s\": [", i ? report->tables[i]->name : "rows");
		err = table__visit_rows(report->tables[i], top, write_value,
					&(struct stream){ out, "\n" });
		fputs("]", out);
	}
	fputs("}\n", out);
	return err;
}
