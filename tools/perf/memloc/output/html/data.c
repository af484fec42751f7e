// SPDX-License-Identifier: GPL-2.0
/*
 * What the page's scripts get. A page has to stay small enough to send, so the tables
 * share what the cube leaves of a budget, and each brings the rows that fit its part.
 */
#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <linux/bits.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "util/strbuf.h"
#include "memloc/model/number_map.h"
#include "memloc/output/grid.h"
#include "memloc/output/html/data.h"

#define BUDGET		4700000
#define TABLES_BUDGET	2000000
#define MAX_ROWS	1000	/* of one event in one table */
#define MAX_ITEMS	256	/* of a list in a row */
/* So that choosing a cooler object finds something, each gets a few rows of those. */
#define ROWS_PER_OBJECT	8
#define MAX_SEARCHED	100000
/* The largest integer that JavaScript reads exactly. */
#define MAX_EXACT	BIT_ULL(53)

#define DUMP_FLAGS	(JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6))

/* The table of objects has these; the other tables refer to it. */
static const char * const object_fields[] = { "identity", "dev", "ino", "generation", "build_id" };

struct sink {
	FILE	*out;		/* NULL to only count */
	size_t	size;
};

/* A '<' can only be in a string, where it could end the script or open a comment. */
static int sink__write(const char *text, size_t size, void *arg)
{
	struct sink *sink = arg;

	for (size_t i = 0; i < size; i++) {
		sink->size += text[i] == '<' ? strlen("\\u003c") : 1;
		if (sink->out && text[i] == '<')
			fputs("\\u003c", sink->out);
		else if (sink->out)
			putc_unlocked(text[i], sink->out);
	}
	return 0;
}

static size_t written_size(const json_t *json)
{
	struct sink sink = {};

	json_dump_callback(json, sink__write, &sink, DUMP_FLAGS);
	return sink.size;
}

/**
 * struct packing - A table on its way into the page.
 * @table: The table, or NULL for a value that is in none.
 * @fields: The names of a row's values.
 * @frames: The frames of all stacks in the rows.
 * @frame_index: The index in @frames of each, by its JSON text.
 * @room: How many bytes the rows may still take.
 * @failed: Whether memory ran out.
 */
struct packing {
	const struct table	*table;
	json_t			*fields;
	json_t			*frames, *frame_index;
	size_t			room;
	bool			failed;
};

static json_t *text_to_json(const char *text)
{
	return value__to_json(&(struct value){ .type = VALUE_TEXT, .text = (char *)text });
}

/* Gives @item to an object, or with a NULL @key to an array. Failed allocations show here. */
static void put(struct packing *packing, json_t *parent, const char *key, json_t *item)
{
	if (key ? json_object_set_new(parent, key, item) : json_array_append_new(parent, item))
		packing->failed = true;
}

/* The page shows the text, which is that of the text report. It draws and sorts by the number. */
static json_t *pack_figure(const struct value *value)
{
	struct strbuf text = STRBUF_INIT;
	json_t *json = value__format(&text, value, /*whole=*/false) ? NULL :
		       json_pack("{s:o, s:s}", "n", value__to_json(value), "t", text.buf);

	strbuf_release(&text);
	return json;
}

static json_t *pack_value(struct packing *packing, const struct value *value);

/* Many rows have a frame in common, so each is in the page once, and paid for once. */
static json_t *pack_stack(struct packing *packing, const struct value *stack)
{
	json_t *indexes = json_array();

	value__for_each(item, stack) {
		json_t *frame = pack_value(packing, item);
		char *text = json_dumps(frame, DUMP_FLAGS);

		if (text && !json_object_get(packing->frame_index, text)) {
			packing->room -= min(packing->room, written_size(frame) + 1);
			put(packing, packing->frame_index, text,
			    json_integer(json_array_size(packing->frames)));
			put(packing, packing->frames, NULL, json_incref(frame));
		}
		put(packing, indexes, NULL,
		    json_incref(json_object_get(packing->frame_index, text)));
		json_decref(frame);
		free(text);
	}
	return indexes;
}

