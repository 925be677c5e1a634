#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "runners/tools/doctor/exam.h"
#include "support/files.h"

static void examine_room(dc_exam *exam) {
    const dc_doctor_plan *plan = exam->plan;
    struct stat status;
    struct statvfs volume;
    errno = ENOTDIR;
    if (stat(plan->folder, &status) != 0 || !S_ISDIR(status.st_mode) ||
        access(plan->folder, W_OK | X_OK) != 0 || statvfs(plan->folder, &volume) != 0) {
        dc_exam_note(exam, "traces", DC_BROKEN,
                     "name a folder that exists and that you can write to with --folder", "%s: %s",
                     plan->folder, strerror(errno));
        return;
    }
    const double bytes = (double)volume.f_bavail * (double)volume.f_frsize;
    char rows[80] = "";
    if (exam->vocab) /* a raw and a penalized row of f32 */
        snprintf(rows, sizeof rows, ", or %.0f rows of this model",
                 bytes / (2.0 * sizeof(float) * (double)exam->vocab));
    if (bytes >= plan->gigabytes * 1e9)
        dc_exam_ok(exam, "traces", "%s has %.1f GB free%s", plan->folder, bytes / 1e9, rows);
    else
        dc_exam_note(exam, "traces", DC_BROKEN,
                     "free some space, or write traces elsewhere and name that with --folder",
                     "%s has %.1f GB free%s, and %g GB are wanted", plan->folder, bytes / 1e9, rows,
                     plan->gigabytes);
}

void dc_exam_disk(dc_exam *exam) {
    examine_room(exam);
    dc_error error;
    char *scratch = dc_folder_temporary(&error);
    const bool needed = exam->plan->wanted[DC_PART_MUTATE] || exam->plan->wanted[DC_PART_LLAMACPP];
    if (scratch)
        rmdir(scratch);
    else
        dc_exam_note(exam, "scratch", needed ? DC_BROKEN : DC_DOUBTFUL,
                     "set TMPDIR to a folder that you can write to", "%s", error.message);
    free(scratch);
}
