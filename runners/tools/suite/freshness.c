/* Whether a command wrote the trace that is found after it. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <time.h>

#include "runners/tools/suite/cell.h"
#include "support/files.h"

#ifdef __APPLE__
#define st_mtim st_mtimespec
#endif

/* The coarsest file times in use, FAT's. Another file system's times may lag ours by this much. */
static const double COARSEST_TICK = 2;

/* How much later `a` was written than `b`, in seconds. */
static double lead(const struct stat *a, const struct stat *b) {
    return (double)(a->st_mtim.tv_sec - b->st_mtim.tv_sec) +
           (double)(a->st_mtim.tv_nsec - b->st_mtim.tv_nsec) * 1e-9;
}

/* A folder stands for its newest entry. */
static bool newest(const char *path, struct stat *status) {
    if (stat(path, status) != 0)
        return false;
    DIR *folder = S_ISDIR(status->st_mode) ? opendir(path) : NULL;
    if (!folder)
        return true;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        struct stat inner;
        if (entry->d_name[0] != '.' && fstatat(dirfd(folder), entry->d_name, &inner, 0) == 0 &&
            lead(&inner, status) > 0)
            *status = inner;
    }
    closedir(folder);
    return true;
}

bool dc_trace_stamp_take(const char *trace, const char *clock_file, dc_trace_stamp *stamp, dc_error *error) {
    enum { PAUSE_NANOSECONDS = 5000000, MAX_PAUSES = 500 };
    stamp->existed = newest(trace, &stamp->trace);
    if (stat(clock_file, &stamp->clock) != 0 && !dc_file_write(clock_file, "", 0, error))
        return false;
    /* Wait for the clock to pass an earlier trace's time, or a rewrite within one tick would look like none.
     */
    for (int pauses = 0; pauses < MAX_PAUSES; pauses++) {
        if (utimensat(AT_FDCWD, clock_file, NULL, 0) != 0 || stat(clock_file, &stamp->clock) != 0)
            return dc_fail(error, "%s: %s", clock_file, strerror(errno));
        const bool in_whole_seconds = stamp->existed && stamp->trace.st_mtim.tv_nsec == 0;
        if (!stamp->existed || lead(&stamp->clock, &stamp->trace) > (in_whole_seconds ? COARSEST_TICK : 0))
            break;
        nanosleep(&(struct timespec){.tv_nsec = PAUSE_NANOSECONDS}, NULL);
    }
    return true;
}

dc_freshness dc_trace_freshness(const char *trace, const dc_trace_stamp *stamp) {
    struct stat now;
    if (!newest(trace, &now))
        return DC_TRACE_MISSING;
    const bool untouched = stamp->existed && lead(&now, &stamp->trace) == 0;
    /* An old file that was moved, linked or copied into place with its time. */
    const bool old = lead(&stamp->clock, &now) > (now.st_dev == stamp->clock.st_dev ? 0 : COARSEST_TICK);
    return untouched || old ? DC_TRACE_STALE : DC_TRACE_FRESH;
}
