/* Turning absolute paths into the user's tree into paths into a copy of it. Commands, variables and build
 * folders such as CMake's are full of them, and would otherwise compile the original and write beside it. */
#ifndef DC_MUTANTS_CAMPAIGN_RELOCATE_H
#define DC_MUTANTS_CAMPAIGN_RELOCATE_H

#include "support/arena.h"

enum { DC_MAX_SPELLINGS = 12 };

typedef struct dc_relocation {
    const char *root, *copy; /* real paths */
    /* The root also through a link ($PWD), from the home folder, and with spaces escaped for make and Ninja.
     */
    const char *spellings[DC_MAX_SPELLINGS];
    size_t count;
    const struct dc_relocation *other; /* or NULL: a second folder that is copied beside this one */
} dc_relocation;

bool dc_relocation_init(dc_relocation *move, dc_arena *arena, const char *root, const char *copy);
/* `text` itself if it names no such path, or else a changed copy in the arena. NULL without memory. */
const char *dc_relocate(const dc_relocation *move, dc_arena *arena, const char *text);

#endif
