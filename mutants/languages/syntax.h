/* A parsed source as plain lexemes and nodes: all that the operators need of a parser. */
#ifndef DC_MUTANTS_LANGUAGES_SYNTAX_H
#define DC_MUTANTS_LANGUAGES_SYNTAX_H

#include "mutants/mutant.h"

typedef enum dc_lexeme_kind {
    DC_LEXEME_PUNCTUATION,
    DC_LEXEME_KEYWORD,
    DC_LEXEME_NAME,
    DC_LEXEME_LITERAL
} dc_lexeme_kind;

/* Comments are no lexemes. */
typedef struct dc_lexeme {
    size_t start, end; /* bytes */
    dc_lexeme_kind kind;
    bool inactive;  /* in a branch of #if that is off, or not understood */
    bool directive; /* on a preprocessor line */
} dc_lexeme;

/* Lexemes [first, end). */
typedef struct dc_lexeme_span {
    size_t first, end;
} dc_lexeme_span;

/* A FUNCTION may be a lambda, and a LABEL a case. From EXPRESSION on, all are expressions. */
// clang-format off
#define DC_NODE_KINDS(X) \
    X(OTHER) X(FUNCTION) X(VARIABLE) X(BLOCK) X(IF) X(WHILE) X(DO) X(FOR) X(SWITCH) X(LABEL) \
    X(BREAK) X(CONTINUE) X(RETURN) X(GOTO) \
    X(EXPRESSION) X(THROW) X(CALL) X(BINARY) X(UNARY) X(TERNARY) X(LITERAL) X(LIST) X(SLICE)
// clang-format on

typedef enum dc_node_kind {
#define DC_KIND(name) DC_NODE_##name,
    DC_NODE_KINDS(DC_KIND)
#undef DC_KIND
} dc_node_kind;

typedef enum dc_node_role {
    DC_ROLE_PART,
    DC_ROLE_STATEMENT,
    DC_ROLE_RESULT /* it stands as a statement, but gives a Rust block or match its value */
} dc_node_role;

/* A node that a macro's body produced spans the macro's use, so its own lexemes are not to be found there. */
typedef struct dc_node {
    dc_node_kind kind;
    dc_lexeme_span span;
    const char *function;
    bool is_pointer, is_array; /* its type */
    /* Not set in C and C++, where macros hide these, and the operators look for them among the lexemes. */
    dc_node_role role;
    dc_lexeme_span header, condition;
    struct dc_node *parent, *child, *last_child, *next;
} dc_node;

typedef struct dc_syntax {
    const char *text;
    dc_language language;
    dc_lexeme *lexemes;
    size_t lexeme_count;
    dc_node root;
    const char *note; /* which lines were not understood, or NULL */
    dc_arena arena;
} dc_syntax;

/* For C and C++. A source with errors is refused, with the first of them. Free `syntax->arena` either way. */
bool dc_syntax_parse(dc_syntax *syntax, const dc_source_file *source, const char *const *flags,
                     dc_error *error);
/* For the other languages. In a kernel, a statement that does not parse is only left out. */
bool dc_syntax_parse_tree(dc_syntax *syntax, const dc_source_file *source, dc_error *error);

/* False past the last lexeme, as for SIZE_MAX. */
bool dc_lexeme_is(const dc_syntax *syntax, size_t lexeme, const char *text);
/* Whether a line ends, without a backslash, ahead of this lexeme. */
bool dc_lexeme_starts_line(const dc_syntax *syntax, size_t lexeme);
/* The first lexeme that starts at or after this byte. */
size_t dc_lexeme_at(const dc_syntax *syntax, size_t offset);
/* The first `text` in the span outside any brackets that open in it, or span.end. */
size_t dc_lexeme_find(const dc_syntax *syntax, dc_lexeme_span span, const char *text);
/* The ")" of the "(" at `open`, or lexeme_count. */
size_t dc_lexeme_closer(const dc_syntax *syntax, size_t open);
/* Marks the lexemes of preprocessor lines, and widens each node to whole macro uses and to its children. */
void dc_syntax_complete(dc_syntax *syntax);
/* Widens a span that starts or ends among a macro's arguments until its parentheses pair up. */
dc_lexeme_span dc_lexeme_span_balanced(const dc_syntax *syntax, dc_lexeme_span span);
/* The next node, parents first, or NULL. */
const dc_node *dc_node_next(const dc_node *node);

#endif
