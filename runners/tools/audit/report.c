#include "runners/tools/audit/report.h"

#include <inttypes.h>
#include <string.h>

#include "reports/html.h"
#include "reports/junit.h"
#include "runners/tools/audit/notes.h"
#include "runners/tools/audit/reproduction.h"
#include "support/json.h"

static const char *const VERDICT_WORDS[] = {"PASS", "FAIL", "ERROR"};

/* DC_ERROR stands for "not shown". */
static dc_verdict state_of(const dc_audit *audit, dc_feature feature) {
    if (audit->features[feature].failed)
        return DC_FAIL;
    return dc_is_held(audit, feature) ? DC_PASS : DC_ERROR;
}

static const char *const STATE_WORDS[] = {"held", "failed", "not shown"};

/* Capture is the last feature, and no gap of an audit from outside. */
static dc_feature feature_count(const dc_audit *audit) {
    return audit->capturing ? DC_FEATURE_COUNT : DC_FEATURE_CAPTURE;
}

static size_t count_in_state(const dc_audit *audit, dc_verdict state) {
    size_t count = 0;
    for (dc_feature feature = 0; feature < feature_count(audit); feature++)
        count += state_of(audit, feature) == state;
    return count;
}

/* Endpoints that answer, and counts that add up, say nothing of a decoder. */
static bool held_a_decision(const dc_audit *audit) {
    bool held = dc_is_held(audit, DC_FEATURE_CAPTURE);
    for (dc_feature feature = 0; feature < DC_FEATURE_CHAT; feature++)
        held |= dc_is_held(audit, feature);
    return held;
}

dc_verdict dc_audit_verdict(const dc_audit *audit) {
    if (audit->fault_count)
        return DC_FAIL;
    return audit->broken || !held_a_decision(audit) ? DC_ERROR : DC_PASS;
}

const char *dc_audit_error(dc_audit *audit) {
    if (audit->broken)
        return audit->why.message;
    if (dc_audit_verdict(audit) != DC_ERROR)
        return NULL;
    return dc_audit_text(audit, "nothing could be shown%s%s", audit->stopped ? ": " : "",
                         audit->stopped ? audit->why.message : "");
}

size_t dc_audit_gap_count(const dc_audit *audit) {
    return count_in_state(audit, DC_ERROR) + audit->gap_count;
}

static const char *why_not_shown(dc_audit *audit, dc_feature feature) {
    const dc_feature_state *state = &audit->features[feature];
    const dc_profile *server = &audit->server;
    if (state->obstacle)
        return state->obstacle;
    if (dc_is_suspicious(&state->suspicion))
        return dc_audit_text(
            audit,
            "%" PRIu64 " of %" PRIu64
            " comparisons were off: too few to tell from drift, too many to pass; raise --requests",
            state->suspicion.events, state->suspicion.observations);
    if (audit->stopped)
        return audit->broken ? "the audit ended early" : audit->why.message;
    if (feature == DC_FEATURE_LOGPROBS && !server->completions.listed && !server->chat.listed)
        return "the server gives none whose tokens spell its text";
    return dc_audit_text(audit, "too little evidence: %zu of the %zu needed %s", state->evidence,
                         dc_feature_info_of(feature)->needed, dc_feature_info_of(feature)->evidence);
}

static const char *in_words(const char *reason) {
    static const dc_convention REASONS[] = {
        {"not-the-best", "a greedy pick was not the best token"},
        {"cut-by-top_p", "a pick lay outside the nucleus"},
        {"bias-ignored", "a bias of 100 did not force its token"},
        {"contradicted", "picks came out differently when they were asked for again"},
        {"too-flat", "unlikely tokens were drawn too often"},
        {"too-sharp", "the likeliest token was drawn too often"},
        {"seed-ignored", "one seed gave two tokens from equal rows"},
        {"identical-children", "the choices of one call were copies"},
        {"past-max-tokens", "a reply went past its limit"},
        {"past-stop-string", "a reply went past its stop string"},
        {"stream-differs", "a stream was not the same as the plain reply"},
        {"rows-apart", "one prompt gave rows further apart than drift"}};
    for (size_t i = 0; i < DC_COUNT(REASONS); i++)
        if (strcmp(REASONS[i].name, reason) == 0)
            return REASONS[i].value;
    return reason;
}

static const char *why(dc_audit *audit, dc_feature feature) {
    for (size_t i = 0; i < audit->fault_count; i++) {
        const dc_sign *sign = &audit->faults[i].sign;
        if (sign->feature == feature)
            return dc_audit_text(audit, "%s%s%s", in_words(sign->reason), sign->cause ? ", which fits " : "",
                                 sign->cause ? sign->cause : "");
    }
    if (dc_is_held(audit, feature))
        return dc_audit_text(audit, "%zu %s", audit->features[feature].evidence,
                             dc_feature_info_of(feature)->evidence);
    return why_not_shown(audit, feature);
}

