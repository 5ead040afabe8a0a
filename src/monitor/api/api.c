#include "monitor/api/api.h"

#include <strings.h>

#include "base/text.h"
#include "monitor/api/routes.h"
#include "monitor/auth.h"
#include "monitor/config.h"
#include "monitor/processes/filter.h"
#include "monitor/processes/roster.h"
#include "monitor/settings/values.h"
#include "net/url.h"

#define POLL_NS (5 * NS_PER_MS)

enum { MAX_BODY = 64 * 1024 };

struct route_list {
    struct http_route *items;
    size_t count, capacity;
};

struct api {
    struct site *site;
    struct route_list routes, public_routes;
    struct http_server *server, *metrics_server;
    struct tls_identity *identity;
    ARRAY(struct http_request *) parked; // until the processes that have just come have said who they are
    struct watch *poll;
    struct api_errand *errands;
};

struct error *api_reply_json(struct api_call *call, int status, const struct buffer *body)
{
    http_reply(call->request, status, "application/json; charset=utf-8", body->data, body->size);
    return NULL;
}

const char *api_query(const struct api_call *call, const char *name)
{
    const char *value = fields_get(&call->request->query, name);
    return value && *value ? value : NULL;
}

// An artifact's metadata has it without dashes.
static bool is_same_uid(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, "-");
        b += strspn(b, "-");
        if (!*a || strncasecmp(a, b, 1) != 0)
            return !*a && !*b;
    }
}

bool api_query_matches(const struct api_call *call, pid_t pid, const char *uid, const char *name, const char *app)
{
    const char *wanted_pid = api_query(call, "pid"), *wanted_uid = api_query(call, "uid");
    const char *wanted_name = api_query(call, "name");
    int64_t number;
    return (!wanted_pid || (value_parse_integer(wanted_pid, &number) && number == pid)) &&
           (!wanted_uid || is_same_uid(wanted_uid, uid)) &&
           (!wanted_name || text_same(wanted_name, name) || text_same(wanted_name, app));
}

static struct error *demand_one(size_t count, const char *by)
{
    if (count == 1)
        return NULL;
    return error_hint(count ? error_create(ERROR_INPUT, "%zu processes match %s", count, by)
                            : error_create(ERROR_INPUT, "no process matches %s", by),
                      "choose one from /processes by its pid or uid");
}

struct error *api_default_subject(const struct site *site, struct subject **out)
{
    size_t count = 0, position = 0;
    const struct setting *filters = setting_find(site->config->root, "DefaultProcess:Filters");
    struct subject *found = NULL;
    for (struct subject *subject; (subject = roster_next(site->roster, &position));)
        if (filters_match(filters, subject))
            found = subject, count++;
    *out = count == 1 ? found : NULL;
    return demand_one(count, filters ? "the filters of DefaultProcess" : "a request that names none");
}

static struct error *find_subject(struct api_call *call)
{
    if (!api_query(call, "pid") && !api_query(call, "uid") && !api_query(call, "name"))
        return api_default_subject(call->site, &call->subject);
    size_t count = 0, position = 0;
    for (struct subject *subject; (subject = roster_next(call->site->roster, &position));)
        if (api_query_matches(call, subject->id.pid, subject->id.uid, subject->id.name, subject->id.app))
            call->subject = subject, count++;
    return demand_one(count, "the request");
}

static struct error *perform(struct api_call *call)
{
    const char *pid = api_query(call, "pid");
    if (pid && !value_parse_integer(pid, &(int64_t){0}))
        return error_create(ERROR_INPUT, "pid is not a number");
    if (call->route->flags & ROUTE_PROCESS)
        TRY(find_subject(call));
    return call->route->serve(call);
}

static void serve(struct api *api, struct http_request *request)
{
    if (api->site->is_closing) {
        http_reply_problem(request, 503, "the monitor is shutting down");
        return;
    }
    AUTO(error) struct error *err = perform(&(struct api_call){api, api->site, request->route->data, request});
    AUTO_FREE char *detail = err ? error_explain(err) : NULL;
    if (err)
        http_reply_problem(request, 400, "%s", detail);
}

static void serve_parked(void *context)
{
    struct api *api = context;
    if (roster_awaits_answer(api->site->roster) && !api->site->is_closing) {
        watch_schedule(api->poll, POLL_NS);
        return;
    }
    array_each (request, &api->parked)
        serve(api, *request);
    api->parked.count = 0;
}

static void handle(void *context, struct http_request *request)
{
    struct api *api = context;
    journal_say(&api->site->journal, LOG_DEBUG, "%s %s from %s", request->method, request->path, request->peer);
    if (request->route->flags & ROUTE_ROSTER) {
        roster_refresh(api->site->roster);
        *array_push(&api->parked) = request;
        serve_parked(api);
    } else {
        serve(api, request);
    }
}

static bool is_allowed_origin(const struct api *api, const char *origin)
{
    AUTO_FREE char *list = xstrdup(setting_text(api->site->config->root, "CorsConfiguration:AllowedOrigins", ""));
    for (char *rest = list, *entry; origin && *origin && (entry = strsep(&rest, ";"));)
        if (text_same(text_trim(entry), origin) || text_equal(text_trim(entry), "*"))
            return true;
    return false;
}

