// The view `counters`: each series of a counter file or a trace, with its range and its course.
#include "decode/counters.h"

#include <math.h>

#include "analysis/series.h"
#include "analysis/view.h"
#include "base/text.h"
#include "base/units.h"
#include "decode/layouts.h"
#include "decode/memory_samples.h"
#include "model/payload.h"

enum { MOST_SERIES = 100000 };

struct named_series {
    const char *provider, *name;
    bool is_rate;
    struct series values;
};

struct counters {
    struct trace *trace;        // NULL for a counter file,
    struct selection selection; // which has this in place of the trace's, and begins with its first reading
    int64_t origin_ns;
    bool has_origin;

    struct counter_decoder decoder;
    ARRAY(struct named_series) all;
    struct map numbers; // series key -> index + 1
    struct arena arena;
    int64_t earliest_ns, latest_ns;
    uint64_t count, dropped, not_numbers;
    unsigned troubles;           // a bit for each enum meter_trouble
    int64_t cpu_ns, cpu_time_ns; // of the last EVENT_RESOURCES
};

static bool is_selected(struct counters *counters, int64_t time_ns)
{
    if (counters->trace)
        return selection_holds(&counters->trace->selection, time_ns);
    if (!counters->has_origin)
        selection_resolve(&counters->selection, counters->origin_ns = time_ns);
    counters->has_origin = true;
    return selection_holds(&counters->selection, time_ns - counters->origin_ns);
}

static struct named_series name_series(struct counters *counters, const struct reading *reading)
{
    SCOPED(buffer) struct buffer name = {0};
    reading_put_label(reading, &name);
    reading_put_tags(reading, &name);
    return (struct named_series){arena_strdup(&counters->arena, reading->provider),
                                 arena_strdup(&counters->arena, buffer_text(&name)), reading->kind == READING_RATE};
}

// A rate is another series while another listener has changed its interval.
static void on_reading(void *context, const struct reading *reading)
{
    struct counters *counters = context;
    uint64_t key = reading_series_key(reading) + (reading->kind == READING_RATE ? (uint64_t)reading->interval_ns : 0);
    if (reading->lacks_value || !is_selected(counters, reading->time_ns))
        return;
    if (counters->all.count == MOST_SERIES && !map_get(&counters->numbers, key)) {
        counters->dropped++;
        return;
    }
    uint64_t *number = map_at(&counters->numbers, key);
    if (!*number) {
        *array_push(&counters->all) = name_series(counters, reading);
        *number = counters->all.count;
    }
    series_add(&counters->all.items[*number - 1].values, reading->time_ns, reading->value);
    counters->earliest_ns = counters->count ? MIN_OF(counters->earliest_ns, reading->time_ns) : reading->time_ns;
    counters->latest_ns = counters->count ? MAX_OF(counters->latest_ns, reading->time_ns) : reading->time_ns;
    counters->count++;
    counters->not_numbers += !isfinite(reading->value);
}

static void add_own(struct counters *counters, int64_t time_ns, const char *title, const char *unit, double value)
{
    on_reading(counters, &(struct reading){time_ns, OWN_PROVIDER, title, title, unit, "", "", "", .value = value,
                                           .interval_ns = NS_PER_SECOND});
}

// The kernel counts CPU time in steps of 10 ms, which would drown a short interval.
static void take_resources(struct counters *counters, const struct event *event)
{
    int64_t cpu_ns = payload_integer(event, "CpuNs"), passed_ns = event->time_ns - counters->cpu_time_ns;
    if (counters->cpu_time_ns && passed_ns < NS_PER_SECOND / 2)
        return;
    if (counters->cpu_time_ns && cpu_ns >= counters->cpu_ns)
        add_own(counters, event->time_ns, "CPU", "cores",
                ((double)cpu_ns - (double)counters->cpu_ns) / (double)passed_ns);
    counters->cpu_ns = cpu_ns;
    counters->cpu_time_ns = MAX_OF(event->time_ns, 1);
}

static void take_memory(struct counters *counters, const struct event *event)
{
    struct memory_use use = memory_use_decode(event);
    for (int part = 0; part < (use.group_bytes ? MEMORY_PARTS : MEMORY_TMPFS); part++) {
        AUTO_FREE char *title = xasprintf("Memory: %s", memory_part_names[part].title);
        add_own(counters, event->time_ns, title, "MB", (double)use.parts[part] / 1e6);
    }
}

static bool wants(void *context, const struct event_type *type)
{
    (void)context;
    return type->known == EVENT_RESOURCES || type->known == EVENT_MEMORY || counter_decoder_wants(type);
}

static void on_event(void *context, const struct event *event)
{
    struct counters *counters = context;
    if (event->type->known == EVENT_RESOURCES)
        take_resources(counters, event);
    else if (event->type->known == EVENT_MEMORY)
        take_memory(counters, event);
    else
        counter_decoder_take(&counters->decoder, event);
}

static void on_trouble(void *context, enum meter_trouble trouble, const char *detail)
{
    (void)detail;
    ((struct counters *)context)->troubles |= 1U << trouble;
}

static void *start(struct trace *trace, const struct view_options *options)
{
    (void)options;
    struct counters *counters = NEW(struct counters);
    *counters = (struct counters){trace, .decoder = {{counters, on_reading, .trouble = on_trouble}}};
    trace_listen(trace, &(struct listener){counters, wants, on_event, .ordered = true});
    return counters;
}