static const char *summary_of(dc_audit *audit) {
    return dc_audit_text(audit,
                         "%zu held, %zu failed, %zu not shown; %zu requests, %zu tokens asked for, %" PRIu64
                         " rows, %.0f s, seed %" PRIu64,
                         count_in_state(audit, DC_PASS), count_in_state(audit, DC_FAIL),
                         count_in_state(audit, DC_ERROR), audit->http.requests, audit->http.tokens,
                         audit->rows, audit->seconds, audit->options.seed);
}

/* ---- Pages ---- */

static void put_markup(const dc_page *page, const char *html) {
    if (page->markup == DC_XML)
        fputs(html, page->out);
}

/* In HTML each state has its colour. */
static void put_html_features(const dc_page *page, dc_audit *audit) {
    fputs("<table class=\"features\"><tr><th>feature</th><th>result</th><th>why</th></tr>\n", page->out);
    for (dc_feature feature = 0; feature < feature_count(audit); feature++) {
        const dc_verdict state = state_of(audit, feature);
        fprintf(page->out, "<tr><td>%s</td><td class=\"%s\">%s</td><td>", dc_feature_info_of(feature)->name,
                dc_verdict_name(state), STATE_WORDS[state]);
        dc_put_text(page->out, DC_XML, why(audit, feature));
        fputs("</td></tr>\n", page->out);
    }
    fputs("</table>\n", page->out);
}

static void put_features(dc_page *page, dc_audit *audit) {
    dc_table table = DC_TABLE("feature", "result", "why");
    for (dc_feature feature = 0; feature < feature_count(audit); feature++) {
        dc_table_cell(&table, "%s", dc_feature_info_of(feature)->name);
        dc_table_cell(&table, "%s",
                      state_of(audit, feature) == DC_FAIL ? "FAILED" : STATE_WORDS[state_of(audit, feature)]);
        dc_table_cell(&table, "%s", why(audit, feature));
    }
    dc_page_table(page, &table);
}

static void put_notes(dc_page *page, const dc_audit *audit) {
    if (audit->convention_count) {
        put_markup(page, "<section>");
        dc_table table = DC_TABLE("convention", "this server");
        for (size_t i = 0; i < audit->convention_count; i++) {
            dc_table_cell(&table, "%s", audit->conventions[i].name);
            dc_table_cell(&table, "%s", audit->conventions[i].value);
        }
        dc_page_table(page, &table);
        put_markup(page, "</section>\n");
    }
    put_markup(page, audit->gap_count ? "<section>" : "");
    for (size_t i = 0; i < audit->gap_count; i++)
        dc_page_paragraph(page, "gap %s (%" PRIu64 "): %s", audit->gaps[i].reason, audit->gaps[i].count,
                          audit->gaps[i].message);
    put_markup(page, audit->gap_count ? "</section>\n" : "");
}

static void put_faults(dc_page *page, dc_audit *audit) {
    for (size_t i = 0; i < audit->fault_count; i++) {
        const dc_audit_fault *fault = &audit->faults[i];
        put_markup(page, "<section class=\"fault\">");
        dc_page_heading(page, "%s: %s", dc_feature_info_of(fault->sign.feature)->name, fault->sign.reason);
        dc_describe_fault(page, fault);
        if (page->markup == DC_XML)
            dc_list_exchanges(page, audit, fault);
        if (fault->script && fault->report)
            dc_page_paragraph(page, "See it with `sh %s`, and report it with %s", fault->script,
                              fault->report);
        put_markup(page, "</section>\n");
    }
}

static void put_html(dc_page *page, dc_audit *audit) {
    const dc_verdict verdict = dc_audit_verdict(audit);
    dc_html_start(page->out, VERDICT_WORDS[verdict],
                  ".features td{border-top:1px solid var(--line)}.features "
                  "td:nth-child(2){color:var(--tone);font-weight:650;white-space:nowrap}"
                  ".features "
                  "td:nth-child(3){white-space:normal;width:100%}td{vertical-align:top}.fault{border-left:"
                  "6px solid var(--red)}.fault pre+p{margin-top:8px}\n");
    fprintf(page->out, "<header class=\"%s\"><h1><b>%s</b>", dc_verdict_name(verdict),
            VERDICT_WORDS[verdict]);
    dc_put_text(page->out, DC_XML, audit->subject);
    fputs("</h1>\n", page->out);
    dc_page_paragraph(page, "%s", summary_of(audit));
    if (dc_audit_error(audit))
        dc_page_paragraph(page, "%s", dc_audit_error(audit));
    fputs("</header>\n<section>", page->out);
    put_html_features(page, audit);
    fputs("</section>\n", page->out);
    put_faults(page, audit);
    put_notes(page, audit);
    fputs("<footer>decodecheck " DC_VERSION " audit</footer>\n</body>\n</html>\n", page->out);
}

void dc_report_audit(dc_page *page, dc_audit *audit) {
    if (page->markup == DC_XML) {
        put_html(page, audit);
        return;
    }
    if (!audit->latest && dc_audit_verdict(audit) == DC_ERROR) /* the error's message says it all */
        return;
    put_features(page, audit);
    put_notes(page, audit);
    put_faults(page, audit);
    dc_page_paragraph(page, "%s %s: %s", VERDICT_WORDS[dc_audit_verdict(audit)], audit->subject,
                      summary_of(audit));
}

