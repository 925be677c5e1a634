#include <stdio.h>

#include "tests/harness/harness.h"

#define HEADER "{'type':'trace','version':1,'vocab':4,'dialect':'vllm'}\n"
#define ROUNDS(last_row)                                                                                    \
    HEADER "{'type':'request','id':'<script>x</script>','prompt':[0],'params':{'max_tokens':3},'<hr>':1}\n" \
           "{'type':'step','request':'<script>x</script>','drafts':[1,2,3],'tokens':[1,0],"                 \
           "'raw':[[0,1,0,0],[1,0,0,0]]}\n"                                                                 \
           "{'type':'step','request':'<script>x</script>','drafts':[1],'tokens':[1,2],"                     \
           "'raw':[[0,1,0,0],[" last_row "]]}\n"

static const char *page_of(const char *trace, int status) {
    const dc_process_result *run = t_decodecheck("check", trace, "--format", "html");
    t_expect_exit(run, status);
    t_expect_in(run->out, "</html>");
    return run->out;
}

Test(html, draws_each_round_and_the_acceptance) {
    const char *page = page_of(t_write_json("t.jsonl", ROUNDS("0,0,1,0")), 0);
    t_expect_in(page, "<body>\n<article>\n<header class=\"pass\">\n<h1><b>PASS</b>");
    t_expect_in(page, "step 0: 1 of 3 accepted\"><i class=\"accepted\"></i><i class=\"rejected\"></i>"
                      "<i class=\"discarded\"></i></span>");
    t_expect_in(page, "<i class=\"accepted\"></i><i class=\"bonus late\"></i></span>");
    t_expect_in(page, "100.0% (2 of 2)");
    t_expect_in(page, "Gap: requests-unfinished");
    cr_expect_null(strstr(page, "class=\"wrong\""));
}

Test(html, marks_a_finding_on_its_row) {
    const char *page = page_of(t_write_json("t.jsonl", ROUNDS("0,0,0,1")), 1);
    t_expect_in(page, "<b>FAIL</b>");
    t_expect_in(page, "; FAIL pick\"><i class=\"accepted\"></i><i class=\"bonus late hit\"></i>");
}

Test(html, keeps_text_as_text_and_loads_nothing) {
    const char *page = page_of(t_write_json("<img src=x>.jsonl", ROUNDS("0,0,0,1")), 1);
    t_expect_in(page, "&lt;script&gt;x&lt;/script&gt;");
    t_expect_in(page, "&lt;img src=x&gt;.jsonl");
    t_expect_in(page, "&lt;hr&gt;");
    const char *const forbidden[] = {"<script", "<img", "<hr", "<link", "url(", "://"};
    for (size_t i = 0; i < DC_COUNT(forbidden); i++)
        cr_expect_null(strstr(page, forbidden[i]), "%s", forbidden[i]);
}

Test(html, an_error_is_a_page_too) {
    t_expect_in(page_of(t_write_json("t.jsonl", ROUNDS("0,0,1,0") "{'type':'st"), 2), "t.jsonl:5");
    t_expect_in(page_of(t_path("missing.jsonl"), 2), "<b>ERROR</b>");
    const dc_process_result *both = t_decodecheck("check", t_write_json("good.jsonl", ROUNDS("0,0,1,0")),
                                                  t_path("missing.jsonl"), "--format=html");
    t_expect_in(both->out, "<b>ERROR</b> 2 traces");
}

Test(html, a_late_finding_is_drawn_however_many_requests_pass) {
    FILE *file = fopen(t_write_json("t.jsonl", HEADER), "a");
    cr_assert_not_null(file);
    for (int id = 0; id < 500; id++)
        fprintf(file,
                "{\"type\":\"request\",\"id\":\"r%d\",\"prompt\":[0]}\n"
                "{\"type\":\"step\",\"request\":\"r%d\",\"tokens\":[%d],\"raw\":[1,0,0,0]}\n"
                "{\"type\":\"finish\",\"request\":\"r%d\"}\n",
                id, id, id == 499, id);
    fclose(file);
    const char *page = page_of(t_path("t.jsonl"), 1), *failing = strstr(page, "<b>r499</b>");
    cr_expect(failing && failing < strstr(page, "<b>r0</b>"), "failing requests come first");
    t_expect_in(page, "299 more requests with no finding");
}
