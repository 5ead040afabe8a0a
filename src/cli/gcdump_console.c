#include "cli/gcdump_console.h"

#include "base/text.h"
#include "base/units.h"
#include "cli/console.h"

struct taking {
    struct loop *loop;
    struct heap_graph *graph;
    struct error *failure;
};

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
    (void)pauses;
    struct taking *taking = context;
    taking->graph = graph;
    taking->failure = err;
    loop_quit(taking->loop);
}

static void tell_pauses(struct heap_pauses pauses)
{
    if (pauses.is_bound)
        console_line("The process was paused for up to %s so far.", format_duration(pauses.total_ns).text);
    else if (pauses.count == 1)
        console_line("The process was paused for %s.", format_duration(pauses.total_ns).text);
    else if (pauses.count)
        console_line("The process was paused for %s in all, by %u full collections.",
                     format_duration(pauses.total_ns).text, pauses.count);
}

struct error *gcdump_console_take(struct series_console *console, const struct heap_snapshot_options *options,
                                  struct heap_graph **out)
{
    const struct process *process = &console->runtime->process;
    AUTO_FREE char *pid = process->pid ? xasprintf(" (pid %d)", process->pid) : xstrdup("");
    AUTO(heap_snapshot) struct heap_snapshot *snapshot = NULL;
    console_line("Taking a heap snapshot of %s%s.", process->name, pid);
    struct taking taking = {console->loop};
    struct heap_snapshot_listener listener = {&taking, on_progress, on_done, {console_deliver}};
    TRY(heap_snapshot_create(console->loop, console->runtime, options, &listener, &snapshot));
    loop_run(console->loop);
    console_progress_end();
    tell_pauses(heap_snapshot_pauses(snapshot));
    TRY(taking.failure);
    *out = taking.graph;
    return *out ? NULL : error_create(ERROR_PARTIAL, "the snapshot was stopped before it was whole, and is not kept");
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
