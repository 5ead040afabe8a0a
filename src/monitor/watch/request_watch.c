#include "monitor/watch/request_watch.h"

#include <xxhash.h>

#include "base/text.h"
#include "decode/layouts.h"
#include "monitor/watch/vigil.h"

// Any session of this provider that ends takes our arguments with it, and we hear only of our own captures.
#define SILENCE_NS (120 * NS_PER_SECOND)

#define REQUEST_IN HOSTING_PROVIDER ".HttpRequestIn"
#define REQUEST_OUT "HttpHandlerDiagnosticListener/System.Net.Http.HttpRequestOut"
#define ACTIVITY_ID "ActivityId=*Activity.Id"
#define DURATION "ActivityDuration=*Activity.Duration.Ticks"

// clang-format off
const struct provider request_watch_provider = {
    DIAGNOSTIC_SOURCE_PROVIDER, 0x802, LEVEL_VERBOSE,
    "FilterAndPayloadSpecs=\""
    "Microsoft.AspNetCore/" REQUEST_IN ".Start@Activity1Start:-Request.Path;Request.Method;" ACTIVITY_ID "\n"
    "Microsoft.AspNetCore/" REQUEST_IN ".Stop@Activity1Stop:-Request.Path;Response.StatusCode;" DURATION ";" ACTIVITY_ID "\n"
    REQUEST_OUT ".Start@Activity2Start:-Request.RequestUri.Host;Request.Method;" ACTIVITY_ID "\n"
    REQUEST_OUT ".Stop@Activity2Stop:-Response.StatusCode;" DURATION ";" ACTIVITY_ID "\n"
    "\"",
};
// clang-format on

enum { NS_PER_TICK = 100, LONGEST_TEXT = 1024 };

struct request_watch {
    struct subject *subject;
    struct request_listener listener;
    struct vigil *vigil;
    struct watch *tick;
    unsigned captures_ended;
    int64_t heard_ns;
    struct buffer key, value, path;
};

static const char *take_text(struct cursor *c, struct buffer *out)
{
    struct utf16 text = cursor_utf16z(c);
    text.units = MIN_OF(text.units, LONGEST_TEXT);
    out->size = 0;
    text_put_utf16(out, text);
    return buffer_text(out);
}

// Every event of DiagnosticSource has a source, a name, and an array of keys and values.
static void on_event(void *context, const struct event *event, int64_t unix_ns)
{
    (void)unix_ns;
    struct request_watch *watch = context;
    struct cursor c = event_payload(event);
    cursor_utf16z(&c);
    const char *name = take_text(&c, &watch->key);
    struct web_request request = {.has_ended = text_equal(name, REQUEST_IN ".Stop"), .path = "/"};
    if (!request.has_ended && !text_equal(name, REQUEST_IN ".Start"))
        return;
    for (unsigned count = cursor_u16(&c); count && !c.overrun; count--) {
        const char *key = take_text(&c, &watch->key);
        bool is_path = text_equal(key, "Path");
        const char *value = take_text(&c, is_path ? &watch->path : &watch->value);
        if (is_path)
            request.path = value;
        else if (text_equal(key, "StatusCode"))
            request.status = (unsigned)strtoul(value, NULL, 10);
        else if (text_equal(key, "ActivityDuration"))
            request.duration_ns = (int64_t)MIN_OF(strtoull(value, NULL, 10), INT64_MAX / NS_PER_TICK) * NS_PER_TICK;
        else if (text_equal(key, "ActivityId"))
            request.id = XXH3_64bits(value, strlen(value));
    }
    request.id |= 1;
    watch->heard_ns = clock_monotonic_ns();
    watch->listener.request(watch->listener.context, &request);
}

static void on_opened(void *context)
{
    struct request_watch *watch = context;
    watch->listener.gap(watch->listener.context);
}

static void on_tick(void *context)
{
    struct request_watch *watch = context;
    if (watch->captures_ended == watch->subject->captures_ended && clock_monotonic_ns() - watch->heard_ns < SILENCE_NS)
        return;
    watch->captures_ended = watch->subject->captures_ended;
    watch->heard_ns = clock_monotonic_ns();
    vigil_restart(watch->vigil, 0);
}

struct request_watch *request_watch_create(struct subject *subject, const struct request_listener *listener)
{
    struct request_watch *watch = NEW(struct request_watch);
    *watch = (struct request_watch){
        .subject = subject,
        .listener = *listener,
        .vigil =
            vigil_create(subject, &request_watch_provider, false, &(struct vigil_listener){watch, on_event, on_opened}),
        .tick = watch_period(subject->loop, NS_PER_SECOND / 2, on_tick, watch),
        .captures_ended = subject->captures_ended,
        .heard_ns = clock_monotonic_ns(),
    };
    return watch;
}

void request_watch_destroy(struct request_watch *watch)
{
    if (!watch)
        return;
    vigil_destroy(watch->vigil);
    watch_destroy(watch->tick);
    buffer_deinit(&watch->key);
    buffer_deinit(&watch->value);
    buffer_deinit(&watch->path);
    free(watch);
}
