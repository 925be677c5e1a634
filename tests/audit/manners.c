/* `audit` as a client and as a command, on the test server. Its verdicts are tested by matrix.py. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/harness/harness.h"

#define SERVER "--", t_built("tests/audit/server"), "{port}"
#define t_audit(...) t_decodecheck("audit", "-o", t_path("out"), __VA_ARGS__)

Test(audit_manners, a_broken_server_is_a_clear_error_and_keeps_what_was_found) {
    static const char *const CASES[][2] = {
        {"redirect=70", "never followed"},    {"bad-json=70", "not a JSON object"},
        {"cut-body=70", "was cut off"},       {"cut-stream=70", "the stream was cut off"},
        {"endless=70", "does not end"},       {"dies=70", "no answer from"},
        {"long-wait=70", "a wait of 86400 s"}};
    for (size_t i = 0; i < DC_COUNT(CASES); i++) {
        const dc_process_result *run = t_audit("--format", "json", SERVER, CASES[i][0]);
        t_expect_exit(run, 2);
        t_expect_in(run->err, CASES[i][1]);
        cr_expect_str_eq(t_text(t_parse(run->out), "features.0.result"), "held", "%s", CASES[i][0]);
    }
    const dc_process_result *run = t_audit("--format", "json", SERVER, "wrong-usage", "dies=70");
    t_expect_exit(run, 1);
    cr_expect_str_eq(t_text(t_parse(run->out), "findings.0.feature"), "usage");
    t_expect_in(t_text(t_parse(run->out), "error"), "no answer from");
}

Test(audit_manners, a_hang_or_a_drip_ends_at_the_timeout) {
    t_expect_in(t_audit("--timeout", "0.5", SERVER, "hangs=2")->err, "the server hangs");
    t_expect_in(t_audit("--timeout", "0.5", SERVER, "drips=2")->err, "the server hangs");
}

Test(audit_manners, it_waits_as_long_as_it_is_told_to) {
    t_expect_exit(t_audit("--requests", "90", SERVER, "busy=5"), 0);
}

Test(audit_manners, budgets_hold_and_leave_gaps) {
    const dc_process_result *run = t_audit("--format", "json", "--requests", "80", "--strict", SERVER);
    t_expect_exit(run, 2);
    const cJSON *json = t_parse(run->out);
    cr_expect_str_eq(t_text(json, "verdict"), "pass");
    cr_expect_leq(t_number(json, "requests"), 80);
    t_expect_in(t_text(json, "gaps.0.message"), "the budget of requests ran out");
    run = t_audit("--format", "json", "--tokens", "30", SERVER);
    t_expect_exit(run, 2);
    cr_expect_leq(t_number(t_parse(run->out), "tokens"), 30);
    t_expect_in(run->err, "nothing could be shown");
}

Test(audit_manners, the_key_is_sent_past_no_proxy_and_written_nowhere) {
    const char *const *argv = T_ARGV(t_built("decodecheck"), "audit", "-o", t_path("out"), "--format", "json",
                                     "--requests", "90", SERVER, "wants-key", "wrong-usage", "sk-right-key");
    const char *proxy = "all_proxy=no-such-scheme://";
    const dc_process_result *run = t_run((dc_process_spec){
        .argv = argv, .env = T_ARGV("OPENAI_API_KEY=sk-right-key", proxy, "no_proxy", "NO_PROXY")});
    t_expect_exit(run, 1);
    cr_expect_null(strstr(run->out, "sk-right"));
    t_expect_exit(t_run((dc_process_spec){.argv = T_ARGV("grep", "-r", "sk-right", t_path("out"))}), 1);
    run = t_run((dc_process_spec){.argv = argv, .env = T_ARGV("OPENAI_API_KEY=sk-wrong-key")});
    t_expect_exit(run, 2);
    t_expect_in(run->err,
                "does not accept the key in $OPENAI_API_KEY (HTTP 401: bad key: Bearer ************)");
}

Test(audit_manners, an_interrupt_ends_the_server) {
    const char *script = t_format("echo $$ >'%s'; exec '%s' \"$0\" interrupts=3", t_path("pid"),
                                  t_built("tests/audit/server"));
    const dc_process_spec spec = {.argv = T_ARGV("sh", "-c", "\"$@\"; echo status $?", "sh",
                                                 t_built("decodecheck"), "audit", "--", "sh", "-c", script,
                                                 "{port}")};
    t_expect_in(t_run(spec)->out, "status 130");
    cr_expect_neq(kill(atoi(t_read(t_path("pid"))), 0), 0);
}

Test(audit_manners, a_server_that_does_not_start_is_quoted) {
    const dc_process_result *run = t_audit("--", "sh", "-c", "echo no such model; exit 1", "{port}");
    t_expect_exit(run, 2);
    t_expect_in(run->err, "auditing it from outside");
    t_expect_in(run->err, "ended before it answered: no such model");
    t_expect_in(t_audit("--", "sh")->err, "needs {port}");
    t_expect_in(t_audit("--url", "file:///dev/null")->err, "must start with http");
}

Test(audit_manners, the_output_of_a_server_that_broke_is_kept_without_the_key) {
    const char *script =
        t_format("echo \"the cause, and $OPENAI_API_KEY\"; echo more; exec '%s' \"$0\" dies=9",
                 t_built("tests/audit/server"));
    const dc_process_result *run = t_run(
        (dc_process_spec){.argv = T_ARGV(t_built("decodecheck"), "audit", "--", "sh", "-c", script, "{port}"),
                          .cwd = t_path(""),
                          .env = T_ARGV("OPENAI_API_KEY=sk-right-key")});
    t_expect_exit(run, 2);
    t_expect_in(run->err, "the server's output is in decodecheck-audit-1/server.log");
    t_expect_in(t_read(t_path("decodecheck-audit-1/server.log")), "the cause, and ************\nmore\n");
}

Test(audit_manners, the_script_shows_the_fault_and_a_servers_text_stays_text) {
    const dc_process_result *run =
        t_audit("--format", "html", "--requests", "200", SERVER, "hostile-text", "past-max-tokens");
    t_expect_exit(run, 1);
    t_expect_in(run->out, "&lt;script&gt;");
    cr_expect(!strstr(run->out, "<script") && !strchr(run->out, '\x1b'));
    cr_expect_null(strchr(t_read(t_path("out/max_tokens-past-max-tokens.md")), '\x1b'));
    /* Given port 0, the server prints the one that it got. */
    const char *shown =
        "\"$1\" 0 past-max-tokens | { read -r port pid; sh \"$2\" http://127.0.0.1:$port; kill $pid; }";
    run = t_run((dc_process_spec){.argv = T_ARGV("sh", "-c", shown, "sh", t_built("tests/audit/server"),
                                                 t_path("out/max_tokens-past-max-tokens.sh"))});
    t_expect_in(run->out, "reply 1:\n{\"choices\":");
    cr_expect_null(strstr(run->out, "injected"));
}

