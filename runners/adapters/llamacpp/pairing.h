/* Finds the generation behind each completion that the client received. No id links the two, so this goes by
 * what both sides know: the prompt and the output. Settings and counts only break ties. */
#ifndef DC_RUNNERS_ADAPTERS_LLAMACPP_PAIRING_H
#define DC_RUNNERS_ADAPTERS_LLAMACPP_PAIRING_H

#include "runners/adapters/llamacpp/client_log.h"
#include "runners/adapters/llamacpp/recording.h"

/* Sets answers[i], for each of the recording's generations, to its answer or to NULL. False without memory.
 */
bool dc_pair(const dc_recording *recording, const dc_client_log *log, const dc_completion **answers);

/* The prompt, if the client sent it as token ids; else empty. False without memory. */
bool dc_completion_prompt(const dc_completion *answer, dc_arena *arena, dc_ids *prompt);

#endif
