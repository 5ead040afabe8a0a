#include "net/monitor_client.h"

#include <inttypes.h>

#include "base/json_tree.h"
#include "base/text.h"
#include "net/http_problem.h"
#include "net/url.h"

enum { MAX_LISTED = 10 };

static const char *encoded(struct monitor_client *client, const char *text)
{
    SCOPED(buffer) struct buffer out = {0};
    url_put_encoded(&out, text);
    return arena_strdup(&client->arena, buffer_text(&out));
}

struct http_call_options monitor_client_prepare(struct monitor_client *client, const char *route,
                                                const struct remote_process *process, const char *query)
{
    struct arena *arena = &client->arena;
    const char *url = arena_printf(arena, "%s/%s", client->url, route);
    // Processes in several containers can have one pid, but each runtime has its own uid.
    if (process)
        url = process->uid ? arena_printf(arena, "%s?uid=%s", url, encoded(client, process->uid))
                           : arena_printf(arena, "%s?pid=%" PRId64, url, process->pid);
    if (query)
        url = arena_printf(arena, "%s%c%s", url, process ? '&' : '?', query);
    return (struct http_call_options){.url = url,
                                      .bearer = client->token,
                                      .trust = client->trust,
                                      .connect_ns = client->timeout_ns,
                                      .silence_ns = client->timeout_ns};
}

// Only the id is taken from Location: behind a proxy the rest is wrong, and the token is for one server alone.
struct http_call_options monitor_client_prepare_stop(struct monitor_client *client,
                                                     const struct http_response *response)
{
    const char *location = fields_get(&response->headers, "Location");
    if (!location)
        return (struct http_call_options){0};
    const char *route = arena_printf(&client->arena, "operations/%s", encoded(client, text_basename(location)));
    struct http_call_options options = monitor_client_prepare(client, route, NULL, "stop=true");
    options.method = "DELETE";
    return options;
}

struct error *monitor_client_check(const struct monitor_client *client, const struct http_response *response)
{
    if (response->status == 200)
        return NULL;
    struct error *err = error_wrap(http_response_error(response), "the monitor at %s declined", client->url);
    if (response->status == 401 || response->status == 403)
        return error_hint(err, client->token ? "check that the token is for this monitor, and has not expired"
                                             : "put its token in CLRLENS_TOKEN, or in a file for --token-file");
    if (response->status == 404)
        return error_hint(err,
                          "give the address of its API, by default https://HOST:52323, and not that of its metrics");
    if (response->status == 429)
        return error_hint(err, "try again when its other captures have ended");
    return err;
}

static struct error *parse(const struct monitor_client *client, const struct http_response *response,
                           struct json_tree **out)
{
    TRY(monitor_client_check(client, response));
    AUTO(error) struct error *err = json_tree_parse(response->body.data, response->body.size, JSON_PLAIN, out);
    return err ? error_create(ERROR_UNREACHABLE, "%s does not answer as a monitor does", client->url) : NULL;
}

static struct error *ask(struct monitor_client *client, const char *route, struct json_tree **out)
{
    struct http_call_options options = monitor_client_prepare(client, route, NULL, NULL);
    SCOPED(http_response) struct http_response response;
    TRY(http_call_wait(client->loop, &options, &response));
    return parse(client, &response, out);
}

static char *keep(struct monitor_client *client, const struct json_node *object, const char *key)
{
    const char *text = json_text(json_member(object, key), "");
    return *text ? arena_strdup(&client->arena, text) : NULL;
}

static struct error *introduce(struct monitor_client *client)
{
    AUTO(json_tree) struct json_tree *info = NULL, *list = NULL;
    TRY(ask(client, "info", &info));
    for (const struct json_node *each = json_first(json_member(&info->root, "capabilities")); each; each = each->next)
        client->is_clrlens |= text_equal(json_text(json_member(each, "name"), ""), "clrlens");

    TRY(ask(client, "processes", &list));
    for (const struct json_node *each = list->root.first; each; each = each->next) {
        double pid = json_double(json_member(each, "pid"), -1);
        if (!(pid >= 0 && pid <= INT32_MAX))
            return error_create(ERROR_UNREACHABLE, "%s lists a process without a pid", client->url);
        char *name = keep(client, each, "name");
        *array_push(&client->processes) = (struct remote_process){(int64_t)pid, keep(client, each, "uid"),
                                                                  name ? name : arena_strdup(&client->arena, "unknown"),
                                                                  json_is_true(json_member(each, "isDefault"))};
    }
    return NULL;
}

