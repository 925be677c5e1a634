#include "mutants/languages/syntax.h"

#include <string.h>

bool dc_token_is(const dc_syntax *syntax, size_t token, const char *text) {
    if (token >= syntax->token_count)
        return false;
    const dc_token *own = &syntax->tokens[token];
    return own->end - own->start == strlen(text) &&
           memcmp(syntax->text + own->start, text, strlen(text)) == 0;
}

size_t dc_token_at(const dc_syntax *syntax, size_t offset) {
    size_t low = 0, high = syntax->token_count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (syntax->tokens[middle].start < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* 1 for a bracket that opens, -1 for one that closes. */
static int nesting(const dc_syntax *syntax, size_t token) {
    const dc_token *own = &syntax->tokens[token];
    if (own->kind != DC_TOKEN_PUNCTUATION || own->inactive)
        return 0;
    const char first = syntax->text[own->start];
    return strchr("([{", first) ? 1 : strchr(")]}", first) ? -1 : 0;
}

size_t dc_token_find(const dc_syntax *syntax, dc_span span, const char *text) {
    int depth = 0;
    for (size_t at = span.first; at < span.end; at++) {
        if (depth == 0 && !syntax->tokens[at].inactive && dc_token_is(syntax, at, text))
            return at;
        depth += nesting(syntax, at);
    }
    return span.end;
}

size_t dc_token_closer(const dc_syntax *syntax, size_t open) {
    return dc_token_find(syntax, (dc_span){open + 1, syntax->token_count}, ")");
}

dc_span dc_span_balanced(const dc_syntax *syntax, dc_span span) {
    int depth = 0, lowest = 0;
    for (size_t at = span.first; at < span.end; at++) {
        depth += nesting(syntax, at);
        lowest = depth < lowest ? depth : lowest;
    }
    for (depth -= lowest; depth > 0 && span.end < syntax->token_count; span.end++)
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

bool dc_token_starts_line(const dc_syntax *syntax, size_t token) {
    if (token == 0)
        return true;
    const char *text = syntax->text;
    for (size_t at = syntax->tokens[token - 1].end; at < syntax->tokens[token].start; at++)
        if (text[at] == '\n' && text[at - 1 - (at > 1 && text[at - 1] == '\r')] != '\\')
            return true;
    return false;
}

static void widen(const dc_syntax *syntax, dc_node *node) {
    dc_span *span = &node->span;
    /* libclang ends a macro that is used in another's argument where it starts. */
    if (span->end <= span->first) {
        span->end = span->first + 1;
        if (dc_token_is(syntax, span->end, "(") && dc_token_closer(syntax, span->end) < syntax->token_count)
            span->end = dc_token_closer(syntax, span->end) + 1;
    }
    if (node->last_child && node->last_child->span.end > span->end)
        span->end = node->last_child->span.end;
}

void dc_syntax_complete(dc_syntax *syntax) {
    bool directive = false;
    for (size_t at = 0; at < syntax->token_count; at++) {
        if (dc_token_starts_line(syntax, at))
            directive = dc_token_is(syntax, at, "#");
        syntax->tokens[at].directive = directive;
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
