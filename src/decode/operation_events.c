#include "decode/operation_events.h"

#include <uchar.h>

#include "base/text.h"
#include "base/units.h"
#include "decode/layouts.h"
#include "model/payload.h"

enum { OPCODE_START = 1, OPCODE_STOP = 2, FIRST_SERVER_ERROR = 500 };

typedef void event_reader(struct operation_reader *reader, const struct event *event, struct operation_event *out);

struct event_reading {
    const char *provider, *name;
    enum operation_step step;
    enum operation_kind kind;
    event_reader *read; // or NULL
};

void operation_reader_deinit(struct operation_reader *reader)
{
    array_deinit(&reader->readings);
    for (size_t i = 0; i < SAYS_COUNT; i++)
        buffer_deinit(&reader->texts[i]);
    buffer_deinit(&reader->event_name);
}

static void say(struct operation_reader *reader, enum operation_text text, const char *value)
{
    reader->texts[text].size = 0;
    buffer_puts(&reader->texts[text], value);
}

static void read_request(struct operation_reader *reader, const struct event *event, struct operation_event *out)
{
    (void)out;
    struct cursor c = event_payload(event);
    text_put_utf16(&reader->texts[SAYS_METHOD], cursor_utf16z(&c));
    text_put_utf16(&reader->texts[SAYS_DETAIL], cursor_utf16z(&c));
}

static void read_call(struct operation_reader *reader, const struct event *event, struct operation_event *out)
{
    (void)out;
    struct buffer *url = &reader->texts[SAYS_DETAIL];
    payload_text(event, "scheme", url);
    int64_t port = payload_integer(event, "port"), usual_port = text_equal(buffer_text(url), "https") ? 443 : 80;
    buffer_puts(url, "://");
    payload_text(event, "host", url);
    if (port != usual_port)
        buffer_printf(url, ":%d", (int)port);
    payload_text(event, "pathAndQuery", url);
}

// .NET 8 brought the status, which is -1 without a response.
static void read_call_end(struct operation_reader *reader, const struct event *event, struct operation_event *out)
{
    (void)reader;
    int64_t status = payload_integer(event, "statusCode");
    out->status = (uint32_t)MAX_OF(status, 0);
}

static void read_failure(struct operation_reader *reader, const struct event *event, struct operation_event *out)
{
    (void)reader, (void)event;
    out->failed = true;
}

static void read_pair(struct operation_reader *reader, const struct event *event, struct operation_event *out)
{
    const char *name = event->type->name, *suffix = out->step == STEP_START ? "Start" : "Stop";
    size_t size = strlen(name) - (text_ends_with(name, suffix) ? strlen(suffix) : 0);
    buffer_put(&reader->texts[SAYS_NAME], name, size - (size && name[size - 1] == '/'));
}

#define ARGUMENT(key, text)                           \
    {                                                 \
        key, sizeof(key) / sizeof(char16_t) - 1, text \
    }

// SAYS_COUNT for one that we do not read.
static enum operation_text find_argument(struct utf16 key)
{
    static const struct {
        const char16_t *key;
        size_t units;
        enum operation_text text;
    } arguments[] = {
        ARGUMENT(u"TraceId", SAYS_TRACE_ID),  ARGUMENT(u"Values", SAYS_ROUTE_VALUES),
        ARGUMENT(u"Query", SAYS_QUERY),       ARGUMENT(u"StatusCode", SAYS_STATUS),
        ARGUMENT(u"Method", SAYS_METHOD),     ARGUMENT(u"CommandText", SAYS_DETAIL),
        ARGUMENT(u"Database", SAYS_DATABASE), ARGUMENT(u"CommandId", SAYS_ID),
        ARGUMENT(u"OperationId", SAYS_ID),    ARGUMENT(u"SpanId", SAYS_ID),
        ARGUMENT(u"DisplayName", SAYS_NAME),  ARGUMENT(u"Duration", SAYS_DURATION),
        ARGUMENT(u"Status", SAYS_STATUS),     ARGUMENT(u"*Enumerate", SAYS_TAGS),
    };
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        if (arguments[i].units == key.units && memcmp(arguments[i].key, key.bytes, 2 * key.units) == 0)
            return arguments[i].text;
    return SAYS_COUNT;
}

