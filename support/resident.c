#include "support/resident.h"

#ifdef __APPLE__
#include <libproc.h>

size_t dc_group_resident_bytes(pid_t group) {
    pid_t members[1024];
    const int count = proc_listpgrppids(group, members, sizeof members);
    size_t bytes = 0;
    for (int i = 0; i < count; i++) {
        struct proc_taskinfo task;
        if (proc_pidinfo(members[i], PROC_PIDTASKINFO, 0, &task, sizeof task) == (int)sizeof task)
            bytes += task.pti_resident_size;
    }
    return bytes;
}
#else
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static size_t resident_pages(long process) {
    char path[64], text[128];
    snprintf(path, sizeof path, "/proc/%ld/statm", process);
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    const ssize_t size = read(file, text, sizeof text - 1);
    close(file);
    text[size > 0 ? size : 0] = 0;
    const char *second_field = strchr(text, ' ');
    return second_field ? strtoul(second_field, NULL, 10) : 0;
}

size_t dc_group_resident_bytes(pid_t group) {
    DIR *processes = opendir("/proc");
    if (!processes)
        return 0;
    size_t pages = 0;
    for (const struct dirent *entry; (entry = readdir(processes));) {
        const long process = strtol(entry->d_name, NULL, 10);
        if (process > 0 && getpgid((pid_t)process) == group)
            pages += resident_pages(process);
    }
    closedir(processes);
    return pages * (size_t)sysconf(_SC_PAGESIZE);
}
#endif
