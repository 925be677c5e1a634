#include <inttypes.h>
#include <string.h>

#include "oracle/diagnose/replay.h"
#include "reports/escape.h"
#include "reports/verdict.h"

/* What keeps a flood of findings within one screen. One fault of a truncation can give several reasons, and
 * those must not crowd out another fault. */
enum { MOST_KINDS = 4, MOST_KINDS_WITH_KEPT = 8, MOST_REQUESTS_NAMED = 4 };

static const char *plural(uint64_t count) {
    return count == 1 ? "" : "s";
}

static void put_request(FILE *out, const char *request) {
    fputc('"', out);
    dc_put_text(out, DC_TERMINAL, request);
    fputc('"', out);
}

/* `rows` is the number of rows that the causes reproduce, or 0 if that is not known. */
static void put_finding(FILE *out, const char *name, const dc_finding *finding, uint64_t rows) {
    fprintf(out, "FAIL %s", dc_check_name(finding->check));
    if (finding->request) {
        fputs("  request ", out);
        put_request(out, finding->request);
    }
    if (finding->step >= 0)
        fprintf(out, ", step %" PRId64, finding->step);
    if (finding->row >= 0)
        fprintf(out, ", row %" PRId64 ", token %" PRId64, finding->row, finding->token);
    if (name && finding->line) {
        fputs(" (", out);
        dc_put_text(out, DC_TERMINAL, name);
        fprintf(out, ":%zu)", finding->line);
    }
    fputc('\n', out);
    dc_put_lines(out, DC_TERMINAL, "  ", finding->message);
    const char *lead = "cause:";
    for (size_t i = 0; dc_cause_at(i); i++) {
        if (!(finding->causes >> i & 1))
            continue;
        fprintf(out, "  %s %s, which reproduces ", lead, dc_cause_at(i)->name);
        const char *unit = finding->check == DC_CHECK_PICK ? "pick" : "row";
        if (rows > 1)
            fprintf(out, "all %" PRIu64 " %ss", rows, unit);
        else
            fprintf(out, "%s %s", rows ? "the one" : "every", unit);
        if (finding->confined_to)
            fprintf(out, " %s; this request's other %ss are right",
                    dc_confinement_words(finding->confined_to), unit);
        else
            fputs(" of this request", out);
        fprintf(out, "\n         (the engine %s)\n", dc_cause_at(i)->meaning);
        lead = "   or:";
    }
}

void dc_report_finding_text(FILE *out, const char *name, const dc_finding *finding) {
    put_finding(out, name, finding, 0);
}

/* Whether `other` belongs under the heading of `group`: the same check, and a cause in common or none. A
 * kept set has no causes, and its reason says what kind of fault it is. */
static bool is_same_kind(const dc_group *group, const dc_group *other) {
    const dc_causes a = group->first.causes, b = other->first.causes;
    return group->first.check == other->first.check && (a == b || (a & b)) &&
           (group->first.check != DC_CHECK_KEPT || strcmp(group->first.reason, other->first.reason) == 0);
}

/* The first group of the kind that group `index` is shown under. */
static size_t heading_of(const dc_result *result, const size_t *headings, size_t heading_count,
                         size_t index) {
    for (size_t i = 0; i < heading_count; i++)
        if (is_same_kind(&result->groups[headings[i]], &result->groups[index]))
            return headings[i];
    return SIZE_MAX;
}

/* One finding in full, then the requests that have more of its kind. Returns how many findings that covers.
 */
static uint64_t put_kind(FILE *out, const dc_result *result, const size_t *headings, size_t heading_count) {
    const size_t heading = headings[heading_count - 1];
    const dc_group *first = &result->groups[heading];
    put_finding(out, result->name, &first->first, first->request_rows);
    uint64_t findings = 0, requests = 0;
    for (size_t i = heading; i < result->group_count; i++)
        if (heading_of(result, headings, heading_count, i) == heading) {
            findings += result->groups[i].count;
            requests++;
        }
    if (findings == 1)
        return findings;
    fprintf(out, "  %" PRIu64 " findings of this kind, in %" PRIu64 " request%s:", findings, requests,
            plural(requests));
    for (size_t i = heading, named = 0; i < result->group_count && named < MOST_REQUESTS_NAMED; i++)
        if (heading_of(result, headings, heading_count, i) == heading) {
            fputs(named++ ? ", " : " ", out);
            put_request(out, result->groups[i].first.request);
            fprintf(out, " %" PRIu64, result->groups[i].count);
        }
    fputs(requests > MOST_REQUESTS_NAMED ? ", ...\n" : "\n", out);
    return findings;
}

