/* `cases` and `check KIT` as a user meets them. */
#include <stdlib.h>
#include <unistd.h>

#include "support/files.h"
#include "tests/kit/support.h"

static const char *finished_argmax_kit(void) {
    const char *kit = t_small_kit("--kernel", "argmax");
    t_run_example(kit, NULL, NULL);
    return kit;
}

static void expect_error(const dc_process_result *run, const char *part) {
    t_expect_exit(run, 2);
    t_expect_in(run->err, part);
}

Test(kit_command, the_example_passes_the_whole_kit) {
    const char *kit = t_kit("--seed", "7", "--tile", "1000");
    t_run_example(kit, NULL, NULL);
    const cJSON *verdict = t_kit_verdict(kit, 0);
    double rows = 0;
    for (const cJSON *entry = t_at(t_parse(t_read(t_path("kit/kit.json"))), "cases")->child; entry;
         entry = entry->next) {
        rows += t_number(entry, "slots") * t_number(entry, "rows");
        cr_expect_eq(t_number(entry, "lanes"), t_number(entry, "slots"));
    }
    cr_expect_eq(t_number(verdict, "rows"), rows);
    cr_expect_eq(t_number(verdict, "unchecked"), 0);
}

Test(kit_command, the_manifest_describes_every_file) {
    t_small_kit("--dtype", "f16");
    const cJSON *manifest = t_parse(t_read(t_path("kit/kit.json")));
    const char *list = t_read(t_path("kit/cases.txt"));
    for (const cJSON *entry = t_at(manifest, "cases")->child; entry; entry = entry->next) {
        t_expect_in(list,
                    t_format("%s %s f16 %.0f %.0f %.0f %.0f\n", t_text(entry, "name"),
                             t_text(entry, "kernel"), t_number(entry, "vocab"), t_number(entry, "width"),
                             t_number(entry, "slots"), t_number(entry, "rows")));
        for (const cJSON *array = t_at(entry, "inputs")->child; array; array = array->next) {
            size_t bytes = strcmp(t_text(array, "dtype"), "f16") == 0 ? 2 : 4, size = 1;
            for (const cJSON *extent = t_at(array, "shape")->child; extent; extent = extent->next)
                bytes *= (size_t)extent->valuedouble;
            free(dc_file_read(t_path(t_format("kit/%s", t_text(array, "file"))), 1 << 24, &size, NULL));
            cr_expect_eq(size, bytes, "%s", t_text(array, "file"));
        }
    }
}

Test(kit_command, a_failure_names_its_cause) {
    const char *kit = t_small_kit("--kernel", "penalty");
    t_run_example(kit, "i < prefix", "i < 0 * prefix");
    const cJSON *verdict = t_kit_verdict(kit, 1);
    cr_expect_str_eq(t_text(verdict, "findings.0.causes.0"), "drafts-not-counted");
    cr_expect_eq(t_number(verdict, "findings.0.row"), 1);
}

Test(kit_command, a_failure_names_the_presets_that_would_pass) {
    const char *kit = t_small_kit("--kernel", "penalty", "--dialect", "llama.cpp");
    t_run_example(kit, NULL, NULL);
    cr_expect_str_eq(t_text(t_kit_verdict(kit, 1), "passing_presets.0"), "vllm");
}

Test(kit_command, a_kit_with_no_outputs_does_not_pass) {
    expect_error(t_decodecheck("check", t_small_kit("--kernel", "accept")), "accept-greedy-lanes-1");
}

Test(kit_command, one_skipped_case_does_not_pass_even_if_the_lists_drop_it) {
    const char *kit = finished_argmax_kit();
    t_kit_verdict(kit, 0);
    cr_assert(dc_folder_remove(t_path("kit/argmax-zeros"), NULL));
    t_write("kit/cases.txt", "");
    t_write_json("kit/kit.json",
                 "{'version':1,'options':{'kernels':['argmax'],'max_vocab':1003},'cases':[]}");
    expect_error(t_decodecheck("check", kit), "argmax-zeros");
}

