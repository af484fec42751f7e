// SPDX-License-Identifier: GPL-2.0
/*
 * Reports the target's mapping calls from BPF programs, so that a new thread has no events
 * to inherit for them. The calls' own tracepoints would slow every system call of every
 * process. So the programs are on the calls' kernel functions (fentry and fexit). Where the
 * kernel refuses that, they are on tracepoints that only work on mappings passes, and know
 * the call by the user's registers. Each is as costly as those of a call, so they are few.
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
#include "memloc/record/tracepoint.h"

/* tools/ hides the system's <asm/unistd.h> behind a shorter one. */
#ifndef __NR_pidfd_open
#define __NR_pidfd_open	434
#endif
#ifndef PIDFD_THREAD
#define PIDFD_THREAD	O_EXCL
#endif

#define MAX_INSNS	96
#define NAME		"perf_mem"
/* Those of x86-64, and the code segment of a program that means them so. */
#define NR_MMAP		9
#define NR_MUNMAP	11
#define NR_BRK		12
#define NR_MREMAP	25
#define USER_CS		0x33

/* Any change of a mapping passes the hot tracepoints. Raw, they cost less but can be preempted. */
enum way {
	ON_NEW_TASKS,
	ON_FUNCTIONS,
	ON_HOT_RAW,
	ON_HOT,		/* from here on, names are those of tracefs */
	ON_TRACEPOINTS,
};

/**
 * struct hook_place - Where a program goes.
 * @way: The set that it belongs to.
 * @notice: What it reports.
 * @name: A name in the kernel's BTF, or in tracefs.
 * @fields: The fields of the tracepoint that are reported after the call's arguments.
 */
static const struct hook_place {
	enum way		way;
	enum notice_kind	notice;
	const char		*name;
	const char		*fields[TRACEPOINT_FIELDS];
} places[] = {
	{ ON_NEW_TASKS,	  NOTICE_LOST,		.name = "btf_trace_task_newtask" },
	{ ON_FUNCTIONS,	  NOTICE_MUNMAP,	.name = "__x64_sys_munmap" },
	{ ON_FUNCTIONS,	  NOTICE_MREMAP_ENTER,	.name = "__x64_sys_mremap" },
	{ ON_FUNCTIONS,	  NOTICE_MREMAP_EXIT,	.name = "__x64_sys_mremap" },
	{ ON_FUNCTIONS,	  NOTICE_PAGES,		.name = "__x64_sys_madvise" },
	{ ON_HOT_RAW,	  NOTICE_MREMAP_STORE,	.name = "btf_trace_ma_write" },
	/* This one reports munmap() too. No other thread can have the addresses yet. */
	{ ON_HOT_RAW,	  NOTICE_MREMAP_DONE,	.name = "btf_trace_mmap_lock_released" },
	{ ON_HOT,	  NOTICE_MREMAP_STORE,	.name = "maple_tree/ma_write",
						.fields = { "index", "last", "val" } },
	{ ON_HOT,	  NOTICE_MREMAP_DONE,	.name = "mmap_lock/mmap_lock_released" },
	{ ON_TRACEPOINTS, NOTICE_MREMAP_GAP,	.name = "mmap/vm_unmapped_area",
						.fields = { "addr", "length", "flags" } },
	/* Discarding pages passes none of these. Replacing them takes a fault, or a lookup. */
	{ ON_TRACEPOINTS, NOTICE_LOOKUP,	.name = "maple_tree/ma_read" },
};

/**
 * struct hook - The program at one place. A descriptor that is not open is 0.
 * @program: The program.
 * @link: Keeps it attached.
 * @misses: How often the kernel had skipped it at the last look.
 */
struct hook {
	int	program, link;
	u64	misses;
};

/**
 * struct call_hooks - All of them. They are gone when perf ends, however it does.
 * @targets: The task storage map, or 0 if all processes are recorded.
 * @outputs: The bpf-output events by CPU: for mappings, and if they are wanted for pages.
 * @leader_offset: The offset of group_leader in the kernel's task_struct.
 * @store: Those of index and last in its ma_state.
 * @hooks: One for each of places[].
 */
