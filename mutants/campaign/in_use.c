/* The proofs that what the parser saw is what the build compiles, and that the tests load what it makes. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mutants/campaign/job.h"
#include "mutants/languages/rules.h"
#include "support/files.h"

enum { MOST_TRAPS = 8 };
#define UNPARSED "decodecheck_unparsed_"

static bool place_aside(const dc_copy *copy, size_t number, char aside[PATH_MAX]) {
    return snprintf(aside, PATH_MAX, "%s/aside-%zu", copy->folder, number) < PATH_MAX;
}

/* Leaves in the file's place one that is no script, program, library or source. */
static bool set_aside(const dc_copy *copy, const char *path, size_t number, dc_error *error) {
    static const char STAND_IN[] = "exit 1\n) ] } not a program\n";
    char aside[PATH_MAX];
    if (!place_aside(copy, number, aside) || rename(path, aside) != 0)
        return errno == ENOENT || dc_fail(error, "%s: %s", path, strerror(errno));
    return dc_file_write(path, STAND_IN, strlen(STAND_IN), error) &&
           (chmod(path, S_IRWXU) == 0 || dc_fail(error, "%s: %s", path, strerror(errno)));
}

static bool put_back(const dc_copy *copy, const char *path, size_t number, dc_error *error) {
    char aside[PATH_MAX];
    return (place_aside(copy, number, aside) && rename(aside, path) == 0) || errno == ENOENT ||
           dc_fail(error, "%s: %s", path, strerror(errno));
}

typedef bool file_step(const dc_copy *copy, const char *path, size_t number, dc_error *error);

/* Whether the tests would find this product by a search path, which may lead to another copy of it. */
static bool is_searched_for(const dc_source_file *source, const struct dc_product *product) {
    static const char *const LIBRARIES[] = {"*.so", "*.so.*", "*.dylib", NULL};
    if (source->language == DC_LANGUAGE_PYTHON)
        return product->kind == DC_PRODUCT_DATA;
    return dc_rules_of(source->language).needs_build && dc_tree_matches(LIBRARIES, product->path);
}

static bool has_searched_product(const dc_campaign_baseline *baseline, size_t source) {
    for (size_t i = 0; i < baseline->products[source].count; i++)
        if (is_searched_for(&baseline->set->sources[source], &baseline->products[source].items[i]))
            return true;
    return baseline->set->sources[source].language == DC_LANGUAGE_PYTHON;
}

/* The source, and what the build makes of it: all of that, or only what is searched for. */
static bool each_file(dc_job *job, size_t index, bool all, file_step *step, dc_error *error) {
    const dc_source_file *source = &job->baseline->set->sources[index];
    const dc_products *products = &job->baseline->products[index];
    dc_copy *copy = &job->copy;
    for (size_t i = 0; i <= products->count; i++) {
        if (i < products->count && !all && !is_searched_for(source, &products->items[i]))
            continue;
        const char *path = i < products->count
                               ? dc_arena_printf(&copy->arena, "%s/%s", copy->folder, products->items[i].path)
                               : dc_arena_printf(&copy->arena, "%s/%s", copy->tree, source->path);
        if (!path)
            return dc_fail_memory(error);
        if (!step(copy, path, i, error))
            return false;
    }
    return true;
}

static bool tests_need_products(dc_job *job, size_t source, bool all, bool *needed, dc_error *error) {
    dc_mutant_result result = {.outcome = DC_MUTANT_SURVIVED};
    const bool ok = each_file(job, source, all, set_aside, error) &&
                    dc_job_test(job, &job->baseline->set->sources[source], &result, error) &&
                    each_file(job, source, all, put_back, error);
    *needed = result.outcome != DC_MUTANT_SURVIVED;
    return ok;
}

