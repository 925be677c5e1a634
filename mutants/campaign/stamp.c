#include "mutants/campaign/stamp.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mutants/campaign/build_folder.h"
#include "mutants/campaign/products.h"
#include "support/files.h"
#include "support/rng.h"

enum { LARGEST_READ = 32 << 20 };

uint64_t dc_stamp_text(uint64_t stamp, const char *text) {
    return dc_mix(stamp + 1) ^ (text ? dc_hash(text, strlen(text)) : 0);
}

uint64_t dc_stamp_plan(const dc_plan *plan) {
    char limits[200];
    snprintf(limits, sizeof limits, "%s %g %g %zu %zu", DC_VERSION, plan->build_timeout, plan->test_timeout,
             plan->max_memory, plan->max_output);
    const char *const texts[] = {limits, plan->build, plan->test, plan->shim};
    uint64_t stamp = 0;
    for (size_t i = 0; i < DC_COUNT(texts); i++)
        stamp = dc_stamp_text(stamp, texts[i]);
    for (const char *const *pattern = plan->results; pattern && *pattern; pattern++)
        stamp = dc_stamp_text(stamp, *pattern);
    return stamp;
}

uint64_t dc_stamp_mutant(const dc_mutant *mutant) {
    uint64_t stamp = dc_stamp_text(0, mutant->id);
    for (const dc_edit *edit = mutant->edits; edit < mutant->edits + mutant->edit_count; edit++)
        stamp = dc_stamp_text(dc_mix(stamp + edit->start) + edit->end, edit->replacement);
    return stamp;
}

typedef struct stamper {
    const dc_plan *plan;
    uint64_t sum; /* as folders list their files in any order */
} stamper;

/* A tag marks a cache, such as Cargo's and pytest's. */
static bool is_generated_folder(const char *path) {
    char tag[PATH_MAX];
    snprintf(tag, sizeof tag, "%s/CACHEDIR.TAG", path);
    return dc_is_build_folder(path) || access(tag, F_OK) == 0;
}

/* The config and the known survivors judge results, and do not change them. */
static bool only_judges(const dc_plan *plan, const struct stat *file) {
    struct stat other;
    for (size_t i = 0; i < DC_COUNT(plan->judging); i++)
        if (plan->judging[i] && stat(plan->judging[i], &other) == 0 && other.st_ino == file->st_ino &&
            other.st_dev == file->st_dev)
            return true;
    return false;
}

/* How our logs, reports and saved results begin. Before they do, they are empty. */
static bool is_own_output(const char *text, size_t size) {
    static const char *const STARTS[] = {
        "mutate: ",          "sampling with --seed",     "decodecheck: ",       "\n== Kill matrix",
        "# Mutation report", "Nothing to do: no mutant", "{\"schemaVersion\":", "{\"decodecheck_mutate\":"};
    for (size_t i = 0; i < DC_COUNT(STARTS); i++)
        if (strncmp(text, STARTS[i], strlen(STARTS[i])) == 0)
            return true;
    return size == 0;
}

static dc_walk_step add_file(void *context, const char *path, const char *relative, const struct stat *status,
                             dc_error *error) {
    static const char *const BY_PRODUCTS[] = {"*.log",       "slurm-*.out", "nohup.out", "*.d",
                                              "__pycache__", "CMakeFiles",  NULL};
    stamper *in = context;
    if (*in->plan->copy.cancel) {
        dc_error_set(error, "interrupted");
        return DC_WALK_FAIL;
    }
    if (dc_tree_leaves_out(&in->plan->copy, relative) || dc_tree_matches(BY_PRODUCTS, relative))
        return DC_WALK_SKIP;
    if (S_ISDIR(status->st_mode))
        return is_generated_folder(path) ? DC_WALK_SKIP : DC_WALK_ON;
    /* A link counts as the file that it leads to. */
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode) || only_judges(in->plan, &file) ||
        dc_product_kind_of(path) != DC_PRODUCT_DATA)
        return DC_WALK_ON;
    size_t size = 0;
    char *text = file.st_size <= LARGEST_READ ? dc_file_read(path, LARGEST_READ, &size, NULL) : NULL;
    if (!text || !is_own_output(text, size))
        in->sum += dc_mix(dc_stamp_text(text ? dc_hash(text, size) : (uint64_t)file.st_size, relative));
    free(text);
    return DC_WALK_ON;
}

bool dc_stamp_project(const dc_plan *plan, const dc_mutants *set, uint64_t *stamp, dc_error *error) {
    stamper in = {.plan = plan};
    for (size_t i = 0; i < set->source_count; i++)
        in.sum += dc_stamp_text(dc_stamp_text(0, set->sources[i].path), set->sources[i].text);
    const bool ok = dc_tree_walk(set->root, add_file, &in, error);
    *stamp = in.sum;
    return ok;
}