struct call_hooks {
	int		targets, outputs[2];
	int		leader_offset;
	struct tracepoint store;
	struct hook	hooks[ARRAY_SIZE(places)];
};

struct hook_prog {
	struct bpf_insn	insns[MAX_INSNS];
	size_t		nr;
};

#define emit(program, ...) do {								\
	const struct bpf_insn __more[] = { __VA_ARGS__ };				\
											\
	memcpy((program)->insns + (program)->nr, __more, sizeof(__more));		\
	(program)->nr += ARRAY_SIZE(__more);						\
} while (0)

#define CALL(helper)	BPF_RAW_INSN(BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_##helper)
#define USER_REG(to, name)	BPF_LDX_MEM(BPF_DW, to, REG_USER, offsetof(struct pt_regs, name))
#define REG_TASK	BPF_REG_7
#define REG_USER	BPF_REG_8
#define REG_CALL	BPF_REG_9
#define REPORT_SIZE	(8 * (1 + NOTICE_VALUES))
#define VALUE_AT(i)	(8 * (1 + (i)) - REPORT_SIZE)
/* In place of a jump's offset, until the program is complete. */
#define TO_END		-1

/* Five instructions, which look up the task in r2, and one that jumps on the result. */
static void emit_look_up_task(struct hook_prog *program, int targets, int flags, int op, int skip)
{
	emit(program,
	     BPF_LD_MAP_FD(BPF_REG_1, targets),
	     BPF_MOV64_IMM(BPF_REG_3, 0),
	     BPF_MOV64_IMM(BPF_REG_4, flags),
	     CALL(task_storage_get),
	     BPF_JMP_IMM(op, BPF_REG_0, 0, skip));
}

/* Threads that were there before the recording may be known only by their leader. */
static void emit_end_unless_target(struct hook_prog *program, int targets, int leader_offset)
{
	emit(program, BPF_MOV64_REG(BPF_REG_2, REG_TASK));
	emit_look_up_task(program, targets, 0, BPF_JNE, 1 + 6);
	emit(program, BPF_LDX_MEM(BPF_DW, BPF_REG_2, REG_TASK, leader_offset));
	emit_look_up_task(program, targets, 0, BPF_JEQ, TO_END);
}

/* While a system call runs, orig_rax has its number, and rax has -ENOSYS. */
static void emit_end_unless_in_call(struct hook_prog *program, enum notice_kind notice)
{
	emit(program, BPF_MOV64_REG(BPF_REG_1, REG_TASK), CALL(task_pt_regs),
	     BPF_MOV64_REG(REG_USER, BPF_REG_0), USER_REG(REG_CALL, orig_rax));
	if (notice == NOTICE_MREMAP_DONE)
		emit(program, BPF_JMP_IMM(BPF_JEQ, REG_CALL, NR_MUNMAP, 1));
	/* What the calls that map memory do is known otherwise. */
	if (notice == NOTICE_LOOKUP)
		emit(program,
		     BPF_JMP_IMM(BPF_JSLT, REG_CALL, 0, TO_END),
		     BPF_JMP_IMM(BPF_JEQ, REG_CALL, NR_MMAP, TO_END),
		     BPF_JMP_IMM(BPF_JEQ, REG_CALL, NR_BRK, TO_END));
	emit(program, BPF_JMP_IMM(notice == NOTICE_LOOKUP ? BPF_JEQ : BPF_JNE, REG_CALL, NR_MREMAP,
				  TO_END));
	emit(program,
	     USER_REG(BPF_REG_1, rax), BPF_JMP_IMM(BPF_JNE, BPF_REG_1, -ENOSYS, TO_END),
	     BPF_LDX_MEM(BPF_H, BPF_REG_1, REG_USER, offsetof(struct pt_regs, cs)),
	     BPF_JMP_IMM(BPF_JNE, BPF_REG_1, USER_CS, TO_END));
}

/* Puts @nr values into the report on the stack from @first on: those that @layout has at @base. */
static void emit_values(struct hook_prog *program, int first, int nr, int base,
			const struct tracepoint *layout)
{
	for (int i = 0; i < nr; i++)
		emit(program,
		     layout->fields[i].size ?
			BPF_LDX_MEM(BPF_DW, BPF_REG_1, base, layout->fields[i].offset) :
			BPF_MOV64_IMM(BPF_REG_1, 0),
		     BPF_STX_MEM(BPF_DW, BPF_REG_FP, BPF_REG_1, VALUE_AT(first + i)));
}

