#include "reports/seam.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "reports/table.h"
#include "support/json.h"

/* The fewest digits that read back as the same f32; as `code`, a float literal. */
static void put_floats(FILE *out, const float *values, int count, bool code) {
    for (int i = 0; i < count; i++) {
        char text[32];
        int digits = 1;
        do
            snprintf(text, sizeof text, "%.*g", digits++, values[i]);
        while (strtof(text, NULL) != values[i] && digits <= 9);
        fprintf(out, "%s%s%s", i ? ", " : "", text, code && strpbrk(text, ".e") ? "f" : "");
    }
}

static void put_rows(FILE *out, const char *label, const float *values, int rows, int width) {
    fprintf(out, "  %-9s", label);
    for (int row = 0; row < rows; row++) {
        fputs(" [", out);
        put_floats(out, values + row * width, width, false);
        fputc(']', out);
    }
    fputc('\n', out);
}

static void put_drafts(FILE *out, const dc_small_round *round) {
    for (int i = 0; i < round->k; i++)
        fprintf(out, "%s%d", i ? ", " : "", (int)round->drafts[i]);
}

static int tokens_in(const dc_answer *answer, int k) {
    return answer->count <= k ? answer->count : k + 1;
}

static void put_answer(FILE *out, const char *label, const dc_answer *answer, int k) {
    fprintf(out, "  %-9s [", label);
    for (int i = 0; i < tokens_in(answer, k); i++)
        fprintf(out, "%s%d", i ? ", " : "", answer->tokens[i]);
    fputc(']', out);
    if (answer->count < 0 || answer->count > k + 1)
        fprintf(out, ", and it returned %d", answer->count);
    fputs(answer->overran ? ", and it wrote past tokens[k]\n" : "\n", out);
}

void dc_report_witness(FILE *out, const dc_witness *witness, const char *want_label, const char *got_label) {
    const dc_small_round *round = &witness->round;
    fprintf(out, "  %-9s [", "drafts");
    put_drafts(out, round);
    fputs("]\n", out);
    put_rows(out, "q", round->q, round->k, round->vocab);
    put_rows(out, "p", round->p, round->k + 1, round->vocab);
    put_rows(out, "u_accept", round->u_accept, 1, round->k);
    fprintf(out, "  %-9s ", "u_sample");
    put_floats(out, &round->u_sample, 1, false);
    fputc('\n', out);
    if (want_label)
        put_answer(out, want_label, &witness->want, round->k);
    if (*witness->failure)
        fprintf(out, "  %-9s no answer: it %s\n", got_label, witness->failure);
    else
        put_answer(out, got_label, &witness->got, round->k);
}

static void put_array(FILE *out, const char *name, const float *values, int count) {
    fprintf(out, "    const float %s[] = {", name);
    put_floats(out, values, count, true);
    fputs("};\n", out);
}

void dc_report_witness_arm(FILE *out, const dc_witness *witness, dc_framework framework, const char *name) {
    const dc_small_round *round = &witness->round;
    if (framework == DC_FRAMEWORK_OTHER)
        fputs("{\n", out);
    else
        fprintf(out, "%s(seam, %s) {\n", framework == DC_FRAMEWORK_CRITERION ? "Test" : "TEST", name);
    fputs("    const int32_t drafts[] = {", out);
    put_drafts(out, round);
    fputs("};\n", out);
    put_array(out, "q", round->q, round->k * round->vocab);
    put_array(out, "p", round->p, (round->k + 1) * round->vocab);
    put_array(out, "u_accept", round->u_accept, round->k);
    /* One id more than it may write, to see whether it does. */
    fprintf(out, "    int32_t tokens[%d] = {", round->k + 2);
    for (int i = 0; i < round->k + 2; i++)
        fputs(i ? ", -1" : "-1", out);
    fprintf(out, "};\n    const int count = dc_shim_decide(%d, %d, drafts, q, p, u_accept, ", round->vocab,
            round->k);
    put_floats(out, &round->u_sample, 1, true);
    fprintf(out, ", tokens);\n    const int passed = count == %d", witness->want.count);
    for (int i = 0; i < tokens_in(&witness->want, round->k); i++)
        fprintf(out, " && tokens[%d] == %d", i, witness->want.tokens[i]);
    if (witness->got.overran)
        fprintf(out, " && tokens[%d] == -1", round->k + 1);
    fputs(";\n", out);
    if (framework == DC_FRAMEWORK_OTHER)
        fprintf(out, "    printf(\"%%s %s\\n\", passed ? \"ok\" : \"FAIL\");\n    fflush(stdout);\n", name);
    else
        fprintf(out, "    %s(passed);\n", framework == DC_FRAMEWORK_CRITERION ? "cr_expect" : "EXPECT_TRUE");
    fputs("}\n", out);
}

