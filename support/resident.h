#ifndef DC_SUPPORT_RESIDENT_H
#define DC_SUPPORT_RESIDENT_H

#include <stddef.h>
#include <sys/types.h>

/* The resident bytes of every process in a group, summed. Address space is no measure: a program under
 * AddressSanitizer reserves terabytes of it. */
size_t dc_group_resident_bytes(pid_t group);

#endif
