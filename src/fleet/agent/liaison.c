#include "fleet/agent/liaison.h"

#include "base/text.h"
#include "base/units.h"
#include "net/crypto.h"

#define SHORTEST_PAUSE_NS (200 * NS_PER_MS)
#define LONGEST_PAUSE_NS (300 * NS_PER_SECOND)
#define LONGEST_REST_NS (30 * NS_PER_SECOND)
#define CALL_NS (30 * NS_PER_SECOND)

enum {
    MAX_ASSIGNMENTS = 200,
    MAX_PROCESSES = 500,
    MAX_COMPLAINTS = 100,
    LONGEST_COMPLAINT = 500,
    LARGEST_ANSWER = 256 * 1024
};

struct complaint {
    struct assignment_origin origin;
    char *message;
    bool is_sent; // in the check-in that is under way
};

struct order_ids {
    int64_t *items;
    size_t count, capacity;
};

struct liaison {
    struct liaison_options options;
    struct liaison_listener listener;
    struct loop *loop;
    struct hub_client *given, *enrolled; // by the token that we were given, and by the one that it got us
    struct http_call *call;
    struct watch *timer;
    ARRAY(struct complaint) complaints;
    struct order_ids taken; // those of the last answer, which the hub repeats until it hears of them
    bool must_enrol, was_answered, is_in_touch, has_news;
    int64_t rest_ns;
    char *trouble; // that was last logged
};

static struct hub_client *client_of(const struct liaison *liaison)
{
    return liaison->enrolled ? liaison->enrolled : liaison->given;
}

// Less up to a quarter, so that agents that began together do not stay so.
static void pause_for(struct liaison *liaison, int64_t pause_ns)
{
    watch_schedule(liaison->timer, pause_ns - crypto_random_up_to(pause_ns / 4));
}

void liaison_hurry(struct liaison *liaison)
{
    if (!liaison->has_news && liaison->is_in_touch && !liaison->call)
        pause_for(liaison, SHORTEST_PAUSE_NS);
    liaison->has_news = true;
}

static void forget_complaint(struct liaison *liaison, struct complaint *complaint)
{
    free(complaint->origin.schedule);
    free(complaint->message);
    const struct complaint *end = liaison->complaints.items + --liaison->complaints.count;
    memmove(complaint, complaint + 1, (size_t)(end - complaint) * sizeof *complaint);
}

static bool is_same_origin(const struct assignment_origin *a, const struct assignment_origin *b)
{
    return a->order == b->order && (a->order || (a->schedule && b->schedule && text_equal(a->schedule, b->schedule)));
}

static void add_complaint(struct liaison *liaison, const struct assignment_origin *origin, const char *message)
{
    for (size_t i = liaison->complaints.count; i--;)
        if (is_same_origin(&liaison->complaints.items[i].origin, origin))
            forget_complaint(liaison, &liaison->complaints.items[i]);
    if (liaison->complaints.count == MAX_COMPLAINTS)
        forget_complaint(liaison, liaison->complaints.items);
    *array_push(&liaison->complaints) =
        (struct complaint){{origin->schedule ? xstrdup(origin->schedule) : NULL, origin->order},
                           xasprintf("%.*s", LONGEST_COMPLAINT, message)};
}

void liaison_report(struct liaison *liaison, const struct assignment_origin *origin, const char *message)
{
    add_complaint(liaison, origin, message);
    liaison_hurry(liaison);
}

// Takes over `err`. It is no news: a schedule that we refuse comes with every answer.
static void refuse(struct liaison *liaison, const struct assignment *assignment, struct error *err)
{
    AUTO(error) struct error *refusal = error_wrap(err, "the agent refuses it");
    AUTO_FREE char *message = error_describe(refusal);
    add_complaint(liaison, &assignment->origin, message);
}

static struct error *check_count(size_t count)
{
    return count < MAX_ASSIGNMENTS ? NULL : error_create(ERROR_INPUT, "it has %d others already", MAX_ASSIGNMENTS);
}

static void take_schedules(struct liaison *liaison, const struct json_node *list)
{
    AUTO_ARRAY ARRAY(struct assignment) schedules = {0};
    for (const struct json_node *entry = json_first(list); entry; entry = entry->next) {
        SCOPED(assignment) struct assignment schedule;
        struct error *err = assignment_read_schedule(entry, &schedule);
        if (err || (err = check_count(schedules.count)))
            refuse(liaison, &schedule, err);
        else
            *array_push(&schedules) = assignment_copy(&schedule);
    }
    liaison->listener.schedules(liaison->listener.context, schedules.items, schedules.count);
    array_each (schedule, &schedules)
        assignment_deinit(schedule);
}

