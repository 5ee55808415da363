/* Preloaded on Linux, it makes each sync take SYNC_MS longer.
 *
 * With SYNCED_FOLDER set, that folder is the disk as a power cut would leave it: when a sync ends,
 * it gets a copy of the file as it was when the sync began. */

#define _GNU_SOURCE
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Through the descriptor, since opening and closing the file would drop SQLite's locks on it. */
static void copy_file(int file, const char *path) {
    int copy = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    off_t offset = 0;
    while (sendfile(copy, file, &offset, INT_MAX) > 0) {}
    close(copy);
}

static int slow_sync(long call, int file) {
    const char *folder = getenv("SYNCED_FOLDER");
    char partial[PATH_MAX], whole[PATH_MAX];
    if (folder) {
        char link[32], path[PATH_MAX] = "/";
        snprintf(link, sizeof link, "/proc/self/fd/%d", file);
        readlink(link, path, sizeof path - 1);
        snprintf(whole, sizeof whole, "%s%s", folder, strrchr(path, '/'));
        snprintf(partial, sizeof partial, "%s/partial-%d", folder, gettid());
        copy_file(file, partial);
    }
    usleep(1000 * atoi(getenv("SYNC_MS")));
    if (folder) rename(partial, whole);
    return syscall(call, file);
}

int fsync(int file) { return slow_sync(SYS_fsync, file); }

int fdatasync(int file) { return slow_sync(SYS_fdatasync, file); }
