/* The built-in speculative engine. It decodes a workload and reports each event as it happens. */
#ifndef DC_RUNNERS_SUBJECTS_ENGINE_ENGINE_H
#define DC_RUNNERS_SUBJECTS_ENGINE_ENGINE_H

#include "decodecheck/trace.h"
#include "runners/subjects/engine/models.h"
#include "runners/subjects/engine/reach.h"

typedef enum dc_flow { DC_GO_ON, DC_STOP_EARLY, DC_FLOW_ERROR } dc_flow;

typedef struct dc_phases dc_phases;

typedef struct dc_engine_setup {
    const dc_workload *workload; /* fitted to `models` */
    const dc_models *models;
    const dc_phases *replaced; /* phases to run in place of the engine's own, or NULL: see phases.h */
    dc_capture *capture;       /* or NULL */
    /* If not NULL, hears every event after the capture has. DC_STOP_EARLY cuts all open requests short. */
    dc_flow (*listen)(void *user, const dc_event *event, dc_error *error);
    void *user;
} dc_engine_setup;

/* What the clients received. Zeroed is empty. */
typedef struct dc_transcript {
    dc_ids *outputs; /* for the first `count` of the workload's requests: all, unless it was stopped early */
    size_t count;
    uint64_t tokens, rounds, proposed, accepted;
    dc_features reached; /* those that made a difference to some row or round */
    double seconds;
    dc_arena arena;
} dc_transcript;

/* The transcript is to be freed after an error too. */
bool dc_engine_run(const dc_engine_setup *setup, dc_transcript *transcript, dc_error *error);
/* Hands an event to the writer, as the engine does to setup->capture. */
bool dc_engine_record(dc_capture *capture, const dc_event *event, dc_error *error);
/* Equal for runs that delivered the same tokens. */
uint64_t dc_transcript_digest(const dc_transcript *transcript);
void dc_transcript_free(dc_transcript *transcript);

#endif
