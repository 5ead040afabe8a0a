#include "jobs/heap_diff.h"

#include "analysis/heap/growth.h"

struct report_list {
    struct report **items;
    size_t count, capacity;
};

static void report_list_deinit(struct report_list *reports)
{
    array_each (report, reports)
        report_destroy(*report);
    array_deinit(reports);
}

// Only the report is kept, so that no more than three graphs are in memory however long the series is.
static struct error *read_between(const char *path, const struct analysis *first, struct report *diff,
                                  struct report **out)
{
    AUTO(analysis) struct analysis *analysis = NULL;
    TRY(analysis_run(path, first->view, &first->options, &analysis));
    array_each (notice, &analysis->heap->notices)
        report_warn(diff, notice->code, "%s: %s", path, notice->message);
    *out = STEAL(analysis->report);
    return NULL;
}

struct error *heap_diff_explain(const struct analysis *first, struct name_list between, const struct analysis *last,
                                bool is_brief, struct report *diff)
{
    if (first->view != &heap_types_view && between.count)
        return error_hint(error_create(ERROR_INPUT, "only the heap view compares more than two files"),
                          "name two recordings, or two folders");
    if (first->view != &heap_types_view)
        return NULL;

    SCOPED(report_list) struct report_list owned = {0};
    AUTO_ARRAY ARRAY(const struct report *) reports = {0};
    *array_push(&reports) = first->report;
    for (size_t i = 0; i < between.count; i++) {
        TRY(read_between(between.items[i], first, diff, array_push(&owned)));
        *array_push(&reports) = owned.items[i];
    }
    *array_push(&reports) = last->report;
    heap_explain_growth(diff, &(struct heap_series){reports.items, reports.count, first->state, last->state}, is_brief);
    return NULL;
}
