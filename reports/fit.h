/* The result of `dialect`. Each returns false only without memory. */
#ifndef DC_REPORTS_FIT_H
#define DC_REPORTS_FIT_H

#include <stdio.h>

#include "oracle/diagnose/fit.h"

bool dc_report_fit_text(FILE *out, const dc_fit *fit);
bool dc_report_fit_json(FILE *out, const dc_fit *fit);

#endif
