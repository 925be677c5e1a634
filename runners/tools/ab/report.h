/* The result of `ab`. */
#ifndef DC_RUNNERS_TOOLS_AB_REPORT_H
#define DC_RUNNERS_TOOLS_AB_REPORT_H

#include <cjson/cJSON.h>

#include "reports/page.h"
#include "runners/tools/ab/ab.h"

void dc_report_ab(dc_page *page, const dc_ab_result *result);
/* For dc_json_print. */
cJSON *dc_report_ab_json(const dc_ab_result *result);

#endif
