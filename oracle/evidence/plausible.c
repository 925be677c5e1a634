#include "oracle/evidence/plausible.h"

#include <math.h>
#include <stdlib.h>

/* Small fixtures hold logits such as [0, 1, 0] by chance. Rows with this many positive values do not. */
enum { UNMISTAKABLE_WIDTH = 8 };

#define Q_ADVICE "q takes the drafter's probabilities, not its logits"

static bool check_q_row(const float *q, size_t vocab, double padding, size_t index, dc_error *error) {
    double sum = 0;
    for (size_t id = 0; id < vocab; id++) {
        if (!(q[id] >= 0 && q[id] <= 1.01f))
            return dc_fail(error, "q row %zu holds %g at token %zu: " Q_ADVICE, index, q[id], id);
        sum += q[id];
    }
    /* A drafter with a padded vocabulary may put some of its mass on the padding. */
    return fabs(sum - 1) <= 0.01 || fabs(sum + padding - 1) <= 0.01 ||
           dc_fail(error, "q row %zu sums to %g, not 1: " Q_ADVICE, index, sum);
}

bool dc_q_is_probabilities(dc_row_space *space, const dc_step *step, dc_error *error) {
    const size_t vocab = space->vocab;
    if (step->q.count && !space->q)
        space->q = calloc(vocab, sizeof *space->q);
    for (size_t index = 0; index < step->q.count; index++) {
        if (!space->q)
            return dc_fail_memory(error);
        const void *row = dc_row_at(&step->q, index);
        dc_widen(space->kernels, row, step->q.dtype, vocab, space->q);
        double padding = 0;
        for (size_t id = vocab; id < step->q.width; id++)
            padding += dc_row_value(row, step->q.dtype, id);
        if (!check_q_row(space->q, vocab, padding, index, error))
            return false;
    }
    return true;
}

void dc_watch_raw_rows(dc_raw_watch *watch, size_t vocab, const dc_step *step) {
    watch->saw_logits |= dc_step_is_digested(step); /* a digest has no sum of the raw row to tell by */
    for (size_t index = 0; index < step->raw.count && !watch->saw_logits; index++) {
        const void *row = dc_row_at(&step->raw, index);
        double sum = 0;
        size_t positive = 0;
        for (size_t id = 0; id < vocab && sum < 2; id++) {
            const float value = dc_row_value(row, step->raw.dtype, id);
            sum += value >= 0 ? value : INFINITY;
            positive += value > 0;
        }
        watch->saw_logits = !(fabs(sum - 1) <= (step->raw.dtype == DC_F32 ? 1e-3 : 1e-2));
        if (positive > watch->width)
            watch->width = positive;
    }
}

bool dc_raw_watch_may_overrule(const dc_raw_watch *watch, size_t vocab) {
    return !watch->saw_logits && vocab >= UNMISTAKABLE_WIDTH;
}

void dc_conclude_raw_watch(const dc_raw_watch *watch, dc_findings *findings) {
    static const char MESSAGE[] =
        "every raw row lies in [0, 1] and sums to 1: these look like probabilities, "
        "but raw takes the logits from before the softmax";
    if (watch->saw_logits || watch->width < 2)
        return;
    if (watch->width < UNMISTAKABLE_WIDTH) {
        dc_findings_warn(findings, "%s", MESSAGE);
        return;
    }
    /* The findings are then the capture's fault, and say nothing of the engine. */
    dc_result *result = &findings->result;
    result->finding_count = result->group_count = result->total_findings = result->total_groups = 0;
    memset(result->findings_by_check, 0, sizeof result->findings_by_check);
    dc_findings_stop(findings, MESSAGE);
}
