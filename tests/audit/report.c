/* The report of an audit. */
#include "runners/tools/audit/report.h"

#include "tests/harness/harness.h"

#include <stdlib.h>

/* The budget can end in the first survey, and the captured rows still give a verdict. */
Test(audit_report, a_verdict_is_printed_although_no_experiment_ended) {
    dc_audit audit = {.subject = "server", .capturing = true};
    audit.features[DC_FEATURE_CAPTURE].evidence = 1000;
    cr_assert_eq(dc_audit_verdict(&audit), DC_PASS);
    char *text = NULL;
    size_t size = 0;
    dc_page page = {.out = open_memstream(&text, &size), .markup = DC_TERMINAL};
    dc_report_audit(&page, &audit);
    fclose(page.out);
    t_expect_in(text, "PASS server");
    free(text);
    dc_audit_free(&audit);
}