static void emit_send_report(struct hook_prog *program, int outputs)
{
	emit(program,
	     BPF_MOV64_REG(BPF_REG_1, BPF_REG_CTX),
	     BPF_LD_MAP_FD(BPF_REG_2, outputs),
	     BPF_MOV32_IMM(BPF_REG_3, (int)BPF_F_CURRENT_CPU),
	     BPF_MOV64_REG(BPF_REG_4, BPF_REG_FP),
	     BPF_ALU64_IMM(BPF_ADD, BPF_REG_4, -REPORT_SIZE),
	     BPF_MOV64_IMM(BPF_REG_5, REPORT_SIZE),
	     CALL(perf_event_output));
}

/* It looks into nameless members too. The verifier refuses the -1 for one that is missing. */
static int member_offset(const struct btf *kernel, int id, const char *wanted)
{
	const struct btf_type *type = id > 0 ? btf__type_by_id(kernel, id) : NULL;

	for (u32 i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];
		const char *name = btf__name_by_offset(kernel, member->name_off);
		int within = *name ? -!!strcmp(name, wanted) :
				     member_offset(kernel, member->type, wanted);

		if (within >= 0)
			return btf_member_bit_offset(type, i) / 8 + within;
	}
	return -1;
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

static int call_hooks__output(const struct call_hooks *hooks, const struct hook_place *place)
{
	return hooks->outputs[place->notice >= NOTICE_PAGES];
}

/* A function's context holds its one argument, the user's registers, and then its result. */
static void call_hooks__assemble(const struct call_hooks *hooks, const struct hook_place *place,
				 const struct tracepoint *point, struct hook_prog *program)
{
	static const struct tracepoint none, result = { .fields = { { 8, 8 } } };
	static const struct tracepoint fourth = { .fields = { { 24, 8 } } }, arguments = {
		.fields = {
			{ offsetof(struct pt_regs, rdi), 8 }, { offsetof(struct pt_regs, rsi), 8 },
			{ offsetof(struct pt_regs, rdx), 8 }, { offsetof(struct pt_regs, r10), 8 },
			{ offsetof(struct pt_regs, r8), 8 },
		},
	};
	const struct tracepoint *values = &arguments;

	program->nr = 0;
	emit(program, BPF_MOV64_REG(BPF_REG_CTX, BPF_REG_1));
	emit(program, CALL(get_current_task_btf), BPF_MOV64_REG(REG_TASK, BPF_REG_0));
	if (place->way > ON_FUNCTIONS)
		emit_end_unless_in_call(program, place->notice);
	if (hooks->targets)
		emit_end_unless_target(program, hooks->targets, hooks->leader_offset);

	if (place->way == ON_NEW_TASKS) {
		emit(program, BPF_LDX_MEM(BPF_DW, BPF_REG_2, BPF_REG_CTX, 0));
		emit_look_up_task(program, hooks->targets, BPF_LOCAL_STORAGE_GET_F_CREATE, BPF_JNE,
				  TO_END);
		values = &none;
	} else if (place->notice == NOTICE_MREMAP_EXIT) {
		values = &result;
	} else if (place->way == ON_FUNCTIONS) {
		emit(program, BPF_LDX_MEM(BPF_DW, REG_USER, BPF_REG_CTX, 0));
	}
	emit(program, BPF_ST_MEM(BPF_DW, BPF_REG_FP, -REPORT_SIZE, place->notice));
	emit_values(program, 0, NOTICE_ARGUMENTS, values == &arguments ? REG_USER : BPF_REG_CTX,
		    values);
	emit_values(program, NOTICE_ARGUMENTS, NOTICE_VALUES - NOTICE_ARGUMENTS, BPF_REG_CTX,
		    point ?: &none);
	/* Its second argument is the ma_state, and its fourth what is stored. */
	if (place->way == ON_HOT_RAW && place->notice == NOTICE_MREMAP_STORE) {
		emit(program, BPF_LDX_MEM(BPF_DW, BPF_REG_2, BPF_REG_CTX, 8));
		emit_values(program, NOTICE_ARGUMENTS, 2, BPF_REG_2, &hooks->store);
		emit_values(program, NOTICE_ARGUMENTS + 2, 1, BPF_REG_CTX, &fourth);
	}
	if (place->notice == NOTICE_MREMAP_DONE)
		emit(program, BPF_JMP_IMM(BPF_JNE, REG_CALL, NR_MUNMAP, 1),
		     BPF_ST_MEM(BPF_DW, BPF_REG_FP, -REPORT_SIZE, NOTICE_MUNMAP));
	emit_send_report(program, call_hooks__output(hooks, place));

	for (size_t i = 0; i < program->nr; i++) {
		if (BPF_CLASS(program->insns[i].code) == BPF_JMP && program->insns[i].off == TO_END)
			program->insns[i].off = program->nr - i - 1;
	}
	/* With a result of 0, a tracepoint's other users would lose its sample. */
	emit(program, BPF_MOV64_IMM(BPF_REG_0, place->way >= ON_HOT), BPF_EXIT_INSN());
}

