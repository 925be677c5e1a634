/* The result of `seam`, and small rounds as text and as arms to paste. */
#ifndef DC_REPORTS_SEAM_H
#define DC_REPORTS_SEAM_H

#include <cjson/cJSON.h>
#include <stdio.h>

#include "mutants/campaign/arms.h"
#include "mutants/seam/seam_check.h"

/* `output` is what the library wrote to standard error; it is shown after a crash. For a function
 * `in_python`, the first failure comes with an arm. False without memory. */
bool dc_report_seam_text(FILE *out, const dc_seam_result *result, const char *output, bool in_python);
cJSON *dc_report_seam_json(const dc_seam_result *result);

/* The round and both answers, under the given labels, in lines that start with two spaces. */
void dc_report_witness(FILE *out, const dc_witness *witness, const char *want_label, const char *got_label);
/* Code, both C and C++, that calls dc_shim_decide on the round and expects `want`: a test of the framework,
 * or for any other a block for main(). `name` is an identifier. */
void dc_report_witness_arm(FILE *out, const dc_witness *witness, dc_framework framework, const char *name);
/* The same arm for a subject in Python, which calls the function as `accept`, or in Rust. False, with nothing
 * printed, if `path` is a source file of neither language. */
bool dc_report_witness_arm_for(FILE *out, const dc_witness *witness, const char *path, const char *name);

#endif
