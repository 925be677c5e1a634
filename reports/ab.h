/* The result of `ab`. */
#ifndef DC_REPORTS_AB_H
#define DC_REPORTS_AB_H

#include <cjson/cJSON.h>

#include "reports/page.h"
#include "runners/ab/ab.h"

void dc_report_ab(dc_page *page, const dc_ab_result *result);
/* For dc_json_print. */
cJSON *dc_report_ab_json(const dc_ab_result *result);

#endif
