#include "monitor/rules/firing.h"

#include "base/text.h"
#include "monitor/rules/tokens.h"
#include "target/environment.h"
#include "target/ipc.h"

#define EXECUTE_LIMIT_NS (3600 * NS_PER_SECOND)

struct step {
    struct firing *firing;
    const struct action_plan *plan;
    enum { STEP_WAITING, STEP_ASKED, STEP_BEGUN, STEP_DELAYED, STEP_ENDED } state;
    struct operation *operation;
    struct worker *worker;
    struct environment_query *query;
    const char *variable;
};

struct firing {
    struct firing *next;
    struct site *site;
    struct config *config;
    const struct rule_plan *plan;
    struct subject *subject;
    struct firing_observer observer;
    struct watch *nudge;
    struct step *steps;
    struct token_values values;
    char **results;
    size_t asked; // how many steps
    bool has_failed, has_begun;
    struct arena arena;
};

static void step_reach(struct step *step, unsigned state)
{
    step->state = state;
    watch_schedule(step->firing->nudge, 0);
}

// Takes over `err`.
static void step_end(struct step *step, struct error *err, const char *result)
{
    struct firing *firing = step->firing;
    const struct subject_identity *id = &firing->subject->id;
    firing->has_failed |= !result;
    firing->results[step - firing->steps] = result ? arena_strdup(&firing->arena, result) : NULL;
    if (err)
        journal_fail(&firing->site->journal, LOG_ERROR, err, "%s of rule %s failed for %s (pid %d)", step->plan->type,
                     firing->plan->name, id->app, id->pid);
    step_reach(step, STEP_ENDED);
}

static const char *expand(struct step *step, const char *key, enum token_use use)
{
    const char *text = setting_text(step->plan->settings, key, NULL);
    return text ? tokens_expand(&step->firing->values, text, use, &step->firing->arena) : NULL;
}

static void on_collecting(void *context)
{
    step_reach(context, STEP_BEGUN);
}

static void on_delayed(void *context)
{
    step_reach(context, STEP_DELAYED);
}

static void on_collected(void *context, const char *location)
{
    struct step *step = context;
    step->operation = NULL;
    step_end(step, NULL, location);
}

static struct error *collect(struct step *step)
{
    struct firing *firing = step->firing;
    struct order order = {
        step->plan->order, firing->subject, step->plan->settings, firing->plan->name, (size_t)(step - firing->steps),
        step->plan->name};
    struct operation *operation = STEAL(step->operation);
    if (!operation)
        TRY(operation_create(firing->site, &order, &operation));
    TRY(operation_send_to_egress(operation, step->plan->egress->value, expand(step, "ArtifactName", TOKENS_IN_NAME),
                                 NULL));
    operation_observe(operation, (struct operation_observer){step, on_collecting, on_delayed, on_collected});
    step->operation = operation;
    return NULL;
}

static void on_executed(void *context, struct error *err, int exit_code)
{
    struct step *step = context;
    AUTO(error) struct error *outcome = err;
    AUTO_FREE char *code = xasprintf("%d", exit_code);
    worker_destroy(STEAL(step->worker));
    if (outcome && outcome->errnum)
        step_end(step, STEAL(outcome), NULL);
    else if (exit_code && !setting_bool(step->plan->settings, "IgnoreExitCode", false))
        step_end(step, error_create(ERROR_PARTIAL, "the program ended with exit code %d", exit_code), NULL);
    else
        step_end(step, NULL, code);
}

// The words are split before any token is put in, and no shell reads them. Output is dropped: it may hold secrets.
static struct error *execute(struct step *step)
{
    struct firing *firing = step->firing;
    AUTO_ARRAY ARRAY(const char *) words = {0};
    SCOPED(buffer) struct buffer word = {0};
    for (const char *at = setting_text(step->plan->settings, "Arguments", ""); arguments_next(&at, &word);)
        *array_push(&words) = tokens_expand(&firing->values, buffer_text(&word), TOKENS_IN_ARGUMENT, &firing->arena);
    *array_push(&words) = NULL;
    struct worker_options options = {words.items, expand(step, "Path", TOKENS_IN_NAME), .time_ns = EXECUTE_LIMIT_NS};
    TRY(worker_create(firing->site->loop, &options, &(struct worker_listener){step, .ended = on_executed},
                      &step->worker));
    step_reach(step, STEP_BEGUN);
    return NULL;
}

static void on_variable_set(void *context, struct error *err, struct reply *reply)
{
    uint32_t result = err ? 0 : cursor_u32(&reply->payload);
    if (result)
        err = error_create(ERROR_UNREACHABLE, "the runtime refused (0x%08x)", result);
    step_end(context, err, err ? NULL : "");
}

static struct error *set_variable(struct step *step)
{
    SCOPED(buffer) struct buffer message = {0};
    TRY(ipc_set_variable(&message, expand(step, "Name", TOKENS_IN_NAME), expand(step, "Value", TOKENS_IN_DATA)));
    channel_call(step->firing->subject->runtime.channel, &message, SUBJECT_TIMEOUT_NS, on_variable_set, step);
    return NULL;
}

