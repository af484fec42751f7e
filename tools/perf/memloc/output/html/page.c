// SPDX-License-Identifier: GPL-2.0
/* One self-contained page: the markup, then the report's data, then the scripts that draw it. */
#include <string.h>
#include "memloc/output/html/data.h"

#define FILE_TEXT(name)		".incbin \"memloc/output/html/" name "\"\n"
#define STRING(symbol, files)	\
	asm(".pushsection .rodata\n" #symbol ":\n" files ".byte 0\n.popsection")

extern const char html_markup[], html_style[], html_scripts[];

STRING(html_markup, FILE_TEXT("page.html"));
STRING(html_style, FILE_TEXT("page.css"));
STRING(html_scripts, FILE_TEXT("common.js") FILE_TEXT("address.js") FILE_TEXT("cube.js")
		     FILE_TEXT("table.js") FILE_TEXT("views.js") FILE_TEXT("timeline.js")
		     FILE_TEXT("subjects.js") FILE_TEXT("code.js") FILE_TEXT("flame.js")
		     FILE_TEXT("layout.js") FILE_TEXT("heat.js") FILE_TEXT("sharing.js")
		     FILE_TEXT("nodes.js") FILE_TEXT("diff.js") FILE_TEXT("page.js"));

int output_html(FILE *out, const struct report *report, size_t top)
{
	const char *body = strstr(html_markup, "</head>");
	const char *end = strstr(body, "</body>");
	int err;

	fprintf(out, "%.*s<style>\n%s</style>\n%.*s", (int)(body - html_markup), html_markup,
		html_style, (int)(end - body), body);
	fputs("<script id=\"data\" type=\"application/json\">", out);
	err = html__write_data(out, report, top);
	fprintf(out, "</script>\n<script>\n%s</script>\n%s", html_scripts, end);
	return err;
}
