// SPDX-License-Identifier: GPL-2.0
/*
 * /sys/kernel/perf_memloc: one file for each feature, so that tools need not
 * guess from a version number.
 */

#include <linux/init.h>
#include <linux/kobject.h>
#include <linux/sysfs.h>

static ssize_t feature_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "1\n");
}

#define FEATURE(name)	(&(&(struct kobj_attribute)__ATTR(name, 0444, feature_show, NULL))->attr)

static struct attribute *features[] = {
#ifdef CONFIG_PERF_PHYS_ADDR
	FEATURE(phys_addr),
#endif
	FEATURE(mremap),
	FEATURE(mmap3),
	NULL
};

static const struct attribute_group feature_group = {
	.name	= "perf_memloc",
	.attrs	= features,
};

static int __init perf_memloc_sysfs_init(void)
{
	return sysfs_create_group(kernel_kobj, &feature_group);
}
subsys_initcall(perf_memloc_sysfs_init);
