/* How an engine is instrumented. Nothing here changes a decision: it only copies and reports.
 *
 * Three things matter. The request carries what the client asked for. The raw rows are copied before the
 * penalties rewrite them. The step lists the tokens as they were selected, before any is cut or delivered. */
#include "fixtures/trace/capture_event.h"
#include "reference/half.h"
#include "runners/subjects/engine/state.h"

bool dc_engine_record(dc_capture *capture, const dc_event *event, dc_error *error) {
    return dc_capture_event(capture, event) || dc_fail(error, "%s", dc_capture_error(capture));
}

static bool report(dc_engine *engine, const dc_event *event) {
    const dc_engine_setup *setup = engine->setup;
    if (!dc_engine_record(setup->capture, event, engine->error))
        return false;
    const dc_flow flow = setup->listen ? setup->listen(setup->user, event, engine->error) : DC_GO_ON;
    engine->stopping |= flow == DC_STOP_EARLY;
    return flow != DC_FLOW_ERROR;
}

bool dc_observe_request(dc_engine *engine, const dc_sequence *sequence) {
    dc_event event = {.type = DC_EVENT_REQUEST, .request = sequence->entry->request};
    event.request.params = &sequence->entry->params;
    event.request.has_slot = true;
    event.request.slot = (int32_t)sequence->slot;
    return report(engine, &event);
}

void dc_observe_rows(dc_engine *engine, const dc_engine_round *round, dc_row_kind kind) {
    const dc_dtype dtype = engine->workload->dtype;
    const size_t count = round->rows * engine->vocab;
    if (!engine->workload->capture)
        return;
    if (dtype != DC_F32) {
        uint16_t *copy = kind == DC_RAW ? engine->raw : engine->penalized;
        for (size_t i = 0; i < count; i++)
            copy[i] = dc_half_from_float(dtype, round->logits[i]);
    } else if (kind == DC_RAW) {
        /* Penalized f32 rows need no copy: nothing rewrites them before the step is reported. */
        memcpy(engine->raw, round->logits, count * sizeof *round->logits);
    }
}

static void add_rows(const dc_engine *engine, const dc_engine_round *round, dc_step *step) {
    const dc_dtype dtype = engine->workload->dtype;
    step->raw = step->penalized = (dc_rows){engine->raw, dtype, round->rows, engine->vocab};
    step->penalized.data = dtype == DC_F32 ? round->logits : engine->penalized;
}

/* From the request's own list, not from the rows. `masks` has room for one a row. */
static void add_masks(const dc_engine_round *round, dc_ids *masks, dc_step *step) {
    const dc_ids banned = round->sequence->entry->banned;
    step->mask_count = banned.count ? round->rows : 0;
    step->banned = banned.count ? masks : NULL;
    for (size_t row = 0; row < step->mask_count; row++)
        masks[row] = banned;
}

/* `uniforms` has room for one a draft. */
static void add_evidence(const dc_engine *engine, const dc_engine_round *round, dc_uniform *uniforms,
                         dc_step *step) {
    const dc_step_detail evidence = engine->workload->evidence;
    const dc_draft *draft = &round->draft;
    if (evidence >= DC_DETAIL_Q && draft->count > 0) {
        step->verify = round->is_block ? DC_VERIFY_BLOCK : DC_VERIFY_TOKEN;
        step->q_one_hot = draft->q.one_hot != NULL;
        if (draft->q.values)
            step->q = (dc_rows){draft->q.values, DC_F32, draft->count, engine->vocab};
    }
    if (evidence < DC_DETAIL_UNIFORMS)
        return;
    step->u_accept_count =
        round->token_count < draft->count && !round->is_block ? round->token_count : draft->count;
    step->u_accept = step->u_accept_count ? uniforms : NULL;
    for (size_t i = 0; i < step->u_accept_count; i++)
        uniforms[i] = (dc_uniform){true, round->u_accept[i]};
    step->u_sample = (dc_uniform){true, round->u_sample};
}

bool dc_observe_step(dc_engine *engine, const dc_engine_round *round) {
    static const char *const paths[] = {
        [DC_PREFILL] = "prefill", [DC_DECODE] = "decode", [DC_VERIFY] = "verify"};
    const dc_timing ms[] = {
        {paths[round->path], round->forward_ms}, {"accept", round->accept_ms}, {"draft", round->draft_ms}};
    dc_uniform uniforms[DC_ENGINE_MAX_K];
    dc_ids masks[DC_ENGINE_MAX_ROWS];
    dc_event event = {
        .type = DC_EVENT_STEP,
        .step = {.request = round->sequence->entry->request.id,
                 .has_anchor = true,
                 .anchor = round->fed[0],
                 .drafts = {round->fed + 1, round->draft.count},
                 .parents = {round->is_tree ? round->parents : NULL, round->is_tree ? round->draft.count : 0},
                 .tokens = {round->tokens, round->token_count},
                 .uncaptured = !engine->workload->capture,
                 .ms = ms,
                 .ms_count = round->path == DC_VERIFY ? 3 : 2}};
    if (engine->workload->capture) {
        add_rows(engine, round, &event.step);
        add_masks(round, masks, &event.step);
        event.step.logprobs = round->logprobs;
        event.step.logprob_count = round->logprob_count;
        /* A walk ends on the draw that missed, so the uniform of a tree's last token is no fair one. */
        if (dc_sequence_samples(round->sequence) && !round->is_tree)
            add_evidence(engine, round, uniforms, &event.step);
    }
    return report(engine, &event);
}

bool dc_observe_pause(dc_engine *engine, const dc_sequence *sequence, dc_event_type type) {
    const dc_event event = {
        .type = type, .pause = {sequence->entry->request.id, dc_preemption_names[engine->workload->preempt]}};
    return report(engine, &event);
}

bool dc_observe_finish(dc_engine *engine, const dc_sequence *sequence, dc_ids output, bool cut) {
    const dc_event event = {.type = DC_EVENT_FINISH,
                            .finish = {.request = sequence->entry->request.id,
                                       .has_output = true,
                                       .output = output,
                                       .cut = cut,
                                       .rounds = {true, sequence->rounds},
                                       .proposed = {true, sequence->proposed},
                                       .accepted = {true, sequence->accepted}}};
    return report(engine, &event);
}
