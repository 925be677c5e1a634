#include "runners/cli/manual.h"

#include <string.h>

/* Escapes what roff would act on, or would set as a character that cannot be pasted into a shell. */
static void put_span(FILE *out, const char *text, size_t length) {
    static const char special[] = "\\-'`\"^~";
    static const char *const escapes[] = {"\\e", "\\-", "\\(aq", "\\(ga", "\\(dq", "\\(ha", "\\(ti"};
    fputs("\\&", out); /* so that a leading dot is no request */
    for (size_t i = 0; i < length; i++) {
        const char *found = strchr(special, text[i]);
        if (found)
            fputs(escapes[found - special], out);
        else
            fputc(text[i], out);
    }
}

static void put(FILE *out, const char *text) {
    put_span(out, text, strlen(text));
}

/* Prose is filled to the page's width. Indented lines, or with `verbatim` all, stay as they are. */
static void put_lines(FILE *out, const char *text, bool verbatim) {
    bool filling = true;
    while (*text) {
        const size_t length = strcspn(text, "\n");
        const bool fill = !verbatim && *text != ' ';
        if (fill != filling)
            fputs(fill ? ".fi\n" : ".nf\n", out);
        filling = fill;
        if (length)
            put_span(out, text, length);
        fputs(length ? "\n" : ".sp\n", out);
        text += length + (text[length] != 0);
    }
    fputs(filling ? "" : ".fi\n", out);
}

static void put_option(FILE *out, const dc_option *option) {
    fputs(".TP\n\\fB", out);
    if (option->letter)
        fprintf(out, "\\-%c, ", option->letter);
    fputs("\\-\\-", out);
    put(out, option->name);
    fputs("\\fR", out);
    if (option->value) {
        fputs(" \\fI", out);
        put(out, option->value);
        fputs("\\fR", out);
    }
    fputc('\n', out);
    put_lines(out, option->help, false);
}

static void put_command(FILE *out, const dc_command *command) {
    fprintf(out, ".SS decodecheck %s\n\\fBdecodecheck %s\\fR ", command->name, command->name);
    put(out, command->usage);
    fputs("\n.PP\n", out);
    put_lines(out, command->description, false);
    for (const dc_option *option = command->options; option && option->name; option++)
        put_option(out, option);
    fputs(".PP\nExample:\n.RS\n", out);
    put_lines(out, command->example, true);
    fputs(".RE\n", out);
}

void dc_report_manual(FILE *out, const dc_command *const *commands) {
    fputs(".TH DECODECHECK 1 \"\" \"decodecheck " DC_VERSION "\" \"User Commands\"\n.nh\n.ad l\n"
          ".SH NAME\ndecodecheck \\- a correctness oracle and test harness for LLM decoding\n"
          ".SH SYNOPSIS\n\\fBdecodecheck\\fR \\fICOMMAND\\fR [\\fIarguments\\fR]\n.br\n"
          "\\fBdecodecheck\\fR \\fB\\-\\-help\\fR | \\fB\\-\\-version\\fR | \\fB\\-\\-manual\\fR\n"
          ".SH DESCRIPTION\n"
          "decodecheck judges an engine's decoding decisions against the logits of the forward that made "
          "them.\n",
          out);
    for (size_t i = 0; commands[i]; i++) {
        fprintf(out, ".TP 10\n.B %s\n", commands[i]->name);
        put_lines(out, commands[i]->summary, false);
    }
    fputs(".SH COMMANDS\n", out);
    for (size_t i = 0; commands[i]; i++)
        put_command(out, commands[i]);
    fputs(".SH EXIT STATUS\n.TP\n.B 0\nAll that was checked holds.\n.TP\n.B 1\nThere is a finding.\n"
          ".TP\n.B 2\nBad usage or input, or nothing could be checked.\n"
          ".SH SEE ALSO\nThe pages under docs/ in the source, installed in "
          "\\fIPREFIX\\fR/share/doc/decodecheck.\n",
          out);
}
