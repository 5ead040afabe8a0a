// The view `gc`: PerfView's GCStats.
#include "analysis/naming.h"
#include "analysis/percentile.h"
#include "analysis/tally.h"
#include "analysis/view.h"
#include "base/text.h"
#include "base/units.h"
#include "decode/collections.h"
#include "decode/keywords.h"
#include "decode/layouts.h"

enum { ANY_GENERATION = -1, LONGEST_SHOWN = 5 };

struct gc {
    struct trace *trace;
    const struct view_options *options;
    const struct collections *collections;
};

struct totals {
    struct number_list pauses_ms; // sorted
    double pause_ms;
    int64_t induced, background;
    uint64_t promoted, peak_before;
};

static void totals_deinit(struct totals *totals)
{
    number_list_deinit(&totals->pauses_ms);
}

static struct totals add_up(const struct collections *collections, int generation)
{
    struct totals totals = {0};
    array_each (gc, &collections->all) {
        if (generation != ANY_GENERATION && gc->generation != (uint32_t)generation)
            continue;
        *array_push(&totals.pauses_ms) = ns_to_ms(gc->pause_ns);
        totals.pause_ms += ns_to_ms(gc->pause_ns);
        totals.induced += collection_is_induced(gc);
        totals.background += gc->kind == COLLECTION_BACKGROUND;
        totals.promoted += gc->promoted;
        totals.peak_before = MAX_OF(totals.peak_before, generations_total(gc->before));
    }
    number_list_sort(&totals.pauses_ms);
    return totals;
}

static void *start(struct trace *trace, const struct view_options *options)
{
    struct gc *view = NEW(struct gc);
    *view = (struct gc){trace, options, collections_listen(trace)};
    return view;
}

static struct value count_if(bool known, uint64_t count)
{
    return known ? value_integer((int64_t)count) : value_none();
}

static struct value number_if(bool known, double number)
{
    return known ? value_number(number) : value_none();
}

// Without `known`, every figure is null: nothing was recorded, which is not zero.
static void add_summary(const struct gc *view, bool known, struct report *report)
{
    static const char *const keys[] = {"gen0", "gen1", "gen2"};
    const struct collections *collections = view->collections;
    SCOPED(totals) struct totals all = add_up(collections, ANY_GENERATION);
    size_t count = collections->all.count, by_generation[COUNT_OF(keys)] = {0};
    array_each (gc, &collections->all)
        by_generation[gc->generation]++;

    report_add_field(report, "count", "Collections", UNIT_COUNT, count_if(known, count));
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        report_add_field(report, keys[i], NULL, UNIT_COUNT, count_if(known, by_generation[i]));
    report_add_field(report, "induced", "Induced", UNIT_COUNT, count_if(known, (uint64_t)all.induced));
    report_add_field(report, "background", "Background", UNIT_COUNT, count_if(known, (uint64_t)all.background));
    report_add_field(report, "pause_total_ms", "Paused in all", UNIT_MS, number_if(known, all.pause_ms));
    report_add_field(report, "pause_percent", "Of the recording", UNIT_PERCENT,
                     known ? value_percent(all.pause_ms, ns_to_ms(trace_duration_ns(view->trace))) : value_none());
    report_add_field(report, "pause_max_ms", "Longest pause", UNIT_MS,
                     number_if(known, number_list_percentile(&all.pauses_ms, 100)));
    report_add_field(report, "peak_heap_bytes", "Peak heap", UNIT_BYTES, count_if(all.peak_before, all.peak_before));
    report_add_field(report, "mode", "Mode", UNIT_TEXT,
                     value_text(!count                   ? NULL
                                : collections->is_server ? "server"
                                                         : "workstation"));
    report_add_field(report, "heaps", collections->is_server ? "Heaps" : NULL, UNIT_COUNT,
                     count_if(collections->heaps, collections->heaps));
    report_add_field(report, "duration_ms", NULL, UNIT_MS, value_ms(trace_duration_ns(view->trace)));
}

static void warn_of_unfinished(const struct collections *collections, struct report *report)
{
    size_t count = collections->unfinished.count;
    if (!count)
        return;
    const struct collection *last = &collections->unfinished.items[count - 1];
    report_warn(report, "unfinished-collection",
                "the trace lacks the end of %zu collection%s, which the figures leave out. The last is number %u: "
                "generation %u, %s, for the reason %s, begun at %s",
                count, count > 1 ? "s" : "", last->number, last->generation, collection_kind_name(last),
                collection_reason(last), format_duration(last->start_ns).text);
}

