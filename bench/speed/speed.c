/* The parts of `make bench` that must be C. measure.py calls them, with a shape as words like rows=16:
 *
 *   speed memory SHAPE...                 prints rows a second: ours, the floor's, and their ratio
 *   speed write PATH REQUESTS SHAPE...    writes a correct trace
 *   speed map PATH SHAPE...               the floor from files: maps that trace's files and compares the rows
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bench/speed/floor.h"
#include "bench/speed/workload.h"
#include "fixtures/arrays/row_files.h"
#include "fixtures/trace/capture_event.h"
#include "reference/half.h"
#include "support/clock.h"

enum { ROUNDS = 21 };

static void need(bool ok, const char *what) {
    if (ok)
        return;
    fprintf(stderr, "speed: %s\n", what);
    exit(1);
}

static double time_checker(const workload *load, size_t requests) {
    dc_error error;
    const double start = dc_thread_seconds();
    dc_checker *checker = dc_checker_new(load->shape.vocab, dc_dialect_preset(load->dialect), NULL, &error);
    need(checker, error.message);
    for (size_t request = 0; request < requests; request++) {
        char id[24];
        snprintf(id, sizeof id, "r%zu", request);
        dc_event event;
        for (size_t index = 0; workload_event(load, id, index, &event); index++)
            need(dc_checker_event(checker, &event, &error), error.message);
    }
    dc_result *result = dc_checker_end(checker);
    const double seconds = dc_thread_seconds() - start;
    need(result->verdict == DC_PASS && result->coverage.rows == requests * load->shape.rows,
         "the rows did not pass");
    dc_result_free(result);
    return seconds;
}

/* A last-level cache takes several passes to settle, if the rows fit in it at all. */
static size_t warm_passes(const workload *load) {
    return load->size < 64 << 20 ? 6 : 1;
}

static void sample_floor(const workload_shape *shape, const void *logits) {
    if (shape->temperature > 0)
        need(floor_softmax_total(logits, shape->vocab, (float)shape->temperature) > 0.5f,
             "a row has no mass");
}

/* memcmp stops at the first difference, so for its turn the second half of the bytes is made equal to the
 * first. The exponentials of half rows are taken of one f32 row, which stays in cache. */
static double time_floor(const workload *load, size_t requests, char *spare, const float *wide) {
    int (*volatile compare)(const void *, const void *, size_t) = memcmp;
    const size_t half = load->size / 2, row = half / load->shape.rows;
    char *first = load->bytes, *second = first + half;
    memcpy(spare, second, half);
    memcpy(second, first, half);
    for (size_t pass = 0; pass < warm_passes(load); pass++)
        need(compare(first, second, half) == 0, "the copy differs");
    const double start = dc_thread_seconds();
    for (size_t request = 0; request < requests; request++)
        for (size_t at = 0; at < half; at += row) {
            need(compare(first + at, second + at, row) == 0, "the copy differs");
            sample_floor(&load->shape, load->shape.raw == DC_F32 ? (const void *)(second + at) : wide);
        }
    const double seconds = dc_thread_seconds() - start;
    memcpy(second, spare, half);
    return seconds;
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double values[ROUNDS]) {
    qsort(values, ROUNDS, sizeof *values, ascending);
    return values[ROUNDS / 2];
}

static void in_memory(workload_shape shape) {
    workload load;
    need(workload_make(&load, shape), "out of memory");
    char *spare = dc_arena_alloc(&load.arena, load.size / 2, 1);
    float *wide = dc_arena_alloc(&load.arena, shape.vocab, sizeof *wide);
    need(spare && wide, "out of memory");
    dc_row_widen(load.penalized.data, shape.penalized, shape.vocab, wide);
    time_checker(&load, 1);
    const size_t requests = 1 + (size_t)(0.02 / time_checker(&load, 1));
    const double rows = (double)(requests * shape.rows);
    double ours[ROUNDS], theirs[ROUNDS], ratios[ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++) {
        theirs[round] = rows / time_floor(&load, requests, spare, wide);
        time_checker(&load, warm_passes(&load));
        ours[round] = rows / time_checker(&load, requests);
        ratios[round] = ours[round] / theirs[round];
    }
    printf("%f %f %f\n", median(ours), median(theirs), median(ratios));
    dc_arena_free(&load.arena);
}

