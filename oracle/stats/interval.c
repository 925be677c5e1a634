#include "oracle/stats/interval.h"

#include <math.h>
#include <stdbool.h>

/* Above this, an expansion in 1 / freedom is good to 1e-5 and saves summing a long series. */
#define LONGEST_SERIES 1000
#define NORMAL_95 1.959963984540054

void dc_ratio_add(dc_ratio *ratio, double y, double x) {
    ratio->count++;
    ratio->y += y;
    ratio->x += x;
    ratio->yy += y * y;
    ratio->xy += x * y;
    ratio->xx += x * x;
}

/* P(|T| < t) with angle = atan(t / sqrt(freedom)): for whole degrees of freedom, a finite series in cos. */
static double student_mass(uint64_t freedom, double angle) {
    const bool odd = freedom % 2 == 1;
    const double cosine = cos(angle);
    double term = odd ? cosine : 1, sum = 0;
    for (uint64_t power = odd ? 1 : 0; power + 2 <= freedom; power += 2) {
        sum += term;
        term *= cosine * cosine * (double)(power + 1) / (double)(power + 2);
    }
    return odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double dc_student_95(uint64_t freedom) {
    if (freedom > LONGEST_SERIES)
        return NORMAL_95 + (pow(NORMAL_95, 3) + NORMAL_95) / (4 * (double)freedom);
    double low = 0, high = M_PI_2;
    for (int halving = 0; halving < 52; halving++) {
        const double middle = (low + high) / 2;
        if (student_mass(freedom, middle) < 0.95)
            low = middle;
        else
            high = middle;
    }
    return sqrt((double)freedom) * tan(high);
}

dc_interval dc_ratio_interval(const dc_ratio *ratio, double least, double most) {
    if (ratio->count < 2 || !(ratio->x > 0))
        return (dc_interval){NAN, NAN};
    const double n = (double)ratio->count, estimate = ratio->y / ratio->x;
    /* The sum of (y - estimate * x)^2. Rounding can take it just below 0. */
    const double squares = fmax(0, ratio->yy - 2 * estimate * ratio->xy + estimate * estimate * ratio->xx);
    const double standard_error = sqrt(squares * n / (n - 1)) / ratio->x;
    const double reach = dc_student_95(ratio->count - 1) * standard_error;
    return (dc_interval){fmax(least, estimate - reach), fmin(most, estimate + reach)};
}
