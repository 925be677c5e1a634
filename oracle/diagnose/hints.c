/* A whole trial costs as much as the check did, so few dialects get one. Each must first mend the steps that
 * have findings, and of those that would sample alike only one is tried against a wrong distribution. */
#include "oracle/diagnose/hints.h"

#include <string.h>

#include "oracle/diagnose/formulas.h"
#include "reference/sampler.h"

/* The place of the trace's own dialect, which is tried with a GPU's division. */
enum { OWN = DC_FIT_MOST_PRESETS, PLACES };

typedef struct search {
    dc_trace *trace;
    const dc_result *own;
    const dc_hint_notes *notes;
    dc_trial trials[PLACES]; /* `fits`: it has not been ruled out */
    bool tried[PLACES];      /* on the whole trace */
} search;

static const dc_dialect *preset_at(size_t place) {
    return place < OWN && dc_dialect_preset_name(place) ? dc_dialect_preset(dc_dialect_preset_name(place))
                                                        : NULL;
}

void dc_hints_note(dc_hint_notes *notes, const dc_dialect *own, const dc_event *event) {
    if (event->type != DC_EVENT_REQUEST || event->request.params->temperature == 0)
        return;
    const dc_params *params = event->request.params;
    notes->rewrites |=
        params->repetition_penalty != 1 || params->frequency_penalty != 0 || params->presence_penalty != 0;
    for (size_t place = 0; place < PLACES; place++) {
        const dc_dialect *dialect = place == OWN ? own : preset_at(place);
        const dc_sampler sampler = dialect ? dc_sampler_of(dialect, params) : (dc_sampler){0};
        for (size_t i = 0; i < sampler.count; i++)
            for (const char *letter = sampler.stages[i]->name; *letter; letter++)
                notes->samplers[place] = (notes->samplers[place] ^ (uint8_t)*letter) * 0x100000001b3u;
    }
}

/* Whether p is the same under both, apart from what they allow for rounding. */
static bool sample_alike(const search *s, size_t first, size_t second) {
    const dc_dialect *a = &s->trials[first].dialect, *b = &s->trials[second].dialect;
    const bool count_alike = a->repetition_reads == b->repetition_reads && a->counts_read == b->counts_read &&
                             a->history_start == b->history_start && a->drafts_counted == b->drafts_counted &&
                             a->order == b->order;
    return s->notes->samplers[first] == s->notes->samplers[second] &&
           (count_alike || !s->notes->rewrites || !s->own->coverage.rows_without_penalized);
}

static void rule_out_alike(search *s, size_t failed) {
    for (size_t place = 0; place < PLACES; place++)
        s->trials[place].fits &= s->tried[place] || !sample_alike(s, place, failed);
}

/* Runs the trials of the chosen places. */
static bool run(search *s, const bool chosen[PLACES], dc_trial_plan plan, dc_error *error) {
    dc_trial batch[PLACES];
    size_t count = 0;
    for (size_t place = 0; place < PLACES; place++)
        if (chosen[place])
            batch[count++] = s->trials[place];
    if (!dc_run_planned_trials(s->trace, plan, batch, count, error))
        return false;
    for (size_t place = 0, i = 0; place < PLACES; place++)
        if (chosen[place])
            s->trials[place] = batch[i++];
    return true;
}

static bool screen(search *s, dc_error *error) {
    bool chosen[PLACES];
    for (size_t place = 0; place < PLACES; place++)
        chosen[place] = s->trials[place].fits;
    return s->own->findings[0].check == DC_CHECK_DISTRIBUTION ||
           run(s, chosen, (dc_trial_plan){.checks = DC_DIALECT_CHECKS, .only_steps_of = s->own}, error);
}

/* With `one_of_a_kind`, leaves out each dialect that samples like an earlier one. */
static bool try_whole(search *s, bool one_of_a_kind, dc_error *error) {
    bool chosen[PLACES];
    for (size_t place = 0; place < PLACES; place++) {
        chosen[place] = s->trials[place].fits && !s->tried[place];
        for (size_t earlier = 0; one_of_a_kind && earlier < place; earlier++)
            chosen[place] &= !(chosen[earlier] && sample_alike(s, earlier, place));
        s->tried[place] |= chosen[place];
    }
    if (!run(s, chosen, (dc_trial_plan){.checks = ~0u, .as_strong_as = s->own}, error))
        return false;
    for (size_t place = 0; place < PLACES; place++)
        if (chosen[place] && s->trials[place].failed & 1u << DC_CHECK_DISTRIBUTION)
            rule_out_alike(s, place);
    return true;
}

static bool enter(const search *s, dc_findings *findings, dc_error *error) {
    const char **names = dc_arena_alloc(&findings->arena, OWN, sizeof *names);
    if (!names)
        return dc_fail_memory(error);
    findings->result.passing_presets = names;
    for (size_t place = 0; place < OWN; place++)
        if (s->trials[place].fits)
            names[findings->result.passing_preset_count++] = dc_dialect_preset_name(place);
    if (s->trials[OWN].fits)
        findings->result.passing_division_ulps = DC_GPU_DIVISION_ULPS;
    return true;
}

bool dc_hints_find(dc_findings *findings, dc_trace *trace, const dc_hint_notes *notes, dc_error *error) {
    search s = {.trace = trace, .own = &findings->result, .notes = notes};
    for (size_t place = 0; preset_at(place); place++)
        s.trials[place] = (dc_trial){.dialect = *preset_at(place), .fits = true};
    dc_trial *own = &s.trials[OWN];
    own->dialect = dc_trace_header_of(trace)->dialect;
    own->fits =
        s.own->findings_by_check[DC_CHECK_PENALTY] && own->dialect.division_ulps < DC_GPU_DIVISION_ULPS;
    own->dialect.division_ulps = DC_GPU_DIVISION_ULPS;
    const bool skewed = s.own->findings_by_check[DC_CHECK_DISTRIBUTION] != 0;
    if (skewed)
        rule_out_alike(&s, OWN);
    return screen(&s, error) && try_whole(&s, skewed, error) && try_whole(&s, false, error) &&
           enter(&s, findings, error);
}
