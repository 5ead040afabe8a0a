// The overview of a dump. That of a crash starts with what ended the process.
#include "analysis/state/state_view.h"

static const char *signal_name(struct state_view *view, int number)
{
    static const char *const names[] = {[3] = "SIGQUIT", "SIGILL",         "SIGTRAP",        "SIGABRT",      "SIGBUS",
                                        "SIGFPE",        [11] = "SIGSEGV", [15] = "SIGTERM", [31] = "SIGSYS"};
    return number > 0 && (size_t)number < COUNT_OF(names) && names[number]
               ? names[number]
               : arena_printf(&view->arena, "signal %d", number);
}

static struct value message_of(const struct state_view *view, const struct thrown_exception *exception)
{
    return value_text(view->options->redact ? NULL : exception->message);
}

static void add_exception(struct state_view *view, const struct process_thread *thread, struct table *table)
{
    int64_t depth = 0;
    for (const struct thrown_exception *exception = thread->exception; exception;
         exception = exception->inner, depth++) {
        SCOPED(name_chain) struct name_chain chain = {0};
        name_chain_add_frames(&chain, view, exception->frames, exception->frame_count);
        name_chain_spell(&chain);
        SCOPED(buffer) struct buffer story = {0};
        const char *message = message_of(view, exception).text;
        buffer_printf(&story, "%s%s%s%s", depth ? "because of " : "", exception->type, message ? ": " : "",
                      message ? message : "");
        array_each (name, &chain.names)
            buffer_printf(&story, PATH_SEPARATOR "at %s", *name);
        TABLE_ADD(table, value_integer(thread->os_id), value_integer(depth), value_text(exception->type),
                  message_of(view, exception), value_json(buffer_text(&chain.json)), value_text(buffer_text(&story)));
    }
}

static void add_exceptions(struct state_view *view, const struct process_thread *crashed, struct report *report)
{
    static const struct column columns[] = {
        {"thread", "Thread", UNIT_ID},
        {"nesting", NULL, UNIT_ID},
        {"type", NULL, UNIT_TEXT, ROLE_KEY},
        {"message", NULL},
        {"frames", NULL},
        {"story", "Exception, and its stack from the throw outwards", .is_path = true},
    };
    struct table *table =
        report_add_table(report, "exceptions", crashed ? "" : "Exceptions in flight", columns, COUNT_OF(columns));
    if (crashed && crashed->is_throwing)
        add_exception(view, crashed, table);
    array_each (thread, &view->state->threads)
        if (!crashed && thread->is_throwing)
            add_exception(view, thread, table);
}

static void add_crashed_stack(struct state_view *view, const struct process_thread *crashed, struct report *report)
{
    static const struct column columns[] = {
        {"thread", "Thread", UNIT_ID}, {"frames", NULL}, {"path", "Its stack, outermost first", .is_path = true}};
    SCOPED(name_chain) struct name_chain chain = {0};
    name_chain_add_frames(&chain, view, crashed->frames, crashed->frame_count);
    name_chain_spell(&chain);
    const struct table *exceptions = report_find_table(report, "exceptions");
    bool is_told = exceptions->row_count && crashed->exception->frame_count;
    TABLE_ADD(report_add_table(report, "crashed_thread", is_told ? NULL : "", columns, COUNT_OF(columns)),
              value_integer(crashed->os_id), value_json(buffer_text(&chain.json)),
              value_text(chain.path.size ? buffer_text(&chain.path) : "[no managed code]"));
}

static struct report *finish(void *context)
{
    struct state_view *view = context;
    const struct process_state *state = view->state;
    const struct process_thread *crashed = process_state_crashed_thread(state);
    const struct thrown_exception *fatal = crashed && crashed->is_throwing ? crashed->exception : NULL;
    struct report *report = state_view_report(view, "overview", crashed ? "Crash" : "Dump", true);
    report_add_field(report, "exception", "Exception", UNIT_TEXT, value_text(fatal ? fatal->type : NULL));
    report_add_field(report, "message", "Message", UNIT_TEXT, fatal ? message_of(view, fatal) : value_none());
    report_add_field(report, "signal", "Signal", UNIT_TEXT,
                     value_text(state->facts.signal ? signal_name(view, state->facts.signal) : NULL));
    report_add_field(report, "crashed_thread", "Thread", UNIT_TEXT, value_text(state_thread_name(view, crashed)));
    state_view_add_facts(view, report);
    add_exceptions(view, crashed, report);
    if (crashed)
        add_crashed_stack(view, crashed, report);

    bool has_waiters = false;
    array_each (lock, &state->locks)
        has_waiters |= lock->waiter_count > 0;
    if (has_waiters)
        report_add_section(report, state_locks_report(view, true));
    report_add_section(report, state_threads_report(view, true));
    if (state->chains.count)
        report_add_section(report, state_async_report(view, true));
    return report;
}

const struct view state_overview = {
    "overview",
    .finish = finish,
    .destroy = state_view_destroy,
    .reads = INPUT_STATE,
    .start_on_state = state_view_create,
    .needs = STATE_THREADS,
    .wishes = STATE_LOCKS | STATE_ASYNC | STATE_POOL,
};
