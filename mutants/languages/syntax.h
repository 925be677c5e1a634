/* A parsed source as plain tokens and nodes: all that the operators need of libclang. */
#ifndef DC_MUTANTS_LANGUAGES_SYNTAX_H
#define DC_MUTANTS_LANGUAGES_SYNTAX_H

#include "mutants/mutant.h"

typedef enum dc_token_kind {
    DC_TOKEN_PUNCTUATION,
    DC_TOKEN_KEYWORD,
    DC_TOKEN_NAME,
    DC_TOKEN_LITERAL
} dc_token_kind;

/* Comments are no tokens. */
typedef struct dc_token {
    size_t start, end; /* bytes */
    dc_token_kind kind;
    bool inactive;  /* in a branch of #if that is off */
    bool directive; /* on a preprocessor line */
} dc_token;

/* Tokens [first, end). */
typedef struct dc_span {
    size_t first, end;
} dc_span;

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

/* A node that a macro's body produced spans the macro's use, so its own tokens are not to be found there. */
typedef struct dc_node {
    dc_node_kind kind;
    dc_span span;
    const char *function;
    bool is_pointer, is_array; /* its type */
    struct dc_node *parent, *child, *last_child, *next;
} dc_node;

typedef struct dc_syntax {
    const char *text;
    dc_language language;
    dc_token *tokens;
    size_t token_count;
    dc_node root;
    dc_arena arena;
} dc_syntax;

/* A source with errors is refused, with the first of them. Free `syntax->arena` either way. */
bool dc_syntax_parse(dc_syntax *syntax, const dc_source *source, const char *const *flags, dc_error *error);

/* False past the last token, as for SIZE_MAX. */
bool dc_token_is(const dc_syntax *syntax, size_t token, const char *text);
/* Whether a line ends, without a backslash, ahead of this token. */
bool dc_token_starts_line(const dc_syntax *syntax, size_t token);
/* The first token that starts at or after this byte. */
size_t dc_token_at(const dc_syntax *syntax, size_t offset);
/* The first `text` in the span outside any brackets that open in it, or span.end. */
size_t dc_token_find(const dc_syntax *syntax, dc_span span, const char *text);
/* The ")" of the "(" at `open`, or token_count. */
size_t dc_token_closer(const dc_syntax *syntax, size_t open);
/* Marks the tokens of preprocessor lines, and widens each node to whole macro uses and to its children. */
void dc_syntax_complete(dc_syntax *syntax);
/* Widens a span that starts or ends among a macro's arguments until its parentheses pair up. */
dc_span dc_span_balanced(const dc_syntax *syntax, dc_span span);
/* The next node, parents first, or NULL. */
const dc_node *dc_node_next(const dc_node *node);

#endif
