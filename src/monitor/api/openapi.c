// The API described in OpenAPI 3.0, from the table of routes.
//
// A type is `string`, `integer`, `boolean`, `object`, `uuid`, `date-time`, a schema's name, `[T]` for a list, `{T}` for
// a map, or `a|b` for a choice. A final `?` allows null. A schema is a type, or `name:type` for each of its members.
#include <ctype.h>

#include "base/text.h"
#include "monitor/api/routes.h"

#define PROCESS "pid:integer uid:uuid name:string"
#define RULE "state:Running|ActionExecuting|Throttled|Finished stateReason:string"
#define OPERATION                                                                                             \
    "operationId:uuid createdDateTime:date-time status:Starting|Running|Stopping|Succeeded|Failed|Cancelled " \
    "process:OperationProcess egressProviderName:string? isStoppable:boolean tags:[string]"

static const char *const schemas[][2] = {
    {"ProcessIdentifier", PROCESS " isDefault:boolean"},
    {"ProcessInfo", PROCESS " commandLine:string operatingSystem:string processArchitecture:string "
                            "managedEntryPointAssemblyName:string"},
    {"MonitorInfo",
     "version:string runtimeVersion:string? diagnosticPortMode:Connect|Listen diagnosticPortName:string? "
     "capabilities:[Capability]"},
    {"Capability", "name:string enabled:boolean"},
    {"RuleState", RULE},
    {"RuleDetail", RULE " lifetimeOccurrences:integer slidingWindowOccurrences:integer actionCountLimit:integer "
                        "actionCountSlidingWindowDurationLimit:string? slidingWindowDurationCountdown:string? "
                        "ruleFinishedCountdown:string?"},
    {"OperationProcess", PROCESS},
    {"OperationSummary", OPERATION},
    {"OperationStatus", OPERATION " resourceLocation:string? error:{string}?"},
    {"TraceRequest", "providers:[TraceProvider] profile:string requestRundown:boolean bufferSizeInMB:integer"},
    {"TraceProvider", "name:string keywords:string eventLevel:LogAlways|Critical|Error|Warning|Informational|Verbose "
                      "arguments:{string}"},
    {"LogLevel", "Trace|Debug|Information|Warning|Error|Critical|None"},
    {"LogsRequest", "logLevel:LogLevel filterSpecs:{string?} useAppFilters:boolean"},
    {"MetricsRequest", "includeDefaultProviders:boolean providers:[CounterProvider] meters:[Meter]"},
    {"CounterProvider", "providerName:string counterNames:[string]"},
    {"Meter", "meterName:string instrumentNames:[string]"},
    {"ExceptionsRequest", "include:[ExceptionFilter] exclude:[ExceptionFilter]"},
    {"ExceptionFilter", "exceptionType:string moduleName:string typeName:string methodName:string"},
    {"Problem", "title:string status:integer detail:string"},
};

static const struct api_parameter process_parameters[] = {
    {"pid", "integer", "The process. With none of pid, uid and name, the default process."},
    {"uid", "uuid", "The runtime, where pids repeat."},
    {"name", "string", "The name of the executable or of the app."},
    {0},
};

static const struct api_parameter capture_parameters[] = {
    {"egressProvider", "string", "Send the result there, and answer 202 at once."},
    {"tags", "string", "For the operation, separated by commas."},
    {0},
};

static const struct api_parameter duration_parameters[] = {
    {"durationSeconds", "integer", "30 by default, and -1 for no end; for /doctor and /report, 10."},
    {0},
};

static void open_member(struct json *json, const char *key, char bracket)
{
    json_key(json, key);
    json_open(json, bracket);
}

static void put_type(const char *spelling, struct json *json);

static void put_members(char *type, struct json *json)
{
    json_text_member(json, "type", "object");
    open_member(json, "properties", '{');
    for (char *member; (member = strsep(&type, " "));) {
        json_key(json, strsep(&member, ":"));
        put_type(member ? member : "object", json);
    }
    json_close(json, '}');
}

static void put_type(const char *spelling, struct json *json)
{
    AUTO_FREE char *type = xstrdup(spelling);
    json_open(json, '{');
    if (text_ends_with(type, "?") && !strchr(type, ':')) {
        type[strlen(type) - 1] = '\0';
        json_bool_member(json, "nullable", true);
    }
    if (strchr(type, ':')) {
        put_members(type, json);
    } else if (*type == '[' || *type == '{') {
        type[strlen(type) - 1] = '\0';
        json_text_member(json, "type", *type == '[' ? "array" : "object");
        json_key(json, *type == '[' ? "items" : "additionalProperties");
        put_type(type + 1, json);
    } else if (strchr(type, '|')) {
        json_text_member(json, "type", "string");
        open_member(json, "enum", '[');
        for (char *rest = type, *choice; (choice = strsep(&rest, "|"));)
            json_string(json, choice);
        json_close(json, ']');
    } else if (isupper((unsigned char)*type)) {
        AUTO_FREE char *reference = xasprintf("#/components/schemas/%s", type);
        json_text_member(json, "$ref", reference);
    } else if (text_equal(type, "uuid") || text_equal(type, "date-time")) {
        json_text_member(json, "type", "string");
        json_text_member(json, "format", type);
    } else {
        json_text_member(json, "type", type);
    }
    json_close(json, '}');
}

