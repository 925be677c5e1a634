#include "mutants/campaign/scope.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "support/process.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.:"

static const char *next_line(const char *at) {
    at += strcspn(at, "\n");
    return at + (*at == '\n');
}

/* What follows `word` in [text, end), in either case, or NULL. */
static const char *find_word(const char *text, const char *end, const char *word) {
    for (; text + strlen(word) <= end; text++)
        if (strncasecmp(text, word, strlen(word)) == 0)
            return text + strlen(word);
    return NULL;
}

static void skip_stretch(dc_mutants *set, size_t source, const char *first, const char *last) {
    const size_t start = (size_t)(first - set->sources[source].text), end = start + (size_t)(last - first);
    for (dc_mutant *mutant = set->items; mutant < set->items + set->count; mutant++)
        if (mutant->selected && mutant->kind != DC_PATCH && mutant->edits->source == source &&
            start <= mutant->edits->start && mutant->edits->start < end) {
            mutant->selected = false;
            set->skipped++;
        }
    for (size_t i = 0; i < set->unparsed_count; i++) {
        dc_unparsed *code = &set->unparsed[i];
        code->selected &= !(code->source == source && start <= code->start && code->end <= end);
    }
}

static bool skip_marked(dc_mutants *set, size_t index, dc_error *error) {
    const dc_source_file *source = &set->sources[index];
    const char *begun = NULL;
    for (const char *line = source->text; *line; line = next_line(line)) {
        const char *end = next_line(line), *mark = find_word(line, end, "decodecheck: skip");
        if (mark && strncmp(mark, "-begin", strlen("-begin")) == 0) {
            begun = begun ? begun : line;
        } else if (mark && strncmp(mark, "-end", strlen("-end")) == 0) {
            skip_stretch(set, index, begun ? begun : line, end);
            begun = NULL;
        } else if (mark || find_word(line, end, "pragma: no mutate")) {
            skip_stretch(set, index, line, end);
        }
    }
    return !begun || dc_fail(error, "%s:%zu: this `decodecheck: skip-begin` has no `decodecheck: skip-end`",
                             source->path, dc_source_position(source, (size_t)(begun - source->text)).line);
}

/* The closing quote on this line, or `quote` itself if there is none, as for a Rust lifetime. */
static const char *end_of_string(const char *quote) {
    const char *at = quote + 1;
    while (*at && *at != *quote && *at != '\n')
        at += at[0] == '\\' && at[1] ? 2 : 1;
    return *at == *quote ? at : quote;
}

/* At a semicolon or a line's end outside brackets. `at` itself if a bracket stays open, or a block follows.
 */
static const char *end_of_assertion(const char *start) {
    int depth = 0;
    const char *at = start;
    for (; *at && (depth > 0 || !strchr(";\n", *at)); at++) {
        if (*at == '"' || *at == '\'')
            at = end_of_string(at);
        else if (*at == '\\' && at[1])
            at = next_line(at) - 1;
        else
            depth += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
        if (depth == 1 && *at == '{' && at[1 + strspn(at + 1, " \r")] == '\n')
            return start;
    }
    return depth ? start : at;
}

/* A statement that starts with Python's `assert`, or with a call of a name that holds the word. */
static bool starts_assertion(const char *at) {
    const char *end = at + strspn(at, NAME_CHARACTERS);
    return strncmp(at, "assert ", strlen("assert ")) == 0 ||
           (find_word(at, end, "assert") && end[strspn(end, "! ")] == '(');
}

static void skip_assertions(dc_mutants *set, size_t source) {
    for (const char *at = set->sources[source].text; *at; at += strcspn(at, ";{\n")) {
        at += strspn(at, ";{ \t\r\n");
        if (starts_assertion(at))
            skip_stretch(set, source, at, end_of_assertion(at));
    }
}

bool dc_scope_skip(dc_mutants *set, bool assertions, dc_error *error) {
    for (size_t i = 0; i < set->source_count; i++) {
        if (!skip_marked(set, i, error))
            return false;
        if (assertions)
            skip_assertions(set, i);
    }
    return true;
}

static bool run_git(const dc_mutants *set, const char *const *argv, dc_process_result *run, dc_error *error) {
    const char *const env[] = {"GIT_LITERAL_PATHSPECS=1", "GIT_OPTIONAL_LOCKS=0", "GIT_DIFF_OPTS", NULL};
    if (!dc_process_run(&(dc_process_spec){.argv = argv, .env = env, .cwd = set->root}, run, error))
        return false;
    if (run->end == DC_EXITED && run->status == 0)
        return true;
    dc_error_set(error, "git says: %.*s", (int)strcspn(run->err, "\n"), run->err);
    dc_process_result_free(run);
    return false;
}

