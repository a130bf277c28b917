/* Makes the files below NETWORK_DISK behave as on NFS, for a Linux process that preloads this library.
 *
 * Each open, stat and read of one takes a millisecond. With NETWORK_DISK_CACHES set, the disk also reports itself as
 * NFS, and a stat gives what it gave before until the file is opened. Only calls through the C library are seen, which
 * leaves out the listing of folders.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

/* Tests read and reset these through ctypes. */
atomic_int opens, calls_with_gil, most_in_flight;
/* If a test sets this to n, the nth open from then on is slow, whatever its path. */
atomic_int slow_open;

enum { DESCRIPTORS = 4096, CACHED = 64, NFS = 0x6969 };
static atomic_int in_flight;
static atomic_bool is_on_disk[DESCRIPTORS];
static int (*holds_gil)(void);
static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    char *path;
    int is_valid;
    struct statx attributes;
} cache[CACHED];

__attribute__((constructor)) static void find_python(void) { holds_gil = dlsym(RTLD_DEFAULT, "PyGILState_Check"); }

static int is_below_disk(const char *path) {
    const char *disk = getenv("NETWORK_DISK");
    return disk && path && strncmp(path, disk, strlen(disk)) == 0;
}

static void round_trip(void) {
    int now = ++in_flight, most = most_in_flight;
    while (now > most && !atomic_compare_exchange_weak(&most_in_flight, &most, now)) {}
    calls_with_gil += holds_gil && holds_gil();
    usleep(1000);
    in_flight--;
}

/* The place of `path` in the cache, or -1 if it has none. */
static int place_of(const char *path) {
    if (!getenv("NETWORK_DISK_CACHES") || !is_below_disk(path)) return -1;
    pthread_mutex_lock(&cache_lock);
    int place = 0;
    while (place < CACHED && cache[place].path && strcmp(cache[place].path, path) != 0) place++;
    if (place < CACHED && !cache[place].path) cache[place].path = strdup(path);
    pthread_mutex_unlock(&cache_lock);
    return place < CACHED ? place : -1;
}

int open64(const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    int mode = va_arg(arguments, int), place = place_of(path);
    va_end(arguments);
    if (slow_open > 0 && --slow_open == 0) usleep(1000);
    if (is_below_disk(path)) opens++, round_trip();
    if (place >= 0) cache[place].is_valid = 0;
    int descriptor = syscall(SYS_openat, AT_FDCWD, path, flags, mode);
    if (descriptor >= 0 && descriptor < DESCRIPTORS) is_on_disk[descriptor] = is_below_disk(path);
    return descriptor;
}

ssize_t pread64(int descriptor, void *bytes, size_t len, off64_t offset) {
    if (descriptor >= 0 && descriptor < DESCRIPTORS && is_on_disk[descriptor]) round_trip();
    return syscall(SYS_pread64, descriptor, bytes, len, offset);
}

int statx(int folder, const char *path, int flags, unsigned mask, struct statx *attributes) {
    int place = place_of(path);
    if (place >= 0 && cache[place].is_valid) return *attributes = cache[place].attributes, 0;
    if (is_below_disk(path)) round_trip();
    int result = syscall(SYS_statx, folder, path, flags, mask, attributes);
    if (place >= 0 && result == 0) cache[place].attributes = *attributes, cache[place].is_valid = 1;
    return result;
}

int statfs(const char *path, struct statfs *mount) {
    int result = syscall(SYS_statfs, path, mount);
    if (result == 0 && getenv("NETWORK_DISK_CACHES") && is_below_disk(path)) mount->f_type = NFS;
    return result;
}