static void put_python_rows(FILE *out, const char *name, const float *values, int rows, int width) {
    fprintf(out, "    %s = np.float32([[", name);
    for (int row = 0; row < rows; row++) {
        fputs(row ? ", [" : "[", out);
        put_floats(out, values + row * width, width, false);
        fputc(']', out);
    }
    fputs("]])\n", out);
}

static void put_wanted(FILE *out, const dc_witness *witness, int length) {
    for (int i = 0; i < length; i++)
        fprintf(out, "%s%d", i ? ", " : "", i < witness->want.count ? witness->want.tokens[i] : -1);
}

static void put_python_arm(FILE *out, const dc_witness *witness, const char *name) {
    const dc_small_round *round = &witness->round;
    fprintf(out, "def test_%s():\n    drafts = np.int64([[", name);
    put_drafts(out, round);
    fputs("]])\n", out);
    put_python_rows(out, "q", round->q, round->k, round->vocab);
    put_python_rows(out, "p", round->p, round->k + 1, round->vocab);
    fputs("    tokens = accept(drafts, q, p, np.float32([[", out);
    put_floats(out, round->u_accept, round->k, false);
    fputs("]]), np.float32([", out);
    put_floats(out, &round->u_sample, 1, false);
    fputs("]))\n    assert tokens.tolist() == [[", out);
    put_wanted(out, witness, round->k + 1);
    fputs("]]\n", out);
}

static void put_rust_floats(FILE *out, const char *name, const float *values, int count) {
    fprintf(out, "    let %s = [", name);
    for (int i = 0; i < count; i++) {
        fputs(i ? ", " : "", out);
        put_floats(out, values + i, 1, false);
        fputs("f32", out);
    }
    fputs("];\n", out);
}

static void put_rust_arm(FILE *out, const dc_witness *witness, const char *name) {
    const dc_small_round *round = &witness->round;
    fprintf(out, "#[test]\nfn %s() {\n    let drafts: [i32; %d] = [", name, round->k);
    put_drafts(out, round);
    fputs("];\n", out);
    put_rust_floats(out, "q", round->q, round->k * round->vocab);
    put_rust_floats(out, "p", round->p, (round->k + 1) * round->vocab);
    put_rust_floats(out, "u_accept", round->u_accept, round->k);
    put_rust_floats(out, "u_sample", &round->u_sample, 1);
    fprintf(out,
            "    let mut tokens = [-1i32; %d];\n    let count = unsafe {\n        dc_shim_decide(%d, %d, "
            "drafts.as_ptr(), "
            "q.as_ptr(), p.as_ptr(), u_accept.as_ptr(), u_sample[0], tokens.as_mut_ptr())\n    };\n"
            "    assert_eq!(tokens[..count as usize], [",
            round->k + 1, round->vocab, round->k);
    put_wanted(out, witness, tokens_in(&witness->want, round->k));
    fputs("]);\n}\n", out);
}

bool dc_report_witness_arm_for(FILE *out, const dc_witness *witness, const char *path, const char *name) {
    const char *extension = strrchr(path, '.') ? strrchr(path, '.') : "";
    const bool python = strcmp(extension, ".py") == 0, rust = strcmp(extension, ".rs") == 0;
    if (python)
        put_python_arm(out, witness, name);
    if (rust)
        put_rust_arm(out, witness, name);
    return python || rust;
}

/* A fault on ordinary rounds shows on every boundary too, and a boundary's where several meet: those add
 * nothing. A round that ended the process is always shown. */
