/* The result of `compare`. */
#ifndef DC_REPORTS_COMPARE_H
#define DC_REPORTS_COMPARE_H

#include <cjson/cJSON.h>

#include "oracle/compare/compare.h"
#include "reports/page.h"

void dc_report_comparison(dc_page *page, const dc_comparison *comparison);
/* The worst few forks of one pair, each with its evidence. */
void dc_report_forks(dc_page *page, const dc_pair *pair);

/* For dc_json_print. */
cJSON *dc_report_comparison_json(const dc_comparison *comparison);
/* Adds the array "forks", with those of every pair. */
void dc_report_forks_json(cJSON *parent, const dc_comparison *comparison);

#endif
