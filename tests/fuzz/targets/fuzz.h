/* What the libFuzzer targets share. `make fuzz` runs them in tests/fuzz/seeds, where traces find row files.
 */
#ifndef DC_TESTS_FUZZ_H
#define DC_TESTS_FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : (fputs("broken: " #condition "\n", stderr), abort()))

/* A file with no name that holds just these bytes, at position 0. The same one serves every call. */
static inline int file_holding(const uint8_t *data, size_t size) {
    static FILE *file;
    if (!file)
        file = tmpfile();
    REQUIRE(file != NULL);
    const int fd = fileno(file);
    REQUIRE(pwrite(fd, data, size, 0) == (ssize_t)size && ftruncate(fd, (off_t)size) == 0);
    return fd;
}

#endif
