#include "jobs/stacks.h"

#include "analysis/thread_groups.h"
#include "base/units.h"
#include "capture/thread_dump.h"

#define MEASURE_NS (250 * NS_PER_MS)

struct stacks {
    struct loop *loop;
    struct thread_dump_options options;
    struct target *target;
    struct thread_dump *dump;
    struct thread_census census;
    struct error *failure;
};

static void stacks_deinit(struct stacks *stacks)
{
    thread_dump_destroy(stacks->dump);
    target_destroy(stacks->target);
    thread_census_deinit(&stacks->census);
}

static void on_thread(void *context, const struct thread_state *thread, struct event_stack *stack)
{
    struct thread_census *census = &((struct stacks *)context)->census;
    thread_census_add(census, thread, trace_stack(census->trace, &(struct event){.stack = stack}));
}

static void on_done(void *context, struct error *err)
{
    struct stacks *stacks = context;
    stacks->failure = err;
    loop_quit(stacks->loop);
}

static void on_found(void *context, struct runtime *runtime)
{
    struct stacks *stacks = context;
    struct thread_dump_listener listener = {stacks, on_thread, on_done};
    stacks->dump = thread_dump_create(stacks->loop, runtime, &stacks->options, &listener);
}

struct error *stacks_take(const struct target_spec *spec, const struct stacks_options *options,
                          struct thread_groups *out)
{
    AUTO(loop) struct loop *loop = NULL;
    AUTO(trace) struct trace *names = trace_create();
    TRY(loop_create(&loop));
    SCOPED(stacks)
    struct stacks stacks = {
        .loop = loop,
        .options = {options->measures_cpu ? MEASURE_NS : 0, options->sample_ns, spec->timeout_ns, names->code,
                    options->messenger},
        .census = {names},
    };
    struct target_listener listener = {&stacks, on_found, on_done, .messenger = options->messenger};
    TRY(target_create(loop, spec, &listener, &stacks.target));
    loop_run(loop);
    TRY(stacks.failure);
    thread_census_group(&stacks.census, options->raw_names);
    *out = stacks.census.groups;
    stacks.census.groups = (struct thread_groups){0};
    return NULL;
}
