#include "runners/tools/audit/scenes.h"

#include <string.h>

#include "runners/tools/audit/ask.h"
#include "runners/tools/audit/notes.h"

/* Enough to leave other tokens no chance, and little enough for a bf16 sum to keep quarters. A chat model is
 * surer of its own first token. */
enum { RACE_BIAS = 40, CHAT_RACE_BIAS = 70, SHORT_RACE = 12, WIDE_BATCH = 72, LOAD_FORMS = 3 };

typedef struct scene {
    dc_audit *audit;
    const dc_profile *server;
    dc_experiment *experiment;
    size_t round; /* how often it has been played */
    int wave;
    bool together; /* requests join the wave of the one before */
} scene;

static uint32_t below(dc_audit *audit, size_t bound) {
    return dc_rng_below(&audit->rng, (uint32_t)bound);
}

static bool has_a_word(const dc_profile *server, const char *text) {
    bool has = false;
    for (int word = 0; word < DC_WORDS; word++)
        has |= strstr(text, server->words[word].text) != NULL;
    return has;
}

const char *dc_open_prompt(dc_audit *audit) {
    static const char *const STARTS[] = {"Yesterday", "Long ago",    "At dawn",     "Last winter",
                                         "Suddenly",  "Years later", "One evening", "Meanwhile"};
    static const char *const MIDDLES[] = {"my neighbour", "an old sailor", "two children",  "our teacher",
                                          "a stranger",   "her brother",   "some tourists", "nobody"};
    static const char *const ENDS[] = {"found a",      "wrote about",  "talked of", "dreamed of a",
                                       "painted some", "bought three", "asked for", "ran towards"};
    const char *prompt = "";
    for (int attempt = 0; attempt < 20 && (!attempt || has_a_word(&audit->server, prompt)); attempt++) {
        const uint32_t choice = below(audit, 512);
        prompt =
            dc_audit_text(audit, "%s, %s %s", STARTS[choice % 8], MIDDLES[choice / 8 % 8], ENDS[choice / 64]);
    }
    return prompt;
}

void dc_set_worded_prompt(dc_audit *audit, dc_ask *ask, size_t count) {
    ask->word_count = count;
    ask->prompt = "";
    for (size_t i = 0; i < count; i++)
        ask->prompt = dc_audit_text(audit, "%s%s", ask->prompt, audit->server.words[ask->words[i]].text);
}

/* A repetitive prompt brings the words close together, and into the top logprobs. */
static void draw_worded_prompt(dc_audit *audit, dc_ask *ask, size_t count) {
    for (size_t i = 0; i < count; i++)
        ask->words[i] = (uint8_t)below(audit, DC_WORDS);
    dc_set_worded_prompt(audit, ask, count);
}

static dc_ask free_text(dc_audit *audit, int max_tokens) {
    dc_ask ask = dc_plain_ask(&audit->server, dc_open_prompt(audit), max_tokens);
    /* Some servers give child i the seed + i. */
    ask.seed = 16 * (1 + below(audit, 1 << 26));
    return ask;
}

dc_ask dc_race(dc_audit *audit, bool worded, int max_tokens) {
    dc_ask ask = free_text(audit, max_tokens);
    const bool can_bias = audit->server.can_bias;
    if (!can_bias || (worded && audit->server.words_are_spaced && !ask.chat))
        draw_worded_prompt(audit, &ask, 12 + below(audit, DC_MOST_PROMPT_WORDS - 11));
    for (int word = 0; word < DC_WORDS && can_bias; word++)
        ask.bias[word] = (ask.chat ? CHAT_RACE_BIAS : RACE_BIAS) + 0.25 * below(audit, 8);
    return ask;
}

dc_experiment *dc_experiment_new(dc_audit *audit, dc_feature feature, size_t count) {
    dc_experiment *experiment = dc_audit_alloc(audit, 1, sizeof *experiment);
    dc_ask *asks = dc_audit_alloc(audit, count, sizeof *asks);
    if (!experiment || !asks)
        return NULL;
    *experiment = (dc_experiment){.feature = feature, .asks = asks};
    return experiment;
}

