/* Looking for a temperature or truncation under which the tokens of a `distribution` finding are right. */
#ifndef DC_ORACLE_DIAGNOSE_SETTINGS_FIT_H
#define DC_ORACLE_DIAGNOSE_SETTINGS_FIT_H

#include "decodecheck/trace.h"
#include "oracle/findings.h"

/* Reads the start of the trace again, at a cost that does not grow with its length. If one changed setting
 * explains its tokens, the finding gets a line that says so. False if the reading fails. */
bool dc_name_fitting_setting(dc_findings *findings, dc_trace *trace, size_t event_count, dc_error *error);

#endif
