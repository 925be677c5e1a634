/* From a source file to dc_syntax, through tree-sitter. Its grammars come as Python packages, so read_tree.py
 * runs them; that file describes the rows that are read here. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mutants/languages/syntax.h"
#include "support/files.h"
#include "support/json.h"
#include "support/process.h"

static const unsigned char SCRIPT[] = {
#include "read_tree.inc"
    0};

enum { TIMEOUT = 600, MAX_OUTPUT = 1 << 30 };

/* An interpreter that has the grammars. */
static const char *find_python(dc_arena *arena) {
    /* From the command's folder: in a build, in a build within that, installed, and in the Python package. */
    static const char *const PLACES[] = {"parsers/bin/python3", "../parsers/bin/python3",
                                         "../lib/decodecheck/parsers/bin/python3",
                                         "../../../../../bin/python3"};
    const char *found = getenv("DECODECHECK_PYTHON");
    if (found && *found)
        return found;
    char *program = dc_path_of_program(NULL), *folder = program ? dc_path_folder(program) : NULL;
    found = NULL;
    for (size_t i = 0; folder && !found && i < DC_COUNT(PLACES); i++) {
        const char *path = dc_arena_printf(arena, "%s/%s", folder, PLACES[i]);
        found = path && access(path, X_OK) == 0 ? path : NULL;
    }
    free(program);
    free(folder);
    return found ? found : "python3";
}

static size_t take_number(const cJSON **item) {
    const size_t value = *item && (*item)->valuedouble > 0 ? (size_t)(*item)->valuedouble : 0;
    *item = *item ? (*item)->next : NULL;
    return value;
}

static dc_lexeme_span take_span(const cJSON **item) {
    const size_t first = take_number(item);
    return (dc_lexeme_span){first, take_number(item)};
}

static bool read_lexemes(dc_syntax *syntax, const cJSON *rows) {
    syntax->lexemes = dc_arena_alloc(&syntax->arena, (size_t)cJSON_GetArraySize(rows), sizeof(dc_lexeme));
    for (const cJSON *row = rows->child; syntax->lexemes && row; row = row->next) {
        const cJSON *item = row->child;
        dc_lexeme *lexeme = &syntax->lexemes[syntax->lexeme_count++];
        lexeme->start = take_number(&item);
        lexeme->end = take_number(&item);
        lexeme->kind = (dc_lexeme_kind)take_number(&item);
        lexeme->inactive = take_number(&item);
    }
    return syntax->lexemes != NULL;
}

static dc_node_kind kind_named(const char *name) {
    static const char *const NAMES[] = {
#define DC_NAME(name) #name,
        DC_NODE_KINDS(DC_NAME)
#undef DC_NAME
    };
    for (size_t kind = 0; kind < DC_COUNT(NAMES); kind++)
        if (strcmp(NAMES[kind], name) == 0)
            return (dc_node_kind)kind;
    return DC_NODE_OTHER;
}

static bool read_nodes(dc_syntax *syntax, const cJSON *rows) {
    dc_node *nodes = dc_arena_alloc(&syntax->arena, (size_t)cJSON_GetArraySize(rows), sizeof *nodes);
    dc_node *node = nodes;
    for (const cJSON *row = rows->child; nodes && row; row = row->next, node++) {
        const cJSON *item = row->child;
        node->kind = kind_named(item->valuestring);
        node->function = dc_arena_text(&syntax->arena, item->next->valuestring);
        if (!node->function)
            return false;
        item = item->next->next;
        const size_t number = take_number(&item);
        dc_node *parent = number ? &nodes[number - 1] : &syntax->root;
        node->parent = parent;
        node->role = (dc_node_role)take_number(&item);
        node->span = take_span(&item);
        node->header = take_span(&item);
        node->condition = take_span(&item);
        *(parent->child ? &parent->last_child->next : &parent->child) = node;
        parent->last_child = node;
    }
    return nodes != NULL;
}

static bool read_answer(dc_syntax *syntax, const cJSON *answer, dc_error *error) {
    const char *refusal = cJSON_GetStringValue(cJSON_GetObjectItem(answer, "error"));
    const char *note = cJSON_GetStringValue(cJSON_GetObjectItem(answer, "note"));
    if (refusal)
        return dc_fail(error, "%s", refusal);
    syntax->note = note ? dc_arena_text(&syntax->arena, note) : NULL;
    if ((note && !syntax->note) || !read_lexemes(syntax, cJSON_GetObjectItem(answer, "lexemes")) ||
        !read_nodes(syntax, cJSON_GetObjectItem(answer, "nodes")))
        return dc_fail_memory(error);
    dc_syntax_complete(syntax);
    return true;
}

static bool fail_script(const dc_process_result *run, dc_error *error) {
    dc_error ending;
    dc_process_describe(run, &ending);
    return dc_fail(error, "the parser %s: %s", ending.message,
                   run->err + (run->err_size > 200 ? run->err_size - 200 : 0));
}

/* The script gets the text that we hold, since the file may have changed and its offsets with it. */
static bool run_script(dc_syntax *syntax, const char *copy, dc_error *error) {
    const char *const argv[] = {find_python(&syntax->arena), "-c", (const char *)SCRIPT,
                                dc_language_name(syntax->language), NULL};
    const dc_process_spec spec = {.argv = argv, .input = copy, .timeout = TIMEOUT, .max_output = MAX_OUTPUT};
    dc_process_result run;
    if (!dc_process_run(&spec, &run, error))
        return dc_fail_within(error, "the parsers need Python 3");
    cJSON *answer = run.end == DC_EXITED && run.status == 0 ? cJSON_Parse(run.out) : NULL;
    const bool ok = cJSON_IsObject(answer) ? read_answer(syntax, answer, error) : fail_script(&run, error);
    cJSON_Delete(answer);
    dc_process_result_free(&run);
    return ok;
}

bool dc_syntax_parse_tree(dc_syntax *syntax, const dc_source_file *source, dc_error *error) {
    *syntax = (dc_syntax){.text = source->text, .language = source->language, .root.function = ""};
    char *folder = dc_folder_temporary(error);
    if (!folder)
        return false;
    const char *copy = dc_arena_printf(&syntax->arena, "%s/source", folder);
    const bool ok =
        copy ? dc_file_write(copy, source->text, source->size, error) && run_script(syntax, copy, error)
             : dc_fail_memory(error);
    dc_folder_remove(folder, NULL);
    free(folder);
    return ok || dc_fail_within(error, "cannot parse %s", source->path);
}
