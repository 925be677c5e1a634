/* No command writes over an input, and an old output goes only when the new one is finished. */
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/oracle/fixture.h"

#define RUN "run", "--fault", "drafts-not-counted"

static const char *checksum(const char *path) {
    return t_run((dc_process_spec){.argv = T_ARGV("cksum", path)})->out;
}

static void expect_spared(const char *input, const char *const *argv) {
    const char *before = checksum(input);
    const dc_process_result *run = t_run((dc_process_spec){.argv = argv});
    t_expect_exit(run, 2);
    t_expect_in(run->err, "another name");
    t_expect_text(checksum(input), before);
}

#define COMMAND(...) T_ARGV(t_built("decodecheck"), __VA_ARGS__)
#define SHELL(script, ...) T_ARGV("sh", "-c", script, t_built("decodecheck"), __VA_ARGS__)

static void expect_no_draft(void) {
    glob_t found;
    cr_expect_eq(glob(t_path("decodecheck-draft-*"), 0, NULL, &found), GLOB_NOMATCH);
    globfree(&found);
}

Test(outputs, reduce_spares_the_trace_and_its_rows_under_any_name) {
    const char *trace = t_path("run.jsonl"), *rows = t_path("run.jsonl.rows");
    t_expect_exit(t_decodecheck(RUN, "-o", trace), 1);
    cr_assert(symlink(rows, t_path("soft")) == 0 && link(rows, t_path("hard")) == 0);
    expect_spared(rows, COMMAND("reduce", trace, "-o", rows));
    expect_spared(rows, COMMAND("reduce", trace, "-o", t_path("soft")));
    expect_spared(rows, COMMAND("reduce", trace, "-o", t_path("hard")));
    expect_spared(trace, SHELL("cd \"$1\" && \"$0\" reduce - -o run.jsonl <run.jsonl", t_path("")));
}

Test(outputs, reduce_spares_row_files_behind_the_finding_and_behind_a_broken_line) {
#define WRONG LINES(VLLM(2, "", ""), PICK("[1,2]", "0"))
#define FROM_FILE STEP("'raw':{'file':'later.bin','offset':0,'dtype':'f32','shape':[1,2]},'tokens':[0]")
    const char *later = t_write("later.bin", "BBBBAAAA");
    expect_spared(later, COMMAND("reduce", t_write_json("a.jsonl", LINES(WRONG, FROM_FILE)), "-o", later));
    const char *broken = t_write_json("b.jsonl", LINES(WRONG, "{'type':7}\n", FROM_FILE));
    expect_spared(later, COMMAND("reduce", broken, "-o", later));
    for (int again = 0; again < 2; again++)
        t_expect_exit(t_decodecheck("reduce", broken, "-o", t_path("small.jsonl")), 0);
}

Test(outputs, the_rows_of_a_new_trace_spare_the_inputs_too) {
    const char *input = t_write("out.rows", "{}"), *config = t_write("config.json", "{}");
    expect_spared(input, COMMAND("run", input, "-o", t_path("out")));
    expect_spared(config, COMMAND("run", "--model", t_path(""), "-o", config));
    expect_spared(input, COMMAND("record", "-o", t_path("out"), "--client-log", input, "--", "true"));
}

Test(outputs, a_suite_spares_its_own_file) {
    t_write(".decodecheck-suite", "");
    const char *file = t_write_json("summary.txt", "{'command':['true']}");
    expect_spared(file, COMMAND("suite", file, "-o", t_path("")));
}

Test(outputs, a_failed_write_leaves_the_old_output) {
    const char *trace = t_path("run.jsonl"), *rows = t_path("run.jsonl.rows"),
               *small = t_write("small.jsonl", "old");
    t_expect_exit(t_decodecheck(RUN, "-o", trace), 1);
    const char *trace_sum = checksum(trace), *rows_sum = checksum(rows);
#define WITHOUT_ROOM(...) \
    t_run((dc_process_spec){.argv = SHELL("trap '' XFSZ; ulimit -f 0; exec \"$0\" \"$@\"", __VA_ARGS__)})
    t_expect_in(WITHOUT_ROOM("reduce", trace, "-o", small)->err, "is left as it was");
    t_expect_exit(WITHOUT_ROOM("run", "-o", trace), 2);
    t_expect_text(t_read(small), "old");
    t_expect_text(checksum(trace), trace_sum);
    t_expect_text(checksum(rows), rows_sum);
    expect_no_draft();
}

Test(outputs, a_finished_output_replaces_the_old_one_behind_its_link_and_keeps_its_mode) {
    const char *trace = t_path("run.jsonl"), *small = t_write("small.jsonl", "old");
    t_expect_exit(t_decodecheck("run", "-o", trace), 0);
    t_expect_exit(t_decodecheck(RUN, "-o", trace), 1);
    cr_assert(chmod(small, 0600) == 0 && symlink(small, t_path("link")) == 0);
    t_expect_exit(t_decodecheck("reduce", trace, "-o", t_path("link")), 0);
    t_expect_in(t_decodecheck("check", small)->out, "drafts-not-counted");
    struct stat status;
    cr_expect(stat(small, &status) == 0 && (status.st_mode & 0777) == 0600);
    cr_expect_str_eq(t_decodecheck("reduce", trace, "-o", "/dev/stdout")->out, t_read(small));
    expect_no_draft();
}
