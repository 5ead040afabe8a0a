// Enters a trace into a chart, from one pass.
#include <math.h>

#include "analysis/chart/accounts.h"
#include "analysis/chart/code.h"
#include "analysis/chart/intake.h"
#include "analysis/thread_time.h"
#include "base/text.h"
#include "base/units.h"
#include "decode/allocations.h"
#include "decode/awaits.h"
#include "decode/blocking.h"
#include "decode/compilations.h"
#include "decode/counters.h"
#include "decode/exceptions.h"
#include "decode/imported.h"
#include "decode/keywords.h"
#include "decode/layouts.h"
#include "decode/pool_changes.h"
#include "decode/thread_samples.h"
#include "model/payload.h"

struct intake {
    struct trace *trace;
    struct view_options options, marking_options;
    struct stack_view *cpu, *wall;
    void *requests, *database;
    struct profile gathered[EVIDENCE_KINDS]; // the others, by the trace's stacks
    const struct interner *messages;
    const struct blocking_totals *blocking;
    uint64_t unfinished_waits;
    const struct collections *collections;
    const struct pool_changes *pool;
    struct counter_decoder counters;
    struct readings readings;
    struct trace_accounts *accounts;
    struct trace_code *code;

    // While it is entered.
    struct chart *chart;
    const char *path;
    double seconds;
};

static void add_sample(void *context, const struct sample *sample)
{
    profile_add(context, sample);
}

static struct sample_sink sink_for(struct intake *intake, enum evidence kind, unsigned keys)
{
    struct profile *profile = &intake->gathered[kind];
    profile->keys = keys;
    return (struct sample_sink){profile, add_sample, &profile->labels, &profile->activities};
}

// The decoder counts a wait as unfinished just before it delivers it.
static void add_wait(void *context, const struct sample *sample)
{
    struct intake *intake = context;
    bool is_unfinished = intake->blocking->unfinished > intake->unfinished_waits;
    intake->unfinished_waits = intake->blocking->unfinished;
    profile_add(&intake->gathered[is_unfinished ? EVIDENCE_BLOCKED : EVIDENCE_CONTENTION], sample);
}

static bool wants(void *context, const struct event_type *type)
{
    (void)context;
    return type->known == EVENT_THREAD_STACK || counter_decoder_wants(type);
}

static void on_event(void *context, const struct event *event)
{
    struct intake *intake = context;
    if (event->type->known != EVENT_THREAD_STACK) {
        counter_decoder_take(&intake->counters, event);
    } else if (event->stack->depth) {
        SCOPED(buffer) struct buffer state = {0};
        payload_text(event, "State", &state);
        profile_add(&intake->gathered[EVIDENCE_MOMENT],
                    &(struct sample){.stack = trace_stack(intake->trace, event),
                                     .kind = text_equal(buffer_text(&state), "running") ? 0 : SAMPLE_WAITING,
                                     .thread = (uint64_t)payload_integer(event, "ThreadId"),
                                     .weight = 1,
                                     .count = 1});
    }
}

static struct stack_view *listen_for_time(struct intake *intake, void (*listen)(struct trace *, struct sample_sink),
                                          const struct view_options *options, unsigned keys)
{
    struct stack_view *view = stack_view_create(intake->trace, options, UNIT_MS, keys);
    view->gathered.keys = keys;
    listen(intake->trace, stack_view_sink(view));
    imported_listen_for_time(intake->trace, stack_view_sink(view));
    return view;
}

