// The view `requests`: latency by route, where the time goes, and the slowest requests.
#include <math.h>

#include "analysis/operation_filter.h"
#include "analysis/percentile.h"
#include "analysis/redaction.h"
#include "analysis/slowest.h"
#include "base/units.h"
#include "decode/cpu_samples.h"

// The operations of one name.
struct group {
    const char *name; // NULL if there are none
    enum operation_kind kind;
    struct histogram durations_ms; // of the finished ones
    uint64_t failed, unfinished, commands;
    double total_ms, parts_ms[PART_COUNT];
};

struct group_list {
    struct group *items;
    size_t count, capacity;
};

struct requests {
    struct trace *trace;
    const struct view_options *options;
    struct operations *operations;
    struct operation_filter filter;
    struct group_list outermost, nested; // by name id
    struct group all_requests, loose_commands;
    struct slowest slowest_requests, slowest_others;
    const char *lost_track; // the name of an activity that did
};

static void add_to_group(struct group *group, const struct operation *operation)
{
    double duration_ms = ns_to_ms(operation_duration_ns(operation));
    group->name = operation->name;
    group->kind = operation->kind;
    if (operation->finished)
        histogram_add(&group->durations_ms, duration_ms);
    group->failed += operation->failed;
    group->unfinished += !operation->finished;
    group->commands += operation->commands;
    group->total_ms += duration_ms;
    for (int part = 0; part < PART_COUNT; part++)
        group->parts_ms[part] += ns_to_ms(operation->parts_ns[part]);
}

static void add_operation(void *context, const struct operation *operation)
{
    struct requests *view = context;
    bool is_command = operation->kind == OPERATION_COMMAND, is_request = operation->kind == OPERATION_REQUEST;
    if ((is_command && operation->parent) || !operation_filter_selects(&view->filter, operation))
        return;
    if (is_command) {
        add_to_group(&view->loose_commands, operation);
        return;
    }
    struct group_list *groups = operation->parent ? &view->nested : &view->outermost;
    add_to_group(array_at(groups, operation->name_id), operation);
    if (is_request)
        add_to_group(&view->all_requests, operation);
    if (!operation->parent)
        slowest_offer(is_request ? &view->slowest_requests : &view->slowest_others, operation, NULL);
    if (operation->lost_track)
        view->lost_track = operation->name;
}

static void *start(struct trace *trace, const struct view_options *options)
{
    struct requests *view = NEW(struct requests);
    view->trace = trace;
    view->options = options;
    view->operations = operations_listen(trace, (struct operation_sink){view, add_operation});
    operations_charge_cpu(view->operations);
    view->filter = operation_filter_for(trace, view->operations, options);
    view->slowest_requests = view->slowest_others = slowest_for(options->row_limit);
    return view;
}

static void destroy_groups(struct group_list *groups)
{
    array_each (group, groups)
        histogram_deinit(&group->durations_ms);
    array_deinit(groups);
}

static void destroy(void *state)
{
    struct requests *view = state;
    operation_filter_deinit(&view->filter);
    destroy_groups(&view->outermost);
    destroy_groups(&view->nested);
    histogram_deinit(&view->all_requests.durations_ms);
    histogram_deinit(&view->loose_commands.durations_ms);
    slowest_deinit(&view->slowest_requests);
    slowest_deinit(&view->slowest_others);
    free(view);
}

static struct value percentile(const struct group *group, double percent)
{
    return group->durations_ms.count ? value_number(histogram_percentile(&group->durations_ms, percent)) : value_none();
}

// A part that was not recorded is not zero.
static struct value part(const struct requests *view, enum time_part which, double ms)
{
    return operations_measure(view->operations, which) ? value_number(ms) : value_none();
}

// How many samples this much CPU time stands for, from which `diff` knows its noise.
static struct value samples_in(const struct requests *view, double cpu_ms)
{
    const struct operation_totals *totals = operations_totals(view->operations);
    double sampled_ms = ns_to_ms(totals->cpu_ns - totals->unsampled_cpu_ns);
    if (!operations_measure(view->operations, PART_CPU))
        return value_none();
    return value_integer(sampled_ms > 0 ? llround(fmin(cpu_ms / sampled_ms, 1) * (double)totals->cpu_samples) : 0);
}

#define PARTS(view, ms, rest_ms)                                                                                      \
    part(view, PART_CPU, (ms)[PART_CPU]), part(view, PART_GC, (ms)[PART_GC]), part(view, PART_LOCK, (ms)[PART_LOCK]), \
        part(view, PART_DATABASE, (ms)[PART_DATABASE]), part(view, PART_CPU, rest_ms),                                \
        part(view, PART_CALL, (ms)[PART_CALL]), samples_in(view, (ms)[PART_CPU])

