/* The `kept` check: the tokens that the engine's truncation left are those that the request's stages leave.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "oracle/checks/check.h"
#include "oracle/checks/kept_set.h"
#include "oracle/evidence/sums.h"

typedef struct kept_marks {
    uint8_t *holds; /* [vocab] */
} kept_marks;

/* As in a mask, an id outside the vocabulary means nothing. */
static dc_kept_set mark(uint8_t *holds, size_t vocab, dc_ids ids) {
    dc_kept_set set = {memset(holds, 0, vocab), 0};
    for (size_t i = 0; i < ids.count; i++)
        if (ids.ids[i] >= 0 && (size_t)ids.ids[i] < vocab && !holds[ids.ids[i]]) {
            holds[ids.ids[i]] = 1;
            set.count++;
        }
    return set;
}

static bool check_set(const dc_view *view, const dc_row *row, const dc_law *law, dc_kept_set set) {
    dc_finding finding = dc_row_finding(view, DC_CHECK_KEPT, NULL, row, row->token);
    if (!dc_kept_set_is_plainly_right(law, set) && !dc_judge_kept_set(law, view->dialect, set, &finding))
        return false;
    view->coverage->kept_sets++;
    if (finding.reason)
        dc_findings_hold(view->findings, &finding);
    else if (row->token >= 0 && (size_t)row->token < row->vocab && !set.holds[row->token])
        dc_report_token(view, DC_CHECK_KEPT, "pick-not-kept", row,
                        "picked %d, which the engine's own truncation had cut", row->token);
    return true;
}

static bool check_row(const dc_view *view, dc_row *row) {
    if (row->index >= view->step->kept_count || !dc_temperature_stage.is_on(&view->request->params) ||
        !dc_picks_are_modelled(view))
        return true;
    kept_marks *marks = view->state;
    if (!marks->holds)
        marks->holds = malloc(row->vocab);
    const float *logits = marks->holds ? dc_row_deciding(row) : NULL;
    if (!logits)
        return false;
    const float best = dc_greatest(logits, row->vocab, INFINITY);
    if (isinf(best)) /* the softmax has no value */
        return true;
    const dc_law *law = dc_row_law(row, &view->judged->sampler, logits, best);
    return law && check_set(view, row, law, mark(marks->holds, row->vocab, view->step->kept[row->index]));
}

static void release(void *state) {
    free(((kept_marks *)state)->holds);
}

const dc_check_rule dc_kept_check = {
    .state_size = sizeof(kept_marks), .needs = DC_EVIDENCE_RAW, .row = check_row, .release = release};
