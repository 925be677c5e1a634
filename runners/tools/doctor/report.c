#include "runners/tools/doctor/report.h"

#include "reports/escape.h"
#include "support/json.h"

void dc_report_doctor_text(FILE *out, const dc_examination *examination) {
    static const char *const labels[] = {"ok", "warn", "absent", "FAIL"};
    bool any_absent = false;
    for (size_t i = 0; i < examination->count; i++) {
        const dc_observation *seen = &examination->observations[i];
        fprintf(out, "%-7s %-13s %s: ", labels[seen->health], seen->part, seen->subject);
        dc_put_text(out, DC_TERMINAL, seen->detail);
        if (seen->remedy) {
            fprintf(out, "\n%22sto do: ", "");
            dc_put_text(out, DC_TERMINAL, seen->remedy);
        }
        fputc('\n', out);
        any_absent |= seen->health == DC_ABSENT;
    }
    if (examination->broken)
        fprintf(out, "\nFAIL: %zu thing%s to mend\n", examination->broken,
                examination->broken == 1 ? "" : "s");
    else if (any_absent)
        fputs("\nSome parts are absent. Name those that you mean to use, as in `decodecheck doctor run "
              "mutate`,\n"
              "to make that a failure.\n",
              out);
    else
        fputs("\nPASS: ready\n", out);
}

bool dc_report_doctor_json(FILE *out, const dc_examination *examination) {
    static const char *const statuses[] = {"ok", "warn", "absent", "fail"};
    cJSON *root = cJSON_CreateObject();
    dc_json_int(root, "schema_version", 1);
    dc_json_text(root, "verdict", examination->broken ? "fail" : "pass");
    cJSON *checks = dc_json_array(root, "checks");
    for (size_t i = 0; i < examination->count; i++) {
        const dc_observation *seen = &examination->observations[i];
        cJSON *check = dc_json_object(checks, NULL);
        dc_json_text(check, "part", seen->part);
        dc_json_text(check, "subject", seen->subject);
        dc_json_text(check, "status", statuses[seen->health]);
        dc_json_text(check, "detail", seen->detail);
        dc_json_text(check, "remedy", seen->remedy);
    }
    return dc_json_print(out, root);
}
