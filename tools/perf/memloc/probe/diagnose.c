// SPDX-License-Identifier: GPL-2.0
/*
 * Why perf_event_open() failed. One errno has many causes, so tell them apart
 * by asking for less and seeing what still fails.
 */
#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>
#include <api/fs/fs.h>
#include <linux/kernel.h>
#include <linux/string.h>
#include "memloc/probe/diagnose.h"
#include "perf-sys.h"
#include "util/debug.h"
#include "util/event.h"

/* The highest kernel.perf_event_paranoid that lets any user do it. */
enum {
	PARANOID_CPU_WIDE	= 0,
	PARANOID_KERNEL		= 1,
	PARANOID_USER		= 2,
};

static const char timer_or_faults[] =
	"Use 'perf mem -p record', which falls back to a timer, or '-e minor-faults'.";

bool probe_result__yes(struct probe_result *result)
{
	*result = (struct probe_result){ .ok = true };
	return true;
}

bool probe_result__no(struct probe_result *result, const char *remedy, const char *reason, ...)
{
	va_list args;

	result->ok = false;
	strlcpy(result->remedy, remedy, sizeof(result->remedy));
	va_start(args, reason);
	vscnprintf(result->reason, sizeof(result->reason), reason, args);
	va_end(args);
	return false;
}

void probe_result__print_error(const struct probe_result *result)
{
	pr_err("%s\n%s\n", result->reason, result->remedy);
}

bool probe__kernel_has(const char *feature)
{
	char path[PATH_MAX];
	int value;

	scnprintf(path, sizeof(path), "kernel/perf_memloc/%s", feature);
	return !sysfs__read_int(path, &value) && value == 1;
}

struct perf_event_attr probe__software_attr(__u64 config, __u64 sample_type)
{
	return (struct perf_event_attr){
		.type		= PERF_TYPE_SOFTWARE,
		.size		= sizeof(struct perf_event_attr),
		.config		= config,
		.sample_period	= 1,
		.sample_type	= sample_type,
		.disabled	= 1,
		.exclude_kernel	= 1,
		.exclude_hv	= 1,
	};
}

/* Not evsel__open(): after an EINVAL, that turns features off for all later events. */
int probe__open(struct perf_event_attr *attr, int group_fd)
{
	int fd = sys_perf_event_open(attr, 0, -1, group_fd, 0);

	return fd < 0 ? -errno : fd;
}

int probe__try_open(struct perf_event_attr attr)
{
	int fd = probe__open(&attr, -1);

	if (fd < 0)
		return fd;
	close(fd);
	return 0;
}

int probe__try_sample_type(__u64 sample_type)
{
	return probe__try_open(probe__software_attr(PERF_COUNT_SW_PAGE_FAULTS_MIN, sample_type));
}

static bool lacks_privilege(const struct perf_event_attr *attr, bool cpu_wide,
			    struct probe_result *result)
{
	const char *what = "Profiling your own programs needs";
	int paranoid = perf_event_paranoid();
	int needed = PARANOID_USER;
	char remedy[sizeof(result->remedy)];

	if (attr->sample_type & PERF_SAMPLE_PHYS_ADDR) {
		what = "Physical addresses need";
		needed = PARANOID_KERNEL;
	} else if (!attr->exclude_kernel) {
		what = "Samples in the kernel need";
		needed = PARANOID_KERNEL;
	}
	if (cpu_wide) {
		what = "Sampling whole CPUs needs";
		needed = PARANOID_CPU_WIDE;
	}
	/* INT_MAX: the setting cannot be read. */
	if (paranoid <= needed || paranoid == INT_MAX)
		return false;

	scnprintf(remedy, sizeof(remedy),
		  "Run perf as root, or: sudo sysctl kernel.perf_event_paranoid=%d", needed);
	probe_result__no(result, remedy,
			 "%s CAP_PERFMON, or kernel.perf_event_paranoid at %d or less; it is %d.%s",
			 what, needed, paranoid,
			 paranoid > PARANOID_USER ? " Above 2, CAP_PERFMON may not be enough." : "");
	return true;
}

