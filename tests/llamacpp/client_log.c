/* Reading the client's log, pairing it with generations, and the settings that come of it. */
#include <math.h>

#include "runners/adapters/llamacpp/pairing.h"
#include "runners/adapters/llamacpp/settings.h"
#include "tests/harness/harness.h"

static dc_client_log log_read;
static dc_arena arena;

static void release(void) {
    dc_client_log_free(&log_read);
    dc_arena_free(&arena);
}

TestSuite(client_log, .fini = release);

static const dc_completion *read_log(const char *text) {
    dc_client_log_free(&log_read);
    dc_error error;
    cr_assert(dc_client_log_read(&log_read, t_write_json("log", text), &error), "%s", error.message);
    return log_read.answers;
}

/* Picks the tokens that spell `output`, with "a" for token 0. Token 3 ends a generation. */
static dc_generation *generation(const char *output, float repetition, int32_t top_k) {
    static const char *pieces[] = {"a", "b", "c", ""};
    static const int32_t ends[] = {3};
    static const dc_llama_model model = {4, 100, {ends, 1}, pieces, false};
    dc_generation *made = dc_arena_alloc(&arena, 1, sizeof *made);
    *made = (dc_generation){.model = &model, .prompt_positions = 2, .count = strlen(output)};
    made->decisions = dc_arena_alloc(&arena, made->count, sizeof *made->decisions);
    for (size_t i = 0; i < made->count; i++) {
        dc_journal_decision seen = {.settings = dc_llama_empty_chain(), .vocab = 4, .token = output[i] - 'a'};
        seen.settings.window = 64;
        seen.settings.repetition = repetition;
        seen.settings.top_k = top_k;
        seen.settings.place[DC_LLAMA_PENALTIES] = 0;
        seen.settings.place[DC_LLAMA_TOP_K] = 1;
        seen.settings.place[DC_LLAMA_TEMPERATURE] = 2;
        made->decisions[i] = (dc_llama_decision){
            .seen = dc_arena_copy(&arena, &seen, 1, sizeof seen), .token = seen.token, .starts_step = true};
    }
    return made;
}

static dc_params params_for(const char *request, const char *echo) {
    const dc_completion *answer = read_log(
        t_format("{'request':%s,'response':{'content':'ab','generation_settings':%s}}", request, echo));
    dc_params params;
    const char *unchecked;
    cr_assert(dc_settings_params(generation("ab", 1.25f, 5), answer, &arena, &params, &unchecked));
    cr_expect_null(unchecked);
    return params;
}

Test(client_log, reads_a_stream_as_events_or_as_text) {
    const char *const responses[] = {
        "[{'content':'a','tokens':[0],'stop':false},{'content':'b','tokens':[1],'stop':false},"
        "{'content':'','tokens':[],'stop':true,'id_slot':1,'timings':{'predicted_n':2}}]",
        "'data: {\\'content\\':\\'ab\\',\\'tokens\\':[0,1],\\'stop\\':false}\\r\\n\\r\\n: ping\\n"
        "data: "
        "{\\'content\\':\\'\\',\\'tokens\\':[],\\'id_slot\\':1,\\'timings\\':{\\'predicted_n\\':2}}\\n\\n"
        "data: {\\'conte'"};
    for (size_t i = 0; i < DC_COUNT(responses); i++) {
        const dc_completion *answer =
            read_log(t_format("{'request':{'return_tokens':true},'response':%s}", responses[i]));
        cr_expect_eq(log_read.count, 1);
        cr_expect_str_eq(answer->text, "ab");
        cr_expect(answer->has_tokens && answer->token_count == 2 && answer->tokens[1] == 1);
        cr_expect(answer->slot == 1 && answer->output_count == 2 && answer->proposed == 0);
    }
}

