#include "runners/adapters/llamacpp/record.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runners/adapters/llamacpp/launch.h"
#include "runners/adapters/llamacpp/plan.h"
#include "runners/adapters/llamacpp/releases.h"
#include "support/files.h"
#include "support/output.h"

static bool fail_without_rows(const dc_record_options *options, dc_launch_end end,
                              const dc_recording *recording, const dc_record_summary *summary,
                              dc_error *error) {
    const char *program = options->argv[0];
    const char *reason = summary->unchecked_count ? summary->unchecked[0].reason : NULL;
    if (reason && strcmp(reason, DC_BACKEND_SAMPLING) == 0)
        dc_error_set(error, "backend sampling picks tokens inside the model's graph, where no row can be "
                            "seen; run without --backend-sampling");
    else if (reason && strcmp(reason, DC_UNSEEN_FORWARD) == 0)
        dc_error_set(error,
                     "%s runs its model through neither llama_decode nor llama_process; the adapter was run "
                     "on " DC_LLAMA_RELEASES_RUN " of llama.cpp, and this is %s",
                     program, summary->release);
    else if (reason)
        dc_error_set(error, "every request used something that the oracle cannot model, such as: %s", reason);
    else if (!dc_launch_ended_well(program, end, error))
        dc_error_prefix(error, "no token was generated");
    else if (recording->journals == 0)
        dc_error_set(error,
                     "%s made no call that the shim could see; it may be linked statically (`ldd` should "
                     "list libllama), run in a container, or have loaded no model",
                     program);
    else if (recording->drafter_decisions > 0)
        dc_error_set(error, "only a second context picked tokens, and that is taken for a drafter's");
    else
        dc_error_set(error,
                     "%s picked no token with a llama_sampler chain; was a request sent before it "
                     "was stopped?",
                     program);
    const bool stale = access(options->output, F_OK) == 0;
    return dc_fail_within(error, "no rows were captured, so %s %s", options->output,
                          stale ? "is still that of an earlier run" : "was not written");
}

static bool all_answers_paired(const char *path, const dc_client_log *log, const dc_trace_plan *plan,
                               dc_error *error) {
    size_t strays = 0, line = 0;
    for (size_t a = 0; a < log->count; a++) {
        size_t i = 0;
        while (i < plan->count && plan->requests[i].answer != &log->answers[a])
            i++;
        if (i == plan->count && strays++ == 0)
            line = log->answers[a].line;
    }
    return strays == 0 ||
           dc_fail(error,
                   "%s:%zu: no generation of this run has this response's prompt length and output "
                   "(%zu of %zu are like that)",
                   path, line, strays, log->count);
}

static bool write_trace(const dc_record_options *options, const dc_trace_plan *plan,
                        dc_record_summary *summary, dc_error *error) {
    const dc_label meta[] = {{"engine", "llama.cpp"},
                             {"engine_version", summary->release},
                             {"settings_source", summary->settings_source}};
    dc_output draft;
    if (!dc_launch_may_replace(options->output, error) ||
        !dc_output_begin(&draft, options->output, DC_TRACE_AND_ROWS, error))
        return false;
    const dc_capture_options capture = {
        .path = draft.path, .meta = meta, .meta_count = DC_COUNT(meta), .differences = options->differences};
    summary->written = dc_output_end(&draft, dc_trace_plan_write(plan, &capture, error), error);
    return summary->written;
}

static bool name_release(const dc_recording *recording, dc_record_summary *summary) {
    const char *own = recording->release && recording->release[0] ? recording->release : "an unknown release";
    const char *known = dc_llama_release_run(own);
    summary->untried = !known;
    summary->release = dc_arena_text(&summary->arena, known ? known : own);
    return summary->release != NULL;
}

static bool convert(const dc_record_options *options, dc_launch_end end, const dc_recording *recording,
                    dc_record_summary *summary, dc_error *error) {
    /* A bad log must not cost the user the run: the trace is written without it. */
    dc_client_log log = {0};
    dc_error log_error;
    const bool log_read = !options->client_log || dc_client_log_read(&log, options->client_log, &log_error);
    if (!log_read)
        dc_client_log_free(&log);
    dc_trace_plan plan = {0};
    summary->drafter_decisions = recording->drafter_decisions;
    bool ok = (name_release(recording, summary) && dc_trace_plan_make(&plan, recording, &log) &&
               dc_trace_plan_summarize(&plan, summary)) ||
              dc_fail_memory(error);
    ok = ok && (summary->rows > 0 || fail_without_rows(options, end, recording, summary, error));
    ok = ok && write_trace(options, &plan, summary, error) &&
         dc_launch_ended_well(options->argv[0], end, error);
    ok = ok && (log_read || dc_fail(error, "%s", log_error.message));
    ok = ok && all_answers_paired(options->client_log, &log, &plan, error);
    dc_arena_free(&plan.arena);
    dc_client_log_free(&log);
    return ok;
}

bool dc_record_run(const dc_record_options *options, dc_record_summary *summary, dc_error *error) {
    if (!dc_output_spares(options->output, DC_TRACE_AND_ROWS, options->client_log, error))
        return false;
    char *shim = dc_launch_may_replace(options->output, error) ? dc_launch_find_shim(error) : NULL;
    char *journals = shim ? dc_launch_make_folder(options->output, error) : NULL;
    dc_launch_end end;
    dc_recording recording = {0};
    const bool ok = journals && dc_launch(options->argv, shim, journals, &end, error) &&
                    dc_recording_read(&recording, journals, error) &&
                    convert(options, end, &recording, summary, error);
    dc_recording_free(&recording);
    if (journals)
        dc_folder_remove(journals, NULL);
    free(journals);
    free(shim);
    return ok;
}
