/* Makes and names the mutants that the operators ask for. */
#include "mutants/operators/sites.h"

#include <stdlib.h>
#include <string.h>

/* A name quotes this many lexemes on each side of the change, and this many of the change itself. */
enum { CONTEXT_LEXEMES = 24, QUOTED_LEXEMES = 32 };

/* On one line, with one space for any gap or comment. */
static void put_lexemes(FILE *out, const dc_syntax *syntax, dc_lexeme_span span) {
    for (size_t at = span.first; at < span.end; at++) {
        const dc_lexeme *lexeme = &syntax->lexemes[at];
        if (at == span.first + QUOTED_LEXEMES) {
            fputs(" ...", out);
            break;
        }
        if (at > span.first && dc_lexeme_follows_gap(syntax, at))
            fputc(' ', out);
        const char *text = syntax->text + lexeme->start;
        const size_t size = lexeme->end - lexeme->start;
        if (dc_language_is_c(syntax->language) || !memchr(text, '\n', size))
            fwrite(text, 1, size, out);
        else
            fputs("\"...\"", out);
    }
}

/* The new text is `replacement`, or if that is NULL the lexemes `kept`. */
static const char *make_name(dc_sites *sites, dc_lexeme_span span, const char *replacement,
                             dc_lexeme_span kept) {
    const dc_syntax *syntax = sites->syntax;
    dc_lexeme_span before = {sites->context.first, span.first}, after = {span.end, sites->context.end};
    if (before.first + CONTEXT_LEXEMES < before.end)
        before.first = before.end - CONTEXT_LEXEMES;
    if (after.first + CONTEXT_LEXEMES < after.end)
        after.end = after.first + CONTEXT_LEXEMES;
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    fprintf(out, "%s:%s%s ", sites->set->sources[sites->source].path, sites->function,
            *sites->function ? ":" : "");
    put_lexemes(out, syntax, before);
    fputs(before.first < before.end && dc_lexeme_follows_gap(syntax, span.first) ? " {" : "{", out);
    put_lexemes(out, syntax, span);
    fputs(" => ", out);
    if (replacement)
        fputs(replacement, out);
    else
        put_lexemes(out, syntax, kept);
    fputs(after.first < after.end && dc_lexeme_follows_gap(syntax, after.first) ? "} " : "}", out);
    put_lexemes(out, syntax, after);
    const char *name = fclose(out) == 0 ? dc_arena_text(&sites->set->arena, text) : NULL;
    free(text);
    return name;
}

bool dc_lexeme_span_is_editable(const dc_syntax *syntax, dc_lexeme_span span) {
    if (span.first >= span.end || span.end > syntax->lexeme_count)
        return false;
    for (size_t at = span.first; at < span.end; at++)
        if (syntax->lexemes[at].inactive ||
            syntax->lexemes[at].directive != syntax->lexemes[span.first].directive)
            return false;
    return true;
}

/* Whether two characters side by side could become one lexeme, as in a+-b turned to a--b. */
static bool would_join(char left, char right) {
    static const char OPERATORS[] = "+-*/<>=&|!";
    static const char SEPARATORS[] = "+-*/<>=&|!()[]{},;:?~ \t\r\n";
    if (!left || !right)
        return false;
    return (strchr(OPERATORS, left) && strchr(OPERATORS, right)) ||
           (!strchr(SEPARATORS, left) && !strchr(SEPARATORS, right));
}

static void add(dc_sites *sites, dc_operator kind, dc_lexeme_span span, const char *name, const char *text,
                size_t size) {
    const dc_syntax *syntax = sites->syntax;
    dc_edit edit = {sites->source, syntax->lexemes[span.first].start, syntax->lexemes[span.end - 1].end, NULL,
                    syntax->language != DC_LANGUAGE_PYTHON}; /* where a new line ends a statement */
    const bool space_before = size && edit.start && would_join(syntax->text[edit.start - 1], text[0]);
    const bool space_after = size && would_join(text[size - 1], syntax->text[edit.end]);
    edit.replacement = dc_arena_printf(&sites->set->arena, "%s%.*s%s", space_before ? " " : "", (int)size,
                                       text, space_after ? " " : "");
    const dc_mutant mutant = {.name = name,
                              .kind = kind,
                              .function = dc_arena_text(&sites->set->arena, sites->function),
                              .edits = &edit,
                              .edit_count = 1,
                              .trap = sites->trap,
                              .trap_stops_build = sites->trap_stops_build};
    sites->no_memory |= !edit.replacement || !mutant.function || !dc_mutants_add(sites->set, &mutant);
}

void dc_site_replace(dc_sites *sites, dc_operator kind, dc_lexeme_span span, const char *replacement) {
    sites->no_memory |= !replacement;
    if (replacement && dc_lexeme_span_is_editable(sites->syntax, span))
        add(sites, kind, span, make_name(sites, span, replacement, span), replacement, strlen(replacement));
}

void dc_site_keep(dc_sites *sites, dc_operator kind, dc_lexeme_span span, dc_lexeme_span kept) {
    const dc_syntax *syntax = sites->syntax;
    if (!dc_lexeme_span_is_editable(syntax, span) || !dc_lexeme_span_is_editable(syntax, kept))
        return;
    const size_t start = syntax->lexemes[kept.first].start;
    add(sites, kind, span, make_name(sites, span, NULL, kept), syntax->text + start,
        syntax->lexemes[kept.end - 1].end - start);
}
