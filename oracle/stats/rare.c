#include "oracle/stats/rare.h"

#include <math.h>

static const double ODDS[DC_RARE_ODDS] = {1.5, 3, 10, 40, 400};

void dc_rare_observe(dc_rare *test, bool happened, double most) {
    /* As in oracle/checks/betting.c, each observation stakes some fresh capital, for a fault that begins
     * late. */
    const double n = (double)++test->observations, fresh = 1 / (n * (n + 1));
    test->wealth = 1 / (n + 1);
    for (int i = 0; i < DC_RARE_ODDS; i++) {
        const double payout = (happened ? ODDS[i] : 1) / (1 + (ODDS[i] - 1) * most);
        test->stakes[i] = fmin((test->stakes[i] + fresh) * payout, 1e300);
        test->wealth += test->stakes[i] / DC_RARE_ODDS;
    }
    test->events += happened;
    test->allowed += most;
}