static void *start(struct trace *trace, const struct view_options *options)
{
    (void)options;
    struct intake *intake = NEW(struct intake);
    *intake = (struct intake){trace, {.row_limit = 1}, {.marks_leaves = true}};
    intake->cpu = listen_for_time(intake, cpu_samples_listen, &intake->options, 0);
    intake->wall = listen_for_time(intake, thread_samples_listen, &intake->marking_options, PROFILE_BY_THREAD);
    allocations_listen(trace, sink_for(intake, EVIDENCE_ALLOCATIONS, PROFILE_BY_LABEL));
    imported_listen_for_bytes(trace, sink_for(intake, EVIDENCE_ALLOCATIONS, PROFILE_BY_LABEL));
    intake->messages = exceptions_listen(trace, sink_for(intake, EVIDENCE_EXCEPTIONS, PROFILE_BY_LABEL));
    compilations_listen_by_caller(trace, sink_for(intake, EVIDENCE_JIT, 0));
    wait_handles_listen(trace, sink_for(intake, EVIDENCE_WAITS, 0));
    awaits_listen(trace, sink_for(intake, EVIDENCE_AWAITS, 0));

    intake->gathered[EVIDENCE_BLOCKED].keys = intake->gathered[EVIDENCE_MOMENT].keys = PROFILE_BY_THREAD;
    struct sample_sink waits = sink_for(intake, EVIDENCE_CONTENTION, PROFILE_BY_THREAD);
    intake->blocking = contention_listen(trace, (struct sample_sink){intake, add_wait, waits.labels, waits.activities});

    intake->collections = collections_listen(trace);
    intake->pool = pool_changes_listen(trace);
    intake->requests = requests_view.start(trace, &intake->options);
    intake->database = database_view.start(trace, &intake->options);
    intake->accounts = trace_accounts_listen(trace, &intake->readings);
    intake->code = trace_code_listen(trace);
    intake->counters.listener = (struct counter_listener){&intake->readings, readings_take};
    trace_listen(trace, &(struct listener){intake, wants, on_event, .ordered = true});
    return intake;
}

static struct report *finish(void *state)
{
    (void)state;
    return report_create("chart", NULL);
}

static void destroy(void *state)
{
    struct intake *intake = state;
    stack_view_destroy(intake->cpu);
    stack_view_destroy(intake->wall);
    requests_view.destroy(intake->requests);
    database_view.destroy(intake->database);
    for (int kind = 0; kind < EVIDENCE_KINDS; kind++)
        profile_deinit(&intake->gathered[kind]);
    counter_decoder_deinit(&intake->counters);
    readings_deinit(&intake->readings);
    free(intake);
}

const struct view chart_trace_view = {"chart", NULL, 0, start, finish, .destroy = destroy};

static bool covers(const struct intake *intake, uint64_t keywords, unsigned level)
{
    return recording_covers(&intake->trace->recording, RUNTIME_PROVIDER, keywords, level) == COVERAGE_ON;
}

static bool follows_tasks(const struct intake *intake, uint64_t keywords)
{
    return recording_covers(&intake->trace->recording, TASKS_PROVIDER, keywords, 0) == COVERAGE_ON;
}

// Whether the events that were on take a part of the CPU time and of the allocations that would mislead.
static bool is_burdened(const struct intake *intake)
{
    return intake->wall->gathered.count || intake->gathered[EVIDENCE_ALLOCATIONS].count || follows_tasks(intake, 0);
}

static void cover(struct intake *intake, enum evidence kind, double seconds)
{
    struct clues *clues = &intake->chart->evidence[kind];
    clues->seconds += seconds;
    clues->path = clues->path ? clues->path : intake->path;
}

// For a profile that has names of its own. A leaf that only marks the sample is taken off.
static void enter_named(struct intake *intake, const struct profile *profile, enum evidence kind)
{
    struct profile *names = &intake->chart->names;
    AUTO_FREE uint32_t *stacks = xcalloc(stack_table_limit(&profile->stacks), sizeof *stacks);
    AUTO_FREE uint32_t *methods = xcalloc(method_table_limit(&profile->methods), sizeof *methods);
    for (uint32_t id = 1; id < method_table_limit(&profile->methods); id++) {
        struct method method = method_table_get(&profile->methods, id);
        bool is_mark = method.kind == METHOD_MARKER && text_ends_with(method.name, "_TIME");
        methods[id] = is_mark ? 0 : method_table_add(&names->methods, method);
    }
    for (uint32_t stack = 1; stack < stack_table_limit(&profile->stacks); stack++) {
        struct stack_node node = stack_table_node(&profile->stacks, stack);
        stacks[stack] = methods[node.frame] ? stack_table_push(&names->stacks, stacks[node.caller], methods[node.frame])
                                            : stacks[node.caller];
    }
    array_each (row, &profile->rows) {
        struct method leaf = method_table_get(&profile->methods, stack_table_node(&profile->stacks, row->stack).frame);
        chart_add_clue(intake->chart, kind,
                       (struct clue){stacks[row->stack], profile_facets(profile, row).kind,
                                     .thread = profile_facets(profile, row).thread, .weight = row->weight,
                                     .count = row->count, .is_waiting = text_equal(leaf.name, "UNMANAGED_CODE_TIME")});
    }
    cover(intake, kind, intake->seconds);
}