static json_t *pack_value(struct packing *packing, const struct value *value)
{
	json_t *json;

	if (value->type == VALUE_BYTES || value->type == VALUE_REAL ||
	    value->type == VALUE_PERCENT || value->type == VALUE_SECONDS)
		return pack_figure(value);
	if (value->type == VALUE_COUNT && value->number > MAX_EXACT)
		return json_sprintf("%llu", (unsigned long long)value->number);
	if (value->type == VALUE_TEXT && value->label)
		return text_to_json(value->label);
	if (value->type != VALUE_LIST && value->type != VALUE_RECORD)
		return value__to_json(value);
	if (packing->table && value->key && !strcmp(value->key, "stack"))
		return pack_stack(packing, value);

	json = value->type == VALUE_LIST ? json_array() : json_object();
	value__for_each(item, value) {
		if (packing->table && json_array_size(json) == MAX_ITEMS)
			break;
		put(packing, json, item->key, pack_value(packing, item));
	}
	return json;
}

static bool is_repeated(const struct table *table, const char *key)
{
	for (size_t i = 0; strcmp(table->name, "object") && i < ARRAY_SIZE(object_fields); i++) {
		if (!strcmp(key, object_fields[i]))
			return true;
	}
	return !strcmp(key, "event") || !strcmp(key, "object_names") || !strcmp(key, "percent") ||
	       !strcmp(key, "time_percent");
}

/* Appends a row as an array of values, if it fits. */
static bool pack_row(struct packing *packing, const struct value *row, json_t *rows)
{
	bool first = !json_array_size(packing->fields);
	json_t *values = json_array();
	size_t size;
	bool fits;

	value__for_each(field, row) {
		if (is_repeated(packing->table, field->key))
			continue;
		if (first)
			put(packing, packing->fields, NULL, json_string(field->key));
		put(packing, values, NULL, pack_value(packing, field));
	}
	size = written_size(values) + 1;
	fits = size <= packing->room;
	if (fits) {
		packing->room -= size;
		put(packing, rows, NULL, json_incref(values));
	}
	json_decref(values);
	return fits;
}

/* @seen has the number of rows so far for each object's id. */
static bool has_enough(const struct hashmap *seen, u64 id)
{
	long nr;

	return hashmap__find(seen, id, &nr) && nr >= ROWS_PER_OBJECT;
}

static void count_for_object(struct packing *packing, struct hashmap *seen, u64 id)
{
	long nr = 0;

	hashmap__find(seen, id, &nr);
	if (hashmap__set(seen, id, nr + 1, NULL, NULL))
		packing->failed = true;
}

/* Whether the field is there, if only as unknown. */
static bool has_objects(const struct value *row)
{
	value__for_each(field, row) {
		if (!strcmp(field->key, "object_id"))
			return true;
	}
	return false;
}

/* The top rows take up to three quarters of the room, and other objects' rows the rest. */
static json_t *pack_section(struct packing *packing, const struct section *section, size_t top)
{
	size_t end = min_t(size_t, section->nr_rows, top < MAX_SEARCHED ? top : MAX_SEARCHED);
	const struct table *table = packing->table;
	size_t reserve = packing->room / 4;
	json_t *rows = json_array();
	struct hashmap seen;
	bool goes_on = true;

	number_map__init(&seen);
	for (size_t i = 0; i < end && goes_on && !packing->failed; i++) {
		bool among_top = packing->room > reserve && i < MAX_ROWS * 3 / 4;
		size_t index = section->first + i;
		const struct value *id;
		struct value *row;

		/* Most rows of a long table are not worth making. */
		if (!among_top && table->object_id &&
		    has_enough(&seen, table->object_id(table, index)))
			continue;
		row = table->row(table, index);
		if (!row) {
			packing->failed = true;
			break;
		}
		id = value__find(row, "object_id");
		if (among_top || !has_enough(&seen, id ? id->number : 0))
			goes_on = pack_row(packing, row, rows) && json_array_size(rows) < MAX_ROWS;
		else
			goes_on = has_objects(row);
		count_for_object(packing, &seen, id ? id->number : 0);
		value__delete(row);
	}
	hashmap__clear(&seen);
	return json_pack("{s:o, s:I, s:o}",
			 "event", text_to_json(section->event),
			 "total", (json_int_t)section->nr_rows, "rows", rows);
}