static void add_collection_rows(struct table *table, const struct collections *collections)
{
    array_each (gc, &collections->all)
        TABLE_ADD(table, value_integer(gc->number), value_ms(gc->start_ns), value_integer(gc->generation),
                  value_text(collection_reason(gc)), value_text(collection_kind_name(gc)), value_ms(gc->pause_ns),
                  count_if(gc->has_before, generations_total(gc->before)), value_unsigned(generations_total(gc->after)),
                  value_unsigned(gc->promoted), value_unsigned(gc->after[GENERATION_LARGE]),
                  value_integer(gc->pinned_objects), value_ms(gc->pause_start_ns), value_ms(gc->suspend_ns),
                  value_ms(gc->duration_ns), value_bool(gc->compacted),
                  count_if(gc->has_before, gc->before[GENERATION_LARGE]), value_unsigned(gc->after[GENERATION_0]),
                  value_unsigned(gc->after[GENERATION_1]), value_unsigned(gc->after[GENERATION_2]),
                  value_unsigned(gc->after[GENERATION_PINNED]));
}

static struct table *add_collections_table(struct report *report, const char *name, const char *title)
{
    static const struct column columns[] = {
        {"number", "GC", UNIT_ID},
        {"start_ms", "Start", UNIT_TIME_MS},
        {"generation", "Gen", UNIT_ID},
        {"reason", "Reason", UNIT_TEXT},
        {"kind", "Kind", UNIT_TEXT},
        {"pause_ms", "Pause", UNIT_MS, ROLE_ADDITIVE},
        {"before_bytes", "Before", UNIT_BYTES},
        {"after_bytes", "After", UNIT_BYTES},
        {"promoted_bytes", "Promoted", UNIT_BYTES, ROLE_ADDITIVE},
        {"loh_bytes", "LOH", UNIT_BYTES},
        {"pinned_objects", "Pinned", UNIT_COUNT},
        {"pause_start_ms", NULL, UNIT_TIME_MS},
        {"suspend_ms", NULL, UNIT_MS, ROLE_ADDITIVE},
        {"duration_ms", NULL, UNIT_MS, ROLE_ADDITIVE},
        {"compacted", NULL, UNIT_TEXT},
        {"loh_before_bytes", NULL, UNIT_BYTES},
        {"gen0_bytes", NULL, UNIT_BYTES},
        {"gen1_bytes", NULL, UNIT_BYTES},
        {"gen2_bytes", NULL, UNIT_BYTES},
        {"poh_bytes", NULL, UNIT_BYTES},
    };
    return report_add_table(report, name, title, columns, COUNT_OF(columns));
}

static void add_longest(const struct collections *collections, size_t row_limit, struct report *report)
{
    struct collection longest[LONGEST_SHOWN + 1];
    size_t count = 0;
    array_each (gc, &collections->all) {
        size_t place = count;
        for (; place && longest[place - 1].pause_ns < gc->pause_ns; place--)
            longest[place] = longest[place - 1];
        longest[place] = *gc;
        count = MIN_OF(count + 1, MIN_OF(row_limit, LONGEST_SHOWN));
    }
    add_collection_rows(add_collections_table(report, "longest", "Longest pauses"),
                        &(struct collections){.all = {longest, count, count}});
}

static void add_generations(const struct collections *collections, struct report *report)
{
    static const struct column columns[] = {
        {"generation", "Gen", UNIT_ID, ROLE_KEY},
        {"count", "Count", UNIT_COUNT, ROLE_ADDITIVE},
        {"induced", "Induced", UNIT_COUNT, ROLE_ADDITIVE},
        {"background", "Background", UNIT_COUNT, ROLE_ADDITIVE},
        {"pause_total_ms", "Paused", UNIT_MS, ROLE_ADDITIVE},
        {"pause_mean_ms", "Mean", UNIT_MS, ROLE_RATIO},
        {"pause_p50_ms", "p50", UNIT_MS, ROLE_RATIO},
        {"pause_p90_ms", "p90", UNIT_MS, ROLE_RATIO},
        {"pause_p99_ms", "p99", UNIT_MS, ROLE_RATIO},
        {"pause_max_ms", "Longest", UNIT_MS, ROLE_RATIO},
        {"promoted_bytes", "Promoted", UNIT_BYTES, ROLE_ADDITIVE},
    };
    struct table *table = report_add_table(report, "generations", "Pauses by generation", columns, COUNT_OF(columns));
    for (int generation = GENERATION_0; generation <= GENERATION_2; generation++) {
        SCOPED(totals) struct totals totals = add_up(collections, generation);
        const struct number_list *pauses = &totals.pauses_ms;
        if (pauses->count)
            TABLE_ADD(
                table, value_integer(generation), value_integer((int64_t)pauses->count), value_integer(totals.induced),
                value_integer(totals.background), value_number(totals.pause_ms),
                value_number(totals.pause_ms / (double)pauses->count), value_number(number_list_percentile(pauses, 50)),
                value_number(number_list_percentile(pauses, 90)), value_number(number_list_percentile(pauses, 99)),
                value_number(number_list_percentile(pauses, 100)), value_unsigned(totals.promoted));
    }
}