static bool is_among(const struct order_ids *ids, int64_t id)
{
    array_each (known, ids)
        if (*known == id)
            return true;
    return false;
}

static void take_orders(struct liaison *liaison, const struct json_node *list)
{
    AUTO_ARRAY struct order_ids known = liaison->taken;
    liaison->taken = (struct order_ids){0};
    for (const struct json_node *entry = json_first(list); entry && liaison->taken.count < MAX_ASSIGNMENTS;
         entry = entry->next) {
        SCOPED(assignment) struct assignment order;
        AUTO(error) struct error *err = assignment_read_order(entry, &order);
        if (!order.origin.order)
            continue;
        *array_push(&liaison->taken) = order.origin.order;
        if (is_among(&known, order.origin.order))
            continue;
        liaison->has_news = true;
        if (err)
            refuse(liaison, &order, STEAL(err));
        else
            liaison->listener.order(liaison->listener.context, &order);
    }
}

static struct error *not_a_hub(void)
{
    return error_create(ERROR_UNREACHABLE, "the server's answer is not that of a hub");
}

static struct error *take_check_in(struct liaison *liaison, const struct json_node *answer)
{
    const char *name = json_text(json_member(answer, "agent"), NULL);
    if (!name)
        return not_a_hub();
    for (size_t i = liaison->complaints.count; i--;)
        if (liaison->complaints.items[i].is_sent)
            forget_complaint(liaison, &liaison->complaints.items[i]);
    if (!liaison->is_in_touch) {
        messenger_say(&liaison->listener.messenger, MESSAGE_NOTE, "checked in at the hub as %s", name);
        liaison->listener.reached(liaison->listener.context, client_of(liaison));
    }
    liaison->was_answered = liaison->is_in_touch = true;
    liaison->rest_ns = 0;
    free(STEAL(liaison->trouble));
    take_schedules(liaison, json_member(answer, "schedules"));
    take_orders(liaison, json_member(answer, "orders"));
    double pause_ns = liaison->has_news ? 0 : json_double(json_member(answer, "poll_seconds"), 10) * 1e9;
    pause_for(liaison, (int64_t)MIN_OF(MAX_OF(pause_ns, SHORTEST_PAUSE_NS), LONGEST_PAUSE_NS));
    return NULL;
}

static struct error *take_enrolment(struct liaison *liaison, const struct json_node *answer)
{
    struct hub_address address = liaison->options.address;
    address.token = json_text(json_member(answer, "token"), NULL);
    if (!address.token)
        return not_a_hub();
    TRY(hub_client_open(liaison->loop, &address, &liaison->enrolled));
    liaison->must_enrol = false;
    watch_schedule(liaison->timer, 0);
    return NULL;
}

// Takes over `err`.
static void try_later(struct liaison *liaison, struct error *err)
{
    AUTO_FREE char *trouble = error_explain(err);
    if (!liaison->trouble || !text_equal(liaison->trouble, trouble)) {
        messenger_say(&liaison->listener.messenger, MESSAGE_WARNING, "cannot check in, and will keep trying: %s",
                      trouble);
        free(liaison->trouble);
        liaison->trouble = STEAL(trouble);
    }
    error_destroy(err);
    liaison->is_in_touch = false;
    liaison->rest_ns = MIN_OF(MAX_OF(2 * liaison->rest_ns, NS_PER_SECOND / 2), LONGEST_REST_NS);
    pause_for(liaison, liaison->rest_ns);
}

// A proxy or a gateway may say 401 or 403 as well, and that is no word on our token.
static bool is_refusal_of_token(const struct http_response *response)
{
    const char *type = fields_get(&response->headers, "Content-Type");
    return (response->status == 401 || response->status == 403) && type &&
           text_starts_with(type, "application/problem+json");
}

