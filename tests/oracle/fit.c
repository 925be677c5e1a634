#include <stdlib.h>

#include "reports/fit.h"
#include "tests/oracle/fixture.h"

#define PENALTIES "'repetition_penalty':2,'frequency_penalty':1,'presence_penalty':0.25"

static const cJSON *fit_of(const char *text) {
    static dc_fit fit;
    dc_error error;
    dc_trace *trace = dc_trace_open(t_write_json("trace.jsonl", text), NULL, &error);
    cr_assert(trace && dc_fit_dialects(trace, &fit, &error), "%s", error.message);
    dc_trace_close(trace);
    FILE *out = fopen(t_path("fit.json"), "w");
    cr_assert(dc_report_fit_json(out, &fit));
    fclose(out);
    return t_parse(t_read(t_path("fit.json")));
}

static const char *printed(const cJSON *json, const char *path) {
    char *text = cJSON_PrintUnformatted(t_at(json, path));
    const char *copy = t_format("%s", text ? text : "nothing");
    free(text);
    return copy;
}

Test(oracle_fit, an_engine_that_no_preset_fits_gets_a_dialect_that_does) {
    /* Counts read the prompt and come first; a tie goes to the highest id; there is no bonus token. */
    const cJSON *fit = fit_of(LINES(VLLM(3, "0", PENALTIES),
                                    STEP("'raw':[8,9,9],'penalized':[3.375,9,9],'drafts':[2],'tokens':[2]")));
    t_expect_text(printed(fit, "presets"), "[]");
    t_expect_text(printed(fit, "fields.counts_read"), "[\"all\"]");
    t_expect_text(printed(fit, "fields.order"), "[\"additive-first\"]");
    t_expect_text(printed(fit, "fields.ties"), "[\"any\"]");
    t_expect_text(printed(fit, "fields.bonus"), "[false]");
    t_expect_text(printed(fit, "fields.saturate"), "[false,true]");
    t_expect_text(printed(fit, "dialect.flush_to_zero"), "false");
    t_expect_text(printed(fit, "dialect.pick_from"), "\"logits\"");
    t_expect_text(printed(fit, "fits"), "true");
}

Test(oracle_fit, the_last_bit_tells_the_divisions_apart) {
    const cJSON *fit = fit_of(LINES(VLLM(2, "0", "'repetition_penalty':3"),
                                    STEP("'raw':[5,9],'penalized':[1.6666666,9],'tokens':[1]")));
    t_expect_text(printed(fit, "fields.division"), "[\"divide\"]");
    t_expect_text(printed(fit, "dialect.division"), "[\"divide\"]");
    t_expect_text(printed(fit, "presets.0"), "\"vllm\"");
}

Test(oracle_fit, a_sampled_token_tells_the_order_of_the_stages) {
    const cJSON *fit = fit_of(
        LINES(VLLM(3, "", "'temperature':0.5,'top_p':0.6"), STEP(SAME("[-0.7,-1.2,-1.6]") ",'tokens':[1]")));
    cr_expect_eq(cJSON_GetArraySize(t_at(fit, "fields.sampler_order")), 12);
    t_expect_text(printed(fit, "dialect.sampler_order"), "[\"top_k\",\"top_p\",\"temperature\",\"min_p\"]");
}

Test(oracle_fit, a_wrong_logit_fits_nothing_and_a_wrong_anchor_fits_anything) {
    t_expect_text(
        printed(fit_of(LINES(VLLM(2, "0", PENALTIES), STEP("'raw':[8,9],'penalized':[7,9],'tokens':[1]"))),
                "fits"),
        "false");
    const cJSON *fit = fit_of(LINES(VLLM(2, "0", ""), STEP(SAME("[8,9]") ",'anchor':1,'tokens':[1]")));
    t_expect_text(printed(fit, "fits"), "true");
    t_expect_text(printed(fit, "failed_checks"), "[\"anchor\"]");
}

Test(oracle_fit, division_ulps_is_proposed_only_if_no_exact_division_fits) {
#define THIRD_OF_FIVE(got) \
    LINES(VLLM(2, "0", "'repetition_penalty':3"), STEP("'raw':[5,9],'penalized':[" got ",9],'tokens':[1]"))
    t_expect_text(printed(fit_of(THIRD_OF_FIVE("1.6666664")), "dialect.division_ulps"), "2");
    t_expect_text(printed(fit_of(THIRD_OF_FIVE("1.6666666")), "dialect.division_ulps"), "0");
    t_expect_text(printed(fit_of(THIRD_OF_FIVE("1.666665")), "fits"), "false");
}
