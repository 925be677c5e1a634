#include "runners/tools/audit/captured.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "runners/adapters/record.h"
#include "runners/tools/audit/confirm.h"
#include "runners/tools/audit/explore.h"
#include "runners/tools/audit/forwards.h"
#include "runners/tools/audit/notes.h"
#include "runners/tools/audit/server.h"
#include "runners/tools/audit/session.h"
#include "support/clock.h"
#include "support/files.h"

/* A replay starts the server anew, so only the first few kinds of finding get one. */
enum { MOST_REPLAYED = 3 };

typedef struct program_audit {
    dc_audit *audit;
    const char *scratch;
    bool takes_client_log;
} program_audit;

/* Why a server broke is seldom in its last line. */
static void keep_log(dc_audit *audit, const dc_started_server *server, bool capture_failed) {
    const bool broke = audit->broken && !(audit->options.cancel && *audit->options.cancel);
    const char *path =
        broke || capture_failed || audit->options.folder ? dc_server_keep_log(audit, server) : NULL;
    if (path && broke)
        dc_error_set(&audit->why, "%s",
                     dc_audit_text(audit, "%s; the server's output is in %s", audit->why.message, path));
}

/* Starts the server, sends the whole audit or one experiment, and stops it. Whether it left a trace. */
static bool run_server(const program_audit *run, const char *trace, dc_experiment *replay) {
    dc_audit *audit = run->audit;
    dc_started_server server = {.log = dc_audit_text(audit, "%s/server.log", run->scratch), .trace = trace};
    if (trace && run->takes_client_log) {
        server.client_log = dc_audit_text(audit, "%s/client.jsonl", run->scratch);
        audit->client_log = fopen(server.client_log, "w");
    }
    if (trace)
        remove(trace);
    if (dc_server_start(audit, &server)) {
        audit->http.base = server.url;
        audit->http.deadline = dc_now() + audit->options.seconds;
        if (replay)
            dc_send_experiment(audit, replay);
        else
            dc_explore(audit);
        usleep(audit->broken ? 200000 : 0); /* a server that has crashed may not have ended yet */
        if (audit->broken && dc_server_has_ended(&server))
            dc_error_prefix(&audit->why, "%s ended (%s)", audit->options.argv[0],
                            dc_server_last_words(audit, &server));
    }
    if (audit->client_log)
        fclose(audit->client_log);
    audit->client_log = NULL;
    const bool ended_well = dc_server_stop(audit, &server), has_trace = trace && access(trace, R_OK) == 0;
    if (trace && !ended_well && !replay && !audit->broken) {
        const char *message = dc_audit_text(audit, "the capture failed%s: %s", has_trace ? " in part" : "",
                                            dc_server_last_words(audit, &server));
        audit->features[DC_FEATURE_CAPTURE].obstacle = message;
        dc_note_gap(audit, "capture-failed", has_trace, message);
    }
    if (!replay)
        keep_log(audit, &server, trace && !ended_well);
    return has_trace;
}

/* What leads from a request of the trace back to the experiment: its seed, or else its settings. */
typedef struct traced_request {
    const char *id;
    dc_params params;
} traced_request;

static void note_request(void *user, const dc_event *event) {
    traced_request *wanted = user;
    if (event->type == DC_EVENT_REQUEST && event->request.params &&
        strcmp(event->request.id, wanted->id) == 0)
        wanted->params = *event->request.params;
}

static bool is_same_request(const dc_ask *ask, const dc_params *params) {
    if (params->has_seed && ask->seed && params->seed / 16 != ask->seed / 16)
        return false;
    return (float)ask->frequency == (float)params->frequency_penalty &&
           (float)ask->presence == (float)params->presence_penalty &&
           (float)ask->temperature == (float)params->temperature &&
           (params->max_tokens < 0 || ask->max_tokens == params->max_tokens);
}

static const dc_experiment *find_request(const dc_audit *audit, const char *trace, const char *id,
                                         size_t *index) {
    traced_request wanted = {id, dc_default_params()};
    dc_error error;
    dc_event event;
    dc_trace *reader = dc_trace_open(trace, &(dc_trace_options){.skip_rows = true}, &error);
    while (reader && dc_trace_next(reader, &event, &error) == DC_READ_EVENT)
        note_request(&wanted, &event);
    if (reader)
        dc_trace_close(reader);
    for (const dc_experiment *experiment = audit->latest; experiment; experiment = experiment->earlier)
        for (*index = 0; *index < experiment->count; ++*index)
            if (is_same_request(&experiment->asks[*index], &wanted.params))
                return experiment;
    return NULL;
}

