#include "jobs/inspection.h"

#include "base/text.h"
#include "inspect/graph.h"
#include "inspect/state.h"
#include "target/choose.h"

static struct error *read_state(struct analysis *analysis, bool has_heap)
{
    const struct view *view = analysis->view;
    unsigned parts = view->needs | (has_heap ? view->wishes : 0);
    if (clr_facts(analysis->clr)->is_live)
        parts = view->needs | (view->wishes & STATE_LOCKS); // the others need more than was kept
    analysis->process = process_state_create();
    return clr_read_state(analysis->clr, parts, analysis->process);
}

static struct error *add_heap_section(struct analysis *analysis)
{
    struct view_options options = analysis->options;
    options.brief = options.row_limit < SIZE_MAX;
    TRY(clr_graph(analysis->clr, &analysis->heap));
    void *state = heap_overview.start_on_heap(analysis->heap, &options);
    struct report *section = heap_overview.finish(state);
    heap_overview.destroy(state);
    section->view = heap_types_view.name;
    array_each (field, &section->summary)
        if (text_equal(field->key, "app") || text_equal(field->key, "pid"))
            field->title = NULL;
    report_add_section(analysis->report, section);
    return NULL;
}

static struct error *view_state(struct analysis *analysis)
{
    const struct clr_heap *heap;
    AUTO(error) struct error *no_heap = clr_heap(analysis->clr, &heap);
    TRY(read_state(analysis, !no_heap));
    analysis->state = analysis->view->start_on_state(analysis->process, &analysis->options);
    analysis->report = analysis->view->finish(analysis->state);
    if (analysis->view != &state_overview)
        return NULL;
    if (no_heap)
        report_warn(analysis->report, "no-heap", "%s", no_heap->message);
    return no_heap ? NULL : add_heap_section(analysis);
}

static struct error *view_heap(struct analysis *analysis)
{
    TRY(clr_graph(analysis->clr, &analysis->heap));
    analysis->state = analysis->view->start_on_heap(analysis->heap, &analysis->options);
    TRY(analysis_check(analysis));
    analysis->report = analysis->view->finish(analysis->state);
    if (clr_facts(analysis->clr)->is_live)
        report_add_field(analysis->report, "pause_ms", NULL, UNIT_MS, value_ms(clr_facts(analysis->clr)->pause_ns));
    return NULL;
}

static struct error *run_view(struct analysis *analysis)
{
    TRY(analysis->view->reads == INPUT_HEAP ? view_heap(analysis) : view_state(analysis));
    size_t count;
    for (const struct warning *notice = clr_notices(analysis->clr, &count); count--; notice++)
        report_warn(analysis->report, notice->code, "%s", notice->message);
    if (report_is_not_recorded(analysis->report))
        analysis->exit_code = ERROR_INPUT;
    if (report_is_incomplete(analysis->report))
        analysis->exit_code = ERROR_PARTIAL;
    return clr_failure(analysis->clr);
}

struct error *inspection_of_dump(struct analysis *analysis, struct input *input)
{
    if (analysis->options.selection.process)
        return error_create(ERROR_INPUT, "--process does not apply to a dump");
    TRY(clr_open_input(input, &(struct clr_options){analysis->options.sysroot, analysis->options.dac}, &analysis->clr));
    return run_view(analysis);
}

bool inspection_has_view(const struct view *asked)
{
    return view_fits(asked, INPUT_HEAP) || view_fits(asked, INPUT_STATE);
}

// It only has to be found: whether it would answer does not matter.
static struct error *find_process(const struct target_spec *spec, int *out_pid)
{
    if (spec->port)
        return error_hint(
            error_create(ERROR_UNSUPPORTED, "a process's memory cannot be read through its diagnostic port"),
            "name it with --process-id, or take a dump with `clrlens dump collect`");
    if (spec->pid && spec->name)
        return error_create(ERROR_INPUT, "the process is named twice: by --process-id and by --name");
    *out_pid = (int)spec->pid;
    if (spec->pid)
        return NULL;
    SCOPED(candidate) struct candidate candidate;
    AUTO(error) struct error *err = choose_by_name(spec->name, &candidate);
    *out_pid = candidate.process.pid;
    return *out_pid ? NULL
           : err    ? STEAL(err)
                    : error_hint(error_create(ERROR_UNREACHABLE,
                                              "the process is in another pid namespace, so its memory cannot be read"),
                                 "take a dump with `clrlens dump collect`");
}

// On an empty heap, so that a mistake costs the process no pause.
static struct error *check_options(const struct view *view, const struct view_options *options)
{
    AUTO(heap_graph) struct heap_graph *graph = heap_graph_create();
    heap_graph_seal(graph);
    void *state = view->start_on_heap(graph, options);
    struct error *err = view->check(state);
    view->destroy(state);
    return err;
}

struct error *inspection_of_process(const struct target_spec *spec, const struct view *asked,
                                    const struct view_options *options, const struct messenger *messenger,
                                    struct analysis **out)
{
    AUTO(analysis) struct analysis *analysis = NEW(struct analysis);
    *analysis = (struct analysis){.options = *options, .format = &core_input};
    TRY(view_for_input(asked, view_fits(asked, INPUT_STATE) ? INPUT_STATE : INPUT_HEAP, "the process",
                       &analysis->view));
    if (analysis->view == &heap_types_view && !options->retained && !options->tree)
        analysis->view = &state_census_view;
    const struct view *view = analysis->view;
    if (view->check)
        TRY(check_options(view, options));
    enum clr_keep keep = view->reads == INPUT_HEAP || view->needs & STATE_ASYNC ? KEEP_HEAP
                         : view->needs & STATE_CENSUS                           ? KEEP_CENSUS
                                                                                : KEEP_THREADS;
    int pid = 0;
    TRY(find_process(spec, &pid));
    TRY(clr_open_process(pid, keep,
                         &(struct clr_options){.dac = options->dac, .force = options->force, .messenger = *messenger},
                         &analysis->clr));
    TRY(run_view(analysis));
    *out = STEAL(analysis);
    return NULL;
}
