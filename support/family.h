/* A child and all that it started. A process group is not enough: test runners such as Criterion, and
 * servers, put their workers in groups and sessions of their own. */
#ifndef DC_SUPPORT_FAMILY_H
#define DC_SUPPORT_FAMILY_H

#include <stddef.h>
#include <sys/types.h>

/* Its members are the leader's group, on Linux every later process with `mark` in its environment, and the
 * descendants of both. */
typedef struct dc_family {
    pid_t leader;  /* a child of ours that leads a group, and has not been reaped */
    char mark[96]; /* "NAME=VALUE" */
} dc_family;

/* Sets a mark that no other family has, for the leader's environment. */
void dc_family_mark(dc_family *family);
/* Address space would be no measure: a program under AddressSanitizer reserves terabytes of it. */
size_t dc_family_resident_bytes(const dc_family *family);
/* Returns how many living members there were. */
size_t dc_family_signal(const dc_family *family, int number);

#endif
