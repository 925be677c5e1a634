/* The operators that code on tensors needs: a function for its opposite, a slice's ends, a lost copy. */
#include <string.h>

#include "mutants/operators/sites.h"

static const struct {
    const char *names[2];
    dc_operator kind;
} PAIRS[] = {{{"any", "all"}, DC_ANY_ALL},
             {{"__any_sync", "__all_sync"}, DC_ANY_ALL},
             {{"simd_any", "simd_all"}, DC_ANY_ALL},
             {{"subgroupAny", "subgroupAll"}, DC_ANY_ALL},
             {{"cumprod", "cumsum"}, DC_CUMPROD_CUMSUM},
             {{"cumprod_", "cumsum_"}, DC_CUMPROD_CUMSUM},
             {{"logical_and", "logical_or"}, DC_ARITHMETIC},
             {{"argmax", "argmin"}, DC_MIN_MAX},
             {{"amax", "amin"}, DC_MIN_MAX},
             {{"maximum", "minimum"}, DC_MIN_MAX},
             {{"clamp_max", "clamp_min"}, DC_MIN_MAX},
             {{"clamp_max_", "clamp_min_"}, DC_MIN_MAX},
             {{"max_by", "min_by"}, DC_MIN_MAX},
             {{"max_by_key", "min_by_key"}, DC_MIN_MAX},
             {{"atomic_max", "atomic_min"}, DC_MIN_MAX},
             {{"atomicMax", "atomicMin"}, DC_MIN_MAX},
             {{"__hmax", "__hmin"}, DC_MIN_MAX},
             {{"simd_max", "simd_min"}, DC_MIN_MAX},
             {{"subgroupMax", "subgroupMin"}, DC_MIN_MAX}};

/* clamp(x, min=0). With both keywords in the call, one would stand twice. */
static void swap_keyword(dc_sites *sites, const dc_node *owner, size_t lexeme) {
    const dc_syntax *syntax = sites->syntax;
    const char *other = dc_lexeme_is(syntax, lexeme, "min") ? "max" : "min";
    const dc_lexeme_span list = owner->parent->span, arguments = {list.first + 1, list.end};
    if (owner->span.first == lexeme && owner->child && owner->role == DC_ROLE_PART &&
        dc_lexeme_is(syntax, list.first, "(") && dc_lexeme_find(syntax, arguments, other) == arguments.end)
        dc_site_replace(sites, DC_MIN_MAX, (dc_lexeme_span){lexeme, lexeme + 1}, other);
}

void dc_mutate_tensor_name(dc_sites *sites, const dc_node *owner, size_t lexeme) {
    const dc_syntax *syntax = sites->syntax;
    if (syntax->language == DC_LANGUAGE_PYTHON && dc_lexeme_is(syntax, lexeme + 1, "=") &&
        (dc_lexeme_is(syntax, lexeme, "min") || dc_lexeme_is(syntax, lexeme, "max")))
        swap_keyword(sites, owner, lexeme);
    if (!dc_lexeme_is(syntax, lexeme + 1, "("))
        return;
    for (size_t i = 0; i < DC_COUNT(PAIRS); i++)
        for (size_t side = 0; side < 2; side++)
            if (dc_lexeme_is(syntax, lexeme, PAIRS[i].names[side]))
                dc_site_replace(sites, PAIRS[i].kind, (dc_lexeme_span){lexeme, lexeme + 1},
                                PAIRS[i].names[!side]);
    if ((dc_lexeme_is(syntax, lexeme, "clone") || dc_lexeme_is(syntax, lexeme, "copy")) &&
        dc_lexeme_is(syntax, lexeme - 1, ".") && dc_lexeme_is(syntax, lexeme + 2, ")"))
        dc_site_replace(sites, DC_DROP_CLONE, (dc_lexeme_span){lexeme - 1, lexeme + 3}, "");
}

/* Whether `+ 1` may follow it as it is. */
static bool binds_tightly(const dc_syntax *syntax, const dc_node *node) {
    if (node->kind != DC_NODE_BINARY)
        return node->kind != DC_NODE_TERNARY;
    const size_t between = node->child ? node->child->span.end : SIZE_MAX;
    return dc_lexeme_is(syntax, between, "+") || dc_lexeme_is(syntax, between, "-") ||
           dc_lexeme_is(syntax, between, "*");
}

void dc_mutate_slice(dc_sites *sites, const dc_node *node) {
    const dc_syntax *syntax = sites->syntax;
    const size_t colon = dc_lexeme_find(syntax, node->span, ":");
    const size_t step = dc_lexeme_find(syntax, (dc_lexeme_span){colon + 1, node->span.end}, ":");
    for (const dc_node *end = node->child; end && end->span.first < step; end = end->next) {
        const char *text = syntax->text + syntax->lexemes[end->span.first].start;
        const int size = (int)(syntax->text + syntax->lexemes[end->span.end - 1].end - text);
        /* A number is moved as a constant, and a name has only one line. */
        if (end->kind == DC_NODE_LITERAL || memchr(text, '\n', (size_t)size))
            continue;
        for (const char *sign = "+-"; *sign; sign++)
            dc_site_replace(sites, DC_SLICE_END, end->span,
                            dc_arena_printf(&sites->set->arena,
                                            binds_tightly(syntax, end) ? "%.*s %c 1" : "(%.*s) %c 1", size,
                                            text, *sign));
    }
}
