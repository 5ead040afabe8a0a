// The view `database`: commands by statement, who ran them, and those that one request runs again and again.
#include "analysis/naming.h"
#include "analysis/operation_filter.h"
#include "analysis/percentile.h"
#include "analysis/slowest.h"
#include "analysis/tally.h"
#include "base/text.h"
#include "base/units.h"
#include "model/framework.h"

// The texts are interned, so their addresses identify them.
struct statement_key {
    const char *shape, *source, *database;
};

struct statement {
    struct statement_key key;
    struct histogram durations_ms;
    uint64_t failed;
    uint32_t stack; // of one of its commands
};

// One statement in the requests of one route.
struct use_key {
    const char *route; // NULL outside any request or activity
    uint64_t statement;
};

struct use {
    struct use_key key;
    uint64_t count, requests;
    double total_ms;

    // Of the requests that ran it more than once.
    uint64_t repeaters, repeats, most_repeats;
    double repeats_ms;
    char worst_trace_id[TRACE_ID_LENGTH + 1];
};

// What a running request has run so far.
struct pending {
    struct tally by_statement;
};

struct database {
    struct trace *trace;
    const struct view_options *options;
    struct operations *operations;
    struct operation_filter filter;
    ARRAY(struct statement) statements; // id in `statement_ids` - 1
    ARRAY(struct use) uses;             // likewise
    struct interner statement_ids, use_ids;
    ARRAY(struct pending) pending; // with free places
    ARRAY(size_t) free_places;
    struct map pending_numbers; // the request's id -> index + 1
    struct slowest slowest;
    uint64_t unfinished;
};

static struct use *use_of(struct database *view, const char *route, uint64_t statement)
{
    struct use_key key = {route, statement};
    uint32_t id = interner_add(&view->use_ids, &key, sizeof key);
    struct use *use = array_at(&view->uses, id - 1);
    use->key = key;
    return use;
}

static struct tally *pending_of(struct database *view, uint64_t request)
{
    uint64_t *number = map_at(&view->pending_numbers, request);
    if (!*number && view->free_places.count)
        *number = view->free_places.items[--view->free_places.count] + 1;
    else if (!*number)
        *number = view->pending.count + 1;
    return &array_at(&view->pending, *number - 1)->by_statement;
}

static void add_command(struct database *view, const struct operation *command)
{
    const struct operation *root = operation_root(command);
    struct statement_key key = {command->name, command->source, command->database};
    uint32_t id = interner_add(&view->statement_ids, &key, sizeof key);
    struct statement *statement = array_at(&view->statements, id - 1);
    double duration_ms = ns_to_ms(operation_duration_ns(command));
    statement->key = key;
    statement->failed += command->failed;
    statement->stack = command->stack ? command->stack : statement->stack;
    histogram_add(&statement->durations_ms, duration_ms);
    view->unfinished += !command->finished;
    slowest_offer(&view->slowest, command, root != command ? operations_name(view->operations, root) : NULL);
    if (root != command) {
        tally_add(pending_of(view, root->id), id - 1, duration_ms, 1);
    } else {
        struct use *use = use_of(view, NULL, id - 1);
        use->count++;
        use->total_ms += duration_ms;
    }
}

static void add_request(struct database *view, const struct operation *request)
{
    uint64_t number = map_remove(&view->pending_numbers, request->id);
    if (!number)
        return;
    struct tally *ran = &view->pending.items[number - 1].by_statement;
    array_each (entry, &ran->entries) {
        struct use *use = use_of(view, request->name, entry->key);
        use->requests++;
        use->count += entry->count;
        use->total_ms += entry->weight;
        if (entry->count < 2)
            continue;
        use->repeaters++;
        use->repeats += entry->count;
        use->repeats_ms += entry->weight;
        if (entry->count > use->most_repeats)
            memcpy(use->worst_trace_id, request->trace_id, sizeof use->worst_trace_id);
        use->most_repeats = MAX_OF(use->most_repeats, entry->count);
    }
    tally_deinit(ran);
    *ran = (struct tally){0};
    *array_push(&view->free_places) = number - 1;
}

static void add_operation(void *context, const struct operation *operation)
{
    struct database *view = context;
    if (operation->kind == OPERATION_COMMAND && operation_filter_selects(&view->filter, operation))
        add_command(view, operation);
    if (!operation->parent)
        add_request(view, operation);
}

