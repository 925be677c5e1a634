/* `record --live`: judges a serving engine as it runs.
 *
 *     engine ─ spools ─> merger (Python) ─ parts ─> judge ─> findings, kept traces, verdict
 *
 * The merger and the judge are processes of their own, and the engine waits for neither. */
#ifndef DC_RUNNERS_ADAPTERS_LIVE_LIVE_H
#define DC_RUNNERS_ADAPTERS_LIVE_LIVE_H

#include <stdio.h>

#include "decodecheck/check.h"
#include "runners/adapters/launch.h"

/* Returns when the program has ended, with the exit code of `check`. Everything is said on `report`. */
dc_verdict dc_record_live(const dc_record_options *options, FILE *report);

#endif
