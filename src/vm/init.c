/* SPDX-License-Identifier: MIT */
/*
 * The guest's init. It runs the command, and sends its output, the files that it made and its exit
 * status to the host. Its own errors go to the console, whose last lines the host then shows.
 */
#include "qemu/channel.h"
#include "vm/guest.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SHORT_KALLSYMS	 GUEST_ROOT "/kallsyms"
#define OUTPUTS		 2
#define CPIO_ALIGNMENT	 4
#define OPEN_DIRECTORIES 16
#define STATUS_LOST	 125

static char buffer[CHANNEL_MAX_SIZE];
static char **command; /* the working directory, and then the words */
static bool lost;      /* some of its output, or a file, did not reach the host */

/* Return: 0 or an errno. */
static unsigned int send_to_host(enum channel channel, const void *data, size_t size)
{
	unsigned long result = CHANNEL_LEAF, number = channel;

	__asm__ volatile("cpuid"
			 : "+a"(result), "+c"(number), "+d"(size)
			 : "S"(data)
			 : "rbx", "memory");
	return (unsigned int)result;
}

static __attribute__((format(printf, 1, 2))) void tell_user(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(buffer, sizeof(buffer), format, arguments);
	va_end(arguments);
	send_to_host(CHANNEL_STDERR, buffer, strlen(buffer));
}

static bool exists(const char *path)
{
	return !access(path, F_OK);
}

/* Setting up */

/* Return: the file's strings, in an array that ends with NULL. */
static char **read_strings(const char *path)
{
	FILE *file = fopen(path, "re");
	char **strings = NULL;

	for (size_t count = 0, size = 0; file; count++) {
		strings = reallocarray(strings, count + 1, sizeof(*strings));
		if (!strings)
			break;
		strings[count] = NULL;
		if (getdelim(&strings[count], &size, '\0', file) < 0) {
			free(strings[count]);
			strings[count] = NULL;
			fclose(file);
			return strings;
		}
	}
	err(EXIT_FAILURE, "%s", path);
}

/* A kernel need not have any of them. */
static void mount_file_systems(void)
{
	mount("proc", "/proc", "proc", 0, NULL);
	mount("sysfs", "/sys", "sysfs", 0, NULL);
	mount("devtmpfs", "/dev", "devtmpfs", 0, NULL);
	mount("debugfs", "/sys/kernel/debug", "debugfs", 0, NULL);
	mount("tracefs", "/sys/kernel/tracing", "tracefs", 0, NULL);
}

/* Return: whether the link is new. Whatever came from the host stays. */
static bool offer_link(const char *target, const char *directory, const char *path)
{
	mkdir(directory, 0755);
	return !symlink(target, path);
}

static void install_tools(void)
{
	pid_t child = fork();

	if (!child) {
		execl(GUEST_BUSYBOX, "busybox", "--install", "-s", GUEST_TOOLS, NULL);
		err(EXIT_FAILURE, GUEST_BUSYBOX);
	}
	waitpid(child, NULL, 0);
	offer_link(GUEST_BUSYBOX, "/bin", "/bin/sh");
	offer_link(GUEST_BUSYBOX, "/usr/bin", "/usr/bin/env");
	offer_link("/proc/self/fd", "/dev", "/dev/fd");
	offer_link("/proc/self/fd/0", "/dev", "/dev/stdin");
	offer_link("/proc/self/fd/1", "/dev", "/dev/stdout");
	offer_link("/proc/self/fd/2", "/dev", "/dev/stderr");
}

/* Intel's uncore driver refuses with ENODEV a part that it does not know. */
static void load_module(void)
{
	int module = open(GUEST_MODULE, O_RDONLY | O_CLOEXEC);

	if (module < 0)
		return;
	if (syscall(SYS_finit_module, module, "", 0) && errno != ENODEV)
		tell_user("pmukit: cannot load the uncore driver: %s\n", strerror(errno));
	close(module);
}

/*
 * perf record reads all of the kernel's symbols several times, for a billion instructions. It needs
 * only those that say where the kernel starts, which come after the per-CPU ones.
 */
