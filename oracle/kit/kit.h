/* Judging a kernel kit. Each case becomes the events of a few requests, and the checker judges those. */
#ifndef DC_ORACLE_KIT_KIT_H
#define DC_ORACLE_KIT_KIT_H

#include "fixtures/kit/kit.h"
#include "oracle/findings.h"

/* dc_check_file for a kit's folder. */
dc_result *dc_check_kit(const char *folder, const dc_dialect *dialect, const dc_check_options *options);

/* Adds to `findings` the findings and the coverage of one case, as far as they are its kernel's doing.
 * `output` has the shape that dc_kit_output_of names. False if the case could not be judged. */
bool dc_kit_judge_case(const dc_kit *kit, const dc_kit_case *made, const void *output, dc_findings *findings,
                       dc_error *error);

typedef struct dc_kit_events {
    dc_event *events;
    size_t count;
    size_t repeats; /* slots left out, since an earlier one has their inputs and their output */
    dc_arena arena;
} dc_kit_events;

/* One request for each slot. The events point into `made` and `output`. False only without memory. */
bool dc_kit_events_of(const dc_kit *kit, const dc_kit_case *made, const void *output, dc_kit_events *events);

/* The same as dc_kit_judge_case does for the others, for a kernel that truncates: `part` is the checker's
 * result on `told`. */
void dc_kit_take_truncation(const dc_kit *kit, const dc_kit_case *made, const void *output,
                            const dc_kit_events *told, const dc_result *part, dc_findings *findings);

#endif
