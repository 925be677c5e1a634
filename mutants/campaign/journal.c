#include "mutants/campaign/journal.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mutants/campaign/stamp.h"
#include "support/files.h"

#define HEADER_KEY "decodecheck_mutate"
enum { LARGEST_FILE = 1 << 30 };
static const char CELLS[] = "-SPUTCF"; /* by dc_arm_status */

typedef struct hex {
    char text[17];
} hex;

static hex hex_of(uint64_t stamp) {
    hex digits;
    snprintf(digits.text, sizeof digits.text, "%016" PRIx64, stamp);
    return digits;
}

static const cJSON *item_of(const cJSON *line, const char *key) {
    return cJSON_GetObjectItemCaseSensitive(line, key);
}

static const char *text_of(const cJSON *line, const char *key) {
    const char *text = cJSON_GetStringValue(item_of(line, key));
    return text ? text : "";
}

static size_t count_of(const cJSON *line, const char *key) {
    int64_t count;
    return item_of(line, key) && dc_json_read_int(item_of(line, key), key, 0, INT32_MAX, &count, NULL)
               ? (size_t)count
               : 0;
}

static bool put_line(const dc_journal *journal, cJSON *line, dc_error *error) {
    if (!dc_json_print(journal->file, line))
        return dc_fail_memory(error);
    return fflush(journal->file) == 0 || dc_fail(error, "%s: %s", journal->path, strerror(errno));
}

static bool put_header(const dc_journal *journal, const dc_matrix *matrix, dc_error *error) {
    cJSON *line = cJSON_CreateObject();
    dc_json_int(line, HEADER_KEY, 1);
    dc_json_text(line, "project", hex_of(journal->project).text);
    dc_json_text(line, "plan", hex_of(journal->plan).text);
    cJSON *arms = dc_json_array(line, "arms");
    for (size_t i = 0; i < matrix->arms.names.count; i++)
        dc_json_text(arms, NULL, dc_arm_name(&matrix->arms, i));
    dc_json_int(line, "skipped_arms", (int64_t)matrix->skipped_arms);
    dc_json_int(line, "framework", matrix->arms.framework);
    dc_json_bool(line, "from_runner", matrix->arms.from_runner);
    dc_json_bool(line, "by_exit_code", matrix->arms.by_exit_code);
    return put_line(journal, line, error);
}

bool dc_journal_add(const dc_journal *journal, const dc_matrix *matrix, size_t mutant, dc_error *error) {
    if (!journal->file)
        return true;
    const dc_mutant_result *result = &matrix->results[mutant];
    char *cells = calloc(matrix->arms.names.count + 1, 1);
    if (!cells)
        return dc_fail_memory(error);
    for (size_t i = 0; i < matrix->arms.names.count; i++)
        cells[i] = CELLS[result->cells[i]];
    cJSON *line = cJSON_CreateObject();
    dc_json_text(line, "id", matrix->set->items[mutant].id);
    dc_json_text(line, "mutant", hex_of(dc_stamp_mutant(&matrix->set->items[mutant])).text);
    dc_json_text(line, "outcome", dc_mutant_outcome_name(result->outcome));
    dc_json_text(line, "cells", cells);
    dc_json_text(line, "detail", result->detail);
    dc_json_int(line, "milliseconds", (int64_t)(result->seconds * 1000));
    dc_json_bool(line, "died", result->died);
    dc_json_bool(line, "told_apart", result->told_apart);
    free(cells);
    return put_line(journal, line, error);
}

typedef struct journal_reader {
    dc_matrix *matrix;
    hex project, plan;
    bool merging;    /* the first header gives the arms and the plan */
    size_t *columns; /* for each arm of the last header: its place in the matrix */
} journal_reader;

static bool adopt_header(journal_reader *in, const cJSON *line, dc_error *error) {
    dc_matrix *matrix = in->matrix;
    for (const cJSON *arm = item_of(line, "arms")->child; arm; arm = arm->next)
        if (cJSON_IsString(arm) && !dc_arms_add(&matrix->arms, arm->valuestring, DC_ARM_PASSED))
            return dc_fail_memory(error);
    matrix->arms.framework = (dc_framework)count_of(line, "framework");
    matrix->arms.from_runner = cJSON_IsTrue(item_of(line, "from_runner"));
    matrix->arms.by_exit_code = cJSON_IsTrue(item_of(line, "by_exit_code"));
    matrix->skipped_arms = count_of(line, "skipped_arms");
    snprintf(in->plan.text, sizeof in->plan.text, "%s", text_of(line, "plan"));
    return dc_matrix_allocate(matrix) || dc_fail_memory(error);
}

static bool read_header(journal_reader *in, const cJSON *line, dc_error *error) {
    dc_matrix *matrix = in->matrix;
    const size_t count = (size_t)cJSON_GetArraySize(item_of(line, "arms"));
    if (count_of(line, HEADER_KEY) != 1 || count == 0)
        return dc_fail(error, "these results are damaged, or of a later release");
    if (strcmp(text_of(line, "project"), in->project.text) != 0)
        return dc_fail(
            error,
            "these results are of other source: give the same FILEs and --exclude in the same checkout, "
            "and exclude any file that differs between the machines");
    if (in->merging && !matrix->results && !adopt_header(in, line, error))
        return false;
    if (strcmp(text_of(line, "plan"), in->plan.text) != 0)
        return dc_fail(error, "these results came from other commands or limits than the rest");
    in->columns = dc_arena_alloc(&matrix->arena, count, sizeof *in->columns);
    if (!in->columns)
        return dc_fail_memory(error);
    size_t found = 0;
    for (const cJSON *arm = item_of(line, "arms")->child; arm && cJSON_IsString(arm); arm = arm->next) {
        const dc_map_entry *entry = dc_map_find(&matrix->arms.names, arm->valuestring);
        if (entry)
            in->columns[found++] = (size_t)(entry - matrix->arms.names.entries);
    }
    return (found == count && count == matrix->arms.names.count) ||
           dc_fail(error, "these results are of other arms than the rest");
}

