// The routes that capture something: each request becomes an order, as a rule's action would give it.
#include <inttypes.h>

#include "base/text.h"
#include "monitor/api/routes.h"
#include "monitor/attendant.h"
#include "monitor/egress.h"
#include "monitor/settings/values.h"

#define SOURCE "the request"

enum { MAX_FORMATS = 3, LONGEST_EXAMINATION_S = 3600, LONGEST_TAGS = 1024 };

static struct error *take_body(const struct api_call *call, struct settings *order)
{
    AUTO(settings) struct settings *body = settings_create();
    TRY(settings_add_json(body, call->request->body.data, call->request->body.size, SOURCE));
    for (const struct api_member *member = call->route->members; member->name; member++)
        settings_copy(order, settings_at(order, order->root, member->setting, SOURCE),
                      settings_at(body, body->root, member->name, SOURCE));
    return NULL;
}

static void take_query(const struct api_call *call, struct settings *order)
{
    static const char *const metrics_keys[] = {"IncludeDefaultProviders", "Providers", "Meters"};
    enum order_kind kind = call->route->order;
    if (kind == ORDER_TRACE)
        settings_set(order, "Profile", "Cpu,Http,Metrics,GcCollect", SOURCE);
    if (kind == ORDER_LOGS && api_query(call, "level"))
        settings_set(order, "UseAppFilters", "false", SOURCE);
    for (size_t i = 0; kind == ORDER_LIVE_METRICS && i < COUNT_OF(metrics_keys); i++)
        settings_copy(order, settings_at(order, order->root, metrics_keys[i], SOURCE),
                      setting_find(setting_find(call->site->config->root, "Metrics"), metrics_keys[i]));
    for (const struct api_parameter *parameter = call->route->parameters; parameter && parameter->name; parameter++)
        if (api_query(call, parameter->name))
            settings_set(order, parameter->setting, api_query(call, parameter->name), SOURCE);
}

static struct error *take_duration(const struct api_call *call, struct settings *order)
{
    const struct order_type *type = &order_types[call->route->order];
    const char *text = api_query(call, "durationSeconds");
    int64_t seconds, least = type->is_stoppable ? -1 : 2, most = type->is_stoppable ? INT32_MAX : LONGEST_EXAMINATION_S;
    if (!text || !type->usual_seconds)
        return NULL;
    if (!value_parse_integer(text, &seconds) || seconds < least || seconds > most)
        return error_create(ERROR_INPUT, "durationSeconds is not a whole number from %" PRId64 " to %" PRId64, least,
                            most);
    AUTO_FREE char *duration = xasprintf("%" PRId64 "s", seconds);
    settings_set(order, "Duration", seconds < 0 ? "0" : seconds ? duration : "1ms", SOURCE);
    return NULL;
}

// False if the client takes none. One that does not care gets stacks as text, although a rule gets them as JSON.
static bool take_format(const struct api_call *call, struct settings *order)
{
    const struct order_type *type = &order_types[call->route->order];
    if (!type->formats || setting_find(order->root, "Format"))
        return true;
    int first = call->route->order == ORDER_STACKS ? STACKS_TEXT : 0, count = 0;
    while (type->formats[count])
        count++;
    const char *offered[MAX_FORMATS + 1] = {0};
    for (int i = 0; i < count; i++)
        offered[i] = type->content_types[(first + i) % count];
    int liked = http_request_prefers(call->request, offered);
    if (liked < 0 || !count)
        return false;
    settings_set(order, "Format", type->formats[(first + liked) % count], SOURCE);
    return true;
}

static struct error *check_destination(const struct api_call *call)
{
    const char *egress = api_query(call, "egressProvider"), *tags = api_query(call, "tags");
    if (tags && strlen(tags) > LONGEST_TAGS)
        return error_create(ERROR_INPUT, "tags is longer than %d bytes", LONGEST_TAGS);
    if (egress && !egress_has(call->site->egress, egress))
        return error_create(ERROR_INPUT, "there is no egress provider '%s'", egress);
    if (!egress && !call->site->has_http_egress)
        return error_hint(error_create(ERROR_INPUT, "--no-http-egress forbids downloads"), "give an egressProvider");
    return NULL;
}

// An empty answer would say that none were thrown.
static struct error *check_history(const struct api_call *call)
{
    if (call->route->order != ORDER_EXCEPTIONS || call->subject->exceptions ||
        !config_allows(call->site->config, "Exceptions"))
        return NULL;
    attendant_keep_exceptions(call->subject->attendant);
    return error_hint(error_create(ERROR_INPUT, "the exceptions of process %d have not been kept, and are from now on",
                                   call->subject->id.pid),
                      "ask again later, or set InProcessFeatures:Exceptions:Enabled to keep those of every process");
}

static struct error *start(struct api_call *call, const struct setting *settings)
{
    struct http_request *request = call->request;
    const char *egress = api_query(call, "egressProvider"), *tags = api_query(call, "tags");
    struct operation *operation = NULL;
    TRY(operation_create(call->site, &(struct order){call->route->order, call->subject, settings}, &operation));
    if (!egress) {
        operation_send_to_client(operation, request, tags);
        return NULL;
    }
    TRY(operation_send_to_egress(operation, egress, NULL, tags));
    fields_add(&request->reply_headers, "Location", "%s/operations/%s", request->origin,
               operation_status(operation)->id);
    http_reply(request, 202, NULL, NULL, 0);
    return NULL;
}

struct error *serve_capture(struct api_call *call)
{
    enum order_kind kind = call->route->order;
    const struct order_type *type = &order_types[kind];
    AUTO(settings) struct settings *order = settings_create();
    if (call->route->body)
        TRY(take_body(call, order));
    else
        take_query(call, order);
    TRY(settings_check(order->root, type->settings, &(struct messenger){0}));
    TRY(order_check(kind, order->root));
    TRY(take_duration(call, order));
    TRY(check_destination(call));
    TRY(check_history(call));
    if (!take_format(call, order)) {
        http_reply_problem(call->request, 406, "the Accept header takes none of the formats of %s, such as %s",
                           call->route->path, type->content_types[0]);
        return NULL;
    }
    if (operations_count_busy(call->site, kind) < type->limit)
        return start(call, order->root);
    fields_add(&call->request->reply_headers, "Retry-After", "1");
    http_reply_problem(call->request, 429, "%s serves %u at a time; /operations shows what is under way",
                       call->route->path, type->limit);
    return NULL;
}

struct error *serve_parameters(struct api_call *call)
{
    http_reply_problem(call->request, 501, "/parameters is not supported, because it would load code into the app");
    return NULL;
}
