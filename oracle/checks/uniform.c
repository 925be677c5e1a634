/* The `uniform` check: every recorded uniform lies in [0, 1). Those that do go on to `distribution`. */
#include "oracle/checks/decision.h"

static bool take(const dc_view *view, dc_uniform u, const char *name, const char *reason) {
    if (dc_is_uniform(u))
        return !view->judged->tests || dc_tests_observe_uniform(view->judged->tests, u.value);
    if (u.drawn)
        dc_report_event(view, DC_CHECK_UNIFORM, reason, "%s holds %.17g, which is outside [0, 1)", name,
                        u.value);
    return true;
}

static bool check_step(const dc_view *view) {
    const dc_step *step = view->step;
    if (step->uncaptured)
        return true;
    for (size_t i = 0; i < step->u_accept_count; i++)
        if (!take(view, step->u_accept[i], "u_accept", "u_accept-out-of-range"))
            return false;
    return take(view, step->u_sample, "u_sample", "u_sample-out-of-range");
}

const dc_check_rule dc_uniform_check = {.step = check_step};