static void shorten_kallsyms(void)
{
	FILE *all = fopen("/proc/kallsyms", "re"), *few = fopen(SHORT_KALLSYMS, "we");
	char first[32] = "";

	while (all && few && fgets(buffer, sizeof(buffer), all)) {
		const size_t address_length = strcspn(buffer, " ");

		if (!first[0] && strstr(buffer, " T "))
			snprintf(first, sizeof(first), "%.*s", (int)address_length, buffer);
		if (first[0] && strncmp(buffer, first, address_length) != 0)
			break;
		if (first[0] && (strstr(buffer, " _text\n") || strstr(buffer, " _stext\n")))
			fputs(buffer, few);
	}
	if (few)
		fclose(few);
	if (all)
		fclose(all);
	mount(SHORT_KALLSYMS, "/proc/kallsyms", NULL, MS_BIND, NULL);
}

/* Running the command */

static pid_t start(char **argv, struct pollfd outputs[OUTPUTS])
{
	int out[2], error[2];
	sigset_t none;
	pid_t child;

	/* Given a pipe, perf record would write its data there. */
	if ((socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, out) && pipe2(out, O_CLOEXEC)) ||
	    pipe2(error, O_CLOEXEC) || (child = fork()) < 0)
		err(EXIT_FAILURE, "cannot start the command");
	if (!child) {
		dup2(open(exists(GUEST_INPUT) ? GUEST_INPUT : "/dev/null", O_RDONLY | O_CLOEXEC),
		     STDIN_FILENO);
		dup2(out[1], STDOUT_FILENO);
		dup2(exists(GUEST_ONE_OUTPUT) ? out[1] : error[1], STDERR_FILENO);
		sigemptyset(&none);
		sigprocmask(SIG_SETMASK, &none, NULL);
		setsid();
		execvp(argv[0], argv);
		fprintf(stderr, "pmukit: cannot run '%s' in the guest: %s\n", argv[0],
			strerror(errno));
		_exit(errno == ENOENT ? 127 : 126);
	}
	close(out[1]);
	close(error[1]);
	outputs[CHANNEL_STDOUT] = (struct pollfd){ .fd = out[0], .events = POLLIN };
	outputs[CHANNEL_STDERR] = (struct pollfd){ .fd = error[0], .events = POLLIN };
	return child;
}

/* If the host cannot take an output, it is closed, and the command gets SIGPIPE. */
static void pass_on(struct pollfd outputs[OUTPUTS])
{
	for (enum channel channel = 0; channel < OUTPUTS; channel++) {
		struct pollfd *output = &outputs[channel];
		ssize_t size;
		int reason;

		if (!output->revents)
			continue;
		size = read(output->fd, buffer, sizeof(buffer));
		reason = size > 0 ? (int)send_to_host(channel, buffer, (size_t)size) : EPIPE;
		if (reason && reason != EPIPE) {
			tell_user("pmukit: cannot write the command's output: %s\n",
				  strerror(reason));
			lost = true;
		}
		if (reason) {
			close(output->fd);
			output->fd = -1;
		}
	}
}

static void wake_up(int signal)
{
	(void)signal;
}