static size_t find_mutant(const dc_mutants *set, const cJSON *line) {
    const char *id = text_of(line, "id");
    for (size_t i = 0; i < set->count; i++)
        if (set->items[i].selected && strcmp(set->items[i].id, id) == 0 &&
            strcmp(hex_of(dc_stamp_mutant(&set->items[i])).text, text_of(line, "mutant")) == 0)
            return i;
    return set->count;
}

/* A line that is not understood is passed over, which leaves its mutant untried. */
static void read_result(const journal_reader *in, const cJSON *line) {
    dc_matrix *matrix = in->matrix;
    const size_t index = find_mutant(matrix->set, line), count = matrix->arms.names.count;
    const char *cells = text_of(line, "cells");
    const bool told_apart = cJSON_IsTrue(item_of(line, "told_apart"));
    dc_mutant_outcome outcome = 0;
    while (outcome < DC_MUTANT_OUTCOME_COUNT &&
           strcmp(dc_mutant_outcome_name(outcome), text_of(line, "outcome")) != 0)
        outcome++;
    /* The round that tells a survivor apart is not saved. A run can find it again, and print its arm. */
    if (index == matrix->set->count || outcome == DC_MUTANT_OUTCOME_COUNT || strlen(cells) != count ||
        strspn(cells, CELLS) != count || (told_apart && !in->merging))
        return;
    dc_mutant_result *result = &matrix->results[index];
    matrix->resumed += !result->done;
    *result = (dc_mutant_result){.outcome = outcome,
                                 .cells = result->cells,
                                 .seconds = (double)count_of(line, "milliseconds") / 1000,
                                 .died = cJSON_IsTrue(item_of(line, "died")),
                                 .told_apart = told_apart,
                                 .done = true};
    snprintf(result->detail, sizeof result->detail, "%s", text_of(line, "detail"));
    for (size_t i = 0; i < count; i++)
        result->cells[in->columns[i]] = (uint8_t)(strchr(CELLS, cells[i]) - CELLS);
}

/* A run that was killed may have left half a line. Each run that resumes adds a header of its own. */
static bool read_lines(journal_reader *in, char *text, dc_error *error) {
    bool ok = true;
    char *position;
    in->columns = NULL;
    for (char *at = strtok_r(text, "\n", &position); ok && at; at = strtok_r(NULL, "\n", &position)) {
        cJSON *line = cJSON_Parse(at);
        if (item_of(line, HEADER_KEY))
            ok = read_header(in, line, error);
        else if (line && in->columns)
            read_result(in, line);
        cJSON_Delete(line);
    }
    return ok;
}

static char *load(const char *path, dc_error *error) {
    static const char START[] = "{\"" HEADER_KEY "\":";
    char *text = dc_file_read(path, LARGEST_FILE, NULL, error);
    if (!text || !*text || strncmp(text, START, strlen(START)) == 0)
        return text;
    free(text);
    dc_error_set(error, "%s: this is no file of results from --save", path);
    return NULL;
}

bool dc_journal_resume(dc_journal *journal, dc_matrix *matrix, dc_error *error) {
    journal_reader in = {
        .matrix = matrix, .project = hex_of(journal->project), .plan = hex_of(journal->plan)};
    bool holds = false;
    if (access(journal->path, F_OK) == 0) {
        char *text = load(journal->path, error);
        if (!text)
            return false;
        matrix->started_anew = !read_lines(&in, text, NULL);
        holds = in.columns && !matrix->started_anew;
        free(text);
    }
    journal->file = fopen(journal->path, holds ? "ae" : "we");
    if (!journal->file)
        return dc_fail(error, "%s: %s", journal->path, strerror(errno));
    fputs(holds ? "\n" : "", journal->file);
    return put_header(journal, matrix, error);
}

static bool merge_file(journal_reader *in, const char *path, dc_error *error) {
    char *text = load(path, error);
    const bool ok = text && (read_lines(in, text, error) || dc_fail_within(error, "%s", path));
    free(text);
    return ok;
}

static dc_walk_step merge_entry(void *context, const char *path, const char *relative,
                                const struct stat *status, dc_error *error) {
    const bool saved =
        !S_ISDIR(status->st_mode) && dc_tree_matches((const char *const[]){"*-of-*.jsonl", NULL}, relative);
    return !saved || merge_file(context, path, error) ? DC_WALK_ON : DC_WALK_FAIL;
}

bool dc_journal_merge(const char *const *paths, uint64_t project, dc_matrix *matrix, dc_error *error) {
    journal_reader in = {.matrix = matrix, .project = hex_of(project), .merging = true};
    for (; *paths; paths++) {
        struct stat status;
        const bool folder = stat(*paths, &status) == 0 && S_ISDIR(status.st_mode);
        if (folder && !dc_tree_walk(*paths, merge_entry, &in, error))
            return false;
        if (!folder && !merge_file(&in, *paths, error))
            return false;
    }
    return matrix->resumed || dc_fail(error, "--merge found no result of these mutants");
}
