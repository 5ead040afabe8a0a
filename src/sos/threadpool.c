#include "sos/command.h"

static void print_figure(struct shell *shell, const char *label, int64_t value, const char *unit)
{
    if (value >= 0)
        session_print(shell, "%-17s %" PRId64 "%s", label, value, unit);
}

static struct error *run(struct shell *shell, const void *arguments)
{
    (void)arguments;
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
    return NULL;
}

const struct sos_command sos_threadpool = {
    .names = "threadpool tp",
    .summary = "show the thread pool's workers, and how much work waits for them",
    .options =
        (const struct sos_option[]){
            {"-wi -stat -summary", SOS_REFUSED, .help = "dumpheap -stat -live -type WorkItem counts them by kind"},
            {"-ti -hc", SOS_REFUSED, .help = "a trace has the pool's decisions: clrlens report TRACE threadpool"},
            {0},
        },
    .details = "Queued work with no idle worker is starvation: parallelstacks shows what the workers wait for.\n",
    .run = run,
};
