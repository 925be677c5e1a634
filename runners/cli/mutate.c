#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "mutants/campaign/build_folder.h"
#include "mutants/campaign/campaign.h"
#include "mutants/campaign/stamp.h"
#include "mutants/languages/rules.h"
#include "reports/mutation.h"
#include "runners/cli/mutate_choice.h"
#include "support/clock.h"
#include "support/files.h"
#include "support/json.h"
#include "support/output.h"

/* A log, as in CI, gets a line for each stage and each tenth, and for any result after half a minute of
 * silence. */
static void show_progress(const char *stage, size_t done, size_t total, size_t survived) {
    static double logged;
    if (isatty(STDERR_FILENO) && stage) {
        dc_progress("%s", stage);
    } else if (isatty(STDERR_FILENO)) {
        dc_progress("%zu/%zu mutants, %zu survived", done, total, survived);
    } else if (stage) {
        fprintf(stderr, "mutate: %s\n", stage);
    } else if (done == 0 || done * 10 / total != (done - 1) * 10 / total || dc_now() - logged > 30) {
        fprintf(stderr, "mutate: %zu/%zu mutants, %zu survived\n", done, total, survived);
        logged = dc_now();
    }
}

static bool runs_commands(const dc_args *args) {
    return !dc_flag(args, "list") && !dc_flag(args, "merge");
}

static bool read_build_folder(const dc_args *args, dc_arena *arena, dc_plan *plan, dc_error *error) {
    const char *given = dc_arg(args, "build-dir", NULL);
    if (!given) {
        plan->build_folder = dc_build_folder_in(plan->build, arena);
        return true;
    }
    char *real = realpath(given, NULL);
    if (!real)
        return dc_fail(error, "--build-dir %s: %s", given, strerror(errno));
    plan->build_folder = dc_arena_text(arena, real);
    free(real);
    return plan->build_folder || dc_fail_memory(error);
}

/* Without --save, results lie in the user's cache until the run ends, under a name that only this run has. */
static const char *cached_journal(const dc_plan *plan, dc_mutants *set) {
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    const char *folder = cache && *cache ? dc_arena_printf(&set->arena, "%s/decodecheck", cache)
                         : home && *home ? dc_arena_printf(&set->arena, "%s/.cache/decodecheck", home)
                                         : NULL;
    if (!folder || !dc_folder_make(folder, NULL))
        return NULL;
    uint64_t name = dc_stamp_text(dc_stamp_plan(plan), set->root);
    for (size_t i = 0; i < set->count; i++)
        name = set->items[i].selected ? dc_stamp_text(name, set->items[i].id) : name;
    return dc_arena_printf(&set->arena, "%s/mutate-%016" PRIx64 ".jsonl", folder, name);
}

static bool place_journal(const dc_args *args, const dc_subset *subset, dc_mutants *set, dc_plan *plan,
                          dc_error *error) {
    const char *folder = dc_arg(args, "save", NULL);
    if (!runs_commands(args))
        return true;
    if (!folder) {
        plan->journal = cached_journal(plan, set);
        return true;
    }
    plan->keeps_journal = true;
    plan->journal =
        dc_arena_printf(&set->arena, "%s/%zu-of-%zu.jsonl", folder, subset->shard, subset->shards);
    return plan->journal ? dc_folder_make(folder, error) : dc_fail_memory(error);
}

static bool read_plan(const dc_args *args, dc_arena *arena, dc_plan *plan, dc_error *error) {
    *plan = (dc_plan){.build = dc_arg(args, "build", NULL),
                      .test = dc_arg(args, "test", NULL),
                      .results = dc_arg_values(args, "results", arena),
                      .shim = dc_arg(args, "shim", NULL),
                      .copy = {.exclude = dc_arg_values(args, "exclude", arena),
                               .link = dc_arg_values(args, "link", arena)},
                      .judging = {dc_arg(args, "config", NULL), dc_arg(args, "survivors", NULL)},
                      .progress = show_progress};
    if (!plan->results || !plan->copy.exclude || !plan->copy.link)
        return dc_fail_memory(error);
    if (!plan->test && runs_commands(args))
        return dc_fail(error, "mutate needs --test CMD (see `decodecheck mutate --help`)");
    int64_t jobs, memory = 4096, output = 16;
    if (!dc_arg_jobs(args, 8, &jobs, error) || !dc_arg_int(args, "max-memory", 1, 1 << 24, &memory, error) ||
        !dc_arg_int(args, "max-output", 1, 4096, &output, error) ||
        !dc_arg_double(args, "timeout", 0.01, 1e6, &plan->test_timeout, error) ||
        !dc_arg_double(args, "build-timeout", 0.01, 1e6, &plan->build_timeout, error))
        return false;
    plan->jobs = (size_t)jobs;
    plan->max_memory = (size_t)memory << 20;
    plan->max_output = (size_t)output << 20;
    return read_build_folder(args, arena, plan, error);
}