/* Return: its exit status, as a shell gives it. Whatever it left running is killed. */
static unsigned char run(char **argv)
{
	struct pollfd outputs[OUTPUTS];
	sigset_t blocked, unblocked;
	pid_t child, ended;
	int status;

	sigemptyset(&blocked);
	sigaddset(&blocked, SIGCHLD);
	sigprocmask(SIG_BLOCK, &blocked, &unblocked);
	signal(SIGCHLD, wake_up);
	child = start(argv, outputs);
	while ((ended = waitpid(-1, &status, WNOHANG)) != child)
		if (!ended && ppoll(outputs, OUTPUTS, NULL, &unblocked) > 0)
			pass_on(outputs);
	kill(-1, SIGKILL);
	while (poll(outputs, OUTPUTS, 0) > 0)
		pass_on(outputs);
	return (unsigned char)(WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
}

/* Sending files back, in cpio's "newc" format */

static struct timespec started;

static void send_archive_bytes(const void *data, size_t size)
{
	errno = (int)send_to_host(CHANNEL_FILES, data, size);
	if (errno)
		err(EXIT_FAILURE, "cannot send files to the host");
}

static void send_padding(size_t size)
{
	send_archive_bytes(memset(buffer, 0, CPIO_ALIGNMENT), -size % CPIO_ALIGNMENT);
}

static void send_header(const char *name, mode_t mode, size_t size)
{
	/* Inode, mode, owner, group, links, time, size, four device numbers, name size, checksum.
	 */
	int length = snprintf(buffer, sizeof(buffer),
			      "070701%08x%08x%08x%08x%08x%08x%08zx%032x%08zx%08x%s", 0, mode, 0, 0,
			      1, 0, size, 0, strlen(name) + 1, 0, name) +
		     1;

	send_archive_bytes(buffer, (size_t)length);
	send_padding((size_t)length);
}

static void send_contents(int file, const char *path, size_t size)
{
	for (size_t left = size; left;) {
		ssize_t got = read(file, buffer, left < sizeof(buffer) ? left : sizeof(buffer));

		if (got <= 0)
			err(EXIT_FAILURE, "%s", path);
		send_archive_bytes(buffer, (size_t)got);
		left -= (size_t)got;
	}
	send_padding(size);
}

static bool has_changed(const struct stat *file)
{
	return file->st_ctim.tv_sec != started.tv_sec ? file->st_ctim.tv_sec > started.tv_sec
						      : file->st_ctim.tv_nsec >= started.tv_nsec;
}

/* A name keeps its "./", so that none can be taken for the archive's trailer. */
static int send_if_changed(const char *path, const struct stat *file, int type, struct FTW *walk)
{
	const size_t size = S_ISREG(file->st_mode) ? (size_t)file->st_size : 0;
	int contents;

	if (type == FTW_D && walk->level == 1 && strcmp(path + 1, GUEST_ROOT) == 0)
		return FTW_SKIP_SUBTREE;
	if (!walk->level || !has_changed(file) ||
	    !(S_ISREG(file->st_mode) || S_ISDIR(file->st_mode)))
		return FTW_CONTINUE;
	contents = open(path, O_RDONLY | O_CLOEXEC);
	if (contents < 0 || size > UINT32_MAX) {
		tell_user("pmukit: cannot send '%s' back: %s\n", path + strlen("./"),
			  contents < 0 ? strerror(errno) : "it has 4 GiB or more");
		lost = true;
	} else {
		send_header(path, file->st_mode, size);
		send_contents(contents, path, size);
	}
	if (contents >= 0)
		close(contents);
	return FTW_CONTINUE;
}

/* A file that the command's words name, as in `-o ../perf.data`, is likely to be missed. */
static int tell_if_left_behind(const char *path, const struct stat *file, int type,
			       struct FTW *walk)
{
	if (type == FTW_D && (strcmp(path, GUEST_ROOT) == 0 || strcmp(path, command[0]) == 0))
		return FTW_SKIP_SUBTREE;
	if (!S_ISREG(file->st_mode) || !has_changed(file))
		return FTW_CONTINUE;
	for (char **word = command + 1; *word; word++)
		if (strstr(*word, path + walk->base - strlen("/"))) {
			tell_user("pmukit: '%s' is outside the working directory, so it does not "
				  "come back\n",
				  path);
			break;
		}
	return FTW_CONTINUE;
}

/* Files take their times from a clock that moves only with each tick, so let two go by. */
static void mark_the_start(void)
{
	struct timespec tick;

	clock_getres(CLOCK_REALTIME_COARSE, &tick);
	tick.tv_nsec *= 2;
	nanosleep(&tick, NULL);
	clock_gettime(CLOCK_REALTIME_COARSE, &started);
}

int main(void)
{
	const int walk = FTW_PHYS | FTW_MOUNT | FTW_ACTIONRETVAL;
	unsigned char status;

	if (getpid() != 1)
		errx(EXIT_FAILURE, "only the guest of pmukit vm runs this");
	mount_file_systems();
	install_tools();
	load_module();
	if (!exists(GUEST_ALL_KALLSYMS))
		shorten_kallsyms();
	command = read_strings(GUEST_COMMAND);
	environ = read_strings(GUEST_ENVIRONMENT);
	if (!command[0] || !command[1])
		errx(EXIT_FAILURE, "no command");
	if (chdir(command[0]))
		err(EXIT_FAILURE, "%s", command[0]);

	mark_the_start();
	status = run(command + 1);
	if (nftw(".", send_if_changed, OPEN_DIRECTORIES, walk))
		err(EXIT_FAILURE, "cannot list %s", command[0]);
	send_header("TRAILER!!!", 0, 0);
	nftw("/", tell_if_left_behind, OPEN_DIRECTORIES, walk);
	status = lost ? STATUS_LOST : status;
	send_to_host(CHANNEL_STATUS, &status, sizeof(status));
	return reboot(RB_AUTOBOOT);
}