static bool is_worth_showing(const dc_seam_result *result, dc_seam_part part) {
    const struct dc_seam_part_result *own = &result->parts[part];
    if (!own->wrong || *own->smallest.failure)
        return own->wrong != 0;
    const dc_seam_part telling = part < DC_PART_NEAR_EDGE ? DC_PART_TIE : part;
    for (dc_seam_part other = 0; other < DC_PART_COUNT; other++) {
        const struct dc_seam_part_result *theirs = &result->parts[other];
        const bool outranks = part < DC_PART_TIE
                                  ? other < DC_PART_TIE && theirs->smallest.number < own->smallest.number
                                  : other < telling;
        if (theirs->wrong && !*theirs->smallest.failure && outranks)
            return false;
    }
    return true;
}

static void put_tally_fault(FILE *out, const dc_tally_fault *fault) {
    const dc_small_round *round = &fault->round;
    fprintf(out, "FAIL distribution: token %d of the round does not follow row %d of p\n", fault->position,
            fault->position);
    put_rows(out, "q", round->q, round->k, round->vocab);
    put_rows(out, "p", round->p, round->k + 1, round->vocab);
    for (int i = 0; fault->after_prefix && i < fault->position; i++)
        fprintf(out, "%s%d%s", i ? ", " : "  behind    [", fault->prefix[i],
                i + 1 == fault->position ? "]\n" : "");
    fprintf(out, "  %-9s [", "emitted");
    for (int id = 0; id < round->vocab; id++)
        fprintf(out, "%s%" PRId64, id ? ", " : "", fault->counts[id]);
    fprintf(out, "] in %" PRId64 " equally likely cases\n\n", fault->total);
}

static void put_failure(FILE *out, const dc_seam_result *result, dc_seam_part part, const char *output,
                        bool with_arm) {
    const dc_witness *witness = &result->parts[part].smallest;
    const bool any = result->rule == DC_SEAM_ANY;
    fprintf(out, "FAIL %s. The smallest failing round has k = %d and %d tokens:\n", dc_seam_part_name(part),
            witness->round.k, witness->round.vocab);
    dc_report_witness(out, witness, any ? NULL : "want", "got");
    if (any && !*witness->failure)
        fprintf(out, "  %-9s %s\n", "but", dc_answer_flaw(&witness->round, &witness->got));
    dc_put_lines(out, DC_TERMINAL, "  | ", *witness->failure ? output : "");
    fputc('\n', out);
    if (with_arm && !any) {
        put_python_arm(out, witness, "smallest_failing_round");
        fputc('\n', out);
    }
}

bool dc_report_seam_text(FILE *out, const dc_seam_result *result, const char *output, bool in_python) {
    const bool any = result->rule == DC_SEAM_ANY;
    dc_table table = {.columns = 3};
    dc_table_cell(&table, any ? "held to p alone" : "compared with the rule");
    dc_table_cell(&table, "rounds");
    dc_table_cell(&table, "wrong");
    size_t rounds = 0;
    for (dc_seam_part part = 0; part < DC_PART_COUNT; part++) {
        const struct dc_seam_part_result *own = &result->parts[part];
        if (is_worth_showing(result, part)) {
            put_failure(out, result, part, output, in_python);
            in_python = false;
        }
        rounds += own->rounds;
        dc_table_cell(&table, "%s", dc_seam_part_name(part));
        dc_table_cell(&table, "%zu", own->rounds);
        dc_table_cell(&table, "%zu", own->wrong);
    }
    if (result->wrong_tables)
        put_tally_fault(out, &result->tally);
    const bool ok = dc_table_print(out, DC_TERMINAL, &table);
    fprintf(out, "\nThe emitted distribution equals p exactly for %zu of %zu choices of p and q.\n",
            result->tables - result->wrong_tables, result->tables);
    if (result->unanswered > 1)
        fprintf(out, "%zu later rounds were not tried.\n", result->unanswered - 1);
    if (dc_seam_passed(result))
        fprintf(out, "PASS: all %zu rounds follow %s\n", rounds, any ? "p" : "the rule");
    else if (any)
        fprintf(out, "FAIL: the function is not lossless%s\n",
                result->wrong ? "" : ", or has a threshold that is no multiple of 1/12");
    else if (!result->wrong_tables && !result->unanswered)
        fprintf(out,
                "FAIL: %zu of %zu rounds break the rule. If it means to follow another, use --rule any\n",
                result->wrong, rounds);
    else
        fprintf(out, "FAIL: %zu of %zu rounds break the rule\n", result->wrong, rounds);
    return ok;
}

