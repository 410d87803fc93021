/* SPDX-License-Identifier: MIT */
/* The archive that a guest sends back: nothing beside the working directory may change. */
#include "fuzz/fuzz.h"

#include "vm/libarchive.h"
#include "vm/returned.h"

#include <fcntl.h>
#include <ftw.h>
#include <sys/mman.h>

static int remove_one(const char *path, const struct stat *file, int type, struct FTW *walk)
{
	(void)file, (void)type, (void)walk;
	return remove(path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static int archive, home;
	char scratch[] = "/tmp/pmukit-fuzz-XXXXXX";
	struct error error = { 0 };
	struct stat kept;

	if (!archive) {
		CHECK(libarchive_load(&error));
		archive = memfd_create("archive", 0);
		home = open(".", O_PATH);
	}
	fill_file(archive, data, size);
	lseek(archive, 0, SEEK_SET);
	CHECK(mkdtemp(scratch) && !chdir(scratch) && !close(creat("kept", 0600)));
	CHECK(!mkdir("work", 0700) && !chdir("work"));
	CHECK(!symlink("..", "up") && !symlink("../kept", "link"));

	if (returned_unpack(archive, &(struct initramfs){ 0 }, &error))
		count_accepted();
	else
		CHECK(error_is_set(&error));

	CHECK(!chdir(scratch) && !nftw("work", remove_one, 8, FTW_DEPTH | FTW_PHYS));
	CHECK(!lstat("kept", &kept) && !kept.st_size && kept.st_mode == (S_IFREG | 0600));
	CHECK(!unlink("kept") && !fchdir(home) && !rmdir(scratch));
	return 0;
}
