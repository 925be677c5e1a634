#include "runners/adapters/llamacpp/report.h"

#include <inttypes.h>

#include "reports/escape.h"
#include "runners/adapters/llamacpp/releases.h"

static const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

static void put_source(FILE *out, const dc_record_summary *summary) {
    if (summary->client_requests == 0)
        fputs("  settings: from the sampler, which agrees with its own mistakes; see --client-log\n", out);
    else if (summary->client_requests == summary->requests)
        fputs("  settings: from the client\n", out);
    else
        fprintf(out, "  settings: from the client for %zu of %zu requests, from the sampler for the rest\n",
                summary->client_requests, summary->requests);
}

static void put_release(FILE *out, const dc_record_summary *summary) {
    fputs("  llama.cpp: ", out);
    dc_put_text(out, DC_TERMINAL, summary->release);
    if (summary->untried)
        fputs("; the adapter was run only on " DC_LLAMA_RELEASES_RUN ", so a finding may be its own", out);
    fputc('\n', out);
}

void dc_report_recording(FILE *out, const char *path, const dc_record_summary *summary) {
    fprintf(out, "\nrecorded %" PRIu64 " row%s of %zu request%s in ", summary->rows, plural(summary->rows),
            summary->requests, plural(summary->requests));
    dc_put_text(out, DC_TERMINAL, path);
    fputc('\n', out);
    put_release(out, summary);
    put_source(out, summary);
    if (summary->proposed > 0)
        fprintf(out, "  drafts: %" PRId64 " proposed, %" PRId64 " accepted\n", summary->proposed,
                summary->accepted);
    if (summary->discarded > 0)
        fprintf(out, "  restores: %zu; the picks that each threw away are a request of their own\n",
                summary->discarded);
    if (summary->with_draws > 0)
        fprintf(out, "  grammars: the draws of %zu sampled request%s are checked apart, as ID-draws\n",
                summary->with_draws, plural(summary->with_draws));
    if (summary->drafter_decisions > 0)
        fprintf(out, "  not recorded: %" PRIu64 " picks on a second context, taken for the drafter's\n",
                summary->drafter_decisions);
    for (size_t i = 0; i < summary->unchecked_count; i++) {
        const dc_unchecked *tally = &summary->unchecked[i];
        fprintf(out,
                "  %s: %zu step%s of %zu request%s: ", tally->picks_only ? "picks unchecked" : "unchecked",
                tally->steps, plural(tally->steps), tally->requests, plural(tally->requests));
        dc_put_text(out, DC_TERMINAL, tally->reason);
        fputc('\n', out);
    }
}