// The kernel's samples from beside costly events count only where there are no others. The runtime's are too few to
// spare any.
static void enter_time(struct intake *intake)
{
    struct chart *chart = intake->chart;
    struct clues *cpu = &chart->evidence[EVIDENCE_CPU];
    enum cpu_source source = cpu_samples_source(intake->trace);
    bool has_cpu = intake->cpu->offered_count || source != CPU_FROM_THREAD_SAMPLES;
    bool is_second_best = source == CPU_FROM_THREAD_SAMPLES || (source == CPU_FROM_KERNEL && is_burdened(intake));
    if (has_cpu && chart->is_cpu_second_best && !is_second_best)
        *cpu = (struct clues){cpu->items, 0, cpu->capacity};
    if (has_cpu && (!chart_has(chart, EVIDENCE_CPU) || chart->is_cpu_second_best == is_second_best)) {
        chart->is_cpu_second_best = is_second_best;
        chart->cpu_source = thread_time_name(intake->cpu, "cpu", true).source;
        enter_named(intake, &intake->cpu->profile, EVIDENCE_CPU);
    }
    if (intake->wall->offered_count && !intake->trace->imported.is_foreign) {
        thread_time_name(intake->wall, "wall", false);
        enter_named(intake, &intake->wall->profile, EVIDENCE_WALL);
    }
}

static void enter_gathered(struct intake *intake, struct namer *namer, enum evidence kind, bool was_on)
{
    const struct profile *profile = &intake->gathered[kind];
    bool is_random = kind == EVIDENCE_ALLOCATIONS && trace_count(intake->trace, EVENT_ALLOCATION_SAMPLED);
    array_each (row, &profile->rows) {
        struct profile_facets facets = profile_facets(profile, row);
        struct clue clue = {
            namer_stack(namer, row->stack), facets.kind,           interner_text(&profile->labels, facets.label),
            .thread = facets.thread,        .weight = row->weight, .count = row->count};
        if (kind == EVIDENCE_EXCEPTIONS && !intake->chart->redact)
            clue.message = interner_text(intake->messages, facets.kind);
        clue.is_waiting = kind == EVIDENCE_WAITS || (kind == EVIDENCE_MOMENT && facets.kind == SAMPLE_WAITING);
        if (!is_random || facets.kind & ALLOCATION_RANDOM)
            chart_add_clue(intake->chart, kind, clue);
    }
    if (was_on || profile->count)
        cover(intake, kind, kind == EVIDENCE_MOMENT ? 0.001 : intake->seconds);
}

static void enter_collections(struct intake *intake, struct namer *namer)
{
    struct chart *chart = intake->chart;
    array_each (collection, &intake->collections->all) {
        chart_add_clue(chart, EVIDENCE_COLLECTIONS,
                       (struct clue){namer_stack(namer, collection->trigger_stack), (uint32_t)chart->collections.count,
                                     .weight = ns_to_ms(collection->pause_ns), .count = 1});
        struct collection *copy = array_push(&chart->collections);
        *copy = *collection;
        copy->start_ns = (int64_t)((uint64_t)copy->start_ns + (uint64_t)intake->trace->header.start_unix_ns);
    }
    if (intake->collections->all.count || covers(intake, KEYWORD_GC, LEVEL_INFORMATIONAL))
        cover(intake, EVIDENCE_COLLECTIONS, intake->seconds);
    chart->is_server_gc |= intake->collections->is_server;
}

