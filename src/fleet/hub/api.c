#include "fleet/hub/api.h"

#include "base/text.h"
#include "fleet/hub/access.h"

static struct call *call_create(struct hub *hub, struct http_request *request)
{
    struct call *call = NEW(struct call);
    *call = (struct call){hub, hub->db, request, .json = {&call->answer}, .type = "application/json"};
    return call;
}

static void call_destroy(struct call *call)
{
    json_tree_destroy(call->tree);
    buffer_deinit(&call->answer);
    free(call->refusal);
    free(call);
}

int call_refuse(struct call *call, int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    free(call->refusal);
    call->refusal = xvasprintf(format, arguments);
    va_end(arguments);
    return status;
}

int call_fail(struct call *call, int status, struct error *err)
{
    free(call->refusal);
    call->refusal = error_explain(err);
    if (status >= 500)
        hub_complain(call->hub, err);
    else
        error_destroy(err);
    return status;
}

void call_finish(struct call *call, int status)
{
    struct http_request *request = call->request;
    struct error *err = status < 300 ? db_commit(call->db) : db_abandon(call->db);
    if (err) {
        status = call_fail(call, 503, err);
        fields_deinit(&request->reply_headers);
    }
    if (status == 401)
        fields_add(&request->reply_headers, "WWW-Authenticate", "Bearer");
    if (status >= 400)
        http_reply_problem(request, status, "%s", call->refusal);
    else
        http_reply(request, status, call->answer.size ? call->type : NULL, call->answer.data, call->answer.size);
    call_destroy(call);
}

void call_finish_with_file(struct call *call, const char *type, int fd)
{
    http_reply_file(call->request, 200, type, fd);
    call_destroy(call);
}

void call_audit(struct call *call, const char *action, const char *subject_format, ...)
{
    va_list arguments;
    va_start(arguments, subject_format);
    AUTO_FREE char *subject = xvasprintf(subject_format, arguments);
    va_end(arguments);

    // A proxy adds the address that it saw last. Those before it are the client's own claims.
    const char *address = call->request->peer;
    if (call->hub->options.is_behind_proxy)
        array_each (header, &call->request->headers.pairs)
            if (text_same(header->name, "X-Forwarded-For"))
                address = strrchr(header->value, ',') ? strrchr(header->value, ',') + 1 : header->value;
    DB_RUN(call->db,
           "INSERT INTO audit (time, who, address, action, subject) "
           "VALUES (now(), ?, substr(trim(?), 1, 64), ?, substr(?, 1, 1000))",
           value_text(call->caller.name), value_text(address), value_text(action), value_text(subject));
}

const char *call_capture(const struct call *call, const char *name)
{
    return fields_get(&call->request->captures, name);
}

const char *call_parameter(const struct call *call, const char *name)
{
    const char *value = fields_get(&call->request->query, name);
    return value && *value ? value : NULL;
}

static void admit(void *context, struct http_request *request)
{
    struct call *call = call_create(context, request);
    int refusal = access_check(call);
    if (refusal) {
        call_finish(call, refusal);
        return;
    }
    call_destroy(call);
    http_request_admit(request);
}

static int run(struct call *call)
{
    const struct http_request *request = call->request;
    unsigned flags = request->route->flags;
    int refusal = access_check(call); // again, because a token may be revoked while a body comes
    if (refusal)
        return refusal;
    if (flags & TAKES_JSON) {
        REQUIRE(call, error_wrap(json_tree_parse(request->body.data, request->body.size, JSON_PLAIN, &call->tree),
                                 "the body is not JSON"));
        call->body = &call->tree->root;
        if (call->body->type != JSON_OBJECT)
            return call_refuse(call, 400, "the body must be a JSON object");
    }
    if (flags & (WRITES | WRITES_CASUALLY))
        db_begin(call->db, flags & WRITES ? DB_DURABLE : DB_CASUAL);
    return ((const struct operation *)request->route->data)->run(call);
}

void api_dispatch(void *context, struct http_request *request)
{
    struct call *call = call_create(context, request);
    int status = run(call);
    if (status != ANSWER_LATER)
        call_finish(call, status);
    else
        hub_complain(call->hub, db_commit(call->db));
}

struct http_server *api_create_server(struct hub *hub)
{
    return http_server_create(hub->loop, &(struct http_server_options){api_routes, hub, admit});
}