/* ---- For programs ---- */

static void add_finding(cJSON *list, const dc_audit_fault *fault) {
    cJSON *json = dc_json_object(list, NULL);
    dc_json_text(json, "check", fault->sign.check);
    dc_json_text(json, "reason", fault->sign.reason);
    dc_json_text(json, "feature", dc_feature_info_of(fault->sign.feature)->name);
    cJSON *causes = dc_json_array(json, "causes");
    if (fault->sign.cause)
        dc_json_text(causes, NULL, fault->sign.cause);
    dc_json_text(json, "message", fault->sign.message);
    cJSON *requests = dc_json_array(json, "requests");
    for (size_t i = 0; fault->reduced && i < fault->reduced->count; i++)
        dc_json_add(requests, NULL, cJSON_Parse(fault->reduced->asks[i].body));
    if (fault->sign.probe)
        dc_json_add(json, "probe", cJSON_Parse(fault->sign.probe->body));
    dc_json_text(json, "script", fault->script);
    dc_json_text(json, "report", fault->report);
}

static cJSON *add_gap(cJSON *list, dc_gap gap) {
    cJSON *json = dc_json_object(list, NULL);
    dc_json_text(json, "reason", gap.reason);
    dc_json_int(json, "count", (int64_t)gap.count);
    dc_json_text(json, "message", gap.message);
    return json;
}

static void add_features(cJSON *root, dc_audit *audit) {
    cJSON *gaps = dc_json_array(root, "gaps"), *features = dc_json_array(root, "features");
    for (dc_feature feature = 0; feature < feature_count(audit); feature++) {
        const char *name = dc_feature_info_of(feature)->name;
        cJSON *json = dc_json_object(features, NULL);
        dc_json_text(json, "name", name);
        dc_json_text(json, "result", STATE_WORDS[state_of(audit, feature)]);
        dc_json_text(json, "why", why(audit, feature));
        if (state_of(audit, feature) == DC_ERROR)
            dc_json_text(add_gap(gaps, (dc_gap){"not-shown", 1,
                                                dc_audit_text(audit, "%s: %s", name, why(audit, feature))}),
                         "feature", name);
    }
    for (size_t i = 0; i < audit->gap_count; i++)
        add_gap(gaps, audit->gaps[i]);
}

cJSON *dc_report_audit_json(dc_audit *audit) {
    cJSON *root = cJSON_CreateObject();
    dc_json_int(root, "schema_version", 1);
    dc_json_text(root, "verdict", dc_verdict_name(dc_audit_verdict(audit)));
    dc_json_int(root, "rows", (int64_t)audit->rows);
    cJSON *findings = dc_json_array(root, "findings");
    for (size_t i = 0; i < audit->fault_count; i++)
        add_finding(findings, &audit->faults[i]);
    add_features(root, audit);
    cJSON *conventions = dc_json_object(root, "conventions");
    for (size_t i = 0; i < audit->convention_count; i++)
        dc_json_text(conventions, audit->conventions[i].name, audit->conventions[i].value);
    if (dc_audit_error(audit))
        dc_json_text(root, "error", dc_audit_error(audit));
    dc_json_text(root, "server", audit->subject);
    dc_json_text(root, "model", audit->server.model);
    dc_json_bool(root, "captured", audit->capturing);
    dc_json_int(root, "seed", (int64_t)audit->options.seed);
    dc_json_int(root, "requests", (int64_t)audit->http.requests);
    dc_json_int(root, "tokens", (int64_t)audit->http.tokens);
    dc_json_double(root, "seconds", audit->seconds);
    return root;
}

/* A feature that is not shown is a gap of the last case, and so is skipped. */
void dc_report_audit_junit(FILE *out, dc_audit *audit) {
    dc_junit_case cases[DC_FEATURE_COUNT + 1];
    dc_gap gaps[DC_FEATURE_COUNT + DC_MOST_NOTES];
    size_t count = 0, gap_count = audit->gap_count;
    memcpy(gaps, audit->gaps, sizeof audit->gaps);
    for (dc_feature feature = 0; feature < feature_count(audit); feature++) {
        dc_junit_case test = {.name = dc_feature_info_of(feature)->name,
                              .verdict = state_of(audit, feature),
                              .summary = why(audit, feature)};
        for (size_t i = 0; i < audit->fault_count; i++)
            test.detail =
                audit->faults[i].sign.feature == feature ? audit->faults[i].sign.message : test.detail;
        if (test.verdict == DC_ERROR)
            gaps[gap_count++] = (dc_gap){test.name, 1, test.summary};
        else
            cases[count++] = test;
    }
    const char *error = dc_audit_error(audit);
    cases[count++] = (dc_junit_case){.name = "the audit",
                                     .verdict = error ? DC_ERROR : DC_PASS,
                                     .summary = error ? error : summary_of(audit),
                                     .seconds = audit->seconds,
                                     .gaps = gaps,
                                     .gap_count = gap_count};
    dc_report_junit(out, "decodecheck audit", cases, count);
}