/* ---- What scenes are made of ---- */

static int add(scene *s, dc_ask ask) {
    s->wave += !s->together;
    ask.wave = s->wave;
    s->experiment->asks[s->experiment->count] = ask;
    return (int)s->experiment->count++;
}

static void start_batch(scene *s) {
    s->wave++;
    s->together = true;
}

static dc_ask twin_of(const scene *s, int index, dc_relation relation) {
    dc_ask ask = s->experiment->asks[index];
    ask.twin = index;
    ask.relation = relation;
    return ask;
}

static const dc_endpoint *main_endpoint(const dc_profile *server) {
    return server->completions.works ? &server->completions : &server->chat;
}

static bool rows_judge_penalties(const dc_profile *server) {
    return main_endpoint(server)->listed && server->raw_of_rewrites && server->rows_are_dense &&
           !server->hidden_stage;
}

/* A setting that has failed is left out from then on, so that it is not blamed on every other feature. */
static bool may_use(const scene *s, dc_feature feature, unsigned field) {
    const dc_feature_state *state = &s->audit->features[feature];
    return !state->failed && !state->refused && (main_endpoint(s->server)->takes & field) == field;
}

static bool block(scene *s, const char *obstacle) {
    dc_feature_state *state = &s->audit->features[s->experiment->feature];
    if (!state->obstacle)
        state->obstacle = obstacle;
    return false;
}

static double draw_frequency(scene *s) {
    static const double VALUES[] = {2, 2, 1.5, 0.75};
    return VALUES[below(s->audit, rows_judge_penalties(s->server) ? 4 : 2)];
}

/* Probes need to know what the prompt adds to the counts. */
static dc_ask race_for_penalties(scene *s, int max_tokens) {
    const bool worded =
        rows_judge_penalties(s->server) || (s->server->prompt_is_known && !s->server->habits.prompt_counts);
    dc_ask ask = dc_race(s->audit, worded, max_tokens);
    ask.probes = 2;
    return ask;
}

/* Where the prompt counts, a prompt of all the words gives them one presence penalty. Free text has more
 * first returns. */
static dc_ask race_for_presence(scene *s, int max_tokens) {
    dc_ask ask = race_for_penalties(s, max_tokens);
    if (rows_judge_penalties(s->server) && s->server->words_are_spaced && !ask.chat &&
        s->experiment->count % 2) {
        memset(ask.bias, 0, sizeof ask.bias);
        draw_worded_prompt(s->audit, &ask, 3 + below(s->audit, 4));
    }
    return ask;
}

static dc_ask penalized_race(scene *s, int max_tokens) {
    dc_ask ask = race_for_penalties(s, max_tokens);
    const bool frequency = may_use(s, DC_FEATURE_FREQUENCY, DC_TAKES_FREQUENCY);
    if (frequency)
        ask.frequency = draw_frequency(s);
    if (may_use(s, DC_FEATURE_PRESENCE, DC_TAKES_PRESENCE) && (!frequency || below(s->audit, 3) == 0))
        ask.presence = 1.5 + 0.5 * below(s->audit, 2);
    return ask;
}

static dc_ask forced(scene *s, int max_tokens) {
    dc_ask ask = free_text(s->audit, max_tokens);
    ask.bias[below(s->audit, DC_WORDS)] = s->server->can_bias && may_use(s, DC_FEATURE_BIAS, 0) ? 100 : 0;
    return ask;
}

/* The best of four words has a quarter of the mass, so this top_p leaves it alone, in any order of stages. */
static dc_ask narrowed_race(scene *s, int max_tokens) {
    dc_ask ask = dc_race(s->audit, true, max_tokens);
    ask.temperature = s->server->raw_of_top_p && !s->server->raw_of_temperature ? 1 : 1.5;
    ask.top_p = 0.125;
    ask.probes = s->server->can_bias;
    return ask;
}

