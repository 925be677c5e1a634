/* The example runner with one edit each: mistakes that the kit must catch, and freedoms that it must allow.
 */
#include "tests/kit/support.h"

/* The first finding must come from this check, in the case that is there for this mistake. */
static void expect_caught(const char *kit, const char *old, const char *wrong, const char *check,
                          const char *name) {
    t_run_example(kit, old, wrong);
    const dc_process_result *run = t_decodecheck("check", kit, "--format", "json", "--no-diagnosis");
    t_expect_exit(run, 1);
    const cJSON *verdict = t_parse(run->out);
    cr_expect_str_eq(t_text(verdict, "findings.0.check"), check);
    t_expect_in(t_text(verdict, "findings.0.request"), name);
}

#define CAUGHT(test, kernel, old, wrong, check, name)                            \
    Test(kit_catches, test) {                                                    \
        expect_caught(t_small_kit("--kernel", kernel), old, wrong, check, name); \
    }

#define COUNT "int32_t count = output_counts[id];"
#define SUBTRACT "x = x - settings.frequency * (float)count - settings.presence;"
#define STORE "logits[id] = x;"
#define COMPARE "logits[id] > best"
#define ACCEPT "q[x] > 0 && u_accept[row] * q[x] < p[x]"

/* clang-format off */
CAUGHT(uncounted_drafts, "penalty", "i < prefix", "i < 0 * prefix", "penalty", "penalty-lanes-1")
CAUGHT(a_repeated_draft_counted_once, "penalty", "count += drafts[i] == (int32_t)id;",
       "count = drafts[i] == (int32_t)id ? output_counts[id] + 1 : count;", "penalty", "penalty-lanes-1")
CAUGHT(a_short_draft_prefix, "penalty", "i < prefix", "i < prefix && i < 8", "penalty", "penalty-many-drafts")
CAUGHT(the_last_id_skipped, "penalty", STORE, "if (id + 1 < vocab) " STORE, "penalty", "penalty-lanes-1")
CAUGHT(one_setting_for_all_slots, "penalty", "settings[slot]", "settings[0]", "penalty", "penalty-lanes-2")
CAUGHT(rows_taken_for_unpadded, "penalty", "(slot * c->rows + row) * c->width", "(slot * c->rows + row) * c->vocab",
       "penalty", "penalty-lanes-2")
CAUGHT(sixteen_bit_counts, "penalty", COUNT, "int32_t count = (uint16_t)output_counts[id];", "penalty",
       "penalty-large-counts")
CAUGHT(one_count_in_a_million_lost, "penalty", COUNT, COUNT " count -= count == 1 << 20;", "penalty",
       "penalty-large-counts")
CAUGHT(nan_made_a_number, "penalty", STORE, "logits[id] = isnan(x) ? -INFINITY : x;", "penalty", "penalty-non-finite")
CAUGHT(undeclared_flushing, "penalty", STORE, "logits[id] = fabsf(x) < 0x1p-126f ? x * 0 : x;", "penalty",
       "penalty-denormals")
CAUGHT(undeclared_saturation, "penalty", STORE, "logits[id] = isinf(x) && !isinf(logits[id]) ? logits[id] : x;",
       "penalty", "penalty-saturation")

CAUGHT(the_highest_of_a_tie, "argmax", COMPARE, "logits[id] >= best", "pick", "argmax-ties")
CAUGHT(a_tile_edge_skipped, "argmax", COMPARE, "id % 96 != 95 && " COMPARE, "pick", "argmax-")
CAUGHT(padding_searched, "argmax", "c->width, c->vocab);", "c->width, c->width);", "pick", "argmax-lanes-2")
CAUGHT(nan_picked, "argmax", COMPARE, "!(logits[id] <= best)", "pick", "argmax-non-finite")
CAUGHT(zeros_ordered, "argmax", COMPARE, COMPARE " || (best == 0 && logits[id] == 0 && signbit(best) && !signbit(logits[id]))",
       "pick", "argmax-zeros")
CAUGHT(a_finite_start, "argmax", "best = -INFINITY", "best = -0x1.fffffep127f", "pick", "argmax-saturation")