static int call_hooks__attach_by_btf(struct call_hooks *hooks, const struct hook_place *place,
				     const struct btf *kernel)
{
	LIBBPF_OPTS(bpf_prog_load_opts, opts);
	struct hook *hook = &hooks->hooks[place - places];
	bool is_function = place->way == ON_FUNCTIONS;
	struct hook_prog program;

	call_hooks__assemble(hooks, place, NULL, &program);
	opts.expected_attach_type = !is_function ? BPF_TRACE_RAW_TP :
				    place->notice == NOTICE_MREMAP_EXIT ? BPF_TRACE_FEXIT :
									  BPF_TRACE_FENTRY;
	opts.attach_btf_id = btf__find_by_name_kind(kernel, place->name,
						    is_function ? BTF_KIND_FUNC : BTF_KIND_TYPEDEF);
	return keep(&hook->program, bpf_prog_load(BPF_PROG_TYPE_TRACING, NAME, "GPL", program.insns,
						  program.nr, &opts)) ?:
	       keep(&hook->link, bpf_raw_tracepoint_open(NULL, hook->program));
}

/* The event that holds the program takes no samples. */
static int call_hooks__attach_by_tracefs(struct call_hooks *hooks, const struct hook_place *place,
					 int tracefs)
{
	struct perf_event_attr attr = { PERF_TYPE_TRACEPOINT, sizeof(attr), .disabled = 1 };
	struct hook *hook = &hooks->hooks[place - places];
	struct tracepoint point;
	struct hook_prog program;

	if (!tracepoint__find(&point, tracefs, place->name, place->fields))
		return -ENOENT;
	attr.config = point.id;
	call_hooks__assemble(hooks, place, &point, &program);
	if (keep(&hook->program, bpf_prog_load(BPF_PROG_TYPE_TRACEPOINT, NAME, "GPL", program.insns,
					       program.nr, NULL)) ||
	    keep(&hook->link, sys_perf_event_open(&attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC)) ||
	    ioctl(hook->link, PERF_EVENT_IOC_SET_BPF, hook->program))
		return -errno;
	return 0;
}

static void call_hooks__detach(struct call_hooks *hooks, enum way way)
{
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (places[i].way == way) {
			drop(&hooks->hooks[i].link);
			drop(&hooks->hooks[i].program);
		}
	}
}

/* Attaches all the programs of @way, or none. */
static int call_hooks__attach(struct call_hooks *hooks, enum way way, const struct btf *kernel)
{
	int tracefs = way >= ON_HOT ? tracefs__open() : -1, err = 0;

	for (size_t i = 0; i < ARRAY_SIZE(places) && !err; i++) {
		const struct hook_place *at = &places[i];

		if (at->way != way || !call_hooks__output(hooks, at))
			continue;
		err = way >= ON_HOT ? call_hooks__attach_by_tracefs(hooks, at, tracefs) :
					 call_hooks__attach_by_btf(hooks, at, kernel);
		if (err) {
			pr_debug("No BPF program on %s: %s\n", at->name, strerror(-err));
			call_hooks__detach(hooks, way);
		}
	}
	if (tracefs >= 0)
		close(tracefs);
	return err;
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
	int task = btf__find_by_name_kind(kernel, "task_struct", BTF_KIND_STRUCT);
	int err = keep(&hooks->targets, create_task_storage());

	hooks->leader_offset = member_offset(kernel, task, "group_leader");
	err = err ?: call_hooks__attach(hooks, ON_NEW_TASKS, kernel);
	for (int i = 0; !err && i < perf_thread_map__nr(threads); i++)
		err = mark_task(hooks->targets, perf_thread_map__pid(threads, i));
	return err;
}

