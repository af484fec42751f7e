// SPDX-License-Identifier: GPL-2.0
/*
 * Each run is a process group, and we adopt its orphans. So its time includes the
 * children that nobody waited for, and nothing of it lives on into the next run,
 * or past Ctrl-C. A run is over when its last process is.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <linux/kernel.h>
#include <linux/sizes.h>
#include <linux/time64.h>
#include "util/debug.h"
#include "util/intlist.h"
#include "util/session.h"
#include "util/time-utils.h"
#include "util/util.h"
#include "memloc/diff/runner.h"

/* How long processes have to finish after their command, and to clean up after SIGTERM. */
#define GRACE_NS	(2 * NSEC_PER_SEC)
/* The status of a run whose processes did not. wait() never gives it. */
#define CUT_OFF		(-1)
/* How much of a failed run's last words is repeated. */
#define ERROR_BYTES	2000

static const int endings[] = { SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM };
static sig_atomic_t interruption;

static void interrupt(int number)
{
	WRITE_ONCE(interruption, number);
	/* That ends the reading of a recording. */
	session_done = 1;
}

bool runner__is_interrupted(void)
{
	return READ_ONCE(interruption);
}

static void handle_endings(void handler(int))
{
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		/* As under nohup. */
		if (signal(endings[i], handler) == SIG_IGN)
			signal(endings[i], SIG_IGN);
	}
}

static bool has_child(idtype_t type, pid_t pid)
{
	siginfo_t info;

	return !waitid(type, pid, &info, WEXITED | WNOHANG | WNOWAIT);
}

/* Returns 0 after the last. Not every kernel has /proc/PID/task/TID/children. */
static pid_t next_child(DIR *proc)
{
	struct dirent *entry;

	while (has_child(P_ALL, 0) && (entry = readdir(proc))) {
		pid_t pid = atoi(entry->d_name);

		if (pid > 0 && has_child(P_PID, pid))
			return pid;
	}
	return 0;
}

static int runner__find_inherited(struct runner *runner)
{
	pid_t pid;
	int err;

	runner->proc = opendir("/proc");
	if (!runner->proc)
		return -errno;
	runner->inherited = intlist__new(NULL);
	err = runner->inherited ? 0 : -ENOMEM;
	while (!err && (pid = next_child(runner->proc)))
		err = intlist__add(runner->inherited, pid);
	return err;
}

int runner__init(struct runner *runner, void say(const char *text))
{
	const char *parent = getenv("TMPDIR") ?: "/tmp";
	char path[PATH_MAX];
	int err;

	*runner = (struct runner){
		.input_start = isatty(STDIN_FILENO) ? -1 : lseek(STDIN_FILENO, 0, SEEK_CUR),
		.say = say,
	};
	handle_endings(interrupt);
	signal(SIGCHLD, SIG_DFL);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	err = runner__find_inherited(runner);
	if (err) {
		pr_err("Cannot list the processes in /proc: %s\n", strerror(-err));
		return err;
	}

	scnprintf(runner->folder, sizeof(runner->folder), "%s/perf-mem-XXXXXX", parent);
	if (mkdtemp(runner->folder)) {
		scnprintf(path, sizeof(path), "%s/errors", runner->folder);
		runner->errors = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
		if (runner->errors >= 0)
			return 0;
	}
	pr_err("Cannot make temporary files in %s: %m\n", parent);
	rmdir(runner->folder);
	return -EIO;
}

void runner__exit(struct runner *runner)
{
	closedir(runner->proc);
	intlist__delete(runner->inherited);
	close(runner->errors);
	rm_rf(runner->folder);
	handle_endings(SIG_DFL);
	if (interruption)
		raise(interruption);
}

/* An idle pipe is what ssh and most CI systems give a command, so only one with data is refused. */
static int runner__rewind_input(const struct runner *runner)
{
	int waiting = 0;

	if (runner->input_start >= 0) {
		lseek(STDIN_FILENO, runner->input_start, SEEK_SET);
		return 0;
	}
	if (isatty(STDIN_FILENO) || ioctl(STDIN_FILENO, FIONREAD, &waiting) || !waiting)
		return 0;
	pr_err("Cannot give each run the same input: it comes from a pipe. Put it in a file and add < FILE, or add < /dev/null.\n");
	return -ESPIPE;
}

static __noreturn void runner__execute(const struct runner *runner, const struct command *command,
				       const sigset_t *mask)
{
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	setpgid(0, 0);
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	handle_endings(SIG_DFL);
	sigprocmask(SIG_SETMASK, mask, NULL);
	if (runner->input_start < 0)
		dup2(null, STDIN_FILENO);
	dup2(null, STDOUT_FILENO);
	dup2(runner->errors, STDERR_FILENO);
	for (const char * const *each = command->settings; each && *each; each++)
		putenv((char *)*each);
	execvp(command->argv[0], (char * const *)command->argv);
	dprintf(STDERR_FILENO, "%s: %m\n", command->argv[0]);
	_exit(127);
}

static pid_t usage__reap(struct usage *usage, pid_t which, int *status, int options)
{
	struct rusage used;
	pid_t pid = wait4(which, status, options, &used);

	if (pid <= 0)
		return pid;
	usage->of[MEASURE_CPU] += (used.ru_utime.tv_sec + used.ru_stime.tv_sec) * 1e9 +
				  (used.ru_utime.tv_usec + used.ru_stime.tv_usec) * 1e3;
	usage->of[MEASURE_PEAK] = max(usage->of[MEASURE_PEAK], (double)used.ru_maxrss * SZ_1K);
	usage->faults += used.ru_minflt + used.ru_majflt;
	return pid;
}