// clang-format off
#define PART_COLUMNS(is_shown) \
    {"cpu_ms", (is_shown) ? "CPU" : NULL, UNIT_MS, ROLE_ADDITIVE, "samples"}, \
    {"gc_ms", (is_shown) ? "GC" : NULL, UNIT_MS, ROLE_ADDITIVE}, \
    {"lock_ms", (is_shown) ? "Locks" : NULL, UNIT_MS, ROLE_ADDITIVE}, \
    {"database_ms", (is_shown) ? "Database" : NULL, UNIT_MS, ROLE_ADDITIVE}, \
    {"other_wait_ms", (is_shown) ? "Other wait" : NULL, UNIT_MS, ROLE_ADDITIVE}, \
    {"http_ms", NULL, UNIT_MS, ROLE_ADDITIVE}, \
    {"samples", NULL, UNIT_COUNT, ROLE_ADDITIVE}
// clang-format on

static const struct column group_columns[] = {
    {"count", "Count", UNIT_COUNT, ROLE_ADDITIVE},
    {"failed", "Failed", UNIT_COUNT, ROLE_ADDITIVE},
    {"p50_ms", "p50", UNIT_MS, ROLE_RATIO},
    {"p90_ms", "p90", UNIT_MS, ROLE_RATIO},
    {"p99_ms", "p99", UNIT_MS, ROLE_RATIO},
    {"max_ms", "Longest", UNIT_MS, ROLE_RATIO},
    {"name", "Name", UNIT_TEXT, ROLE_KEY},
    {"kind", NULL, UNIT_TEXT, ROLE_KEY},
    {"mean_ms", NULL, UNIT_MS, ROLE_RATIO},
    {"unfinished", NULL, UNIT_COUNT, ROLE_ADDITIVE},
    {"commands", NULL, UNIT_COUNT, ROLE_ADDITIVE},
    {"total_ms", NULL, UNIT_MS, ROLE_ADDITIVE},
    PART_COLUMNS(false),
    {"cpu_percent", NULL, UNIT_PERCENT, ROLE_RATIO, "samples"},
};

// Not the sum of each operation's: one that is shorter than a sample's period has either far too much CPU time or none.
static double other_wait_ms(const struct group *group)
{
    const double *ms = group->parts_ms;
    return fmax(group->total_ms - ms[PART_CPU] - ms[PART_GC] - ms[PART_LOCK] - ms[PART_DATABASE], 0);
}

static struct value cpu_percent(const struct requests *view, double cpu_ms)
{
    const struct operation_totals *totals = operations_totals(view->operations);
    return operations_measure(view->operations, PART_CPU) ? value_percent(cpu_ms, ns_to_ms(totals->cpu_ns))
                                                          : value_none();
}

static int compare_requests_first(const void *left, const void *right)
{
    const struct group *a = left, *b = right;
    int order = COMPARE(a->kind != OPERATION_REQUEST, b->kind != OPERATION_REQUEST);
    return order ? order : COMPARE(b->total_ms, a->total_ms);
}

static struct table *add_groups(const struct requests *view, struct group_list *groups, const char *name,
                                const char *title, struct report *report)
{
    struct table *table = report_add_table(report, name, title, group_columns, COUNT_OF(group_columns));
    array_sort(groups, compare_requests_first);
    array_each (group, groups) {
        const struct histogram *durations = &group->durations_ms;
        if (group->name)
            TABLE_ADD(table, value_unsigned(durations->count), value_unsigned(group->failed), percentile(group, 50),
                      percentile(group, 90), percentile(group, 99), percentile(group, 100), value_text(group->name),
                      value_text(operation_kind_name(group->kind)),
                      durations->count ? value_number(durations->sum / (double)durations->count) : value_none(),
                      value_unsigned(group->unfinished), value_unsigned(group->commands), value_number(group->total_ms),
                      PARTS(view, group->parts_ms, other_wait_ms(group)), cpu_percent(view, group->parts_ms[PART_CPU]));
    }
    return table;
}

// It has no duration, so it cannot have waited for the rest of one.
static void add_outside_row(const struct requests *view, struct table *table)
{
    const int64_t *outside_ns = operations_totals(view->operations)->outside_ns;
    const struct group *commands = &view->loose_commands;
    double cpu_ms = ns_to_ms(outside_ns[PART_CPU]) + commands->parts_ms[PART_CPU];
    struct value none = value_none();
    TABLE_ADD(table, none, none, none, none, none, none, value_text(OPERATION_NONE), value_text("none"), none, none,
              value_unsigned(commands->durations_ms.count), none, part(view, PART_CPU, cpu_ms), none,
              part(view, PART_LOCK, ns_to_ms(outside_ns[PART_LOCK])),
              part(view, PART_DATABASE, commands->parts_ms[PART_DATABASE]), none, none, samples_in(view, cpu_ms),
              cpu_percent(view, cpu_ms));
}

