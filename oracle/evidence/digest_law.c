#include "oracle/evidence/digest_law.h"

#include <math.h>
#include <stdlib.h>

#include "support/arena.h"

typedef struct span {
    double least, most;
} span;

/* A law on its way through the stages. While the tail may be kept, the last candidate stands for its best. */
typedef struct following {
    dc_digest_law *law;
    const dc_row *row;
    const dc_digest_head *said;
    bool has_sums; /* they are over the tokens that may be selected, and no others */
    bool has_tail, tail_is_whole, pick_in_tail;
    float pick;         /* its logit; NaN if it is not listed */
    double least_total; /* that a top-p at this temperature has left */
} following;

static bool can_follow(const dc_sampler *sampler) {
    bool can = sampler->params->temperature > 0 && sampler->params->dynatemp_range == 0 &&
               sampler->params->min_keep <= 1;
    for (size_t i = 0; i < sampler->count; i++) {
        const dc_stage_rule *rule = sampler->stages[i]->rule;
        can &= rule == &dc_temperature_stage || rule == &dc_top_k_stage || rule == &dc_top_p_stage ||
               rule == &dc_min_p_stage;
    }
    return can;
}

/* Lists the head. Returns the best logit, or NaN if that is unknown or leaves the row no softmax. */
static float list_head(following *self) {
    const dc_laid_digest *laid = self->row->digest;
    dc_candidates *head = &self->law->head;
    float best = -INFINITY;
    size_t masked = 0;
    for (const dc_digest_record *token = laid->tokens; token < laid->tokens + laid->count; token++) {
        const bool banned = dc_row_bans(self->row, token->id);
        masked += banned && token->penalized == -INFINITY;
        if (banned || !(token->penalized >= self->said->rest))
            continue;
        best = fmaxf(best, token->penalized);
        if (token->penalized > self->said->rest)
            head->items[head->count++] =
                (dc_candidate){(int32_t)token->id, token->penalized, DC_SURELY_KEPT, false};
    }
    dc_sort_candidates(head);
    self->has_sums = masked == self->row->banned_count && isfinite(self->said->log_sum);
    return isfinite(best) ? best : NAN;
}

static size_t head_count(const following *self) {
    return self->law->head.count - self->has_tail;
}

static double weight_of(const following *self, double logit) {
    const dc_scale *scale = &self->law->head.scale;
    return exp((logit - scale->best) / scale->temperature);
}

static bool sums_apply(const following *self) {
    return self->has_sums && self->said->temperature == (float)self->law->head.scale.temperature;
}

static double head_weight(const following *self) {
    double sum = 0;
    for (size_t i = 0; i < head_count(self); i++)
        sum += dc_weight(&self->law->head, i);
    return sum;
}

static span tail_weight(const following *self) {
    if (!self->has_tail)
        return (span){0, 0};
    const double limit = (double)self->row->vocab * weight_of(self, self->said->rest);
    if (!sums_apply(self))
        return (span){0, limit};
    const double total = exp((double)self->said->log_sum), tail = total - head_weight(self);
    return (span){self->tail_is_whole ? fmax(tail - DC_DIGEST_ERROR * total, 0) : 0,
                  fmax(fmin(tail + DC_DIGEST_ERROR * total, limit), 0)};
}

/* In an engine's running sums, each token of the tail may be lost or rounded by a grain. Half-precision steps
 * may weigh it as wrongly as its depth allows, and what lies deeper than 20 is too light to matter. */
static dc_mass weigh(const following *self) {
    dc_candidates head = self->law->head;
    head.count = head_count(self);
    dc_mass mass = head.count ? dc_mass_of(&head) : (dc_mass){0};
    const span tail = tail_weight(self);
    const double drift = mass.drift;
    mass.total = fmax(mass.total + tail.most, 1);
    mass.least_total = fmin(fmax(fmax(mass.least_total + tail.least, self->least_total), 1), mass.total);
    const double share = fmin(tail.most / mass.least_total, 1);
    const double deepest = head.scale.temperature * (20 + log((double)self->row->vocab));
    dc_set_tolerance(&mass, head.scale, head.scale.best,
                     drift + 2 * fmin(share, (double)self->row->vocab * DC_SUM_GRAIN) +
                         2 * (double)head.count * DC_SUM_GRAIN * self->has_tail,
                     share * dc_depth_error(head.scale, (float)(head.scale.best - deepest)));
    return mass;
}

/* The tokens ahead of the pick. The least leaves out all that may count as tied with it. */
typedef struct ahead {
    span count, weight;
} ahead;

static ahead ahead_of_pick(const following *self) {
    const dc_laid_digest *laid = self->row->digest;
    const dc_digest_head *said = self->said;
    const double tied = self->pick + dc_tie_width(self->law->head.scale, self->pick);
    ahead all = {{0, 0}, {0, 0}};
    for (const dc_digest_record *token = laid->tokens; token < laid->tokens + laid->count; token++) {
        if (!(token->penalized > self->pick) || dc_row_bans(self->row, token->id))
            continue;
        const double weight = weight_of(self, token->penalized);
        const bool clear = token->penalized > tied;
        all = (ahead){{all.count.least + clear, all.count.most + 1},
                      {all.weight.least + clear * weight, all.weight.most + weight}};
    }
    if (self->pick >= said->rest)
        return all;
    const bool counted = self->has_sums && said->token == self->row->token && !isnan(said->mass_above);
    const double count = counted ? fmax(said->count_above - all.count.most, 0) : (double)self->row->vocab;
    const double heaviest = weight_of(self, said->rest), near = weight_of(self, tied);
    span weight = {count * weight_of(self, self->pick) * counted, count * heaviest};
    if (counted && sums_apply(self)) {
        const double total = exp((double)said->log_sum), above = said->mass_above * total - all.weight.most;
        weight = (span){fmax(weight.least, above - 2 * DC_DIGEST_ERROR * total),
                        fmin(weight.most, above + 2 * DC_DIGEST_ERROR * total)};
    }
    /* Unlisted logits are of the raw type. If it has no value between the pick and its tie width, none of
     * them is near. Otherwise as many are near as their weight allows. */
    const dc_dtype raw = self->row->step->digests.raw;
    const bool spaced =
        dc_round_to(raw, self->pick) == self->pick && tied - self->pick < dc_ulp(raw, self->pick) / 2;
    const double clear = !counted ? 0
                         : spaced ? count
                         : heaviest > near
                             ? fmin(fmax((weight.least - count * near) / (heaviest - near), 0), count)
                             : 0;
    return (ahead){
        {all.count.least + clear, all.count.most + count},
        {all.weight.least + fmax(weight.least - (count - clear) * near, 0), all.weight.most + weight.most}};
}

