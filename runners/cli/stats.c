#include "reports/stats.h"

#include "runners/cli/report.h"

static bool read_inputs(const dc_args *args, dc_stats *stats, dc_baselines *baselines, dc_error *error) {
    if (args->operand_count == 0)
        return dc_fail(error, "stats needs a trace (see `decodecheck stats --help`)");
    if (!dc_arg_double(args, "plain-ms", 1e-6, 1e9, &stats->options.plain_ms, error))
        return false;
    const char *path = dc_arg(args, "plain", NULL);
    if (path && dc_flag(args, "plain-ms"))
        return dc_fail(error, "--plain and --plain-ms both give the cost of a plain step; choose one");
    if (path && !dc_stats_read_plain(stats, path, error))
        return false;
    for (size_t i = 0; (path = dc_arg_at(args, "baseline", i)); i++)
        if (!dc_baselines_read(baselines, path, error))
            return false;
    for (size_t i = 0; i < args->operand_count; i++)
        if (!dc_stats_read(stats, args->operands[i], error))
            return false;
    return dc_stats_end(stats, error);
}

static void warn_of_unknown_groups(const dc_stats *stats, const dc_baselines *baselines) {
    for (size_t i = 0; i < baselines->count; i++) {
        const dc_baseline *baseline = &baselines->items[i];
        if (baseline->group && !dc_map_find(&stats->groups, baseline->group))
            dc_complain("warning: baseline \"%s\" is for the group \"%s\", %s", baseline->name,
                        baseline->group, stats->options.by ? "which no request is in" : "which needs --by");
    }
}

static int report(const dc_args *args, const dc_stats *stats, const dc_baselines *baselines) {
    warn_of_unknown_groups(stats, baselines);
    if (dc_wants_json(args))
        return dc_end_json(dc_report_stats_json(stats, baselines), DC_EXIT_OK);
    dc_page page = dc_report_page(args);
    dc_report_stats(&page, stats, baselines);
    return dc_end_page(&page, DC_EXIT_OK);
}

static int run(const dc_args *args) {
    dc_stats stats = {
        .options = {.by = dc_arg(args, "by", NULL), .warn = dc_show_warning, .progress = dc_show_reading}};
    dc_baselines baselines = {0};
    dc_error error;
    const int status = read_inputs(args, &stats, &baselines, &error) ? report(args, &stats, &baselines)
                                                                     : dc_report_error(args, error.message);
    dc_baselines_free(&baselines);
    dc_stats_free(&stats);
    return status;
}

const dc_command dc_command_stats = {
    .name = "stats",
    .summary = "report acceptance, and whether speculation pays",
    .usage = "TRACE... [options]",
    .description =
        "Counts rounds and drafts from the steps of the traces (\"-\": standard input), and prints each\n"
        "figure's definition. It opens no row file, so steps need no rows. Several traces are counted\n"
        "together and one by one.\n"
        "\n"
        "A baseline file is a saved `stats --format json`, or reads\n"
        "  "
        "{\"version\":1,\"baselines\":[{\"name\":\"v1\",\"acceptance_rate\":0.6,\"emitted_per_verify\":3.1}]}"
        "\n"
        "\n"
        "Exit code: 0, or 2 for bad usage or input.",
    .options =
        (const dc_option[]){
            {"by", "KEY", "split by this label in the meta of requests, or of the trace header", 0},
            {"baseline", "FILE", "show these named figures beside the run; may be repeated", 0},
            {"plain", "TRACE", "take the cost of a plain decode step from this run", 0},
            {"plain-ms", "MS", "or give that cost (default: the steps with no drafts)", 0},
            DC_FORMAT_OPTION,
            {0}},
    .example = "decodecheck stats run.jsonl\n"
               "decodecheck stats run.jsonl --by set --baseline release.json --format markdown",
    .run = run,
    .on_bad_usage = dc_print_error_json};