static bool check_build(const dc_args *args, const dc_mutants *set, dc_error *error) {
    for (size_t i = 0; !dc_flag(args, "build") && runs_commands(args) && i < set->source_count; i++)
        if (dc_rules_of(set->sources[i].language).needs_build)
            return dc_fail(error, "%s must be compiled, so mutate needs --build CMD", set->sources[i].path);
    return true;
}

static bool read_config(const dc_args *args, const dc_mutants *set, dc_config *config, dc_error *error) {
    const char *path = dc_arg(args, "config", NULL), *survivors = dc_arg(args, "survivors", NULL);
    const bool updating = dc_flag(args, "update-survivors");
    if (updating && !survivors)
        return dc_fail(error, "--update-survivors needs --survivors FILE");
    if (updating && !dc_output_spares(survivors, DC_ONE_FILE, path, error))
        return false;
    if (path && !dc_config_load(config, path, set, error))
        return false;
    return !survivors || dc_survivors_load(&config->survivors, survivors, updating, error);
}

/* With no matrix, lists the mutants. */
static bool print_report(const dc_args *args, const dc_mutants *set, const dc_matrix *matrix) {
    const char *format = dc_arg(args, "format", "text");
    const dc_markup markup = strcmp(format, "markdown") == 0 ? DC_MARKDOWN : DC_TERMINAL;
    if (strcmp(format, "stryker") == 0)
        return dc_json_print(stdout, dc_report_stryker(set, matrix));
    return matrix ? dc_report_mutation(stdout, markup, matrix) : dc_report_mutant_list(stdout, markup, set);
}

