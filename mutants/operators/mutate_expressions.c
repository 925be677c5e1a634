/* The operators within expressions: operands, comparisons, arithmetic, constants, min and max. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "mutants/operators/sites.h"

typedef struct swap {
    const char *from, *to;
    dc_operator kind;
} swap;

static const swap BINARY[] = {{"<", "<=", DC_BOUNDARY},
                              {"<=", "<", DC_BOUNDARY},
                              {">", ">=", DC_BOUNDARY},
                              {">=", ">", DC_BOUNDARY},
                              {"==", "!=", DC_EQUALITY},
                              {"!=", "==", DC_EQUALITY},
                              {"+", "-", DC_ARITHMETIC},
                              {"-", "+", DC_ARITHMETIC},
                              {"*", "/", DC_ARITHMETIC},
                              {"/", "*", DC_ARITHMETIC},
                              {"%", "/", DC_ARITHMETIC},
                              {"+=", "-=", DC_ARITHMETIC},
                              {"-=", "+=", DC_ARITHMETIC},
                              {"*=", "/=", DC_ARITHMETIC},
                              {"/=", "*=", DC_ARITHMETIC},
                              {"%=", "/=", DC_ARITHMETIC},
                              {"&", "|", DC_ARITHMETIC},
                              {"|", "&", DC_ARITHMETIC},
                              {"^", "|", DC_ARITHMETIC},
                              {"&=", "|=", DC_ARITHMETIC},
                              {"|=", "&=", DC_ARITHMETIC},
                              {"<<", ">>", DC_ARITHMETIC},
                              {">>", "<<", DC_ARITHMETIC},
                              /* Python's and Rust's own. */
                              {"//", "*", DC_ARITHMETIC},
                              {"//=", "*=", DC_ARITHMETIC},
                              {"**", "*", DC_ARITHMETIC},
                              {"is", "is not", DC_EQUALITY},
                              {"in", "not in", DC_EQUALITY},
                              {"..", "..=", DC_BOUNDARY},
                              {"..=", "..", DC_BOUNDARY}};

static dc_lexeme_span only(size_t lexeme) {
    return (dc_lexeme_span){lexeme, lexeme + 1};
}

static void swap_binary(dc_sites *sites, size_t lexeme) {
    if (sites->syntax->lexemes[lexeme].kind == DC_LEXEME_NAME)
        return; /* `is` and `in` are names in C */
    for (size_t i = 0; i < DC_COUNT(BINARY); i++)
        if (dc_lexeme_is(sites->syntax, lexeme, BINARY[i].from))
            dc_site_replace(sites, BINARY[i].kind, only(lexeme), BINARY[i].to);
}

/* The one lexeme between two operands, apart from the parentheses and names of macros that hold them.
 * SIZE_MAX if the operator is not written there, but in a macro's body. */
static size_t operator_between(const dc_syntax *syntax, dc_lexeme_span left, dc_lexeme_span right) {
    size_t at = left.end;
    while (at < right.first && dc_lexeme_is(syntax, at, ")"))
        at++;
    for (size_t rest = at + 1; rest < right.first; rest++)
        if (syntax->lexemes[rest].kind != DC_LEXEME_NAME && !dc_lexeme_is(syntax, rest, "("))
            return SIZE_MAX;
    return at < right.first ? at : SIZE_MAX;
}

static bool is_either(const dc_syntax *syntax, size_t lexeme, const char *one, const char *other) {
    return dc_lexeme_is(syntax, lexeme, one) || dc_lexeme_is(syntax, lexeme, other);
}

static void mutate_binary(dc_sites *sites, const dc_node *node, const dc_node *left, const dc_node *right) {
    const dc_syntax *syntax = sites->syntax;
    const bool python = syntax->language == DC_LANGUAGE_PYTHON;
    const dc_lexeme_span gap = {left->span.end, right->span.first};
    if (python && gap.end == gap.first + 2) { /* `is not` or `not in` */
        dc_site_replace(sites, DC_EQUALITY, gap, dc_lexeme_is(syntax, gap.first, "is") ? "is" : "in");
        return;
    }
    const size_t lexeme = operator_between(syntax, left->span, right->span);
    if (lexeme == SIZE_MAX)
        return;
    const bool masks = python && is_either(syntax, lexeme, "&", "|");
    if (masks || is_either(syntax, lexeme, "&&", "||") || is_either(syntax, lexeme, "and", "or")) {
        const dc_lexeme_span whole = dc_lexeme_span_balanced(syntax, node->span);
        dc_site_keep(sites, DC_DROP_OPERAND, whole, (dc_lexeme_span){whole.first, lexeme});
        dc_site_keep(sites, DC_DROP_OPERAND, whole, (dc_lexeme_span){lexeme + 1, whole.end});
    }
    /* Neither pointer + pointer nor number - pointer would build, and in C++ << is mostly a stream's. */
    if (right->is_pointer && is_either(syntax, lexeme, "+", "-"))
        return;
    const bool numbers = node->kind == DC_NODE_BINARY && !right->is_pointer;
    if (numbers || !is_either(syntax, lexeme, "<<", ">>"))
        swap_binary(sites, lexeme);
}

