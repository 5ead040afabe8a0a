#include "analysis/chart/readings.h"

#include "analysis/chart/intake.h"
#include "base/text.h"
#include "model/known_counters.h"

enum { IS_RATE = 1 << 0, HAS_PARTS = 1 << 1 };

// A file has an EventCounter's title in place of its name. A Meter's instrument has only a name.
static const struct counter {
    enum figure figure;
    const char *provider, *name, *title;
    double scale;
    unsigned traits;
} counters[] = {
    {FIGURE_CPU_PERCENT, RUNTIME_COUNTERS, "cpu-usage", "CPU Usage", 1},
    {FIGURE_CPU, RUNTIME_COUNTERS, "dotnet.process.cpu.time", NULL, 1, IS_RATE | HAS_PARTS},
    {FIGURE_RESIDENT, RUNTIME_COUNTERS, "working-set", "Working Set", 1e6},
    {FIGURE_RESIDENT, RUNTIME_COUNTERS, "dotnet.process.memory.working_set", NULL, 1},
    {FIGURE_HEAP, RUNTIME_COUNTERS, "gc-heap-size", "GC Heap Size", 1e6},
    {FIGURE_COMMITTED, RUNTIME_COUNTERS, "gc-committed", "GC Committed Bytes", 1e6},
    {FIGURE_COMMITTED, RUNTIME_COUNTERS, "dotnet.gc.last_collection.memory.committed_size", NULL, 1},
    {FIGURE_SURVIVORS, RUNTIME_COUNTERS, "gen-1-size", "Gen 1 Size", 1, HAS_PARTS},
    {FIGURE_SURVIVORS, RUNTIME_COUNTERS, "gen-2-size", "Gen 2 Size", 1, HAS_PARTS},
    {FIGURE_SURVIVORS, RUNTIME_COUNTERS, "loh-size", "LOH Size", 1, HAS_PARTS},
    {FIGURE_SURVIVORS, RUNTIME_COUNTERS, "poh-size", "POH (Pinned Object Heap) Size", 1, HAS_PARTS},
    {FIGURE_SURVIVORS, RUNTIME_COUNTERS, "dotnet.gc.last_collection.heap.size", NULL, 1, HAS_PARTS},
    {FIGURE_ALLOCATION, RUNTIME_COUNTERS, "alloc-rate", "Allocation Rate", 1, IS_RATE},
    {FIGURE_ALLOCATION, RUNTIME_COUNTERS, "dotnet.gc.heap.total_allocated", NULL, 1, IS_RATE},
    {FIGURE_GC_PAUSED, RUNTIME_COUNTERS, "total-pause-time-by-gc", "Time paused by GC", 1e-3, IS_RATE},
    {FIGURE_GC_PAUSED, RUNTIME_COUNTERS, "dotnet.gc.pause.time", NULL, 1, IS_RATE},
    {FIGURE_POOL_THREADS, RUNTIME_COUNTERS, "threadpool-thread-count", "ThreadPool Thread Count", 1},
    {FIGURE_POOL_THREADS, RUNTIME_COUNTERS, "dotnet.thread_pool.thread.count", NULL, 1},
    {FIGURE_POOL_QUEUE, RUNTIME_COUNTERS, "threadpool-queue-length", "ThreadPool Queue Length", 1},
    {FIGURE_POOL_QUEUE, RUNTIME_COUNTERS, "dotnet.thread_pool.queue.length", NULL, 1},
    {FIGURE_POOL_ITEMS, RUNTIME_COUNTERS, "threadpool-completed-items-count", "ThreadPool Completed Work Item Count", 1,
     IS_RATE},
    {FIGURE_POOL_ITEMS, RUNTIME_COUNTERS, "dotnet.thread_pool.work_item.count", NULL, 1, IS_RATE},
    {FIGURE_CONTENTION, RUNTIME_COUNTERS, "monitor-lock-contention-count", "Monitor Lock Contention Count", 1, IS_RATE},
    {FIGURE_CONTENTION, RUNTIME_COUNTERS, "dotnet.monitor.lock_contentions", NULL, 1, IS_RATE},
    {FIGURE_EXCEPTIONS, RUNTIME_COUNTERS, "exception-count", "Exception Count", 1, IS_RATE},
    {FIGURE_EXCEPTIONS, RUNTIME_COUNTERS, "dotnet.exceptions", NULL, 1, IS_RATE | HAS_PARTS},
    {FIGURE_JIT, RUNTIME_COUNTERS, "time-in-jit", "Time spent in JIT", 1e-3, IS_RATE},
    {FIGURE_JIT, RUNTIME_COUNTERS, "dotnet.jit.compilation.time", NULL, 1, IS_RATE},
    {FIGURE_REQUESTS, HOSTING_COUNTERS, "requests-per-second", "Request Rate", 1, IS_RATE},
    {FIGURE_ACTIVE_REQUESTS, HOSTING_COUNTERS, "current-requests", "Current Requests", 1},
    {FIGURE_ACTIVE_REQUESTS, HOSTING_COUNTERS, "http.server.active_requests", NULL, 1, HAS_PARTS},
};