// In text, a part that no row has would only take room from the names.
static void hide_empty_parts(struct table *table)
{
    struct column *columns = table->columns;
    for (size_t column = 0; column < table->column_count; column++) {
        bool is_empty = columns[column].unit == UNIT_MS;
        for (size_t row = 0; is_empty && row < table->row_count; row++)
            is_empty = value_as_number(table_row(table, row)[column]) == 0;
        columns[column].title = is_empty ? NULL : columns[column].title;
    }
}

// Text has no room for these beside the percentiles.
static void add_time(const struct table *routes, struct report *report)
{
    static const struct column columns[] = {
        {"total_ms", "Total", UNIT_MS, ROLE_ADDITIVE},
        PART_COLUMNS(true),
        {"name", "Name", UNIT_TEXT, ROLE_KEY},
    };
    struct table *table = report_add_table(report, "time", "Where their time went", columns, COUNT_OF(columns));
    for (size_t i = 0; i < routes->row_count; i++) {
        struct value row[COUNT_OF(columns)];
        for (size_t column = 0; column < COUNT_OF(columns); column++)
            row[column] = table_value(routes, i, columns[column].key);
        table_add_row(table, row);
    }
    hide_empty_parts(table);
}

static const char *outcome(const struct operation *operation, struct arena *arena)
{
    if (!operation->finished)
        return "running";
    if (operation->status)
        return arena_printf(arena, "%u", operation->status);
    return operation->failed ? "failed" : NULL;
}

static void add_slowest(const struct requests *view, struct slowest *slowest, struct report *report)
{
    static const struct column columns[] = {
        {"start_ms", NULL, UNIT_TIME_MS},
        {"duration_ms", "Took", UNIT_MS, ROLE_ADDITIVE},
        PART_COLUMNS(true),
        {"outcome", "Status", UNIT_TEXT},
        {"trace_id", "Trace id", UNIT_ID},
        {"label", "Request", UNIT_TEXT},
        {"name", NULL, UNIT_TEXT},
        {"url", NULL, UNIT_TEXT},
        {"commands", NULL, UNIT_COUNT, ROLE_ADDITIVE},
        {"id", NULL, UNIT_ID},
    };
    struct table *table = report_add_table(report, "slowest", "Slowest", columns, COUNT_OF(columns));
    slowest_settle(slowest);
    array_each (slow, &slowest->kept) {
        const struct operation *operation = &slow->operation;
        const char *url = operation->detail;
        SCOPED(buffer) struct buffer redacted = {0};
        if (url && view->options->redact) {
            redaction_put_url(&redacted, url);
            url = buffer_text(&redacted);
        }
        int method_size = operation->kind == OPERATION_REQUEST ? (int)strcspn(operation->name, " ") + 1 : 0;
        const char *label = url ? arena_printf(&report->arena, "%.*s%s", method_size, operation->name, url) : NULL;
        double parts_ms[PART_COUNT];
        for (int i = 0; i < PART_COUNT; i++)
            parts_ms[i] = ns_to_ms(operation->parts_ns[i]);
        TABLE_ADD(table, value_ms(operation->start_ns), value_ms(operation_duration_ns(operation)),
                  PARTS(view, parts_ms, ns_to_ms(operation_other_wait_ns(operation))),
                  value_text(outcome(operation, &report->arena)), value_if_said(operation->trace_id),
                  value_text(label ? label : operation->name), value_text(operation->name), value_text(url),
                  value_unsigned(operation->commands), value_unsigned(operation->id));
    }
    hide_empty_parts(table);
}

