#include "cli/gcdump_console.h"

#include "base/text.h"
#include "base/units.h"
#include "cli/console.h"
#include "cli/trigger_options.h"

static void on_signal(void *context)
{
    struct gcdump_console *console = context;
    console->is_stopped = true;
    loop_quit(console->loop);
}

static void on_stop(void *context, const char *reason)
{
    (void)reason;
    on_signal(context);
}

static void on_found(void *context, struct runtime *runtime)
{
    struct gcdump_console *console = context;
    console->runtime = runtime;
    loop_quit(console->loop);
}

static void on_failed(void *context, struct error *err)
{
    struct gcdump_console *console = context;
    console->failure = err;
    loop_quit(console->loop);
}

struct error *gcdump_console_init(struct gcdump_console *console, const struct target_spec *spec)
{
    TRY(loop_create(&console->loop));
    console->interrupts =
        interrupts_create(console->loop, false, &(struct interrupt_listener){console, on_stop, on_signal});
    struct target_listener listener = {console, on_found, on_failed, .messenger = {console_deliver}};
    TRY(target_create(console->loop, spec, &listener, &console->target));
    loop_run(console->loop);
    TRY(STEAL(console->failure));
    return console->runtime ? NULL : error_create(ERROR_UNREACHABLE, "stopped before the snapshot began");
}

void gcdump_console_deinit(struct gcdump_console *console)
{
    rounds_destroy(console->rounds);
    target_destroy(console->target);
    interrupts_destroy(console->interrupts);
    loop_destroy(console->loop);
}

static void on_progress(void *context, uint32_t objects)
{
    (void)context;
    if (objects)
        console_progress("Walking the heap: %s objects", format_count(objects).text);
    else
        console_progress("Collecting garbage");
}

static void on_done(void *context, struct error *err, struct heap_graph *graph, struct heap_pauses pauses)
{
    struct gcdump_console *console = context;
    if (pauses.count == 1)
        console_line("The process was paused for %s.", format_duration(pauses.total_ns).text);
    else if (pauses.count)
        console_line("The process was paused for %s in all, by %u full collections.",
                     format_duration(pauses.total_ns).text, pauses.count);
    console->graph = graph;
    on_failed(console, err);
}

struct error *gcdump_console_take(struct gcdump_console *console, const struct heap_snapshot_options *options,
                                  struct heap_graph **out)
{
    const struct process *process = &console->runtime->process;
    AUTO_FREE char *pid = process->pid ? xasprintf(" (pid %d)", process->pid) : xstrdup("");
    AUTO(heap_snapshot) struct heap_snapshot *snapshot = NULL;
    console_line("Taking a heap snapshot of %s%s.", process->name, pid);
    struct heap_snapshot_listener listener = {console, on_progress, on_done, {console_deliver}};
    TRY(heap_snapshot_create(console->loop, console->runtime, options, &listener, &snapshot));
    loop_run(console->loop);
    console_progress_end();
    TRY(STEAL(console->failure));
    *out = STEAL(console->graph);
    return *out ? NULL : error_create(ERROR_PARTIAL, "the snapshot was stopped before it was whole, and is not kept");
}

static void on_waiting(void *context, int64_t delay_ns)
{
    struct gcdump_console *console = context;
    trigger_tell_waiting(console->conditions, &console->runtime->process, delay_ns);
}

static void on_due(void *context, const struct condition *condition, const char *evidence)
{
    struct gcdump_console *console = context;
    if (condition)
        trigger_tell_fired(condition, evidence);
    console->is_due = true;
    loop_quit(console->loop);
}

static void on_rounds_ended(void *context, struct error *err, bool process_exited)
{
    ((struct gcdump_console *)context)->process_exited = process_exited;
    on_failed(context, err);
}

struct error *gcdump_console_wait(struct gcdump_console *console, const struct rounds_options *options,
                                  int64_t timeout_ns, bool *out_is_due)
{
    struct rounds_listener listener = {console, on_waiting, on_due, on_rounds_ended, {console_deliver}};
    console->conditions = options->start_when;
    console->is_due = false;
    if (console->rounds)
        rounds_next(console->rounds);
    else
        console->rounds = rounds_create(console->loop, console->runtime, options, timeout_ns, &listener);
    if (!console->is_stopped)
        loop_run(console->loop);
    *out_is_due = console->is_due;
    return STEAL(console->failure);
}

void gcdump_console_describe(const struct heap_graph *graph)
{
    uint32_t roots = graph->node_count - graph->first_root, references = graph->first_edges[graph->first_root];
    console_line("Types: %s", format_count((int64_t)graph->type_table.count - 1 - roots).text);
    console_line("References: %s", format_count(references).text);
    console_line("Roots: %s", format_count(heap_edge_count(graph) - references).text);
    console_line("Dependent handles: %s", format_count((int64_t)graph->dependents.count).text);
    for (const char *line = graph->origin.log; line && *line; line += strcspn(line, "\n") + 1)
        console_line("%.*s", (int)strcspn(line, "\n"), line);
}

int gcdump_console_conclude(const struct heap_graph *graph, const char *path)
{
    uint64_t bytes = 0;
    for (uint32_t node = 1; node < graph->first_root; node++)
        bytes += heap_size(graph, node);
    array_each (notice, &graph->notices)
        console_warning("%s [%s]", notice->message, notice->code);
    console_line("%s: %s objects of %s, in %s",
                 heap_is_complete(graph) ? "Snapshot complete" : "Incomplete snapshot kept",
                 format_count(graph->first_root - 1).text, format_size((int64_t)bytes).text,
                 text_equal(path, "-") ? "standard output" : path);
    return heap_is_complete(graph) ? 0 : ERROR_PARTIAL;
}