void dc_report_findings_text(FILE *out, const dc_result *result) {
    const size_t most = result->findings_by_check[DC_CHECK_KEPT] ? MOST_KINDS_WITH_KEPT : MOST_KINDS;
    size_t headings[MOST_KINDS_WITH_KEPT], heading_count = 0;
    uint64_t covered = 0;
    for (size_t i = 0; i < result->group_count && heading_count < most; i++) {
        if (heading_of(result, headings, heading_count, i) != SIZE_MAX)
            continue;
        headings[heading_count++] = i;
        covered += put_kind(out, result, headings, heading_count);
        fputc('\n', out);
    }
    if (covered < result->total_findings)
        fprintf(out,
                "%" PRIu64 " more finding%s of other kinds or in later requests; see --format json and "
                "--max-findings\n\n",
                result->total_findings - covered, plural(result->total_findings - covered));
}

static void put_rounds(FILE *out, const dc_coverage *c) {
    if (c->rounds)
        fprintf(out,
                "  rounds   %" PRIu64 ", with %" PRIu64 " of %" PRIu64 " drafts accepted and %" PRIu64
                " rejection%s\n",
                c->rounds, c->accepted, c->proposed, c->rejections, plural(c->rejections));
}

static void put_rows(FILE *out, const dc_coverage *c) {
    fprintf(out,
            "  rows     %" PRIu64 " first-token, %" PRIu64 " verify, %" PRIu64 " after a rejection, %" PRIu64
            " after a resume\n",
            c->first_token_rows, c->verify_rows, c->rows_after_rejection, c->rows_after_resume);
    put_rounds(out, c);
}

static void put_logits(FILE *out, const dc_coverage *c) {
    if (c->rows_without_penalized == c->rows) {
        fputs("  logits   none checked: penalized rows were not captured, so only the picks were\n", out);
        return;
    }
    fprintf(out,
            "  logits   %" PRIu64 " untouched, %" PRIu64 " bias only, %" PRIu64 " repetition only, %" PRIu64
            " counted, %" PRIu64 " banned\n",
            c->untouched_logits, c->biased_logits, c->repeated_logits, c->counted_logits, c->banned_logits);
    if (c->biased_logits || c->repeated_logits || c->counted_logits)
        fprintf(out, "           worst distance within the bounds: %.3g ulps\n", c->worst_ulps);
    else
        fputs("           no penalty touched any logit\n", out);
    if (c->rows_without_penalized)
        fprintf(out, "           penalized rows were not captured for %" PRIu64 " of %" PRIu64 " rows\n",
                c->rows_without_penalized, c->rows);
    if (c->half_step_bounds)
        fprintf(out,
                "           %" PRIu64 " of %" PRIu64
                " half-precision bounds are wide enough to hide one count\n",
                c->bounds_hiding_a_count, c->half_step_bounds);
}

static void put_kept_sets(FILE *out, const dc_coverage *c) {
    if (c->kept_sets)
        fprintf(out, "  kept     %" PRIu64 " set%s compared\n", c->kept_sets, plural(c->kept_sets));
}

static void put_picks(FILE *out, const dc_coverage *c, const dc_distribution *d) {
    if (c->greedy_picks && c->picks_changed)
        fprintf(out, "  picks    %" PRIu64 " greedy; the penalties changed %" PRIu64 "\n", c->greedy_picks,
                c->picks_changed);
    else if (c->greedy_picks)
        fprintf(out, "  picks    %" PRIu64 " greedy; the penalties changed none of them\n", c->greedy_picks);
    if (c->sampled_picks || d->tokens || d->too_short)
        fprintf(out,
                "  sampled  %" PRIu64 " picks; distribution p = %.2g over %" PRIu64 " tokens, %" PRIu64
                " drafts and %" PRIu64 " uniforms\n",
                c->sampled_picks, d->p_value, d->tokens, d->drafts, d->uniforms);
    put_kept_sets(out, c);
    if (c->logprobs)
        fprintf(out, "  logprobs %" PRIu64 " compared\n", c->logprobs);
    if (c->undecided)
        fprintf(out, "  undecided %" PRIu64 ", which rounding could have sent either way\n", c->undecided);
}

