#include "analysis/activity_samples.h"

#include "analysis/operation_filter.h"

// A sample may come before its request has a route. It waits for that, and those behind it wait too, up to this many.
enum { QUEUE_SIZE = 1 << 16 };

struct waiting_sample {
    struct sample sample;
    const struct operation *operation; // held, or NULL
};

struct activity_samples {
    struct operations *operations;
    struct operation_filter filter;
    struct sample_sink next;
    uint64_t first, end; // they count on, and wrap into `queue`
    struct waiting_sample queue[QUEUE_SIZE];
};

struct activity_samples *activity_samples_create(struct trace *trace, const struct view_options *options,
                                                 struct sample_sink next)
{
    if (!options->activity && !options->trace_id && options->filters.group_by != GROUP_ACTIVITY)
        return NULL;
    struct activity_samples *samples = NEW(struct activity_samples);
    samples->operations = operations_listen(trace, (struct operation_sink){0});
    operations_follow_threads(samples->operations);
    samples->filter = operation_filter_for(trace, samples->operations, options);
    samples->next = next;
    return samples;
}

void activity_samples_destroy(struct activity_samples *samples)
{
    if (!samples)
        return;
    for (; samples->first < samples->end; samples->first++)
        operations_release(samples->operations, samples->queue[samples->first % QUEUE_SIZE].operation);
    operation_filter_deinit(&samples->filter);
    free(samples);
}

static void pass_on_first(struct activity_samples *samples)
{
    struct waiting_sample *waiting = &samples->queue[samples->first++ % QUEUE_SIZE];
    if (operation_filter_passes(&samples->filter, waiting->operation)) {
        const struct operation *root = waiting->operation ? operation_root(waiting->operation) : NULL;
        waiting->sample.activity =
            root ? interner_add_text(samples->next.activities, operations_name(samples->operations, root)) : 0;
        samples->next.add(samples->next.context, &waiting->sample);
    }
    operations_release(samples->operations, waiting->operation);
}

static bool is_named(const struct operation *operation)
{
    while (operation && operation->name)
        operation = operation->parent;
    return !operation;
}

static void add_part(void *context, const struct sample *part, const struct operation *operation, bool is_held)
{
    (void)is_held;
    struct activity_samples *samples = context;
    while (operation && operation->kind == OPERATION_COMMAND && operation->parent)
        operation = operation->parent;
    operations_hold(operation);
    samples->queue[samples->end++ % QUEUE_SIZE] = (struct waiting_sample){*part, operation};
    while (samples->end - samples->first == QUEUE_SIZE ||
           (samples->first < samples->end && is_named(samples->queue[samples->first % QUEUE_SIZE].operation)))
        pass_on_first(samples);
}

void activity_samples_add(struct activity_samples *samples, const struct sample *sample)
{
    operations_divide(samples->operations, sample, add_part, samples);
}

void activity_samples_finish(struct activity_samples *samples, struct report *notes)
{
    while (samples->first < samples->end)
        pass_on_first(samples);
    if (operations_totals(samples->operations)->is_followed)
        operation_filter_warn(&samples->filter, notes);
    else
        report_warn(
            notes, WARNING_NOT_RECORDED,
            "this trace does not tell which request a thread works for, or none ran. Record with `clrlens trace "
            "collect --profile requests`, and add the view's own profile behind a comma");
}
