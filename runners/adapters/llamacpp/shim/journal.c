/* Writing this process's journal. The file is made at the first call into libllama, so that a shell or
 * any other program that inherits the preload leaves none. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runners/adapters/llamacpp/shim/shim.h"

static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int file = -1;
static _Atomic bool on;
static _Thread_local unsigned depth; /* of calls into libllama */

static bool write_all(const void *bytes, size_t size) {
    for (const char *at = bytes; size > 0;) {
        const ssize_t written = write(file, at, size);
        if (written < 0 && errno == EINTR)
            continue;
        if (written <= 0)
            return false;
        at += written;
        size -= (size_t)written;
    }
    return true;
}

/* A forked copy would interleave its records with its parent's. */
static void stop_in_child(void) {
    on = false;
}

static void open_journal(void) {
    const char *folder = getenv(DC_JOURNAL_VARIABLE);
    if (!folder)
        return;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%010ld-XXXXXX", folder, (long)getpid());
    file = mkostemp(path, O_CLOEXEC);
    dc_journal_head head = {.magic = DC_JOURNAL_MAGIC};
    describe_library(&head);
    on = file >= 0 && write_all(&head, sizeof head);
    if (!on)
        fprintf(stderr, "decodecheck: cannot record in %s: %s\n", folder, strerror(errno));
    if (head.missing[0])
        on = false;
    pthread_atfork(NULL, NULL, stop_in_child);
}

bool watch_begin(void) {
    if (depth++ > 0)
        return false;
    pthread_once(&once, open_journal);
    return on;
}

void watch_end(const bool *watched) {
    (void)watched;
    depth--;
}

void journal_fail(int number) {
    if (!on)
        return;
    on = false;
    const int32_t failure = number ? number : EIO;
    fprintf(stderr, "decodecheck: recording stopped: %s\n", strerror(failure));
    /* An empty journal is refused too. */
    if (pwrite(file, &failure, sizeof failure, offsetof(dc_journal_head, failure)) < 0 && ftruncate(file, 0))
        perror("decodecheck: cannot mark the recording as incomplete");
}

void journal_write(dc_record_kind kind, const void *sampler, const part *parts, size_t count) {
    static const char padding[DC_JOURNAL_ALIGN];
    dc_record record = {.kind = kind, .sampler = (uintptr_t)sampler};
    for (size_t i = 0; i < count; i++)
        record.size += (uint32_t)parts[i].size;
    pthread_mutex_lock(&lock);
    bool ok = on && write_all(&record, sizeof record);
    for (size_t i = 0; ok && i < count; i++)
        ok = write_all(parts[i].bytes, parts[i].size);
    if (!ok || !write_all(padding, -record.size % DC_JOURNAL_ALIGN))
        journal_fail(errno);
    pthread_mutex_unlock(&lock);
}
