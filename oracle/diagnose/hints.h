/* Other dialects under which a failing trace passes, and shows as much as under its own. */
#ifndef DC_ORACLE_DIAGNOSE_HINTS_H
#define DC_ORACLE_DIAGNOSE_HINTS_H

#include "oracle/diagnose/fit.h"
#include "oracle/findings.h"

/* What the first reading notes. Zeroed is empty. */
typedef struct dc_hint_notes {
    /* For each preset, and last for the trace's dialect: a hash of the stages that it gives each sampled
     * request. */
    uint64_t samplers[DC_FIT_MOST_PRESETS + 1];
    bool rewrites; /* one of those requests has a penalty */
} dc_hint_notes;

void dc_hints_note(dc_hint_notes *notes, const dc_dialect *own, const dc_event *event);
/* Reads the trace again, and enters the hints in the findings. */
bool dc_hints_find(dc_findings *findings, dc_trace *trace, const dc_hint_notes *notes, dc_error *error);

#endif