static void end_group(pid_t group, struct usage *usage)
{
	u64 deadline = rdclock() + GRACE_NS;
	pid_t pid;

	kill(-group, SIGTERM);
	kill(-group, SIGCONT);
	while ((pid = usage__reap(usage, -group, NULL, WNOHANG)) >= 0) {
		if (pid)
			continue;
		if (rdclock() > deadline)
			kill(-group, SIGKILL);
		usleep(USEC_PER_MSEC);
	}
}

/*
 * Reaps the orphans that have ended, in whichever group or session, and sends the others
 * the signal @number, if any. Returns whether there may be more to do.
 */
static bool runner__sweep(struct runner *runner, int number, struct usage *usage)
{
	bool found = false;
	pid_t pid;

	rewinddir(runner->proc);
	while ((pid = next_child(runner->proc))) {
		if (!intlist__has_entry(runner->inherited, pid))
			found |= usage__reap(usage, pid, NULL, WNOHANG) || !number ||
				 !kill(pid, number);
	}
	return found && has_child(P_ALL, 0);
}

/* Returns whether all orphans have ended in time. */
static bool runner__await_orphans(struct runner *runner, int number, struct usage *usage)
{
	u64 deadline = rdclock() + GRACE_NS;

	while (runner__sweep(runner, number, usage)) {
		if (rdclock() > deadline)
			return false;
		usleep(USEC_PER_MSEC);
	}
	return true;
}

/* @signals are blocked, so that none can come between the check and the wait. */
static void await(pid_t pid, const sigset_t *signals, struct usage *usage)
{
	while (!interruption && !usage__reap(usage, pid, &usage->status, WNOHANG | WUNTRACED)) {
		int number = sigwaitinfo(signals, NULL);
		struct sigaction action;

		if (number > 0 && !sigaction(number, NULL, &action) &&
		    action.sa_handler == interrupt)
			interrupt(number);
	}
}

int runner__run(struct runner *runner, const struct command *command, struct usage *usage)
{
	int err = interruption ? -EINTR : runner__rewind_input(runner);
	sigset_t signals, mask;
	u64 start;
	pid_t pid;

	if (err)
		return err;
	/* No measure may be 0, since ratios are taken. */
	*usage = (struct usage){ .of = { 1, 1, 1 } };
	sigemptyset(&signals);
	sigaddset(&signals, SIGCHLD);
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		sigaddset(&signals, endings[i]);
	sigprocmask(SIG_BLOCK, &signals, &mask);

	start = rdclock();
	pid = ftruncate(runner->errors, 0) ?: fork();
	if (!pid)
		runner__execute(runner, command, &mask);
	if (pid > 0) {
		setpgid(pid, pid);
		await(pid, &signals, usage);
		if (!interruption && !usage->status && !runner__await_orphans(runner, 0, usage))
			usage->status = CUT_OFF;
		usage->of[MEASURE_WALL] += rdclock() - start;
		end_group(pid, usage);
		if (!runner__await_orphans(runner, SIGTERM, usage))
			runner__await_orphans(runner, SIGKILL, usage);
	} else {
		pr_err("Cannot start the command: %m\n");
	}
	sigprocmask(SIG_SETMASK, &mask, NULL);
	return pid < 0 ? -ECHILD : interruption ? -EINTR : 0;
}

int runner__record(struct runner *runner, const struct command *command, bool heap,
		   const char *name, char path[PATH_MAX], struct usage *usage)
{
	/* With -N, no copies of binaries stay behind. */
	const char * const recorder[] = {
		"/proc/self/exe", "mem", "record", "-e", "timer", "-N", "--no-bpf-event",
		heap ? "--heap" : "--no-heap", "-o", path, "--",
	};
	size_t nr = 0;
	const char **line;
	int err;

	scnprintf(path, PATH_MAX, "%s/%s", runner->folder, name);
	while (command->argv[nr++])
		;
	line = calloc(ARRAY_SIZE(recorder) + nr, sizeof(*line));
	if (!line)
		return -ENOMEM;
	memcpy(mempcpy(line, recorder, sizeof(recorder)), command->argv, nr * sizeof(*line));
	err = runner__run(runner, &(struct command){ line, command->settings }, usage);
	free(line);
	return err;
}

bool runner__has_errors(const struct runner *runner)
{
	return lseek(runner->errors, 0, SEEK_END) > 0;
}

const char *usage__ending(const struct usage *usage)
{
	static char words[96];

	if (usage->status == CUT_OFF)
		return "left processes running, whose work was cut off and cannot be compared";
	if (WIFSTOPPED(usage->status))
		return "was stopped, as a program is that uses the terminal";
	if (WIFEXITED(usage->status))
		scnprintf(words, sizeof(words), "exited with status %d",
			  WEXITSTATUS(usage->status));
	else
		scnprintf(words, sizeof(words), "was killed by signal %d (%s)",
			  WTERMSIG(usage->status), strsignal(WTERMSIG(usage->status)));
	return words;
}

int runner__blame(struct runner *runner, const char *command, const struct usage *usage)
{
	off_t start = lseek(runner->errors, 0, SEEK_END) - ERROR_BYTES;
	char text[ERROR_BYTES + 1] = "", *rest = text, *line;

	if (pread(runner->errors, text, ERROR_BYTES, start > 0 ? start : 0) < 0)
		rest = NULL;
	while ((line = strsep(&rest, "\n"))) {
		if (*line)
			runner->say(line);
	}
	scnprintf(text, sizeof(text), "A run %s: %s", usage__ending(usage), command);
	runner->say(text);
	return -ECANCELED;
}
