// SPDX-License-Identifier: GPL-2.0
/*
 * Reports the target's mapping calls from BPF programs, so that a new thread has no events
 * to inherit for them. The programs are on the calls' kernel functions (fentry and fexit).
 * Where the kernel refuses that they are on the calls' tracepoints, which slow every
 * system call of every process.
 *
 * The programs are assembled here, so that they need no clang to build. The target's
 * tasks are those with an entry in a task storage map, which a new task inherits.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <asm/ptrace.h>
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <linux/filter.h>
#include <linux/kernel.h>
#include <internal/xyarray.h>
#include <perf/cpumap.h>
#include <perf/threadmap.h>
#include "perf-sys.h"
#include "util/cpumap.h"
#include "util/debug.h"
#include "util/evsel.h"
#include "memloc/record/call_hooks.h"

/* tools/ hides the system's <asm/unistd.h> behind a shorter one. */
#ifndef __NR_pidfd_open
#define __NR_pidfd_open	434
#endif
#ifndef PIDFD_THREAD
#define PIDFD_THREAD	O_EXCL
#endif

/*
 * While a task is preempted within a program, the kernel skips that program on its CPU,
 * and counts a miss. So each is attached twice: a call that is reported twice does no
 * harm. The first miss shows that this kernel preempts, and the tracepoint takes over.
 */
#define COPIES		2
#define HOOK_NEW_TASK	CALL_MAX
#define MAX_INSNS	48
#define NAME		"perf_mem"

static const struct {
	const char		*name;
	enum bpf_attach_type	type;
} places[] = {
	[CALL_MUNMAP]		= { "__x64_sys_munmap", BPF_TRACE_FENTRY },
	[CALL_MREMAP]		= { "__x64_sys_mremap", BPF_TRACE_FENTRY },
	[CALL_MREMAP_RETURN]	= { "__x64_sys_mremap", BPF_TRACE_FEXIT },
	[CALL_MADVISE]		= { "__x64_sys_madvise", BPF_TRACE_FENTRY },
	[HOOK_NEW_TASK]		= { "btf_trace_task_newtask", BPF_TRACE_RAW_TP },
};

/**
 * struct hook - The programs at one place. A descriptor that is not open is 0.
 * @map: A call's bpf-output events, by CPU. For new tasks, a flag that one was not marked.
 * @point: A call's tracepoint, while that is still an alternative.
 * @programs: The copies of the program.
 * @links: Each keeps one attached.
 * @misses: How often each had been skipped at the last look.
 */
struct hook {
	int			map;
	struct tracepoint	point;
	int			programs[COPIES], links[COPIES];
	u64			misses[COPIES];
};

/**
 * struct call_hooks - All of them. They are gone when perf ends, however it does.
 * @targets: The task storage map, or 0 if all processes are recorded.
 * @leader_offset: The offset of group_leader in the kernel's task_struct.
 * @missed: All copies of some program were skipped in the time between two looks.
 * @hooks: One for each of places[].
 */
struct call_hooks {
	int		targets;
	int		leader_offset;
	bool		missed;
	struct hook	hooks[ARRAY_SIZE(places)];
};

struct hook_prog {
	struct bpf_insn	insns[MAX_INSNS];
	size_t		nr;
	bool		on_tracepoint;
};

#define emit(program, ...) do {								\
	const struct bpf_insn __more[] = { __VA_ARGS__ };				\
											\
	memcpy((program)->insns + (program)->nr, __more, sizeof(__more));		\
	(program)->nr += ARRAY_SIZE(__more);						\
} while (0)

#define CALL(helper)	BPF_RAW_INSN(BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_##helper)

/* Two instructions. With a result of 0, a tracepoint's other users would lose its sample. */
static void emit_return(struct hook_prog *program)
{
	emit(program, BPF_MOV64_IMM(BPF_REG_0, program->on_tracepoint), BPF_EXIT_INSN());
}

/* Five instructions, which look up the task in r2, and one that jumps if it is there. */
static void emit_skip_if_marked(struct hook_prog *program, int targets, int flags, int skip)
{
	emit(program,
	     BPF_LD_MAP_FD(BPF_REG_1, targets),
	     BPF_MOV64_IMM(BPF_REG_3, 0),
	     BPF_MOV64_IMM(BPF_REG_4, flags),
	     CALL(task_storage_get),
	     BPF_JMP_IMM(BPF_JNE, BPF_REG_0, 0, skip));
}

