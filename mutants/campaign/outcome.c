/* Running the tests on a changed copy, and naming the outcome. */
#include <stdlib.h>
#include <string.h>

#include "mutants/campaign/job.h"
#include "mutants/languages/rules.h"

/* A shell reports the signal that ended its command as a status above 128. */
static bool ended_by_signal(const dc_process_result *run) {
    return run->end == DC_EXITED && run->status > 128 && run->status < 160;
}

void dc_describe_run(const char *what, const dc_process_result *run, dc_mutant_result *result) {
    dc_error ending;
    dc_process_result seen = *run;
    if (ended_by_signal(run))
        seen.end = DC_SIGNALLED, seen.status -= 128;
    dc_process_describe(&seen, &ending);
    snprintf(result->detail, sizeof result->detail, "the %s command %.150s", what, ending.message);
}

/* Returns the gravest status, also of arms that the baseline does not have. */
static dc_arm_status fill_cells(const dc_arms *known, const dc_arms *reported, bool timed_out,
                                dc_mutant_result *result) {
    dc_arm_status gravest = DC_ARM_ABSENT;
    const char *stranger = NULL;
    bool killed_by_known = false;
    for (size_t i = 0; i < reported->names.count; i++) {
        dc_arm_status status = reported->status[i];
        if (status == DC_ARM_UNFINISHED)
            status = timed_out ? DC_ARM_TIMED_OUT : DC_ARM_CRASHED;
        gravest = status > gravest ? status : gravest;
        const size_t arm = dc_arms_find(known, dc_arm_name(reported, i));
        if (arm < known->names.count) {
            result->cells[arm] = status > result->cells[arm] ? status : result->cells[arm];
            killed_by_known |= status == DC_ARM_FAILED;
        } else if (dc_arm_kills(status)) {
            stranger = dc_arm_name(reported, i);
        }
    }
    /* Beside a known arm's failure it is no news, and mostly a summary such as "FAIL: 1 of 7 arms". */
    if (stranger && !killed_by_known)
        snprintf(result->detail, sizeof result->detail, "\"%.120s\" failed, which is no arm of the baseline",
                 stranger);
    return gravest;
}

static dc_mutant_outcome name_outcome(const dc_arms *known, const dc_arms *reported,
                                      const dc_process_result *run, dc_mutant_result *result) {
    const dc_arm_status gravest = fill_cells(known, reported, run->end == DC_TIMED_OUT, result);
    if (gravest == DC_ARM_FAILED)
        return DC_MUTANT_KILLED;
    result->died = !dc_arm_kills(gravest) && !dc_run_succeeded(run) && run->end <= DC_TIMED_OUT;
    if (run->end != DC_EXITED || (run->status != 0 && !dc_arm_kills(gravest)))
        dc_describe_run("test", run, result);
    if (run->end == DC_TIMED_OUT || gravest == DC_ARM_TIMED_OUT)
        return DC_MUTANT_TIMED_OUT;
    if (gravest == DC_ARM_CRASHED || !dc_run_succeeded(run))
        return DC_MUTANT_CRASHED;
    /* A pipe hides a crash from the exit status, but not that arms are missing. */
    const uint8_t *absent = memchr(result->cells, DC_ARM_ABSENT, known->names.count);
    if (absent)
        snprintf(result->detail, sizeof result->detail, "the tests ended with no result for \"%.120s\"",
                 dc_arm_name(known, (size_t)(absent - result->cells)));
    else if (dc_arms_fall_short(reported))
        snprintf(result->detail, sizeof result->detail, "the tests ended after %zu of %zu planned results",
                 reported->reported, reported->planned);
    else
        return DC_MUTANT_SURVIVED;
    return DC_MUTANT_CRASHED;
}

static dc_mutant_outcome name_exit_code(const dc_process_result *run, dc_mutant_result *result) {
    if (run->end == DC_EXITED && !ended_by_signal(run)) {
        result->cells[0] = run->status ? DC_ARM_FAILED : DC_ARM_PASSED;
        return run->status ? DC_MUTANT_KILLED : DC_MUTANT_SURVIVED;
    }
    dc_describe_run("test", run, result);
    result->died = true;
    return run->end == DC_TIMED_OUT ? DC_MUTANT_TIMED_OUT : DC_MUTANT_CRASHED;
}

/* A test command that compiles fails on a mutant that does not, and has then run none of it. */
static void notice_compile_error(const dc_source_file *changed, const dc_process_result *run,
                                 size_t arm_count, dc_mutant_result *result) {
    const char *sign = dc_rules_of(changed->language).compile_error;
    if (!sign || !dc_mutant_outcome_is_caught(result->outcome))
        return;
    const char *message = strstr(run->err, sign) ? strstr(run->err, sign) : strstr(run->out, sign);
    if (!message)
        return;
    memset(result->cells, DC_ARM_ABSENT, arm_count);
    *result = (dc_mutant_result){.outcome = DC_MUTANT_UNBUILDABLE, .cells = result->cells};
    snprintf(result->detail, sizeof result->detail, "%.*s", (int)strcspn(message, "\r\n"), message);
}

static bool run_tests(dc_job *job, const dc_source_file *changed, dc_mutant_result *result, dc_error *error) {
    const dc_arms *known = job->baseline->arms;
    dc_process_result run;
    dc_arms reported;
    if (!dc_copy_test(&job->copy, job->baseline->test_timeout, &run, &reported, error))
        return false;
    /* Our own limit is only a guess, and a machine that stalls once must not make a survivor look caught. */
    if (run.end == DC_TIMED_OUT && job->baseline->plan->test_timeout <= 0) {
        dc_arms_free(&reported);
        dc_process_result_free(&run);
        if (!dc_copy_test(&job->copy, job->baseline->test_timeout, &run, &reported, error))
            return false;
    }
    result->outcome =
        known->by_exit_code ? name_exit_code(&run, result) : name_outcome(known, &reported, &run, result);
    notice_compile_error(changed, &run, known->names.count, result);
    dc_arms_free(&reported);
    dc_process_result_free(&run);
    return true;
}

bool dc_job_test(dc_job *job, const dc_source_file *changed, dc_mutant_result *result, dc_error *error) {
    if (result->cells)
        return run_tests(job, changed, result, error);
    result->cells = calloc(job->baseline->arms->names.count, 1);
    const bool ok = result->cells ? run_tests(job, changed, result, error) : dc_fail_memory(error);
    free(result->cells);
    result->cells = NULL;
    return ok;
}
