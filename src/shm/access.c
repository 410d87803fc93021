/* SPDX-License-Identifier: MIT */
/* Makes the shared memory, and finds it again after an exec. */
#include "shm/access.h"

#include "base/proc.h"
#include "base/sys.h"
#include "base/text.h"
#include "shm/settings.h"
#include "shm/trusted.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define SUPERVISORS_LOCK 0

/* A higher number would make the kernel's table of descriptors, which fork copies, large. */
#define KEPT_NUMBER 1023

enum way {
	WAY_SEGMENT,
	WAY_PROC,
	WAY_KEPT
};

enum token_number {
	TOKEN_WAY,
	TOKEN_ID, /* of the segment or the descriptor */
	TOKEN_SUPERVISOR,
	TOKEN_COOKIE,
	TOKEN_SIZE, /* to map */
	TOKEN_THREAD,
	TOKEN_CONFINEMENT,
	TOKEN_TRUSTED,
	TOKEN_NUMBERS
};

long shm_open_supervisors(uint64_t pid, uint64_t descriptor)
{
	return sys(SYS_open, PROC_PATH("%/fd/%", pid, descriptor),
		   O_RDWR | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
}

static long lock_byte(int fd, int command, uint32_t byte, struct flock *lock)
{
	*lock = (struct flock){ .l_type = F_WRLCK, .l_start = byte, .l_len = 1 };
	return sys(SYS_fcntl, fd, command, lock);
}

bool shm_is_at(const struct shm *shm, int directory, const char *path)
{
	struct stat file = { 0 };

	return !sys(SYS_newfstatat, directory, path, &file, AT_EMPTY_PATH) &&
	       file.st_ino == shm->inode && (uint64_t)file.st_size == shm->size;
}

bool shm_is_reachable(const struct shm *shm, int kept)
{
	struct shmid_ds segment = { 0 };
	long user;

	if (kept)
		return shm_is_at(shm, kept, "");
	if (shm->descriptor)
		return shm_is_at(shm, AT_FDCWD,
				 PROC_PATH("%/fd/%", shm->supervisor, shm->descriptor));
	user = sys(SYS_geteuid);
	return !sys(SYS_shmctl, shm->segment, IPC_STAT, &segment) &&
	       segment.shm_segsz == shm->size && (!user || user == segment.shm_perm.uid);
}

/* Return: the descriptor, or a negated errno. */
static long make_memfd(uint64_t size)
{
	long first = sys(SYS_memfd_create, "pmukit", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	long fd = first < 0 ? first : sys(SYS_fcntl, first, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	struct rlimit limit;
	bool made = false;

	sys(SYS_close, first);
	if (fd >= 0 && sys_lift_file_limit(size, &limit)) {
		made = !sys(SYS_fchmod, fd, 0600) && !sys(SYS_ftruncate, fd, size) &&
		       !sys(SYS_fcntl, fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
		sys(SYS_setrlimit, RLIMIT_FSIZE, &limit);
	}
	if (!made)
		sys(SYS_close, fd);
	return made ? fd : -EFBIG;
}

/* Return: the address, with the way to it in @plan; or a negated errno. */
static long create_as_memfd(struct shm *plan)
{
	/* Even its own children cannot open the descriptors of a process that is not dumpable. */
	long fd = sys(SYS_prctl, PR_GET_DUMPABLE) == 1 ? make_memfd(plan->size) : -EACCES;
	long address = -ENOENT;
	struct stat file = { 0 };
	struct flock lock;

	if (fd < 0)
		return fd;
	sys(SYS_fstat, fd, &file);
	plan->inode = file.st_ino;
	plan->descriptor = (int)fd;
	if (shm_is_reachable(plan, SHM_NO_DESCRIPTOR) &&
	    !lock_byte((int)fd, F_SETLK, SUPERVISORS_LOCK, &lock))
		address = sys(SYS_mmap, 0, plan->supervisor_size, PROT_READ | PROT_WRITE,
			      MAP_SHARED, fd, 0);
	if (sys_failed(address)) {
		sys(SYS_close, fd);
		plan->descriptor = SHM_NO_DESCRIPTOR;
	}
	return address;
}

static void create_trusted(struct shm *shm)
{
	long fd = make_memfd(shm->size);
	struct stat file = { 0 };

	if (sys(SYS_fstat, fd, &file))
		return;
	shm->trusted_descriptor = (int)fd;
	shm->trusted_inode = file.st_ino;
}

static long create_as_segment(struct shm *plan)
{
	long segment = sys(SYS_shmget, IPC_PRIVATE, plan->size, SHM_NORESERVE | 0600), address;

	if (segment < 0)
		return segment;
	address = sys(SYS_shmat, segment, 0, 0);
	sys(SYS_shmctl, segment, IPC_RMID, NULL);
	plan->segment = (int)segment;
	return address;
}

struct shm *shm_create(uint32_t live_threads, bool has_rings, bool is_sparse, int *error)
{
	static struct shm plan;
	struct timespec now = { 0 };
	struct shm *shm;
	long address;

	shm_lay_out(&plan, live_threads, has_rings, is_sparse);
	plan.supervisor = (int)sys(SYS_getpid);
	plan.descriptor = SHM_NO_DESCRIPTOR;
	address = create_as_memfd(&plan);
	if (sys_failed(address) && !is_sparse)
		address = create_as_segment(&plan);
	if (sys_failed(address)) {
		*error = (int)-address;
		return NULL;
	}
	shm = (struct shm *)address;
	shm_lay_out(shm, live_threads, has_rings, is_sparse);
	sys(SYS_madvise, shm, shm->supervisor_size, MADV_DONTDUMP);
	sys(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
	shm->cookie = (uint64_t)now.tv_sec << 50 ^ (uint64_t)now.tv_nsec << 20 ^
		      (uint64_t)plan.supervisor;
	shm->supervisor = plan.supervisor;
	shm->descriptor = plan.descriptor;
	shm->inode = plan.inode;
	shm->segment = plan.segment;
	shm->pid_namespace = pid_namespace();
	if (shm->descriptor)
		create_trusted(shm);
	return shm;
}

void shm_destroy(struct shm *shm)
{
	if (shm->descriptor)
		sys(SYS_close, shm->descriptor);
	if (shm->trusted_descriptor)
		sys(SYS_close, shm->trusted_descriptor);
	sys(SYS_munmap, shm, shm->supervisor_size);
}

void shm_write_token(const struct shm *shm, struct shm_heritage heritage,
		     char token[ENGINE_TOKEN_SIZE])
{
	const int kept = heritage.kept;
	enum way way = kept ? WAY_KEPT : shm->descriptor ? WAY_PROC : WAY_SEGMENT;
	const int ids[] = {
		[WAY_SEGMENT] = shm->segment, [WAY_PROC] = shm->descriptor, [WAY_KEPT] = kept
	};
	const uint64_t numbers[TOKEN_NUMBERS] = {
		way,
		(uint64_t)ids[way],
		(uint64_t)shm->supervisor,
		shm->cookie,
		shm->runtime_size,
		heritage.thread,
		heritage.confinement,
		heritage.is_trusted,
	};

	text_write_list(token, ENGINE_TOKEN_SIZE, numbers, TOKEN_NUMBERS);
	shm_write_settings(shm, token);
}

static long attach_segment(uint64_t segment, uint64_t cookie)
{
	long address = sys(SYS_shmat, segment, ENGINE_CLIENT_ADDRESS, 0);

	if (sys_failed(address))
		address = sys(SYS_shmat, segment, 0, 0);
	if (sys_failed(address) || ((const struct shm *)address)->cookie == cookie)
		return address;
	sys(SYS_shmdt, address);
	return -ESTALE;
}

static long attach_memfd(long fd, const uint64_t numbers[TOKEN_NUMBERS])
{
	uint64_t cookie = 0;

	sys(SYS_pread64, fd, &cookie, sizeof(cookie), offsetof(struct shm, cookie));
	if (cookie != numbers[TOKEN_COOKIE])
		return -ESTALE;
	return sys(SYS_mmap, ENGINE_CLIENT_ADDRESS, numbers[TOKEN_SIZE], PROT_READ | PROT_WRITE,
		   MAP_SHARED, fd, 0);
}

struct shm *shm_attach(const char *token, struct shm_heritage *heritage)
{
	uint64_t numbers[TOKEN_NUMBERS];
	long address, fd;

	token = text_read_list(token, numbers, TOKEN_NUMBERS);
	if (!token)
		return NULL;
	switch (numbers[TOKEN_WAY]) {
	case WAY_KEPT:
		sys(SYS_fcntl, numbers[TOKEN_ID], F_SETFD, FD_CLOEXEC);
		address = attach_memfd((long)numbers[TOKEN_ID], numbers);
		break;
	case WAY_PROC:
		fd = shm_open_supervisors(numbers[TOKEN_SUPERVISOR], numbers[TOKEN_ID]);
		address = attach_memfd(fd, numbers);
		sys(SYS_close, fd);
		break;
	default:
		address = attach_segment(numbers[TOKEN_ID], numbers[TOKEN_COOKIE]);
	}
	if (sys_failed(address))
		return NULL;
	sys(SYS_madvise, address, numbers[TOKEN_SIZE], MADV_DONTDUMP);
	if (!shm_read_settings((struct shm *)address, token)) {
		sys(SYS_munmap, address, numbers[TOKEN_SIZE]);
		return NULL;
	}
	*heritage = (struct shm_heritage){
		.thread = (uint32_t)numbers[TOKEN_THREAD],
		.kept = numbers[TOKEN_WAY] == WAY_KEPT ? (int)numbers[TOKEN_ID] : SHM_NO_DESCRIPTOR,
		.confinement = (uint32_t)numbers[TOKEN_CONFINEMENT],
		.is_trusted = numbers[TOKEN_TRUSTED],
	};
	if (heritage->is_trusted)
		shm_map_trusted((struct shm *)address);
	return (struct shm *)address;
}

/* Closes @fd. Return: a copy with a number that the program is unlikely to reach. */
static int put_aside(long fd)
{
	struct rlimit limit = { 0 };
	long copy = -EMFILE;

	sys(SYS_getrlimit, RLIMIT_NOFILE, &limit);
	for (long lowest = (long)MIN(limit.rlim_cur, KEPT_NUMBER + 1) - 1;
	     copy == -EMFILE && lowest > STDERR_FILENO; lowest--)
		copy = sys(SYS_fcntl, fd, F_DUPFD_CLOEXEC, lowest);
	sys(SYS_close, fd);
	return copy < 0 ? SHM_NO_DESCRIPTOR : (int)copy;
}

int shm_keep(const struct shm *shm)
{
	if (!shm->descriptor || !shm_is_reachable(shm, SHM_NO_DESCRIPTOR))
		return SHM_NO_DESCRIPTOR;
	return put_aside(
		shm_open_supervisors((uint64_t)shm->supervisor, (uint64_t)shm->descriptor));
}

int shm_move_kept(struct shm *shm, struct process_record *process, int kept)
{
	process->locked_byte = 0; /* closing any descriptor of a file drops its locks */
	process->kept = kept = put_aside(kept);
	shm_introduce(shm, process, kept);
	return kept;
}

bool shm_is_anothers(int kept)
{
	struct stat file = { 0 };

	/* In a user namespace all unmapped users look alike, but only the owner may set the mode.
	 */
	return sys(SYS_fstat, kept, &file) || file.st_uid != sys(SYS_geteuid) ||
	       sys(SYS_fchmod, kept, 0600);
}

void shm_introduce(struct shm *shm, struct process_record *process, int kept)
{
	struct flock lock;
	uint32_t byte;

	if (!kept) {
		/* Only confinement leads to another namespace, but it hides /proc as well. */
		process->other_namespace =
			process->is_confined && pid_namespace() != shm->pid_namespace;
		return;
	}
	lock_byte(kept, F_GETLK, SUPERVISORS_LOCK, &lock);
	process->other_namespace = lock.l_pid != shm->supervisor;
	if (!process->other_namespace)
		return;
	byte = shm->nr_births++ % INT32_MAX + 1;
	if (!lock_byte(kept, F_SETLK, byte, &lock))
		process->locked_byte = byte;
}

int shm_pid_by_lock(int descriptor, const struct process_record *process)
{
	uint32_t byte = process->locked_byte;
	struct flock lock;

	if (!byte || !descriptor || lock_byte(descriptor, F_GETLK, byte, &lock) ||
	    byte != process->locked_byte)
		return -1;
	return lock.l_type == F_UNLCK ? 0 : lock.l_pid;
}

int shm_pid_of(const struct shm *shm, const struct process_record *process)
{
	int pid = process->pid;

	if (!process->other_namespace)
		return pid <= 0 ? -1 : sys(SYS_kill, pid, 0) == -ESRCH ? 0 : pid;
	return shm_is_at(shm, shm->descriptor, "") ? shm_pid_by_lock(shm->descriptor, process) : -1;
}

bool shm_supervisor_is_gone(const struct shm *shm, const struct process_record *self)
{
	struct flock lock;

	if (self->kept)
		return !lock_byte(self->kept, F_GETLK, SUPERVISORS_LOCK, &lock) &&
		       lock.l_type == F_UNLCK;
	return !self->other_namespace && sys(SYS_kill, shm->supervisor, 0) == -ESRCH;
}

struct shm *shm_copy(struct shm *shm, int kept, const struct thread_counters *own)
{
	const char *slots = (const char *)own;
	long copy = sys(SYS_mmap, 0, shm->size, PROT_READ | PROT_WRITE,
			MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	long start, end = 0;

	if (sys_failed(copy))
		return NULL;
	sys(SYS_madvise, copy, shm->size, MADV_NOHUGEPAGE);
	sys(SYS_madvise, copy, shm->size, MADV_DONTDUMP);
	while ((start = sys(SYS_lseek, kept, end, SEEK_DATA)) >= 0 &&
	       (end = sys(SYS_lseek, kept, start, SEEK_HOLE)) > start)
		__builtin_memcpy((char *)copy + start, (const char *)shm + start,
				 (size_t)(end - start));
	/* These are private, so the file may have holes there. */
	__builtin_memcpy((char *)copy, shm, SHM_HEAD_BYTES);
	__builtin_memcpy((char *)copy + (slots - (char *)shm), slots, COUNTERS_PRIVATE_BYTES);
	((struct shm *)copy)->closed = true;
	return (struct shm *)copy;
}

int shm_copy_sparse(const struct shm *shm, int kept)
{
	long copy = make_memfd(shm->size), start, end = 0;
	const bool closed = true;
	struct rlimit limit;
	bool whole = true;

	if (copy < 0)
		return SHM_NO_DESCRIPTOR;
	sys_lift_file_limit(shm->size, &limit);
	while (whole && (start = sys(SYS_lseek, kept, end, SEEK_DATA)) >= 0 &&
	       (end = sys(SYS_lseek, kept, start, SEEK_HOLE)) > start) {
		sys(SYS_lseek, copy, start, SEEK_SET);
		while (whole && start < end)
			whole = sys(SYS_sendfile, copy, kept, &start, end - start) > 0;
	}
	sys(SYS_pwrite64, copy, &closed, sizeof(closed), offsetof(struct shm, closed));
	sys(SYS_setrlimit, RLIMIT_FSIZE, &limit);
	if (!whole)
		sys(SYS_close, copy);
	return whole ? (int)copy : SHM_NO_DESCRIPTOR;
}

bool shm_adopt_sparse(struct shm *shm, int copy, const struct thread_record *self,
		      const struct counters_view *own)
{
	/* In the order of their addresses. */
	const struct {
		void *start;
		uint64_t size, private_bytes;
	} used[] = {
		{ shm, shm->runtime_size, SHM_HEAD_BYTES },
		{ shm_ring_of(shm, self), shm->pools[POOL_RINGS].stride, 0 },
		{ shm_misses_of(shm, self), shm->pools[POOL_MISSES].stride, 0 },
		{ own->counters, shm->pools[POOL_COUNTERS].stride, COUNTERS_PRIVATE_BYTES },
		{ own->table, shm->pools[POOL_TABLES].stride, 0 },
		{ (char *)shm + shm->size, 0, 0 },
	};
	uint64_t done = (uint64_t)shm;
	bool whole = true;

	for (size_t i = 0; whole && i < ARRAY_SIZE(used); i++) {
		const uint64_t start = (uint64_t)used[i].start,
			       shared = start + used[i].private_bytes;

		whole = (start == done || !sys(SYS_munmap, done, start - done)) &&
			(!used[i].size ||
			 !sys_failed(sys(SYS_mmap, shared, start + used[i].size - shared,
					 PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, copy,
					 shared - (uint64_t)shm)));
		sys(SYS_madvise, start, used[i].size, MADV_DONTDUMP);
		done = start + used[i].size;
	}
	sys(SYS_close, copy);
	return whole;
}
