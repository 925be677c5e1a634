#include "decodecheck/dialect.h"

#include <string.h>

#include "reference/fields.h"
#include "support/fail.h"

/* ---- Presets ---- */

static const struct {
    const char *name;
    dc_dialect dialect;
} PRESETS[] = {
#define DC_PRESET(name, ...) {name, {__VA_ARGS__}},
#include "reference/presets.def"
};

/* How many of them the first release had. */
enum { RELEASED_PRESETS = 10 };

const char *dc_dialect_preset_name(size_t index) {
    return index < DC_COUNT(PRESETS) ? PRESETS[index].name : NULL;
}

const dc_dialect *dc_dialect_preset(const char *name) {
    for (size_t i = 0; i < DC_COUNT(PRESETS); i++)
        if (strcmp(name, PRESETS[i].name) == 0)
            return &PRESETS[i].dialect;
    return NULL;
}

/* ---- Fields ---- */

static const char *const WORDS_OF_bool[] = {"false", "true", NULL};
static const char *const WORDS_OF_double[] = {NULL};
#define DC_WORD(constant, word) [constant] = (word)
#define DC_ENUM(type, ...)                                                                      \
    _Static_assert(sizeof(type) == sizeof(unsigned), "dc_field_value holds enums as unsigned"); \
    static const char *const WORDS_OF_##type[] = {__VA_ARGS__, NULL};
#include "reference/dialect_fields.def"

const dc_dialect_field DC_FIELDS[DC_FIELD_COUNT] = {
#define DC_FIELD(key, kind, type, search, meaning) \
    {#key,                                         \
     offsetof(dc_dialect, key),                    \
     sizeof PRESETS->dialect.key,                  \
     DC_FIELD_##kind,                              \
     DC_SEARCH_##search,                           \
     WORDS_OF_##type,                              \
     DC_COUNT(WORDS_OF_##type) - 1},
#include "reference/dialect_fields.def"
};

dc_field_value dc_field_get(const dc_dialect_field *field, const dc_dialect *dialect) {
    dc_field_value value = {.words = {0}};
    memcpy(&value, (const char *)dialect + field->offset, field->size);
    return value;
}

void dc_field_set(const dc_dialect_field *field, dc_dialect *dialect, dc_field_value value) {
    memcpy((char *)dialect + field->offset, &value, field->size);
}

bool dc_fields_equal(const dc_dialect *a, const dc_dialect *b, size_t first, size_t end) {
    for (const dc_dialect_field *field = DC_FIELDS + first; field < DC_FIELDS + end; field++)
        if (memcmp((const char *)a + field->offset, (const char *)b + field->offset, field->size) != 0)
            return false;
    return true;
}

const char *dc_preset_matching(const dc_dialect *dialect, size_t first, size_t end) {
    for (size_t i = 0; i < DC_COUNT(PRESETS); i++)
        if (dc_fields_equal(dialect, &PRESETS[i].dialect, first, end))
            return PRESETS[i].name;
    return NULL;
}

dc_dialect dc_dialect_implied(const dc_dialect *dialect) {
    for (size_t i = 0; i < RELEASED_PRESETS; i++)
        if (dc_fields_equal(dialect, &PRESETS[i].dialect, 0, DC_FIRST_ADDED_FIELD))
            return PRESETS[i].dialect;
    dc_dialect implied = *dialect;
    for (size_t i = DC_FIRST_ADDED_FIELD; i < DC_FIELD_COUNT; i++)
        dc_field_set(&DC_FIELDS[i], &implied, (dc_field_value){.words = {0}});
    return implied;
}

double dc_dialect_temperature(const dc_dialect *dialect, double asked) {
    if (asked == 0 || asked < dialect->greedy_below)
        return 0;
    return asked < dialect->least_temperature ? dialect->least_temperature : asked;
}