static dc_ask sampled_text(scene *s, int max_tokens) {
    dc_ask ask = free_text(s->audit, max_tokens);
    const bool tempers = may_use(s, DC_FEATURE_COLD, 0) && may_use(s, DC_FEATURE_HOT, 0);
    ask.temperature = tempers ? 0.25 + 0.25 * below(s->audit, 5) : 0;
    if (tempers && may_use(s, DC_FEATURE_TOP_P, DC_TAKES_TOP_P))
        ask.top_p = 0.25 + 0.25 * below(s->audit, 4);
    return ask;
}

/* Under capture, settings that top logprobs cannot judge join the traffic. */
static dc_ask extended(scene *s, int max_tokens) {
    dc_ask ask = sampled_text(s, max_tokens);
    if (!s->audit->capturing)
        return ask;
    ask.repetition = 1.125 + 0.125 * below(s->audit, 3);
    ask.top_k = 20 * (int)below(s->audit, 3);
    ask.min_p = 0.0625 * below(s->audit, 3);
    return ask;
}

static dc_ask any_request(scene *s, size_t number, int max_tokens) {
    const bool narrows = may_use(s, DC_FEATURE_TOP_P, DC_TAKES_TOP_P) && may_use(s, DC_FEATURE_HOT, 0);
    dc_ask ask;
    if (number % 8 == 1)
        ask = extended(s, max_tokens);
    else if (number % 8 == 3)
        ask = forced(s, max_tokens);
    else if (number % 8 == 5 && narrows)
        ask = narrowed_race(s, max_tokens);
    else
        ask = penalized_race(s, max_tokens);
    ask.probes = ask.probes > 0;
    ask.stream = below(s->audit, 4) == 0 && may_use(s, DC_FEATURE_STREAM, 0);
    return ask;
}

/* ---- The scenes. One that cannot be played returns false. ---- */

static bool can_judge_picks(scene *s) {
    return (main_endpoint(s->server)->listed && !s->server->hidden_stage) ||
           (s->server->can_bias && s->server->margin > 0) ||
           block(s, "neither top logprobs nor logit_bias can be used to judge a pick");
}

static bool can_judge_penalties(scene *s) {
    if (rows_judge_penalties(s->server))
        return true;
    if (!s->server->can_bias || s->server->margin == 0)
        return block(s, "neither raw top logprobs nor logit_bias can be used to judge a penalty");
    return s->server->completions.works ||
           block(s, "without raw top logprobs, a penalty can be judged only through /v1/completions");
}

static bool can_judge_counts(scene *s) {
    return can_judge_penalties(s) && (may_use(s, DC_FEATURE_FREQUENCY, DC_TAKES_FREQUENCY) ||
                                      may_use(s, DC_FEATURE_PRESENCE, DC_TAKES_PRESENCE) ||
                                      block(s, "it is judged through the penalties, and neither works"));
}

static bool can_load(scene *s, size_t requests) {
    if (s->audit->features[DC_FEATURE_LOAD].failed)
        return block(s, "mixed batches fail already");
    if (s->audit->features[DC_FEATURE_FORWARD].failed && !rows_judge_penalties(s->server))
        return block(s, "probes cannot judge a pick under load while the forward is wrong there");
    return s->audit->http.concurrency >= requests ||
           block(s, s->audit->http.waits ? "the server asked for fewer requests at once"
                                         : "--concurrency is too low");
}

static bool play_greedy(scene *s) {
    for (int i = 0; i < 2; i++) {
        dc_ask ask = s->server->rows_are_dense && !s->server->hidden_stage ? free_text(s->audit, 8)
                                                                           : dc_race(s->audit, true, 8);
        ask.probes = 4;
        add(s, ask);
    }
    return can_judge_picks(s);
}

static bool play_bias(scene *s) {
    for (int i = 0; i < 4; i++)
        add(s, forced(s, 1 + 2 * i));
    dc_ask ask = dc_race(s->audit, true, 8);
    ask.bias[below(s->audit, DC_WORDS)] = -100;
    add(s, ask);
    return s->server->can_bias || block(s, "no token could be forced with a bias");
}

static bool play_max_tokens(scene *s) {
    for (int i = 0; i < 4; i++)
        add(s, forced(s, 1 + (int)below(s->audit, 8)));
    return s->server->can_bias || main_endpoint(s->server)->listed ||
           block(s, "without logprobs or logit_bias, tokens cannot be counted");
}

