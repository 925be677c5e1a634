#include "tests/oracle/fixture.h"

const char *t_join(const char *const *parts) {
    return *parts ? t_format("%s%s", *parts, t_join(parts + 1)) : "";
}

const dc_result *t_judge(const char *trace) {
    static dc_result *result;
    dc_result_free(result);
    result = dc_check_file(t_write_json("trace.jsonl", trace), NULL, NULL);
    cr_assert_not_null(result);
    return result;
}

const char *t_summary(const dc_result *result) {
    const char *text = result->finding_count ? "" : dc_verdict_name(result->verdict);
    for (size_t i = 0; i < result->finding_count; i++) {
        const dc_finding *finding = &result->findings[i];
        text = t_format("%s%s%s", text, i ? ", " : "", dc_check_name(finding->check));
        cr_expect(finding->row >= 0 || finding->token == -1, "a finding without a row names no token");
        if (finding->step >= 0)
            text = t_format("%s %d", text, (int)finding->step);
        if (finding->row >= 0)
            text = t_format("%s/%d/%d", text, (int)finding->row, (int)finding->token);
    }
    return text;
}

const char *t_causes(const dc_result *result) {
    cr_assert_gt(result->finding_count, 0, "%s", result->error ? result->error : "the trace passes");
    const char *text = "";
    for (size_t i = 0; dc_cause_name(i); i++)
        if (result->findings[0].causes >> i & 1)
            text = t_format("%s%s%s", text, *text ? " " : "", dc_cause_name(i));
    return text;
}

const char *t_first_message(const dc_result *result) {
    return result->finding_count ? result->findings[0].message : result->error ? result->error : "";
}