static json_t *pack_columns(struct packing *packing, const struct column *column)
{
	json_t *columns = json_array();

	for (; column && column->path; column++)
		put(packing, columns, NULL,
		    json_pack("{s:s, s:s, s:s?}", "path", column->path,
			      "heading", column->heading, "unknown", column->unknown));
	return columns;
}

/* Takes what it uses from @room. NULL if memory runs out. */
static json_t *pack_table(const struct table *table, size_t top, size_t *room)
{
	struct packing packing = {
		.table = table,
		.fields = json_array(),
		.frames = json_array(),
		.frame_index = json_object(),
	};
	json_t *sections = json_array(), *json;

	for (size_t i = 0; i < table->nr_sections; i++) {
		packing.room = *room / (table->nr_sections - i);
		*room -= packing.room;
		put(&packing, sections, NULL, pack_section(&packing, &table->sections[i], top));
		*room += packing.room;
	}
	json = json_pack("{s:s, s:s, s:o, s:s?, s:o, s:o, s:o, s:o}",
			 "title", table->title, "ifEmpty", table->if_empty,
			 "columns", pack_columns(&packing, table->columns),
			 "detail", table->detail,
			 "detailColumns", pack_columns(&packing, table->detail_columns),
			 "fields", packing.fields, "frames", packing.frames,
			 "sections", sections);
	json_decref(packing.frame_index);
	if (!packing.failed)
		return json;
	json_decref(json);
	return NULL;
}

static int by_nr_rows(const void *first, const void *second)
{
	const struct table *a = *(const struct table * const *)first;
	const struct table *b = *(const struct table * const *)second;

	if (a->nr_rows != b->nr_rows)
		return a->nr_rows < b->nr_rows ? -1 : 1;
	return strcmp(a->name, b->name);
}

/* The short tables go first, and leave what they do not need to the long ones. */
static json_t *pack_tables(const struct report *report, size_t top, size_t left)
{
	const struct table **tables = memdup(report->tables, report->nr_tables * sizeof(*tables));
	json_t *json = tables ? json_object() : NULL;

	if (!tables)
		return NULL;
	qsort(tables, report->nr_tables, sizeof(*tables), by_nr_rows);

	for (size_t i = 0; json && i < report->nr_tables; i++) {
		size_t room = left / (report->nr_tables - i);

		left -= room;
		if (json_object_set_new(json, tables[i]->name, pack_table(tables[i], top, &room))) {
			json_decref(json);
			json = NULL;
		}
		left += room;
	}
	free(tables);
	return json;
}

/* As a list of pairs, since each event repeats the labels. */
static json_t *pack_labelled(struct packing *packing, const struct value *texts)
{
	json_t *pairs = json_array();

	for (const struct value *text = texts ? texts->first : NULL; text; text = text->next)
		put(packing, pairs, NULL, json_pack("[s, o]", text->key, value__to_json(text)));
	return pairs;
}

int html__write_data(FILE *out, const struct report *report, size_t top)
{
	struct packing packing = {};
	json_t *data = json_pack("{s:s, s:o, s:o, s:o, s:o}", "view", report->name,
				 "summary", pack_value(&packing, report->summary),
				 "overview", pack_labelled(&packing, report->overview),
				 "closing", pack_labelled(&packing, report->closing),
				 "cube", report->cube ? pack_value(&packing, report->cube) :
							json_null());
	size_t left = BUDGET - min_t(size_t, written_size(data), BUDGET);
	struct sink sink = { .out = out };

	put(&packing, data, "tables", pack_tables(report, top, min_t(size_t, left, TABLES_BUDGET)));
	packing.failed = packing.failed || json_dump_callback(data, sink__write, &sink, DUMP_FLAGS);
	json_decref(data);
	return packing.failed ? -ENOMEM : 0;
}