/* Only Python's a < b < c has more than two. */
static void mutate_operands(dc_sites *sites, const dc_node *node) {
    if (sites->syntax->language == DC_LANGUAGE_PYTHON)
        for (const dc_node *left = node->child; left && left->next; left = left->next)
            mutate_binary(sites, node, left, left->next);
    else if (node->child != node->last_child)
        mutate_binary(sites, node, node->child, node->last_child);
}

/* In C++, and in a template also for numbers, `a < b` can be a call whose callee stands between the two. */
static bool is_operator_call(const dc_syntax *syntax, const dc_node *node) {
    const dc_node *callee = node->child ? node->child->next : NULL;
    return callee && callee->next == node->last_child && callee->span.end == callee->span.first + 1 &&
           syntax->lexemes[callee->span.first].kind == DC_LEXEME_PUNCTUATION;
}

/* Rust has no +x, and in Python ~ turns a mask over. */
static const char *sign_to_drop(dc_language language) {
    return language == DC_LANGUAGE_RUST ? "-" : language == DC_LANGUAGE_PYTHON ? "~" : "";
}

/* Stepping a `for` the other way only ever crashes or hangs. */
static void mutate_unary(dc_sites *sites, const dc_node *node) {
    const dc_syntax *syntax = sites->syntax;
    if (!node->child || (node->parent->kind == DC_NODE_FOR && !dc_node_is_statement(syntax, node)))
        return;
    const bool prefix = node->span.first < node->child->span.first;
    if (!prefix && node->span.end <= node->child->span.end)
        return;
    const size_t lexeme = prefix ? node->span.first : node->span.end - 1;
    if (is_either(syntax, lexeme, "++", "--"))
        dc_site_replace(sites, DC_ARITHMETIC, only(lexeme), dc_lexeme_is(syntax, lexeme, "++") ? "--" : "++");
    else if (prefix && dc_lexeme_is(syntax, lexeme, sign_to_drop(syntax->language)))
        dc_site_keep(sites, DC_ARITHMETIC, node->span, node->child->span);
    else if (prefix && dc_lexeme_is(syntax, lexeme, "-"))
        dc_site_replace(sites, DC_ARITHMETIC, only(lexeme), "+");
}

/* 1 becomes 0, any other integer the next one, 0.0 becomes 1.0, and any other real number its half. */
static void mutate_number(dc_sites *sites, size_t lexeme) {
    const dc_lexeme *own = &sites->syntax->lexemes[lexeme];
    char text[80], changed[160], *suffix;
    const dc_language language = sites->syntax->language;
    const char separator = language == DC_LANGUAGE_PYTHON || language == DC_LANGUAGE_RUST ? '_' : '\'';
    size_t length = 0;
    for (size_t at = own->start; at < own->end && length + 1 < sizeof text; at++)
        if (sites->syntax->text[at] != separator || at == own->start)
            text[length++] = sites->syntax->text[at];
    text[length] = 0;
    if (!isdigit((unsigned char)text[0]) && text[0] != '.')
        return;
    const int base_letter = text[0] == '0' ? tolower((unsigned char)text[1]) : 0;
    const int base = base_letter == 'b' ? 2 : base_letter == 'o' ? 8 : 0;
    const unsigned long long whole = strtoull(base ? text + 2 : text, &suffix, base);
    if (strchr(text, '.') || (*suffix && strchr("eEpP", *suffix))) {
        const double value = strtod(text, &suffix);
        char digits[40];
        snprintf(digits, sizeof digits, base_letter == 'x' ? "%a" : "%.9g", value == 0 ? 1 : value / 2);
        snprintf(changed, sizeof changed, "%s%s%s", digits, strpbrk(digits, ".ep") ? "" : ".0", suffix);
    } else {
        snprintf(changed, sizeof changed, base_letter == 'x' ? "0x%llx%s" : "%llu%s",
                 whole == 1 ? 0 : whole + 1, suffix);
    }
    dc_site_replace(sites, DC_CONSTANT, only(lexeme), changed);
}

static void mutate_constant(dc_sites *sites, size_t lexeme) {
    if (is_either(sites->syntax, lexeme, "true", "false"))
        dc_site_replace(sites, DC_CONSTANT, only(lexeme),
                        dc_lexeme_is(sites->syntax, lexeme, "true") ? "false" : "true");
    else if (sites->syntax->language == DC_LANGUAGE_PYTHON &&
             is_either(sites->syntax, lexeme, "True", "False"))
        dc_site_replace(sites, DC_CONSTANT, only(lexeme),
                        dc_lexeme_is(sites->syntax, lexeme, "True") ? "False" : "True");
    else if (sites->syntax->lexemes[lexeme].kind == DC_LEXEME_LITERAL)
        mutate_number(sites, lexeme);
}

