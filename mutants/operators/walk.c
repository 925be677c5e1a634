/* Walks a parsed source, and calls the operators at each place. */
#include <stdlib.h>

#include "mutants/operators/sites.h"

/* The statement, header or declaration that the node is part of. A body takes in the `if` ahead of it, which
 * tells one `return` or `break` from the next. */
static dc_lexeme_span context_of(const dc_syntax *syntax, const dc_node *node) {
    while (node->parent->parent && !dc_node_is_statement(syntax, node) && !node->header.end &&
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
    dc_trap_node(sites, node);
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
            if (!dc_language_is_c(syntax->language))
                dc_mutate_tensor_name(sites, owner, at);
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
        if (dc_lexeme_is(syntax, at + 3, "(") && !dc_lexeme_follows_gap(syntax, at + 3))
            body.first = body.end = dc_lexeme_closer(syntax, at + 3) + 1;
        while (body.end < syntax->lexeme_count && syntax->lexemes[body.end].directive &&
               !dc_lexeme_starts_line(syntax, body.end))
            body.end++;
        char function[256];
        snprintf(function, sizeof function, "%.*s", (int)(name->end - name->start),
                 syntax->text + name->start);
        dc_sites inner = {.set = sites->set,
                          .source = sites->source,
                          .syntax = syntax,
                          .function = function,
                          .context = body};
        dc_trap_name(&inner, at + 2);
        dc_mutate_macro_body(&inner, body);
        sites->no_memory |= inner.no_memory;
    }
}

bool dc_mutants_add_sites(dc_mutants *set, size_t source, const char *const *flags, dc_error *error) {
    dc_syntax syntax;
    dc_source_file *file = &set->sources[source];
    file->language = dc_language_by_flags(file->language, flags);
    bool ok = dc_language_is_c(file->language) ? dc_syntax_parse(&syntax, file, flags, error)
                                               : dc_syntax_parse_tree(&syntax, file, error);
    if (ok) {
        file->language = syntax.language;
        file->note = syntax.note ? dc_arena_text(&set->arena, syntax.note) : NULL;
        dc_sites sites = {.set = set, .source = source, .syntax = &syntax};
        visit_nodes(&sites);
        visit_macros(&sites);
        if (dc_language_is_c(syntax.language))
            dc_note_unparsed(&sites);
        ok = (!sites.no_memory && !file->note == !syntax.note) || dc_fail_memory(error);
    }
    dc_arena_free(&syntax.arena);
    return ok;
}
