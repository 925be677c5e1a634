#include <stdlib.h>
#include <string.h>

#include "mutants/mutant.h"

enum { CONTEXT_LINES = 2 };

static size_t line_start(const char *text, size_t at) {
    while (at && text[at - 1] != '\n')
        at--;
    return at;
}

/* Past the newline. */
static size_t line_end(const char *text, size_t at) {
    at += strcspn(text + at, "\n");
    return at + (text[at] == '\n');
}

static size_t count_lines(const char *text, size_t size) {
    size_t count = 0;
    for (size_t at = 0; at < size; at = line_end(text, at))
        count++;
    return count;
}

static void put_lines(FILE *out, char sign, const char *text, size_t size) {
    for (size_t at = 0; at < size; at = line_end(text, at)) {
        const size_t end = line_end(text, at);
        fprintf(out, "%c%.*s", sign, (int)(end - at), text + at);
        if (text[end - 1] != '\n')
            fputs("\n\\ No newline at end of file\n", out);
    }
}

static bool put_hunk(FILE *out, const dc_source_file *source, const dc_edit *edit) {
    const char *text = source->text;
    const size_t first = line_start(text, edit->start), last = line_end(text, edit->end);
    size_t before = first, after = last;
    for (int i = 0; i < CONTEXT_LINES; i++) {
        before = before ? line_start(text, before - 1) : 0;
        after = line_end(text, after);
    }
    dc_arena arena = {NULL};
    const char *changed = dc_arena_printf(&arena, "%.*s%s%.*s", (int)(edit->start - first), text + first,
                                          edit->replacement, (int)(last - edit->end), text + edit->end);
    if (!changed)
        return false;
    const size_t size = changed[strspn(changed, " \t\r\n")] ? strlen(changed) : 0;
    const size_t line = dc_source_position(source, before).line,
                 old = count_lines(text + before, after - before);
    const char *tab = strchr(source->path, ' ') ? "\t" : ""; /* it tells patch where such a name ends */
    fprintf(out, "--- a/%s%s\n+++ b/%s%s\n", source->path, tab, source->path, tab);
    fprintf(out, "@@ -%zu,%zu +%zu,%zu @@\n", line, old, line,
            old - count_lines(text + first, last - first) + count_lines(changed, size));
    put_lines(out, ' ', text + before, first - before);
    put_lines(out, '-', text + first, last - first);
    put_lines(out, '+', changed, size);
    put_lines(out, ' ', text + last, after - last);
    dc_arena_free(&arena);
    return true;
}

char *dc_mutant_diff(const dc_mutants *set, const dc_mutant *mutant) {
    if (mutant->patch)
        return strdup(mutant->patch);
    char *diff = NULL;
    size_t size;
    FILE *out = open_memstream(&diff, &size);
    if (!out)
        return NULL;
    const bool ok = put_hunk(out, &set->sources[mutant->edits->source], mutant->edits);
    if (fclose(out) == 0 && ok)
        return diff;
    free(diff);
    return NULL;
}
