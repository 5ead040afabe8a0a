#include "monitor/rules/sensor.h"

#include <ctype.h>
#include <math.h>

#include "base/text.h"

enum { MARKS_PER_WINDOW = 1000, MAX_RUNNING = 10000, MAX_SERIES = 10000 };

// In place of a time: the request has been counted.
#define COUNTED UINT64_MAX

struct mark {
    int64_t time_ns;
    double amount;
};

void sensor_reset(struct sensor *sensor)
{
    map_clear(&sensor->held);
    sensor->marks.count = 0;
    sensor->sum = 0;
}

static bool fire(struct sensor *sensor)
{
    sensor_reset(sensor);
    return true;
}

void sensor_deinit(struct sensor *sensor)
{
    map_deinit(&sensor->held);
    map_deinit(&sensor->running);
    array_deinit(&sensor->marks);
}

// Returns the sum within the window.
static double add_mark(struct sensor *sensor, double amount, int64_t now_ns)
{
    int64_t window_ns = sensor->plan->window_ns;
    size_t old = 0;
    for (; old < sensor->marks.count && now_ns - sensor->marks.items[old].time_ns >= window_ns; old++)
        sensor->sum -= sensor->marks.items[old].amount;
    sensor->marks.count -= old;
    if (old)
        memmove(sensor->marks.items, sensor->marks.items + old, sensor->marks.count * sizeof(struct mark));
    struct mark *last = sensor->marks.count ? &sensor->marks.items[sensor->marks.count - 1] : NULL;
    if (last && now_ns - last->time_ns < window_ns / MARKS_PER_WINDOW)
        last->amount += amount;
    else
        *array_push(&sensor->marks) = (struct mark){now_ns, amount};
    return sensor->sum += amount;
}

static bool is_its_series(const struct trigger_plan *plan, const struct reading *reading)
{
    if (!plan->source || reading->from_meter != (plan->kind == TRIGGER_METER) ||
        !text_same(reading->provider, plan->source) || !text_same(reading->name, plan->name))
        return false;
    const char *percentile = reading->kind == READING_QUANTILE ? strrchr(reading->tags, '=') : NULL;
    return !percentile || llround(strtod(percentile + 1, NULL)) == (plan->percentile < 0 ? 50 : plan->percentile);
}

// A reading stands for its whole interval, which a runtime keeps only roughly.
bool sensor_take_reading(struct sensor *sensor, const struct reading *reading, int64_t now_ns)
{
    const struct trigger_plan *plan = sensor->plan;
    if (!is_its_series(plan, reading))
        return false;
    if (plan->kind == TRIGGER_EXCEPTION_RATE) {
        double seconds = (double)MAX_OF(plan->window_ns, reading->interval_ns) / 1e9;
        return isfinite(reading->value) && add_mark(sensor, reading->value, now_ns) > plan->above * seconds &&
               fire(sensor);
    }
    uint64_t series = reading_series_key(reading);
    if (isnan(reading->value) || reading->value <= plan->above || reading->value >= plan->below) {
        map_remove(&sensor->held, series);
        return false;
    }
    if (sensor->held.count >= MAX_SERIES && !map_get(&sensor->held, series))
        return false;
    int64_t held_ns = (int64_t)(*map_at(&sensor->held, series) += (uint64_t)reading->interval_ns);
    return held_ns + reading->interval_ns / 10 >= plan->window_ns && fire(sensor);
}

static bool segment_matches(const char *glob, const char *path)
{
    const char *star = NULL, *resume = NULL;
    while (*path && *path != '/') {
        if (*glob == '*') {
            star = ++glob;
            resume = path;
        } else if (tolower((unsigned char)*glob) == tolower((unsigned char)*path)) {
            glob++, path++;
        } else if (star) {
            glob = star;
            path = ++resume;
        } else {
            return false;
        }
    }
    glob += strspn(glob, "*");
    return !*glob || *glob == '/';
}

// NULL after the last.
static const char *next_segment(const char *text)
{
    const char *slash = strchr(text, '/');
    return slash ? slash + 1 : NULL;
}

// The same steps as within a segment, so that no path makes it slow.
bool path_matches(const char *glob, const char *path)
{
    const char *star = NULL, *resume = NULL;
    while (path) {
        if (glob && text_starts_with(glob, "**/")) {
            star = glob += strlen("**/");
            resume = path;
        } else if (glob && segment_matches(glob, path)) {
            glob = next_segment(glob);
            path = next_segment(path);
        } else if (star) {
            glob = star;
            path = resume = next_segment(resume);
        } else {
            return false;
        }
    }
    return !glob;
}

static bool any_path_matches(const struct setting *globs, const char *path)
{
    setting_each (glob, globs)
        if (path_matches(setting_text(glob, "", ""), path))
            return true;
    return false;
}

static bool is_its_path(const struct trigger_plan *plan, const char *path)
{
    const struct setting *included = setting_find(plan->settings, "IncludePaths");
    return (!included || any_path_matches(included, path)) &&
           !any_path_matches(setting_find(plan->settings, "ExcludePaths"), path);
}

static bool is_its_status(const struct trigger_plan *plan, unsigned status)
{
    unsigned low, high;
    setting_each (range, setting_find(plan->settings, "StatusCodes"))
        if (status_range_parse(setting_text(range, "", ""), &low, &high) && status >= low && status <= high)
            return true;
    return false;
}

static bool count_request(struct sensor *sensor, int64_t now_ns)
{
    return add_mark(sensor, 1, now_ns) >= (double)sensor->plan->count && fire(sensor);
}

bool sensor_take_request(struct sensor *sensor, const struct web_request *request, int64_t now_ns)
{
    const struct trigger_plan *plan = sensor->plan;
    bool is_counted = request->has_ended && map_remove(&sensor->running, request->id) == COUNTED;
    if (plan->kind < TRIGGER_REQUEST_COUNT || !is_its_path(plan, request->path))
        return false;
    if (plan->kind == TRIGGER_REQUEST_COUNT)
        return !request->has_ended && count_request(sensor, now_ns);
    if (plan->kind == TRIGGER_RESPONSE_STATUS)
        return request->has_ended && is_its_status(plan, request->status) && count_request(sensor, now_ns);
    if (!request->has_ended && sensor->running.count < MAX_RUNNING)
        *map_at(&sensor->running, request->id) = (uint64_t)now_ns;
    return request->has_ended && !is_counted && request->duration_ns >= plan->slow_ns && count_request(sensor, now_ns);
}

// Events come a little late, so the end of a request has that long to be heard.
bool sensor_take_time(struct sensor *sensor, int64_t now_ns)
{
    bool fires = false;
    AUTO_ARRAY ARRAY(uint64_t) slow = {0};
    struct map_slot slot;
    for (size_t position = 0; map_next(&sensor->running, &position, &slot);)
        if (slot.value != COUNTED && now_ns - (int64_t)slot.value > sensor->plan->slow_ns + NS_PER_SECOND / 2)
            *array_push(&slow) = slot.key;
    array_each (id, &slow) {
        *map_at(&sensor->running, *id) = COUNTED;
        fires = fires || count_request(sensor, now_ns);
    }
    return fires;
}

void sensor_forget_requests(struct sensor *sensor)
{
    map_clear(&sensor->running);
}
