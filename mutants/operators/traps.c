/* What lets a campaign tell whether code is in use: a trap for each site, and the code that #if turns off. */
#include "mutants/languages/rules.h"
#include "mutants/operators/sites.h"

static void insert_trap(dc_sites *sites, size_t offset, const char *before, const char *after) {
    const char *trap = dc_rules_of(sites->syntax->language).trap;
    if (!trap)
        return;
    const char *text = dc_arena_printf(&sites->set->arena, "%s%s%s", before, trap, after);
    sites->trap = (dc_edit){sites->source, offset, offset, text, false};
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

void dc_trap_node(dc_sites *sites, const dc_node *node) {
    const dc_syntax *syntax = sites->syntax;
    sites->trap = (dc_edit){.replacement = NULL};
    sites->trap_stops_build = false;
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
