/* Source files, and the mutants of them. */
#ifndef DC_MUTANTS_MUTANT_H
#define DC_MUTANTS_MUTANT_H

#include <stdint.h>
#include <stdio.h>

#include "mutants/languages/language.h"
#include "support/arena.h"

typedef struct dc_source_file {
    const char *path; /* from the project's root, with no link in it */
    const char *text;
    size_t size;
    dc_language language;
    const char *note; /* for the user: what of it gives no mutants; or NULL */
} dc_source_file;

/* Bytes [start, end) of a source give way to `replacement`. */
typedef struct dc_edit {
    size_t source, start, end;
    const char *replacement;
    bool keeps_lines; /* empty lines may make up for those that it removes */
} dc_edit;

typedef enum dc_operator {
    DC_BREAK_CONTINUE,
    DC_DROP_OPERAND,
    DC_FORCE_CONDITION,
    DC_DELETE_STATEMENT,
    DC_DELETE_GUARD,
    DC_BOUNDARY,
    DC_EQUALITY,
    DC_ARITHMETIC,
    DC_CONSTANT,
    DC_MIN_MAX,
    DC_PATCH,
    DC_ANY_ALL,
    DC_CUMPROD_CUMSUM,
    DC_SLICE_END,
    DC_DROP_CLONE,
    DC_OPERATOR_COUNT
} dc_operator;

/* "break-continue" and so on. */
const char *dc_operator_name(dc_operator kind);

typedef struct dc_mutant {
    /* "FILE:FUNCTION: if (a {< => <=} b)". It has no line number, so that it holds when lines move. */
    const char *name;
    char id[9]; /* a hash of the name without its white space */
    dc_operator kind;
    const char *function; /* or the macro; empty outside any */
    const dc_edit *edits; /* one for each file; only a patch has several */
    size_t edit_count;
    const char *patch; /* its text, for DC_PATCH */
    bool selected;
    /* A change of the original that fails the tests if, and only if, they reach this mutant's statement. Its
     * replacement is NULL where there is none. */
    dc_edit trap;
    bool trap_stops_build; /* it renames a constant or a macro, so it is the build that fails */
} dc_mutant;

/* Bytes [start, end) of code that #if hid from the parser. The build must not compile what is selected. */
typedef struct dc_unparsed {
    size_t source, start, end;
    const char *function;
    bool selected;
} dc_unparsed;

/* Start from {.root = the project's real path}. */
typedef struct dc_mutants {
    const char *root;
    dc_source_file *sources;
    size_t source_count, source_capacity;
    dc_mutant *items;
    size_t count, capacity;
    dc_arena arena;
    dc_unparsed *unparsed;
    size_t unparsed_count, unparsed_capacity;
    size_t skipped; /* mutants in marked lines and assertions, which no run is to try */
} dc_mutants;

/* Reads a file below the root, unless the set has it already, and gives its index. */
bool dc_mutants_load_source(dc_mutants *set, const char *path, size_t *index, dc_error *error);
/* Finds the sites of a source. `flags` are those of a C or C++ compiler, NULL-terminated. */
bool dc_mutants_add_sites(dc_mutants *set, size_t source, const char *const *flags, dc_error *error);
/* Adds the unified diff at `path` as one mutant, or each *.patch and *.diff in that folder. */
bool dc_mutants_add_patches(dc_mutants *set, const char *path, dc_error *error);
/* Copies the edits. The texts must live as long as the set. */
bool dc_mutants_add(dc_mutants *set, const dc_mutant *mutant);
/* After the last one is added: sorts them, drops repeats, numbers equal names, and sets the ids. */
bool dc_mutants_finish(dc_mutants *set);
void dc_mutants_free(dc_mutants *set);

/* The one mutant whose id or name is `selector`, or else whose name contains it. White space is ignored. */
bool dc_mutants_find(const dc_mutants *set, const char *selector, size_t *index, dc_error *error);

typedef struct dc_position {
    size_t line, column; /* from 1; a column counts characters */
} dc_position;

dc_position dc_source_position(const dc_source_file *source, size_t offset);
/* The mutant as a unified diff that `patch -p1` and --patch take. Malloc'd; NULL without memory. */
char *dc_mutant_diff(const dc_mutants *set, const dc_mutant *mutant);

/* Each NULL-terminated list that is not NULL or empty lets through what matches any one of its entries. */
typedef struct dc_subset {
    const char *const *functions;
    const char *const *lines; /* "[FILE:]FIRST[-LAST]" */
    const char *const *operators;
    const char *const *selectors;
    uint64_t one_in; /* then about one in this many, each chosen by `seed` and its own id alone; 0: all */
    size_t sample;   /* then this many of those, chosen by `seed` and their ids; 0: all */
    uint64_t seed;
    size_t shard,
        shards;        /* then every `shards`-th of those, from number `shard`, which counts from 1; 0: all */
    bool may_be_empty; /* before the shard is taken, which always may be */
} dc_subset;

/* Sets each mutant's `selected`. An entry that matches nothing is an error. */
bool dc_mutants_select(dc_mutants *set, const dc_subset *subset, dc_error *error);
size_t dc_mutants_selected(const dc_mutants *set);

#endif
