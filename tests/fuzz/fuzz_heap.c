// A .gcdump or a heap walk through every view of a heap. Whatever can be read must also survive being written.
#include "analysis/heap/histogram.h"
#include "analysis/view.h"
#include "formats/gcdump.h"
#include "jobs/heap_file.h"
#include "memory_file.h"
#include "render/render.h"

static void write_and_read(const struct heap_graph *graph)
{
    AUTO(output) struct output *out = NULL;
    AUTO(heap_graph) struct heap_graph *copy = NULL;
    if (output_open("/dev/null", &out) || gcdump_write(graph, out))
        abort();
    bool is_whole = out->buffer.size > 4 && out->buffer.data[4] == '!' && graph->node_count < 1000;
    if (is_whole && gcdump_read(cursor_over(out->buffer.data, out->buffer.size), &copy))
        abort();
}

static void show(struct heap_graph *graph, const struct view *view, const struct view_options *options)
{
    AUTO(output) struct output *out = NULL;
    if (output_open("/dev/null", &out))
        abort();
    void *state = view->start_on_heap(graph, options);
    struct report *report = view->finish(state);
    render_text(report, &(struct text_style){.width = 80}, out);
    report_destroy(report);
    view->destroy(state);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(heap_graph) struct heap_graph *graph = NULL;
    AUTO(error) struct error *err = heap_file_load(memory_file(data, size), &(struct clr_options){0}, &graph);
    if (err)
        return 0;
    write_and_read(graph);
    report_destroy(heap_histogram(graph));
    show(graph, &heap_overview, &(struct view_options){.row_limit = 5, .tree = true});
    show(graph, &heap_objects_view, &(struct view_options){.row_limit = 5});
    show(graph, &heap_roots_view, &(struct view_options){.row_limit = 5, .type = "e"});
    return 0;
}
