/* The result of a `truncate` or `sample` case. A fault shows in hundreds of slots or draws, so a case gives
 * one finding for each reason, and says how many more there were. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "oracle/kit/kit.h"
#include "reference/half.h"

static void enter(dc_findings *findings, dc_finding finding) {
    dc_request_groups groups = NULL;
    finding.rows_checked += findings->result.coverage.rows;
    dc_findings_hold(findings, &finding);
    dc_findings_flush(findings, &groups);
    free(groups);
}

static void say_settings(const dc_kit_events *told, dc_finding *finding) {
    for (const dc_event *event = told->events; event < told->events + told->count; event++)
        if (event->type == DC_EVENT_REQUEST && strcmp(event->request.id, finding->request) == 0) {
            const dc_params *params = event->request.params;
            dc_finding_say(finding, "\nat temperature %g, top_k %d, top_p %g and min_p %g",
                           params->temperature, (int)params->top_k, params->top_p, params->min_p);
        }
}

/* How many of the findings in [first, end) have the reason of `finding`. */
static size_t count_alike(const dc_finding *finding, const dc_finding *first, const dc_finding *end) {
    size_t count = 0;
    for (; first < end; first++)
        count += strcmp(first->reason, finding->reason) == 0;
    return count;
}

static void take_findings(const dc_kit_shape *shape, const dc_kit_events *told, const dc_result *part,
                          dc_findings *findings) {
    const bool draws = shape->kernel == DC_KERNEL_SAMPLE;
    for (size_t i = 0; i < part->finding_count; i++) {
        const dc_finding *all = part->findings;
        dc_finding finding = all[i];
        if ((finding.check == DC_CHECK_KEPT) == draws || count_alike(&finding, all, all + i))
            continue;
        if (finding.request)
            say_settings(told, &finding);
        else
            finding.request = shape->name;
        const size_t more = count_alike(&finding, all + i + 1, all + part->finding_count);
        if (more)
            dc_finding_say(&finding, "\nthis case has %zu more such %s%s", more,
                           draws ? "draw" : "distinct slot", more == 1 ? "" : "s");
        finding.row = draws ? finding.step : finding.row;
        finding.step = -1;
        enter(findings, finding);
    }
}

/* Such a logit counts as kept, but nothing could be drawn from its row. */
static void report_not_finite(const dc_kit *kit, const dc_kit_shape *shape, const void *masked,
                              dc_findings *findings) {
    for (size_t slot = 0; slot < shape->slots; slot++)
        for (size_t id = 0; id < shape->vocab; id++) {
            const float logit = dc_row_value(masked, kit->dtype, slot * shape->width + id);
            if (logit < INFINITY)
                continue;
            char request[sizeof shape->name + 32];
            snprintf(request, sizeof request, "%s/lane-%zu", shape->name, slot);
            dc_finding finding = {.check = DC_CHECK_KEPT,
                                  .reason = "kept-not-finite",
                                  .request = request,
                                  .step = -1,
                                  .token = (int64_t)id};
            dc_finding_say(&finding, "the masked row holds %s, which is neither a logit nor -inf",
                           isnan(logit) ? "nan" : "inf");
            enter(findings, finding);
            return;
        }
}

static void take_draws(const dc_result *part, dc_result *sum) {
    sum->coverage.sampled_picks += part->coverage.sampled_picks;
    sum->coverage.undecided += part->coverage.undecided;
    sum->distribution.tokens += part->distribution.tokens;
    sum->distribution.p_value = fmin(sum->distribution.p_value, part->distribution.p_value);
    sum->distribution.too_short |= part->distribution.too_short && !part->total_findings;
}

void dc_kit_take_truncation(const dc_kit *kit, const dc_kit_case *made, const void *output,
                            const dc_kit_events *told, const dc_result *part, dc_findings *findings) {
    dc_coverage *coverage = &findings->result.coverage;
    if (made->shape.kernel == DC_KERNEL_TRUNCATE) {
        report_not_finite(kit, &made->shape, output, findings);
        coverage->kept_sets += part->coverage.kept_sets + told->repeats;
    } else {
        take_draws(part, &findings->result);
    }
    take_findings(&made->shape, told, part, findings);
    coverage->requests += part->coverage.requests + told->repeats;
    coverage->steps += part->coverage.steps + told->repeats;
    coverage->rows += part->coverage.rows + told->repeats;
}
