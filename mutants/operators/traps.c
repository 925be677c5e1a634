/* What lets a campaign tell whether code is in use: a trap for each site, and the code that #if turns off. */
#include <string.h>

#include "mutants/languages/rules.h"
#include "mutants/operators/sites.h"

static void insert_trap(dc_sites *sites, size_t offset, const char *before, const char *after) {
    const char *trap = dc_rules_of(sites->syntax->language).trap;
    if (!trap)
        return;
    const char *text = dc_arena_printf(&sites->set->arena, "%s%s%s", before, trap, after);
    sites->trap = (dc_edit){sites->source, offset, offset, text, false};
    sites->trap_stops_build = dc_rules_of(sites->syntax->language).trap_stops_build;
    sites->no_memory |= !text;
}

/* Nothing may come between a loop and its #pragma lines. */
static size_t first_pragma(const dc_syntax *syntax, size_t statement) {
    for (size_t at = statement; at > 0 && syntax->lexemes[at - 1].directive; at--) {
        if (!dc_lexeme_starts_line(syntax, at - 1))
            continue;
        if (!dc_lexeme_is(syntax, at, "pragma"))
            break;
        statement = at - 1;
    }
    return statement;
}

static void trap_statement(dc_sites *sites, const dc_node *node) {
    const dc_syntax *syntax = sites->syntax;
    const size_t own = dc_lexeme_span_balanced(syntax, node->span).first, first = first_pragma(syntax, own);
    const size_t offset = syntax->lexemes[first].start;
    if (node->parent->kind == DC_NODE_BLOCK)
        insert_trap(sites, offset, "", first < own ? ";\n" : "; ");
    else /* a body without braces must stay one statement */
        insert_trap(sites, offset, "if ((", first < own ? "), 0) {} else\n" : "), 0) {} else ");
}

void dc_trap_name(dc_sites *sites, size_t name) {
    if (!dc_rules_of(sites->syntax->language).trap || name >= sites->syntax->lexeme_count ||
        sites->syntax->lexemes[name].kind != DC_LEXEME_NAME)
        return;
    const size_t offset = sites->syntax->lexemes[name].start;
    sites->trap = (dc_edit){sites->source, offset, offset, "decodecheck_renamed_", false};
    sites->trap_stops_build = true;
}

static void trap_variable(dc_sites *sites, const dc_node *variable) {
    dc_lexeme_span head = variable->span;
    head.end = dc_lexeme_find(sites->syntax, head, "=");
    if (head.end == variable->span.end)
        head.end = dc_lexeme_find(sites->syntax, head, "{");
    dc_trap_name(sites, dc_lexeme_find(sites->syntax, head, "[") - 1);
}

/* A statement with a body cannot follow a semicolon, so there the trap gets a line of its own. */
static void trap_python(dc_sites *sites, const dc_node *statement) {
    const char *text = sites->syntax->text;
    const size_t offset = sites->syntax->lexemes[statement->span.first].start;
    size_t line = offset;
    while (line && strchr(" \t", text[line - 1]))
        line--;
    const char *after = "; ";
    if (statement->header.end)
        after = dc_arena_printf(&sites->set->arena, "\n%.*s", (int)(offset - line), text + line);
    sites->no_memory |= !after;
    if (after)
        insert_trap(sites, offset, "", after);
}

/* For what tree-sitter parses. The trap of a lambda, an `elif` or a match arm is that of the statement around
 * it, so these may count as reached when they are not, but never the reverse. */
static void trap_by_role(dc_sites *sites, const dc_node *node) {
    const dc_language language = sites->syntax->language;
    const bool needs_block = language == DC_LANGUAGE_PYTHON || language == DC_LANGUAGE_RUST;
    while (node->parent &&
           (node->role == DC_ROLE_PART || (needs_block && node->parent->kind != DC_NODE_BLOCK)))
        node = node->parent;
    const dc_node *function = node->parent;
    while (function && function->kind != DC_NODE_FUNCTION)
        function = function->parent;
    if (!function || node->kind <= DC_NODE_FUNCTION)
        return;
    if (language == DC_LANGUAGE_PYTHON)
        trap_python(sites, node);
    else
        trap_statement(sites, node);
}

void dc_trap_node(dc_sites *sites, const dc_node *node) {
    const dc_syntax *syntax = sites->syntax;
    sites->trap = (dc_edit){.replacement = NULL};
    sites->trap_stops_build = false;
    if (!dc_language_is_c(syntax->language)) {
        trap_by_role(sites, node);
        return;
    }
    const dc_node *variable = NULL;
    for (; node->parent && node->kind != DC_NODE_FUNCTION && !dc_node_is_statement(syntax, node);
         node = node->parent)
        variable = node->kind == DC_NODE_VARIABLE ? node : variable;
    if (!node->parent) {
        if (variable)
            trap_variable(sites, variable);
    } else if (node->kind != DC_NODE_FUNCTION) {
        trap_statement(sites, node);
    } else if (node->last_child && dc_lexeme_is(syntax, node->last_child->span.first, "{")) {
        /* A default argument, or a constructor's initializer. */
        insert_trap(sites, syntax->lexemes[node->last_child->span.first].end, "", ";");
    }
}

/* Outside a function, includes, declarations and `extern "C"` differ between compilers and hold no site. */
static bool shows_logic(const dc_syntax *syntax, size_t lexeme) {
    static const char *const WORDS[] = {"return", "if", "for", "while", "switch",
                                        "=",      "+=", "-=",  "++",    "--"};
    for (size_t i = 0; i < DC_COUNT(WORDS); i++)
        if (dc_lexeme_is(syntax, lexeme, WORDS[i]))
            return true;
    return false;
}

static const char *function_around(const dc_syntax *syntax, size_t lexeme) {
    for (const dc_node *node = syntax->root.child; node; node = dc_node_next(node))
        if (node->kind == DC_NODE_FUNCTION && node->span.first <= lexeme && lexeme < node->span.end)
            return node->function;
    return "";
}

void dc_note_unparsed(dc_sites *sites) {
    const dc_syntax *syntax = sites->syntax;
    dc_mutants *set = sites->set;
    for (size_t at = 0; at < syntax->lexeme_count; at++) {
        const size_t first = at;
        bool logic = false;
        for (; at < syntax->lexeme_count && syntax->lexemes[at].inactive && !syntax->lexemes[at].directive;
             at++)
            logic |= shows_logic(syntax, at);
        const char *function = at > first ? function_around(syntax, first) : "";
        if (!logic && !*function)
            continue;
        const dc_unparsed code = {sites->source, syntax->lexemes[first].start, syntax->lexemes[at - 1].end,
                                  dc_arena_text(&set->arena, function), true};
        if (code.function && DC_RESERVE(set->unparsed, set->unparsed_capacity, set->unparsed_count + 1))
            set->unparsed[set->unparsed_count++] = code;
        else
            sites->no_memory = true;
    }
}
