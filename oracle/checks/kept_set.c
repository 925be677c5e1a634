#include "oracle/checks/kept_set.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "oracle/findings.h"
#include "reference/stages/penalty.h"

/* Below this weight an f32 probability loses its digits, so an engine that compares those sees ties. */
#define TINY_WEIGHT 1e-36

enum { NO_STAGE = DC_KNOWN_STAGES };

static const struct {
    const dc_stage_rule *rule;
    const char *name, *not_applied, *too_many, *too_few;
} REASONS[DC_KNOWN_STAGES] = {
#define DC_STAGE(name, ...) \
    {&dc_##name##_stage, #name, #name "-not-applied", #name "-keeps-too-many", #name "-keeps-too-few"},
#include "reference/settings.def"
};

typedef struct row_judge {
    dc_kept_set set;
    dc_sampler sampler;
    dc_candidates all; /* every selectable token */
    /* What the latest run of the stages made of them. Stages are known by their place in REASONS. */
    dc_candidates left;
    uint8_t *cut_by;   /* [vocab] */
    double free_below; /* tokens below this logit may be kept or cut */
} row_judge;

typedef struct set_fault {
    enum { RIGHT, OUT_OF_ORDER, TOO_MANY, TOO_FEW } kind;
    const dc_candidate *token; /* the likeliest that is wrongly kept, or wrongly cut */
    const dc_candidate *lowest_kept;
} set_fault;

static size_t stage_at(const dc_sampler *sampler, size_t place) {
    size_t stage = 0;
    while (stage < NO_STAGE && REASONS[stage].rule != sampler->stages[place]->rule)
        stage++;
    return stage;
}

/* The request's sampler, with top_p in its place even if it is 1. */
static dc_sampler with_top_p(const dc_dialect *dialect, const dc_params *params) {
    dc_params changed = *params;
    changed.top_p = 0;
    dc_sampler sampler = dc_sampler_of(dialect, &changed);
    sampler.params = params;
    return sampler;
}

/* A batch runs top_p on all its rows, and a running sum can reach 1 before the last token. */
static void apply_top_p_of_one(dc_candidates *left) {
    const dc_mass mass = dc_mass_of(left);
    double tail = 0;
    for (size_t i = left->count - 1; i > 0 && (tail += dc_weight(left, i)) <= mass.drift * mass.total; i--)
        dc_keep(&left->items[i], false, true);
}

static void apply_stage(row_judge *self, size_t place, bool acts) {
    dc_candidates *left = &self->left;
    const size_t stage = stage_at(&self->sampler, place);
    dc_sampler_apply(&self->sampler, place, acts, left);
    for (size_t i = 0; i < left->count; i++)
        if (left->items[i].kept == DC_NOT_KEPT)
            self->cut_by[left->items[i].id] = (uint8_t)stage;
    dc_remove_cut(left);
}

static void run_stages(row_judge *self, size_t left_out, bool acts) {
    dc_candidate *items = memcpy(self->left.items, self->all.items, self->all.count * sizeof *items);
    dc_candidates *left = &self->left;
    *left = self->all;
    left->items = items;
    for (size_t i = 0; i < left->count; i++)
        self->cut_by[items[i].id] = NO_STAGE;
    for (size_t place = 0; place < self->sampler.count; place++) {
        const bool is_on = self->sampler.stages[place]->rule->is_on(self->sampler.params);
        if (is_on && stage_at(&self->sampler, place) != left_out)
            apply_stage(self, place, acts);
        else if (!is_on && left_out == NO_STAGE) /* an explanation must fit without this freedom */
            apply_top_p_of_one(left);
    }
    const double tiny = items[0].logit + left->scale.temperature * log(TINY_WEIGHT);
    self->free_below = items[left->count - 1].logit < tiny ? tiny : -INFINITY;
}

static size_t fewest(const dc_candidates *left) {
    size_t sure = 0;
    for (size_t i = 0; i < left->count; i++)
        sure += left->items[i].kept == DC_SURELY_KEPT;
    const size_t owed = dc_fewest_kept(left), most = owed > sure ? owed : sure;
    return most ? most : 1;
}

/* The widest that a tie can have been at any stage. */
static double tie_width(dc_scale scale, float logit) {
    const double tempered = dc_tie_width(scale, logit);
    scale.temperature = 1;
    return fmax(tempered, dc_tie_width(scale, logit));
}

static set_fault find_fault(const row_judge *self) {
    const dc_candidate *best_cut = NULL, *lowest_kept = NULL, *best_extra = NULL;
    for (const dc_candidate *item = self->all.items; item < self->all.items + self->all.count; item++) {
        const bool held = self->set.holds[item->id];
        if (!held && !best_cut)
            best_cut = item;
        if (!held || item->logit < self->free_below)
            continue;
        lowest_kept = item;
        if (!best_extra && self->cut_by[item->id] != NO_STAGE)
            best_extra = item;
    }
    const dc_candidates *left = &self->left;
    if (!left->has_holes && best_cut && lowest_kept &&
        best_cut->logit > lowest_kept->logit + tie_width(left->scale, lowest_kept->logit))
        return (set_fault){OUT_OF_ORDER, best_cut, lowest_kept};
    if (best_extra)
        return (set_fault){TOO_MANY, best_extra, lowest_kept};
    size_t held = 0;
    for (const dc_candidate *item = left->items; item < left->items + left->count; item++) {
        const bool counts = self->set.holds[item->id] || item->logit < self->free_below;
        if (!counts && item->kept == DC_SURELY_KEPT)
            return (set_fault){TOO_FEW, item, lowest_kept};
        held += counts;
    }
    const bool too_few = best_cut && (held < fewest(left) || !lowest_kept);
    return (set_fault){too_few ? TOO_FEW : RIGHT, best_cut, lowest_kept};
}

/* A stage that is left to chance may have acted or not. If neither fits, the fault is that of its acting. */
static set_fault fault_without(row_judge *self, size_t left_out) {
    if (self->sampler.chance < 1) {
        run_stages(self, left_out, false);
        if (find_fault(self).kind == RIGHT)
            return (set_fault){.kind = RIGHT};
    }
    run_stages(self, left_out, true);
    return find_fault(self);
}

/* ---- The finding ---- */

static bool truncates(const row_judge *self, size_t stage) {
    return stage != DC_STAGE_NUMBER_temperature && REASONS[stage].rule->is_on(self->sampler.params);
}

/* A missing token does not say who cut it, so a stage is named only if it is the only one. */
static const char *too_few_reason(const row_judge *self) {
    const char *reason = NULL;
    for (size_t stage = 0; stage < NO_STAGE; stage++)
        if (truncates(self, stage))
            reason = reason ? "kept-too-few" : REASONS[stage].too_few;
    return reason ? reason : "cut-by-no-stage";
}

static void say_sizes(const row_judge *self, dc_finding *finding) {
    const dc_candidates *left = &self->left;
    dc_candidates all = self->all;
    all.scale = left->scale;
    double total = 0, held = 0, possible = 0;
    for (size_t i = 0; i < all.count; i++) {
        const double weight = dc_weight(&all, i);
        total += weight;
        held += self->set.holds[all.items[i].id] * weight;
        possible += self->cut_by[all.items[i].id] == NO_STAGE ? weight : 0;
    }
    dc_finding_say(finding, "keeps %zu of %zu tokens, with %.6g of their mass; want ", self->set.count,
                   all.count, held / total);
    if (fewest(left) < left->count)
        dc_finding_say(finding, "%zu to %zu, with at most %.6g", fewest(left), left->count, possible / total);
    else
        dc_finding_say(finding, "%zu, with %.6g", left->count, possible / total);
}

static void say_dropped_tie(const row_judge *self, float logit, dc_finding *finding) {
    size_t tied = 0, held = 0;
    for (const dc_candidate *item = self->all.items; item < self->all.items + self->all.count; item++) {
        tied += item->logit == logit;
        held += item->logit == logit && self->set.holds[item->id];
    }
    if (tied > 1)
        dc_finding_say(finding, "\n%zu tokens tie there, and %zu of them are kept", tied, held);
}

static void describe(const row_judge *self, set_fault fault, dc_finding *finding) {
    const dc_candidate *token = fault.token;
    finding->token = token->id;
    say_sizes(self, finding);
    if (fault.kind == OUT_OF_ORDER) {
        finding->reason = "kept-out-of-order";
        dc_finding_say(finding, "\nit cuts %d, whose logit is %.9g, but keeps %d at %.9g", token->id,
                       token->logit, fault.lowest_kept->id, fault.lowest_kept->logit);
    } else if (fault.kind == TOO_MANY) {
        finding->reason = REASONS[self->cut_by[token->id]].too_many;
        dc_finding_say(finding, "\nit keeps %d, whose logit %.9g %s cuts off", token->id, token->logit,
                       REASONS[self->cut_by[token->id]].name);
    } else {
        finding->reason = too_few_reason(self);
        dc_finding_say(finding, "\nit cuts %d, whose logit is %.9g", token->id, token->logit);
        say_dropped_tie(self, token->logit, finding);
    }
}

static void judge(row_judge *self, dc_finding *finding) {
    const set_fault fault = fault_without(self, NO_STAGE);
    if (fault.kind == RIGHT)
        return;
    describe(self, fault, finding);
    for (size_t stage = 0; stage < NO_STAGE; stage++)
        if (truncates(self, stage) && fault_without(self, stage).kind == RIGHT) {
            finding->reason = REASONS[stage].not_applied;
            dc_finding_say(finding, "\nthe set would be right without %s", REASONS[stage].name);
            return;
        }
    /* Any fault can move a boundary to where this would, so it is no reason. */
    if (fault_without(self, DC_STAGE_NUMBER_temperature).kind == RIGHT)
        dc_finding_say(finding, "\nthe set would be right without the temperature, which may be chance");
}

static bool keeps_unselectable(const dc_threshold *row, dc_kept_set set, dc_finding *finding) {
    for (size_t id = 0; id < row->vocab; id++)
        if (set.holds[id] && !dc_is_selectable(row->logits[id])) {
            finding->reason = "kept-unselectable";
            finding->token = (int64_t)id;
            dc_finding_say(finding, "keeps %zu, which is banned or has a logit of -inf or nan", id);
            return true;
        }
    return false;
}

bool dc_judge_kept_set(const dc_law *law, const dc_dialect *dialect, dc_kept_set set, dc_finding *finding) {
    const dc_threshold *row = &law->row;
    if (keeps_unselectable(row, set, finding))
        return true;
    row_judge self = {.set = set,
                      .sampler = with_top_p(dialect, law->sampler.params),
                      .all = {.items = calloc(row->vocab, sizeof(dc_candidate)), .scale = row->scale},
                      .left = {.items = calloc(row->vocab, sizeof(dc_candidate))},
                      .cut_by = malloc(row->vocab)};
    const bool ok = self.all.items && self.left.items && self.cut_by;
    if (ok) {
        self.all.scale.temperature = 1;
        dc_list_candidates(&self.all, row->logits, row->vocab, -INFINITY, -INFINITY);
        judge(&self, finding);
    }
    free(self.all.items);
    free(self.left.items);
    free(self.cut_by);
    return ok;
}

bool dc_kept_set_is_plainly_right(const dc_law *law, dc_kept_set set) {
    const dc_threshold *row = &law->row;
    float lowest_kept = INFINITY, best_cut = -INFINITY;
    for (size_t id = 0; id < row->vocab; id++) {
        const float logit = row->logits[id];
        if (set.holds[id])
            lowest_kept = logit >= lowest_kept ? lowest_kept : isnan(logit) ? -INFINITY : logit;
        else if (logit > best_cut)
            best_cut = logit;
    }
    return !law->listed && set.count && lowest_kept >= row->possible && best_cut <= lowest_kept &&
           best_cut <= row->sure && (set.count >= row->fewest || best_cut < row->possible);
}