static void add_with_plain_twin(scene *s, dc_ask ask, double frequency, double presence) {
    if (!rows_judge_penalties(s->server)) {
        const int probes = ask.probes;
        ask.probes = 0;
        ask = twin_of(s, add(s, ask), DC_PENALIZED_FROM);
        ask.probes = probes + 1;
    }
    ask.frequency = frequency;
    ask.presence = presence;
    add(s, ask);
}

static bool play_frequency(scene *s) {
    const bool by_rows = rows_judge_penalties(s->server);
    for (int i = 0; i < 4; i++)
        add_with_plain_twin(s, race_for_penalties(s, by_rows ? 20 : SHORT_RACE),
                            i == 3 && by_rows ? -0.5 : draw_frequency(s), 0);
    return can_judge_penalties(s) &&
           (may_use(s, DC_FEATURE_FREQUENCY, DC_TAKES_FREQUENCY) || block(s, "the server refuses it"));
}

static bool play_presence(scene *s) {
    for (int i = 0; i < 4; i++)
        add_with_plain_twin(s, race_for_presence(s, SHORT_RACE), 0, 2);
    return can_judge_penalties(s) &&
           (may_use(s, DC_FEATURE_PRESENCE, DC_TAKES_PRESENCE) || block(s, "the server refuses it"));
}

/* A greedy race, then the same with settings that leave no other pick, then the same without them. */
static bool add_nearly_greedy(scene *s, double temperature, double top_p) {
    const bool loaded = s->together;
    const int greedy = add(s, dc_race(s->audit, true, 8));
    if (loaded)
        start_batch(s);
    for (uint32_t i = 1; i <= 9; i++) {
        const bool narrowed = i < 9;
        dc_ask ask = twin_of(s, greedy, narrowed ? DC_NEARLY : DC_UNRELATED);
        ask.temperature = narrowed || top_p < 1 ? temperature : 1;
        ask.top_p = narrowed ? top_p : 1;
        ask.seed += 16 * i;
        ask.probes = narrowed;
        ask.logprobs = false;
        add(s, ask);
    }
    return (s->server->can_bias && s->server->margin > 0) ||
           block(s, "neither raw top logprobs nor logit_bias can be used to judge it");
}

static bool rows_judge_draws(const scene *s, bool raw) {
    return raw && s->server->rows_are_dense && !s->server->hidden_stage;
}

/* Where rows settle nothing, as when the model is too sure of itself, probes take over. */
static bool rows_have_had_their_turn(const scene *s) {
    return s->round > 0 && !s->together && s->server->can_bias &&
           !dc_is_held(s->audit, s->experiment->feature) &&
           s->audit->features[s->experiment->feature].quiet_experiments > 0;
}

static bool play_cold(scene *s) {
    if (!rows_judge_draws(s, s->server->raw_of_temperature) || rows_have_had_their_turn(s))
        return add_nearly_greedy(s, 0.02, 1);
    for (int i = 0; i < 8; i++) {
        dc_ask ask =
            i % 2 && s->server->raw_of_rewrites ? dc_race(s->audit, true, 20) : free_text(s->audit, 20);
        ask.temperature = 0.125;
        ask.seed = i < 6 ? ask.seed : 0;
        add(s, ask);
    }
    return true;
}

static bool play_hot(scene *s) {
    dc_ask ask = free_text(s->audit, 12);
    ask.temperature = 1.5;
    const int first = add(s, ask);
    for (uint32_t i = 1; i < 4; i++) {
        ask = twin_of(s, first, DC_RESEEDED);
        ask.seed += 16 * i;
        add(s, ask);
    }
    return true;
}

/* A kernel's softmax may underflow only in the cold. There a large top_p would let the fault pass for a
 * server that truncates first, so the small one is tried there too. */