/* A kit has only the kernels that were asked for, and no decode around them. */
static void put_kit_coverage(FILE *out, const dc_coverage *c) {
    if (c->counted_logits)
        put_logits(out, c);
    put_rounds(out, c);
    put_kept_sets(out, c);
    if (c->greedy_picks || c->sampled_picks)
        fprintf(out,
                "  picks    %" PRIu64 " greedy, %" PRIu64 " sampled; %" PRIu64 " comparisons undecided\n",
                c->greedy_picks, c->sampled_picks, c->undecided);
}

static void put_headline(FILE *out, const dc_result *result) {
    const dc_coverage *c = &result->coverage;
    fputs(result->verdict == DC_PASS ? "PASS " : result->verdict == DC_FAIL ? "FAILED " : "ERROR ", out);
    if (result->name) {
        dc_put_text(out, DC_TERMINAL, result->name);
        fputs(": ", out);
    }
    if (result->verdict == DC_ERROR) {
        fprintf(out, "no verdict, after %" PRIu64 " row%s\n", c->rows, plural(c->rows));
        return;
    }
    if (result->verdict == DC_FAIL)
        fprintf(out, "%" PRIu64 " finding%s in ", result->total_findings, plural(result->total_findings));
    fprintf(out, "%" PRIu64 " row%s of %" PRIu64 " request%s, dialect %s", c->rows, plural(c->rows),
            c->requests, plural(c->requests), result->dialect_name);
    if (dc_gaps_shown(result))
        fprintf(out, ", with %zu gap%s", result->gap_count, plural(result->gap_count));
    fputc('\n', out);
}

void dc_report_gaps_text(FILE *out, const dc_result *result) {
    for (size_t i = 0; i < dc_gaps_shown(result); i++)
        fprintf(out, "  GAP      %s: %s\n", result->gaps[i].reason, result->gaps[i].message);
}

static void put_failure_summary(FILE *out, const dc_result *result) {
    const char *separator = "  checks   ";
    for (dc_check check = 0; check < DC_CHECK_COUNT; check++)
        if (result->findings_by_check[check]) {
            fprintf(out, "%s%s %" PRIu64, separator, dc_check_name(check), result->findings_by_check[check]);
            separator = ", ";
        }
    fputc('\n', out);
    for (size_t i = 0; i < result->passing_preset_count; i++)
        fprintf(out, "%s%s", i ? ", " : "  hint     the trace would pass with --dialect ",
                result->passing_presets[i]);
    if (result->passing_preset_count)
        fputc('\n', out);
    if (result->passing_division_ulps > 0)
        fprintf(out,
                "  hint     the trace would pass with \"division_ulps\": %g in its dialect, as for a GPU's "
                "approximate division\n",
                result->passing_division_ulps);
}

void dc_report_verdict_text(FILE *out, const dc_result *result) {
    dc_report_findings_text(out, result);
    put_headline(out, result);
    dc_report_gaps_text(out, result);
    if (result->kit_cases)
        fprintf(out, "  kit      %" PRIu64 " cases, seed %" PRId64 "\n", result->kit_cases, result->kit_seed);
    if (result->verdict == DC_FAIL) {
        put_failure_summary(out, result);
    } else if (result->verdict == DC_PASS && result->kit_cases) {
        put_kit_coverage(out, &result->coverage);
    } else if (result->verdict == DC_PASS) {
        put_rows(out, &result->coverage);
        put_logits(out, &result->coverage);
        put_picks(out, &result->coverage, &result->distribution);
    }
    if (result->settings_source) {
        fputs("  settings from: ", out);
        dc_put_text(out, DC_TERMINAL, result->settings_source);
        fputc('\n', out);
    }
    for (size_t i = 0; i < result->warning_count; i++) {
        fputs("warning: ", out);
        dc_put_text(out, DC_TERMINAL, result->warnings[i]);
        fputc('\n', out);
    }
}
