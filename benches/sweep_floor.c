// The system calls that a sweep of Tune trials cannot do without, and nothing else. It parses no byte.

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

// Lists each of the `trials`, since a run may lie below it, and reads its parameters and maybe the end of its log.
// Returns the number of trials for which every call gave some bytes.
int visit(const char **trials, int count, int reads_logs) {
    char bytes[32 << 10];
    int visited = 0;
    for (int index = 0; index < count; index++) {
        int folder = open(trials[index], O_RDONLY | O_DIRECTORY);
        int is_good = syscall(SYS_getdents64, folder, bytes, sizeof bytes) > 0;
        while (syscall(SYS_getdents64, folder, bytes, sizeof bytes) > 0) {}

        int parameters = openat(folder, "params.json", O_RDONLY);
        is_good &= pread(parameters, bytes, 4096, 0) > 0;
        close(parameters);

        if (reads_logs) {
            struct stat status;
            int log = openat(folder, "result.json", O_RDONLY);
            is_good &= fstat(log, &status) == 0 && pread(log, bytes, 2048, status.st_size - 2048) > 0;
            close(log);
        }
        close(folder);
        visited += is_good;
    }
    return visited;
}