/* Threads that were there before the recording may be known only by their leader. */
static void emit_return_unless_target(struct hook_prog *program, int targets, int leader_offset)
{
	emit(program,
	     CALL(get_current_task_btf),
	     BPF_MOV64_REG(BPF_REG_7, BPF_REG_0),
	     BPF_MOV64_REG(BPF_REG_2, BPF_REG_7));
	emit_skip_if_marked(program, targets, 0, 1 + 6 + 2);
	emit(program, BPF_LDX_MEM(BPF_DW, BPF_REG_2, BPF_REG_7, leader_offset));
	emit_skip_if_marked(program, targets, 0, 2);
	emit_return(program);
}

static void emit_mark_new_task(struct hook_prog *program, int targets, int failed)
{
	emit(program, BPF_LDX_MEM(BPF_DW, BPF_REG_2, BPF_REG_CTX, 0));
	emit_skip_if_marked(program, targets, BPF_LOCAL_STORAGE_GET_F_CREATE, 3);
	emit(program, BPF_LD_MAP_VALUE(BPF_REG_1, failed, 0), BPF_ST_MEM(BPF_W, BPF_REG_1, 0, 1));
}

/* Outputs the values that lie at the offsets of @layout from the pointer in register @base. */
static void emit_report_call(struct hook_prog *program, int outputs, int base,
			     const struct tracepoint *layout)
{
	const int size = TRACEPOINT_FIELDS * sizeof(u64);

	for (int i = 0; i < TRACEPOINT_FIELDS; i++)
		emit(program,
		     layout->fields[i].size ?
			BPF_LDX_MEM(BPF_DW, BPF_REG_1, base, layout->fields[i].offset) :
			BPF_MOV64_IMM(BPF_REG_1, 0),
		     BPF_STX_MEM(BPF_DW, BPF_REG_FP, BPF_REG_1, 8 * i - size));
	emit(program,
	     BPF_MOV64_REG(BPF_REG_1, BPF_REG_CTX),
	     BPF_LD_MAP_FD(BPF_REG_2, outputs),
	     BPF_MOV32_IMM(BPF_REG_3, (int)BPF_F_CURRENT_CPU),
	     BPF_MOV64_REG(BPF_REG_4, BPF_REG_FP),
	     BPF_ALU64_IMM(BPF_ADD, BPF_REG_4, -size),
	     BPF_MOV64_IMM(BPF_REG_5, size),
	     CALL(perf_event_output));
}

static int group_leader_offset(const struct btf *kernel)
{
	int id = btf__find_by_name_kind(kernel, "task_struct", BTF_KIND_STRUCT);
	const struct btf_type *task = id > 0 ? btf__type_by_id(kernel, id) : NULL;

	for (u32 i = 0; task && i < btf_vlen(task); i++) {
		const char *name = btf__name_by_offset(kernel, btf_members(task)[i].name_off);

		if (!strcmp(name, "group_leader"))
			return btf_member_bit_offset(task, i) / 8;
	}
	return -1;	/* which the verifier refuses */
}

/* Keeps what libbpf returned, if it is a descriptor. */
static int keep(int *fd, int result)
{
	*fd = max(result, 0);
	return min(result, 0);
}

static void drop(int *fd)
{
	if (*fd)
		close(*fd);
	*fd = 0;
}

static void hook__detach(struct hook *hook)
{
	for (int i = 0; i < COPIES; i++) {
		drop(&hook->links[i]);
		drop(&hook->programs[i]);
	}
}

/* Returns whether a copy was skipped since the last look. If all were, a call may be lost. */
static bool call_hooks__check(struct call_hooks *hooks, struct hook *hook)
{
	int nr, skipped = 0;

	for (nr = 0; nr < COPIES && hook->programs[nr]; nr++) {
		struct bpf_prog_info info = {};
		u32 size = sizeof(info);

		bpf_obj_get_info_by_fd(hook->programs[nr], &info, &size);
		skipped += info.recursion_misses != hook->misses[nr];
		hook->misses[nr] = info.recursion_misses;
	}
	hooks->missed |= skipped && skipped == nr;
	return skipped;
}

