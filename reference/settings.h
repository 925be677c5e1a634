/* The rows of settings.def, for code that treats all settings alike. */
#ifndef DC_REFERENCE_SETTINGS_H
#define DC_REFERENCE_SETTINGS_H

#include "decodecheck/capture.h"
#include "support/arena.h"

typedef enum dc_setting_kind {
    DC_KIND_REAL,   /* double */
    DC_KIND_WHOLE,  /* int64_t */
    DC_KIND_WINDOW, /* int64_t: a number of last tokens, DC_UNLIMITED or DC_SHARED_WINDOW */
    DC_KIND_IDS,    /* dc_ids */
    DC_KIND_WORDS,  /* dc_words */
    DC_KIND_NAMES,  /* dc_names */
    DC_KIND_BIAS,   /* logit_bias and logit_bias_count */
    DC_KIND_SEED    /* has_seed and seed */
} dc_setting_kind;

/* DC_SETTING_top_k and the like index DC_SETTINGS. */
enum {
#define DC_SETTING(key, ...) DC_SETTING_##key,
#define DC_STAGE(stage, key, ...) DC_SETTING_##key,
#include "reference/settings.def"
    DC_SETTING_COUNT,
    DC_SETTING_NONE = -1
};

typedef struct dc_setting_range {
    double least, most;
    const char *rule; /* completes "must be" */
} dc_setting_range;

typedef struct dc_setting {
    const char *name;
    size_t offset; /* in dc_params */
    double usual;  /* the default of a real, a whole or a window */
    const dc_setting_range *range;
    dc_setting_kind kind;
    int needs;         /* the setting without which this one has no effect, or DC_SETTING_NONE */
    const char *stage; /* the sampler stage that it switches on, or NULL */
} dc_setting;

extern const dc_setting DC_SETTINGS[DC_SETTING_COUNT];

/* The setting with this key, or NULL. */
const dc_setting *dc_setting_named(const char *name);
/* Whether it came after the first release, whose readers refuse its key. */
bool dc_setting_is_added(const dc_setting *setting);

/* The member, whose type the setting's kind gives. */
static inline void *dc_setting_place(const dc_setting *setting, dc_params *params) {
    return (char *)params + setting->offset;
}

static inline const void *dc_setting_value(const dc_setting *setting, const dc_params *params) {
    return (const char *)params + setting->offset;
}

/* The value of a real, a whole or a window. A zero that stands for the default gives the default. */
double dc_setting_number(const dc_setting *setting, const dc_params *params);
/* Whether a writer leaves it out. Reals are compared by their bits. */
bool dc_setting_is_default(const dc_setting *setting, const dc_params *params);
/* Whether it asks for something: it is neither the default nor another spelling of it, as top_k -1 is. */
bool dc_setting_is_on(const dc_setting *setting, const dc_params *params);
void dc_setting_reset(const dc_setting *setting, dc_params *params);

/* Points `windows` at every window of `params`, and returns how many there are. */
size_t dc_params_windows(dc_params *params, int64_t *windows[DC_SETTING_COUNT]);
/* Copies `from` (NULL: the defaults), with its lists in `arena`. `to` may be `from`. False without memory. */
bool dc_params_copy(dc_params *to, const dc_params *from, dc_arena *arena);

#endif
