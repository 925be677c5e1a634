/* Threads that share out tasks of some microseconds each. */
#ifndef DC_SUPPORT_CREW_H
#define DC_SUPPORT_CREW_H

#include <stdbool.h>
#include <stddef.h>

typedef struct dc_crew dc_crew;

enum { DC_CREW_PARTS = 256 }; /* a task has fewer */

/* `size` counts the caller, whose floating-point environment the others get. They start with the first task.
 * NULL for a size of 1, or without memory. */
dc_crew *dc_crew_new(size_t size);
void dc_crew_free(dc_crew *crew);
size_t dc_crew_size(const dc_crew *crew);
/* Calls do_part(task, i) once for each i below `parts`, and returns when all have returned. The caller takes
 * parts too, the highest first, so it never waits for a thread that has not begun. `crew` may be NULL. */
void dc_crew_run(dc_crew *crew, size_t parts, void (*do_part)(void *task, size_t part), void *task);
/* Has another thread call errand(bytes, size), at the latest as the crew is freed. False, and the call is not
 * made, if there is no crew or the last errand is not done. */
bool dc_crew_send(dc_crew *crew, void (*errand)(void *bytes, size_t size), void *bytes, size_t size);

#endif
