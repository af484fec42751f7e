// SPDX-License-Identifier: GPL-2.0
/* Finds time that goes to page faults. */
#include <stdlib.h>
#include "memloc/findings/inquiry.h"

#define FAULTS_PERCENT	10

static double faulting(const struct access_site *site)
{
	return site->key.object ? site->cost[COST_FAULTS] : 0;
}

static void report_faults(const struct inquiry *inquiry, const struct cause *cause, double period)
{
	const struct object *object = cause->main->key.object;
	struct words subject = access_site__memory_subject(cause->main);
	struct finding finding = {
		.kind = "page_faults",
		.subject = *subject.text ? subject.text : NULL,
		.source = inquiry->source,
		.period = period,
	};
	const char *huge = inquiry__way_to_huge_pages(inquiry, object);

	if (object->kind == OBJECT_FILE)
		finding__add(inquiry->findings, &finding,
			     "Page faults: %s goes to mapping pages at their first touch, most of all in %s. Keep the file mapped, or map it with MAP_POPULATE.",
			     share_words(inquiry->source, period).text,
			     access_site__memory_name(cause->main).text);
	else
		finding__add(inquiry->findings, &finding,
			     "Page faults: %s goes to the first touch of fresh pages, most of all in %s. If such memory is freed and allocated again, keep it and reuse it. Otherwise fault it in at once, with MAP_POPULATE%s%s",
			     share_words(inquiry->source, period).text,
			     access_site__memory_name(cause->main).text,
			     huge ? ", or as huge pages. " : ".", huge ?: "");
}

static void find_faults(const struct inquiry *inquiry)
{
	struct cause *causes = inquiry__causes(inquiry, faulting, access_site__memory_key);
	u64 base = 0, huge = 0;
	double period = 0;

	inquiry__for_each_site(site, inquiry) {
		period += faulting(site);
		base += faulting(site) ? site->base_pages : 0;
		huge += faulting(site) ? site->huge_pages : 0;
	}
	/* With huge pages the time goes to clearing them, which no remedy here saves. */
	if (causes && huge <= base && inquiry__matters(inquiry, period, FAULTS_PERCENT))
		report_faults(inquiry, &causes[0], period);
	free(causes);
}

REGISTER_FINDER(page_faults, .in_sites = find_faults);
