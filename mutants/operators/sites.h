/* What the operators share: turning a change of some lexemes into a named mutant. */
#ifndef DC_MUTANTS_OPERATORS_SITES_H
#define DC_MUTANTS_OPERATORS_SITES_H

#include "mutants/languages/syntax.h"

typedef struct dc_sites {
    dc_mutants *set;
    size_t source;
    const dc_syntax *syntax;
    /* For names: where the operator now stands, and the statement or header around that. */
    const char *function;
    dc_lexeme_span context;
    bool no_memory;
    dc_edit trap; /* of the mutants that are made there */
    bool trap_stops_build;
} dc_sites;

/* Adds the mutant in which `replacement` stands for these lexemes. A NULL one counts as lack of memory. */
void dc_site_replace(dc_sites *sites, dc_operator kind, dc_lexeme_span span, const char *replacement);
/* Adds the mutant in which, of the lexemes `span`, only `kept` remain. */
void dc_site_keep(dc_sites *sites, dc_operator kind, dc_lexeme_span span, dc_lexeme_span kept);

/* Whether a space or a comment stands ahead of this lexeme, which is not the first. */
static inline bool dc_lexeme_follows_gap(const dc_syntax *syntax, size_t lexeme) {
    return syntax->lexemes[lexeme].start > syntax->lexemes[lexeme - 1].end;
}

/* False for an empty span, and for one with part of an #if in it, which an edit would break. */
bool dc_lexeme_span_is_editable(const dc_syntax *syntax, dc_lexeme_span span);
/* Whether the node stands where a statement does: in a block, or as a body. */
bool dc_node_is_statement(const dc_syntax *syntax, const dc_node *node);
/* "if (...)", "for (...)" and so on. Empty if the node is no such statement, or a macro made it. */
dc_lexeme_span dc_node_header(const dc_syntax *syntax, const dc_node *node);

/* Set the trap: ahead of the node's statement, or as a new name for the macro or constant at a lexeme. */
void dc_trap_node(dc_sites *sites, const dc_node *node);
void dc_trap_name(dc_sites *sites, size_t name);
/* Adds the code that #if turns off to the set's `unparsed`. */
void dc_note_unparsed(dc_sites *sites);

/* The operators. */
void dc_mutate_statement(dc_sites *sites, const dc_node *node);
void dc_mutate_expression(dc_sites *sites, const dc_node *node);
/* min and max are often macros or unresolved templates, which have no node: they are found as lexemes. */
void dc_mutate_min_max(dc_sites *sites, size_t lexeme);
/* Not for C and C++. `owner` is the innermost node around the name. */
void dc_mutate_tensor_name(dc_sites *sites, const dc_node *owner, size_t lexeme);
void dc_mutate_slice(dc_sites *sites, const dc_node *node);
/* A macro's body has only lexemes. */
void dc_mutate_macro_body(dc_sites *sites, dc_lexeme_span body);

#endif
