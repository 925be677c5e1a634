/* The command's own way to check a file, which takes a signal handler. */
#ifndef DC_ORACLE_CHECK_TRACE_H
#define DC_ORACLE_CHECK_TRACE_H

#include <signal.h>

#include "decodecheck/check.h"
#include "support/crew.h"

typedef struct dc_in_place {
    dc_crew *crew;               /* shares the pass over each large row; may be NULL */
    volatile sig_atomic_t *lost; /* as in dc_trace_map_rows. If it is set afterwards, the result is void */
} dc_in_place;

/* dc_check_file, with the same result, but on mapped rows. */
dc_result *dc_check_mapped_file(const char *path, const dc_dialect *dialect, const dc_check_options *options,
                                dc_in_place mapping);

#endif
