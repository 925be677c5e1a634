#include "runners/tools/audit/reproduction.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "runners/tools/audit/ask.h"
#include "runners/tools/audit/notes.h"

enum { MOST_LISTED_EXCHANGES = 6 };

/* Within single quotes a shell reads nothing but their end. */
static void put_quoted(FILE *out, const char *text) {
    fputc('\'', out);
    for (; *text; text++)
        if (*text == '\'')
            fputs("'\\''", out);
        else
            fputc(*text, out);
    fputc('\'', out);
}

static void put_comment(FILE *out, const char *text) {
    fputs("# ", out);
    dc_put_text(out, DC_TERMINAL, text);
    fputc('\n', out);
}

static void put_call(FILE *out, const dc_ask *ask, size_t number, bool in_background) {
    fprintf(out, "send %zu %s ", number, dc_ask_path(ask));
    put_quoted(out, ask->body);
    fprintf(out, "%s%s\n", ask->abort ? " --max-time 0.3" : "", in_background ? " &" : "");
}

static void put_calls(FILE *out, const dc_audit_fault *fault) {
    const dc_ask *asks = fault->reduced->asks;
    const size_t count = fault->reduced->count;
    for (size_t i = 0; i < count; i++) {
        const bool follows = i > 0 && asks[i - 1].wave == asks[i].wave,
                   leads = i + 1 < count && asks[i + 1].wave == asks[i].wave;
        put_call(out, &asks[i], i + 1, follows || leads);
        if (follows && !leads)
            fputs("wait\n", out);
    }
    if (fault->sign.probe)
        put_call(out, fault->sign.probe, count + 1, false);
    fprintf(out,
            "\nfor number in $(seq %zu); do printf '\\nreply %%s:\\n' \"$number\"; cat \"$replies/$number\"; "
            "echo; done\n",
            count + (fault->sign.probe != NULL));
}

/* The key goes to curl on its input, where no list of processes shows it. */
static void put_script(FILE *out, dc_audit *audit, const dc_audit_fault *fault) {
    const dc_audit_options *options = &audit->options;
    fputs("#!/bin/sh\n", out);
    put_comment(out, dc_audit_text(audit, "%s: %s", dc_feature_info_of(fault->sign.feature)->name,
                                   fault->sign.reason));
    if (fault->sign.ask >= 0)
        put_comment(out, dc_audit_text(
                             audit, "See reply %d%s.", fault->sign.ask + 1,
                             fault->sign.probe ? ", and the last one, which asks for that token again" : ""));
    put_comment(out, fault->sign.message);
    if (options->argv)
        put_comment(out, dc_audit_text(audit, "Start the server first: %s", audit->subject));
    fputs("# Usage: sh THIS_FILE [URL]\nurl=${1:-", out);
    put_quoted(out, options->argv ? "http://127.0.0.1:8080" : options->url);
    fprintf(out,
            "}\nreplies=$(mktemp -d) && trap 'rm -r \"$replies\"' EXIT\n"
            "send() {\n"
            "    number=$1 path=$2 body=$3\n"
            "    shift 3\n"
            "    printf '%%s' \"${%s:+Authorization: Bearer $%s}\" |\n"
            "        curl -sS --noproxy '*' -H @- -H 'Content-Type: application/json' --data-raw \"$body\" "
            "\"$@\" \"$url$path\" >\"$replies/$number\"\n"
            "}\n\n",
            options->key_variable, options->key_variable);
    put_calls(out, fault);
}

void dc_describe_fault(dc_page *page, const dc_audit_fault *fault) {
    dc_page_paragraph(page, "%s", fault->sign.message);
    if (fault->sign.cause)
        dc_page_paragraph(page, "A known mistake fits what was seen: %s.", fault->sign.cause);
    const size_t count = fault->reduced ? fault->reduced->count : 0;
    if (!count)
        dc_page_paragraph(page, "The captured rows show it, but no replay of a few requests did. Run again "
                                "with -o FOLDER to keep the trace.");
    else if (count < fault->first_count)
        dc_page_paragraph(page, "Confirmed by a replay, and reduced from %zu requests to %zu%s.",
                          fault->first_count, count, fault->is_least ? "" : "; fewer may do");
    else
        dc_page_paragraph(page, "Seen more than once. It takes %zu request%s%s.", count, dc_plural(count),
                          fault->is_least ? "" : "; fewer may do");
    if (fault->trace)
        dc_page_paragraph(page,
                          "It shows in the logits, which a client may not see: run `decodecheck check %s`.",
                          fault->trace);
}