static void enter_events(struct intake *intake)
{
    AUTO(namer) struct namer *namer = namer_create(intake->trace, false, &intake->chart->names);
    bool has_locks =
        covers(intake, KEYWORD_CONTENTION, LEVEL_INFORMATIONAL) || trace_count(intake->trace, EVENT_CONTENTION_START);
    enter_gathered(intake, namer, EVIDENCE_MOMENT, false);
    enter_gathered(intake, namer, EVIDENCE_WAITS, false);
    enter_gathered(intake, namer, EVIDENCE_ALLOCATIONS,
                   covers(intake, KEYWORD_GC, LEVEL_VERBOSE) || covers(intake, KEYWORD_ALLOCATION_SAMPLING, 0));
    // Following tasks has code compiled, and makes threads wait for that.
    bool is_disturbed = follows_tasks(intake, 0);
    if (!is_disturbed || !chart_has(intake->chart, EVIDENCE_CONTENTION))
        enter_gathered(intake, namer, EVIDENCE_CONTENTION, has_locks);
    if (!is_disturbed || !chart_has(intake->chart, EVIDENCE_JIT))
        enter_gathered(intake, namer, EVIDENCE_JIT, recording_has_profile(&intake->trace->recording, "jit"));
    enter_gathered(intake, namer, EVIDENCE_BLOCKED, has_locks);
    enter_gathered(intake, namer, EVIDENCE_EXCEPTIONS, covers(intake, KEYWORD_EXCEPTION, LEVEL_ERROR));
    enter_gathered(intake, namer, EVIDENCE_AWAITS, follows_tasks(intake, KEYWORD_TASKS));
    enter_collections(intake, namer);
    array_each (change, &intake->pool->all)
        intake->chart->starved_injections += change->is_starved;
    intake->chart->has_pool_events |= intake->pool->all.count || covers(intake, KEYWORD_THREADING, LEVEL_INFORMATIONAL);
}

static size_t rows_of(const struct report *report)
{
    return report->tables.items[0]->row_count;
}

static void keep_fullest(struct intake *intake, struct report *report, struct report **kept, const char **kept_path)
{
    if (!report_is_not_recorded(report) && (!*kept || rows_of(report) > rows_of(*kept))) {
        report_destroy(*kept);
        *kept = report;
        *kept_path = intake->path;
    } else {
        report_destroy(report);
    }
}

static void enter_quality(struct intake *intake)
{
    const struct trace *trace = intake->trace;
    const struct trace_type *busiest = NULL;
    array_each (type, &trace->types)
        busiest = type->type && (!busiest || type->count > busiest->count) ? type : busiest;
    *array_push(&intake->chart->traces) = (struct trace_quality){
        intake->path,
        trace_count_all(trace),
        trace->lost_events,
        busiest ? chart_intern(intake->chart, busiest->type->provider) : NULL,
    };
}

static void enter_process(struct intake *intake)
{
    struct chart *chart = intake->chart;
    const struct trace *trace = intake->trace;
    const struct recording *recording = &trace->recording;
    chart->is_aot |= recording_is_aot(recording);
    chart->lacks_symbols |= recording_lacks_symbols(recording);
    // One process's memory does not grow out of another's.
    for (int figure = 0; figure < FIGURES && chart->pid && chart->pid != trace->header.pid; figure++)
        chart->figures[figure].count = 0;
    chart->seconds = (chart->traces.count ? chart->seconds : 0) + intake->seconds;
    chart->pid = trace->header.pid;
    chart->processors = MAX_OF(chart->processors, trace->header.processors);
    chart->app = recording->app ? chart_intern(chart, recording->app) : chart->app;
    chart->runtime = recording->runtime ? chart_intern(chart, recording->runtime) : chart->runtime;
    chart->version = chart->runtime ? (unsigned)strtoul(chart->runtime, NULL, 10) : recording->library_version;
    if (!recording->tool)
        return;
    chart->cpu_quota = recording->cpu_quota;
    chart->memory_limit = (double)recording->memory_limit;
    chart->gc_limit = (double)recording->gc_limit;
    chart->settings = chart_intern(chart, recording->settings);
    chart->age_s = fmin(chart->age_s, recording->process_age_ns ? (double)recording->process_age_ns / 1e9 : NAN);
}

void chart_take_trace(struct chart *chart, void *state, const char *path)
{
    struct intake *intake = state;
    const struct trace *trace = intake->trace;
    intake->chart = chart;
    intake->path = path;
    intake->seconds = trace->imported.is_timeless ? NAN : (double)MAX_OF(trace_duration_ns(trace), NS_PER_MS) / 1e9;
    enter_process(intake);
    enter_quality(intake);
    enter_time(intake);
    enter_events(intake);
    keep_fullest(intake, requests_view.finish(intake->requests), &chart->requests, &chart->requests_path);
    keep_fullest(intake, database_view.finish(intake->database), &chart->database, &chart->database_path);
    readings_enter(&intake->readings, (double)trace->header.start_unix_ns / 1e9, is_burdened(intake), chart);
    if (!chart->counters_path && intake->readings.figures[FIGURE_RESIDENT].count)
        chart->counters_path = path;
    trace_accounts_enter(intake->accounts, is_burdened(intake), chart);
    trace_code_enter(intake->code, chart);
}