Test(kit_command, a_stored_kit_is_asked_only_for_the_cases_of_its_version) {
    const char *kit = t_small_kit("--kernel", "accept-sampled");
    t_run_example(kit, NULL, NULL);
    cr_assert(dc_folder_remove(t_path("kit/accept-sampled-neighbours"), NULL));
    expect_error(t_decodecheck("check", kit), "accept-sampled-neighbours");
    t_write_json("kit/kit.json", "{'version':1,'options':{'kernels':['accept-sampled'],'max_vocab':1003}}");
    t_kit_verdict(kit, 0);
}

Test(kit_command, a_finding_outranks_a_skipped_case) {
    const char *kit = finished_argmax_kit();
    cr_assert_eq(unlink(t_path("kit/argmax-lanes-1/tokens.bin")), 0);
    t_write("kit/argmax-vocab-1/tokens.bin", "\xff\xff\xff\xff");
    t_expect_in(t_text(t_kit_verdict(kit, 1), "findings.0.request"), "argmax-vocab-1");
}

Test(kit_command, a_partial_kit_says_so) {
    const dc_process_result *run = t_decodecheck("check", finished_argmax_kit());
    t_expect_in(t_format("%s%s", run->out, run->err), "vocabularies above 1003");
}

Test(kit_command, an_output_of_the_wrong_size_is_an_error) {
    const char *kit = finished_argmax_kit();
    t_write("kit/argmax-lanes-1/tokens.bin", "8 bytes!");
    expect_error(t_decodecheck("check", kit), "tokens.bin: holds 8 bytes, but must hold 4");
}

Test(kit_command, a_changed_input_is_an_error) {
    const char *kit = finished_argmax_kit();
    t_write("kit/argmax-vocab-1/logits.bin", "abcd");
    expect_error(t_decodecheck("check", kit), "argmax-vocab-1/logits.bin");
}

Test(kit_command, a_bad_manifest_is_an_error) {
    static const char *const BAD[][2] = {{"[]", "must hold an object"},
                                         {"{'version':99,'options':{}}", "\"version\" must be 1 to"},
                                         {"{'version':1}", "options must be an object"},
                                         {"{'version':1,'options':{'sead':1}}", "sead"},
                                         {"{'version':1,'options':{'kernels':[]}}", "at least one"},
                                         {"{'version':1,'options':{'tile':151936}}", "tile"},
                                         {"{'version':1,'options':{'dtype':7}}", "dtype"}};
    cr_assert(dc_folder_make(t_path("kit"), NULL));
    expect_error(t_decodecheck("check", t_path("kit")), "not a kit");
    for (size_t i = 0; i < DC_COUNT(BAD); i++) {
        t_write_json("kit/kit.json", BAD[i][0]);
        expect_error(t_decodecheck("check", t_path("kit")), BAD[i][1]);
    }
}

Test(kit_command, bad_usage_writes_nothing) {
    expect_error(t_decodecheck("cases"), "name one folder");
    expect_error(t_decodecheck("cases", t_path("kit"), "--kernel", "softmax"), "unknown kernel");
    expect_error(t_decodecheck("cases", t_path("kit"), "--dialect", "none"), "none");
    cr_expect_neq(access(t_path("kit"), F_OK), 0);
}

Test(kit_command, a_folder_of_the_users_is_left_alone) {
    cr_assert(dc_folder_make(t_path("mine"), NULL));
    const char *list = t_write("mine/cases.txt", "mine");
    expect_error(t_decodecheck("cases", t_path("mine"), "--replace"), "name a new or empty folder");
    cr_expect_str_eq(t_read(list), "mine");
}

Test(kit_command, replacing_a_kit_removes_its_outputs_and_nothing_else) {
    const char *kit = finished_argmax_kit();
    const char *note = t_write("kit/argmax-ties/note.txt", "mine");
    expect_error(t_decodecheck("cases", kit), "--replace");
    t_kit_verdict(kit, 0);
    t_small_kit("--kernel", "argmax", "--replace");
    t_kit_verdict(kit, 2);
    cr_expect_str_eq(t_read(note), "mine");
}
