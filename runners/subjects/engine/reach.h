/* The optional parts of the engine, so that a run can tell which of them it reached. */
#ifndef DC_RUNNERS_SUBJECTS_ENGINE_REACH_H
#define DC_RUNNERS_SUBJECTS_ENGINE_REACH_H

#include <stdint.h>

/* The sampler's stages come first, in the order in which they run unless something else places them. */
/* clang-format off */
#define DC_FEATURES(X) \
    X(temperature) X(top_k) X(top_p) X(min_p) X(typical_p) X(epsilon_cutoff) X(eta_cutoff) X(top_n_sigma) X(xtc) \
    X(dynatemp) X(min_keep) X(sampler_order) X(dry) X(dry_breakers) X(no_repeat_ngram) X(bad_words) \
    X(own_windows) X(trees) X(blocks)
/* clang-format on */

#define DC_FEATURE_CONSTANT(name) DC_FEATURE_##name,
typedef enum dc_engine_feature { DC_FEATURES(DC_FEATURE_CONSTANT) DC_FEATURE_COUNT } dc_engine_feature;
#undef DC_FEATURE_CONSTANT

enum { DC_ENGINE_STAGES = DC_FEATURE_xtc + 1 };

/* A set of features. */
typedef uint32_t dc_features;
#define DC_FEATURE(name) ((dc_features)1 << DC_FEATURE_##name)

static inline const char *dc_feature_name(dc_engine_feature feature) {
#define DC_FEATURE_NAME(name) #name,
    static const char *const names[] = {DC_FEATURES(DC_FEATURE_NAME)};
#undef DC_FEATURE_NAME
    return names[feature];
}

#endif