static void on_environment(void *context, struct error *err, const struct buffer *variables)
{
    struct step *step = context;
    SCOPED(buffer) struct buffer name = {0};
    const char *value;
    for (size_t position = 0; !err && environment_next(variables, &position, &name, &value);) {
        if (text_equal(buffer_text(&name), step->variable)) {
            step_end(step, NULL, value);
            return;
        }
    }
    step_end(step, err ? err : error_create(ERROR_INPUT, "the process has no variable %s", step->variable), NULL);
}

static struct error *get_variable(struct step *step)
{
    struct firing *firing = step->firing;
    step->variable = expand(step, "Name", TOKENS_IN_NAME);
    step->query = environment_query_create(firing->site->loop, &firing->subject->runtime, SUBJECT_TIMEOUT_NS,
                                           on_environment, step);
    return NULL;
}

static bool may_begin(const struct firing *firing, const struct step *step)
{
    for (const struct step *earlier = firing->steps; earlier < step; earlier++) {
        bool is_needed = earlier->plan->is_awaited || tokens_refer_to(step->plan, earlier->plan);
        if (earlier->state < (is_needed ? STEP_ENDED : STEP_BEGUN))
            return false;
    }
    return true;
}

static void firing_destroy(struct firing *firing)
{
    struct firing **link = &firing->site->firings;
    while (*link != firing)
        link = &(*link)->next;
    *link = firing->next;
    for (struct step *step = firing->steps; step < firing->steps + firing->plan->actions.count; step++) {
        if (step->operation)
            operation_observe(step->operation, (struct operation_observer){0});
        if (step->operation && step->state == STEP_WAITING)
            operation_cancel(step->operation);
        worker_destroy(step->worker);
        environment_query_destroy(step->query);
        channel_cancel(firing->subject->runtime.channel, step);
    }
    watch_destroy(firing->nudge);
    subject_release(firing->subject);
    config_release(firing->config);
    arena_deinit(&firing->arena);
    free(firing);
}

// An upload that waits for its store holds up nothing but the actions that need it.
static void advance(void *context)
{
    static struct error *(*const begin[])(struct step *) = {
        [ACTION_COLLECT] = collect,
        [ACTION_EXECUTE] = execute,
        [ACTION_SET_VARIABLE] = set_variable,
        [ACTION_GET_VARIABLE] = get_variable,
    };
    struct firing *firing = context;
    size_t count = firing->plan->actions.count;
    struct step *next = firing->steps + firing->asked;
    if (firing->asked < count && !firing->has_failed && may_begin(firing, next)) {
        firing->asked++;
        next->state = STEP_ASKED;
        struct error *err = begin[next->plan->kind](next);
        if (err)
            step_end(next, err, NULL);
    }
    unsigned least = firing->asked < count && !firing->has_failed ? STEP_WAITING : STEP_ENDED;
    for (size_t i = 0; i < firing->asked; i++)
        least = MIN_OF(least, firing->steps[i].state);
    if (least >= STEP_BEGUN && !firing->has_begun && firing->observer.begun)
        firing->observer.begun(firing->observer.context);
    firing->has_begun = least >= STEP_BEGUN;
    if (least < STEP_DELAYED)
        return;
    if (firing->observer.ended)
        firing->observer.ended(firing->observer.context);
    firing_destroy(firing);
}

static void on_standing_lost(void *context, const char *location)
{
    (void)location;
    ((struct step *)context)->operation = NULL;
}

struct firing *firing_create(struct site *site, struct config *config, const struct rule_plan *plan,
                             struct subject *subject, struct operation **standing, struct firing_observer observer)
{
    struct firing *firing = NEW(struct firing);
    *firing = (struct firing){
        site->firings,
        site,
        config_retain(config),
        plan,
        subject_retain(subject),
        observer,
        .nudge = watch_timer(site->loop, advance, firing),
    };
    firing->steps = ARENA_NEW(&firing->arena, struct step, plan->actions.count + 1);
    firing->results = ARENA_NEW(&firing->arena, char *, plan->actions.count + 1);
    firing->values = (struct token_values){plan, &subject->id, firing->results, clock_unix_ns()};
    for (size_t i = 0; i < plan->actions.count; i++) {
        struct step *step = &firing->steps[i];
        *step = (struct step){firing, &plan->actions.items[i], .operation = STEAL(standing[i])};
        if (step->operation)
            operation_observe(step->operation, (struct operation_observer){step, .ended = on_standing_lost});
    }
    watch_schedule(firing->nudge, 0);
    return site->firings = firing;
}

void firing_disown(struct firing *firing)
{
    if (firing)
        firing->observer = (struct firing_observer){0};
}

void firings_destroy(struct site *site)
{
    for (struct firing *firing = site->firings, *next; firing; firing = next) {
        next = firing->next;
        firing_destroy(firing);
    }
}
