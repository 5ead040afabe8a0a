#include "capture/triggers/judge.h"

#include <fnmatch.h>

#include "base/text.h"
#include "base/units.h"
#include "decode/layouts.h"
#include "model/known_counters.h"

// A runtime sends its events ten times a second. Once it has been silent for longer, all that happened has come.
enum { SILENT_TICKS = 3 };
#define DISORDER_NS (150 * NS_PER_MS)

struct open_request {
    int64_t start_ns;
    char line[]; // GET /search
};

PRINTF(2, 3) static void convict(struct judge *judge, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!judge->evidence)
        judge->evidence = xvasprintf(format, arguments);
    va_end(arguments);
}

// A value stands for the interval that it ends.
static bool has_held(struct judge *judge, uint64_t series, double value, int64_t interval_ns)
{
    if (!condition_is_met_by(judge->condition, value)) {
        map_remove(&judge->held_ns, series);
        return false;
    }
    return (int64_t)(*map_at(&judge->held_ns, series) += (uint64_t)interval_ns) >= judge->condition->for_ns;
}

void judge_take_reading(struct judge *judge, const struct reading *reading)
{
    const struct condition *condition = judge->condition;
    if (condition->kind != CONDITION_COUNTER || reading->lacks_value || !text_same(reading->name, condition->name) ||
        !text_same(reading->provider, condition->provider))
        return;
    // The runtime averages cpu-usage since it was last asked, or else since the machine started.
    bool is_stale =
        !judge->has_read && text_same(reading->provider, RUNTIME_COUNTERS) && text_same(reading->name, "cpu-usage");
    judge->has_read = true;
    if (is_stale)
        return;
    double value = reading_per_second(reading);
    if (!has_held(judge, reading_series_key(reading), value * condition_scale(condition, reading->unit),
                  reading->interval_ns))
        return;
    judge->text.size = 0;
    reading_put_tags(reading, &judge->text);
    convict(judge, "%s%s was %.10g%s%s%s", reading->name, buffer_text(&judge->text), value, *reading->unit ? " " : "",
            reading->unit, reading->kind == READING_RATE ? " a second" : "");
}

void judge_take_memory(struct judge *judge, uint64_t used_bytes, uint64_t limit_bytes, int64_t interval_ns)
{
    double percent = 100 * (double)used_bytes / (double)MAX_OF(limit_bytes, 1);
    double value = judge->condition->dimension == DIMENSION_PERCENT ? percent : (double)used_bytes;
    if (judge->condition->kind == CONDITION_MEMORY && has_held(judge, 1, value, interval_ns))
        convict(judge, "%s was in use, %.1f%% of %s", format_size((int64_t)used_bytes).text, percent,
                format_size((int64_t)limit_bytes).text);
}

// The namespace may be left out, and so may an outer type.
static bool is_type(const char *pattern, const char *type)
{
    for (const char *at = type; at; at = strpbrk(at, ".+")) {
        at += at != type || *at == '.' || *at == '+';
        if (fnmatch(pattern, at, FNM_CASEFOLD | FNM_NOESCAPE) == 0)
            return true;
    }
    return false;
}

static void take_exception(struct judge *judge, const struct event *event)
{
    struct cursor payload = event_payload(event);
    judge->text.size = 0;
    text_put_utf16(&judge->text, cursor_utf16z(&payload));
    if (is_type(judge->condition->name, buffer_text(&judge->text)))
        convict(judge, "%s was thrown", buffer_text(&judge->text));
}

static void take_suspension(struct judge *judge, const struct event *event)
{
    int64_t pause_ns = pauses_take(&judge->pauses, event);
    if (pause_ns && condition_is_met_by(judge->condition, (double)pause_ns))
        convict(judge, "a collection paused the process for %s", format_duration(pause_ns).text);
}

static struct open_request *as_request(uint64_t value)
{
    return (struct open_request *)(uintptr_t)value; // NOLINT(performance-no-int-to-ptr)
}