static void judge_pick(following *self, const dc_known_stage *stage, bool surely, bool possibly) {
    dc_digest_law *law = self->law;
    if (law->pick != DC_NOT_KEPT && !possibly) {
        law->pick = DC_NOT_KEPT;
        law->cut_by = stage;
    } else if (law->pick == DC_SURELY_KEPT && !surely) {
        law->pick = DC_POSSIBLY_KEPT;
    }
}

static void judge_listed_pick(following *self, const dc_known_stage *stage, const dc_params *params,
                              dc_mass mass) {
    const dc_scale scale = self->law->head.scale;
    if (stage->rule == &dc_min_p_stage) {
        const double edge = scale.best + scale.temperature * log(params->min_p);
        judge_pick(self, stage, self->pick >= edge, !(self->pick < edge - dc_tie_width(scale, (float)edge)));
        return;
    }
    const ahead all = ahead_of_pick(self);
    if (stage->rule == &dc_top_k_stage)
        judge_pick(self, stage, all.count.most < (double)params->top_k,
                   all.count.least < (double)params->top_k);
    else
        judge_pick(self, stage, all.weight.most == 0 || all.weight.most < params->top_p * mass.least_total,
                   all.weight.least < (params->top_p + mass.tolerance) * mass.total);
}

/* Takes the tokens that the stage cut off the list. */
static void note_cuts(following *self, const dc_known_stage *stage) {
    dc_candidates *head = &self->law->head;
    const double near_tail = self->said->rest + dc_tie_width(head->scale, self->said->rest);
    for (size_t i = 0; i < head_count(self); i++) {
        dc_candidate *item = &head->items[i];
        if (self->has_tail && item->logit <= near_tail)
            dc_keep(item, false, true);
        if (item->id == self->row->token)
            judge_pick(self, stage, true, item->kept != DC_NOT_KEPT);
    }
    self->tail_is_whole = false;
    if (self->has_tail && head->items[head->count - 1].kept == DC_NOT_KEPT) {
        self->has_tail = false;
        judge_pick(self, stage, true, !self->pick_in_tail);
    }
    dc_remove_cut(head);
}

static void apply_stage(following *self, const dc_sampler *sampler, size_t place) {
    const dc_known_stage *stage = sampler->stages[place];
    dc_candidates *head = &self->law->head;
    if (stage->rule == &dc_temperature_stage) {
        dc_sampler_apply(sampler, place, true, head);
        self->least_total = 0;
        return;
    }
    const bool by_mass = stage->rule == &dc_top_p_stage;
    const dc_mass mass = by_mass ? weigh(self) : (dc_mass){0};
    if (!isnan(self->pick))
        judge_listed_pick(self, stage, sampler->params, mass);
    self->least_total = by_mass ? (sampler->params->top_p - mass.tolerance) * mass.least_total : 0;
    if (by_mass)
        dc_keep_until(head, true, self->least_total, (sampler->params->top_p + mass.tolerance) * mass.total);
    else
        dc_sampler_apply(sampler, place, true, head);
    note_cuts(self, stage);
}

bool dc_digest_law_build(dc_digest_law *law, const dc_row *row, const dc_sampler *sampler) {
    const dc_laid_digest *laid = row->digest;
    if (!DC_RESERVE(law->head.items, law->capacity, laid->count + 1))
        return false;
    *law = (dc_digest_law){.head.items = law->head.items, .capacity = law->capacity};
    const bool listed = laid->listed[row->token];
    following self = {.law = law,
                      .row = row,
                      .said = &laid->digest.head,
                      .has_tail = laid->digest.head.rest > -INFINITY,
                      .tail_is_whole = true,
                      .pick = listed ? laid->penalized[row->token] : NAN};
    const float best = list_head(&self);
    law->known = can_follow(sampler) && !isnan(best) && (listed || self.has_tail);
    if (!law->known)
        return true;
    self.pick_in_tail = !(self.pick > self.said->rest);
    law->pick = listed ? DC_SURELY_KEPT : DC_POSSIBLY_KEPT;
    dc_candidates *head = &law->head;
    if (self.has_tail)
        head->items[head->count++] = (dc_candidate){-1, self.said->rest, DC_SURELY_KEPT, false};
    head->fewest = head->count;
    head->scale = dc_row_scale(row, laid->penalized, best, sampler->params->temperature);
    for (size_t place = 0; place < sampler->count; place++)
        apply_stage(&self, sampler, place);
    judge_pick(&self, NULL, true, !(self.pick < dc_underflow_edge(head->scale, best)));
    law->mass = weigh(&self);
    head->count = head_count(&self);
    return true;
}
