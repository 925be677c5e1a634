/* The operators on control flow: break and continue, forced conditions, deleted statements and guards. */
#include "mutants/operators/sites.h"

dc_lexeme_span dc_node_header(const dc_syntax *syntax, const dc_node *node) {
    static const char *const KEYWORDS[DC_NODE_SWITCH + 1] = {[DC_NODE_IF] = "if",
                                                             [DC_NODE_WHILE] = "while",
                                                             [DC_NODE_DO] = "do",
                                                             [DC_NODE_FOR] = "for",
                                                             [DC_NODE_SWITCH] = "switch"};
    const dc_lexeme_span span = node->span, none = {0, 0};
    if (!dc_language_is_c(syntax->language))
        return node->header;
    if (node->kind > DC_NODE_SWITCH || !KEYWORDS[node->kind] ||
        !dc_lexeme_is(syntax, span.first, KEYWORDS[node->kind]))
        return none;
    size_t keyword = span.first;
    if (node->kind == DC_NODE_DO && node->child)
        keyword = dc_lexeme_find(syntax, (dc_lexeme_span){node->child->span.end, span.end}, "while");
    const size_t open = keyword + 1 + dc_lexeme_is(syntax, keyword + 1, "constexpr");
    const size_t close = dc_lexeme_is(syntax, open, "(") ? dc_lexeme_closer(syntax, open) : span.end;
    return close < span.end ? (dc_lexeme_span){keyword, close + 1} : none;
}

bool dc_node_is_statement(const dc_syntax *syntax, const dc_node *node) {
    const dc_node *parent = node->parent;
    if (!dc_language_is_c(syntax->language))
        return node->role != DC_ROLE_PART;
    if (parent->kind == DC_NODE_BLOCK)
        return dc_lexeme_is(syntax, parent->span.first, "{");
    if (parent->kind == DC_NODE_LABEL)
        return node == parent->last_child && dc_lexeme_is(syntax, node->span.first - 1, ":");
    const dc_lexeme_span header = dc_node_header(syntax, parent);
    if (header.end == header.first)
        return false;
    return parent->kind == DC_NODE_DO ? node == parent->child : node->span.first >= header.end;
}

/* The tested expression. Empty if there is none, or if it declares a variable, which the body needs. */
static dc_lexeme_span condition_of(const dc_syntax *syntax, const dc_node *node) {
    const dc_lexeme_span header = dc_node_header(syntax, node), none = {0, 0};
    if (header.end == header.first || node->kind == DC_NODE_SWITCH)
        return none;
    if (!dc_language_is_c(syntax->language))
        return node->condition;
    dc_lexeme_span condition = {dc_lexeme_find(syntax, header, "(") + 1, header.end - 1};
    const size_t semicolon = dc_lexeme_find(syntax, condition, ";");
    if (semicolon < condition.end) {
        condition.first = semicolon + 1;
        condition.end = dc_lexeme_find(syntax, condition, ";");
    } else if (node->kind == DC_NODE_FOR) {
        return none;
    }
    for (const dc_node *child = node->child; child; child = child->next)
        if (child->kind == DC_NODE_VARIABLE && child->span.first >= condition.first)
            return none;
    return condition;
}

static void force(dc_sites *sites, dc_lexeme_span condition, bool value) {
    const dc_syntax *syntax = sites->syntax;
    const char *word = value ? "true" : "false", *digit = value ? "1" : "0";
    if (syntax->language == DC_LANGUAGE_PYTHON)
        word = value ? "True" : "False";
    if (condition.end == condition.first + 1 &&
        (dc_lexeme_is(syntax, condition.first, word) || dc_lexeme_is(syntax, condition.first, digit)))
        return;
    dc_site_replace(sites, DC_FORCE_CONDITION, condition, syntax->language == DC_LANGUAGE_C ? digit : word);
}

/* The body of an `if` that has no `else`; otherwise NULL. */
static const dc_node *lone_body(const dc_syntax *syntax, const dc_node *node) {
    if (node->kind != DC_NODE_IF || !node->last_child)
        return NULL;
    const dc_lexeme_span header = dc_node_header(syntax, node);
    const dc_lexeme_span body = dc_lexeme_span_balanced(syntax, node->last_child->span);
    return header.end > header.first && body.first == header.end ? node->last_child : NULL;
}

/* A guard is an `if` without `else` that ends by leaving. */
static bool is_guard(const dc_syntax *syntax, const dc_node *node) {
    const dc_node *last = lone_body(syntax, node);
    if (!last)
        return false;
    while (last->last_child && (last->kind == DC_NODE_BLOCK || last->kind == DC_NODE_EXPRESSION))
        last = last->last_child;
    return (last->kind >= DC_NODE_BREAK && last->kind <= DC_NODE_GOTO) || last->kind == DC_NODE_THROW;
}

