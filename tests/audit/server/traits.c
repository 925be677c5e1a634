#include <stdlib.h>
#include <string.h>

#include "server.h"

static char **given;

void set_traits(char **traits) {
    given = traits;
}

int trait(const char *name) {
    for (char **word = given; *word; word++) {
        const size_t length = strcspn(*word, "=");
        if (strncmp(*word, name, length) == 0 && !name[length])
            return (*word)[length] ? atoi(*word + length + 1) : 1;
    }
    return 0;
}