static dc_sign sign_of(dc_audit *audit, const dc_finding *finding) {
    dc_sign sign = {.check = dc_check_name(finding->check),
                    .reason = finding->reason,
                    .feature = DC_FEATURE_CAPTURE,
                    .ask = -1,
                    .position = -1,
                    .message = dc_audit_line(audit, finding->message)};
    for (size_t i = 0; dc_cause_name(i) && !sign.cause; i++)
        sign.cause = finding->causes >> i & 1 ? dc_cause_name(i) : NULL;
    return sign;
}

/* Whether a fresh server fails the same check on this experiment. Its trace stays with the results. */
static bool replay_shows(const program_audit *run, dc_experiment *replay, dc_check check,
                         dc_audit_fault *fault) {
    dc_audit *audit = run->audit;
    const char *trace = dc_audit_path(audit, dc_audit_text(audit, "replay-%s.jsonl", dc_check_name(check)));
    audit->stopped = audit->broken;
    dc_result *result =
        replay && trace && run_server(run, trace, replay) ? dc_check_file(trace, NULL, NULL) : NULL;
    for (size_t i = 0; result && i < result->group_count && !fault->reduced; i++)
        if (result->groups[i].first.check == check) {
            fault->sign = sign_of(audit, &result->groups[i].first);
            fault->reduced = replay;
            fault->trace = trace;
            fault->is_least = replay->count == 1;
        }
    dc_result_free(result);
    return fault->reduced != NULL;
}

static const dc_experiment *find_scene(const dc_audit *audit, dc_feature feature) {
    const dc_experiment *experiment = audit->latest;
    while (experiment && experiment->feature != feature)
        experiment = experiment->earlier;
    return experiment;
}

/* A wrong law is a finding of the whole trace, and shows soonest in hot draws. The oracle's verdict on
 * captured rows needs no replay to stand. */
static void confirm_captured(const program_audit *run, const char *trace, const dc_finding *finding,
                             bool may_replay) {
    dc_audit *audit = run->audit;
    size_t index = 0;
    const dc_experiment *experiment = finding->request ? find_request(audit, trace, finding->request, &index)
                                      : finding->check == DC_CHECK_DISTRIBUTION
                                          ? find_scene(audit, DC_FEATURE_HOT)
                                          : NULL;
    dc_audit_fault fault = {.sign = sign_of(audit, finding),
                            .first_count = experiment ? experiment->count : 0};
    audit->doing = "replaying a fault";
    if (experiment && may_replay && finding->request && experiment->count > 1) {
        const dc_experiment *up_to_it =
            dc_experiment_without(audit, experiment, index + 1, experiment->count);
        if (up_to_it)
            replay_shows(run, dc_experiment_without(audit, up_to_it, 0, index), finding->check, &fault);
    }
    if (experiment && may_replay && !fault.reduced)
        replay_shows(run, dc_experiment_without(audit, experiment, 0, 0), finding->check, &fault);
    dc_add_fault(audit, fault);
}