// The first frame that is not System.GC's own, nor a stub.
static uint32_t caller_of_collect(const struct profile *names, uint32_t stack)
{
    struct stack_node node = stack_table_node(&names->stacks, stack);
    for (; node.caller; node = stack_table_node(&names->stacks, node.caller)) {
        const char *type = method_table_get(&names->methods, node.frame).type;
        if (!text_equal(type, "System.GC") && !text_equal(type, "dynamicClass"))
            break;
    }
    return node.frame;
}

static void add_induced(const struct gc *view, struct report *report)
{
    static const struct column columns[] = {
        {"count", "Count", UNIT_COUNT, ROLE_ADDITIVE}, {"pause_total_ms", "Paused", UNIT_MS, ROLE_ADDITIVE},
        {"short_name", "Caller", UNIT_TEXT},           {"module", "Module", UNIT_TEXT, ROLE_KEY},
        {"name", NULL, UNIT_TEXT, ROLE_KEY},
    };
    struct table *table =
        report_add_table(report, "induced", "Callers of induced collections", columns, COUNT_OF(columns));
    SCOPED(profile) struct profile names = {0};
    SCOPED(tally) struct tally callers = {0};
    AUTO(namer) struct namer *namer = NULL;
    array_each (gc, &view->collections->all) {
        if (!collection_is_induced(gc))
            continue;
        namer = namer ? namer : namer_create(view->trace, view->options->raw_names, &names);
        tally_add(&callers, caller_of_collect(&names, namer_stack(namer, gc->trigger_stack)), ns_to_ms(gc->pause_ns),
                  1);
    }
    if (!namer)
        return;
    tally_sort(&callers);
    array_each (caller, &callers.entries) {
        SCOPED(buffer) struct buffer brief = {0}, full = {0};
        struct method method = method_table_get(&names.methods, (uint32_t)caller->key);
        profile_put_name(&names, (uint32_t)caller->key, true, &brief);
        profile_put_name(&names, (uint32_t)caller->key, false, &full);
        TABLE_ADD(table, value_integer((int64_t)caller->count), value_number(caller->weight),
                  value_text(buffer_text(&brief)), value_text(method.module), value_text(buffer_text(&full)));
        if (method.kind == METHOD_UNNAMED)
            report_warn(report, "unnamed-frames",
                        "a caller of induced collections has no name, because the trace does not list its method. "
                        "`clrlens trace collect --profile gc-collect` records the names");
    }
}

// Someone else's recording does not say what was on. But the sampler's suspensions come with the GC's keyword.
static bool is_recorded(const struct gc *view)
{
    return view->collections->all.count || trace_count(view->trace, EVENT_SUSPEND_BEGIN) ||
           recording_covers(&view->trace->recording, RUNTIME_PROVIDER, KEYWORD_GC, LEVEL_INFORMATIONAL) == COVERAGE_ON;
}

static struct report *finish(void *state)
{
    const struct gc *view = state;
    struct report *report = report_create("gc", "Garbage collection");
    add_summary(view, is_recorded(view), report);
    warn_of_unfinished(view->collections, report);
    if (!is_recorded(view))
        report_warn(report, WARNING_NOT_RECORDED, "%s. Record them with `clrlens trace collect --profile gc-collect`",
                    view->trace->recording.tool
                        ? "collections were not recorded"
                        : "this trace holds no collections: none happened, or they were not recorded");
    if (!view->options->brief)
        add_collection_rows(add_collections_table(report, "collections", "Collections"), view->collections);
    add_generations(view->collections, report);
    if (view->options->brief || view->collections->all.count > view->options->row_limit)
        add_longest(view->collections, view->options->row_limit, report);
    add_induced(view, report);
    return report;
}

const struct view gc_view = {
    "gc", "each garbage collection, with its reason, pause and sizes", VIEW_TIME_RANGE, start, finish, .destroy = free,
};
