/* The rows of dialect_fields.def, for code that treats all fields alike. */
#ifndef DC_REFERENCE_FIELDS_H
#define DC_REFERENCE_FIELDS_H

#include "decodecheck/dialect.h"

typedef enum dc_field_kind {
    DC_FIELD_CHOICE,   /* an enum */
    DC_FIELD_SET,      /* a bit for each value of an enum */
    DC_FIELD_SEQUENCE, /* each dc_stage once */
    DC_FIELD_FLAG,
    DC_FIELD_NUMBER
} dc_field_kind;

/* How the `dialect` command looks for a field's value. The usual value is that of the default preset. */
typedef enum dc_field_search {
    DC_SEARCH_TOGETHER, /* its two values compute different logits, so all combinations are tried */
    DC_SEARCH_LOOSENS,  /* the other value allows all that the usual one does, and more */
    DC_SEARCH_TIGHTENS, /* the other value allows less */
    DC_SEARCH_FORMS,    /* each form is tried by itself */
    DC_SEARCH_PLACES,   /* it orders sampler stages, so it matters only where a request uses them */
    DC_SEARCH_TOLD, /* only the `logprobs` check reads it, so it is tried last, and only then does that count
                     */
    DC_SEARCH_NEVER
} dc_field_search;

typedef struct dc_dialect_field {
    const char *name;
    size_t offset, size; /* in dc_dialect */
    dc_field_kind kind;
    dc_field_search search;
    const char *const *words; /* in the order of its enum, then NULL */
    size_t word_count;
} dc_dialect_field;

/* DC_FIELD_ties and the like index DC_FIELDS. */
enum {
#define DC_FIELD(key, ...) DC_FIELD_##key,
#include "reference/dialect_fields.def"
    DC_FIELD_COUNT,
    /* The fields from this one on came after the first release, whose readers refuse their keys. */
    DC_FIRST_ADDED_FIELD = DC_FIELD_division_ulps + 1
};

extern const dc_dialect_field DC_FIELDS[DC_FIELD_COUNT];

/* What an object without "base" starts from. */
#define DC_DEFAULT_PRESET "vllm"

/* One field's value, copied out of a dialect or into one. A choice or a set is words[0]. */
typedef union dc_field_value {
    unsigned words[DC_STAGE_COUNT];
    bool flag;
    double number;
} dc_field_value;

dc_field_value dc_field_get(const dc_dialect_field *field, const dc_dialect *dialect);
void dc_field_set(const dc_dialect_field *field, dc_dialect *dialect, dc_field_value value);

/* Whether the fields from number `first` up to `end` are equal. */
bool dc_fields_equal(const dc_dialect *a, const dc_dialect *b, size_t first, size_t end);
/* The name of the first preset that equals `dialect` in those fields, or NULL. */
const char *dc_preset_matching(const dc_dialect *dialect, size_t first, size_t end);
/* What `dialect` means when only the first release's fields are stated. The added ones are those of the
 * first release's preset that it then equals, or else zero: a later preset must not change a stored dialect.
 */
dc_dialect dc_dialect_implied(const dc_dialect *dialect);

/* The temperature at which the engine runs a request that asks for this one. */
double dc_dialect_temperature(const dc_dialect *dialect, double asked);

#endif