// Takes over `err`.
static void take_refusal(struct liaison *liaison, int status, struct error *err)
{
    if (liaison->enrolled) {
        liaison->listener.reached(liaison->listener.context, NULL);
        hub_client_destroy(STEAL(liaison->enrolled));
        liaison->must_enrol = true;
        try_later(liaison, error_hint(err, "enrolling again, in case another agent has taken the name %s",
                                      liaison->options.name));
    } else if (status == 403 && !liaison->must_enrol) { // as for an enrolment token
        error_destroy(err);
        liaison->must_enrol = true;
        watch_schedule(liaison->timer, 0);
    } else {
        liaison->listener.dismissed(liaison->listener.context,
                                    error_hint(error_wrap(err, "the hub does not accept this agent"),
                                               "get a token with `clrlens agent new NAME`"));
    }
}

static void on_answer(void *context, struct error *err, struct http_response *response)
{
    struct liaison *liaison = context;
    int refusal = !err && is_refusal_of_token(response) ? response->status : 0;
    AUTO(json_tree) struct json_tree *answer = NULL;
    if (!err)
        err = hub_response_read(response, &answer);
    http_call_destroy(STEAL(liaison->call));
    if (!err)
        err = (liaison->must_enrol ? take_enrolment : take_check_in)(liaison, &answer->root);
    if (err && refusal)
        take_refusal(liaison, refusal, err);
    else if (err)
        try_later(liaison, err);
}

static void put_processes(struct json *json, const struct census *census)
{
    json_key(json, "processes");
    json_open(json, '[');
    for (size_t i = 0; i < MIN_OF(census->residents.count, MAX_PROCESSES); i++) {
        const struct resident *resident = &census->residents.items[i];
        json_open(json, '{');
        json_integer_member(json, "pid", resident->pid);
        json_put_text(json, "app", resident->process.name);
        json_put_fields(json, "labels", &resident->labels);
        json_close(json, '}');
    }
    json_close(json, ']');
}

static void put_check_in(struct liaison *liaison, struct json *json)
{
    json_put_text(json, "version", CLRLENS_VERSION);
    json_bool_member(json, "just_started", !liaison->was_answered);
    json_put_fields(json, "labels", liaison->options.labels);
    put_processes(json, liaison->listener.census(liaison->listener.context));
    json_key(json, "errors");
    json_open(json, '[');
    array_each (complaint, &liaison->complaints) {
        json_open(json, '{');
        json_put_text(json, "schedule", complaint->origin.schedule);
        if (complaint->origin.order)
            json_integer_member(json, "order", complaint->origin.order);
        json_put_text(json, "message", complaint->message);
        json_close(json, '}');
        complaint->is_sent = true;
    }
    json_close(json, ']');
    json_key(json, "taken");
    json_open(json, '[');
    array_each (id, &liaison->taken)
        json_integer(json, *id);
    json_close(json, ']');
    liaison->has_news = false;
}

static void call_hub(void *context)
{
    struct liaison *liaison = context;
    SCOPED(buffer) struct buffer body = {0};
    struct json json = {&body};
    json_open(&json, '{');
    if (liaison->must_enrol)
        json_put_text(&json, "name", liaison->options.name);
    else
        put_check_in(liaison, &json);
    json_close(&json, '}');
    SCOPED(fields) struct fields headers = {0};
    fields_add(&headers, "Content-Type", "application/json");
    struct http_call_options options = {"POST",
                                        liaison->must_enrol ? "/enrol" : "/checkin",
                                        &headers,
                                        .body = body.data,
                                        .size = body.size,
                                        .total_ns = CALL_NS,
                                        .max_body = LARGEST_ANSWER,
                                        .done = on_answer,
                                        .context = liaison};
    liaison->call = hub_client_start(client_of(liaison), &options);
}

struct error *liaison_create(struct loop *loop, const struct liaison_options *options,
                             const struct liaison_listener *listener, struct liaison **out)
{
    struct hub_client *client;
    TRY(hub_client_open(loop, &options->address, &client));
    struct liaison *liaison = NEW(struct liaison);
    *liaison = (struct liaison){*options, *listener, loop, client, .timer = watch_timer(loop, call_hub, liaison)};
    watch_schedule(liaison->timer, 0);
    *out = liaison;
    return NULL;
}

void liaison_destroy(struct liaison *liaison)
{
    if (!liaison)
        return;
    http_call_destroy(liaison->call);
    hub_client_destroy(liaison->enrolled);
    hub_client_destroy(liaison->given);
    watch_destroy(liaison->timer);
    while (liaison->complaints.count)
        forget_complaint(liaison, liaison->complaints.items);
    array_deinit(&liaison->complaints);
    array_deinit(&liaison->taken);
    free(liaison->trouble);
    free(liaison);
}
