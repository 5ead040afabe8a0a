// What the app logs through ILogger, from the EventSource Microsoft-Extensions-Logging.
#include <errno.h>
#include <xxhash.h>

#include "base/json_tree.h"
#include "base/map.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/session.h"
#include "decode/layouts.h"
#include "model/payload.h"
#include "monitor/journal.h"
#include "monitor/work/work.h"

#define LOGGING_PROVIDER "Microsoft-Extensions-Logging"
#define TEMPLATE_KEY "{OriginalFormat}"
#define INDENT "      "

enum {
    KEYWORD_JSON_MESSAGES = 0x8,
    KEYWORD_ACTIVITY_IDS = 0x80, // by which a message finds its scopes
    BUFFER_MB = 64,
    MAX_SCOPES = 20000,
    MAX_NESTING = 32,
};

struct scope {
    uint64_t parent;
    char arguments[]; // JSON
};

struct logs {
    struct work *work;
    enum record_format format;
    struct session *session;
    int64_t start_unix_ns;
    uint64_t lost;
    struct map scopes;  // activity -> struct scope *
    struct arena arena; // for the message at hand
};

struct message {
    struct formatted time;
    enum log_level level;
    int64_t event_id;
    const char *event_name, *category, *text, *exception;
    struct json_tree *state, *scopes[MAX_NESTING]; // innermost first
    size_t scope_count;
};

static uint64_t activity_key(const struct guid *guid)
{
    return memcmp(guid, &(struct guid){0}, sizeof *guid) ? XXH3_64bits(guid, sizeof *guid) | 1 : 0;
}

static struct scope *scope_from(uint64_t value)
{
    return (struct scope *)(uintptr_t)value; // NOLINT(performance-no-int-to-ptr)
}

static const char *field_text(struct logs *logs, const struct event *event, const char *name)
{
    SCOPED(buffer) struct buffer text = {0};
    payload_text(event, name, &text);
    return arena_strdup(&logs->arena, buffer_text(&text));
}

// NULL if it is not JSON.
static struct json_tree *parse(const char *text)
{
    struct json_tree *tree = NULL;
    error_destroy(json_tree_parse(text, strlen(text), JSON_PLAIN, &tree));
    return tree;
}

static const struct json_node *members(const struct json_tree *tree)
{
    return tree && tree->root.type == JSON_OBJECT ? tree->root.first : NULL;
}

// Before .NET 5 the event has only the template and its arguments.
static const char *fill_template(struct logs *logs, const struct json_tree *state)
{
    const struct json_node *root = state ? &state->root : NULL;
    SCOPED(buffer) struct buffer text = {0};
    for (const char *at = json_text(json_member(root, TEMPLATE_KEY), ""); *at;) {
        const char *end = *at == '{' ? strchr(at, '}') : NULL;
        AUTO_FREE char *key = end ? xstrndup(at + 1, strcspn(at + 1, ",:}")) : NULL;
        const char *value = key ? json_text(json_member(root, key), NULL) : NULL;
        buffer_put(&text, value ? value : at, value ? strlen(value) : 1);
        at = value ? end + 1 : at + 1;
    }
    return arena_strdup(&logs->arena, buffer_text(&text));
}

// Messages quote what strangers sent, and this text often ends on a terminal.
static void put_indented(const char *text, struct buffer *out)
{
    AUTO_FREE char *copy = xstrdup(text);
    for (char *rest = copy, *line; (line = strsep(&rest, "\n"));) {
        buffer_puts(out, INDENT);
        for (char *piece; (piece = strsep(&line, "\t"));) {
            text_put_printable(out, piece);
            buffer_put_char(out, line ? '\t' : '\n');
        }
    }
}

