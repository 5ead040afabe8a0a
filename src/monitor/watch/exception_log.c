#include "monitor/watch/exception_log.h"

#include "base/text.h"
#include "capture/profiles.h"
#include "decode/layouts.h"
#include "monitor/watch/vigil.h"

// In a storm the stack of each throw is a cost to the app, and the next thousand would tell nothing new.
#define STORM_PAUSE_NS (10 * NS_PER_SECOND)
enum { STORM_PER_SECOND = 2000, LONGEST_TEXT = 2000, USUAL_LIMIT = 20 };

struct exception_log {
    struct subject *subject;
    struct messenger messenger;
    struct vigil *vigil;
    const struct setting *filters;
    size_t limit;
    ARRAY(struct buffer) entries; // oldest first
    uint64_t count;
    int64_t second, thrown_in_second;
    bool has_warned;
    struct buffer type;
};

static bool agrees(const struct setting *filter, const char *key, const char *actual, bool if_unknown)
{
    const char *wanted = setting_text(filter, key, NULL);
    return !wanted || (actual ? text_same(wanted, actual) : if_unknown);
}

static bool any_matches(const struct setting *list, const char *type, const struct throw_site *site, bool if_unknown)
{
    struct throw_site place = site ? *site : (struct throw_site){0};
    setting_each (filter, list)
        if (agrees(filter, "ExceptionType", type, if_unknown) &&
            agrees(filter, "ModuleName", place.module, if_unknown) &&
            agrees(filter, "TypeName", place.type, if_unknown) &&
            agrees(filter, "MethodName", place.method, if_unknown))
            return true;
    return false;
}

bool exception_passes(const struct setting *filters, const char *type, const struct throw_site *site)
{
    const struct setting *included = setting_find(filters, "Include");
    return !any_matches(setting_find(filters, "Exclude"), type, site, false) &&
           (!included || any_matches(included, type, site, true));
}

static void trim(struct exception_log *log, size_t limit)
{
    size_t excess = log->entries.count > limit ? log->entries.count - limit : 0;
    for (size_t i = 0; i < excess; i++)
        buffer_deinit(&log->entries.items[i]);
    log->entries.count -= excess;
    if (excess)
        memmove(log->entries.items, log->entries.items + excess, log->entries.count * sizeof *log->entries.items);
}

static void take_text(struct cursor *c, struct buffer *out)
{
    struct utf16 text = cursor_utf16z(c);
    text.units = MIN_OF(text.units, LONGEST_TEXT);
    text_put_utf16(out, text);
    buffer_put_char(out, '\0');
}

static void watch_for_storm(struct exception_log *log, int64_t unix_ns)
{
    if (unix_ns / NS_PER_SECOND != log->second)
        log->thrown_in_second = 0;
    log->second = unix_ns / NS_PER_SECOND;
    if (++log->thrown_in_second != STORM_PER_SECOND)
        return;
    vigil_restart(log->vigil, STORM_PAUSE_NS);
    if (!log->has_warned)
        messenger_say(&log->messenger, MESSAGE_WARNING,
                      "it throws %d exceptions a second or more; to spare it, its history pauses for %s at a time",
                      STORM_PER_SECOND, format_duration(STORM_PAUSE_NS).text);
    log->has_warned = true;
}

static void on_event(void *context, const struct event *event, int64_t unix_ns)
{
    struct exception_log *log = context;
    if (event->type->id != EVENT_EXCEPTION_THROWN - FROM_RUNTIME ||
        !text_equal(event->type->provider, RUNTIME_PROVIDER))
        return;
    watch_for_storm(log, unix_ns);
    struct cursor payload = event_payload(event);
    log->type.size = 0;
    take_text(&payload, &log->type);
    if (!exception_passes(log->filters, log->type.data, NULL))
        return;
    trim(log, log->limit - 1);
    struct buffer *entry = array_push(&log->entries);
    buffer_put_u64(entry, ++log->count);
    buffer_put_u64(entry, event->thread);
    buffer_put_u64(entry, (uint64_t)unix_ns);
    buffer_put_u32(entry, event->stack->depth);
    buffer_put(entry, event->stack->frames, event->stack->depth * sizeof(uint64_t));
    buffer_put(entry, log->type.data, log->type.size);
    take_text(&payload, entry);
}

static const char *take_string(struct cursor *c)
{
    return (const char *)cursor_take(c, strnlen((const char *)c->at, cursor_left(c)) + 1);
}

bool thrown_take(struct cursor *c, struct thrown *out)
{
    out->id = cursor_u64(c);
    out->thread = cursor_u64(c);
    out->unix_ns = (int64_t)cursor_u64(c);
    out->frames = cursor_split(c, cursor_u32(c) * sizeof(uint64_t));
    out->type = take_string(c);
    out->message = take_string(c);
    return !c->overrun;
}

struct exception_log *exception_log_create(struct subject *subject, struct messenger messenger)
{
    static const struct provider provider = {RUNTIME_PROVIDER, KEYWORD_EXCEPTION, LEVEL_ERROR};
    struct exception_log *log = NEW(struct exception_log);
    *log = (struct exception_log){subject, messenger, .limit = USUAL_LIMIT};
    log->vigil = vigil_create(subject, &provider, true, &(struct vigil_listener){log, on_event});
    return log;
}

void exception_log_destroy(struct exception_log *log)
{
    if (!log)
        return;
    vigil_destroy(log->vigil);
    trim(log, 0);
    array_deinit(&log->entries);
    buffer_deinit(&log->type);
    free(log);
}

void exception_log_configure(struct exception_log *log, const struct setting *settings)
{
    enum { MOST = 10000 };
    log->filters = setting_find(settings, "CollectionFilters");
    log->limit = (size_t)MIN_OF(setting_integer(settings, "TopLevelLimit", USUAL_LIMIT), MOST);
    trim(log, log->limit);
}

void exception_log_put(const struct exception_log *log, struct buffer *out)
{
    array_each (entry, &log->entries)
        buffer_put(out, entry->data, entry->size);
}