/* Even the most harmless event fails with @err. */
static void explain_no_events(const struct perf_event_attr *attr, bool cpu_wide, int err,
			      struct probe_result *result)
{
	int paranoid = perf_event_paranoid();

	/* Debian's and Ubuntu's kernels have levels above 2, which forbid everything. */
	if (err == EACCES && paranoid > PARANOID_USER && lacks_privilege(attr, cpu_wide, result))
		return;

	if (err == ENODEV)
		probe_result__no(result, "Run the program under another runtime, such as runc, or in a VM.",
				 "This sandbox does not pass perf events on to a kernel. gVisor is one such.");
	else if (prctl(PR_GET_SECCOMP) > 0)
		probe_result__no(result,
				 "Allow the system call. With Docker: --cap-add PERFMON, or run perf on the host.",
				 "perf_event_open() is blocked by a seccomp filter, as in a container (%s).",
				 strerror(err));
	else if (err == ENOSYS)
		probe_result__no(result, "Boot a kernel that is built with CONFIG_PERF_EVENTS.",
				 "This kernel or sandbox has no perf_event_open().");
	else
		probe_result__no(result,
				 "Look for the denial in the audit log, and allow perf events in that policy.",
				 "perf_event_open() is blocked by a security policy, such as SELinux's (%s).",
				 strerror(err));
}

static bool lacks_pmu(const struct perf_event_attr *attr)
{
	struct perf_event_attr cycles = probe__software_attr(0, 0);

	cycles.type = PERF_TYPE_HARDWARE;
	cycles.config = PERF_COUNT_HW_CPU_CYCLES;
	cycles.sample_period = 1 << 20;

	if (attr->type != PERF_TYPE_HARDWARE && attr->type != PERF_TYPE_HW_CACHE &&
	    attr->type != PERF_TYPE_RAW)
		return false;
	return attr->precise_ip || probe__try_open(cycles);
}

bool probe__diagnose(const struct perf_event_attr *attr, bool cpu_wide, int err,
		     struct probe_result *result)
{
	bool phys = attr->sample_type & PERF_SAMPLE_PHYS_ADDR;
	struct perf_event_attr kernel = probe__software_attr(PERF_COUNT_SW_PAGE_FAULTS_MIN, 0);
	int least = -probe__try_sample_type(0);

	if (least == EPERM || least == EACCES || least == ENOSYS || least == ENODEV) {
		explain_no_events(attr, cpu_wide, least, result);
		return true;
	}

	switch (err) {
	case EACCES:
		/* Capabilities in a user namespace do not count, so ask the kernel. */
		kernel.exclude_kernel = 0;
		if (!cpu_wide && (!probe__try_open(kernel) || (!phys && attr->exclude_kernel)))
			return false;
		return lacks_privilege(attr, cpu_wide, result);
	case EINVAL:
		if (!phys || least || probe__try_sample_type(PERF_SAMPLE_PHYS_ADDR) != -EINVAL)
			return false;
		probe_result__no(result, "Boot Linux 4.14 or later, or record without them.",
				 "This kernel is too old for physical addresses in samples.");
		return true;
	case EOPNOTSUPP:
		/* The PMU may lack only these, which evsel__open_strerror() names. */
		if ((attr->sample_type & PERF_SAMPLE_BRANCH_STACK) || attr->aux_output)
			return false;
		fallthrough;
	case ENOENT:
	case ENODEV:
	case ENXIO:
		if (!lacks_pmu(attr))
			return false;
		probe_result__no(result, HAS_TIMER ? timer_or_faults : "Use '-e minor-faults'.",
				 "The CPU or hypervisor has no PMU that can sample this event with data addresses.");
		return true;
	default:
		return false;
	}
}

bool probe_result__refused(struct probe_result *result, const struct perf_event_attr *attr,
			   const char *what, int err)
{
	if (probe__diagnose(attr, false, err, result))
		return false;
	return probe_result__no(result, "The kernel log (dmesg) may say why.",
				"The kernel refuses %s (%s).", what, strerror(err));
}
