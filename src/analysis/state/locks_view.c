// The view `locks`: who holds which lock, who waits for it, and which waits go round in a circle.
#include <inttypes.h>

#include "analysis/state/state_view.h"

static struct value address_of(struct state_view *view, const struct process_lock *lock)
{
    return value_text(arena_printf(&view->arena, "0x%" PRIx64, lock->object));
}

static struct value id_of(const struct process_thread *thread)
{
    return thread ? value_integer(thread->os_id) : value_none();
}

static void add_deadlocks(struct state_view *view, struct report *report)
{
    static const struct column columns[] = {
        {"deadlock", "#", UNIT_ID},
        {"thread", "Thread", UNIT_ID, ROLE_KEY},
        {"name", "Name"},
        {"method", "In"},
        {"holds", "Holds"},
        {"waits_for", "Waits for"},
        {"owner", "Held by", UNIT_ID},
    };
    struct table *table = report_add_table(report, "deadlocks", "Deadlocks", columns, COUNT_OF(columns));
    array_each (deadlock, &view->state->deadlocks) {
        for (size_t i = 0; i < deadlock->count; i++) {
            const struct process_thread *thread = deadlock->threads[i],
                                        *before = deadlock->threads[(i ? i : deadlock->count) - 1];
            TABLE_ADD(table, value_integer(deadlock - view->state->deadlocks.items + 1), id_of(thread),
                      value_text(thread->name), value_text(state_site_name(view, thread)),
                      value_text(state_lock_name(view, before->waits_for)),
                      value_text(state_lock_name(view, thread->waits_for)), id_of(thread->waits_for->owner));
        }
    }
}

// A monitor counts waiters that may not be told by their stacks.
static int64_t count_waiters(const struct process_lock *lock)
{
    return MAX_OF((int64_t)lock->waiter_count, (int64_t)lock->monitor_held / 2);
}

static void add_locks(struct state_view *view, struct report *report)
{
    static const char *const kinds[] = {[LOCK_MONITOR] = "monitor", [LOCK_THIN] = "thin", [LOCK_OBJECT] = "lock"};
    static const struct column columns[] = {
        {"waiters", "Waiting", UNIT_COUNT, ROLE_ADDITIVE},
        {"lock", "Lock", UNIT_TEXT, ROLE_KEY},
        {"owner", "Held by", UNIT_ID},
        {"owner_name", "Name"},
        {"owner_method", "Which is in"},
        {"type", NULL},
        {"field", NULL},
        {"address", NULL},
        {"kind", NULL},
        {"recursion", NULL, UNIT_COUNT},
    };
    struct table *table = report_add_table(report, "locks", "Locks", columns, COUNT_OF(columns));
    array_each (lock, &view->state->locks) {
        if (!lock->is_held && !count_waiters(lock))
            continue;
        TABLE_ADD(table, value_integer(count_waiters(lock)), value_text(state_lock_name(view, lock)),
                  id_of(lock->owner),
                  value_text(lock->owner     ? lock->owner->name
                             : lock->is_held ? "[a thread that has ended]"
                                             : NULL),
                  value_text(state_site_name(view, lock->owner)), value_text(lock->type),
                  value_text(*lock->field ? lock->field : NULL), address_of(view, lock), value_text(kinds[lock->kind]),
                  value_integer(lock->recursion));
    }
    table_sort(table, 0);
}

static void add_waiters(struct state_view *view, bool is_shown, struct report *report)
{
    static const struct column columns[] = {
        {"thread", "Thread", UNIT_ID, ROLE_KEY},
        {"name", "Name"},
        {"method", "In"},
        {"lock", "Waits for"},
        {"address", NULL},
    };
    struct table *table =
        report_add_table(report, "waiters", is_shown ? "Waiting threads" : NULL, columns, COUNT_OF(columns));
    array_each (lock, &view->state->locks)
        for (size_t i = 0; i < lock->waiter_count; i++)
            TABLE_ADD(table, id_of(lock->waiters[i]), value_text(lock->waiters[i]->name),
                      value_text(state_site_name(view, lock->waiters[i])), value_text(state_lock_name(view, lock)),
                      address_of(view, lock));
}

struct report *state_locks_report(struct state_view *view, bool is_section)
{
    struct report *report = state_view_report(view, "locks", "Locks", is_section);
    add_deadlocks(view, report);
    add_locks(view, report);
    add_waiters(view, !is_section, report);
    report_add_field(report, "deadlocks", "Deadlocks", UNIT_COUNT,
                     value_integer((int64_t)view->state->deadlocks.count));
    report_add_field(report, "locks", "Locks in use", UNIT_COUNT,
                     value_integer((int64_t)report_find_table(report, "locks")->row_count));
    report_add_field(report, "waiting_threads", "Waiting threads", UNIT_COUNT,
                     value_integer((int64_t)report_find_table(report, "waiters")->row_count));
    report->advice =
        view->state->parts & STATE_THIN_LOCKS
            ? "These are `lock` statements. A wait for a semaphore, an event or a task is in the threads view."
            : "These are `lock` statements, but for those that no thread has ever had to wait for. A wait for a "
              "semaphore, "
              "an event or a task is in the threads view.";
    return report;
}

static struct report *finish(void *context)
{
    return state_locks_report(context, false);
}

const struct view state_locks_view = {
    "locks",
    "who holds which lock, who waits, and any deadlock; of a dump or a process",
    .finish = finish,
    .destroy = state_view_destroy,
    .reads = INPUT_STATE,
    .start_on_state = state_view_create,
    .needs = STATE_LOCKS,
    .wishes = STATE_THIN_LOCKS,
};