static int try_mutants(const dc_args *args, dc_plan *plan, dc_mutants *set, const dc_config *config) {
    const char *const *merged = dc_arg_values(args, "merge", &set->arena);
    if (!merged)
        return dc_complain("out of memory");
    plan->copy.cancel = dc_cancel_on_signals();
    /* Many mutants crash, and none should leave a core file. Nor may a closed pipe skip the cleaning up. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    void (*on_closed_pipe)(int) = signal(SIGPIPE, SIG_IGN);
    dc_error error;
    dc_matrix matrix;
    bool ok;
    if (*merged)
        ok = dc_campaign_merge(merged, plan, set, config, &matrix, &error);
    else
        ok = dc_campaign_run(plan, set, config, &matrix, &error);
    signal(SIGPIPE, on_closed_pipe);
    dc_progress_done();
    int status = matrix.passed ? DC_EXIT_OK : DC_EXIT_FINDING;
    if (*plan->copy.cancel && !ok) {
        status = dc_complain("interrupted");
    } else if (!ok) {
        dc_put_lines(stderr, DC_TERMINAL, "  | ", matrix.log ? matrix.log : "");
        status = dc_complain("%s", error.message);
    } else if (!print_report(args, set, &matrix)) {
        status = dc_complain("out of memory");
    } else if (matrix.untried && *merged) {
        status = dc_complain("not every shard has finished: run those again that have not");
    } else if (matrix.untried) {
        status = dc_complain("interrupted%s", plan->journal ? "; the same command goes on from here" : "");
    } else if (config->survivors.updating &&
               !dc_survivors_update(&config->survivors, set, matrix.is_known, &error)) {
        status = dc_complain("%s", error.message);
    }
    dc_matrix_free(&matrix);
    return status;
}

static int run(const dc_args *args) {
    char *root = realpath(".", NULL);
    if (!root)
        return dc_complain("the current folder is gone");
    dc_mutants set = {.root = root};
    dc_config config = {.path = NULL};
    dc_plan plan;
    dc_subset subset;
    dc_error error;
    int status;
    if (!read_plan(args, &set.arena, &plan, &error) ||
        !dc_choose_mutants(args, &plan, &set, &subset, &error) || !check_build(args, &set, &error) ||
        !read_config(args, &set, &config, &error) || !place_journal(args, &subset, &set, &plan, &error))
        status = dc_complain("%s", error.message);
    else if (dc_flag(args, "list"))
        status = print_report(args, &set, NULL) ? DC_EXIT_OK : dc_complain("out of memory");
    else
        status = try_mutants(args, &plan, &set, &config);
    dc_config_free(&config);
    dc_mutants_free(&set);
    free(root);
    return status;
}

static const dc_option OPTIONS[] = {
    {"build", "CMD", "builds the tests; run by sh in the scratch copy. A script needs none", 0},
    {"test", "CMD", "runs them; if it prints no arm's result, its exit code is the one arm", 0},
    {"results", "GLOB", "read the arms from files that the tests write, such as JUnit XML", 0},
    {"build-dir", "FOLDER", "a build folder to copy too (the CMake or Ninja folder that --build names)", 0},
    {"compile-commands", "PATH", "the flags for parsing (compile_commands.json there, here, or in build/)",
     0},
    {"config", "FILE", "claims and equivalent mutants", 0},
    {"survivors", "FILE", "known survivors: only a new one fails the run", 0},
    {"update-survivors", NULL, "write this run's survivors to that file, and keep its untried ones", 0},
    {"patch", "PATH", "a unified diff as one more mutant, or a folder of them; may repeat", 0},
    {"shim", "LIBRARY",
     "the shim that --build makes, or FILE.py:FUNCTION (see seam): prints an arm for each survivor", 0},
    {"format", "text|markdown|stryker", "how to print the report (text)", 0},
    {"list", NULL, "print the mutants, and build nothing", 0},
    {"function", "NAME", "only the mutants in this function; may repeat, as may the next three", 0},
    {"lines", "[FILE:]A-B", "only those that start in these lines", 0},
    {"operator", "NAME", "only those of this operator, as --list names them", 0},
    {"only", "MUTANT", "only the one with this id or name", 0},
    {"diff", "REF", "only those in lines changed since the work branched off REF, by git; needs no FILE", 0},
    {"skip-assertions", NULL, "none in assertions; lines marked `decodecheck: skip` never have any", 0},
    {"sample", "N", "only N of them, chosen by --seed", 0},
    {"one-in", "N", "only about one in N, each chosen by --seed and its own name", 0},
    {"seed", "N", "for --sample and --one-in (1)", 0},
    {"shard", "K/N", "only part K of N, from 1", 0},
    {"save", "FOLDER", "keep the results there as they come, to resume from or to merge", 0},
    {"merge", "PATH", "report on the results in this folder or file, and run nothing; may repeat", 0},
    {"jobs", "N", "mutants at a time, each job in its own copy (the cores, up to 8)", 'j'},
    {"timeout", "SECONDS", "for each test run (3 + 10 times the baseline's)", 0},
    {"build-timeout", "SECONDS", "for each build (60 + 10 times the baseline's)", 0},
    {"max-memory", "MIB", "for each run, with its children (4096)", 0},
    {"max-output", "MIB", "for each run (16)", 0},
    {"exclude", "GLOB", "leave these files out of the copy; may repeat", 0},
    {"link", "GLOB", "link to these, such as weights that are only read; may repeat", 0},
    {0}};

const dc_command dc_command_mutate = {
    .name = "mutate",
    .summary = "plant small faults in your code, and see which test arm notices each",
    .usage = "[FILE...] [--build CMD] --test CMD [options] [-- compiler flags]",
    .description =
        "Changes each FILE in one place at a time, then builds and tests it, in a scratch copy of the\n"
        "current folder. Arms are read from pytest, cargo test, ctest, GoogleTest, TAP (Criterion: --tap),\n"
        "JUnit XML, or lines of the form `ok NAME` and `FAIL NAME`. The flags after -- are those that\n"
        "parsing FILE needs. An interrupted run goes on when you give the same command again.\n"
        "\n"
        "The report has the arm-by-mutant matrix, each survivor as a diff, and the arms that kill nothing.\n"
        "A config can hold an arm to the mutants that it must kill, and explain a survivor. A mutant is "
        "given\n"
        "by its id, its name, or a part of the name that no other has:\n"
        "\n"
        "  {\"version\": 1,\n"
        "   \"claims\": {\"stops at the first rejection\": [\"{break => continue}\"]},\n"
        "   \"equivalent\": {\"a {< => <=} b ? a : b\": \"equal values give the same minimum\"}}\n"
        "\n"
        "Exit 0 if all is reached, nothing survives and every arm kills. Else exit 1, as for a broken claim "
        "or an\n"
        "equivalent that is killed. Exit 2 for a broken set-up.",
    .options = OPTIONS,
    .example = "decodecheck mutate src/accept.c --build 'make arms' --test './arms --tap' -- -Iinclude\n"
               "decodecheck mutate src/accept.c --list\n"
               "decodecheck mutate --patch shader-faults/ --build make --test 'make -s check'",
    .run = run,
};