/* A function's context holds its one argument, the user's registers, and then its result. */
static void call_hooks__assemble(const struct call_hooks *hooks, int place,
				 const struct tracepoint *point, struct hook_prog *program)
{
	static const struct tracepoint result = { .fields = { { 8, 8 } } }, arguments = {
		.fields = {
			{ offsetof(struct pt_regs, rdi), 8 }, { offsetof(struct pt_regs, rsi), 8 },
			{ offsetof(struct pt_regs, rdx), 8 }, { offsetof(struct pt_regs, r10), 8 },
		},
	};
	int map = hooks->hooks[place].map;

	*program = (struct hook_prog){ .on_tracepoint = point };
	emit(program, BPF_MOV64_REG(BPF_REG_CTX, BPF_REG_1));
	if (hooks->targets)
		emit_return_unless_target(program, hooks->targets, hooks->leader_offset);

	if (place == HOOK_NEW_TASK) {
		emit_mark_new_task(program, hooks->targets, map);
	} else if (point || place == CALL_MREMAP_RETURN) {
		emit_report_call(program, map, BPF_REG_CTX, point ?: &result);
	} else {
		emit(program, BPF_LDX_MEM(BPF_DW, BPF_REG_7, BPF_REG_CTX, 0));
		emit_report_call(program, map, BPF_REG_7, &arguments);
	}
	emit_return(program);
}

static int call_hooks__attach(struct call_hooks *hooks, int place, const struct btf *kernel)
{
	LIBBPF_OPTS(bpf_prog_load_opts, opts, .expected_attach_type = places[place].type);
	int kind = place == HOOK_NEW_TASK ? BTF_KIND_TYPEDEF : BTF_KIND_FUNC, err = 0;
	struct hook *hook = &hooks->hooks[place];
	struct hook_prog program;

	call_hooks__assemble(hooks, place, NULL, &program);
	opts.attach_btf_id = btf__find_by_name_kind(kernel, places[place].name, kind);
	for (int i = 0; i < COPIES && !err; i++)
		err = keep(&hook->programs[i], bpf_prog_load(BPF_PROG_TYPE_TRACING, NAME, "GPL",
							     program.insns, program.nr, &opts)) ?:
		      keep(&hook->links[i], bpf_raw_tracepoint_open(NULL, hook->programs[i]));
	if (err) {
		pr_debug("No BPF program on %s: %s\n", places[place].name, strerror(-err));
		hook__detach(hook);
	}
	return err;
}

/* Most kernels do not preempt a program there. The event that holds it takes no samples. */
static int call_hooks__use_tracepoint(struct call_hooks *hooks, int call)
{
	struct hook *hook = &hooks->hooks[call], new = { .map = hook->map };
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_TRACEPOINT,
		.config = hook->point.id,
		.disabled = 1,
	};
	struct hook_prog program;

	call_hooks__assemble(hooks, call, &hook->point, &program);
	if (!hook->point.id ||
	    keep(new.programs, bpf_prog_load(BPF_PROG_TYPE_TRACEPOINT, NAME, "GPL", program.insns,
					     program.nr, NULL)) ||
	    keep(new.links, sys_perf_event_open(&attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC)) ||
	    ioctl(new.links[0], PERF_EVENT_IOC_SET_BPF, new.programs[0])) {
		hook__detach(&new);
		hook->point.id = 0;
		return -EOPNOTSUPP;
	}
	call_hooks__check(hooks, hook);
	hook__detach(hook);
	*hook = new;
	return 0;
}

/* The kernel wants types for a task storage map's key and value. Both are int. */
static int create_task_storage(void)
{
	LIBBPF_OPTS(bpf_map_create_opts, opts, .map_flags = BPF_F_NO_PREALLOC);
	struct btf *types = btf__new_empty();
	int id = types ? btf__add_int(types, "int", sizeof(int), BTF_INT_SIGNED) : -ENOMEM;
	int map = id < 0 ? id : btf__load_into_kernel(types);

	if (!map) {
		opts.btf_fd = btf__fd(types);
		opts.btf_key_type_id = id;
		opts.btf_value_type_id = id;
		map = bpf_map_create(BPF_MAP_TYPE_TASK_STORAGE, NAME, sizeof(int),
				     sizeof(int), 0, &opts);
	}
	btf__free(types);
	return map;
}

