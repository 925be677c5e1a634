/* The parts of `make bench` that must be C. run.py calls them:
 *
 *   speed memory DTYPE HISTORY ROWS TEMPERATURE TOP_P   prints rows a second: ours, memcmp's, their ratio
 *   speed write PATH VOCAB HISTORY ROWS REQUESTS        writes a correct trace
 *   speed read PATH                                     only reads that trace's files and compares the rows
 */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "bench/speed/workload.h"

enum { VOCAB = 151936, ROUNDS = 21 };

static void need(bool ok, const char *what) {
    if (ok)
        return;
    fprintf(stderr, "speed: %s\n", what);
    exit(1);
}

static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static double time_checker(const workload *load, size_t requests) {
    dc_error error;
    const double start = cpu_seconds();
    dc_checker *checker =
        dc_checker_new(load->shape.vocab, dc_dialect_preset(WORKLOAD_DIALECT), NULL, &error);
    need(checker, error.message);
    for (size_t request = 0; request < requests; request++) {
        char id[24];
        snprintf(id, sizeof id, "r%zu", request);
        dc_event event;
        for (size_t index = 0; workload_event(load, id, index, &event); index++)
            need(dc_checker_event(checker, &event, &error), error.message);
    }
    dc_result *result = dc_checker_end(checker);
    const double seconds = cpu_seconds() - start;
    need(result->verdict == DC_PASS && result->coverage.rows == requests * load->shape.rows,
         "the rows did not pass");
    dc_result_free(result);
    return seconds;
}

/* memcmp stops at the first difference, so for its turn the penalized rows are made equal to the raw ones. */
static double time_memcmp(const workload *load, size_t requests, char *spare) {
    int (*volatile compare)(const void *, const void *, size_t) = memcmp;
    const size_t bytes = load->shape.rows * load->row_bytes;
    memcpy(spare, load->penalized, bytes);
    memcpy(load->penalized, load->raw, bytes);
    need(compare(load->raw, load->penalized, bytes) == 0, "the copy differs");
    const double start = cpu_seconds();
    for (size_t request = 0; request < requests; request++)
        for (size_t at = 0; at < bytes; at += load->row_bytes)
            need(compare(load->raw + at, load->penalized + at, load->row_bytes) == 0, "the copy differs");
    const double seconds = cpu_seconds() - start;
    memcpy(load->penalized, spare, bytes);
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
    char *spare = dc_arena_alloc(&load.arena, shape.rows, load.row_bytes);
    need(spare, "out of memory");
    const size_t requests = 1 + (size_t)(0.04 / time_checker(&load, 1));
    const double rows = (double)(requests * shape.rows);
    double ours[ROUNDS], theirs[ROUNDS], ratios[ROUNDS];
    for (size_t round = 0; round < ROUNDS; round++) {
        theirs[round] = rows / time_memcmp(&load, requests, spare);
        time_checker(&load, 1); /* warms the caches, as memcmp's first pass does */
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
    const dc_capture_options options = {.path = path, .vocab = shape.vocab, .dialect = WORKLOAD_DIALECT};
    need(workload_make(&load, shape), "out of memory");
    need(dc_capture_open(&capture, &options, &error), error.message);
    for (size_t request = 0; request < requests; request++) {
        char id[24];
        snprintf(id, sizeof id, "r%zu", request);
        dc_event event;
        for (size_t index = 0; workload_event(&load, id, index, &event); index++)
            if (event.type == DC_EVENT_REQUEST)
                dc_capture_request(capture, &event.request);
            else if (event.type == DC_EVENT_STEP)
                dc_capture_step(capture, &event.step);
            else
                dc_capture_finish(capture, &event.finish);
    }
    need(dc_capture_close(capture, &error), error.message);
    dc_arena_free(&load.arena);
}

/* Reads both files, a step at a time, and compares every byte of its rows. memcmp itself would stop at the
 * first penalized logit. */
static void read_and_compare(const char *path) {
    enum { SIDE = VOCAB * sizeof(float) * WORKLOAD_ROWS_PER_STEP };
    typedef uint64_t words __attribute__((vector_size(16)));
    static words buffer[2 * SIDE / sizeof(words)] __attribute__((aligned(64)));
    char rows_path[4096];
    snprintf(rows_path, sizeof rows_path, "%s.rows", path);
    const int lines = open(path, O_RDONLY), rows = open(rows_path, O_RDONLY);
    need(lines >= 0 && rows >= 0, "cannot open the trace");
    while (read(lines, buffer, sizeof buffer) > 0)
        continue;
    words differing[4] = {{0}};
    while (read(rows, buffer, sizeof buffer) == (ssize_t)sizeof buffer)
        for (size_t at = 0; at < SIDE / sizeof(words); at += 4)
#pragma GCC unroll 4
            for (size_t i = 0; i < 4; i++)
                differing[i] |= buffer[at + i] ^ buffer[SIDE / sizeof(words) + at + i];
    const words any = differing[0] | differing[1] | differing[2] | differing[3];
    need(any[0] | any[1], "no row was penalized");
}

static size_t whole(const char *text) {
    return strtoul(text, NULL, 10);
}

int main(int argc, char **argv) {
    if (argc == 7 && strcmp(argv[1], "memory") == 0) {
        const dc_dtype dtype = strcmp(argv[2], "f32") == 0   ? DC_F32
                               : strcmp(argv[2], "f16") == 0 ? DC_F16
                                                             : DC_BF16;
        in_memory((workload_shape){VOCAB, whole(argv[3]), whole(argv[4]), dtype, strtod(argv[5], NULL),
                                   strtod(argv[6], NULL)});
    } else if (argc == 7 && strcmp(argv[1], "write") == 0) {
        write_trace(argv[2], (workload_shape){whole(argv[3]), whole(argv[4]), whole(argv[5]), DC_F32, 0, 1},
                    whole(argv[6]));
    } else {
        need(argc == 3 && strcmp(argv[1], "read") == 0, "run this through `make bench`");
        read_and_compare(argv[2]);
    }
    return 0;
}
