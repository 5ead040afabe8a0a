#include "analysis/chart/accounts.h"

#include "base/text.h"
#include "base/units.h"
#include "decode/layouts.h"
#include "decode/memory_samples.h"
#include "decode/runtime_threads.h"
#include "model/payload.h"

// A total that only grows.
struct meter {
    bool has_first;
    uint64_t first, last;
};

struct thread_meters {
    uint64_t id;
    struct meter running, queued;
};

struct trace_accounts {
    struct trace *trace;
    struct readings *readings;
    struct meter periods, throttled_periods, throttled;
    uint64_t cpu_ns;
    int64_t cpu_time_ns, first_poll_ns;
    ARRAY(struct thread_meters) threads;
    struct map thread_numbers; // id -> index + 1
};

static void meter_read(struct meter *meter, const struct event *event, const char *field)
{
    meter->last = MAX_OF(meter->last, (uint64_t)payload_integer(event, field));
    meter->first = meter->has_first ? meter->first : meter->last;
    meter->has_first = true;
}

static double meter_advance(const struct meter *meter)
{
    return (double)(meter->last - meter->first);
}

static void add(struct trace_accounts *accounts, enum figure figure, const struct event *event, double value)
{
    accounts->readings->sources[figure] = FROM_KERNEL;
    course_add(&accounts->readings->figures[figure], (struct point){(double)event->time_ns / 1e9, value});
}

// A thread that the first poll did not list began later, so all of its time counts.
static void take_thread(struct trace_accounts *accounts, const struct event *event)
{
    uint64_t id = (uint64_t)payload_integer(event, "ThreadId"), *number = map_at(&accounts->thread_numbers, id);
    if (!accounts->threads.count)
        accounts->first_poll_ns = event->time_ns;
    if (!*number) {
        struct meter meter = {.has_first = event->time_ns > accounts->first_poll_ns};
        *array_push(&accounts->threads) = (struct thread_meters){id, meter, meter};
        *number = accounts->threads.count;
    }
    meter_read(&accounts->threads.items[*number - 1].running, event, "CpuNs");
    meter_read(&accounts->threads.items[*number - 1].queued, event, "QueuedNs");
}

// The kernel counts CPU time in steps of 10 ms, which would drown a short interval.
static void take_resources(struct trace_accounts *accounts, const struct event *event)
{
    meter_read(&accounts->periods, event, "QuotaPeriods");
    meter_read(&accounts->throttled_periods, event, "ThrottledPeriods");
    meter_read(&accounts->throttled, event, "ThrottledNs");
    add(accounts, FIGURE_RESIDENT, event, payload_number(event, "ResidentBytes"));

    uint64_t cpu_ns = (uint64_t)payload_integer(event, "CpuNs");
    int64_t passed_ns = event->time_ns - accounts->cpu_time_ns;
    if (accounts->cpu_time_ns && passed_ns < NS_PER_SECOND / 2)
        return;
    if (accounts->cpu_time_ns && cpu_ns >= accounts->cpu_ns)
        add(accounts, FIGURE_CPU, event, (double)(cpu_ns - accounts->cpu_ns) / (double)passed_ns);
    accounts->cpu_ns = cpu_ns;
    accounts->cpu_time_ns = MAX_OF(event->time_ns, 1);
}

static void take_memory(struct trace_accounts *accounts, const struct event *event)
{
    struct memory_use use = memory_use_decode(event);
    const uint64_t *parts = use.parts;
    add(accounts, FIGURE_NATIVE, event,
        (double)parts[MEMORY_NATIVE] + (double)parts[MEMORY_STACKS] + (double)parts[MEMORY_MAPPED_FILES]);
    add(accounts, FIGURE_STACKS, event, (double)parts[MEMORY_STACKS]);
    if (use.group_bytes)
        add(accounts, FIGURE_CONTAINER, event, (double)use.group_bytes - (double)parts[MEMORY_PAGE_CACHE]);
}

static void on_event(void *context, const struct event *event)
{
    if (event->type->known == EVENT_THREAD_TIMES)
        take_thread(context, event);
    else if (event->type->known == EVENT_RESOURCES)
        take_resources(context, event);
    else
        take_memory(context, event);
}

static bool wants(void *context, const struct event_type *type)
{
    (void)context;
    return type->known == EVENT_THREAD_TIMES || type->known == EVENT_RESOURCES || type->known == EVENT_MEMORY;
}

static void destroy(void *context)
{
    struct trace_accounts *accounts = context;
    array_deinit(&accounts->threads);
    map_deinit(&accounts->thread_numbers);
    free(accounts);
}

struct trace_accounts *trace_accounts_listen(struct trace *trace, struct readings *readings)
{
    struct trace_accounts *accounts = NEW(struct trace_accounts);
    *accounts = (struct trace_accounts){trace, readings};
    trace_listen(trace, &(struct listener){accounts, wants, on_event, .destroy = destroy});
    return accounts;
}

void trace_accounts_enter(const struct trace_accounts *accounts, bool is_burdened, struct chart *chart)
{
    chart->has_accounts |= accounts->periods.has_first;
    chart->quota_periods += meter_advance(&accounts->periods);
    chart->throttled_periods += meter_advance(&accounts->throttled_periods);
    chart->throttled_s += meter_advance(&accounts->throttled) / 1e9;
    array_each (thread, &accounts->threads) {
        const char *name = recording_thread_name(&accounts->trace->recording, thread->id);
        struct scheduling *times = &chart->scheduling[is_burdened];
        if (runtime_thread_role(name) == THREAD_JIT || (name && text_equal(name, ".NET EventPipe"))) {
            times->helping_s += meter_advance(&thread->running) / 1e9;
        } else {
            times->running_s += meter_advance(&thread->running) / 1e9;
            times->queued_s += meter_advance(&thread->queued) / 1e9;
        }
        *map_at(&chart->thread_cpu_ns, thread->id) += thread->running.last - thread->running.first;
        *map_at(&chart->thread_names, thread->id) = interner_add_text(&chart->text, name ? name : "");
    }
}
