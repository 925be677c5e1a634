/* The `truncate` and `sample` kernels, on their example runner with one edit each. */
#include <unistd.h>

#include "fixtures/kit/kit.h"
#include "tests/kit/support.h"

static const char *run_on(const char *kernel, const char *old, const char *replacement) {
    const char *kit = t_small_kit("--kernel", kernel);
    t_run_edited("examples/kit/truncate.c", kit, old, replacement);
    return kit;
}

/* Some finding must have this reason, in the case that is there for this mistake. */
static void expect_caught(const char *kit, const char *reason, const char *name) {
    const dc_process_result *run = t_decodecheck("check", kit, "--format", "json", "--no-diagnosis");
    t_expect_exit(run, 1);
    const cJSON *finding;
    bool found = false;
    cJSON_ArrayForEach(finding, cJSON_GetObjectItem(t_parse(run->out), "findings")) {
        found |= strcmp(t_text(finding, "reason"), reason) == 0 && strstr(t_text(finding, "request"), name);
    }
    cr_expect(found, "no %s in %s: %s", reason, name, run->out);
}

#define CAUGHT(test, kernel, old, wrong, reason, name)           \
    Test(kit_truncation, test) {                                 \
        expect_caught(run_on(kernel, old, wrong), reason, name); \
    }
#define MASK "logits[id] >= sorted[last] ? logits[id] : -INFINITY"
#define CALL "mask_row(row, c->vocab, settings, scratch);"
#define WEIGH "(total += weight_of(masked[id], best, settings))"

/* clang-format off */
CAUGHT(one_token_more, "truncate", "count = settings.top_k;", "count = settings.top_k + 1;", "top_k-keeps-too-many", "ties")
CAUGHT(a_tie_dropped, "truncate", ">= sorted[last]", "> sorted[last] || logits[id] == sorted[0]", "top_k-keeps-too-few", "ties")
CAUGHT(a_hundredth_more_mass, "truncate", "settings.top_p * total", "1.01f * settings.top_p * total", "top_p-keeps-too-many", "batch-")
CAUGHT(min_p_left_out, "truncate", "< settings.min_p", "< 0", "min_p-not-applied", "batch-")
CAUGHT(slots_past_256_left_out, "truncate", CALL, "if (slot < 256) " CALL, "top_p-keeps-too-many", "batch-257")
CAUGHT(padding_counted, "truncate", CALL, "mask_row(row, c->width, settings, scratch);", "kept-too-few", "batch-2/")
CAUGHT(the_last_id_cut, "truncate", MASK, "id + 1 < vocab && " MASK, "kept-out-of-order", "batch-1/")
CAUGHT(a_mask_undone, "truncate", MASK, "fmaxf(logits[id], -99) >= sorted[last] ? 0 : -INFINITY", "kept-unselectable", "batch-33")
CAUGHT(a_kept_logit_spoilt, "truncate", "? logits[id] :", "? NAN :", "kept-not-finite", "batch-1/")

CAUGHT(a_draw_before_the_mask, "sample", CALL, "", "cut-by-top_p", "batch-1/")
CAUGHT(a_draw_without_the_temperature, "sample", WEIGH, "(total += expf(masked[id] - best))", "tokens-by-rank", "untruncated")
CAUGHT(a_short_uniform, "sample", "uniform() *", "0.9 * uniform() *", "tokens-by-id", "untruncated")
CAUGHT(one_uniform_for_a_batch, "sample", "uniform() *", "fmod(0.618034 * draw, 1) *", "agreement", "alike")
/* clang-format on */

Test(kit_truncation, the_example_passes_with_every_slot_counted_and_no_gap) {
    const char *kit = run_on("truncate", "return 0;", "return 0;");
    cr_expect_eq(t_number(t_kit_verdict(kit, 0), "coverage.kept_sets"), 839);
    t_small_kit("--kernel", "sample", "--replace");
    cr_expect_neq(access(t_path("kit/truncate-ties"), F_OK), 0, "--replace must remove these cases too");
    t_run_edited("examples/kit/truncate.c", kit, "return 0;", "return 0;");
    const cJSON *verdict = t_kit_verdict(kit, 0);
    cr_expect_eq(cJSON_GetArraySize(cJSON_GetObjectItem(verdict, "gaps")), 0);
    cr_expect_gt(t_number(verdict, "distribution.tokens"), 12000);
}

Test(kit_truncation, another_order_of_stages_fails_and_the_hint_names_the_right_one) {
    const char *kit = run_on("truncate", "return 0;", "return 0;");
    const dc_process_result *run = t_decodecheck("check", kit, "--dialect", "llama.cpp");
    t_expect_exit(run, 1);
    t_expect_in(run->out, "would pass with --dialect splash, vllm, vllm@0.35\n");
}

Test(kit_truncation, a_default_kit_has_neither_and_a_seed_fixes_their_bytes) {
    dc_kit kit = dc_kit_default();
    dc_kit_shape shapes[DC_KIT_MAX_CASES];
    for (size_t i = dc_kit_shapes(&kit, shapes); i-- > 0;)
        cr_expect_not(dc_kernel_truncates(shapes[i].kernel));
    kit.kernels = 1u << DC_KERNEL_TRUNCATE | 1u << DC_KERNEL_SAMPLE;
    cr_expect_eq(t_kit_fingerprint(kit), 0xbbab7ee064b4a359u, "%#llx",
                 (unsigned long long)t_kit_fingerprint(kit));
}
