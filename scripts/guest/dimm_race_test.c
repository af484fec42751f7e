// SPDX-License-Identifier: GPL-2.0
/*
 * Races translations with the unplugging of each of the guest's DIMMs. It is
 * not among the series' KUnit tests, which must leave a machine its memory.
 * Six unpluggings seldom meet a freed table. The hot_remove race makes sure to.
 */

#include <linux/acpi.h>
#include <linux/resource_ext.h>

#include "acpi/internal.h"
#include "phys_addr_race.h"

static u64 start_of(struct kunit *test, struct acpi_device *dimm)
{
	LIST_HEAD(ranges);
	u64 start;

	KUNIT_ASSERT_EQ(test, acpi_dev_get_memory_resources(dimm, &ranges), 1);
	start = list_first_entry(&ranges, struct resource_entry, node)->res->start;
	acpi_dev_free_resource_list(&ranges);
	return start;
}

static void test_unplug(struct kunit *test)
{
	struct race *race = race_begin(test);
	struct acpi_device *dimm;

	for_each_acpi_dev_match(dimm, "PNP0C80", NULL, -1) {
		u64 start;

		if (!dimm->status.present)
			continue;

		start = start_of(test, dimm);
		KUNIT_ASSERT_TRUE(test, pfn_valid(PHYS_PFN(start)));
		race_aim_at_memory(race, start);
		race_open_window(race);
		acpi_device_hotplug(acpi_dev_get(dimm), ACPI_OST_EC_OSPM_EJECT);
		race_close_window(race);
		race->round++;

		KUNIT_EXPECT_FALSE(test, pfn_valid(PHYS_PFN(start)));
		KUNIT_EXPECT_EQ(test, acpi_bus_get_status(dimm), 0);
		KUNIT_EXPECT_FALSE_MSG(test, dimm->status.present, "QEMU has kept the DIMM");
	}
	KUNIT_ASSERT_GE_MSG(test, race->round, 2, "the guest has too few DIMMs");
	race_end(race, "dimm_unplug", /*wanted=*/1500);
}

static struct kunit_case dimm_race_cases[] = {
	KUNIT_CASE_SLOW(test_unplug),
	{}
};

static struct kunit_suite dimm_race_suite = {
	.name		= "perf_phys_addr_race_dimm",
	.suite_init	= phys_test_suite_init,
	.suite_exit	= phys_test_suite_exit,
	.test_cases	= dimm_race_cases,
};

kunit_test_suite(dimm_race_suite);