static void add_floats(cJSON *parent, const char *key, const float *values, int count) {
    cJSON *list = dc_json_array(parent, key);
    for (int i = 0; i < count; i++)
        dc_json_float(list, NULL, values[i]);
}

static void add_rows(cJSON *parent, const dc_small_round *round) {
    cJSON *q = dc_json_array(parent, "q"), *p = dc_json_array(parent, "p");
    for (int row = 0; row <= round->k; row++) {
        if (row < round->k)
            add_floats(q, NULL, round->q + row * round->vocab, round->vocab);
        add_floats(p, NULL, round->p + row * round->vocab, round->vocab);
    }
}

static void add_answer(cJSON *parent, const char *key, const dc_answer *answer, int k) {
    cJSON *object = dc_json_object(parent, key), *tokens = dc_json_array(object, "tokens");
    for (int i = 0; i < tokens_in(answer, k); i++)
        dc_json_int(tokens, NULL, answer->tokens[i]);
    dc_json_int(object, "returned", answer->count);
    dc_json_bool(object, "overran", answer->overran);
}

static void add_witness(cJSON *object, const dc_witness *witness, dc_seam_rule rule) {
    const dc_small_round *round = &witness->round;
    cJSON *drafts = dc_json_array(object, "drafts");
    for (int i = 0; i < round->k; i++)
        dc_json_int(drafts, NULL, round->drafts[i]);
    add_rows(object, round);
    add_floats(object, "u_accept", round->u_accept, round->k);
    dc_json_float(object, "u_sample", round->u_sample);
    if (rule == DC_SEAM_ANY)
        dc_json_text(object, "flaw", dc_answer_flaw(round, &witness->got));
    else
        add_answer(object, "want", &witness->want, round->k);
    if (*witness->failure)
        dc_json_text(object, "failure", witness->failure);
    else
        add_answer(object, "got", &witness->got, round->k);
}

cJSON *dc_report_seam_json(const dc_seam_result *result) {
    static const char *const KEYS[DC_PART_COUNT] = {"grid",          "sampled",   "tie",
                                                    "zero-u-zero-p", "zero-q",    "empty-residual",
                                                    "draw-step",     "near-edge", "several"};
    cJSON *root = cJSON_CreateObject();
    dc_json_int(root, "schema_version", 1);
    dc_json_text(root, "verdict", dc_seam_passed(result) ? "pass" : "fail");
    dc_json_text(root, "rule", result->rule == DC_SEAM_ANY ? "any" : "ratio");
    dc_json_int(root, "unanswered", (int64_t)result->unanswered);
    cJSON *parts = dc_json_object(root, "parts");
    for (dc_seam_part part = 0; part < DC_PART_COUNT; part++) {
        cJSON *object = dc_json_object(parts, KEYS[part]);
        dc_json_int(object, "rounds", (int64_t)result->parts[part].rounds);
        dc_json_int(object, "wrong", (int64_t)result->parts[part].wrong);
        if (result->parts[part].wrong)
            add_witness(dc_json_object(object, "smallest"), &result->parts[part].smallest, result->rule);
    }
    cJSON *tally = dc_json_object(root, "distribution");
    dc_json_int(tally, "tables", (int64_t)result->tables);
    dc_json_int(tally, "wrong", (int64_t)result->wrong_tables);
    if (result->wrong_tables) {
        cJSON *smallest = dc_json_object(tally, "smallest"), *counts = dc_json_array(smallest, "counts");
        for (int id = 0; id < result->tally.round.vocab; id++)
            dc_json_int(counts, NULL, result->tally.counts[id]);
        dc_json_int(smallest, "total", result->tally.total);
        dc_json_int(smallest, "position", result->tally.position);
        add_rows(smallest, &result->tally.round);
    }
    return root;
}