/* The statement with its semicolon. Empty if it does not end as a statement does, as within a macro's use. */
static dc_lexeme_span whole_statement(const dc_syntax *syntax, const dc_node *node) {
    if (!dc_language_is_c(syntax->language)) {
        const bool semicolon =
            syntax->language != DC_LANGUAGE_PYTHON && dc_lexeme_is(syntax, node->span.end, ";");
        return (dc_lexeme_span){node->span.first, node->span.end + semicolon};
    }
    dc_lexeme_span span = dc_lexeme_span_balanced(syntax, node->span);
    if (dc_lexeme_is(syntax, span.end, ";"))
        span.end++;
    else if (node->kind != DC_NODE_IF || !dc_lexeme_is(syntax, span.end - 1, "}"))
        span.end = span.first;
    static const char *const BEFORE[] = {";", "{", "}", ")", ":", "else", "do", "]"};
    for (size_t i = 0; i < DC_COUNT(BEFORE); i++)
        if (dc_lexeme_is(syntax, span.first - 1, BEFORE[i]))
            return span;
    return span.first && syntax->lexemes[span.first - 1].directive ? span : (dc_lexeme_span){0, 0};
}

static void delete_whole(dc_sites *sites, dc_operator kind, const dc_node *node) {
    const char *nothing = node->parent->kind == DC_NODE_BLOCK ? "" : "{}";
    dc_site_replace(sites, kind, whole_statement(sites->syntax, node),
                    sites->syntax->language == DC_LANGUAGE_PYTHON ? "pass" : nothing);
}

static bool is_deletable(const dc_syntax *syntax, const dc_node *node) {
    const dc_node *parent = node->parent;
    const bool in_block = parent->kind == DC_NODE_BLOCK;
    const dc_node *body = in_block ? parent : node;
    const bool conditional = lone_body(syntax, body->parent) == body;
    if (node->role == DC_ROLE_RESULT)
        return false;
    /* To delete all that an `if` does is to force it false, which is another mutant already. */
    if (conditional && (!in_block || parent->child == parent->last_child))
        return false;
    /* Without its last `return` a function would give an undefined value, and the outcome be chance. */
    if (node->kind == DC_NODE_RETURN)
        return conditional || !node->child;
    if (node->kind >= DC_NODE_BREAK)
        return !(dc_lexeme_is(syntax, node->span.first, "(") &&
                 dc_lexeme_is(syntax, node->span.first + 1, "void"));
    /* A statement such as CHECK(x), which a macro expands. */
    return dc_language_is_c(syntax->language) && node->kind >= DC_NODE_BLOCK &&
           node->kind <= DC_NODE_SWITCH && syntax->lexemes[node->span.first].kind == DC_LEXEME_NAME;
}

static bool is_in_loop(const dc_node *node) {
    for (; node && node->kind != DC_NODE_FUNCTION; node = node->parent)
        if (node->kind >= DC_NODE_WHILE && node->kind <= DC_NODE_FOR)
            return true;
    return false;
}

static void force_ternary(dc_sites *sites, const dc_node *node) {
    const dc_lexeme_span span = dc_lexeme_span_balanced(sites->syntax, node->span);
    dc_lexeme_span condition = node->condition;
    if (dc_language_is_c(sites->syntax->language))
        condition = (dc_lexeme_span){span.first, dc_lexeme_find(sites->syntax, span, "?")};
    if (condition.end < span.end) {
        force(sites, condition, true);
        force(sites, condition, false);
    }
}

void dc_mutate_statement(dc_sites *sites, const dc_node *node) {
    const dc_syntax *syntax = sites->syntax;
    const dc_lexeme_span first = {node->span.first, node->span.first + 1};
    if (node->kind == DC_NODE_BREAK && dc_lexeme_is(syntax, first.first, "break") && is_in_loop(node))
        dc_site_replace(sites, DC_BREAK_CONTINUE, first, "continue");
    if (node->kind == DC_NODE_CONTINUE && dc_lexeme_is(syntax, first.first, "continue"))
        dc_site_replace(sites, DC_BREAK_CONTINUE, first, "break");
    if (node->kind == DC_NODE_TERNARY)
        force_ternary(sites, node);

    /* A loop is only forced to end: that it can be made endless says nothing about the arms. */
    const dc_lexeme_span condition = condition_of(syntax, node);
    if (node->kind == DC_NODE_IF)
        force(sites, condition, true);
    const bool statement = dc_node_is_statement(syntax, node);
    const dc_lexeme_span whole = statement ? whole_statement(syntax, node) : (dc_lexeme_span){0, 0};
    if (is_guard(syntax, node) && dc_lexeme_span_is_editable(syntax, whole))
        delete_whole(sites, DC_DELETE_GUARD, node);
    else
        force(sites, condition, false);
    if (statement && is_deletable(syntax, node))
        delete_whole(sites, DC_DELETE_STATEMENT, node);
}