void readings_deinit(struct readings *readings)
{
    for (int figure = 0; figure < FIGURES; figure++)
        array_deinit(&readings->figures[figure]);
}

// In a file, the unit and the tags follow.
static bool is_called(const char *label, const char *name)
{
    return name && text_starts_with(label, name) && strchr(" [", label[strlen(name)]);
}

// Over how many seconds a rate was counted, which a file tells in its label: "(B / 5 sec)". 0 for a level.
static double interval_s(const struct reading *reading)
{
    if (reading->interval_ns)
        return reading->kind == READING_RATE ? (double)reading->interval_ns / 1e9 : 0;
    const char *divisor = strstr(reading->name, " / ");
    return divisor ? strtod(divisor + strlen(" / "), NULL) : reading->kind == READING_RATE;
}

void readings_take(void *context, const struct reading *reading)
{
    struct readings *readings = context;
    for (const struct counter *counter = counters; counter < counters + COUNT_OF(counters); counter++) {
        if (!(is_called(reading->name, counter->name) || is_called(reading->name, counter->title)) ||
            !text_equal(reading->provider, counter->provider))
            continue;
        // Some runtimes publish the pool's levels as rates, which tell only how they changed.
        double seconds = interval_s(reading);
        unsigned source = counter->title ? FROM_EVENT_COUNTER : FROM_METER, taken = readings->sources[counter->figure];
        if (reading->lacks_value || (seconds > 0) != !!(counter->traits & IS_RATE) || (taken && taken != source))
            return;
        readings->sources[counter->figure] = source;
        struct point point = {(double)reading->time_ns / 1e9,
                              reading->value * counter->scale / (seconds > 0 ? seconds : 1)};
        (counter->traits & HAS_PARTS ? course_add_part : course_add)(&readings->figures[counter->figure], point);
        return;
    }
}

static bool is_rate(enum figure figure)
{
    for (const struct counter *counter = counters; counter < counters + COUNT_OF(counters); counter++)
        if (counter->figure == figure)
            return counter->traits & IS_RATE;
    return false;
}

// An EventCounter's first rate may hold all that happened before anyone listened.
void readings_enter(const struct readings *readings, double origin_s, bool are_burdened, struct chart *chart)
{
    for (enum figure figure = 0; figure < FIGURES; figure++) {
        const struct course *course = &readings->figures[figure];
        size_t first = is_rate(figure) && readings->sources[figure] == FROM_EVENT_COUNTER;
        for (size_t i = first; i < course->count; i++)
            course_add(&chart->figures[figure],
                       (struct point){origin_s + course->items[i].time_s, course->items[i].value, are_burdened});
    }
}

static struct reading_sink start(const struct view_options *options)
{
    (void)options;
    return (struct reading_sink){NEW(struct readings), readings_take};
}

static struct report *finish(void *state)
{
    (void)state;
    return report_create("chart", NULL);
}

static void destroy(void *state)
{
    readings_deinit(state);
    free(state);
}

const struct view chart_counters_view = {
    "chart", .finish = finish, .destroy = destroy, .reads = INPUT_COUNTERS, .start_on_counters = start,
};

void chart_take_counters(struct chart *chart, void *state, const char *path)
{
    struct readings *readings = state;
    readings_enter(readings, 0, false, chart);
    chart->counters_path = path;
    for (int figure = 0; figure < FIGURES && !chart->traces.count; figure++) {
        course_sort(&readings->figures[figure]);
        chart->seconds = MAX_OF(chart->seconds, course_trend(&readings->figures[figure]).seconds);
    }
}
