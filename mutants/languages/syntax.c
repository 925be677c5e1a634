#include "mutants/languages/syntax.h"

#include <string.h>

bool dc_lexeme_is(const dc_syntax *syntax, size_t lexeme, const char *text) {
    if (lexeme >= syntax->lexeme_count)
        return false;
    const dc_lexeme *own = &syntax->lexemes[lexeme];
    return own->end - own->start == strlen(text) &&
           memcmp(syntax->text + own->start, text, strlen(text)) == 0;
}

size_t dc_lexeme_at(const dc_syntax *syntax, size_t offset) {
    size_t low = 0, high = syntax->lexeme_count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (syntax->lexemes[middle].start < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* 1 for a bracket that opens, -1 for one that closes. */
static int nesting(const dc_syntax *syntax, size_t lexeme) {
    const dc_lexeme *own = &syntax->lexemes[lexeme];
    if (own->kind != DC_LEXEME_PUNCTUATION || own->inactive)
        return 0;
    const char first = syntax->text[own->start];
    return strchr("([{", first) ? 1 : strchr(")]}", first) ? -1 : 0;
}

size_t dc_lexeme_find(const dc_syntax *syntax, dc_lexeme_span span, const char *text) {
    int depth = 0;
    for (size_t at = span.first; at < span.end; at++) {
        if (depth == 0 && !syntax->lexemes[at].inactive && dc_lexeme_is(syntax, at, text))
            return at;
        depth += nesting(syntax, at);
    }
    return span.end;
}

size_t dc_lexeme_closer(const dc_syntax *syntax, size_t open) {
    return dc_lexeme_find(syntax, (dc_lexeme_span){open + 1, syntax->lexeme_count}, ")");
}

dc_lexeme_span dc_lexeme_span_balanced(const dc_syntax *syntax, dc_lexeme_span span) {
    int depth = 0, lowest = 0;
    for (size_t at = span.first; at < span.end; at++) {
        depth += nesting(syntax, at);
        lowest = depth < lowest ? depth : lowest;
    }
    for (depth -= lowest; depth > 0 && span.end < syntax->lexeme_count; span.end++)
        depth += nesting(syntax, span.end);
    if (lowest < 0) {
        while (lowest < 0 && span.first > 0)
            lowest += nesting(syntax, --span.first);
        span.first -= span.first > 0; /* the macro's name */
    }
    return span;
}

const dc_node *dc_node_next(const dc_node *node) {
    if (node->child)
        return node->child;
    while (node && !node->next)
        node = node->parent;
    return node ? node->next : NULL;
}

bool dc_lexeme_starts_line(const dc_syntax *syntax, size_t lexeme) {
    if (lexeme == 0)
        return true;
    const char *text = syntax->text;
    for (size_t at = syntax->lexemes[lexeme - 1].end; at < syntax->lexemes[lexeme].start; at++)
        if (text[at] == '\n' && text[at - 1 - (at > 1 && text[at - 1] == '\r')] != '\\')
            return true;
    return false;
}

static void widen(const dc_syntax *syntax, dc_node *node) {
    dc_lexeme_span *span = &node->span;
    /* libclang ends a macro that is used in another's argument where it starts. */
    if (span->end <= span->first) {
        span->end = span->first + 1;
        if (dc_lexeme_is(syntax, span->end, "(") &&
            dc_lexeme_closer(syntax, span->end) < syntax->lexeme_count)
            span->end = dc_lexeme_closer(syntax, span->end) + 1;
    }
    if (node->last_child && node->last_child->span.end > span->end)
        span->end = node->last_child->span.end;
}

void dc_syntax_complete(dc_syntax *syntax) {
    bool directive = false;
    for (size_t at = 0; at < syntax->lexeme_count; at++) {
        if (dc_lexeme_starts_line(syntax, at))
            directive = dc_lexeme_is(syntax, at, "#");
        syntax->lexemes[at].directive = directive;
    }
    /* Children first. */
    dc_node *node = syntax->root.child;
    while (node) {
        while (node->child)
            node = node->child;
        widen(syntax, node);
        while (!node->next && node->parent != &syntax->root) {
            node = node->parent;
            widen(syntax, node);
        }
        node = node->next;
    }
}
