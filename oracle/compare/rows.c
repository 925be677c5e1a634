#include "oracle/compare/rows.h"

#include <math.h>
#include <stdlib.h>

#include "oracle/stats/spread.h"
#include "reference/half.h"

/* docs/measurements.md has the distances behind these two. */
#define THRESHOLD 0.1
#define THRESHOLD_ULPS 4
/* A logit of this size stands for a mask, and says nothing of the others' rounding. */
#define MASK_SIZE 1000
/* A row with fewer values than this may fit a half type only because someone typed it. */
#define FEWEST_TELLING_VALUES 64

static double difference(float a, float b) {
    if (a == b || (isnan(a) && isnan(b)))
        return 0;
    return isfinite(a) && isfinite(b) ? (double)b - (double)a : INFINITY;
}

static bool remove_shift(const float *a, const float *b, size_t vocab, double weight,
                         dc_row_distance *result) {
    double *differences = calloc(vocab + 1, sizeof *differences);
    if (!differences)
        return false;
    size_t count = 0;
    for (size_t i = 0; i < vocab; i++)
        if (isfinite(a[i]))
            differences[count++] = difference(a[i], b[i]);
    const dc_spread spread = dc_spread_of(differences, count);
    const double distance =
        fmax(spread.median - spread.low, spread.high - spread.median) + weight * fabs(spread.median);
    if (distance < result->largest) {
        result->shift = spread.median;
        result->distance = distance;
    }
    free(differences);
    return true;
}

bool dc_row_distance_of(const float *a, const float *b, size_t vocab, double shift_weight,
                        dc_row_distance *result) {
    *result = (dc_row_distance){0};
    for (size_t i = 0; i < vocab; i++) {
        const double size = fabs(difference(a[i], b[i]));
        if (size > result->largest) {
            result->largest = size;
            result->largest_at = (int32_t)i;
        }
    }
    result->distance = result->largest;
    if (result->largest == 0 || isinf(result->largest))
        return true;
    return remove_shift(a, b, vocab, shift_weight, result);
}

static bool fits(const float *row, size_t vocab, dc_dtype dtype) {
    size_t telling = 0;
    for (size_t i = 0; i < vocab; i++) {
        if (!isfinite(row[i]))
            continue;
        if (dc_round_to(dtype, row[i]) != row[i])
            return false;
        telling += row[i] != 0;
    }
    return telling >= FEWEST_TELLING_VALUES;
}

dc_dtype dc_row_precision(const float *row, size_t vocab, dc_dtype stored) {
    if (stored != DC_F32)
        return stored;
    if (fits(row, vocab, DC_BF16))
        return DC_BF16;
    return fits(row, vocab, DC_F16) ? DC_F16 : DC_F32;
}

/* The size of the row's logits: that of the best, or their mean size if that is more. */
static double typical_size(const float *row, size_t vocab) {
    double best = -MASK_SIZE, sum = 0;
    size_t count = 0;
    for (size_t i = 0; i < vocab; i++)
        if (fabsf(row[i]) < MASK_SIZE) {
            best = fmax(best, row[i]);
            sum += fabsf(row[i]);
            count++;
        }
    return count ? fmax(fabs(best), sum / (double)count) : 0;
}

double dc_default_threshold(const float *row, size_t vocab, dc_dtype precision) {
    const double size = precision == DC_F32 ? 0 : typical_size(row, vocab);
    const int fraction_bits = precision == DC_BF16 ? 7 : 10;
    return size > 0 ? fmax(THRESHOLD, ldexp(THRESHOLD_ULPS, ilogb(size) - fraction_bits)) : THRESHOLD;
}