static void list_exchange(dc_page *page, dc_audit *audit, const dc_ask *ask, const char *title) {
    dc_page_paragraph(page, "%s, to %s:", title, dc_ask_path(ask));
    dc_page_block(page, ask->body);
    for (size_t i = 0; ask->answered && i < ask->reply.choice_count; i++)
        dc_page_paragraph(page, "The reply's text: \"%.400s\"", ask->reply.choices[i].text);
    if (ask->answered && ask->reply.completion_tokens >= 0)
        dc_page_paragraph(page, "%s",
                          dc_audit_text(audit, "Its usage: %" PRId64 " + %" PRId64 " tokens.",
                                        ask->reply.prompt_tokens, ask->reply.completion_tokens));
}

void dc_list_exchanges(dc_page *page, dc_audit *audit, const dc_audit_fault *fault) {
    const size_t count = fault->reduced ? fault->reduced->count : 0;
    for (size_t i = 0; i < count; i++) {
        const dc_ask *ask = &fault->reduced->asks[i];
        const bool shows_it = (int)i == fault->sign.ask, together = i > 0 && ask->wave == ask[-1].wave;
        if (shows_it || count <= MOST_LISTED_EXCHANGES)
            list_exchange(page, audit, ask,
                          dc_audit_text(audit, "Request %zu%s%s%s", i + 1,
                                        together ? ", side by side with the one before" : "",
                                        ask->abort ? ", aborted" : "",
                                        shows_it && count > 1 ? ", which shows the fault" : ""));
    }
    if (fault->sign.probe)
        list_exchange(page, audit, fault->sign.probe, "That token, asked for again");
}

static void put_report(FILE *out, dc_audit *audit, const dc_audit_fault *fault, const char *script) {
    const dc_profile *server = &audit->server;
    dc_page page = {.out = out, .markup = DC_MARKDOWN};
    dc_page_heading(&page, "%s: %s", dc_feature_info_of(fault->sign.feature)->name,
                    fault->sign.cause ? fault->sign.cause : fault->sign.reason);
    dc_describe_fault(&page, fault);
    dc_page_heading(&page, "Environment");
    dc_table table = DC_TABLE("what", "value");
    const dc_convention facts[] = {
        {"server", audit->subject},
        {"model", server->model},
        {"owned by", server->owner},
        {"fingerprint", server->fingerprint},
        {"found by",
         dc_audit_text(audit, "decodecheck " DC_VERSION " audit, seed %" PRIu64, audit->options.seed)}};
    for (size_t i = 0; i < DC_COUNT(facts) + audit->convention_count; i++) {
        const dc_convention *fact =
            i < DC_COUNT(facts) ? &facts[i] : &audit->conventions[i - DC_COUNT(facts)];
        if (!fact->value)
            continue;
        dc_table_cell(&table, "%s", fact->name);
        dc_table_cell(&table, "%s", fact->value);
    }
    dc_page_table(&page, &table);
    if (script) {
        dc_page_heading(&page, "Requests and replies");
        dc_list_exchanges(&page, audit, fault);
        dc_page_heading(&page, "To reproduce");
        dc_page_block(&page, script);
    }
    if (page.failed)
        dc_audit_break(audit, "out of memory");
}

static const char *path_for(dc_audit *audit, const dc_audit_fault *fault, const char *ending) {
    char name[128];
    snprintf(name, sizeof name, "%s-%s", dc_feature_info_of(fault->sign.feature)->name, fault->sign.reason);
    for (char *space = strchr(name, ' '); space; space = strchr(space, ' '))
        *space = '-';
    return dc_audit_path(audit, dc_audit_text(audit, "%s.%s", name, ending));
}

/* Writes the script, or the report around it. Returns the path, or NULL. */
static const char *write_file(dc_audit *audit, const dc_audit_fault *fault, const char *script,
                              bool is_report) {
    const char *path = path_for(audit, fault, is_report ? "md" : "sh");
    FILE *out = path ? fopen(path, "w") : NULL;
    if (out && is_report)
        put_report(out, audit, fault, script);
    else if (out)
        fputs(script, out);
    if (out && fclose(out) == 0)
        return path;
    dc_audit_break(audit, "cannot write %s: %s", path ? path : "the results", strerror(errno));
    return NULL;
}

void dc_write_reproductions(dc_audit *audit) {
    for (size_t i = 0; i < audit->fault_count; i++) {
        dc_audit_fault *fault = &audit->faults[i];
        char *script = NULL;
        size_t size;
        FILE *memory = fault->reduced ? open_memstream(&script, &size) : NULL;
        if (memory) {
            put_script(memory, audit, fault);
            fclose(memory);
        }
        if (script)
            fault->script = write_file(audit, fault, script, false);
        fault->report = write_file(audit, fault, script, true);
        free(script);
    }
}