static void open_request(struct judge *judge, uint64_t activity, const struct event *event)
{
    struct cursor payload = event_payload(event);
    struct buffer *line = &judge->text;
    line->size = 0;
    text_put_utf16(line, cursor_utf16z(&payload));
    buffer_put_char(line, ' ');
    size_t path = line->size;
    text_put_utf16(line, cursor_utf16z(&payload));
    const char *text = buffer_text(line), *pattern = judge->condition->name;
    if (pattern && fnmatch(pattern, text + path, FNM_CASEFOLD) != 0)
        return;
    struct open_request *request = xmalloc(sizeof *request + line->size + 1);
    request->start_ns = event->time_ns;
    memcpy(request->line, text, line->size + 1);
    *map_at(&judge->requests, activity) = (uintptr_t)request;
}

static void take_request(struct judge *judge, const struct event *event)
{
    struct cursor id = cursor_over(&event->activity, sizeof event->activity);
    uint64_t activity = map_hash(cursor_u64(&id));
    activity = map_hash(activity + cursor_u64(&id));
    AUTO_FREE struct open_request *ended = as_request(map_remove(&judge->requests, activity));
    if (activity && text_equal(event->type->name, "RequestStart"))
        open_request(judge, activity, event);
    else if (ended && condition_is_met_by(judge->condition, (double)(event->time_ns - ended->start_ns)))
        convict(judge, "%s took %s", ended->line, format_duration(event->time_ns - ended->start_ns).text);
}

static void take_in_order(void *context, const struct event *event)
{
    struct judge *judge = context;
    (judge->condition->kind == CONDITION_REQUEST ? take_request : take_suspension)(judge, event);
}

// An event may be held for longer than its session, which owns its type, lasts.
static const struct event_type *lasting_type(const struct event_type *type)
{
    static const struct event_type types[] = {{.name = "RequestStart"},
                                              {.name = "RequestStop"},
                                              {.name = "", .known = EVENT_SUSPEND_BEGIN},
                                              {.name = "", .known = EVENT_RESTART_END}};
    const struct event_type *same = types;
    while (type->known ? same->known != type->known : !text_equal(same->name, type->name))
        same++;
    return same;
}

void judge_take_event(struct judge *judge, const struct event *event)
{
    if (!condition_cares(judge->condition, event->type))
        return;
    if (judge->condition->kind == CONDITION_EXCEPTION) {
        take_exception(judge, event);
        return;
    }
    judge->latest_ns = MAX_OF(judge->latest_ns, event->time_ns);
    judge->quiet_ticks = 0;
    struct event held = *event;
    held.type = lasting_type(event->type);
    held.stack = NULL;
    reorder_hold(&judge->reorder, &held);
    if (event->sorted)
        reorder_release(&judge->reorder, event->time_ns);
}

// Time is told by the events and by counting ticks, never by a clock. So a request cannot seem slow because we are
// behind, or were stopped ourselves.
void judge_tick(struct judge *judge)
{
    bool is_silent = ++judge->quiet_ticks >= SILENT_TICKS;
    int64_t known_ns = judge->latest_ns - DISORDER_NS + (is_silent ? (judge->quiet_ticks - 1) * JUDGE_TICK_NS : 0);
    reorder_release(&judge->reorder, known_ns);
    size_t position = 0;
    for (struct map_slot slot; map_next(&judge->requests, &position, &slot);) {
        const struct open_request *request = as_request(slot.value);
        if (condition_is_met_by(judge->condition, (double)(known_ns - request->start_ns)))
            convict(judge, "%s had run for %s, and had not ended", request->line,
                    format_duration(known_ns - request->start_ns).text);
    }
}

void judge_forget(struct judge *judge)
{
    size_t position = 0;
    reorder_release(&judge->reorder, INT64_MAX);
    for (struct map_slot slot; map_next(&judge->requests, &position, &slot);)
        free(as_request(slot.value));
    map_clear(&judge->requests);
    judge->pauses = (struct pauses){0};
}

void judge_init(struct judge *judge, const struct condition *condition)
{
    *judge = (struct judge){condition, .reorder = {take_in_order, judge}};
}

void judge_deinit(struct judge *judge)
{
    judge_forget(judge);
    reorder_deinit(&judge->reorder);
    map_deinit(&judge->requests);
    map_deinit(&judge->held_ns);
    buffer_deinit(&judge->text);
    free(judge->evidence);
}