/* Whether a hunk's new lines, as in "@@ -1,2 +3,4 @@", meet those of bytes [start, end). */
static bool is_changed(const char *diff, const dc_source_file *source, size_t start, size_t end) {
    const size_t first = dc_source_position(source, start).line;
    const size_t last = dc_source_position(source, end > start ? end - 1 : start).line;
    for (const char *at = strstr(diff, "\n@@ -"); at; at = strstr(at + 1, "\n@@ -")) {
        char *rest;
        const size_t from = strtoul(at + strcspn(at, "+"), &rest, 10);
        const size_t count = *rest == ',' ? strtoul(rest + 1, NULL, 10) : 1;
        if (count && from <= last && first < from + count)
            return true;
    }
    return false;
}

static bool keep_changed(dc_mutants *set, size_t index, const char *revision, dc_error *error) {
    const dc_source_file *source = &set->sources[index];
    dc_process_result run;
    if (!run_git(set, (const char *const[]){"git", "ls-files", "--", source->path, NULL}, &run, error))
        return false;
    const bool tracked = run.out_size > 0;
    dc_process_result_free(&run);
    const char *const argv[] = {"git",
                                "diff",
                                "--merge-base",
                                "-U0",
                                "--inter-hunk-context=0",
                                "--no-color",
                                "--no-ext-diff",
                                "--no-textconv",
                                "--text",
                                revision,
                                "--",
                                source->path,
                                NULL};
    if (!run_git(set, argv, &run, error))
        return false;
    for (dc_mutant *mutant = set->items; tracked && mutant < set->items + set->count; mutant++)
        if (mutant->edits->source == index)
            mutant->selected &= is_changed(run.out, source, mutant->edits->start, mutant->edits->end);
    for (size_t i = 0; tracked && i < set->unparsed_count; i++)
        if (set->unparsed[i].source == index)
            set->unparsed[i].selected &=
                is_changed(run.out, source, set->unparsed[i].start, set->unparsed[i].end);
    dc_process_result_free(&run);
    return true;
}

static bool check_revision(const char *revision, dc_error *error) {
    return (*revision && *revision != '-' && !strstr(revision, "..")) ||
           dc_fail(error, "--diff takes one branch or commit, such as origin/main, not \"%s\"", revision);
}

bool dc_scope_diff(dc_mutants *set, const char *revision, dc_error *error) {
    if (!check_revision(revision, error))
        return false;
    for (size_t i = 0; i < set->source_count; i++)
        if (!keep_changed(set, i, revision, error))
            return dc_fail_within(error, "--diff %s", revision);
    return true;
}

/* `path` is changed on the way, and put back. */
static bool is_subject(char *path, const dc_copy_rules *rules) {
    static const char *const OTHERS[] = {"test",    "tests",       "test_*",     "test-*", "*_test.*",
                                         "tests.*", "conftest.py", "CMakeFiles", NULL};
    struct stat status;
    bool wanted =
        dc_language_of(path) != DC_LANGUAGE_OTHER && lstat(path, &status) == 0 && S_ISREG(status.st_mode);
    for (size_t end = 1; wanted && path[end - 1]; end++) {
        const char next = path[end];
        if (next && next != '/')
            continue;
        path[end] = 0;
        wanted = !dc_tree_matches(OTHERS, path) && !dc_tree_leaves_out(rules, path) &&
                 !dc_tree_matches(rules->link, path);
        path[end] = next;
    }
    return wanted;
}

/* `argv` prints paths, each ended by a zero byte. */
static bool load_listed(dc_mutants *set, const char *const *argv, const dc_copy_rules *rules,
                        dc_error *error) {
    dc_process_result run;
    if (!run_git(set, argv, &run, error))
        return false;
    bool ok = true;
    size_t index;
    for (char *path = run.out; ok && path < run.out + run.out_size; path += strlen(path) + 1)
        ok = !is_subject(path, rules) || dc_mutants_load_source(set, path, &index, error);
    dc_process_result_free(&run);
    return ok;
}

bool dc_scope_load_changed(dc_mutants *set, const char *revision, const dc_copy_rules *rules,
                           dc_error *error) {
    const char *const changed[] = {"git",        "diff",   "--merge-base", "--name-only", "-z",
                                   "--relative", revision, "--",           NULL};
    const char *const untracked[] = {"git", "ls-files", "-z", "--others", "--exclude-standard", NULL};
    /* Outside a repository only ls-files says so, and so it comes first. */
    return check_revision(revision, error) &&
           ((load_listed(set, untracked, rules, error) && load_listed(set, changed, rules, error)) ||
            dc_fail_within(error, "--diff %s", revision));
}