static void write_trace(const char *path, workload_shape shape, size_t requests) {
    workload load;
    dc_capture *capture;
    dc_error error;
    need(workload_make(&load, shape), "out of memory");
    const dc_capture_options options = {.path = path, .vocab = shape.vocab, .dialect = load.dialect};
    need(dc_capture_open(&capture, &options, &error), error.message);
    for (size_t request = 0; request < requests; request++) {
        char id[24];
        snprintf(id, sizeof id, "r%zu", request);
        dc_event event;
        for (size_t index = 0; workload_event(&load, id, index, &event); index++)
            dc_capture_event(capture, &event);
    }
    need(dc_capture_close(capture, &error), error.message);
    dc_arena_free(&load.arena);
}

static const char *map_file(const char *path, size_t *size) {
    const int fd = open(path, O_RDONLY);
    struct stat status;
    need(fd >= 0 && fstat(fd, &status) == 0, "cannot open the trace");
    *size = (size_t)status.st_size;
    const char *bytes = mmap(NULL, *size, PROT_READ, MAP_SHARED, fd, 0);
    need(bytes != MAP_FAILED, "cannot map the trace");
    close(fd);
    return bytes;
}

/* Both sides have one type. */
static void map_and_compare(const char *path, workload_shape shape) {
    const size_t row = shape.vocab * dc_dtype_size(shape.raw), side = row * WORKLOAD_ROWS_PER_STEP;
    char rows_path[4096];
    snprintf(rows_path, sizeof rows_path, "%s.rows", path);
    size_t size;
    const char *lines = map_file(path, &size);
    need(!memchr(lines, 0, size), "the trace is not text");
    const char *rows = map_file(rows_path, &size);
    for (size_t step = DC_STAMP_BYTES; step + 2 * side <= size; step += 2 * side)
        for (const char *raw = rows + step; raw < rows + step + side; raw += row) {
            need(floor_differ(raw, raw + side, row), "a row was not penalized");
            sample_floor(&shape, raw + side);
        }
}

/* What follows "key=" in one of the words, which end with NULL. */
static const char *text_of(char **words, const char *key, const char *otherwise) {
    for (const size_t length = strlen(key); *words; words++)
        if (strncmp(*words, key, length) == 0 && (*words)[length] == '=')
            return *words + length + 1;
    return otherwise;
}

static size_t whole(const char *text) {
    return strtoul(text, NULL, 10);
}

static dc_dtype dtype_called(const char *name) {
    return strcmp(name, "f32") == 0 ? DC_F32 : strcmp(name, "f16") == 0 ? DC_F16 : DC_BF16;
}

static workload_shape shape_of(char **words) {
    const char *raw = text_of(words, "raw", "f32");
    return (workload_shape){.vocab = whole(text_of(words, "vocab", "151936")),
                            .history = whole(text_of(words, "history", "1024")),
                            .rows = whole(text_of(words, "rows", "16")),
                            .raw = dtype_called(raw),
                            .penalized = dtype_called(text_of(words, "penalized", raw)),
                            .temperature = strtod(text_of(words, "temperature", "0"), NULL),
                            .top_p = strtod(text_of(words, "top_p", "1"), NULL),
                            .banned = whole(text_of(words, "banned", "0")),
                            .allowed = whole(text_of(words, "allowed", "0")),
                            .approximate = whole(text_of(words, "approximate", "0"))};
}

int main(int argc, char **argv) {
    if (argc >= 2 && strcmp(argv[1], "memory") == 0) {
        in_memory(shape_of(argv + 2));
    } else if (argc >= 4 && strcmp(argv[1], "write") == 0) {
        write_trace(argv[2], shape_of(argv + 4), whole(argv[3]));
    } else {
        need(argc >= 3 && strcmp(argv[1], "map") == 0, "run this through `make bench`");
        map_and_compare(argv[2], shape_of(argv + 3));
    }
    return 0;
}