static void put_parameters(const struct api_parameter *parameter, const char *place, struct json *json)
{
    for (; parameter && parameter->name; parameter++) {
        json_open(json, '{');
        json_text_member(json, "name", parameter->name);
        json_text_member(json, "in", place);
        json_bool_member(json, "required", text_equal(place, "path"));
        json_text_member(json, "description", parameter->description);
        json_key(json, "schema");
        put_type(parameter->type, json);
        json_close(json, '}');
    }
}

static void put_all_parameters(const struct api_route *route, struct json *json)
{
    const char *brace = strchr(route->path, '{');
    AUTO_FREE char *name = brace ? xstrndup(brace + 1, strlen(brace) - 2) : NULL;
    bool is_capture = route->flags & ROUTE_CAPTURE;
    open_member(json, "parameters", '[');
    put_parameters((const struct api_parameter[]){{name, "string", "Which one."}, {0}}, "path", json);
    put_parameters(route->flags & ROUTE_PROCESS ? process_parameters : NULL, "query", json);
    put_parameters(route->parameters, "query", json);
    put_parameters(is_capture && order_types[route->order].usual_seconds ? duration_parameters : NULL, "query", json);
    put_parameters(is_capture ? capture_parameters : NULL, "query", json);
    json_close(json, ']');
}

// A response or a request's body. `content_types` ends in NULL, or is NULL; so may `type` be.
static void put_content(const char *key, const char *description, const char *const *content_types, const char *type,
                        struct json *json)
{
    open_member(json, key, '{');
    json_text_member(json, "description", description);
    open_member(json, "content", '{');
    for (; content_types && *content_types; content_types++) {
        open_member(json, *content_types, '{');
        if (type) {
            json_key(json, "schema");
            put_type(type, json);
        }
        json_close(json, '}');
    }
    json_close(json, '}');
    json_close(json, '}');
}

static void put_route(const struct api_route *route, struct json *json)
{
    static const char *const as_json[] = {"application/json", NULL}, *const as_text[] = {"text/plain", NULL};
    static const char *const as_problem[] = {"application/problem+json", NULL};
    AUTO_FREE char *method = xstrdup(route->method);
    for (char *letter = method; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    open_member(json, method, '{');
    json_text_member(json, "summary", route->summary);
    put_all_parameters(route, json);
    if (route->body)
        put_content("requestBody", "What to capture.", as_json, route->body, json);
    if (route->flags & ROUTE_PUBLIC) {
        json_key(json, "security");
        json_raw(json, "[]");
    }
    open_member(json, "responses", '{');
    if (route->flags & ROUTE_CAPTURE) {
        put_content("200", "The artifact, as it is made.", order_types[route->order].content_types, NULL, json);
        put_content("202", "It goes to the egress provider. Location names the operation.", NULL, NULL, json);
    } else if (route->serve != serve_parameters) {
        put_content("2XX", "Done.",
                    route->result                 ? as_json
                    : route->flags & ROUTE_PUBLIC ? as_text
                                                  : NULL,
                    route->result, json);
    }
    put_content("default", "400 for a wrong request or a failure, 401 without a valid token, 429 for one too many.",
                as_problem, "Problem", json);
    json_close(json, '}');
    json_close(json, '}');
}

struct error *serve_openapi(struct api_call *call)
{
    SCOPED(buffer) struct buffer body = {0};
    struct json json = {&body};
    json_open(&json, '{');
    json_text_member(&json, "openapi", "3.0.3");
    json_key(&json, "info");
    json_raw(&json, "{\"title\":\"clrlens monitor\",\"version\":\"" CLRLENS_VERSION "\"}");
    json_key(&json, "security");
    json_raw(&json, "[{\"token\":[]}]");
    open_member(&json, "paths", '{');
    for (const struct api_route *route = monitor_routes; route->path; route++) {
        if (route == monitor_routes || !text_equal(route[-1].path, route->path))
            open_member(&json, route->path, '{');
        put_route(route, &json);
        if (!route[1].path || !text_equal(route[1].path, route->path))
            json_close(&json, '}');
    }
    json_close(&json, '}');
    open_member(&json, "components", '{');
    json_key(&json, "securitySchemes");
    json_raw(&json, "{\"token\":{\"type\":\"http\",\"scheme\":\"bearer\",\"bearerFormat\":\"JWT\"}}");
    open_member(&json, "schemas", '{');
    for (size_t i = 0; i < COUNT_OF(schemas); i++) {
        json_key(&json, schemas[i][0]);
        put_type(schemas[i][1], &json);
    }
    json_close(&json, '}');
    json_close(&json, '}');
    json_close(&json, '}');
    return api_reply_json(call, 200, &body);
}