static void add_summary(const struct requests *view, bool known, struct report *report)
{
    const struct group *all = &view->all_requests;
    const struct operation_totals *totals = operations_totals(view->operations);
    double duration_ms = ns_to_ms(totals->duration_ns);
    struct value none = value_none(),
                 rate = value_number(duration_ms ? 1000 * (double)all->durations_ms.count / duration_ms : 0);
    report_add_field(report, "requests", "Requests", UNIT_COUNT,
                     known ? value_unsigned(all->durations_ms.count) : none);
    report_add_field(report, "requests_per_second", "Each second", UNIT_NUMBER, known ? rate : none);
    report_add_field(report, "failed", "Failed", UNIT_COUNT, known ? value_unsigned(all->failed) : none);
    report_add_field(report, "unfinished", all->unfinished ? "Still running" : NULL, UNIT_COUNT,
                     known ? value_unsigned(all->unfinished) : none);
    report_add_field(report, "p50_ms", "Median", UNIT_MS, percentile(all, 50));
    report_add_field(report, "p90_ms", NULL, UNIT_MS, percentile(all, 90));
    report_add_field(report, "p99_ms", "p99", UNIT_MS, percentile(all, 99));
    report_add_field(report, "max_ms", "Longest", UNIT_MS, percentile(all, 100));
    report_add_field(report, "cpu_ms", "CPU of the process", UNIT_MS, part(view, PART_CPU, ns_to_ms(totals->cpu_ns)))
        ->is_sampled = true;
    report_add_field(report, "samples", NULL, UNIT_COUNT, samples_in(view, ns_to_ms(totals->cpu_ns)));
    report_add_field(report, "cpu_source", "CPU source", UNIT_TEXT,
                     value_text(operations_measure(view->operations, PART_CPU)
                                    ? cpu_source_name(cpu_samples_source(view->trace))
                                    : NULL));
    report_add_field(report, "duration_ms", NULL, UNIT_MS, value_number(duration_ms));
}

static bool is_recorded(const struct requests *view)
{
    const uint64_t *begun = operations_totals(view->operations)->begun;
    return begun[OPERATION_REQUEST] || begun[OPERATION_CALL] || begun[OPERATION_ACTIVITY] ||
           recording_has_profile(&view->trace->recording, "requests") ||
           recording_has_profile(&view->trace->recording, "database");
}

static void warn_of_cpu(const struct requests *view, struct report *report)
{
    enum { NOTABLE_PERCENT = 5 };
    const struct operation_totals *totals = operations_totals(view->operations);
    bool is_kernels = cpu_samples_source(view->trace) == CPU_FROM_KERNEL;
    if (!is_kernels && !recording_has_profile(&view->trace->recording, "wall"))
        report_warn(report, "request-cpu-rough",
                    "without the kernel's samples, CPU time comes from short bursts of the runtime's, which miss most "
                    "requests. `--profile requests,wall` samples throughout, and slows the app more");
    double unsampled = value_percent((double)totals->unsampled_cpu_ns, (double)totals->cpu_ns).number;
    if (unsampled > NOTABLE_PERCENT)
        report_warn(report, "cpu-unattributed",
                    "%.0f%% of the CPU time is known only from the threads' accounts%s. It stands under " OPERATION_NONE
                    ", and any that was a request's counts as its other waiting",
                    unsampled, is_kernels ? ", as time in the kernel is without privileges" : "");
}

static void warn(const struct requests *view, struct report *report)
{
    const struct operation_totals *totals = operations_totals(view->operations);
    operations_warn(view->operations, report);
    if (totals->without_ids)
        report_warn(report, "no-activity-ids",
                    "%s Start events are left out: they have no activity id, so nothing ties them to their Stop. "
                    "`--profile requests` turns the ids on",
                    format_count((int64_t)totals->without_ids).text);
    if (!is_recorded(view)) {
        report_warn(report, WARNING_NOT_RECORDED,
                    "this trace holds no requests. Record them with `clrlens trace collect --profile requests`");
        return;
    }
    if (operations_measure(view->operations, PART_CPU))
        warn_of_cpu(view, report);
    else if (view->outermost.count)
        report_warn(report, "not-followed",
                    "this trace does not tell how much CPU a request used, nor so how long it waited. "
                    "`clrlens trace collect --profile requests` follows requests across await");
    if (view->lost_track)
        report_warn(report, "activity-lost",
                    "the runtime lost track of an activity (%s) when a span within it, such as a command of Npgsql, "
                    "ended. Its later CPU and lock time counts as its other waiting, and is charged to the request "
                    "around it, or else to " OPERATION_NONE,
                    view->lost_track);
    operation_filter_warn(&view->filter, report);
}

static struct report *finish(void *state)
{
    struct requests *view = state;
    operations_finish(view->operations);
    struct report *report = report_create("requests", "Requests");
    add_summary(view, is_recorded(view), report);
    struct table *routes = add_groups(view, &view->outermost, "routes", "By route or activity", report);
    if (routes->row_count && operation_filter_is_open(&view->filter))
        add_outside_row(view, routes);
    add_time(routes, report);
    if (!view->options->brief) {
        add_groups(view, &view->nested, "nested", "Calls and activities within them", report);
        add_slowest(view, view->slowest_requests.offered ? &view->slowest_requests : &view->slowest_others, report);
    }
    warn(view, report);
    return report;
}

const struct view requests_view = {
    "requests",
    "latency by route, where each request's time went, and the slowest ones",
    VIEW_ACTIVITIES | VIEW_TIME_RANGE,
    start,
    finish,
    .destroy = destroy,
};