static void check_forwards(dc_audit *audit, const char *trace) {
    dc_map seeds = {0};
    for (const dc_experiment *experiment = audit->latest; experiment; experiment = experiment->earlier)
        for (size_t i = 0; i < experiment->count; i++) {
            const char *seed = dc_audit_text(audit, "%u", experiment->asks[i].seed);
            dc_map_entry *entry =
                experiment->asks[i].relation == DC_FORWARD_OF ? dc_map_insert(&seeds, seed) : NULL;
            if (entry)
                entry->value = (void *)experiment;
        }
    dc_forwards forwards = {0};
    dc_error error;
    const bool read = dc_forwards_compare(trace, &seeds, &forwards, &error);
    const dc_map_entry *furthest = dc_map_find(&seeds, dc_audit_text(audit, "%" PRIu64, forwards.seed));
    const char *message = dc_audit_text(
        audit,
        "%" PRIu64 " of %" PRIu64
        " requests had raw rows up to %.2f away from those of the same request alone; drift explains %.2f",
        forwards.suspicion.events, forwards.suspicion.observations, forwards.furthest, forwards.limit);
    if (read && furthest && dc_is_convincing(&forwards.suspicion)) {
        const dc_experiment *experiment = furthest->value;
        dc_add_fault(audit, (dc_audit_fault){.sign = {"forward", "rows-apart", message, NULL,
                                                      DC_FEATURE_FORWARD, -1, -1, true, NULL},
                                             .reduced = experiment,
                                             .first_count = experiment->count});
    } else if (read && dc_is_suspicious(&forwards.suspicion) && !audit->features[DC_FEATURE_FORWARD].failed) {
        audit->features[DC_FEATURE_FORWARD].unconfirmed++;
        audit->features[DC_FEATURE_FORWARD].obstacle =
            dc_audit_text(audit, "too few to tell from drift: %s", message);
    } else if (read && forwards.suspicion.observations) {
        dc_note_convention(audit, "drift of whole rows",
                           dc_audit_text(audit, "up to %.2g, over %" PRIu64 " requests", forwards.drift,
                                         forwards.suspicion.observations));
    } else if (audit->features[DC_FEATURE_FORWARD].evidence) {
        dc_note_gap(audit, "not-shown", 1,
                    dc_audit_text(audit, "whole rows were not compared alone and under load: %s",
                                  read ? "the trace has no such pair of requests" : error.message));
    }
    dc_map_free(&seeds, NULL);
}

/* The audit shares seeds, and hangs up on requests, which a capture may see only as an early end. */
static bool is_on_purpose(const dc_audit *audit, const dc_gap *gap) {
    uint64_t aborted = 0;
    for (const dc_experiment *experiment = audit->latest; experiment; experiment = experiment->earlier)
        for (size_t i = 0; i < experiment->count; i++)
            aborted += experiment->asks[i].abort;
    return strcmp(gap->reason, "shared-seed") == 0 ||
           (strcmp(gap->reason, "ending-unexplained") == 0 && gap->count <= aborted);
}

static void check_trace(const program_audit *run, const char *trace) {
    dc_audit *audit = run->audit;
    dc_feature_state *state = &audit->features[DC_FEATURE_CAPTURE];
    if (audit->options.on_progress)
        audit->options.on_progress("checking every logit");
    dc_result *result = dc_check_file(trace, NULL, NULL);
    if (!result) {
        dc_audit_break(audit, "out of memory");
        return;
    }
    audit->rows = result->coverage.rows;
    if (result->error)
        state->obstacle = dc_audit_text(audit, "%s", result->error);
    else
        state->evidence = result->coverage.rows;
    for (size_t i = 0; i < result->gap_count; i++)
        if (!is_on_purpose(audit, &result->gaps[i]))
            dc_note_gap(audit, result->gaps[i].reason, result->gaps[i].count,
                        dc_audit_text(audit, "%s", result->gaps[i].message));
    check_forwards(audit, trace);
    bool seen[DC_CHECK_COUNT] = {false};
    for (size_t i = 0, kinds = 0; i < result->group_count; i++) {
        const dc_finding *finding = &result->groups[i].first;
        if (!seen[finding->check])
            confirm_captured(run, trace, finding, kinds++ < MOST_REPLAYED);
        seen[finding->check] = true;
    }
    dc_result_free(result);
}

void dc_audit_program(dc_audit *audit) {
    const dc_audit_options *options = &audit->options;
    const char *engine = options->no_capture ? NULL : dc_record_engine_named_by(options->argv);
    if (!engine && !options->no_capture && options->on_notice)
        options->on_notice(dc_audit_text(
            audit, "%s is not llama.cpp, vLLM or SGLang, so it is not captured: auditing it from outside",
            options->argv[0]));
    dc_error error;
    char *scratch = dc_folder_temporary(&error);
    if (!scratch) {
        dc_audit_break(audit, "%s", error.message);
        return;
    }
    const program_audit run = {audit, scratch, engine && strcmp(engine, "llama.cpp") == 0};
    const char *trace = NULL;
    if (engine)
        trace = options->folder ? dc_audit_path(audit, "captured.jsonl")
                                : dc_audit_text(audit, "%s/captured.jsonl", scratch);
    audit->capturing = trace != NULL;
    if (!audit->broken && run_server(&run, trace, NULL) && !(options->cancel && *options->cancel))
        check_trace(&run, trace);
    dc_folder_remove(scratch, NULL);
    free(scratch);
}
