#include "runners/subjects/engine/backend.h"

#include <string.h>

static const dc_backend *const BACKENDS[] = {&dc_backend_cpu, &dc_backend_vulkan, NULL};

const dc_backend *dc_backend_find(const char *name, dc_error *error) {
    for (size_t i = 0; BACKENDS[i]; i++)
        if (strcmp(name, BACKENDS[i]->name) == 0)
            return BACKENDS[i];
    dc_error_set(error, "there is no backend \"%s\": use cpu or vulkan", name);
    return NULL;
}