static bool play_top_p(scene *s) {
    if (!may_use(s, DC_FEATURE_TOP_P, DC_TAKES_TOP_P))
        return block(s, "the server refuses it");
    if (s->audit->features[DC_FEATURE_HOT].failed)
        return block(s, "the server does not sample");
    const bool cold = !s->together && s->audit->features[DC_FEATURE_TOP_P].evidence > 0;
    if (!rows_judge_draws(s, s->server->raw_of_top_p) || rows_have_had_their_turn(s))
        return add_nearly_greedy(s, cold ? 0.5 : 1.5, 0.125);
    static const double SETTINGS[][2] = {{1, 0.125}, {1, 0.125}, {1, 0.125},    {1, 0.125},
                                         {1, 0.5},   {1, 0.5},   {0.25, 0.125}, {0.5, 0.125}};
    for (size_t i = 0; i < DC_COUNT(SETTINGS); i++) {
        dc_ask ask =
            i % 2 && s->server->raw_of_rewrites ? dc_race(s->audit, true, 20) : free_text(s->audit, 20);
        ask.temperature = SETTINGS[i][0];
        ask.top_p = SETTINGS[i][1];
        add(s, ask);
    }
    return true;
}

/* Each of the six pairs of frequency, presence, temperature and top_p; a race has its bias as well. */
static bool play_pairs(scene *s) {
    static const unsigned PAIRS[] = {3, 5, 6, 9, 10, 12};
    const bool by_rows = rows_judge_penalties(s->server),
               samples = may_use(s, DC_FEATURE_COLD, 0) && may_use(s, DC_FEATURE_HOT, 0);
    for (size_t i = 0; i < DC_COUNT(PAIRS); i++) {
        dc_ask ask = race_for_penalties(s, SHORT_RACE);
        ask.frequency =
            PAIRS[i] & 1 && may_use(s, DC_FEATURE_FREQUENCY, DC_TAKES_FREQUENCY) ? draw_frequency(s) : 0;
        ask.presence = PAIRS[i] & 2 && may_use(s, DC_FEATURE_PRESENCE, DC_TAKES_PRESENCE) ? 2 : 0;
        if (PAIRS[i] & 8 && samples && may_use(s, DC_FEATURE_TOP_P, DC_TAKES_TOP_P)) {
            ask.top_p = by_rows && s->server->raw_of_top_p && s->server->raw_of_temperature ? 0.5 : 0.125;
            ask.temperature = PAIRS[i] & 4 ? 0.5 : 1;
        } else if (PAIRS[i] & 4 && samples) {
            ask.temperature = 0.02;
        }
        ask.probes = 1;
        add(s, ask);
    }
    add(s, extended(s, SHORT_RACE));
    return can_judge_counts(s);
}

/* The stop string starts within one token and ends within a later one. */
static dc_ask stopped(scene *s) {
    dc_ask ask = forced(s, 8);
    const int word = dc_forced_word(&ask);
    const char *text = s->server->sample_text;
    if (word >= 0)
        text = dc_audit_text(s->audit, "%s%s%s", s->server->words[word].text, s->server->words[word].text,
                             s->server->words[word].text);
    else
        ask.prompt = s->server->sample_prompt;
    const size_t length = strlen(text), begin = length / 6,
                 size = word >= 0 ? length / 3 + below(s->audit, length / 3 + 1) : 3 + below(s->audit, 5);
    ask.stop = dc_audit_text(s->audit, "%.*s", (int)size, text + begin);
    if (!dc_is_plain_token(ask.stop))
        ask.stop = "e";
    ask.logprobs = false;
    return ask;
}

static bool play_stop(scene *s) {
    for (int i = 0; i < 3; i++) {
        dc_ask ask = stopped(s);
        ask.stream = i == 2 && may_use(s, DC_FEATURE_STREAM, 0);
        add(s, ask);
    }
    return true;
}