CAUGHT(going_on_after_a_rejection, "accept-greedy", "break;", "continue;", "chain", "accept-greedy-lanes-1")
CAUGHT(the_bonus_dropped, "accept-greedy", "row <= k", "row < k", "bonus", "accept-greedy-lanes-3")
CAUGHT(a_lenient_test, "accept-sampled", ACCEPT, ACCEPT " * 1.02f", "accept", "accept-sampled-lanes-1")
CAUGHT(a_harsh_test, "accept-sampled", ACCEPT, ACCEPT " * 0.98f", "accept", "accept-sampled-lanes-")
CAUGHT(no_guard_on_q, "accept-sampled", "q[x] > 0 && ", "", "accept", "accept-sampled-lanes-2")
CAUGHT(equality_accepted, "accept-sampled", "* q[x] < p[x]", "* q[x] <= p[x]", "pick", "accept-sampled-lanes-2")
CAUGHT(a_correction_from_p, "accept-sampled", "draw(p, q, c->vocab, u_sample)", "-1", "draw", "accept-sampled-lanes-")
CAUGHT(an_empty_residual_unhandled, "accept-sampled", "correction >= 0 ?", "1 ?", "pick", "accept-sampled-lanes-")
CAUGHT(a_draw_that_passes_over_a_neighbour, "accept-sampled", "token = weight > 0 ?",
       "token = weight > 0 && (vocab == 16 || id % 8 != 4 || p[id - 1] * p[id - 2] == 0) ?", "draw", "accept-sampled-neighbours")
/* clang-format on */

Test(kit_catches, ids_of_sixteen_bits) {
    expect_caught(t_kit("--kernel", "argmax", "--max-vocab", "65537"), "pick = (int32_t)id;",
                  "pick = (uint16_t)id;", "pick", "argmax-vocab-65537");
}

Test(kit_catches, the_edge_of_a_given_tile) {
    expect_caught(t_small_kit("--kernel", "argmax", "--tile", "9496"), COMPARE,
                  "id % 9496 != 9495 && " COMPARE, "pick", "argmax-tile");
}

Test(kit_allows, a_fused_multiply_add_under_opposite_signs) {
    const char *kit = t_small_kit("--kernel", "penalty", "--dialect", "{\"grouping\":[\"grouped\"]}");
    t_run_example(kit, SUBTRACT, "x -= fmaf(settings.frequency, (float)count, settings.presence);");
    const cJSON *verdict = t_kit_verdict(kit, 0);
    cr_expect_gt(t_number(verdict, "coverage.worst_ulps"), 0, "the kit must tell fused from unfused");
}

Test(kit_allows, declared_flushing) {
    const char *kit = t_small_kit("--kernel", "penalty", "--dialect", "{\"flush_to_zero\":true}");
    t_run_example(
        kit, STORE,
        "\n#define FLUSH(v) (fabsf(v) < 0x1p-126f ? (v) * 0 : (v))\n"
        "x = FLUSH(logits[id]);"
        "if (count || prompt_counts[id]) x = FLUSH(x > 0 ? x / settings.repetition : x * "
        "settings.repetition);"
        "if (count) x = FLUSH(FLUSH(x - FLUSH(settings.frequency) * count) - settings.presence);" STORE);
    t_expect_exit(t_decodecheck("check", kit, "--dialect", "vllm"), 1);
    t_kit_verdict(kit, 0);
}

Test(kit_allows, an_approximate_division_only_if_declared) {
    const char *kit = t_small_kit("--kernel", "penalty");
    t_run_example(kit, "x / settings.repetition",
                  "(x > 1 && x < 100 ? nextafterf(x / settings.repetition, 0) : x / settings.repetition)");
    t_expect_in(t_text(t_kit_verdict(kit, 1), "warnings.1"), "\"division_ulps\": 2.5");
    t_expect_exit(t_decodecheck("check", kit, "--dialect", "{\"division_ulps\":2}"), 0);
}

Test(kit_allows, any_tie_if_declared) {
    const char *kit = t_small_kit("--kernel", "argmax", "--dialect", "llama.cpp");
    t_run_example(kit, COMPARE, "logits[id] >= best && logits[id] > -INFINITY");
    t_kit_verdict(kit, 0);
}

Test(kit_allows, another_way_to_draw_only_if_declared) {
    const char *kit = t_small_kit("--kernel", "accept-sampled");
    t_run_example(kit, "sum <= u * total", "sum <= (1 - u) * total");
    t_kit_verdict(kit, 1);
    t_small_kit("--kernel", "accept-sampled", "--any-draw", "--replace");
    t_run_example(kit, "sum <= u * total", "sum <= (1 - u) * total");
    t_kit_verdict(kit, 0);
}