Test(client_log, reads_each_choice_and_skips_errors) {
    const dc_completion *answers = read_log(
        "\xef\xbb\xbf{'version':1,'request':{},'response':{'error':{'code':400}}}\r\n\n"
        "{'request':{},\n 'response':{'usage':{'prompt_tokens':7},'timings':{'predicted_n':3,'draft_n':4},"
        "'choices':[{'index':0,'finish_reason':'length','message':{'content':'a\\u0000b'}},"
        "{'index':1,'finish_reason':'stop','text':'c'}]}}");
    cr_assert_eq(log_read.count, 2);
    cr_expect_str_eq(answers[0].text, "a b");
    cr_expect(answers[0].line == 3 && answers[0].prompt_count == 7 && answers[0].proposed == 4);
    cr_expect(answers[1].output_count == -1 && answers[1].proposed == -1 && !answers[1].has_tokens);
}

Test(client_log, reads_a_list_of_exchanges) {
    read_log("[{'request':{},'response':{'content':'a'}},\n{'request':{},'response':{'content':'b'}}]");
    cr_assert_eq(log_read.count, 2);
    cr_expect_str_eq(log_read.answers[1].text, "b");
}

Test(client_log, names_the_line_and_cause_of_bad_input) {
    const char *const cases[][2] = {
        {"", "holds no completion"},
        {"\n[1]", "log:2: expected an object"},
        {"{'request':{},'respones':{}}", "respones"},
        {"{'request':{}}", "\"response\" is missing"},
        {"{'request':[],'response':{}}", "\"request\" must be"},
        {"{'request':{},'request':{},'response':{}}", "given twice"},
        {"{'version':2,'request':{},'response':{}}", "\"version\" must be 1"},
        {"{'request':{},'response':{'embedding':[]}}", "not one of /completion"},
        {"{'request':{},'response':'<html>'}", "neither JSON nor"},
        {"{'request':{},'response':'data: {]\\n'}", "an event of the response"},
        {"{'request':{'return_tokens':true},'response':{'content':'','tokens':[1.5]}}", "whole number"}};
    for (size_t i = 0; i < DC_COUNT(cases); i++) {
        dc_error error = {""};
        cr_expect_not(dc_client_log_read(&log_read, t_write_json("log", cases[i][0]), &error));
        t_expect_in(error.message, cases[i][1]);
        dc_client_log_free(&log_read);
    }
}

Test(client_log, the_request_outranks_the_echo_and_the_echo_the_sampler) {
    cr_expect_eq(params_for("{}", "{}").repetition_penalty, 1.25);
    cr_expect_eq(params_for("{'repeat_penalty':'2'}", "{'repeat_penalty':1.5}").repetition_penalty, 1.5);
    cr_expect_eq(params_for("{'repeat_penalty':2}", "{'repeat_penalty':1.5}").repetition_penalty, 2);
    cr_expect_eq(params_for("{'repeat_last_n':-1}", "{}").penalty_window, 100);
    cr_expect_eq(params_for("{'temperature':-1}", "{}").temperature, 0);
    cr_expect_eq(params_for("{}", "{'top_p':0.5}").top_p, 1,
                 "the server's default for a stage that it lacks");
    cr_expect_eq(params_for("{'top_p':0.5}", "{}").top_p, 0.5, "the client's own setting stays");
    cr_expect_eq(params_for("{'top_p':0.5,'samplers':'ek'}", "{}").top_p, 1);
    cr_expect_eq(params_for("{'frequency_penalty':1}", "{'repeat_last_n':0}").penalty_window, 64);
    const dc_params biased = params_for("{'logit_bias':{'3':2,'1':-1,'9':1},'ignore_eos':true}", "{}");
    cr_assert_eq(biased.logit_bias_count, 2);
    cr_expect(biased.logit_bias[0].token == 1 && biased.logit_bias[0].value == -1);
    cr_expect(biased.logit_bias[1].token == 3 && biased.logit_bias[1].value == -INFINITY);
}

