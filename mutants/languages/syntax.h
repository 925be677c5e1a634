/* A parsed source as plain lexemes and nodes: all that the operators need of libclang. */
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
    bool inactive;  /* in a branch of #if that is off */
    bool directive; /* on a preprocessor line */
} dc_lexeme;

/* Lexemes [first, end). */
typedef struct dc_lexeme_span {
    size_t first, end;
} dc_lexeme_span;

typedef enum dc_node_kind {
    DC_NODE_OTHER,
    DC_NODE_FUNCTION, /* or a lambda */
    DC_NODE_VARIABLE,
    DC_NODE_BLOCK,
    DC_NODE_IF,
    DC_NODE_WHILE,
    DC_NODE_DO,
    DC_NODE_FOR,
    DC_NODE_SWITCH,
    DC_NODE_LABEL, /* also case and default */
    DC_NODE_BREAK,
    DC_NODE_CONTINUE,
    DC_NODE_RETURN,
    DC_NODE_GOTO,
    /* From here on, expressions. */
    DC_NODE_EXPRESSION,
    DC_NODE_THROW,
    DC_NODE_CALL,
    DC_NODE_BINARY,
    DC_NODE_UNARY,
    DC_NODE_TERNARY,
    DC_NODE_LITERAL,
    DC_NODE_LIST
} dc_node_kind;

/* A node that a macro's body produced spans the macro's use, so its own lexemes are not to be found there. */
typedef struct dc_node {
    dc_node_kind kind;
    dc_lexeme_span span;
    const char *function;
    bool is_pointer, is_array; /* its type */
    struct dc_node *parent, *child, *last_child, *next;
} dc_node;

typedef struct dc_syntax {
    const char *text;
    dc_language language;
    dc_lexeme *lexemes;
    size_t lexeme_count;
    dc_node root;
    dc_arena arena;
} dc_syntax;

/* A source with errors is refused, with the first of them. Free `syntax->arena` either way. */
bool dc_syntax_parse(dc_syntax *syntax, const dc_source_file *source, const char *const *flags,
                     dc_error *error);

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
