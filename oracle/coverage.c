#include "oracle/coverage.h"

#include "reference/digest.h"

void dc_count_rows(dc_coverage *coverage, const dc_latest *latest, const dc_step *step) {
    const size_t rows = dc_step_row_count(step);
    coverage->rows += rows;
    coverage->rows_without_penalized += step->raw.count - step->penalized.count;
    coverage->first_token_rows += latest->output_ahead == 0;
    coverage->verify_rows += step->drafts.count ? rows : 0;
    coverage->rows_after_rejection += latest->after_rejection ? rows : 0;
    coverage->rows_after_resume += latest->after_resume ? rows : 0;
    coverage->rows_after_recompute += dc_mode_is(latest->after_resume, "recompute") ? rows : 0;
    coverage->rows_after_swap += dc_mode_is(latest->after_resume, "swap") ? rows : 0;
}

void dc_count_round(dc_coverage *coverage, const dc_latest *latest, const dc_step *step) {
    const dc_shape shape = dc_round_true_shape(&latest->round);
    const bool rejected = !step->uncaptured && dc_shape_rejected(shape);
    coverage->steps++;
    coverage->unchecked += step->uncaptured && !step->top.count;
    coverage->rounds += shape.drafts != 0;
    coverage->proposed += shape.drafts;
    coverage->accepted += latest->round.shape.accepted;
    coverage->rejections += rejected;
    coverage->mid_round_rejections += rejected && shape.accepted + 1 < dc_shape_path(shape);
}

bool dc_settled_anything(const dc_coverage *coverage) {
    return coverage->untouched_logits || coverage->biased_logits || coverage->repeated_logits ||
           coverage->counted_logits || coverage->greedy_picks || coverage->sampled_picks;
}
