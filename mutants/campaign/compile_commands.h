/* The flags with which a build compiles a file, from its compile_commands.json. */
#ifndef DC_MUTANTS_CAMPAIGN_COMPILE_COMMANDS_H
#define DC_MUTANTS_CAMPAIGN_COMPILE_COMMANDS_H

#include "support/arena.h"
#include "support/json.h"

/* `path` is the file, or its folder. For cJSON_Delete. */
cJSON *dc_compile_commands_load(const char *path, dc_error *error);
/* The flags that bear on parsing the file at the real path `source`, and then `given`. A header takes those
 * of the nearest file that has an entry. Both lists are NULL-terminated. NULL without memory. */
const char *const *dc_compile_commands_flags(const cJSON *commands, const char *source,
                                             const char *const *given, dc_arena *arena);

#endif