static int call_hooks__attach_tracepoints(struct call_hooks *hooks, const struct btf *kernel)
{
	int state = btf__find_by_name_kind(kernel, "ma_state", BTF_KIND_STRUCT);

	hooks->store = (struct tracepoint){ .fields = {
		{ member_offset(kernel, state, "index"), 8 },
		{ member_offset(kernel, state, "last"), 8 },
	} };
	return call_hooks__attach(hooks, ON_HOT_RAW, kernel) ?:
	       call_hooks__attach(hooks, ON_TRACEPOINTS, kernel);
}

struct call_hooks *call_hooks__new(struct perf_thread_map *threads, bool pages)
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

	for (int i = 0; !err && i <= pages; i++)
		err = keep(&hooks->outputs[i],
			   bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, NAME, sizeof(u32),
					  sizeof(u32), cpu__max_cpu().cpu, NULL));
	if (!err && perf_thread_map__pid(threads, 0) != -1)
		err = call_hooks__follow(hooks, threads, kernel);
	if (!err && call_hooks__attach(hooks, ON_FUNCTIONS, kernel))
		err = call_hooks__attach_tracepoints(hooks, kernel);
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
	for (enum way way = ON_NEW_TASKS; way <= ON_TRACEPOINTS; way++)
		call_hooks__detach(hooks, way);
	drop(&hooks->outputs[0]);
	drop(&hooks->outputs[1]);
	drop(&hooks->targets);
	free(hooks);
}

static int connect_output(int map, struct evsel *output)
{
	int nr = perf_cpu_map__nr(output->core.cpus), err = 0;

	for (int i = 0; i < nr && !err; i++) {
		/* The map's keys have 32 bits, and perf's CPU numbers may have 16. */
		u32 cpu = perf_cpu_map__cpu(output->core.cpus, i).cpu;

		err = bpf_map_update_elem(map, &cpu, xyarray__entry(output->core.fd, i, 0),
					  BPF_ANY);
	}
	return err;
}

int call_hooks__connect(struct call_hooks *hooks, struct evsel *mappings, struct evsel *pages)
{
	return connect_output(hooks->outputs[0], mappings) ?:
	       pages ? connect_output(hooks->outputs[1], pages) : 0;
}

/*
 * While a task is preempted within a program, the kernel skips that program on its CPU.
 * If it does that to those on functions or to raw ones, they give way to those of tracefs,
 * which it does not preempt. It skips those only while a task is preempted in changing a BPF map.
 */
bool call_hooks__missed(struct call_hooks *hooks)
{
	enum way preempted = ON_NEW_TASKS;
	bool missed = false;

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		struct hook *hook = &hooks->hooks[i];
		struct bpf_prog_info info = {};
		u32 size = sizeof(info);

		if (!hook->program || bpf_obj_get_info_by_fd(hook->program, &info, &size) ||
		    info.recursion_misses == hook->misses)
			continue;
		missed = true;
		if (!hook->misses &&
		    (places[i].way == ON_FUNCTIONS || places[i].way == ON_HOT_RAW))
			preempted = places[i].way;
		hook->misses = info.recursion_misses;
	}
	if (preempted != ON_NEW_TASKS && !call_hooks__attach(hooks, ON_HOT, NULL)) {
		bool failed = preempted == ON_FUNCTIONS &&
			      call_hooks__attach(hooks, ON_TRACEPOINTS, NULL);

		call_hooks__detach(hooks, failed ? ON_HOT : preempted);
	}
	return missed;
}
