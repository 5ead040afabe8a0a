#include "target/offspring.h"

#include <signal.h>

#include "base/text.h"
#include "target/dotnet.h"
#include "target/sockets.h"

struct offspring {
    struct offspring_listener listener;
    int64_t timeout_ns;
    struct launch *launch;
    struct process_list known; // those that may still run
};

static bool is_running(const struct process *process)
{
    return process_stat(process, &(struct task_stat){0});
}

// Takes over `process`.
static bool offer(struct offspring *offspring, struct process *process, struct channel *channel)
{
    struct process_list *known = &offspring->known;
    for (size_t i = known->count; i--;) {
        if (!is_running(&known->items[i])) {
            process_deinit(&known->items[i]);
            known->items[i] = known->items[--known->count];
        }
    }
    struct target_spec spec = {.pid = process->pid, .channel = channel, .timeout_ns = offspring->timeout_ns};
    bool is_wanted = offspring->listener.wants(offspring->listener.context, process, &spec);
    *array_push(known) = *process;
    *process = (struct process){0};
    return is_wanted;
}

static bool on_arrival(void *context, struct channel *channel, pid_t pid)
{
    struct offspring *offspring = context;
    SCOPED(process) struct process process = {0};
    return pid && process_init(&process, pid) && launch_includes(offspring->launch, &process) &&
           !dotnet_is_sdk_tool(&process) && offer(offspring, &process, channel);
}

static bool is_known(const struct offspring *offspring, const struct process *process)
{
    array_each (known, &offspring->known)
        if (known->pid == process->pid && known->stat.start_ticks == process->stat.start_ticks)
            return true;
    return false;
}

static bool on_seen(void *context, struct process *process)
{
    struct offspring *offspring = context;
    SCOPED(endpoint) struct endpoint endpoint = ENDPOINT_NONE;
    if (!is_known(offspring, process) && !dotnet_is_sdk_tool(process) && sockets_guess_portless(process, &endpoint))
        offer(offspring, process, NULL);
    return true;
}

static void on_ended(void *context, struct error *err, int exit_code)
{
    struct offspring *offspring = context;
    offspring->listener.ended(offspring->listener.context, err, exit_code);
}

struct error *offspring_create(struct loop *loop, const struct target_spec *spec,
                               const struct offspring_listener *listener, struct offspring **out)
{
    AUTO_FREE struct offspring *offspring = NEW(struct offspring);
    *offspring = (struct offspring){*listener, spec->timeout_ns};
    struct launch_listener launch_listener = {offspring, on_arrival, on_seen, on_ended};
    TRY(launch_create(loop, &spec->launch, &launch_listener, &offspring->launch));
    *out = STEAL(offspring);
    return NULL;
}

void offspring_destroy(struct offspring *offspring)
{
    if (!offspring)
        return;
    launch_destroy(offspring->launch);
    process_list_deinit(&offspring->known);
    free(offspring);
}

void offspring_release(struct offspring *offspring, const struct target_spec *spec)
{
    if (spec->channel)
        launch_release(offspring->launch, spec->channel);
}

void offspring_signal(struct offspring *offspring, int number)
{
    array_each (process, &offspring->known)
        if (is_running(process) && !launch_is_command(offspring->launch, process))
            kill(process->pid, number);
    launch_signal(offspring->launch, number);
}

// The argument behind `option`, or NULL. Each of `arguments` ends in a zero byte.
static const char *find_value(const struct buffer *arguments, const char *option)
{
    const char *end = arguments->data + arguments->size;
    for (const char *at = arguments->data; at < end; at += strlen(at) + 1)
        if (text_equal(at, option) && at + strlen(at) + 1 < end)
            return at + strlen(at) + 1;
    return NULL;
}

// BenchmarkDotNet starts one program for all benchmarks, and `dotnet test` one host for all assemblies.
char *offspring_name(const struct process *process)
{
    static const char dependencies[] = ".deps.json";
    SCOPED(buffer) struct buffer arguments = {0};
    if (!process_read(process, "cmdline", &arguments))
        return xstrdup(process->name);
    const char *benchmark = find_value(&arguments, "--benchmarkName"), *tests = find_value(&arguments, "--depsfile");
    if (benchmark && *benchmark)
        return xstrdup(benchmark);
    if (tests && text_equal(process->name, "testhost") && text_ends_with(tests, dependencies))
        return xstrndup(text_basename(tests), strlen(text_basename(tests)) - strlen(dependencies));
    return xstrdup(process->name);
}