/* A larger array behaves the same, a changed case label tends to collide, and a condition that is a bare
 * constant is forced already. */
static bool is_worth_changing(const dc_syntax *syntax, const dc_node *node) {
    while (node->parent->kind >= DC_NODE_EXPRESSION && node->parent->kind != DC_NODE_LIST)
        node = node->parent;
    const dc_node *parent = node->parent;
    if (parent->kind == DC_NODE_LABEL)
        return node == parent->last_child;
    if (parent->kind >= DC_NODE_IF && parent->kind <= DC_NODE_DO)
        return node->span.end > node->span.first + 1;
    return !(parent->is_array && parent->kind != DC_NODE_LIST &&
             dc_lexeme_is(syntax, node->span.first - 1, "["));
}

void dc_mutate_expression(dc_sites *sites, const dc_node *node) {
    const dc_syntax *syntax = sites->syntax;
    if (node->kind < DC_NODE_CALL || !is_worth_changing(syntax, node))
        return;
    if (node->kind == DC_NODE_BINARY || (node->kind == DC_NODE_CALL && is_operator_call(syntax, node)))
        mutate_operands(sites, node);
    else if (node->kind == DC_NODE_SLICE)
        dc_mutate_slice(sites, node);
    else if (node->kind == DC_NODE_UNARY)
        mutate_unary(sites, node);
    else if (node->kind == DC_NODE_LITERAL)
        mutate_constant(sites, node->span.first);
}

/* Turns the first min in `name` into max or the reverse, in any of the three usual cases. */
static bool swap_min_max(char *name) {
    static const char *const PAIRS[] = {"min", "max", "Min", "Max", "MIN", "MAX"};
    for (size_t i = 0; i < DC_COUNT(PAIRS); i++) {
        char *at = strstr(name, PAIRS[i]);
        if (at) {
            at[1] = PAIRS[i ^ 1][1];
            at[2] = PAIRS[i ^ 1][2];
            return true;
        }
    }
    return false;
}

static bool is_known_function(const dc_syntax *syntax, const char *name) {
    static const char *const STANDARD[] = {"min",   "max",   "MIN",   "MAX",   "fmin",        "fmax",
                                           "fminf", "fmaxf", "fminl", "fmaxl", "min_element", "max_element"};
    for (size_t i = 0; i < DC_COUNT(STANDARD); i++)
        if (strcmp(name, STANDARD[i]) == 0)
            return true;
    for (size_t at = 0; at < syntax->lexeme_count; at++)
        if (dc_lexeme_is(syntax, at, name) && dc_lexeme_is(syntax, at + 1, "("))
            return true;
    return strncmp(name, "_mm", 3) == 0 || strncmp(name, "__builtin_", 10) == 0;
}

void dc_mutate_min_max(dc_sites *sites, size_t lexeme) {
    const dc_syntax *syntax = sites->syntax;
    const dc_lexeme *own = &syntax->lexemes[lexeme];
    const bool is_template = dc_lexeme_is(syntax, lexeme - 1, "::") && dc_lexeme_is(syntax, lexeme + 1, "<");
    if (!dc_lexeme_is(syntax, lexeme + 1, "(") && !is_template)
        return;
    char name[128];
    snprintf(name, sizeof name, "%.*s", (int)(own->end - own->start), syntax->text + own->start);
    if (swap_min_max(name) && is_known_function(syntax, name))
        dc_site_replace(sites, DC_MIN_MAX, only(lexeme), name);
}

/* With no types to go by, a lexeme is taken for a binary operator when a value ends before it and another
 * starts after it. */
static bool is_between_values(const dc_syntax *syntax, size_t lexeme) {
    return (syntax->lexemes[lexeme - 1].kind >= DC_LEXEME_NAME || is_either(syntax, lexeme - 1, ")", "]")) &&
           (syntax->lexemes[lexeme + 1].kind >= DC_LEXEME_NAME || is_either(syntax, lexeme + 1, "(", "-"));
}

void dc_mutate_macro_body(dc_sites *sites, dc_lexeme_span body) {
    const dc_syntax *syntax = sites->syntax;
    for (size_t at = body.first; at < body.end; at++) {
        if (is_either(syntax, at, "break", "continue"))
            dc_site_replace(sites, DC_BREAK_CONTINUE, only(at),
                            dc_lexeme_is(syntax, at, "break") ? "continue" : "break");
        else if (at > body.first && at + 1 < body.end && is_between_values(syntax, at))
            swap_binary(sites, at);
        if (!dc_lexeme_is(syntax, at - 2, "while")) /* of do { } while (0) */
            mutate_constant(sites, at);
        dc_mutate_min_max(sites, at);
    }
}