static void *start(struct trace *trace, const struct view_options *options)
{
    struct database *view = NEW(struct database);
    view->trace = trace;
    view->options = options;
    view->operations = operations_listen(trace, (struct operation_sink){view, add_operation});
    view->filter = operation_filter_for(trace, view->operations, options);
    view->slowest = slowest_for(options->row_limit);
    return view;
}

static void destroy(void *state)
{
    struct database *view = state;
    operation_filter_deinit(&view->filter);
    array_each (statement, &view->statements)
        histogram_deinit(&statement->durations_ms);
    array_each (pending, &view->pending)
        tally_deinit(&pending->by_statement);
    array_deinit(&view->statements);
    array_deinit(&view->uses);
    interner_deinit(&view->statement_ids);
    interner_deinit(&view->use_ids);
    array_deinit(&view->pending);
    array_deinit(&view->free_places);
    map_deinit(&view->pending_numbers);
    slowest_deinit(&view->slowest);
    free(view);
}

static void sort_by(struct table *table, const char *key)
{
    table_sort(table, (size_t)table_find_column(table, key));
}

// The innermost of the user's methods on the stack, or NULL.
static const char *caller(struct namer *namer, const struct profile *names, uint32_t trace_stack, struct buffer *out)
{
    for (uint32_t stack = namer_stack(namer, trace_stack); stack;
         stack = stack_table_node(&names->stacks, stack).caller) {
        uint32_t id = stack_table_node(&names->stacks, stack).frame;
        struct method method = method_table_get(&names->methods, id);
        if (method_is_users(method) && !module_is_library(method.module)) {
            out->size = 0;
            profile_put_name(names, id, false, out);
            return buffer_text(out);
        }
    }
    return NULL;
}

static void add_statements(const struct database *view, struct report *report)
{
    static const struct column columns[] = {
        {"count", "Count", UNIT_COUNT, ROLE_ADDITIVE}, {"failed", "Failed", UNIT_COUNT, ROLE_ADDITIVE},
        {"total_ms", "Total", UNIT_MS, ROLE_ADDITIVE}, {"p50_ms", "p50", UNIT_MS, ROLE_RATIO},
        {"p99_ms", NULL, UNIT_MS, ROLE_RATIO},         {"max_ms", "Longest", UNIT_MS, ROLE_RATIO},
        {"source", "Through", UNIT_TEXT, ROLE_KEY},    {"statement", "Statement", UNIT_TEXT, ROLE_KEY},
        {"database", NULL, UNIT_TEXT, ROLE_KEY},       {"caller", NULL, UNIT_TEXT},
    };
    struct table *table = report_add_table(report, "statements", "By statement", columns, COUNT_OF(columns));
    SCOPED(profile) struct profile names = {0};
    SCOPED(buffer) struct buffer name = {0};
    AUTO(namer) struct namer *namer = namer_create(view->trace, view->options->raw_names, &names);
    array_each (statement, &view->statements) {
        const struct histogram *durations = &statement->durations_ms;
        TABLE_ADD(table, value_unsigned(durations->count), value_unsigned(statement->failed),
                  value_number(durations->sum), value_number(histogram_percentile(durations, 50)),
                  value_number(histogram_percentile(durations, 99)), value_number(histogram_percentile(durations, 100)),
                  value_text(statement->key.source), value_text(statement->key.shape),
                  value_if_said(statement->key.database), value_text(caller(namer, &names, statement->stack, &name)));
    }
    sort_by(table, "total_ms");
}

// clang-format off
#define USE_COLUMNS \
    {"request", "Request", UNIT_TEXT, ROLE_KEY}, {"statement", "Statement", UNIT_TEXT, ROLE_KEY}, \
    {"source", NULL, UNIT_TEXT, ROLE_KEY}, {"database", NULL, UNIT_TEXT, ROLE_KEY}
#define USE_VALUES(use, key) \
    value_text((use)->key.route ? (use)->key.route : OPERATION_NONE), value_text((key)->shape), \
    value_text((key)->source), value_if_said((key)->database)
// clang-format on

static void add_repeats(const struct database *view, struct report *report)
{
    static const struct column columns[] = {
        {"most", "Up to", UNIT_COUNT, ROLE_RATIO},
        {"requests", "Requests", UNIT_COUNT, ROLE_ADDITIVE},
        {"count", NULL, UNIT_COUNT, ROLE_ADDITIVE},
        {"total_ms", "Total", UNIT_MS, ROLE_ADDITIVE},
        USE_COLUMNS,
        {"trace_id", NULL, UNIT_TEXT},
    };
    struct table *table =
        report_add_table(report, "repeats", "Repeated within one request", columns, COUNT_OF(columns));
    array_each (use, &view->uses) {
        const struct statement_key *key = &view->statements.items[use->key.statement].key;
        if (use->repeaters)
            TABLE_ADD(table, value_unsigned(use->most_repeats), value_unsigned(use->repeaters),
                      value_unsigned(use->repeats), value_number(use->repeats_ms), USE_VALUES(use, key),
                      value_if_said(use->worst_trace_id));
    }
    sort_by(table, "most");
}

