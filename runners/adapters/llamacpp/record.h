/* `decodecheck record`: runs a program of llama.cpp under the shim, then turns its journals into a trace. */
#ifndef DC_RUNNERS_ADAPTERS_LLAMACPP_RECORD_H
#define DC_RUNNERS_ADAPTERS_LLAMACPP_RECORD_H

#include "runners/adapters/launch.h"
#include "runners/adapters/llamacpp/summary.h"

/* False if no row was captured, the program failed, or the client's log does not fit the run. In the last
 * two cases the trace is still written, and the summary says so. */
bool dc_record_run(const dc_record_options *options, dc_record_summary *summary, dc_error *error);

#endif
