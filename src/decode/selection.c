#include "decode/selection.h"

#include <math.h>
#include <time.h>

#include "base/text.h"
#include "base/units.h"
#include "model/payload.h"

static bool parse_iso_time(const char *text, int64_t *out_ns)
{
    struct tm parts = {.tm_isdst = -1}, zone = {0};
    const char *at = strptime(text, "%Y-%m-%d", &parts);
    if (!at || !*at || !strchr("Tt ", *at) || !(at = strptime(at + 1, "%H:%M", &parts)))
        return false;
    char *end = (char *)at;
    double seconds = *at == ':' ? strtod(at + 1, &end) : 0;
    bool is_local = !*end;
    at = is_local || text_same(end, "z") ? "" : strptime(end, "%z", &zone);
    int64_t minute = is_local ? mktime(&parts) : timegm(&parts) - zone.tm_gmtoff;
    if (!at || *at || !(seconds >= 0 && seconds < 61) || minute < 0 || minute > UINT32_MAX)
        return false;
    *out_ns = minute * NS_PER_SECOND + llround(seconds * 1e9);
    return true;
}

struct error *moment_parse(const char *text, struct moment *out)
{
    out->kind = parse_iso_time(text, &out->ns) ? MOMENT_UNIX : MOMENT_OFFSET;
    AUTO(error) struct error *err = out->kind == MOMENT_UNIX ? NULL : duration_parse(text, &out->ns);
    if (!err)
        return NULL;
    return error_hint(error_create(ERROR_INPUT, "'%s' is neither an offset nor a time", text),
                      "write it like 2.5s, 1m30s or 2025-03-01T12:30:05Z");
}

void selection_deinit(struct selection *selection)
{
    array_deinit(&selection->iterations);
}

static int64_t resolve(struct moment moment, int64_t start_unix_ns, int64_t otherwise)
{
    return moment.kind == MOMENT_UNSET ? otherwise : moment.ns - (moment.kind == MOMENT_UNIX ? start_unix_ns : 0);
}

void selection_resolve(struct selection *selection, int64_t start_unix_ns)
{
    selection->range = (struct stretch){resolve(selection->request.from, start_unix_ns, INT64_MIN),
                                        resolve(selection->request.to, start_unix_ns, INT64_MAX)};
}

bool selection_wants(const struct selection *selection, const struct event_type *type)
{
    return selection->request.only_operations && text_equal(type->provider, BENCHMARK_PROVIDER) &&
           text_starts_with(type->name, "WorkloadActual");
}

void selection_note(struct selection *selection, const struct event *event)
{
    struct stretch *last =
        selection->iterations.count ? &selection->iterations.items[selection->iterations.count - 1] : NULL;
    bool is_running = last && last->end_ns == INT64_MAX;
    if (text_ends_with(event->type->name, "Stop") && is_running) {
        last->end_ns = MAX_OF(event->time_ns, last->start_ns);
        if (last->start_ns >= selection->range.start_ns && last->end_ns <= selection->range.end_ns)
            selection->operations += (uint64_t)payload_integer(event, "totalOperations");
    } else if (!is_running && (!last || event->time_ns >= last->end_ns) && !text_ends_with(event->type->name, "Stop")) {
        *array_push(&selection->iterations) = (struct stretch){event->time_ns, INT64_MAX};
    }
}

bool selection_is_everything(const struct selection *selection)
{
    return !selection->request.from.kind && !selection->request.to.kind && !selection->request.only_operations;
}

// The first iteration that ends after `time_ns`, or an empty stretch at the end of time.
static struct stretch iteration_after(const struct selection *selection, int64_t time_ns)
{
    size_t low = array_first_where(&selection->iterations, it->end_ns > time_ns);
    return low < selection->iterations.count ? selection->iterations.items[low]
                                             : (struct stretch){INT64_MAX, INT64_MAX};
}

static struct stretch intersect(struct stretch a, struct stretch b)
{
    return (struct stretch){MAX_OF(a.start_ns, b.start_ns), MIN_OF(a.end_ns, b.end_ns)};
}

bool selection_take(const struct selection *selection, struct stretch *rest, struct stretch *out)
{
    *out = intersect(*rest, selection->range);
    if (selection->request.only_operations)
        *out = intersect(*out, iteration_after(selection, out->start_ns));
    rest->start_ns = out->end_ns;
    return out->start_ns < out->end_ns;
}

bool selection_holds(const struct selection *selection, int64_t time_ns)
{
    return selection_take(selection, &(struct stretch){time_ns, time_ns + 1}, &(struct stretch){0});
}

int64_t selection_duration_ns(const struct selection *selection, int64_t end_ns)
{
    int64_t duration_ns = 0;
    for (struct stretch rest = {0, end_ns}, piece; selection_take(selection, &rest, &piece);)
        duration_ns += piece.end_ns - piece.start_ns;
    return duration_ns;
}