Test(audit_manners, chat_alone_is_offered_where_completions_ignore_the_bias) {
    const dc_process_result *run = t_audit("--requests", "90", SERVER, "bias-only-in-chat");
    t_expect_exit(run, 1);
    t_expect_in(run->err, "--chat-only may show more");
    run = t_audit("--format", "json", "--requests", "90", "--chat-only", SERVER, "bias-only-in-chat");
    t_expect_exit(run, 0);
    cr_expect_str_eq(t_text(t_parse(run->out), "features.1.name"), "logit_bias");
    cr_expect_str_eq(t_text(t_parse(run->out), "features.1.result"), "held");
    t_expect_in(t_audit("--chat-only", SERVER, "no-chat")->err,
                "/v1/chat/completions: the server refuses it (HTTP 404: no such path)");
}

Test(audit_manners, a_window_that_changed_no_pick_is_not_denied) {
    const cJSON *json = t_parse(t_audit("--format", "json", "--seed", "2", SERVER, "window=100")->out);
    cr_expect_str_eq(t_text(json, "conventions.penalty window"), "none of fewer than 99 tokens");
}

Test(audit_manners, junit_skips_what_is_not_shown) {
    const dc_process_result *run = t_audit("--format", "junit", "--requests", "90", SERVER, "wrong-usage");
    t_expect_exit(run, 1);
    t_expect_in(run->out, "<failure message=\"wrong-completion_tokens\">");
    t_expect_in(run->out, "gap past 64 requests");
}

Test(audit_manners, its_rows_are_an_ordinary_trace) {
    t_expect_exit(t_audit("--requests", "120", SERVER, "prompt-counts", "window=16"), 0);
    t_expect_exit(t_decodecheck("check", t_path("out/logprobs.jsonl")), 0);
    t_expect_exit(t_audit("--requests", "120", SERVER, "one-behind"), 1);
    t_expect_in(t_decodecheck("check", t_path("out/logprobs.jsonl"))->out, "FAIL pick");
}
