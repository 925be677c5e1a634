#include <stdlib.h>
#include <string.h>

#include "mutants/mutant.h"
#include "support/rng.h"

/* Sets `hit` for each mutant that the entry matches, and behind those for each unparsed stretch. */
typedef bool matcher(const dc_mutants *set, const char *entry, bool *hit, dc_error *error);

/* Whether `entry` is a whole part of a Python name such as Class.method.inner. */
static bool is_dotted_part(const char *function, const char *entry) {
    for (const char *at = strstr(function, entry); at && *entry; at = strstr(at + 1, entry))
        if ((at == function || at[-1] == '.') && strchr(".", at[strlen(entry)]))
            return true;
    return false;
}

static bool is_named(const char *function, const char *name) {
    const char *colon = strrchr(function, ':');
    return strcmp(function, name) == 0 || is_dotted_part(function, name) ||
           (colon && strcmp(colon + 1, name) == 0);
}

static bool match_function(const dc_mutants *set, const char *entry, bool *hit, dc_error *error) {
    bool any = false;
    for (size_t i = 0; i < set->count; i++)
        if (is_named(set->items[i].function, entry))
            any = hit[i] = true;
    for (size_t i = 0; i < set->unparsed_count; i++)
        hit[set->count + i] |= is_named(set->unparsed[i].function, entry);
    return any || dc_fail(error, "--function: no mutant lies in \"%s\"", entry);
}

static bool match_operator(const dc_mutants *set, const char *entry, bool *hit, dc_error *error) {
    char names[256] = "";
    for (dc_operator kind = 0; kind < DC_OPERATOR_COUNT; kind++) {
        if (strcmp(dc_operator_name(kind), entry) == 0) {
            for (size_t i = 0; i < set->count; i++)
                hit[i] |= set->items[i].kind == kind;
            for (size_t i = 0; i < set->unparsed_count; i++)
                hit[set->count + i] |= kind != DC_PATCH;
            return true;
        }
        snprintf(names + strlen(names), sizeof names - strlen(names), " %s", dc_operator_name(kind));
    }
    return dc_fail(error, "--operator: \"%s\" is none of:%s", entry, names);
}

/* Whether `path` is the first `length` bytes of `name`, or ends with them as whole components. */
static bool path_ends_with(const char *path, const char *name, size_t length) {
    if (strncmp(name, "./", 2) == 0)
        name += 2, length -= 2;
    if (strlen(path) < length)
        return false;
    const char *tail = path + strlen(path) - length;
    return strncmp(tail, name, length) == 0 && (tail == path || tail[-1] == '/');
}

static bool match_lines(const dc_mutants *set, const char *entry, bool *hit, dc_error *error) {
    const char *colon = strrchr(entry, ':');
    char *end;
    const long first = strtol(colon ? colon + 1 : entry, &end, 10);
    const long last = *end == '-' ? strtol(end + 1, &end, 10) : first;
    if (*end || first < 1 || last < first)
        return dc_fail(error, "--lines takes [FILE:]FIRST[-LAST], not \"%s\"", entry);
    bool any = false;
    for (size_t i = 0; i < set->count; i++) {
        const dc_edit *edit = set->items[i].edits;
        const dc_source_file *source = &set->sources[edit->source];
        if (colon && !path_ends_with(source->path, entry, (size_t)(colon - entry)))
            continue;
        const long line = (long)dc_source_position(source, edit->start).line;
        if (line >= first && line <= last)
            any = hit[i] = true;
    }
    for (size_t i = 0; i < set->unparsed_count; i++) {
        const dc_unparsed *code = &set->unparsed[i];
        const dc_source_file *source = &set->sources[code->source];
        hit[set->count + i] |= (!colon || path_ends_with(source->path, entry, (size_t)(colon - entry))) &&
                               (long)dc_source_position(source, code->start).line <= last &&
                               (long)dc_source_position(source, code->end).line >= first;
    }
    return any || dc_fail(error, "--lines: no mutant lies in %s", entry);
}

static bool match_selector(const dc_mutants *set, const char *entry, bool *hit, dc_error *error) {
    size_t index;
    if (!dc_mutants_find(set, entry, &index, error))
        return dc_fail_within(error, "--only");
    return hit[index] = true;
}

static bool narrow(dc_mutants *set, const char *const *entries, matcher *match, dc_error *error) {
    if (!entries || !*entries)
        return true;
    bool *hit = dc_arena_alloc(&set->arena, set->count + set->unparsed_count, sizeof *hit);
    if (!hit)
        return dc_fail_memory(error);
    for (; *entries; entries++)
        if (!match(set, *entries, hit, error))
            return false;
    for (size_t i = 0; i < set->count; i++)
        set->items[i].selected &= hit[i];
    for (size_t i = 0; i < set->unparsed_count; i++)
        set->unparsed[i].selected &= hit[set->count + i];
    return true;
}

static uint64_t rank_of(const dc_mutant *mutant, uint64_t seed) {
    return dc_mix(dc_hash(mutant->id, sizeof mutant->id) ^ dc_mix(seed));
}

typedef struct ticket {
    uint64_t rank;
    dc_mutant *mutant;
} ticket;

static int compare_tickets(const void *first, const void *second) {
    const ticket *a = first, *b = second;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

/* Ranks by id rather than by place, so that an edit elsewhere leaves most of the sample as it was. */
static bool keep_sample(dc_mutants *set, size_t size, uint64_t seed, dc_error *error) {
    ticket *tickets = dc_arena_alloc(&set->arena, set->count, sizeof *tickets);
    if (!tickets)
        return dc_fail_memory(error);
    size_t count = 0;
    for (dc_mutant *mutant = set->items; mutant < set->items + set->count; mutant++)
        if (mutant->selected)
            tickets[count++] = (ticket){rank_of(mutant, seed), mutant};
    qsort(tickets, count, sizeof *tickets, compare_tickets);
    for (size_t i = size; i < count; i++)
        tickets[i].mutant->selected = false;
    return true;
}

size_t dc_mutants_selected(const dc_mutants *set) {
    size_t count = 0;
    for (size_t i = 0; i < set->count; i++)
        count += set->items[i].selected;
    return count;
}

bool dc_mutants_select(dc_mutants *set, const dc_subset *subset, dc_error *error) {
    if (!narrow(set, subset->functions, match_function, error) ||
        !narrow(set, subset->lines, match_lines, error) ||
        !narrow(set, subset->operators, match_operator, error) ||
        !narrow(set, subset->selectors, match_selector, error))
        return false;
    for (size_t i = 0; subset->one_in && i < set->count; i++)
        set->items[i].selected &= rank_of(&set->items[i], subset->seed) <= UINT64_MAX / subset->one_in;
    if (dc_mutants_selected(set) == 0 && !subset->may_be_empty)
        return dc_fail(error, "none of the %zu mutants passes all the filters", set->count);
    if (subset->sample && !keep_sample(set, subset->sample, subset->seed, error))
        return false;
    size_t place = 0;
    for (size_t i = 0; subset->shards && i < set->count; i++)
        if (set->items[i].selected)
            set->items[i].selected = place++ % subset->shards == subset->shard - 1;
    return true;
}
