#include "runners/cli/mutate_choice.h"

#include <stdlib.h>
#include <unistd.h>

#include "mutants/campaign/compile_commands.h"
#include "mutants/campaign/scope.h"
#include "mutants/languages/rules.h"
#include "reports/escape.h"

const char *const *dc_arg_values(const dc_args *args, const char *name, dc_arena *arena) {
    const char **values = dc_arena_alloc(arena, args->given_count + 1, sizeof *values);
    for (size_t i = 0; values && i < args->given_count; i++)
        values[i] = dc_arg_at(args, name, i);
    return values;
}

/* The one that is given, or else the first that is found. NULL if there is none. */
static const char *find_compile_commands(const dc_args *args, const char *build_folder, dc_arena *arena) {
    const char *const folders[] = {build_folder, ".", "build"};
    const char *path = dc_arg(args, "compile-commands", NULL);
    for (size_t i = 0; !path && i < DC_COUNT(folders); i++) {
        path = folders[i] ? dc_arena_printf(arena, "%s/compile_commands.json", folders[i]) : NULL;
        path = path && access(path, F_OK) == 0 ? path : NULL;
    }
    return path;
}

/* `*commands` is loaded when a source first needs it. */
static bool add_sites(const dc_args *args, const char *build_folder, cJSON **commands, dc_mutants *set,
                      size_t source, dc_error *error) {
    const char *path = find_compile_commands(args, build_folder, &set->arena);
    if (!path || !dc_rules_of(set->sources[source].language).preprocessed)
        return dc_mutants_add_sites(set, source, args->rest, error);
    if (!*commands)
        *commands = dc_compile_commands_load(path, error);
    if (!*commands)
        return false;
    const char *real = dc_arena_printf(&set->arena, "%s/%s", set->root, set->sources[source].path);
    const char *const *flags =
        real ? dc_compile_commands_flags(*commands, real, args->rest, &set->arena) : NULL;
    if (!flags)
        return dc_fail_memory(error);
    return dc_mutants_add_sites(set, source, flags, error) ||
           dc_fail_within(error, "with the flags of %s", path);
}

static bool add_changed_files(const dc_args *args, const dc_plan *plan, cJSON **commands, dc_mutants *set,
                              dc_error *error) {
    const char *revision = dc_arg(args, "diff", NULL);
    if (!revision)
        return dc_fail(error, "name a file to mutate, or give --diff REF (see `decodecheck mutate --help`)");
    if (!dc_scope_load_changed(set, revision, &plan->copy, error))
        return false;
    for (size_t i = 0; i < set->source_count; i++) {
        dc_put_lines(stderr, DC_TERMINAL, "changed: ", set->sources[i].path);
        if (!add_sites(args, plan->build_folder, commands, set, i, error))
            return false;
    }
    return true;
}

static bool find_mutants(const dc_args *args, const dc_plan *plan, cJSON **commands, dc_mutants *set,
                         dc_error *error) {
    const bool has_patches = dc_flag(args, "patch");
    if (args->operand_count == 0 && !has_patches && !add_changed_files(args, plan, commands, set, error))
        return false;
    for (size_t i = 0; i < args->operand_count; i++) {
        const size_t known = set->source_count;
        size_t source;
        if (!dc_mutants_load_source(set, args->operands[i], &source, error))
            return false;
        if (set->sources[source].language == DC_LANGUAGE_OTHER) {
            if (!has_patches)
                return dc_fail(
                    error, "%s is in no language that mutate parses; other files are mutated through --patch",
                    args->operands[i]);
        } else if (source == known && !add_sites(args, plan->build_folder, commands, set, source, error)) {
            return false;
        }
    }
    for (size_t i = 0; i < set->source_count; i++)
        if (set->sources[i].note)
            dc_complain("%s: %s", set->sources[i].path, set->sources[i].note);
    for (size_t i = 0; dc_arg_at(args, "patch", i); i++)
        if (!dc_mutants_add_patches(set, dc_arg_at(args, "patch", i), error))
            return false;
    if (set->count == 0 && !dc_flag(args, "diff"))
        return dc_fail(error, "%s has nothing to mutate%s", args->operands[0],
                       dc_language_is_c(set->sources->language)
                           ? "; if #if hides its code, give the -D flags after --"
                           : "");
    return dc_mutants_finish(set) || dc_fail_memory(error);
}

static bool read_shard(const dc_args *args, size_t *shard, size_t *shards, dc_error *error) {
    const char *text = dc_arg(args, "shard", "1/1");
    char *end;
    const long own = strtol(text, &end, 10), all = *end == '/' ? strtol(end + 1, &end, 10) : 0;
    if (*end || own < 1 || own > all)
        return dc_fail(error, "--shard takes K/N with K from 1 to N, not \"%s\"", text);
    if (dc_flag(args, "merge") && (dc_flag(args, "shard") || dc_flag(args, "save")))
        return dc_fail(error, "--merge reads what all the shards saved, so it takes no --shard or --save");
    *shard = (size_t)own;
    *shards = (size_t)all;
    return true;
}

static bool select_mutants(const dc_args *args, dc_mutants *set, dc_subset *subset, dc_error *error) {
    const char *revision = dc_arg(args, "diff", NULL);
    int64_t sample = 0, one_in = 0, seed = 1;
    if (!dc_arg_int(args, "sample", 1, INT32_MAX, &sample, error) ||
        !dc_arg_int(args, "one-in", 1, INT32_MAX, &one_in, error) ||
        !dc_arg_int(args, "seed", 0, INT64_MAX, &seed, error))
        return false;
    *subset = (dc_subset){.functions = dc_arg_values(args, "function", &set->arena),
                          .lines = dc_arg_values(args, "lines", &set->arena),
                          .operators = dc_arg_values(args, "operator", &set->arena),
                          .selectors = dc_arg_values(args, "only", &set->arena),
                          .one_in = (uint64_t)one_in,
                          .sample = (size_t)sample,
                          .seed = (uint64_t)seed,
                          .may_be_empty = revision != NULL};
    if (!subset->functions || !subset->lines || !subset->operators || !subset->selectors)
        return dc_fail_memory(error);
    if (sample || one_in > 1)
        fprintf(stderr, "sampling with --seed %lld\n", (long long)seed);
    return read_shard(args, &subset->shard, &subset->shards, error) &&
           dc_scope_skip(set, dc_flag(args, "skip-assertions"), error) &&
           (!revision || dc_scope_diff(set, revision, error)) && dc_mutants_select(set, subset, error);
}

bool dc_choose_mutants(const dc_args *args, const dc_plan *plan, dc_mutants *set, dc_subset *subset,
                       dc_error *error) {
    cJSON *commands = NULL;
    const bool found = find_mutants(args, plan, &commands, set, error);
    cJSON_Delete(commands);
    return found && select_mutants(args, set, subset, error);
}
