#include "sos/command.h"
#include "sos/listing.h"

struct threadpool_args {
    bool lists_work, sums_work;
};

static void add_item(void *context, const char *queue, uint64_t item)
{
    struct listing *listing = context;
    struct clr_object object;
    if (!session_goes_on(listing->shell) || !clr_object_at(listing->shell->clr, item, &object))
        return;
    listing_add(listing, &object);
    if (listing->has_rows)
        session_print(listing->shell, "%-15s " POINTER " %s", queue, item, object.type->name);
}

static void print_work(struct shell *shell, bool with_rows)
{
    SCOPED(listing) struct listing listing = {shell, {.only_sums = true, .by_count = true}, .has_rows = with_rows};
    session_blank(shell);
    if (with_rows)
        session_print(shell, "%-15s %-16s Type", "Queue", "Object");
    clr_each_work_item(shell->clr, add_item, &listing);
    listing_finish(&listing);
}

static void print_figure(struct shell *shell, const char *label, int64_t value, const char *unit)
{
    if (value >= 0)
        session_print(shell, "%-17s %" PRId64 "%s", label, value, unit);
}

static struct error *run(struct shell *shell, const void *arguments)
{
    const struct threadpool_args *args = arguments;
    TRY(session_read(shell, STATE_POOL));
    const struct pool_state *pool = &shell->state->pool;
    if (!pool->exists) {
        session_print(shell, "The thread pool has not been used.");
        return NULL;
    }
    session_print(shell, "Using the %s thread pool.", pool->is_portable ? "Portable" : "Native");
    session_blank(shell);
    print_figure(shell, "CPU utilization:", pool->cpu_percent, "%");
    print_figure(shell, "Workers Total:", pool->workers, "");
    print_figure(shell, "Workers Running:", pool->running, "");
    print_figure(shell, "Workers Idle:", pool->idle, "");
    print_figure(shell, "Worker Min Limit:", pool->min_workers, "");
    print_figure(shell, "Worker Max Limit:", pool->max_workers, "");
    print_figure(shell, "Items Queued:", pool->queued, "");
    if (pool->queued > 0 && (args->lists_work || args->sums_work))
        print_work(shell, !args->sums_work);
    return NULL;
}

const struct sos_command sos_threadpool = {
    .names = "threadpool tp",
    .summary = "show the thread pool's workers, and how much work waits for them",
    .options =
        (const struct sos_option[]){
            {"-wi", SOS_FLAG, offsetof(struct threadpool_args, lists_work), NULL, "list the queued work items"},
            {"-stat -summary", SOS_FLAG, offsetof(struct threadpool_args, sums_work), NULL, "only count them by type"},
            {"-ti -hc", SOS_REFUSED, .help = "a trace has the pool's decisions: clrlens report TRACE threadpool"},
            {0},
        },
    .details = "Queued work with no idle worker is starvation: parallelstacks shows what the workers wait for.\n",
    .args_size = sizeof(struct threadpool_args),
    .run = run,
};
