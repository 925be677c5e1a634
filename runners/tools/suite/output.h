/* The folder that a suite's results go to. */
#ifndef DC_RUNNERS_TOOLS_SUITE_OUTPUT_H
#define DC_RUNNERS_TOOLS_SUITE_OUTPUT_H

#include "runners/tools/suite/suite.h"

typedef struct dc_suite_output {
    dc_arena arena;
    const char *folder; /* as given */
    const char *marker, *summary, *junit;
    const char *run_folder; /* absolute, and new with every run */
} dc_suite_output;

/* Works out the paths and touches nothing. Free `arena` afterwards, also after a failure. */
bool dc_suite_output_name(const char *folder, dc_suite_output *output, dc_error *error);
/* Removes an earlier run's reports, so that they cannot be taken for this run's. Leaves others' folders
 * alone. */
void dc_suite_output_clear(const dc_suite_output *output);
/* Makes the folder. Refuses one with a report that no suite wrote. */
bool dc_suite_output_claim(const dc_suite_output *output, dc_error *error);
bool dc_suite_output_write(const dc_suite_output *output, const dc_suite *suite, dc_error *error);

#endif