static void add_uses(const struct database *view, struct report *report)
{
    static const struct column columns[] = {
        {"count", "Count", UNIT_COUNT, ROLE_ADDITIVE},
        {"requests", "Requests", UNIT_COUNT, ROLE_ADDITIVE},
        {"total_ms", "Total", UNIT_MS, ROLE_ADDITIVE},
        USE_COLUMNS,
    };
    struct table *table =
        report_add_table(report, "requests", "By the request that ran them", columns, COUNT_OF(columns));
    array_each (use, &view->uses) {
        const struct statement_key *key = &view->statements.items[use->key.statement].key;
        TABLE_ADD(table, value_unsigned(use->count), use->key.route ? value_unsigned(use->requests) : value_none(),
                  value_number(use->total_ms), USE_VALUES(use, key));
    }
    sort_by(table, "total_ms");
}

static void add_slowest(struct database *view, struct report *report)
{
    static const struct column columns[] = {
        {"start_ms", "Start", UNIT_TIME_MS}, {"duration_ms", "Took", UNIT_MS, ROLE_ADDITIVE},
        {"request", "Request", UNIT_TEXT},   {"sql", "Command", UNIT_TEXT},
        {"statement", NULL, UNIT_TEXT},      {"trace_id", NULL, UNIT_TEXT},
        {"failed", NULL, UNIT_TEXT},         {"finished", NULL, UNIT_TEXT},
    };
    struct table *table = report_add_table(report, "slowest", "Slowest", columns, COUNT_OF(columns));
    slowest_settle(&view->slowest);
    array_each (slow, &view->slowest.kept) {
        const struct operation *command = &slow->operation;
        TABLE_ADD(table, value_ms(command->start_ns), value_ms(operation_duration_ns(command)),
                  value_text(slow->within ? slow->within : OPERATION_NONE),
                  value_text(view->options->redact || !command->detail ? command->name : command->detail),
                  value_text(command->name), value_if_said(command->trace_id), value_bool(command->failed),
                  value_bool(command->finished));
    }
}

static void add_summary(const struct database *view, bool known, struct report *report)
{
    uint64_t commands = 0, failed = 0;
    double total_ms = 0;
    array_each (statement, &view->statements) {
        commands += statement->durations_ms.count;
        failed += statement->failed;
        total_ms += statement->durations_ms.sum;
    }
    struct value none = value_none();
    report_add_field(report, "commands", "Commands", UNIT_COUNT, known ? value_unsigned(commands) : none);
    report_add_field(report, "statements", "Different statements", UNIT_COUNT,
                     known ? value_unsigned(view->statements.count) : none);
    report_add_field(report, "failed", "Failed", UNIT_COUNT, known ? value_unsigned(failed) : none);
    report_add_field(report, "unfinished", view->unfinished ? "Still running" : NULL, UNIT_COUNT,
                     known ? value_unsigned(view->unfinished) : none);
    report_add_field(report, "total_ms", "Time in all", UNIT_MS, known ? value_number(total_ms) : none);
    report_add_field(report, "duration_ms", NULL, UNIT_MS, value_ms(operations_totals(view->operations)->duration_ns));
}

static struct report *finish(void *state)
{
    struct database *view = state;
    operations_finish(view->operations);
    struct report *report = report_create("database", "Database commands");
    bool is_recorded = operations_measure(view->operations, PART_DATABASE);
    add_summary(view, is_recorded, report);
    add_statements(view, report);
    add_repeats(view, report);
    if (!view->options->brief) {
        add_uses(view, report);
        add_slowest(view, report);
    }
    operations_warn(view->operations, report);
    if (is_recorded)
        operation_filter_warn(&view->filter, report);
    else
        report_warn(
            report, WARNING_NOT_RECORDED,
            "this trace holds no database commands. Record them with `clrlens trace collect --profile database`");
    return report;
}

const struct view database_view = {
    "database",
    "the commands of EF Core, SqlClient and Npgsql, by statement and by request",
    VIEW_ACTIVITIES | VIEW_TIME_RANGE,
    start,
    finish,
    .destroy = destroy,
};
