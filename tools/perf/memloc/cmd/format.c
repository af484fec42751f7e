// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdint.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <linux/kernel.h>
#include "util/debug.h"
#include "util/strbuf.h"
#include "memloc/cmd/format.h"
#include "memloc/output/output.h"
#include "memloc/perfdata/replace.h"

#ifndef HAVE_JANSSON_SUPPORT
#define output_json NULL
#define output_html NULL
#endif

#ifndef HAVE_PROTOBUF_C_SUPPORT
#define output_pprof NULL
#endif

#define PROTOBUF_C "protobuf-c. Install libprotobuf-c-dev and protobuf-c-compiler, or protobuf-c-devel"
#define JANSSON "Jansson. Install libjansson-dev or jansson-devel"

static const struct format formats[] = {
	{ .name = "text", .write = output_text, .top = 20, .top_in_summary = 5 },
	{ .name = "json", .write = output_json, .needs = JANSSON },
	{ .name = "csv", .write = output_csv },
	{ .name = "html", .write = output_html, .needs = JANSSON, .content = FORMAT_ALL_VIEWS,
	  .ending = ".htm" },
	{ .name = "folded", .write = output_folded, .content = FORMAT_STACKS },
	{ .name = "pprof", .write = output_pprof, .needs = PROTOBUF_C, .content = FORMAT_STACKS,
	  .ending = ".pb.gz", .binary = true },
};

static const struct format *format__find(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		if (!strcasecmp(name, formats[i].name))
			return &formats[i];
	}
	return NULL;
}

static const struct format *format__of_file(const char *path)
{
	for (const char *dot = strchr(path, '.'); dot; dot = strchr(dot + 1, '.')) {
		for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
			if (!strcasecmp(dot + 1, formats[i].name) ||
			    !strcasecmp(dot, formats[i].ending ?: ""))
				return &formats[i];
		}
	}
	return formats;
}

static int choose_format(struct output_options *options)
{
	const struct format *format = options->format_name ? format__find(options->format_name) :
				      format__of_file(options->path ?: "");

	options->format = format;
	if (!format) {
		pr_err("There is no format '%s'. --format takes one of:", options->format_name);
		for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
			pr_err(" %s", formats[i].name);
		pr_err("\n");
	} else if (!format->write) {
		pr_err("--format %s needs %s, and build perf again.\n", format->name,
		       format->needs);
	} else if (format->binary && !options->path && isatty(STDOUT_FILENO)) {
		pr_err("--format %s is not for a terminal. Name a file with -o.\n", format->name);
	} else {
		return 0;
	}
	return -EINVAL;
}

int output_options__check(struct output_options *options, bool is_summary)
{
	const char *top = options->top_text;

	if (choose_format(options))
		return -EINVAL;
	if (top && (!*top || top[strspn(top, "0123456789")])) {
		pr_err("--top takes a number of rows, or 0 for all.\n");
		return -EINVAL;
	}
	if (top && options->format->content == FORMAT_STACKS) {
		pr_err("--format %s has every sample, so it takes no --top.\n",
		       options->format->name);
		return -EINVAL;
	}
	if (top)
		options->top = strtoul(top, NULL, 10);
	else
		options->top = is_summary ? options->format->top_in_summary : options->format->top;
	if (!options->top)
		options->top = SIZE_MAX;
	return 0;
}

int output_options__spare(const struct output_options *options, const char *input)
{
	struct stat in, out;

	if (!options->path || stat(input, &in) || stat(options->path, &out) ||
	    in.st_dev != out.st_dev || in.st_ino != out.st_ino)
		return 0;
	pr_err("-o names the recording itself, which the report would replace.\n");
	return -EINVAL;
}

int output_options__try(const struct output_options *options)
{
	struct replacement file;
	struct stat st;

	/* The reader of a FIFO would take this for the end. */
	if (!options->path || (!stat(options->path, &st) && S_ISFIFO(st.st_mode)))
		return 0;
	return replacement__open(&file, options->path) ?: replacement__close(&file, /*keep=*/false);
}

int output_options__write(const struct output_options *options, const struct report *report)
{
	struct replacement file;
	int err = replacement__open(&file, options->path);
	struct stat st;

	if (err)
		return err;
	/* Formats write a few bytes at a time, and only this thread does. */
	__fsetlocking(file.stream, FSETLOCKING_BYCALLER);
	/* A pager at the end of a pipe draws on the same terminal. */
	if (isatty(fileno(file.stream)) ||
	    (!fstat(fileno(file.stream), &st) && (S_ISFIFO(st.st_mode) || S_ISSOCK(st.st_mode))))
		progress__stop();
	err = options->format->write(file.stream, report, options->top);
	progress__stop();
	if (err)
		pr_err("Cannot make the report: %s\n", strerror(-err));
	return replacement__close(&file, !err) ?: err;
}

void print_escaped(const char *text)
{
	struct strbuf safe = STRBUF_INIT;

	if (!text__escape(&safe, text, ESCAPE_CONTROLS))
		pr_err("%s\n", safe.buf);
	strbuf_release(&safe);
}
