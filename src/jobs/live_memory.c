#include "jobs/live_memory.h"

#include "analysis/memory.h"
#include "base/units.h"
#include "capture/counters/counter_watch.h"
#include "capture/memory_meter.h"
#include "model/known_counters.h"
#include "target/gc_limit.h"

// A process that is short of memory may be too busy collecting to answer.
#define PATIENCE_NS (5 * NS_PER_SECOND)

struct inquiry {
    struct loop *loop;
    struct target *target;
    const struct process *process;
    struct counter_choice choice;
    struct counter_watch *watch;
    struct watch *deadline;
    struct memory_facts facts;
    struct error *failure;
};

static void inquiry_deinit(struct inquiry *inquiry)
{
    counter_watch_destroy(inquiry->watch);
    counter_choice_deinit(&inquiry->choice);
    target_destroy(inquiry->target);
    watch_destroy(inquiry->deadline);
}

static void on_failed(void *context, struct error *err)
{
    struct inquiry *inquiry = context;
    inquiry->failure = err;
    loop_quit(inquiry->loop);
}

static void on_deadline(void *context)
{
    on_failed(context, NULL);
}

static struct error *measure(const struct process *process, struct memory_facts *facts)
{
    SCOPED(cgroup) struct cgroup cgroup;
    cgroup_init(&cgroup, process);
    struct memory_use use;
    if (!memory_use_read(process, &cgroup, &use))
        return error_hint(error_create(ERROR_UNREACHABLE, "cannot read the memory mappings of %s", process->name),
                          "run as its user or as root, in its pid namespace or one above it");
    facts->use = use;
    facts->limit_bytes = cgroup.memory_limit;
    facts->gc_limit_bytes = gc_limit_find(process, &cgroup);
    return NULL;
}

// The rest is measured again, so that all figures are of one moment.
static void on_reading(void *context, const struct reading *reading)
{
    struct inquiry *inquiry = context;
    inquiry->facts.gc_used_bytes = reading_megabytes(reading);
    error_destroy(measure(inquiry->process, &inquiry->facts));
    counter_watch_stop(inquiry->watch);
}

// All but one figure is known without the runtime.
static void on_ended(void *context, struct error *err)
{
    error_destroy(err);
    on_failed(context, NULL);
}

static void on_found(void *context, struct runtime *runtime)
{
    struct inquiry *inquiry = context;
    struct counter_watch_options options = {&inquiry->choice, COUNTER_SETTINGS_DEFAULTS, PATIENCE_NS,
                                            .is_lenient = true};
    struct counter_watch_listener listener = {inquiry, on_reading, on_ended};
    inquiry->process = &runtime->process;
    struct error *err = measure(&runtime->process, &inquiry->facts);
    if (err || (err = counter_watch_create(inquiry->loop, runtime, &options, &listener, &inquiry->watch)))
        on_failed(inquiry, err);
    watch_schedule(inquiry->deadline, PATIENCE_NS);
}

struct error *live_memory_report(const struct target_spec *spec, const struct messenger *messenger, struct report **out)
{
    AUTO(loop) struct loop *loop = NULL;
    TRY(loop_create(&loop));
    SCOPED(inquiry) struct inquiry inquiry = {loop, .deadline = watch_timer(loop, on_deadline, &inquiry)};
    counter_choice_add(&inquiry.choice, RUNTIME_COUNTERS, "gc-heap-size");
    struct target_listener listener = {&inquiry, on_found, on_failed, .messenger = *messenger};
    TRY(target_create(loop, spec, &listener, &inquiry.target));
    loop_run(loop);
    TRY(inquiry.failure);
    *out = memory_report(&inquiry.facts);
    if (!inquiry.choice.wishes.items[0].is_met)
        report_warn(*out, "no-heap-size", "the runtime did not tell how much of its heap is used within %s",
                    format_duration(PATIENCE_NS).text);
    return NULL;
}
