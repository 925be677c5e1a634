/* Which presets, and which values of each dialect field, fit a trace. */
#ifndef DC_ORACLE_DIAGNOSE_FIT_H
#define DC_ORACLE_DIAGNOSE_FIT_H

#include "oracle/diagnose/trials.h"
#include "reference/fields.h"

enum { DC_FIT_MOST_PRESETS = 32, DC_FIT_MOST_VALUES = 24 };

typedef struct dc_field_fit {
    const char *name; /* its key in a dialect object */
    size_t count;
    dc_trial values[DC_FIT_MOST_VALUES]; /* a dialect with each value, and whether that value fits */
} dc_field_fit;

typedef struct dc_fit {
    dc_trial presets[DC_FIT_MOST_PRESETS]; /* in the order of dc_dialect_preset_name */
    size_t preset_count;
    dc_trial proposal; /* the defaults wherever they fit; `fits` is false if no dialect does */
    dc_field_fit fields[DC_FIELD_COUNT];
    size_t field_count;     /* 0 if no dialect fits */
    unsigned failed_anyway; /* the checks that fail whatever the dialect */
    uint64_t rows;
} dc_fit;

/* The trace must be rewindable; its own dialect plays no part. False if it is malformed or holds no decision.
 */
bool dc_fit_dialects(dc_trace *trace, dc_fit *fit, dc_error *error);

#endif
