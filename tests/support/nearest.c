#include "support/nearest.h"
#include "tests/harness/harness.h"

static const char *message_for(const char *word) {
    dc_error error;
    cr_assert_not(dc_fail_unknown(&error, "key", word, T_ARGV("timeout", "max_tokens", "top_k", "top_p")));
    return t_format("%s", error.message);
}

Test(nearest, suggests_the_closest_name) {
    cr_expect_str_eq(message_for("timeuot"), "unknown key \"timeuot\"; did you mean \"timeout\"?");
    t_expect_in(message_for("MAX-TOKENS"), "mean \"max_tokens\"");
    t_expect_in(message_for("topp"), "mean \"top_p\"");
    t_expect_in(message_for("timeout_in_seconds"), "mean \"timeout\"");
}

Test(nearest, lists_the_names_when_none_is_close) {
    cr_expect_str_eq(message_for("x"), "unknown key \"x\"; known: timeout, max_tokens, top_k, top_p");
    t_expect_in(message_for(""), "known:");
    t_expect_in(message_for(t_format("%5000d", 1)), "known:");
}

Test(harness, reads_back_a_scratch_file) {
    const char *path = t_write_json("a/b.json", "{'list':[1,{'key':'text'}]}");
    const cJSON *json = t_parse(t_run((dc_process_spec){.argv = T_ARGV("cat", path)})->out);
    cr_expect_eq(t_number(json, "list.0"), 1);
    cr_expect_str_eq(t_text(json, "list.1.key"), "text");
    cr_expect_null(t_at(json, "list.key"));
}
