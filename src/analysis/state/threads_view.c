// The view `threads`, of a dump or a live process: equal stacks merged, and what each thread waits for.
#include "analysis/state/state_view.h"
#include "model/framework.h"

enum { OVERVIEW_STACKS = 4 };

struct shared_stack {
    const char *frames, *path;
    const struct process_thread *first;
    size_t count, number;
    int rank; // the user's code first, and threads without managed code last
};

struct stack_list {
    ARRAY(struct shared_stack) all;
    struct interner keys;
    ARRAY(uint32_t) of_threads; // indexes in `all`
};

static void stack_list_deinit(struct stack_list *stacks)
{
    array_deinit(&stacks->all);
    interner_deinit(&stacks->keys);
    array_deinit(&stacks->of_threads);
}

static void merge_stacks(struct state_view *view, struct stack_list *stacks)
{
    array_each (thread, &view->state->threads) {
        if (!thread->stack_pointer)
            break; // the rest have not started, or have ended
        SCOPED(name_chain) struct name_chain chain = {0};
        name_chain_add_frames(&chain, view, thread->frames, thread->frame_count);
        name_chain_spell(&chain);
        uint32_t id = interner_add_text(&stacks->keys, buffer_text(&chain.json));
        const struct stack_frame *site = process_thread_site(thread);
        if (id > stacks->all.count)
            *array_push(&stacks->all) = (struct shared_stack){
                interner_text(&stacks->keys, id),
                chain.path.size ? arena_strdup(&view->arena, buffer_text(&chain.path)) : "[no managed code]", thread,
                .rank = !site ? 2 : !method_is_users(site->method)};
        stacks->all.items[id - 1].count++;
        *array_push(&stacks->of_threads) = id - 1;
    }
}

static int compare_stacks(const void *left, const void *right)
{
    const struct shared_stack *a = *(struct shared_stack *const *)left, *b = *(struct shared_stack *const *)right;
    int order = COMPARE(a->rank, b->rank);
    order = order ? order : COMPARE(b->count, a->count);
    return order ? order : COMPARE(a, b);
}

static void add_stacks(struct stack_list *stacks, struct report *report)
{
    static const struct column columns[] = {
        {"stack", "#", UNIT_ID},
        {"threads", "Threads", UNIT_COUNT, ROLE_ADDITIVE},
        {"name", "Such as"},
        {"frames", NULL},
        {"path", "Stack, outermost first", UNIT_TEXT, ROLE_KEY, .is_path = true},
    };
    struct table *table = report_add_table(report, "stacks", "Stacks", columns, COUNT_OF(columns));
    AUTO_ARRAY ARRAY(struct shared_stack *) order = {0};
    array_each (stack, &stacks->all)
        *array_push(&order) = stack;
    array_sort(&order, compare_stacks);
    array_each (each, &order) {
        struct shared_stack *stack = *each;
        stack->number = table->row_count + 1;
        TABLE_ADD(table, value_integer((int64_t)stack->number), value_integer((int64_t)stack->count),
                  value_text(stack->first->name), value_json(stack->frames), value_text(stack->path));
    }
}

static void add_threads(struct state_view *view, const struct stack_list *stacks, bool is_shown, struct report *report)
{
    static const struct column columns[] = {
        {"id", "Thread", UNIT_ID, ROLE_KEY},
        {"managed_id", "Managed id", UNIT_ID},
        {"name", "Name"},
        {"stack", "Stack", UNIT_ID},
        {"method", NULL},
        {"waits_for", "Waits for"},
        {"exception", "Exception"},
    };
    struct table *table = report_add_table(report, "threads", is_shown ? "Threads" : NULL, columns, COUNT_OF(columns));
    AUTO_FREE struct value *order = xcalloc(stacks->of_threads.count + 1, sizeof *order);
    for (size_t i = 0; i < stacks->of_threads.count; i++) {
        const struct process_thread *thread = &view->state->threads.items[i];
        int64_t number = (int64_t)stacks->all.items[stacks->of_threads.items[i]].number;
        order[i] = value_integer(-number);
        TABLE_ADD(table, value_integer(thread->os_id),
                  thread->managed_id ? value_integer(thread->managed_id) : value_none(), value_text(thread->name),
                  value_integer(number), value_text(state_site_name(view, thread)),
                  value_text(state_lock_name(view, thread->waits_for)),
                  value_text(thread->is_throwing && thread->exception ? thread->exception->type : NULL));
    }
    table_sort_by(table, order);
}

struct report *state_threads_report(struct state_view *view, bool is_section)
{
    const struct process_state *state = view->state;
    SCOPED(stack_list) struct stack_list stacks = {0};
    merge_stacks(view, &stacks);
    struct report *report = state_view_report(view, "threads", "Every thread's stack", is_section);
    report_add_field(report, "threads", "Threads", UNIT_COUNT, value_integer((int64_t)stacks.of_threads.count));
    if (state->pool.exists) {
        report_add_field(report, "pool_threads", "Pool threads", UNIT_COUNT, value_integer(state->pool.workers));
        report_add_field(report, "pool_running", "Of those, at work", UNIT_COUNT, value_integer(state->pool.running));
        report_add_field(report, "pool_queued", "Queued work items", UNIT_COUNT, value_integer(state->pool.queued));
    }
    add_stacks(&stacks, report);
    add_threads(view, &stacks, !is_section, report);
    if (is_section && view->options->row_limit < SIZE_MAX)
        table_limit(report->tables.items[0], OVERVIEW_STACKS);
    if (state->deadlocks.count)
        report->advice = "Some of these threads are in a deadlock. The locks view shows it.";
    return report;
}

static struct report *finish(void *context)
{
    return state_threads_report(context, false);
}

const struct view state_threads_view = {
    "threads",
    NULL,
    .finish = finish,
    .destroy = state_view_destroy,
    .reads = INPUT_STATE,
    .start_on_state = state_view_create,
    .needs = STATE_THREADS,
    .wishes = STATE_LOCKS | STATE_POOL,
};
