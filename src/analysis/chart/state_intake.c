// Enters what was read from a dump, or from a paused process, into a chart: its threads, locks and deadlocks.
#include "analysis/chart/intake.h"
#include "analysis/naming.h"
#include "decode/waits.h"
#include "model/csharp_name.h"

static uint32_t add_method(struct chart *chart, struct method method)
{
    SCOPED(buffer) struct buffer type = {0}, name = {0};
    csharp_name(method, &type, &name);
    return method_table_add(&chart->names.methods,
                            (struct method){METHOD_MANAGED, method.module, buffer_text(&type), buffer_text(&name), ""});
}

static void add_thread(struct chart *chart, const struct process_thread *thread)
{
    struct clue clue = {.thread = thread->os_id, .weight = 1, .count = 1};
    for (size_t i = thread->frame_count; i--;) {
        struct method method = thread->frames[i].method;
        if (!*method.name || method_is_stub(method))
            continue;
        clue.stack = stack_table_push(&chart->names.stacks, clue.stack, add_method(chart, method));
        clue.is_waiting = method_is_wait(method) || thread->waits_for;
    }
    if (clue.stack)
        chart_add_clue(chart, EVIDENCE_MOMENT, clue);
}

static const char *site_of(struct chart *chart, const struct process_thread *thread)
{
    const struct stack_frame *frame = process_thread_site(thread);
    SCOPED(buffer) struct buffer name = {0};
    if (frame)
        profile_put_name(&chart->names, add_method(chart, frame->method), false, &name);
    return chart_intern(chart, frame ? buffer_text(&name) : "native code");
}

static const char *lock_name(struct chart *chart, const struct process_lock *lock)
{
    return *lock->field ? lock->field : arena_printf(&chart->arena, "a lock on a %s", lock->type);
}

static void add_knot(struct chart *chart, const struct deadlock *deadlock)
{
    SCOPED(buffer) struct buffer story = {0}, sites = {0};
    for (size_t i = 0; i < deadlock->count; i++) {
        const struct process_thread *thread = deadlock->threads[i];
        const char *site = site_of(chart, thread);
        buffer_printf(&story, "%sIn %s, %s waits for %s, which %s holds.", i ? " " : "", site,
                      chart_thread_name(chart, thread->os_id), lock_name(chart, thread->waits_for),
                      chart_thread_name(chart, deadlock->threads[(i + 1) % deadlock->count]->os_id));
        if (!strstr(buffer_text(&sites), site))
            buffer_printf(&sites, "%s%s", sites.size ? " and " : "", site);
    }
    *array_push(&chart->knots) = (struct knot){chart_intern(chart, buffer_text(&sites)),
                                               chart_intern(chart, buffer_text(&story)), deadlock->count};
}

static void add_most_wanted_lock(struct chart *chart, const struct process_state *state)
{
    const struct process_lock *wanted = NULL;
    array_each (lock, &state->locks)
        if (lock->is_held && lock->waiter_count > (wanted ? wanted->waiter_count : 0))
            wanted = lock;
    if (wanted)
        chart->wanted_lock = (struct wanted_lock){
            chart_intern(chart, lock_name(chart, wanted)),
            wanted->owner ? chart_thread_name(chart, wanted->owner->os_id) : "a thread that has ended",
            wanted->owner ? site_of(chart, wanted->owner) : NULL,
            site_of(chart, wanted->waiters[0]),
            wanted->waiter_count,
        };
}

void chart_take_state(struct chart *chart, const struct process_state *state, const char *path)
{
    struct clues *moment = &chart->evidence[EVIDENCE_MOMENT];
    *moment = (struct clues){moment->items, 0, moment->capacity, .seconds = 0.001, .path = path};
    array_each (thread, &state->threads) {
        if (*thread->name)
            *map_at(&chart->thread_names, thread->os_id) = interner_add_text(&chart->text, thread->name);
        add_thread(chart, thread);
    }
    chart->knots.count = 0;
    array_each (deadlock, &state->deadlocks)
        add_knot(chart, deadlock);
    add_most_wanted_lock(chart, state);
    chart->has_locks = state->parts & STATE_LOCKS;
    chart->dump_path = path;
    chart->pid = chart->pid ? chart->pid : state->facts.pid;
    if (!chart->runtime && *state->facts.runtime_version) {
        chart->runtime = chart_intern(chart, state->facts.runtime_version);
        chart->version = (unsigned)strtoul(chart->runtime, NULL, 10);
    }
    if (state->pool.exists && state->pool.queued >= 0 && !chart->figures[FIGURE_POOL_QUEUE].count) {
        course_add(&chart->figures[FIGURE_POOL_QUEUE], (struct point){.value = (double)state->pool.queued});
        course_add(&chart->figures[FIGURE_POOL_THREADS], (struct point){.value = state->pool.workers});
    }
}

static void *start(const struct process_state *state, const struct view_options *options)
{
    (void)state, (void)options;
    return NULL;
}

static struct report *finish(void *state)
{
    (void)state;
    return report_create("chart", NULL);
}

const struct view chart_state_view = {
    "chart",
    .finish = finish,
    .reads = INPUT_STATE,
    .start_on_state = start,
    .needs = STATE_THREADS,
    .wishes = STATE_LOCKS | STATE_POOL,
};
