#include "runners/subjects/engine/selftest_report.h"

#include <inttypes.h>

#include "reports/table.h"
#include "support/json.h"

static void add_outcome(dc_table *table, const dc_fault_outcome *outcome) {
    dc_table_cell(table, "%s", outcome->fault->name);
    dc_table_cell(table, "%s", outcome->caught_by ? outcome->caught_by : "-");
    dc_table_cell(table, "%" PRIu64, outcome->rows);
    if (outcome->problem)
        dc_table_cell(table, "FAIL: %s", outcome->problem);
    else if (outcome->fault->kind == DC_FAULT_FORWARD)
        dc_table_cell(table, "ok, classed as %s; check alone passes it", outcome->named);
    else
        dc_table_cell(table, "%s", outcome->named ? "ok, cause named" : "ok");
}

static void print_reach(FILE *out, const dc_selftest *selftest) {
    enum { NAMES_A_LINE = 5 };
    fputs("\nClean runs in which each stage made a difference:", out);
    for (dc_engine_feature feature = 0; feature < DC_FEATURE_COUNT; feature++)
        fprintf(out, "%s%s%s %zu", feature ? "," : "", feature % NAMES_A_LINE ? " " : "\n  ",
                dc_feature_name(feature), selftest->runs_reaching[feature]);
    fputc('\n', out);
    if (dc_selftest_left_a_feature_out(selftest))
        fputs("NOT REACHED: the clean runs show nothing about a stage with 0.\n", out);
}

bool dc_report_selftest_text(FILE *out, const dc_selftest *selftest) {
    static const char *const header[] = {"fault", "caught by", "after rows", "result"};
    dc_table table = {.columns = DC_COUNT(header)};
    for (size_t i = 0; i < DC_COUNT(header); i++)
        dc_table_cell(&table, "%s", header[i]);
    for (size_t i = 0; i < selftest->outcome_count; i++)
        add_outcome(&table, &selftest->outcomes[i]);
    fprintf(out, "seed %" PRIu64 "\n\n", selftest->seed);
    if (!dc_table_print(out, DC_TERMINAL, &table))
        return false;
    print_reach(out, selftest);

    for (size_t i = 0; i < selftest->alarm_count; i++) {
        fprintf(out, "\nFALSE ALARM; `decodecheck run` repeats it from this fixture:\n  %s\n",
                selftest->alarms[i].fixture);
        dc_put_lines(out, DC_TERMINAL, "  ", selftest->alarms[i].what);
    }
    fprintf(out,
            "\n%s: %zu of %zu faults caught; %zu false alarms in %zu clean runs (%zu greedy, %zu sampled, "
            "%" PRIu64 " rows)\n",
            dc_selftest_passed(selftest) ? "PASS" : "FAIL", selftest->outcome_count - selftest->missed,
            selftest->outcome_count, selftest->alarm_count, selftest->greedy_runs + selftest->sampled_runs,
            selftest->greedy_runs, selftest->sampled_runs, selftest->clean_rows);
    return true;
}

bool dc_report_selftest_json(FILE *out, const dc_selftest *selftest) {
    cJSON *root = cJSON_CreateObject();
    dc_json_int(root, "schema_version", 1);
    dc_json_text(root, "verdict", dc_selftest_passed(selftest) ? "pass" : "fail");
    dc_json_int(root, "seed", (int64_t)selftest->seed);
    cJSON *faults = dc_json_array(root, "faults");
    for (size_t i = 0; i < selftest->outcome_count; i++) {
        const dc_fault_outcome *outcome = &selftest->outcomes[i];
        cJSON *fault = dc_json_object(faults, NULL);
        dc_json_text(fault, "name", outcome->fault->name);
        dc_json_text(fault, "caught_by", outcome->caught_by);
        dc_json_int(fault, "rows", (int64_t)outcome->rows);
        dc_json_text(fault, "named", outcome->named);
        dc_json_text(fault, "problem", outcome->problem);
    }
    cJSON *clean = dc_json_object(root, "clean");
    dc_json_int(clean, "greedy_runs", (int64_t)selftest->greedy_runs);
    dc_json_int(clean, "sampled_runs", (int64_t)selftest->sampled_runs);
    dc_json_int(clean, "rows", (int64_t)selftest->clean_rows);
    cJSON *reached = dc_json_object(clean, "runs_reaching");
    for (dc_engine_feature feature = 0; feature < DC_FEATURE_COUNT; feature++)
        dc_json_int(reached, dc_feature_name(feature), (int64_t)selftest->runs_reaching[feature]);
    cJSON *alarms = dc_json_array(clean, "false_alarms");
    for (size_t i = 0; i < selftest->alarm_count; i++) {
        cJSON *alarm = dc_json_object(alarms, NULL);
        dc_json_add(alarm, "fixture", cJSON_CreateRaw(selftest->alarms[i].fixture));
        dc_json_text(alarm, "message", selftest->alarms[i].what);
    }
    return dc_json_print(out, root);
}
