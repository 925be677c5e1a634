/* The gaps that belong to no one check: evidence that a trace lacks, and picks that it leaves open. */
#include <inttypes.h>

#include "oracle/checks/check.h"

typedef struct lacks {
    uint64_t unmodelled, finished; /* requests */
    uint64_t rows_without_penalized, picks;
} lacks;

static bool rewrites_logits(const dc_params *params) {
    return params->repetition_penalty != 1 || params->frequency_penalty != 0 ||
           params->presence_penalty != 0 || params->logit_bias_count || params->dry_multiplier != 0;
}

static bool note_request(const dc_view *view) {
    ((lacks *)view->state)->unmodelled += !dc_picks_are_modelled(view);
    return true;
}

static bool note_row(const dc_view *view, dc_row *row) {
    lacks *state = view->state;
    state->rows_without_penalized +=
        !dc_row_knows(row, DC_EVIDENCE_PENALIZED) && rewrites_logits(&view->request->params);
    state->picks += row->selects && dc_picks_are_modelled(view);
    return true;
}

static bool note_step(const dc_view *view) {
    view->findings->dropped_steps += view->step->dropped && !view->step->top.count;
    return true;
}

static void note_finish(const dc_view *view, const dc_finish *finish) {
    (void)finish;
    ((lacks *)view->state)->finished++;
}

/* A pick is right, wrong or undecided. A few undecided ones are usual, and no gap. */
static uint64_t many_undecided(const dc_view *view, uint64_t picks) {
    const uint64_t decided = view->coverage->greedy_picks + view->coverage->sampled_picks +
                             view->findings->result.findings_by_check[DC_CHECK_PICK];
    return decided < picks && picks - decided > picks / 10 ? picks - decided : 0;
}

static void conclude(const dc_view *view) {
    const lacks *state = view->state;
    const dc_coverage *all = view->coverage;
    const uint64_t dropped = view->findings->dropped_steps;
    dc_findings_gap(view->findings, "steps-without-rows", all->unchecked - dropped,
                    "%" PRIu64 " of %" PRIu64
                    " steps have no rows, so their logits and picks were not checked. "
                    "Keep capture on for the whole run",
                    all->unchecked - dropped, all->steps);
    dc_findings_gap(view->findings, "rows-dropped", dropped,
                    "the rows of %" PRIu64 " of %" PRIu64
                    " steps were dropped because the checker fell behind, so "
                    "their logits and picks were not checked. Give it a free core, or send less traffic",
                    dropped, all->steps);
    dc_findings_gap(view->findings, "no-penalized-rows", state->rows_without_penalized,
                    "%" PRIu64 " of %" PRIu64
                    " rows lack their penalized side, so a wrong penalty shows only "
                    "where it changes a pick. Capture `penalized` too",
                    state->rows_without_penalized, all->rows);
    dc_findings_gap(view->findings, "unmodelled-stage", state->unmodelled,
                    "%" PRIu64 " of %" PRIu64
                    " requests use a stage that the oracle does not know, so their picks "
                    "were not checked. Run them again without the stages that `unmodelled` names",
                    state->unmodelled, all->requests);
    const uint64_t undecided = many_undecided(view, state->picks),
                   unfinished = all->requests - state->finished;
    dc_findings_gap(view->findings, "picks-undecided", undecided,
                    "%" PRIu64 " of %" PRIu64
                    " picks are undecided, since a tie or rounding could have sent them "
                    "either way. Capture penalized rows, compute in f32, or truncate less",
                    undecided, state->picks);
    dc_findings_gap(view->findings, "requests-unfinished", unfinished,
                    "%" PRIu64 " of %" PRIu64
                    " requests have no `finish`, so what their clients received was not "
                    "checked. End each with a `finish` that has its `output`",
                    unfinished, all->requests);
}

const dc_check_rule dc_gaps_check = {.state_size = sizeof(lacks),
                                     .start = note_request,
                                     .reads_digests = true,
                                     .row = note_row,
                                     .step = note_step,
                                     .finish = note_finish,
                                     .conclude = conclude};