static void put_text(const struct message *message, struct buffer *out)
{
    SCOPED(buffer) struct buffer head = {0};
    buffer_printf(&head, "%s %s: %s[%lld]", message->time.text, log_level_abbreviations[message->level],
                  message->category, (long long)message->event_id);
    if (*message->event_name)
        buffer_printf(&head, "[%s]", message->event_name);
    text_put_printable(out, buffer_text(&head));
    buffer_put_char(out, '\n');
    SCOPED(buffer) struct buffer scopes = {0};
    for (size_t i = message->scope_count; i-- > 0;) {
        buffer_puts(&scopes, scopes.size ? " => " : "=> ");
        for (const struct json_node *pair = members(message->scopes[i]); pair; pair = pair->next)
            buffer_printf(&scopes, "%s:%s%s", pair->key, json_text(pair, ""), pair->next ? ", " : "");
    }
    if (scopes.size)
        put_indented(buffer_text(&scopes), out);
    put_indented(message->text, out);
    if (message->exception)
        put_indented(message->exception, out);
}

static void put_members(const struct json_tree *tree, const char *but, struct json *json)
{
    for (const struct json_node *pair = members(tree); pair; pair = pair->next) {
        if (text_equal(pair->key, but))
            continue;
        json_key(json, pair->key);
        if (pair->type == JSON_STRING)
            json_string(json, pair->text);
        else
            json_raw(json, pair->text ? pair->text : "null");
    }
}

static void put_record(struct logs *logs, const struct message *message)
{
    struct json json = work_open_record(logs->work, logs->format);
    json_text_member(&json, "Timestamp", message->time.text);
    json_text_member(&json, "LogLevel", log_level_names[message->level]);
    json_integer_member(&json, "EventId", message->event_id);
    json_text_member(&json, "EventName", message->event_name);
    json_text_member(&json, "Category", message->category);
    json_text_member(&json, "Message", message->text);
    if (message->exception)
        json_text_member(&json, "Exception", message->exception);
    json_key(&json, "State");
    json_open(&json, '{');
    json_text_member(&json, "Message", message->text);
    put_members(message->state, "Message", &json);
    json_close(&json, '}');
    if (message->scope_count) {
        json_key(&json, "Scopes");
        json_open(&json, '[');
        for (size_t i = message->scope_count; i-- > 0;) {
            json_open(&json, '{');
            put_members(message->scopes[i], "", &json);
            json_close(&json, '}');
        }
        json_close(&json, ']');
    }
    work_close_record(&json);
}

// As .NET's format "u": 2025-03-01 12:30:05Z.
static struct formatted format_time(int64_t unix_ns)
{
    struct formatted time = format_utc(unix_ns);
    time.text[strlen("2025-03-01")] = ' ';
    memcpy(time.text + strlen("2025-03-01 12:30:05"), "Z", sizeof "Z");
    return time;
}

static void take_message(struct logs *logs, const struct event *event)
{
    AUTO(json_tree) struct json_tree *state = parse(field_text(logs, event, "ArgumentsJson"));
    AUTO(json_tree) struct json_tree *exception = parse(field_text(logs, event, "ExceptionJson"));
    uint64_t level = (uint64_t)payload_integer(event, "Level");
    struct message message = {
        .time = format_time(logs->start_unix_ns + event->time_ns),
        .level = (enum log_level)MIN_OF(level, LOG_CRITICAL),
        .event_id = payload_integer(event, "EventId"),
        .event_name = field_text(logs, event, "EventName"),
        .category = field_text(logs, event, "LoggerName"),
        .text = field_text(logs, event, "FormattedMessage"),
        .exception = exception ? json_text(json_member(&exception->root, "VerboseMessage"), NULL) : NULL,
        .state = state,
    };
    message.text = *message.text ? message.text : fill_template(logs, state);
    for (const struct scope *scope = scope_from(map_get(&logs->scopes, activity_key(&event->activity)));
         scope && message.scope_count < MAX_NESTING; scope = scope_from(map_get(&logs->scopes, scope->parent)))
        message.scopes[message.scope_count++] = parse(scope->arguments);
    if (logs->format == RECORDS_TEXT)
        put_text(&message, &logs->work->output->buffer);
    else
        put_record(logs, &message);
    while (message.scope_count)
        json_tree_destroy(message.scopes[--message.scope_count]);
}

