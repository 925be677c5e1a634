/* Saved results: resuming, shards and their merge. */
#include <stdlib.h>

#include "tests/mutants/project.h"

#define CAMPAIGN "--patch", "faults", "--test", "sh check.sh", "--jobs", "1"

/* Each mutant notes its run outside the project. The third interrupts decodecheck while ../stop exists. */
static void add_campaign(void) {
    static const char *const FAULTS[] = {
        "echo FAIL a; echo ok b", "echo ok b; echo ok a",
        "[ ! -f $0/stop ] || { kill -TERM $(cat $0/stop); sleep 600; }; echo ok a; echo FAIL b"};
    in_project("mkdir -p faults");
    add_file("check.sh", "echo ok a; echo ok b\n");
    add_file("data.txt", "one\n");
    for (size_t i = 0; i < DC_COUNT(FAULTS); i++)
        add_file(t_format("faults/%zu.diff", i),
                 t_format("--- a/check.sh\n+++ b/check.sh\n@@ -1 +1 @@\n-echo ok a; echo ok b\n"
                          "+sh -c 'printf %zu >>$0/ran; %s' '%s'\n",
                          i, FAULTS[i], t_path(".")));
    setenv("XDG_CACHE_HOME", t_path("cache"), 1);
}

static const char *interrupt(void) {
    const char *script = "sh -c 'echo $$ >../stop; exec \"$@\" --timeout 500 >first.txt 2>first.err' - "
                         "\"$0\" mutate \"$@\"; :";
    t_run((dc_process_spec){.argv = T_ARGV("sh", "-c", script, t_built("decodecheck"), CAMPAIGN),
                            .cwd = t_path("project")});
    return in_project("rm ../stop; cat first.txt first.err");
}

Test(mutate_saved, an_interrupted_run_reports_what_it_has_and_resumes) {
    add_campaign();
    const char *first = interrupt();
    t_expect_in(first, "INCOMPLETE: 1 mutant not tried, 1 unexplained survivor\n");
    t_expect_in(first, "mutate: testing the baseline\n");
    t_expect_in(first, "mutate: 2/3 mutants, 1 survived\n");
    const dc_process_result *run = mutate(CAMPAIGN, "--timeout", "500");
    t_expect_exit(run, 1);
    t_expect_in(run->out, "3 mutants, 2 from saved results");
    t_expect_in(run->out, "\nK.  ");
    cr_expect_str_eq(t_read(t_path("ran")), "0122");
    cr_expect_str_empty(in_project("ls ../cache/decodecheck"));
}

Test(mutate_saved, results_of_other_files_or_commands_are_not_used) {
    add_campaign();
    mutate(CAMPAIGN, "--save", "saved");
    in_project("printf '{\"id\": \"torn' >>saved/1-of-1.jsonl");
    t_expect_in(mutate(CAMPAIGN, "--save", "saved")->out, "3 from saved results");
    add_file("data.txt", "two\n");
    t_expect_in(mutate(CAMPAIGN, "--save", "saved")->out, "so none was used");
    t_expect_in(mutate(CAMPAIGN, "--save", "saved", "--timeout", "99")->out, "so none was used");
    cr_expect_str_eq(t_read(t_path("ran")), "012012012");

    add_file("saved/1-of-1.jsonl", "my notes\n");
    t_expect_exit(mutate(CAMPAIGN, "--save", "saved"), 2);
    cr_expect_str_eq(in_project("cat saved/*"), "my notes\n");
}

Test(mutate_saved, shards_merge_into_the_verdict_of_one_run) {
    add_campaign();
    add_file("config.json",
             "{\"equivalent\": {\"1.diff\": \"order is free\"}, \"claims\": {\"b\": \"2.diff\"}}");
    t_expect_exit(mutate(CAMPAIGN, "--config", "config.json", "--shard", "1/2", "--save", "saved"), 0);
    const dc_process_result *run = mutate(CAMPAIGN, "--config", "config.json", "--merge", "saved");
    t_expect_exit(run, 2);
    t_expect_in(run->out, "INCOMPLETE: 1 mutant not tried\n");

    in_project("cp -R . ../elsewhere");
    t_expect_exit(mutate_in(t_path("elsewhere"), CAMPAIGN, "--config", "config.json", "--shard", "2/2",
                            "--save", "saved"),
                  0);
    run = mutate("--patch", "faults", "--config", "config.json", "--merge", "saved", "--merge",
                 "../elsewhere/saved/2-of-2.jsonl");
    t_expect_exit(run, 0);
    t_expect_in(run->out, "PASS: no unexplained survivor, and every arm kills; claims kept: 1");
    cr_expect_str_eq(t_read(t_path("ran")), "021");

    add_file("data.txt", "two\n");
    t_expect_in(mutate(CAMPAIGN, "--config", "config.json", "--merge", "saved")->err, "of other source");
    t_expect_in(mutate(CAMPAIGN, "--shard", "0/2")->err, "K from 1 to N");
    t_expect_in(mutate(CAMPAIGN, "--shard", "4/4")->out, "Nothing to do");
}