/* The last pair ends on the start of its stop string, which a stream holds back and must then let go. */
static bool play_stream(scene *s) {
    for (int i = 0; i < 4; i++) {
        dc_ask ask = i == 0 ? free_text(s->audit, 8) : forced(s, 5);
        const int word = dc_forced_word(&ask);
        if (i == 2 && may_use(s, DC_FEATURE_STOP, 0))
            ask = stopped(s);
        if (i == 3 && word >= 0 && may_use(s, DC_FEATURE_STOP, 0))
            ask.stop = dc_audit_text(s->audit, "%s~~", s->server->words[word].text);
        ask.logprobs = !ask.stop;
        ask = twin_of(s, add(s, ask), DC_STREAM_OF);
        ask.stream = true;
        add(s, ask);
    }
    return true;
}

/* Any other fault under load would change a seeded draw too, so this waits until there is none. */
static bool can_load_seeds(const dc_audit *audit) {
    return audit->features[DC_FEATURE_SEED].evidence >= dc_feature_info_of(DC_FEATURE_SEED)->needed &&
           audit->features[DC_FEATURE_LOAD].quiet_experiments >= LOAD_FORMS &&
           dc_is_held(audit, DC_FEATURE_LOAD) && audit->server.can_bias && audit->server.rows_are_dense;
}

/* A greedy neighbour can send a whole batch down another path of the sampler. Among four words, a little
 * drift seldom changes a draw; among a whole vocabulary it may. */
static bool play_seed_under_load(scene *s) {
    enum { PROMPTS = 6 };
    for (int i = 0; i < PROMPTS; i++) {
        dc_ask ask = dc_race(s->audit, true, 1);
        ask.temperature = 2;
        add(s, ask);
    }
    start_batch(s);
    for (int i = 0; i < PROMPTS; i++) {
        if (i % 2 == 0)
            add(s, free_text(s->audit, 2));
        add(s, twin_of(s, i, DC_SEEDED_AS));
    }
    return true;
}

/* The first request only warms the prompt's cache, so that the twins meet the same arithmetic. */
static bool play_seed(scene *s) {
    if (can_load_seeds(s->audit))
        return play_seed_under_load(s);
    for (int i = 0; i < 3; i++) {
        dc_ask ask = free_text(s->audit, 1);
        add(s, ask);
        ask.max_tokens = 6;
        ask.temperature = 1.5;
        const int first = add(s, ask);
        add(s, twin_of(s, first, DC_SEEDED_AS));
        ask = twin_of(s, first, DC_RESEEDED);
        ask.seed += 16;
        add(s, ask);
    }
    return may_use(s, DC_FEATURE_SEED, DC_TAKES_SEED) || block(s, "the server refuses it");
}

/* Four children with four siblings have 70 orders, and two with nine have 55. */
static bool play_children(scene *s) {
    dc_ask ask = free_text(s->audit, 5);
    ask.temperature = 1.5;
    ask.children = s->server->children;
    ask.logprobs = false;
    const uint32_t seed = ask.seed;
    ask.seed = s->round % 4 == 1 ? 0 : seed;
    const int parent = add(s, ask);
    for (uint32_t i = 1; i <= (ask.children > 2 ? 4 : 9); i++) {
        dc_ask sibling = twin_of(s, parent, DC_SIBLING_OF);
        sibling.children = 1;
        sibling.seed = seed + 16 * i;
        add(s, sibling);
    }
    return true;
}

static bool play_schema(scene *s) {
    for (int i = 0; i < 2; i++) {
        dc_ask ask = free_text(s->audit, 24);
        ask.prompt = dc_audit_text(s->audit, "%s. Is that ok? Answer in JSON.", ask.prompt);
        ask.chat = ask.schema = true;
        ask.logprobs = false;
        ask.temperature = i;
        add(s, ask);
    }
    return s->server->chat.works || block(s, "it is a setting of chat, which the server does not offer");
}

/* One alone, for a window; then several side by side, which may be more than the server's cache can hold. */
static bool play_long(scene *s) {
    for (int i = 0; i < 3; i++) {
        dc_ask ask = penalized_race(s, DC_LONGEST_OUTPUT);
        /* Counts must not drown the bias. */
        ask.frequency = ask.frequency != 0 ? 0.75 : 0;
        if (i == 1 && !s->audit->features[DC_FEATURE_LOAD].failed &&
            !s->audit->features[DC_FEATURE_FORWARD].failed)
            start_batch(s);
        add(s, ask);
    }
    return can_judge_counts(s);
}

