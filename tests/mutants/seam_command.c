/* `decodecheck seam`, on a sound shim and on each fault of tests/mutants/subjects/shim.c. */
#include <sys/stat.h>

#include "tests/harness/harness.h"

static const char *shim(const char *flag) {
    const char *library = t_path("shim.so");
    t_expect_exit(t_run((dc_process_spec){.argv = T_ARGV("cc", "-shared", "-fPIC", "-Iinclude", flag,
                                                         "tests/mutants/subjects/shim.c", "-o", library)}),
                  0);
    return library;
}

static const cJSON *verdict_on(const char *fault, int status) {
    const dc_process_result *run =
        t_decodecheck("seam", shim(t_format("-DFAULT=%s", fault)), "--format", "json");
    t_expect_exit(run, status);
    return t_parse(run->out);
}

Test(seam_command, a_sound_shim_passes_and_every_boundary_is_probed) {
    const cJSON *verdict = verdict_on("NONE", 0);
    for (const cJSON *part = t_at(verdict, "parts")->child; part; part = part->next)
        cr_expect_gt(t_number(part, "rounds"), 100, "%s", part->string);
    /* Rows of q and p for each shape: 2^3 + 3^3 + 5^3 + 15^3, then 2^5 + 3^5 + 6^5, then 3^7. */
    cr_expect_eq(t_number(verdict, "distribution.tables"), 3535 + 8051 + 2187);
}

Test(seam_command, a_loop_that_goes_on_fails_on_the_smallest_round_with_two_drafts) {
    const dc_process_result *run = t_decodecheck("seam", shim("-DFAULT=NO_STOP"));
    t_expect_exit(run, 1);
    t_expect_in(run->out, "k = 2 and 2 tokens:\n  drafts    [0, 0]\n  q         [1, 0] [1, 0]\n  p         "
                          "[0, 1] [1, 0] [1, 0]\n");
    t_expect_in(run->out, "  want      [1]\n  got       [0, 0]\n");
}

Test(seam_command, the_tally_sees_a_correction_drawn_from_p) {
    /* q = [1, 0], p = [1/2, 1/2]: id 0 comes when accepted, and again in half of the corrections. */
    const cJSON *tally = t_at(verdict_on("CORRECTION_FROM_P", 1), "distribution.smallest");
    cr_expect_eq(t_number(tally, "counts.0"), 3 * t_number(tally, "counts.1"));
    cr_expect_eq(t_number(tally, "p.0.0"), 0.5);
}

Test(seam_command, a_fault_on_one_boundary_shows_only_there) {
    const cJSON *tie = verdict_on("TIE_ACCEPTED", 1), *zero = verdict_on("ZERO_Q_ACCEPTED", 1);
    cr_expect(t_number(tie, "parts.tie.wrong") > 0 && t_number(tie, "parts.zero-q.wrong") == 0);
    cr_expect(t_number(zero, "parts.zero-q.wrong") > 0 && t_number(zero, "parts.tie.wrong") == 0);
    cr_expect(t_number(tie, "parts.grid.wrong") == 0 && t_number(tie, "distribution.wrong") == 0);
}

Test(seam_command, an_overrun_a_crash_and_a_hang_are_findings_with_a_round) {
    cr_expect(cJSON_IsTrue(t_at(verdict_on("OVERRUN", 1), "parts.grid.smallest.got.overran")));
    const cJSON *crash = t_at(verdict_on("CRASH", 1), "parts.grid.smallest");
    t_expect_in(t_text(crash, "failure"), "signal 6");
    cr_expect_eq(cJSON_GetArraySize(t_at(crash, "p.0")), 3);
    const dc_process_result *hang = t_decodecheck("seam", shim("-DFAULT=HANG"), "--timeout", "1");
    t_expect_exit(hang, 1);
    t_expect_in(hang->out, "did not return within 1 s");
}

Test(seam_command, a_library_that_cannot_be_used_exits_2) {
    const dc_process_result *run = t_decodecheck("seam", shim("-Ddc_shim_decide=other"));
    t_expect_exit(run, 2);
    t_expect_in(run->err, "does not export dc_shim_decide");
    t_expect_exit(t_decodecheck("seam", t_write("text.so", "no library")), 2);
    t_expect_exit(t_decodecheck("seam"), 2);
}

Test(seam_command, a_python_without_the_package_says_what_to_do) {
    t_write("python", "#!/bin/sh\nexec python3 -I -S \"$@\"\n");
    cr_assert_eq(chmod(t_path("python"), S_IRWXU), 0);
    const dc_process_result *run =
        t_run((dc_process_spec){.argv = T_ARGV(t_built("decodecheck"), "seam", "a.py:accept"),
                                .env = T_ARGV(t_format("PYTHON=%s", t_path("python")))});
    t_expect_exit(run, 2);
    t_expect_in(run->err, "lacks the package decodecheck");
}

Test(seam_command, under_any_rule_a_sound_shim_passes_and_a_lossy_one_does_not) {
    const dc_process_result *sound = t_decodecheck("seam", shim("-DFAULT=NONE"), "--rule", "any");
    t_expect_exit(sound, 0);
    t_expect_in(sound->out, "rounds follow p");
    const dc_process_result *lossy = t_decodecheck("seam", shim("-DFAULT=NO_STOP"), "--rule", "any");
    t_expect_exit(lossy, 1);
    t_expect_in(lossy->out, "FAIL: the function is not lossless");
}
