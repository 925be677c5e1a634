/* Walks a parsed source, calls the operators, and names what they make. */
#include "mutants/operators/sites.h"

#include <stdlib.h>
#include <string.h>

/* A name quotes this many lexemes on each side of the change, and this many of the change itself. */
enum { CONTEXT_TOKENS = 24, QUOTED_TOKENS = 32 };

static bool follows_gap(const dc_syntax *syntax, size_t lexeme) {
    return syntax->lexemes[lexeme].start > syntax->lexemes[lexeme - 1].end;
}

/* On one line, with one space for any gap or comment. */
static void put_lexemes(FILE *out, const dc_syntax *syntax, dc_lexeme_span span) {
    for (size_t at = span.first; at < span.end; at++) {
        const dc_lexeme *lexeme = &syntax->lexemes[at];
        if (at == span.first + QUOTED_TOKENS) {
            fputs(" ...", out);
            break;
        }
        if (at > span.first && follows_gap(syntax, at))
            fputc(' ', out);
        fwrite(syntax->text + lexeme->start, 1, lexeme->end - lexeme->start, out);
    }
}

/* The new text is `replacement`, or if that is NULL the lexemes `kept`. */
static const char *make_name(dc_sites *sites, dc_lexeme_span span, const char *replacement,
                             dc_lexeme_span kept) {
    const dc_syntax *syntax = sites->syntax;
    dc_lexeme_span before = {sites->context.first, span.first}, after = {span.end, sites->context.end};
    if (before.first + CONTEXT_TOKENS < before.end)
        before.first = before.end - CONTEXT_TOKENS;
    if (after.first + CONTEXT_TOKENS < after.end)
        after.end = after.first + CONTEXT_TOKENS;
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    fprintf(out, "%s:%s%s ", sites->set->sources[sites->source].path, sites->function,
            *sites->function ? ":" : "");
    put_lexemes(out, syntax, before);
    fputs(before.first < before.end && follows_gap(syntax, span.first) ? " {" : "{", out);
    put_lexemes(out, syntax, span);
    fputs(" => ", out);
    if (replacement)
        fputs(replacement, out);
    else
        put_lexemes(out, syntax, kept);
    fputs(after.first < after.end && follows_gap(syntax, after.first) ? "} " : "}", out);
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
                    true};
    const bool space_before = size && edit.start && would_join(syntax->text[edit.start - 1], text[0]);
    const bool space_after = size && would_join(text[size - 1], syntax->text[edit.end]);
    edit.replacement = dc_arena_printf(&sites->set->arena, "%s%.*s%s", space_before ? " " : "", (int)size,
                                       text, space_after ? " " : "");
    const dc_mutant mutant = {.name = name,
                              .kind = kind,
                              .function = dc_arena_text(&sites->set->arena, sites->function),
                              .edits = &edit,
                              .edit_count = 1};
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

/* The statement, header or declaration that the node is part of. A body takes in the `if` ahead of it, which
 * tells one `return` or `break` from the next. */
static dc_lexeme_span context_of(const dc_syntax *syntax, const dc_node *node) {
    while (node->parent->parent && !dc_node_is_statement(syntax, node) &&
           !(node->kind == DC_NODE_VARIABLE && !*node->function))
        node = node->parent;
    const dc_lexeme_span header = dc_node_header(syntax, node);
    if (header.end > header.first)
        return header;
    const dc_lexeme_span guard = dc_node_header(syntax, node->parent);
    if (node->parent->kind == DC_NODE_IF && guard.end == node->span.first)
        return (dc_lexeme_span){guard.first, node->span.end};
    return dc_lexeme_span_balanced(syntax, node->span);
}

static void stand_at(dc_sites *sites, const dc_node *node) {
    sites->function = node->function;
    sites->context = context_of(sites->syntax, node);
}

static void visit_nodes(dc_sites *sites) {
    const dc_syntax *syntax = sites->syntax;
    /* For each lexeme, the innermost node around it. */
    const dc_node **owners = calloc(syntax->lexeme_count + 1, sizeof(const dc_node *));
    if (!owners) {
        sites->no_memory = true;
        return;
    }
    for (const dc_node *node = syntax->root.child; node; node = dc_node_next(node)) {
        stand_at(sites, node);
        dc_mutate_statement(sites, node);
        dc_mutate_expression(sites, node);
        for (size_t at = node->span.first; at < node->span.end; at++)
            owners[at] = node;
    }
    for (size_t at = 0; at < syntax->lexeme_count; at++) {
        const dc_node *owner = owners[at];
        if (owner && owner->kind >= DC_NODE_VARIABLE && syntax->lexemes[at].kind == DC_LEXEME_NAME &&
            !syntax->lexemes[at].directive) {
            stand_at(sites, owner);
            dc_mutate_min_max(sites, at);
        }
    }
    free(owners);
}

static void visit_macros(dc_sites *sites) {
    const dc_syntax *syntax = sites->syntax;
    for (size_t at = 0; at + 3 < syntax->lexeme_count; at++) {
        if (!syntax->lexemes[at].directive || !dc_lexeme_is(syntax, at, "#") ||
            !dc_lexeme_is(syntax, at + 1, "define"))
            continue;
        const dc_lexeme *name = &syntax->lexemes[at + 2];
        dc_lexeme_span body = {at + 3, at + 3};
        if (dc_lexeme_is(syntax, at + 3, "(") && !follows_gap(syntax, at + 3))
            body.first = body.end = dc_lexeme_closer(syntax, at + 3) + 1;
        while (body.end < syntax->lexeme_count && syntax->lexemes[body.end].directive &&
               !dc_lexeme_starts_line(syntax, body.end))
            body.end++;
        char function[256];
        snprintf(function, sizeof function, "%.*s", (int)(name->end - name->start),
                 syntax->text + name->start);
        dc_sites inner = {sites->set, sites->source, syntax, function, body, false};
        dc_mutate_macro_body(&inner, body);
        sites->no_memory |= inner.no_memory;
    }
}

bool dc_mutants_add_sites(dc_mutants *set, size_t source, const char *const *flags, dc_error *error) {
    dc_syntax syntax;
    bool ok = dc_syntax_parse(&syntax, &set->sources[source], flags, error);
    if (ok) {
        set->sources[source].language = syntax.language;
        dc_sites sites = {.set = set, .source = source, .syntax = &syntax};
        visit_nodes(&sites);
        visit_macros(&sites);
        ok = !sites.no_memory || dc_fail_memory(error);
    }
    dc_arena_free(&syntax.arena);
    return ok;
}