static int mark_task(int targets, pid_t tid)
{
	int pidfd = syscall(__NR_pidfd_open, tid, PIDFD_THREAD), mark = 1, err;

	/* Before Linux 6.9, only a leader has a pidfd. A thread may also have ended. */
	if (pidfd < 0)
		pidfd = syscall(__NR_pidfd_open, tid, 0);
	if (pidfd < 0)
		return errno == ESRCH || errno == EINVAL || errno == ENOENT ? 0 : -errno;
	err = bpf_map_update_elem(targets, &pidfd, &mark, BPF_ANY);
	close(pidfd);
	return err == -ENOENT ? 0 : err;
}

static int call_hooks__follow(struct call_hooks *hooks, struct perf_thread_map *threads,
			      const struct btf *kernel)
{
	int err = keep(&hooks->targets, create_task_storage()) ?:
		  keep(&hooks->hooks[HOOK_NEW_TASK].map,
		       bpf_map_create(BPF_MAP_TYPE_ARRAY, NAME, sizeof(u32), sizeof(u32), 1, NULL));

	hooks->leader_offset = group_leader_offset(kernel);
	err = err ?: call_hooks__attach(hooks, HOOK_NEW_TASK, kernel);
	for (int i = 0; !err && i < perf_thread_map__nr(threads); i++)
		err = mark_task(hooks->targets, perf_thread_map__pid(threads, i));
	return err;
}

struct call_hooks *call_hooks__new(struct perf_thread_map *threads,
				   const struct tracepoint *points, int nr_calls)
{
	struct call_hooks *hooks;
	struct btf *kernel;
	int err;

	/* The kernel's types take long to read, so first see if this user may use them. */
	if (libbpf_probe_bpf_map_type(BPF_MAP_TYPE_TASK_STORAGE, NULL) != 1)
		return NULL;
	hooks = calloc(1, sizeof(*hooks));
	kernel = btf__parse_raw("/sys/kernel/btf/vmlinux");
	err = hooks && kernel ? 0 : -errno;

	if (!err && perf_thread_map__pid(threads, 0) != -1)
		err = call_hooks__follow(hooks, threads, kernel);
	for (int call = 0; !err && call < nr_calls; call++) {
		hooks->hooks[call].point = points[call];
		err = keep(&hooks->hooks[call].map,
			   bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, NAME, sizeof(u32),
					  sizeof(u32), cpu__max_cpu().cpu, NULL));
		if (!err && call_hooks__attach(hooks, call, kernel))
			err = call_hooks__use_tracepoint(hooks, call);
	}
	btf__free(kernel);
	if (!err)
		return hooks;

	pr_debug("No BPF hooks on system calls: %s\n", strerror(-err));
	call_hooks__delete(hooks);
	return NULL;
}

void call_hooks__delete(struct call_hooks *hooks)
{
	if (!hooks)
		return;
	for (struct hook *hook = hooks->hooks; hook < hooks->hooks + ARRAY_SIZE(places); hook++) {
		hook__detach(hook);
		drop(&hook->map);
	}
	drop(&hooks->targets);
	free(hooks);
}

int call_hooks__connect(struct call_hooks *hooks, enum traced_call call, struct evsel *output)
{
	int nr = perf_cpu_map__nr(output->core.cpus), err = 0;

	for (int i = 0; i < nr && !err; i++) {
		/* The map's keys have 32 bits, and perf's CPU numbers may have 16. */
		u32 cpu = perf_cpu_map__cpu(output->core.cpus, i).cpu;

		err = bpf_map_update_elem(hooks->hooks[call].map, &cpu,
					  xyarray__entry(output->core.fd, i, 0), BPF_ANY);
	}
	return err;
}

bool call_hooks__missed(struct call_hooks *hooks)
{
	u32 key = 0, missed = 0;

	if (hooks->targets)
		bpf_map_lookup_elem(hooks->hooks[HOOK_NEW_TASK].map, &key, &missed);
	hooks->missed = missed;
	for (size_t place = 0; place < ARRAY_SIZE(places); place++) {
		struct hook *hook = &hooks->hooks[place];

		if (call_hooks__check(hooks, hook) && hook->point.id)
			call_hooks__use_tracepoint(hooks, place);
	}
	return hooks->missed;
}
