/* What `run` prints. */
#ifndef DC_RUNNERS_SUBJECTS_ENGINE_RUN_REPORT_H
#define DC_RUNNERS_SUBJECTS_ENGINE_RUN_REPORT_H

#include <stdio.h>

#include "runners/subjects/engine/checked_run.h"

typedef struct dc_run_report {
    const dc_checked_run *checked;
    const char *model, *drafter; /* folders, or NULL */
    bool with_tokens;            /* text only: JSON always has them */
} dc_run_report;

/* The seed and the settings, which are known before the run. */
void dc_report_run_start(FILE *out, const dc_run_report *report);
void dc_report_run_text(FILE *out, const dc_run_report *report, const dc_checked_run_result *result);
/* The verdict object, with the run's own figures under "run". */
bool dc_report_run_json(FILE *out, const dc_run_report *report, const dc_checked_run_result *result);
bool dc_report_fault_list(FILE *out);

#endif
