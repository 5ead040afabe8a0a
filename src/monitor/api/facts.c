// The routes that tell what the monitor knows of itself and of its processes.
#include "base/text.h"
#include "monitor/api/api.h"
#include "monitor/api/routes.h"
#include "monitor/attendant.h"
#include "monitor/processes/roster.h"
#include "net/monitor_client.h"
#include "target/environment.h"

static void open_process(const struct subject_identity *id, struct json *json)
{
    json_open(json, '{');
    json_integer_member(json, "pid", id->pid);
    json_text_member(json, "uid", id->uid);
    json_text_member(json, "name", id->name);
}

struct error *serve_processes(struct api_call *call)
{
    struct subject *usual = NULL;
    error_destroy(api_default_subject(call->site, &usual));
    SCOPED(buffer) struct buffer body = {0};
    struct json json = {&body};
    json_open(&json, '[');
    size_t position = 0;
    for (const struct subject *subject; (subject = roster_next(call->site->roster, &position));) {
        open_process(&subject->id, &json);
        json_bool_member(&json, "isDefault", subject == usual);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    return api_reply_json(call, 200, &body);
}

struct error *serve_process(struct api_call *call)
{
    const struct subject_identity *id = &call->subject->id;
    SCOPED(buffer) struct buffer body = {0};
    struct json json = {&body};
    open_process(id, &json);
    json_text_member(&json, "commandLine", id->command);
    json_text_member(&json, "operatingSystem", id->system);
    json_text_member(&json, "processArchitecture", id->architecture);
    json_text_member(&json, "managedEntryPointAssemblyName", id->assembly);
    json_close(&json, '}');
    const char *version = call->subject->runtime.process.runtime;
    if (version)
        fields_add(&call->request->reply_headers, MONITOR_RUNTIME_HEADER, "%.*s",
                   (int)strspn(version, "0123456789abcdefghijklmnopqrstuvwxyz.-"), version);
    return api_reply_json(call, 200, &body);
}

struct inquiry {
    struct api_errand errand;
    struct api_call call;
    struct environment_query *query;
};

static void inquiry_destroy(struct inquiry *inquiry)
{
    api_remove_errand(inquiry->call.api, &inquiry->errand);
    environment_query_destroy(inquiry->query);
    subject_release(inquiry->call.subject);
    free(inquiry);
}

static void abandon_inquiry(struct api_errand *errand)
{
    struct inquiry *inquiry = (struct inquiry *)errand;
    http_stream_abort(inquiry->call.request);
    inquiry_destroy(inquiry);
}

static void on_inquirer_left(void *context)
{
    abandon_inquiry(context);
}

static void on_environment(void *context, struct error *err, const struct buffer *variables)
{
    struct inquiry *inquiry = context;
    SCOPED(buffer) struct buffer body = {0}, name = {0};
    struct json json = {&body};
    const char *value;
    json_open(&json, '{');
    for (size_t position = 0; !err && environment_next(variables, &position, &name, &value);)
        json_text_member(&json, buffer_text(&name), value);
    json_close(&json, '}');
    AUTO_FREE char *detail = err ? error_describe(err) : NULL;
    if (detail)
        http_reply_problem(inquiry->call.request, 400, "%s", detail);
    error_destroy(err ? err : api_reply_json(&inquiry->call, 200, &body));
    inquiry_destroy(inquiry);
}

struct error *serve_environment(struct api_call *call)
{
    struct inquiry *inquiry = NEW(struct inquiry);
    *inquiry = (struct inquiry){{.abandon = abandon_inquiry}, *call};
    inquiry->query = environment_query_create(call->site->loop, &subject_retain(call->subject)->runtime,
                                              SUBJECT_TIMEOUT_NS, on_environment, inquiry);
    api_add_errand(call->api, &inquiry->errand);
    http_request_observe(call->request, (struct http_observer){.left = on_inquirer_left, .context = inquiry});
    return NULL;
}

struct error *serve_info(struct api_call *call)
{
    const struct site *site = call->site;
    const struct {
        const char *name;
        bool is_enabled;
    } capabilities[] = {
        {"exceptions", config_allows(site->config, "Exceptions")},
        {"parameters", false},
        {"call_stacks", config_allows(site->config, "CallStacks")},
        {"metrics", site->has_metrics},
        {"http_egress", site->has_http_egress},
        {"clrlens", true}, // /doctor, /report and our profiles
    };
    SCOPED(buffer) struct buffer body = {0};
    struct json json = {&body};
    json_open(&json, '{');
    json_text_member(&json, "version", CLRLENS_VERSION);
    json_text_member(&json, "runtimeVersion", NULL); // it runs on none
    json_text_member(&json, "diagnosticPortMode", site->port_path ? "Listen" : "Connect");
    json_text_member(&json, "diagnosticPortName", site->port_path);
    json_key(&json, "capabilities");
    json_open(&json, '[');
    for (size_t i = 0; i < COUNT_OF(capabilities); i++) {
        json_open(&json, '{');
        json_text_member(&json, "name", capabilities[i].name);
        json_bool_member(&json, "enabled", capabilities[i].is_enabled);
        json_close(&json, '}');
    }
    json_close(&json, ']');
    json_close(&json, '}');
    return api_reply_json(call, 200, &body);
}

struct error *serve_metrics(struct api_call *call)
{
    if (!call->site->has_metrics)
        return error_create(ERROR_INPUT, "metrics are turned off by Metrics:Enabled or --metrics");
    struct metrics_page page = {0};
    size_t position = 0;
    for (const struct subject *subject; (subject = roster_next(call->site->roster, &position));)
        metrics_page_add(&page, attendant_metrics(subject->attendant));
    SCOPED(buffer) struct buffer body = {0};
    metrics_page_write(&page, &body);
    http_reply(call->request, 200, "text/plain; version=0.0.4; charset=utf-8", body.data, body.size);
    return NULL;
}

struct error *serve_rules(struct api_call *call)
{
    SCOPED(buffer) struct buffer body = {0};
    struct json json = {&body};
    json_open(&json, '{');
    struct rule *rule;
    for (size_t i = 0; (rule = attendant_rule(call->subject->attendant, i)); i++) {
        json_key(&json, rule_plan(rule)->name);
        rule_describe(rule, false, &json);
    }
    json_close(&json, '}');
    return api_reply_json(call, 200, &body);
}

struct error *serve_rule(struct api_call *call)
{
    const char *name = fields_get(&call->request->captures, "name");
    struct rule *rule;
    for (size_t i = 0; (rule = attendant_rule(call->subject->attendant, i)); i++) {
        if (!text_same(rule_plan(rule)->name, name))
            continue;
        SCOPED(buffer) struct buffer body = {0};
        rule_describe(rule, true, &(struct json){&body});
        return api_reply_json(call, 200, &body);
    }
    return error_hint(error_create(ERROR_INPUT, "no rule '%s' applies to process %d", name, call->subject->id.pid),
                      "/collectionrules lists those that do");
}