static void open_scope(struct logs *logs, const struct event *event)
{
    uint64_t key = activity_key(&event->activity);
    if (!key || logs->scopes.count >= MAX_SCOPES || map_get(&logs->scopes, key))
        return;
    const char *arguments = field_text(logs, event, "ArgumentsJson");
    struct scope *scope = xmalloc(sizeof *scope + strlen(arguments) + 1);
    scope->parent = activity_key(&event->related_activity);
    memcpy(scope->arguments, arguments, strlen(arguments) + 1);
    *map_at(&logs->scopes, key) = (uintptr_t)scope;
}

static void on_event(void *context, const struct event *event)
{
    struct logs *logs = context;
    const char *name = text_equal(event->type->provider, LOGGING_PROVIDER) ? event->type->name : "";
    if (text_equal(name, "MessageJson"))
        take_message(logs, event);
    else if (text_equal(name, "ActivityJsonStart"))
        open_scope(logs, event);
    else if (text_equal(name, "ActivityJsonStop"))
        free(scope_from(map_remove(&logs->scopes, activity_key(&event->activity))));
    arena_deinit(&logs->arena);
    logs->arena = (struct arena){0};
}

static void on_header(void *context, const struct stream_header *header)
{
    ((struct logs *)context)->start_unix_ns = header->start_unix_ns;
}

static void on_lost(void *context, uint64_t count)
{
    ((struct logs *)context)->lost += count;
}

static void on_started(void *context)
{
    work_started(((struct logs *)context)->work);
}

static void on_heard(void *context)
{
    work_flush(((struct logs *)context)->work);
}

static void on_ended(void *context, struct error *err)
{
    if (err && err->errnum == ECONNRESET) // a killed process has sent all that it had
        error_destroy(STEAL(err));
    work_end(((struct logs *)context)->work, err);
}

static void stop(void *context)
{
    session_stop(((struct logs *)context)->session);
}

// The grammar is in the comment that opens LoggingEventSource.cs, in dotnet/runtime.
static char *spell_filters(const struct setting *settings)
{
    int usual = setting_choice(settings, "DefaultLevel", log_level_names, LOG_WARNING);
    SCOPED(buffer) struct buffer specs = {0};
    if (setting_bool(settings, "UseAppFilters", true))
        buffer_puts(&specs, ";UseAppFilters");
    setting_each (section, settings) // a category without a level holds no value, and is wanted all the same
        setting_each (spec, text_same(section->key, "FilterSpecs") ? section : NULL)
            buffer_printf(&specs, ";%s:%s", spec->key,
                          log_level_names[setting_choice(spec, "", log_level_names, usual)]);
    if (!specs.size)
        buffer_printf(&specs, ";*:%s", log_level_names[usual]);
    return xasprintf("FilterSpecs=\"%s\"", buffer_text(&specs) + 1);
}

struct error *work_logs(struct work *work)
{
    struct logs logs = {work, (enum record_format)order_format(ORDER_LOGS, work->settings)};
    AUTO_FREE char *filters = spell_filters(work->settings);
    const struct provider providers[] = {
        {TASKS_PROVIDER, KEYWORD_ACTIVITY_IDS, LEVEL_INFORMATIONAL},
        {LOGGING_PROVIDER, KEYWORD_JSON_MESSAGES, LEVEL_VERBOSE, filters},
    };
    struct ipc_tracing tracing = {providers, COUNT_OF(providers), BUFFER_MB, .without_stacks = true};
    struct session_listener listener = {
        &logs, {&logs, on_header, .event = on_event, .lost = on_lost}, on_started, on_heard, on_ended,
    };
    TRY(session_create(work->loop, work->runtime->channel, &tracing, work->spec.timeout_ns, &listener, &logs.session));
    work->stop = stop;
    work->stop_context = &logs;
    struct error *err = work_wait(work);
    work->stop = NULL;
    session_destroy(logs.session);
    struct map_slot slot;
    for (size_t position = 0; map_next(&logs.scopes, &position, &slot);)
        free(scope_from(slot.value));
    map_deinit(&logs.scopes);
    if (logs.lost)
        messenger_say(&work->messenger, MESSAGE_WARNING, "%s log events were lost, because they came too fast",
                      format_count((int64_t)logs.lost).text);
    return err;
}
