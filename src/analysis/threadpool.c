// The view `threadpool`: worker threads over time, with the reason for each change.
#include "analysis/tally.h"
#include "analysis/view.h"
#include "base/interner.h"
#include "base/sparkline.h"
#include "decode/keywords.h"
#include "decode/layouts.h"
#include "decode/pool_changes.h"

enum { SPARKLINE_WIDTH = 40 };

struct threadpool {
    const struct trace *trace;
    const struct pool_changes *changes;
};

static void *start(struct trace *trace, const struct view_options *options)
{
    (void)options;
    struct threadpool *view = NEW(struct threadpool);
    *view = (struct threadpool){trace, pool_changes_listen(trace)};
    return view;
}

static struct value if_known(int64_t count)
{
    return count == POOL_NOT_KNOWN ? value_none() : value_integer(count);
}

static void add_sparkline(const struct threadpool *view, struct report *report)
{
    const struct pool_changes *changes = view->changes;
    int64_t start_ns = MAX_OF(view->trace->selection.range.start_ns, 0),
            step_ns = trace_duration_ns(view->trace) / SPARKLINE_WIDTH;
    double heights[SPARKLINE_WIDTH], height = (double)changes->threads_seen_first;
    for (size_t step = 0, next = 0; step < SPARKLINE_WIDTH; heights[step++] = height)
        for (;
             next < changes->all.count && changes->all.items[next].time_ns <= start_ns + (int64_t)(step + 1) * step_ns;
             next++)
            height =
                changes->all.items[next].threads == POOL_NOT_KNOWN ? height : (double)changes->all.items[next].threads;
    SCOPED(buffer) struct buffer line = {0};
    sparkline_put(&line, heights, SPARKLINE_WIDTH);
    report_add_field(report, "sparkline", "Over time", UNIT_TEXT,
                     value_text(changes->threads_seen_first == POOL_NOT_KNOWN ? NULL : buffer_text(&line)));
}

static void add_summary(const struct threadpool *view, struct report *report)
{
    int64_t first = view->changes->threads_seen_first, last = first, most = first, counts[POOL_GOAL_SET + 1] = {0},
            starved = 0;
    array_each (change, &view->changes->all) {
        last = change->threads == POOL_NOT_KNOWN ? last : change->threads;
        most = MAX_OF(most, last);
        counts[change->kind]++;
        starved += change->is_starved;
    }
    report_add_field(report, "threads_first", "Threads at first", UNIT_NUMBER, if_known(first));
    report_add_field(report, "threads_max", "At most", UNIT_NUMBER, if_known(most));
    report_add_field(report, "threads_last", "At the end", UNIT_NUMBER, if_known(last));
    report_add_field(report, "started", "Started", UNIT_COUNT, value_integer(counts[POOL_THREAD_STARTED]));
    report_add_field(report, "stopped", "Stopped", UNIT_COUNT, value_integer(counts[POOL_THREAD_STOPPED]));
    report_add_field(report, "adjustments", "Changes of goal", UNIT_COUNT, value_integer(counts[POOL_GOAL_SET]));
    report_add_field(report, "starvations", "Rises for blocked workers", UNIT_COUNT, value_integer(starved));
    add_sparkline(view, report);
}

static void add_tables(const struct pool_changes *changes, struct report *report)
{
    static const char *const kinds[] = {"thread started", "thread stopped", "goal set"};
    static const struct column change_columns[] = {
        {"time_ms", "Time", UNIT_TIME_MS}, {"threads", "Threads", UNIT_NUMBER}, {"goal", "Goal", UNIT_NUMBER},
        {"change", "Change", UNIT_TEXT},   {"reason", "Reason", UNIT_TEXT},
    };
    static const struct column reason_columns[] = {{"count", "Count", UNIT_COUNT, ROLE_ADDITIVE},
                                                   {"change", "Change", UNIT_TEXT, ROLE_KEY},
                                                   {"reason", "Reason", UNIT_TEXT, ROLE_KEY}};
    SCOPED(interner) struct interner names = {0};
    SCOPED(tally) struct tally reasons = {0};
    struct table *table = report_add_table(report, "changes", "Changes", change_columns, COUNT_OF(change_columns));
    array_each (change, &changes->all) {
        TABLE_ADD(table, value_ms(change->time_ns), if_known(change->threads), if_known(change->goal),
                  value_text(kinds[change->kind]), value_text(change->reason));
        tally_add(&reasons, map_pair(change->kind, interner_add_text(&names, change->reason)), 1, 1);
    }
    tally_sort(&reasons);
    table = report_add_table(report, "reasons", "Reasons", reason_columns, COUNT_OF(reason_columns));
    array_each (reason, &reasons.entries)
        TABLE_ADD(table, value_integer((int64_t)reason->count), value_text(kinds[reason->key >> 32]),
                  value_text(interner_text(&names, (uint32_t)reason->key)));
}

static struct report *finish(void *state)
{
    const struct threadpool *view = state;
    struct report *report = report_create("threadpool", "Thread pool");
    add_summary(view, report);
    add_tables(view->changes, report);
    if (!view->changes->all.count && !trace_count(view->trace, EVENT_WORKER_WAIT))
        view_explain_absence(
            view->trace,
            recording_covers(&view->trace->recording, RUNTIME_PROVIDER, KEYWORD_THREADING, LEVEL_INFORMATIONAL),
            "changes to the thread pool", "cpu-sampling", report);
    return report;
}

const struct view threadpool_view = {
    "threadpool",    "worker threads over time, with the reason for each change", VIEW_TIME_RANGE, start, finish,
    .destroy = free,
};