/* The generation has a repetition penalty of 1.25 and a top-k of 5, and its text is "ab". */
Test(client_log, names_what_the_server_did_not_apply) {
    const char *const cases[][2] = {
        {"{'repeat_penalty':1.25,'top_k':5,'top_p':1,'stop':['c',''],'max_tokens':2,'seed':0}", ""},
        {"{'dry_multiplier':0,'dry_base':2,'xtc_threshold':0.2,'grammar':'','json_schema':null}", ""},
        {"{'samplers':['penalties','top-k'],'top_p':0.5,'response_format':{'type':'text'}}", ""},
        {"{'grammar':'x','grammar_lazy':true,'seed':-1,'n_predict':-1,'min_keep':3}", ""},
        {"{'top_p':0.5}", "top_p"},
        {"{'top_k':0}", "top_k"},
        {"{'repeat_last_n':8}", "repeat_last_n"},
        {"{'dry_multiplier':0.8}", "dry_multiplier"},
        {"{'dynatemp_range':0.5}", "dynatemp_range"},
        {"{'samplers':['top_k']}", "samplers"},
        {"{'samplers':'ke'}", "samplers"},
        {"{'mirostat':2}", "mirostat"},
        {"{'grammar':'root ::= [0-9]'}", "grammar"},
        {"{'json_schema':{}}", "json_schema"},
        {"{'response_format':{'type':'json_object'}}", "response_format"},
        {"{'stop':'b'}", "stop"},
        {"{'stop':['c','ab']}", "stop"},
        {"{'max_completion_tokens':1}", "max_tokens"},
        {"{'seed':7}", "seed"}};
    for (size_t i = 0; i < DC_COUNT(cases); i++) {
        const dc_names lost = params_for(cases[i][0], "{}").unapplied;
        cr_expect_eq(lost.count, cases[i][1][0] ? 1 : 0, "%s", cases[i][0]);
        cr_expect_str_eq(lost.count ? lost.names[0] : "", cases[i][1]);
    }
}

Test(client_log, reads_the_responses_endpoint_and_leaves_out_a_prefill) {
    const char *whole =
        "{'object':'response','error':null,'usage':{'input_tokens':7,'output_tokens':2},'output':["
        "{'content':[{'type':'reasoning_text','text':'x'}]},{'content':[{'type':'output_text','text':'So "
        "ab'}]}]}";
    const char *const responses[] = {whole, t_format("[{'type':'response.output_text.delta','delta':'So "
                                                     "ab'},{'type':'response.completed','response':%s}]",
                                                     whole)};
    for (size_t i = 0; i < DC_COUNT(responses); i++) {
        const dc_completion *answer = read_log(t_format(
            "{'request':{'input':[{'role':'assistant','content':'So '}]},'response':%s}", responses[i]));
        cr_expect(log_read.count == 1 && answer->prompt_count == 7 && answer->output_count == 2);
        cr_expect_str_eq(dc_completion_text(answer), "ab");
    }
}

Test(client_log, pairs_by_output_and_breaks_ties_so_that_all_fit) {
    dc_generation *generations[] = {generation("ab", 1.25f, 5), generation("ab", 1, 5),
                                    generation("ca", 1, 5), generation("bb", 1, 5)};
    const dc_completion *given = read_log("{'request':{'top_k':5},'response':{'content':'ab'}}\n"
                                          "{'request':{'repeat_penalty':1.25},'response':{'content':' ab'}}\n"
                                          "{'request':{'repeat_penalty':9},'response':{'content':'ca'}}\n"
                                          "{'request':{},'response':{'content':'bb','tokens_evaluated':3}}");
    const dc_completion *answers[4];
    cr_assert(dc_pair(&(dc_recording){.generations = generations, .count = 4}, &log_read, answers));
    cr_expect_eq(answers[0], &given[1]);
    cr_expect_eq(answers[1], &given[0]);
    cr_expect_eq(answers[2], &given[2], "settings that disagree are the fault that we look for");
    cr_expect_null(answers[3], "its prompt has another length");
}
