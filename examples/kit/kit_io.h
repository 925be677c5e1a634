/* Reading a kernel kit and adding its outputs, for a runner in C, C++, CUDA or Objective-C. It needs only
 * libc, and ends the program on any failure. docs/kernel-kit.md describes the files. */
#ifndef KIT_IO_H
#define KIT_IO_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* One line of cases.txt. Where there are drafts, a slot has rows - 1 of them. For `sample`, `rows` is
 * the number of draws. */
typedef struct kit_case {
    const char *folder;
    char name[64], kernel[32], dtype[8];
    size_t vocab, width;
    union {
        size_t slots, lanes; /* `lanes` is the older name */
    };
    size_t rows;
} kit_case;

/* The rows in logits.bin, for `truncate` and `sample`. */
#define KIT_DISTINCT_ROWS ((size_t)12)

/* One row of settings.bin. */
typedef struct kit_settings {
    float repetition, frequency, presence;
} kit_settings;

static inline void kit_require(int holds, const char *subject, const char *problem) {
    if (!holds) {
        fprintf(stderr, "%s: %s\n", subject, problem);
        exit(2);
    }
}

static inline FILE *kit_open(const kit_case *c, const char *array, const char *mode) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s/%s.bin", c->folder, c->name, array);
    FILE *file = fopen(path, mode);
    kit_require(file != NULL, path, "cannot be opened");
    return file;
}

/* Malloc'd. */
static inline void *kit_read(const kit_case *c, const char *array, size_t bytes) {
    FILE *file = kit_open(c, array, "rb");
    void *data = malloc(bytes + 1);
    kit_require(data && fread(data, 1, bytes + 1, file) == bytes, array,
                "does not have the size of its shape");
    fclose(file);
    return data;
}

static inline void kit_write(const kit_case *c, const char *array, const void *data, size_t bytes) {
    FILE *file = kit_open(c, array, "wb");
    kit_require(fwrite(data, 1, bytes, file) == bytes && fclose(file) == 0, array, "cannot be written");
}

/* Calls `run` for each case of the kit in `folder`. */
static inline void kit_each_case(const char *folder, void (*run)(const kit_case *)) {
    char path[4096];
    snprintf(path, sizeof path, "%s/cases.txt", folder);
    FILE *list = fopen(path, "r");
    kit_require(list != NULL, path, "cannot be opened");
    kit_case c;
    c.folder = folder;
    while (fscanf(list, "%63s %31s %7s %zu %zu %zu %zu", c.name, c.kernel, c.dtype, &c.vocab, &c.width,
                  &c.slots, &c.rows) == 7)
        run(&c);
    kit_require(feof(list), path, "has a line that is not a case");
    fclose(list);
}

#endif
