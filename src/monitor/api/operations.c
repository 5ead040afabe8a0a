// The routes under /operations.
#include "base/interner.h"
#include "base/text.h"
#include "monitor/api/routes.h"
#include "monitor/settings/values.h"

static const char *const state_names[] = {"Starting", "Running", "Stopping", "Succeeded", "Failed", "Cancelled"};

// `list` may be NULL.
static void split_tags(const char *list, struct interner *out)
{
    AUTO_FREE char *copy = xstrdup(list ? list : "");
    for (char *rest = copy, *tag; (tag = strsep(&rest, ","));)
        interner_add_text(out, text_trim(tag));
}

static void open_summary(const struct operation_status *status, struct json *json)
{
    json_open(json, '{');
    json_text_member(json, "operationId", status->id);
    json_text_member(json, "createdDateTime", format_utc(status->created_unix_ns).text);
    json_text_member(json, "status", state_names[status->state]);
    json_key(json, "process");
    json_open(json, '{');
    json_integer_member(json, "pid", status->pid);
    json_text_member(json, "uid", status->uid);
    json_text_member(json, "name", status->name);
    json_close(json, '}');
    json_text_member(json, "egressProviderName", status->egress);
    json_bool_member(json, "isStoppable", order_types[status->kind].is_stoppable);
    SCOPED(interner) struct interner tags = {0};
    split_tags(status->tags, &tags);
    json_key(json, "tags");
    json_open(json, '[');
    for (uint32_t id = 1; id < interner_limit(&tags); id++)
        json_string(json, interner_text(&tags, id));
    json_close(json, ']');
}

static bool has_tags(const struct operation_status *status, const char *wanted)
{
    SCOPED(interner) struct interner tags = {0};
    split_tags(status->tags, &tags);
    uint32_t own = interner_limit(&tags);
    split_tags(wanted, &tags);
    return interner_limit(&tags) == own;
}

struct error *serve_operations(struct api_call *call)
{
    SCOPED(buffer) struct buffer body = {0};
    struct json json = {&body};
    json_open(&json, '[');
    for (const struct operation *operation = NULL; (operation = operations_next(call->site, operation));) {
        const struct operation_status *status = operation_status(operation);
        if (api_query_matches(call, status->pid, status->uid, status->name, status->app) &&
            has_tags(status, api_query(call, "tags"))) {
            open_summary(status, &json);
            json_close(&json, '}');
        }
    }
    json_close(&json, ']');
    return api_reply_json(call, 200, &body);
}

static struct error *find_operation(const struct api_call *call, struct operation **out)
{
    const char *id = fields_get(&call->request->captures, "id");
    for (*out = NULL; (*out = operations_next(call->site, *out));)
        if (text_same(operation_status(*out)->id, id))
            return NULL;
    return error_hint(error_create(ERROR_INPUT, "there is no operation %.40s", id),
                      "of those that have ended, the last 100 are remembered");
}

struct error *serve_operation(struct api_call *call)
{
    struct operation *operation;
    TRY(find_operation(call, &operation));
    const struct operation_status *status = operation_status(operation);
    SCOPED(buffer) struct buffer body = {0};
    struct json json = {&body};
    open_summary(status, &json);
    json_text_member(&json, "resourceLocation", status->location);
    json_key(&json, "error");
    if (status->error) {
        json_open(&json, '{');
        json_text_member(&json, "code", "400");
        json_text_member(&json, "message", status->error);
        json_close(&json, '}');
    } else {
        json_raw(&json, "null");
    }
    json_close(&json, '}');
    return api_reply_json(call, status->state == OPERATION_SUCCEEDED ? 201 : 200, &body);
}

struct error *serve_operation_end(struct api_call *call)
{
    struct operation *operation;
    TRY(find_operation(call, &operation));
    bool stops = false;
    if (api_query(call, "stop") && !value_parse_bool(api_query(call, "stop"), &stops))
        return error_create(ERROR_INPUT, "stop is neither true nor false");
    if (operation_status(operation)->state >= OPERATION_SUCCEEDED)
        return error_create(ERROR_INPUT, "the operation has ended");
    if (stops)
        TRY(operation_stop(operation));
    else
        operation_cancel(operation);
    http_reply(call->request, stops ? 202 : 200, NULL, NULL, 0);
    return NULL;
}