/* Tries a few changes from all over the file, until the tests notice one. */
static bool tests_notice_a_change(dc_job *job, size_t source, bool *noticed, dc_error *error) {
    const dc_mutants *set = job->baseline->set;
    size_t count = 0, seen = 0;
    for (size_t i = 0; i < set->count; i++)
        count += set->items[i].edits->source == source;
    const size_t stride = count / MOST_TRAPS + 1;
    dc_reach reach = DC_REACH_UNKNOWN;
    for (const dc_mutant *mutant = set->items; reach < DC_REACHED && mutant < set->items + set->count;
         mutant++) {
        if (mutant->edits->source != source || seen++ % stride)
            continue;
        const bool has_trap = mutant->trap.replacement && !mutant->trap_stops_build;
        if (!dc_job_spring(job, has_trap ? &mutant->trap : mutant->edits, 1, false, &reach, error))
            return false;
    }
    *noticed = reach >= DC_REACHED;
    return dc_job_restore(job, error);
}

bool dc_job_prove_loaded(dc_job *job, size_t source, bool *shared, dc_error *error) {
    bool needs_any, loaded;
    if (!tests_need_products(job, source, true, &needs_any, error))
        return false;
    /* A test program that was linked again may still load an installed library. */
    loaded = needs_any;
    if (needs_any && has_searched_product(job->baseline, source) &&
        !tests_need_products(job, source, false, &loaded, error))
        return false;
    if (loaded)
        return true;
    /* The build may also put what it makes outside the copy, as an install does, or link it statically too.
     */
    *shared |= !needs_any;
    if (!tests_notice_a_change(job, source, &loaded, error))
        return false;
    return loaded ||
           dc_fail(error,
                   "the tests do not load the mutated copy of %s: they still pass when it is spoiled. Have "
                   "--build link the test program too, and check that it finds no original or installed copy",
                   job->baseline->set->sources[source].path);
}

/* Puts a numbered #error at the start of each selected stretch of this source. */
static bool mark_unparsed(dc_job *job, size_t index, bool *any, dc_error *error) {
    const dc_mutants *set = job->baseline->set;
    const dc_source_file *source = &set->sources[index];
    dc_edit edit = {.source = index, .replacement = ""};
    for (size_t i = 0; edit.replacement && i < set->unparsed_count; i++) {
        const dc_unparsed *code = &set->unparsed[i];
        if (code->source != index || !code->selected)
            continue;
        edit.replacement =
            dc_arena_printf(&job->copy.arena, "%s%.*s\n#error " UNPARSED "%zu\n", edit.replacement,
                            (int)(code->start - edit.end), source->text + edit.end, i);
        edit.end = code->start;
    }
    if (!edit.replacement)
        return dc_fail_memory(error);
    *any |= edit.end > 0;
    struct timespec written;
    return edit.end == 0 || dc_job_write(job, index, &edit, &written, error);
}

bool dc_job_prove_parsed(dc_job *job, dc_error *error) {
    const dc_mutants *set = job->baseline->set;
    bool any = false;
    for (size_t i = 0; i < set->source_count; i++)
        if (!mark_unparsed(job, i, &any, error))
            return false;
    if (!any)
        return true;
    dc_process_result run;
    if (!dc_copy_build(&job->copy, job->baseline->build_timeout, &run, error))
        return false;
    const char *mark = strstr(run.out, UNPARSED);
    const size_t found = mark ? strtoul(mark + strlen(UNPARSED), NULL, 10) : SIZE_MAX;
    const bool built = dc_run_succeeded(&run);
    dc_process_result_free(&run);
    if (built)
        return dc_job_restore(job, error);
    static const char ADVICE[] =
        "which #if hid from the parser, so it has no mutants. Give the build's -D flags "
        "after --, or mark the lines with `decodecheck: skip-begin` and `skip-end`";
    if (found >= set->unparsed_count)
        return dc_fail(error, "the build compiles code %s", ADVICE);
    const dc_source_file *source = &set->sources[set->unparsed[found].source];
    return dc_fail(error, "%s:%zu: the build compiles this code, %s", source->path,
                   dc_source_position(source, set->unparsed[found].start).line, ADVICE);
}