// Every event of DiagnosticSource has a source, a name, and an array of keys and values.
static void read_arguments(struct operation_reader *reader, const struct event *event)
{
    struct cursor c = event_payload(event);
    reader->event_name.size = 0;
    text_put_utf16(&reader->texts[SAYS_SOURCE], cursor_utf16z(&c));
    text_put_utf16(&reader->event_name, cursor_utf16z(&c));
    for (unsigned count = cursor_u16(&c); count && !c.overrun; count--) {
        enum operation_text text = find_argument(cursor_utf16z(&c));
        struct utf16 value = cursor_utf16z(&c);
        if (text != SAYS_COUNT && !reader->texts[text].size)
            text_put_utf16(&reader->texts[text], value);
    }
}

static void read_listener_event(struct operation_reader *reader, const struct event *event, struct operation_event *out)
{
    read_arguments(reader, event);
    const char *name = buffer_text(&reader->event_name);
    if (text_equal(name, "Microsoft.AspNetCore.Routing.EndpointMatched")) {
        out->has_routed = true;
    } else if (text_equal(name, HOSTING_PROVIDER ".EndRequest")) {
        out->status = (uint32_t)strtoul(operation_reader_text(reader, SAYS_STATUS), NULL, 10);
    } else if (text_equal(name, HTTP_CLIENT_PROVIDER ".HttpRequestOut.Start")) {
        out->kind = OPERATION_CALL;
    } else {
        out->step = STEP_NONE;
    }
}

// A spec may have any listener's events sent as such pairs. Those of Microsoft's `database` profile are commands.
static void read_listener_pair(struct operation_reader *reader, const struct event *event, struct operation_event *out)
{
    read_arguments(reader, event);
    const char *source = operation_reader_text(reader, SAYS_SOURCE), *name = buffer_text(&reader->event_name);
    bool is_entity_framework = text_equal(source, "Microsoft.EntityFrameworkCore");
    if ((is_entity_framework || text_equal(source, "SqlClientDiagnosticListener")) && strstr(name, "Command")) {
        out->kind = OPERATION_COMMAND;
        out->failed = text_ends_with(name, "Error") || text_ends_with(name, "Canceled");
        say(reader, SAYS_SOURCE, is_entity_framework ? SOURCE_ENTITY_FRAMEWORK : "SqlClient");
    } else if (out->step == STEP_START) {
        say(reader, SAYS_ID, "");
        say(reader, SAYS_NAME, name);
    }
}

// Tags come as one text: `[key, value],[key, value]`. A statement may itself hold `],[`, so the next tag is known by
// its key, which is a dotted name.
static const char *end_of_tag(const char *value)
{
    for (const char *end = value; (end = strstr(end, "],[")); end++) {
        size_t size = strspn(end + 3, "abcdefghijklmnopqrstuvwxyz0123456789._");
        if (memchr(end + 3, '.', size) && text_starts_with(end + 3 + size, ", "))
            return end;
    }
    return value + strlen(value) - (*value != 0);
}

static void read_driver_tags(struct operation_reader *reader, struct operation_event *out)
{
    // OpenTelemetry has renamed them once.
    static const struct {
        const char *opening;
        enum operation_text text;
    } tags[] = {
        {"[db.query.text, ", SAYS_DETAIL},
        {"[db.statement, ", SAYS_DETAIL},
        {"[db.namespace, ", SAYS_DATABASE},
        {"[db.name, ", SAYS_DATABASE},
    };
    for (const char *tag = operation_reader_text(reader, SAYS_TAGS); *tag;) {
        const char *end = end_of_tag(tag);
        out->failed |= text_starts_with(tag, "[otel.status_code, ERROR");
        for (size_t i = 0; i < COUNT_OF(tags); i++) {
            const char *value = tag + strlen(tags[i].opening);
            if (text_starts_with(tag, tags[i].opening) && value < end && !reader->texts[tags[i].text].size)
                buffer_put(&reader->texts[tags[i].text], value, (size_t)(end - value));
        }
        tag = end[1] ? end + 2 : "";
    }
}

bool operation_source_is_mysql(const char *source)
{
    return text_equal(source, "MySqlConnector") || text_equal(source, "connector-net");
}