static void handle_preflight(void *context, struct http_request *request)
{
    if (is_allowed_origin(context, fields_get(&request->headers, "Origin"))) {
        fields_add(&request->reply_headers, "Access-Control-Allow-Methods", "GET, POST, DELETE");
        fields_add(&request->reply_headers, "Access-Control-Allow-Headers", "Authorization, Content-Type, Accept");
    }
    http_reply(request, 204, NULL, NULL, 0);
}

static void admit(void *context, struct http_request *request)
{
    struct api *api = context;
    const char *origin = fields_get(&request->headers, "Origin");
    if (is_allowed_origin(api, origin)) {
        fields_add(&request->reply_headers, "Access-Control-Allow-Origin", "%s", origin);
        fields_add(&request->reply_headers, "Access-Control-Expose-Headers", "Location, Content-Disposition");
        fields_add(&request->reply_headers, "Vary", "Origin");
    }
    if (request->route->flags & ROUTE_PUBLIC)
        http_request_admit(request);
    else
        auth_check(api->site->auth, request);
}

struct api *api_create(struct site *site)
{
    struct api *api = NEW(struct api);
    *api = (struct api){site, .poll = watch_timer(site->loop, serve_parked, api)};
    for (const struct api_route *route = monitor_routes; route->path; route++) {
        size_t max_body = text_equal(route->method, "POST") ? MAX_BODY : 0;
        struct http_route entry = {route->method, route->path, handle, max_body, route->flags, route};
        *array_push(&api->routes) = entry;
        if (route->flags & ROUTE_PUBLIC)
            *array_push(&api->public_routes) = entry;
        if (!route[1].path || !text_equal(route->path, route[1].path))
            *array_push(&api->routes) = (struct http_route){"OPTIONS", route->path, handle_preflight, 0, ROUTE_PUBLIC};
    }
    *array_push(&api->routes) = *array_push(&api->public_routes) = (struct http_route){0};
    api->server = http_server_create(site->loop, &(struct http_server_options){api->routes.items, api, admit});
    api->metrics_server = http_server_create(site->loop, &(struct http_server_options){api->public_routes.items, api});
    return api;
}

void api_destroy(struct api *api)
{
    if (!api)
        return;
    array_each (request, &api->parked)
        http_stream_abort(*request);
    while (api->errands)
        api->errands->abandon(api->errands);
    http_server_destroy(api->server);
    http_server_destroy(api->metrics_server);
    tls_identity_destroy(api->identity);
    watch_destroy(api->poll);
    array_deinit(&api->parked);
    array_deinit(&api->routes);
    array_deinit(&api->public_routes);
    free(api);
}

static struct error *listen_at(struct api *api, struct http_server *server, const char *url)
{
    const struct journal *journal = &api->site->journal;
    struct setting *root = api->site->config->root;
    bool is_secure = strncasecmp(url, "https:", strlen("https:")) == 0;
    if (is_secure && !api->identity) {
        TRY(auth_read_identity(root, &api->identity));
        journal_say(journal, LOG_INFORMATION, "the certificate's SHA-256, for --pin, is %s",
                    tls_identity_pin(api->identity));
    }
    AUTO_FREE char *bound = NULL;
    TRY(http_server_listen(server, url, api->identity, &bound));
    journal_say(journal, LOG_INFORMATION, "%s: %s", server == api->server ? "Now listening on" : "Metrics are on",
                bound);
    SCOPED(url) struct url parts = {0};
    TRY(url_parse(bound, &parts));
    if (server == api->server && !is_secure && !url_is_loopback(&parts))
        journal_say(journal, LOG_WARNING, "%s is not encrypted: whoever sees the traffic gets tokens and dumps", bound);
    return NULL;
}

static struct error *listen_at_all(struct api *api, struct http_server *server, const char *key)
{
    const struct setting *setting = setting_find(api->site->config->root, key);
    AUTO_FREE char *list = xstrdup(setting_text(setting, "", ""));
    for (char *rest = list, *url; (url = strsep(&rest, ";"));) {
        url = text_trim(url);
        struct error *err = *url ? listen_at(api, server, url) : NULL;
        if (err)
            return error_wrap(err, "%s (from %s)", key, setting->source);
    }
    return NULL;
}

struct error *api_listen(struct api *api)
{
    if (!setting_find(api->site->config->root, "Urls"))
        return error_create(ERROR_INPUT, "Urls is empty, so the API would have no address");
    if (api->site->has_metrics)
        TRY(listen_at_all(api, api->metrics_server, "Metrics:Endpoints"));
    return listen_at_all(api, api->server, "Urls");
}

void api_add_errand(struct api *api, struct api_errand *errand)
{
    errand->next = api->errands;
    api->errands = errand;
}

void api_remove_errand(struct api *api, struct api_errand *errand)
{
    struct api_errand **link = &api->errands;
    while (*link != errand)
        link = &(*link)->next;
    *link = errand->next;
}