/* Each victim follows a request that leaves counts of its words behind, and settings that it does not have.
 */
static bool play_isolation(scene *s) {
    for (int i = 0; i < 4; i++) {
        dc_ask victim = i % 2 ? race_for_penalties(s, 8) : penalized_race(s, 8);
        if (i % 2 && !rows_judge_penalties(s->server)) {
            victim.probes = 0;
            victim = twin_of(s, add(s, victim), DC_NEARLY);
            victim.probes = 1;
        }
        dc_ask before = i % 2 ? penalized_race(s, 6) : forced(s, 8);
        before.probes = 0;
        if (i == 0 && may_use(s, DC_FEATURE_FREQUENCY, DC_TAKES_FREQUENCY))
            before.frequency = 0.25;
        add(s, before);
        victim.terse = s->server->can_be_terse;
        add(s, victim);
    }
    return can_judge_counts(s);
}

/* A wrong law shows only in many draws, so temperature and top_p each get a batch of their own in turn. */
static bool play_load(scene *s) {
    const size_t form = s->audit->features[DC_FEATURE_LOAD].quiet_experiments % LOAD_FORMS;
    start_batch(s);
    if (form == 1 && dc_is_held(s->audit, DC_FEATURE_COLD))
        return can_load(s, 2) && play_cold(s);
    if (form == 2 && dc_is_held(s->audit, DC_FEATURE_TOP_P) && !rows_judge_draws(s, s->server->raw_of_top_p))
        return can_load(s, 2) && play_top_p(s);
    for (size_t i = 0; i < 12; i++)
        add(s, any_request(s, i, 8 + (int)below(s->audit, 8)));
    return can_load(s, 2) && can_judge_counts(s);
}

static bool play_abort(scene *s) {
    start_batch(s);
    for (int i = 0; i < 6; i++) {
        const bool aborts = i == 0 || i == 2;
        dc_ask ask = penalized_race(s, aborts ? 32 : 8);
        ask.stream = ask.abort = aborts;
        s->together = i < 3 && s->audit->http.concurrency > 1;
        add(s, ask);
    }
    if (s->audit->features[DC_FEATURE_ISOLATION].failed)
        return block(s, "reused slots fail already");
    return can_load(s, 1) && can_judge_counts(s) &&
           (!s->audit->features[DC_FEATURE_STREAM].refused || block(s, "the server refuses streams"));
}

static dc_ask forward_request(scene *s) {
    dc_ask ask = s->server->rows_are_dense ? free_text(s->audit, 6) : dc_race(s->audit, true, 6);
    ask.logprobs = s->server->rows_are_dense;
    return ask;
}

static void add_forward_twin(scene *s, int index) {
    dc_ask ask = twin_of(s, index, DC_FORWARD_OF);
    ask.probes = 1;
    add(s, ask);
}

static bool can_compare_forwards(scene *s) {
    return s->server->rows_are_dense || (s->server->can_bias && s->server->margin > 0) ||
           block(s, "neither top logprobs nor logit_bias can be used to compare two forwards");
}

static bool play_forward(scene *s) {
    enum { PROMPTS = 8 };
    for (int i = 0; i < PROMPTS; i++)
        add(s, forward_request(s));
    start_batch(s);
    for (int i = 0; i < PROMPTS; i++)
        add_forward_twin(s, i);
    return can_load(s, 2) && can_compare_forwards(s);
}

/* A prompt that no cache holds yet; one that leaves it half way; the first again. */
static bool play_prefix(scene *s) {
    for (int i = 0; i < 2; i++) {
        const char *prefix = dc_audit_text(s->audit, "%u.", below(s->audit, 10000));
        for (int sentence = 0; sentence < 5; sentence++)
            prefix = dc_audit_text(s->audit, "%s %s things.", prefix, dc_open_prompt(s->audit));
        dc_ask ask = forward_request(s), other = free_text(s->audit, 2);
        ask.prompt = dc_audit_text(s->audit, "%s %s", prefix, ask.prompt);
        ask.word_count = 0;
        other.prompt = dc_audit_text(s->audit, "%s %s", prefix, other.prompt);
        const int cold = add(s, ask);
        add(s, other);
        add_forward_twin(s, cold);
    }
    return can_compare_forwards(s);
}