static struct reading_sink start_on_counters(const struct view_options *options)
{
    struct counters *counters = NEW(struct counters);
    counters->selection.request = options->selection;
    return (struct reading_sink){counters, on_reading};
}

static bool is_own(const struct named_series *series)
{
    return text_equal(series->provider, OWN_PROVIDER);
}

static int compare_series(const void *left, const void *right)
{
    const struct named_series *a = left, *b = right;
    int order = COMPARE(is_own(a), is_own(b));
    order = order ? order : strcmp(a->provider, b->provider);
    return order ? order : strcmp(a->name, b->name);
}

static void add_row(struct table *table, const struct named_series *named)
{
    const struct series *series = &named->values;
    SCOPED(buffer) struct buffer sparkline = {0};
    struct value none = value_none();
    bool has_course = series->count && series_is_ordered(series);
    if (has_course)
        series_put_sparkline(series, &sparkline);
    TABLE_ADD(table, value_text(named->provider), value_text(named->name),
              value_text(named->is_rate ? "Rate" : "Metric"), value_integer((int64_t)series->count),
              series->count ? value_number(series->min) : none, series->count ? value_number(series->mean) : none,
              series->count ? value_number(series->max) : none, has_course ? value_number(series_last(series)) : none,
              has_course ? value_number(series_change(series)) : none, value_text(series_trend(series)),
              value_text(buffer_text(&sparkline)));
}

static void add_warnings(const struct counters *counters, struct report *report)
{
    size_t real = 0, shuffled = 0;
    array_each (series, &counters->all) {
        real += !is_own(series);
        shuffled += !series_is_ordered(&series->values);
    }
    if (counters->trace && !real)
        report_warn(report, counters->all.count ? "no-counters" : WARNING_NOT_RECORDED,
                    "this trace holds none of the process's own counters. Record them with `clrlens counters collect`, "
                    "or add --providers System.Runtime:0:1:EventCounterIntervalSec=1");
    else if (!counters->count)
        report_warn(report, "no-values",
                    counters->has_origin ? "--from and --to select none of the file's values"
                                         : "the file holds no values");
    if (shuffled)
        report_warn(report, "out-of-order",
                    "%zu series are not in the order of time, so they have no trend. Sort the "
                    "file by its Timestamp column",
                    shuffled);
    if (counters->not_numbers)
        report_warn(report, "not-numbers", "%s of the values are NaN or infinite, and are left out of the figures",
                    format_count((int64_t)counters->not_numbers).text);
    if (counters->dropped)
        report_warn(report, "too-many-series", "only the first %s series are shown", format_count(MOST_SERIES).text);
    for (enum meter_trouble trouble = 0; trouble <= METER_OTHER_SETTINGS; trouble++)
        if ((counters->troubles & 1U << trouble) && meter_trouble_describe(trouble))
            report_warn(report, "meter-incomplete", "%s", meter_trouble_describe(trouble));
}

static struct report *finish(void *state)
{
    static const struct column columns[] = {
        {"provider", "Provider", UNIT_TEXT, ROLE_KEY},
        {"name", "Counter", UNIT_TEXT, ROLE_KEY},
        {"type", NULL},
        {"count", NULL, UNIT_COUNT, ROLE_ADDITIVE},
        {"min", "Min", UNIT_NUMBER, ROLE_RATIO},
        {"mean", "Mean", UNIT_NUMBER, ROLE_RATIO},
        {"max", "Max", UNIT_NUMBER, ROLE_RATIO},
        {"last", NULL, UNIT_NUMBER, ROLE_RATIO},
        {"change", NULL, UNIT_NUMBER, ROLE_RATIO},
        {"trend", "Trend"},
        {"sparkline", "Over time"},
    };
    struct counters *counters = state;
    struct report *report = report_create("counters", "Counters");
    report_add_field(report, "series", "Series", UNIT_COUNT, value_integer((int64_t)counters->all.count));
    report_add_field(report, "values", "Values", UNIT_COUNT, value_integer((int64_t)counters->count));
    report_add_field(report, "duration_ms", "Duration", UNIT_MS, value_ms(counters->latest_ns - counters->earliest_ns));
    struct table *table = report_add_table(report, "counters", "", columns, COUNT_OF(columns));
    array_sort(&counters->all, compare_series);
    array_each (series, &counters->all)
        add_row(table, series);
    add_warnings(counters, report);
    return report;
}

static void destroy(void *state)
{
    struct counters *counters = state;
    selection_deinit(&counters->selection);
    counter_decoder_deinit(&counters->decoder);
    array_deinit(&counters->all);
    map_deinit(&counters->numbers);
    arena_deinit(&counters->arena);
    free(counters);
}

const struct view counters_view = {
    "counters",      "each counter's minimum, mean, maximum and trend; also of the files of `counters collect`",
    VIEW_TIME_RANGE, start,
    finish,          .destroy = destroy,
};

const struct view counter_file_view = {
    "counters",
    NULL,
    VIEW_TIME_RANGE,
    .finish = finish,
    .destroy = destroy,
    .reads = INPUT_COUNTERS,
    .start_on_counters = start_on_counters,
};