static void read_span(struct operation_reader *reader, const struct event *event, struct operation_event *out)
{
    read_arguments(reader, event);
    const char *source = operation_reader_text(reader, SAYS_SOURCE), *name = buffer_text(&reader->event_name);
    bool is_request = text_equal(name, HOSTING_PROVIDER ".HttpRequestIn");
    if (is_request || text_equal(name, HTTP_CLIENT_PROVIDER ".HttpRequestOut")) {
        // These have events of their own, and the span only adds the trace id.
        *out = (struct operation_event){STEP_NOTE, is_request ? OPERATION_REQUEST : OPERATION_CALL};
        return;
    }
    out->is_span = true;
    out->failed = text_equal(operation_reader_text(reader, SAYS_STATUS), "Error");
    if (!reader->texts[SAYS_NAME].size)
        say(reader, SAYS_NAME, name);
    if (out->step == STEP_STOP && reader->texts[SAYS_DURATION].size)
        error_destroy(duration_parse(operation_reader_text(reader, SAYS_DURATION), &out->duration_ns));
    if (text_equal(source, "Npgsql") || text_starts_with(source, "Oracle.") || operation_source_is_mysql(source)) {
        out->kind = OPERATION_COMMAND;
        read_driver_tags(reader, out);
    }
}

// The first row that fits decides. A row without a name is for the rest of its provider's events.
static const struct event_reading readings[] = {
    {HOSTING_PROVIDER, "RequestStart", STEP_START, OPERATION_REQUEST, read_request},
    {HOSTING_PROVIDER, "RequestStop", STEP_STOP, OPERATION_REQUEST},
    {HOSTING_PROVIDER, "UnhandledException", STEP_NOTE, OPERATION_REQUEST, read_failure},
    {HOSTING_PROVIDER},
    {HTTP_CLIENT_PROVIDER, "RequestStart", STEP_START, OPERATION_CALL, read_call},
    {HTTP_CLIENT_PROVIDER, "RequestStop", STEP_STOP, OPERATION_CALL, read_call_end},
    {HTTP_CLIENT_PROVIDER, "RequestFailed", STEP_NOTE, OPERATION_CALL, read_failure},
    {HTTP_CLIENT_PROVIDER},
    {DIAGNOSTIC_SOURCE_PROVIDER, "Event", STEP_NOTE, OPERATION_REQUEST, read_listener_event},
    {DIAGNOSTIC_SOURCE_PROVIDER, "ActivityStart", STEP_START, OPERATION_ACTIVITY, read_span},
    {DIAGNOSTIC_SOURCE_PROVIDER, "ActivityStop", STEP_STOP, OPERATION_ACTIVITY, read_span},
    {DIAGNOSTIC_SOURCE_PROVIDER, "Activity1Start", STEP_START, OPERATION_ACTIVITY, read_listener_pair},
    {DIAGNOSTIC_SOURCE_PROVIDER, "Activity1Stop", STEP_STOP, OPERATION_ACTIVITY, read_listener_pair},
    {DIAGNOSTIC_SOURCE_PROVIDER, "Activity2Start", STEP_START, OPERATION_ACTIVITY, read_listener_pair},
    {DIAGNOSTIC_SOURCE_PROVIDER, "Activity2Stop", STEP_STOP, OPERATION_ACTIVITY, read_listener_pair},
    {DIAGNOSTIC_SOURCE_PROVIDER},
    {TASKS_PROVIDER},
};

static const struct event_reading *choose_reading(const struct event_type *type)
{
    static const struct event_reading start = {NULL, NULL, STEP_START, OPERATION_ACTIVITY, read_pair},
                                      stop = {NULL, NULL, STEP_STOP, OPERATION_ACTIVITY, read_pair};
    if (event_type_provider(type))
        return NULL;
    for (const struct event_reading *row = readings; row < readings + COUNT_OF(readings); row++)
        if (text_equal(row->provider, type->provider) && (!row->name || text_equal(row->name, type->name)))
            return row->name ? row : NULL;
    if (type->opcode == OPCODE_START || text_ends_with(type->name, "Start"))
        return &start;
    return type->opcode == OPCODE_STOP || text_ends_with(type->name, "Stop") ? &stop : NULL;
}

bool operation_reader_wants(struct operation_reader *reader, const struct event_type *type)
{
    const struct event_reading *reading = choose_reading(type);
    *array_at(&reader->readings, type->index) = reading;
    return reading;
}

struct operation_event operation_reader_read(struct operation_reader *reader, const struct event *event)
{
    const struct event_reading *reading = reader->readings.items[event->type->index];
    struct operation_event result = {reading->step, reading->kind};
    for (size_t i = 0; i < SAYS_COUNT; i++)
        reader->texts[i].size = 0;
    if (reading->read)
        reading->read(reader, event, &result);
    if (!reader->texts[SAYS_SOURCE].size)
        say(reader, SAYS_SOURCE, event->type->provider);
    result.failed |= result.status >= FIRST_SERVER_ERROR;
    return result;
}
