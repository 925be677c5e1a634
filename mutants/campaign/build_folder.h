/* CMake and Ninja build folders: finding one, and keeping a copy of one as far built as the original. */
#ifndef DC_MUTANTS_CAMPAIGN_BUILD_FOLDER_H
#define DC_MUTANTS_CAMPAIGN_BUILD_FOLDER_H

#include <stdio.h>

#include "mutants/campaign/relocate.h"

bool dc_is_build_folder(const char *path);
/* The real path of the first build folder that is a word of the command, or NULL. */
const char *dc_build_folder_in(const char *command, dc_arena *arena);
/* Whether CMake, Ninja or a compiler wrote this file for the build's own use. Its copy keeps its time
 * although its paths change, since a new time would have everything built again. */
bool dc_is_build_record(const char *path);
/* Appends what the copy of such a file needs. */
void dc_build_record_finish(const char *path, FILE *copy);
/* Writes Ninja's binary log of included headers, with its paths relocated. Where the log is not understood
 * it is cut short, which only makes Ninja build more. */
bool dc_ninja_deps_copy(const dc_relocation *move, FILE *source, FILE *target);

#endif
