/* The traffic: seeded experiments of valid requests, one kind for each feature. */
#ifndef DC_RUNNERS_TOOLS_AUDIT_SCENES_H
#define DC_RUNNERS_TOOLS_AUDIT_SCENES_H

#include "runners/tools/audit/audit.h"

/* With room for `count` requests, and none yet. NULL without memory. */
dc_experiment *dc_experiment_new(dc_audit *audit, dc_feature feature, size_t count);
/* NULL if the feature has no scene of its own, or if it cannot be played; its obstacle then says why. */
dc_experiment *dc_scene_for(dc_audit *audit, dc_feature feature);

/* A greedy request whose bias lets only the words win. Its prompt is made of them if `worded`. */
dc_ask dc_race(dc_audit *audit, bool worded, int max_tokens);
/* A prompt that a model may go on from in many ways, and that has none of the words. */
const char *dc_open_prompt(dc_audit *audit);
/* Makes the prompt of the first `count` of ask->words. */
void dc_set_worded_prompt(dc_audit *audit, dc_ask *ask, size_t count);
/* Whether a feature that is held has a form of its scene still to come. */
bool dc_scene_has_more_forms(const dc_audit *audit, dc_feature feature);

#endif