struct error *monitor_client_open(struct loop *loop, const struct monitor_access *access, struct monitor_client **out)
{
    SCOPED(url) struct url url = {0};
    TRY(error_wrap(url_parse(access->url, &url), "bad value for --monitor"));
    if (url.user || url.query)
        return error_hint(error_create(ERROR_INPUT, "the monitor's address has a user or a query"),
                          "put the token in CLRLENS_TOKEN, or in a file for --token-file");
    if (!url.secure && (access->ca_path || access->pin))
        return error_create(ERROR_INPUT, "--ca and --pin are for an https:// address");

    AUTO(monitor_client) struct monitor_client *client = NEW(struct monitor_client);
    *client = (struct monitor_client){loop, .timeout_ns = access->timeout_ns};
    AUTO_FREE char *base = url_base(&url);
    client->url = arena_strdup(&client->arena, base);
    client->token = access->token ? arena_strdup(&client->arena, access->token) : NULL;
    if (url.secure)
        TRY(tls_trust_create(access->ca_path, access->pin, &client->trust));
    TRY(introduce(client));
    *out = STEAL(client);
    return NULL;
}

void monitor_client_destroy(struct monitor_client *client)
{
    if (!client)
        return;
    tls_trust_destroy(client->trust);
    array_deinit(&client->processes);
    arena_deinit(&client->arena);
    free(client);
}

// `Orders.Api` for `dotnet Orders.Api.dll`, as on this machine. A runtime may not know its assembly yet, or ever.
static char *app_of(struct monitor_client *client, const struct remote_process *process)
{
    const char *end = process->command && text_equal(process->name, "dotnet") ? strstr(process->command, ".dll") : NULL;
    const char *start = end;
    while (start && start > process->command && !strchr(" /\\\"", start[-1]))
        start--;
    return start != end ? arena_copy(&client->arena, start, (size_t)(end - start)) : process->assembly;
}

struct error *monitor_client_survey(struct monitor_client *client)
{
    array_each (process, &client->processes) {
        struct http_call_options options = monitor_client_prepare(client, "process", process, NULL);
        SCOPED(http_response) struct http_response response;
        TRY(http_call_wait(client->loop, &options, &response));
        if (response.status == 400) // it has just exited
            continue;
        AUTO(json_tree) struct json_tree *tree = NULL;
        TRY(parse(client, &response, &tree));
        process->assembly = keep(client, &tree->root, "managedEntryPointAssemblyName");
        process->command = keep(client, &tree->root, "commandLine");
        process->app = app_of(client, process);
        const char *version = fields_get(&response.headers, MONITOR_RUNTIME_HEADER);
        process->runtime = version && *version ? arena_strdup(&client->arena, version) : NULL;
    }
    return NULL;
}

static bool fits(const struct remote_process *process, int64_t pid, const char *name)
{
    if (pid)
        return process->pid == pid;
    if (!name)
        return process->is_default;
    return text_same(process->name, name) || (process->app && text_same(process->app, name)) ||
           (process->assembly && text_same(process->assembly, name));
}

static struct error *list_choices(const struct monitor_client *client, struct error *err)
{
    if (!client->processes.count)
        return err;
    SCOPED(buffer) struct buffer list = {0};
    for (size_t i = 0; i < MIN_OF(client->processes.count, MAX_LISTED); i++) {
        const struct remote_process *process = &client->processes.items[i];
        buffer_printf(&list, "%s%" PRId64 " (%s)", i ? ", " : "", process->pid,
                      process->app ? process->app : process->name);
    }
    return error_hint(err, "choose with -p or -n from %s%s", buffer_text(&list),
                      client->processes.count > MAX_LISTED ? ", ..." : "");
}

struct error *monitor_client_choose(struct monitor_client *client, int64_t pid, const char *name,
                                    const struct remote_process **out)
{
    if (!pid)
        TRY(monitor_client_survey(client));
    size_t found = 0;
    array_each (process, &client->processes) {
        if (fits(process, pid, name) || (!pid && !name && client->processes.count == 1)) {
            *out = process;
            found++;
        }
    }
    if (found == 1)
        return NULL;
    const char *amount = found || (!pid && !name && client->processes.count) ? "several processes" : "no process";
    AUTO_FREE char *which = pid    ? xasprintf(" with pid %" PRId64, pid)
                            : name ? xasprintf(" named '%s'", name)
                                   : xstrdup("");
    return list_choices(client, error_create(client->processes.count && !pid ? ERROR_INPUT : ERROR_UNREACHABLE,
                                             "the monitor at %s has %s%s", client->url, amount, which));
}
