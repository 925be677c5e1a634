/* Cutting a failing trace down to the smallest fixture that shows its first finding. */
#ifndef DC_ORACLE_REDUCE_H
#define DC_ORACLE_REDUCE_H

#include <stdio.h>

#include "decodecheck/check.h"

/* `finding` is the first of `trace`, which is rewindable, and is not a `distribution` finding. */
bool dc_reduce(dc_trace *trace, const dc_finding *finding, FILE *out, dc_error *error);

#endif
