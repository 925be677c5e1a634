/* One case of a kit through the checker, keeping only what is its kernel's doing. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "oracle/diagnose/diagnosis.h"
#include "oracle/kit/kit.h"

/* A penalty kernel picks nothing. The rounds are constructed, so they follow no distribution. */
static bool answers_for(dc_kernel kernel, dc_check check) {
    return kernel == DC_KERNEL_PENALTY ? check == DC_CHECK_PENALTY : check != DC_CHECK_DISTRIBUTION;
}

/* The order of a slot's output is the kit's invention, so no cause may rest on it. */
static dc_causes possible_causes(void) {
    dc_causes causes = 0;
    for (size_t i = 0; dc_cause_name(i); i++)
        if (strcmp(dc_cause_name(i), "anchor-not-counted") != 0 &&
            strcmp(dc_cause_name(i), "last-token-only") != 0)
            causes |= (dc_causes)1 << i;
    return causes;
}

static void take_findings(dc_findings *findings, dc_kernel kernel, const dc_result *part) {
    const dc_causes possible = possible_causes();
    const char *slot = "";
    dc_request_groups groups = NULL; /* of that slot */
    for (size_t i = 0; i < part->finding_count; i++) {
        dc_finding finding = part->findings[i];
        if (!answers_for(kernel, finding.check))
            continue;
        if (strcmp(finding.request, slot) != 0) {
            slot = finding.request;
            free(groups);
            groups = NULL;
        }
        if (kernel == DC_KERNEL_ARGMAX)
            finding.row = finding.step;
        finding.step = -1;
        finding.causes &= possible;
        finding.rows_checked += findings->result.coverage.rows;
        dc_findings_hold(findings, &finding);
        dc_findings_flush(findings, &groups);
    }
    free(groups);
}

static void take_logit_coverage(dc_coverage *sum, const dc_coverage *part) {
    sum->untouched_logits += part->untouched_logits;
    sum->repeated_logits += part->repeated_logits;
    sum->counted_logits += part->counted_logits;
    sum->half_step_bounds += part->half_step_bounds;
    sum->bounds_hiding_a_count += part->bounds_hiding_a_count;
    sum->worst_ulps = fmax(sum->worst_ulps, part->worst_ulps);
    for (size_t bin = 0; bin < DC_ULP_BINS; bin++)
        sum->ulp_histogram[bin] += part->ulp_histogram[bin];
}

static void take_token_coverage(dc_coverage *sum, const dc_coverage *part) {
    sum->undecided += part->undecided;
    sum->greedy_picks += part->greedy_picks;
    sum->sampled_picks += part->sampled_picks;
    sum->rounds += part->rounds;
    sum->proposed += part->proposed;
    sum->accepted += part->accepted;
    sum->rejections += part->rejections;
    sum->mid_round_rejections += part->mid_round_rejections;
}

static void take_coverage(dc_coverage *sum, dc_kernel kernel, const dc_coverage *part) {
    sum->requests += part->requests;
    sum->steps += part->steps - part->unchecked;
    sum->rows += part->rows;
    sum->verify_rows += part->verify_rows;
    if (kernel == DC_KERNEL_PENALTY)
        take_logit_coverage(sum, part);
    else
        take_token_coverage(sum, part);
}

static bool name_causes(const dc_kit *kit, size_t vocab, const dc_kit_events *told, dc_result *part) {
    dc_diagnosis *diagnosis = dc_diagnosis_new(vocab, &kit->dialect, part);
    if (!diagnosis)
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < told->count; i++)
        ok = dc_diagnosis_event(diagnosis, &told->events[i]);
    dc_diagnosis_end(diagnosis, ok ? (dc_findings *)part : NULL);
    return ok;
}

static bool judge_events(const dc_kit *kit, const dc_kit_case *made, const void *output,
                         const dc_kit_events *told, dc_findings *findings, dc_error *error) {
    const dc_kit_shape *shape = &made->shape;
    const dc_check_options keep_all = {.max_findings = shape->slots * shape->rows * DC_CHECK_COUNT};
    dc_checker *checker = dc_checker_new(shape->vocab, &kit->dialect, &keep_all, error);
    if (!checker)
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < told->count; i++)
        ok = dc_checker_event(checker, &told->events[i], error);
    dc_result *part = dc_checker_end(checker);
    const bool will_be_listed = findings->result.group_count < findings->options.max_findings;
    if (ok && part->findings_by_check[DC_CHECK_PENALTY] && will_be_listed && !findings->options.no_diagnosis)
        ok = name_causes(kit, shape->vocab, told, part) || dc_fail_memory(error);
    if (dc_kernel_truncates(shape->kernel)) {
        dc_kit_take_truncation(kit, made, output, told, part, findings);
    } else {
        take_findings(findings, shape->kernel, part);
        take_coverage(&findings->result.coverage, shape->kernel, &part->coverage);
    }
    dc_result_free(part);
    return ok;
}

bool dc_kit_judge_case(const dc_kit *kit, const dc_kit_case *made, const void *output, dc_findings *findings,
                       dc_error *error) {
    /* A kernel gets its tables ready made, so where an engine starts its history is none of its business. */
    dc_kit from_prompt = *kit;
    from_prompt.dialect.history_start = DC_FROM_PROMPT;
    dc_kit_events told;
    const bool ok = (dc_kit_events_of(kit, made, output, &told) || dc_fail_memory(error)) &&
                    judge_events(&from_prompt, made, output, &told, findings, error);
    dc_arena_free(&told.arena);
    return ok || dc_fail_within(error, "case %s", made->shape.name);
}
