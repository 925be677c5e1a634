#include "reports/fit.h"

#include <inttypes.h>

#include "fixtures/json/event_json.h"
#include "support/json.h"

/* Adds the field's values that fit, as a dialect object spells them. A list of one form becomes that form. */
static void add_values(cJSON *list, const dc_field_fit *field) {
    for (size_t i = 0; i < field->count; i++) {
        if (!field->values[i].fits)
            continue;
        cJSON *dialect = dc_dialect_fields_to_json(&field->values[i].dialect);
        const cJSON *value = cJSON_GetObjectItemCaseSensitive(dialect, field->name);
        dc_json_add(list, NULL, cJSON_Duplicate(cJSON_GetArraySize(value) == 1 ? value->child : value, true));
        cJSON_Delete(dialect);
    }
}

static cJSON *json_of(const dc_fit *fit) {
    cJSON *root = cJSON_CreateObject();
    dc_json_int(root, "schema_version", 1);
    dc_json_bool(root, "fits", fit->proposal.fits);
    dc_json_int(root, "rows", (int64_t)fit->rows);
    cJSON *presets = dc_json_array(root, "presets"), *fields = dc_json_object(root, "fields");
    for (size_t i = 0; i < fit->preset_count; i++)
        if (fit->presets[i].fits)
            dc_json_text(presets, NULL, dc_dialect_preset_name(i));
    for (size_t i = 0; i < fit->field_count; i++)
        add_values(dc_json_array(fields, fit->fields[i].name), &fit->fields[i]);
    if (fit->proposal.fits) {
        dc_json_add(root, "dialect", dc_dialect_to_json(&fit->proposal.dialect));
        dc_json_double(root, "worst_ulps", fit->proposal.worst_ulps);
    }
    cJSON *failed = dc_json_array(root, "failed_checks");
    for (dc_check check = 0; check < DC_CHECK_COUNT; check++)
        if (fit->failed_anyway >> check & 1)
            dc_json_text(failed, NULL, dc_check_name(check));
    return root;
}

bool dc_report_fit_json(FILE *out, const dc_fit *fit) {
    return dc_json_print(out, json_of(fit));
}

/* Words and truth values; a list within the list is a sampler order. */
static void put_list(FILE *out, const cJSON *list) {
    for (const cJSON *item = list->child; item; item = item->next) {
        fputs(item == list->child ? "" : cJSON_IsArray(item) ? "\n                    " : ", ", out);
        for (const cJSON *stage = item->child; stage; stage = stage->next)
            fprintf(out, "%s%s", stage->valuestring, stage->next ? " > " : "");
        if (!cJSON_IsArray(item))
            fputs(cJSON_IsString(item) ? item->valuestring : cJSON_IsTrue(item) ? "true" : "false", out);
    }
    fputc('\n', out);
}

static void put_fields(FILE *out, const dc_fit *fit, const cJSON *fields) {
    fputs("\nValues that fit each field:\n", out);
    const cJSON *values = fields->child;
    for (size_t i = 0; i < fit->field_count && values; i++, values = values->next) {
        fprintf(out, "  %-17s ", values->string);
        if ((size_t)cJSON_GetArraySize(values) == fit->fields[i].count)
            fputs("(this trace does not tell)\n", out);
        else if (!values->child)
            fputs("no single one, only several together\n", out);
        else
            put_list(out, values);
    }
}

bool dc_report_fit_text(FILE *out, const dc_fit *fit) {
    cJSON *root = json_of(fit);
    const cJSON *presets = cJSON_GetObjectItem(root, "presets"),
                *fields = cJSON_GetObjectItem(root, "fields");
    const cJSON *failed = cJSON_GetObjectItem(root, "failed_checks");
    bool ok = presets && fields && failed;
    if (ok) {
        fprintf(out, "Presets that fit all %" PRIu64 " rows: %s", fit->rows, presets->child ? "" : "none");
        put_list(out, presets);
    }
    if (ok && fit->proposal.fits) {
        put_fields(out, fit, fields);
        fprintf(out, "\nA dialect that fits, with a worst distance of %.3g ulps:\n",
                fit->proposal.worst_ulps);
        ok = dc_json_print(out, cJSON_DetachItemFromObject(root, "dialect"));
        fputs("A fit shows what the engine does, not that it means to: a mistake can fit too.\n", out);
    } else if (ok) {
        fputs(
            "No combination of fields fits either. `decodecheck check` with the nearest preset shows why.\n",
            out);
    }
    if (ok && failed->child) {
        fputs("These checks fail whatever the dialect: ", out);
        put_list(out, failed);
    }
    cJSON_Delete(root);
    return ok;
}
