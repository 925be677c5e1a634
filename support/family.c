#include "support/family.h"

#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "support/arena.h"
#include "support/clock.h"

typedef struct process {
    pid_t id, parent, group;
    size_t resident;
    uint64_t started;
    bool dead, member;
} process;

typedef struct census {
    process *processes;
    size_t count, capacity;
} census;

static void add(census *all, process found) {
    if (DC_RESERVE(all->processes, all->capacity, all->count + 1))
        all->processes[all->count++] = found;
}

#ifdef __APPLE__
#include <libproc.h>

static void list_processes(const dc_family *family, census *all) {
    const int room = proc_listallpids(NULL, 0) + 64;
    pid_t *ids = calloc((size_t)room, sizeof *ids);
    const int count = ids ? proc_listallpids(ids, room * (int)sizeof *ids) : 0;
    for (int i = 0; i < count; i++) {
        struct proc_taskallinfo info;
        if (proc_pidinfo(ids[i], PROC_PIDTASKALLINFO, 0, &info, sizeof info) == (int)sizeof info)
            add(all, (process){.id = ids[i],
                               .parent = (pid_t)info.pbsd.pbi_ppid,
                               .group = (pid_t)info.pbsd.pbi_pgid,
                               .resident = info.ptinfo.pti_resident_size,
                               .member = (pid_t)info.pbsd.pbi_pgid == family->leader});
    }
    free(ids);
}
#else
#include <dirent.h>
#include <fcntl.h>

/* Reads the start of /proc/ID/NAME, and puts a NUL behind it. */
static size_t read_proc(pid_t id, const char *name, char *text, size_t room) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%ld/%s", (long)id, name);
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t got = file < 0 ? 0 : read(file, text, room - 1);
    if (file >= 0)
        close(file);
    const size_t size = got > 0 ? (size_t)got : 0;
    text[size] = 0;
    return size;
}

static bool read_process(pid_t id, process *found) {
    enum { PARENT = 4, GROUP = 5, STARTED = 22, RESIDENT_PAGES = 24 }; /* fields as proc(5) numbers them */
    char text[1024];
    read_proc(id, "stat", text, sizeof text);
    char *at = strrchr(text, ')'); /* the name before it may hold anything */
    if (!at || strlen(at) < 4)
        return false;
    const char state = at[2];
    long long fields[RESIDENT_PAGES + 1];
    at += 3;
    for (int field = PARENT; field <= RESIDENT_PAGES; field++)
        fields[field] = strtoll(at, &at, 10);
    *found = (process){.id = id,
                       .parent = (pid_t)fields[PARENT],
                       .group = (pid_t)fields[GROUP],
                       .resident = (size_t)fields[RESIDENT_PAGES] * (size_t)sysconf(_SC_PAGESIZE),
                       .started = (uint64_t)fields[STARTED],
                       .dead = state == 'Z'};
    return true;
}

static bool has_mark(pid_t id, const char *mark) {
    char variables[1 << 16];
    const size_t size = read_proc(id, "environ", variables, sizeof variables);
    for (const char *at = variables; at < variables + size; at += strlen(at) + 1)
        if (strcmp(at, mark) == 0)
            return true;
    return false;
}

/* Only those that are no older than the leader. */
static void list_processes(const dc_family *family, census *all) {
    process leader, found;
    DIR *folder = read_process(family->leader, &leader) ? opendir("/proc") : NULL;
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
        if (id <= 0 || !read_process(id, &found) || found.started < leader.started)
            continue;
        found.member = id == leader.id || found.group == leader.id || has_mark(id, family->mark);
        add(all, found);
    }
    closedir(folder);
}
#endif

static census take_census(const dc_family *family) {
    census all = {0};
    list_processes(family, &all);
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t parent = 0; parent < all.count; parent++)
            for (size_t i = 0; all.processes[parent].member && i < all.count; i++)
                if (!all.processes[i].member && all.processes[i].parent == all.processes[parent].id)
                    grew = all.processes[i].member = true;
    }
    return all;
}

/* Our id is in the name, so that a mark survives beside that of a decodecheck further down. */
void dc_family_mark(dc_family *family) {
    snprintf(family->mark, sizeof family->mark, "DECODECHECK_PARENT_%ld=%p-%.0f", (long)getpid(),
             (void *)family, dc_now() * 1e9);
}

size_t dc_family_resident_bytes(const dc_family *family) {
    const census all = take_census(family);
    size_t bytes = 0;
    for (size_t i = 0; i < all.count; i++)
        bytes += all.processes[i].member ? all.processes[i].resident : 0;
    free(all.processes);
    return bytes;
}

size_t dc_family_signal(const dc_family *family, int number) {
    const census all = take_census(family);
    size_t living = 0;
    kill(-family->leader, number);
    for (size_t i = 0; i < all.count; i++) {
        const process *found = &all.processes[i];
        if (found->member && found->group != family->leader)
            kill(found->id, number);
        living += found->member && !found->dead;
    }
    free(all.processes);
    return living;
}
