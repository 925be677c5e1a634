#include "reports/junit.h"

#include "reports/escape.h"

static void put_attribute(FILE *out, const char *name, const char *value) {
    fprintf(out, " %s=\"", name);
    dc_put_text(out, DC_XML, value);
    fputc('"', out);
}

static void put_case(FILE *out, const char *suite, const dc_junit_case *test) {
    fputs("    <testcase", out);
    put_attribute(out, "classname", suite);
    put_attribute(out, "name", test->name);
    fprintf(out, " time=\"%.3f\">\n", test->seconds);
    const bool passed = test->verdict == DC_PASS;
    if (!passed || test->summary || test->detail) {
        const char *tag = passed ? "system-out" : test->verdict == DC_FAIL ? "failure" : "error";
        fprintf(out, "      <%s", tag);
        if (!passed)
            put_attribute(out, "message", test->summary ? test->summary : tag);
        fputc('>', out);
        if (test->summary && (passed || !test->detail))
            dc_put_lines(out, DC_XML, "", test->summary);
        if (test->detail)
            dc_put_lines(out, DC_XML, "", test->detail);
        fprintf(out, "</%s>\n", tag);
    }
    fputs("    </testcase>\n", out);
}

static void put_gap(FILE *out, const char *suite, const char *name, const dc_gap *gap) {
    fputs("    <testcase", out);
    put_attribute(out, "classname", suite);
    fputs(" name=\"", out);
    dc_put_text(out, DC_XML, name);
    fprintf(out, ": gap %s\" time=\"0.000\">\n      <skipped", gap->reason);
    put_attribute(out, "message", gap->message);
    fputs("/>\n    </testcase>\n", out);
}

void dc_report_junit(FILE *out, const char *suite, const dc_junit_case *cases, size_t count) {
    size_t failures = 0, errors = 0, skipped = 0;
    double seconds = 0;
    for (size_t i = 0; i < count; i++) {
        failures += cases[i].verdict == DC_FAIL;
        errors += cases[i].verdict == DC_ERROR;
        skipped += cases[i].gap_count;
        seconds += cases[i].seconds;
    }
    char totals[160];
    snprintf(totals, sizeof totals, " tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" time=\"%.3f\"",
             count + skipped, failures, errors, seconds);
    fprintf(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites%s>\n  <testsuite", totals);
    put_attribute(out, "name", suite);
    fprintf(out, "%s skipped=\"%zu\">\n", totals, skipped);
    for (size_t i = 0; i < count; i++) {
        put_case(out, suite, &cases[i]);
        for (size_t gap = 0; gap < cases[i].gap_count; gap++)
            put_gap(out, suite, cases[i].name, &cases[i].gaps[gap]);
    }
    fputs("  </testsuite>\n</testsuites>\n", out);
}
