#include "support/nearest.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST = 64 };

static int fold(char c) {
    return c == '-' ? '_' : tolower((unsigned char)c);
}

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

/* Insertions, deletions, changes and swaps of neighbours. Case, and - for _, are free. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    unsigned char cost[LONGEST + 1][LONGEST + 1] = {{0}};
    for (size_t i = 0; i <= a_length; i++)
        for (size_t j = 0; j <= b_length; j++) {
            size_t best = i + j;
            if (i > 0 && j > 0) {
                best = least(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = least(best, cost[i - 1][j - 1] + (fold(a[i - 1]) != fold(b[j - 1])));
            }
            if (i > 1 && j > 1 && fold(a[i - 1]) == fold(b[j - 2]) && fold(a[i - 2]) == fold(b[j - 1]))
                best = least(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (unsigned char)best;
        }
    return cost[a_length][b_length];
}

void dc_nearest_offer(dc_nearest *nearest, const char *name) {
    const size_t typed = strlen(nearest->word), known = strlen(name), shorter = least(typed, known);
    if (typed > LONGEST || known > LONGEST)
        return;
    const size_t distance = edit_distance(nearest->word, typed, name, known);
    const bool one_starts_the_other = shorter >= 3 && strncmp(nearest->word, name, shorter) == 0;
    const bool close = distance * 3 <= typed + known - shorter || one_starts_the_other;
    if (close && (!nearest->name || distance < nearest->distance)) {
        nearest->name = name;
        nearest->distance = distance;
    }
}

void dc_error_unknown(dc_error *error, const char *what, const char *word, const char *const *names) {
    if (!error)
        return;
    dc_nearest nearest = {.word = word};
    for (size_t i = 0; names[i]; i++)
        dc_nearest_offer(&nearest, names[i]);
    dc_error_set(error, "unknown %s \"%.200s\"", what, word);
    if (nearest.name)
        dc_error_set(error, "%s; did you mean \"%s\"?", error->message, nearest.name);
    else
        for (size_t i = 0; names[i]; i++)
            dc_error_set(error, "%s%s%s", error->message, i == 0 ? "; known: " : ", ", names[i]);
}