/* Row 64 and those behind it are where a batch outgrows a word of bits, so the last requests get the probes.
 */
static bool play_wide(scene *s) {
    start_batch(s);
    for (size_t i = 0; i < WIDE_BATCH; i++) {
        dc_ask ask = i < 64 ? any_request(s, i, 6) : penalized_race(s, 6);
        ask.probes = i < 64 ? 0 : 2;
        add(s, ask);
    }
    return can_load(s, WIDE_BATCH) && can_judge_counts(s);
}

static bool play_chat(scene *s) {
    for (int i = 0; i < 4; i++) {
        dc_ask ask = i % 2 ? penalized_race(s, 12) : forced(s, 4);
        if (i == 2)
            ask = free_text(s->audit, 8);
        for (int word = 0; word < DC_WORDS && i % 2 && !ask.chat && dc_is_biased(&ask); word++)
            ask.bias[word] += CHAT_RACE_BIAS - RACE_BIAS;
        if (dc_is_biased(&ask)) {
            ask.prompt = dc_open_prompt(s->audit);
            ask.word_count = 0;
        }
        ask.chat = true;
        ask.frequency = s->server->chat.takes & DC_TAKES_FREQUENCY ? ask.frequency : 0;
        ask.presence = s->server->chat.takes & DC_TAKES_PRESENCE ? ask.presence : 0;
        ask.probes = 0;
        add(s, ask);
    }
    return s->server->chat.works || block(s, "the server does not offer it");
}

bool dc_scene_has_more_forms(const dc_audit *audit, dc_feature feature) {
    const size_t quiet = audit->features[feature].quiet_experiments;
    if (feature == DC_FEATURE_SEED)
        return quiet < 2 && can_load_seeds(audit);
    return feature == DC_FEATURE_LOAD && quiet < LOAD_FORMS;
}

dc_experiment *dc_scene_for(dc_audit *audit, dc_feature feature) {
    static bool (*const PLAY[DC_FEATURE_COUNT])(scene *) = {[DC_FEATURE_GREEDY] = play_greedy,
                                                            [DC_FEATURE_BIAS] = play_bias,
                                                            [DC_FEATURE_MAX_TOKENS] = play_max_tokens,
                                                            [DC_FEATURE_FREQUENCY] = play_frequency,
                                                            [DC_FEATURE_PRESENCE] = play_presence,
                                                            [DC_FEATURE_COLD] = play_cold,
                                                            [DC_FEATURE_HOT] = play_hot,
                                                            [DC_FEATURE_TOP_P] = play_top_p,
                                                            [DC_FEATURE_PAIRS] = play_pairs,
                                                            [DC_FEATURE_STOP] = play_stop,
                                                            [DC_FEATURE_STREAM] = play_stream,
                                                            [DC_FEATURE_SEED] = play_seed,
                                                            [DC_FEATURE_CHILDREN] = play_children,
                                                            [DC_FEATURE_SCHEMA] = play_schema,
                                                            [DC_FEATURE_LONG] = play_long,
                                                            [DC_FEATURE_ISOLATION] = play_isolation,
                                                            [DC_FEATURE_LOAD] = play_load,
                                                            [DC_FEATURE_ABORT] = play_abort,
                                                            [DC_FEATURE_FORWARD] = play_forward,
                                                            [DC_FEATURE_PREFIX] = play_prefix,
                                                            [DC_FEATURE_WIDE] = play_wide,
                                                            [DC_FEATURE_CHAT] = play_chat};
    scene s = {.audit = audit, .server = &audit->server, .round = audit->features[feature].experiments};
    s.experiment = PLAY[feature]
                       ? dc_experiment_new(audit, feature, feature == DC_FEATURE_WIDE ? WIDE_BATCH : 16)
                       : NULL;
    return s.experiment && PLAY[feature](&s) ? s.experiment : NULL;
}
