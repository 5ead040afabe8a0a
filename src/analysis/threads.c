// The view `threads`: where every thread was when a trigger stopped the recording.
#include <math.h>

#include "analysis/thread_groups.h"
#include "analysis/view.h"
#include "decode/layouts.h"
#include "model/payload.h"

struct threads_view {
    struct thread_census census;
    const struct view_options *options;
    int64_t time_ns;
};

static bool wants(void *context, const struct event_type *type)
{
    (void)context;
    return type->known == EVENT_THREAD_STACK;
}

static void on_stack(void *context, const struct event *event)
{
    struct threads_view *view = context;
    SCOPED(buffer) struct buffer name = {0}, state = {0};
    payload_text(event, "Name", &name);
    payload_text(event, "State", &state);
    struct thread_state thread = {(uint64_t)payload_integer(event, "ThreadId"), buffer_text(&name), buffer_text(&state),
                                  payload_integer(event, "CpuNs"), NAN};
    thread_census_add(&view->census, &thread, trace_stack(view->census.trace, event));
    view->time_ns = event->time_ns;
}

static void *start(struct trace *trace, const struct view_options *options)
{
    struct threads_view *view = NEW(struct threads_view);
    *view = (struct threads_view){{trace}, options};
    trace_listen(trace, &(struct listener){view, wants, on_stack});
    return view;
}

static struct report *finish(void *state)
{
    struct threads_view *view = state;
    thread_census_group(&view->census, view->options->raw_names);
    struct report *report = thread_groups_report(&view->census.groups);
    if (view->census.threads.count) {
        report_add_field(report, "time_ms", "Taken at", UNIT_TIME_MS, value_ms(view->time_ns));
        recording_add_trigger(&view->census.trace->recording, view->options->redact, report);
    } else {
        report_warn(report, WARNING_NOT_RECORDED,
                    "only a recording that --stop-when has ended holds every thread's stack. For a running process, "
                    "use `clrlens stack report --group`");
    }
    return report;
}

static void destroy(void *state)
{
    thread_census_deinit(&((struct threads_view *)state)->census);
    free(state);
}

const struct view trigger_threads_view = {
    "threads",          "every thread's stack: in a dump or a process, or when --stop-when fired", 0, start, finish,
    .destroy = destroy,
};
