// The view `jit`: time spent compiling, by method, by tier and by module.
#include "analysis/breakdown.h"
#include "decode/compilations.h"
#include "decode/layouts.h"

static void *start(struct trace *trace, const struct view_options *options)
{
    struct stack_view *view = stack_view_create(trace, options, UNIT_MS, PROFILE_BY_LABEL);
    compilations_listen(trace, stack_view_sink(view));
    return view;
}

static void add_methods(const struct profile *profile, struct report *report)
{
    static const struct column columns[] = {
        {"percent", "Share", UNIT_PERCENT, ROLE_RATIO},
        {"time_ms", "Time", UNIT_MS, ROLE_ADDITIVE},
        {"count", NULL, UNIT_COUNT, ROLE_ADDITIVE},
        {"tier", "Tier", UNIT_TEXT, ROLE_KEY},
        {"short_name", "Method", UNIT_TEXT},
        {"module", "Module", UNIT_TEXT, ROLE_KEY},
        {"name", NULL, UNIT_TEXT, ROLE_KEY},
        {"signature", NULL, UNIT_TEXT, ROLE_KEY},
    };
    SCOPED(tally) struct tally compiled = {0};
    array_each (row, &profile->rows)
        tally_add(&compiled,
                  map_pair(profile_facets(profile, row).label, stack_table_node(&profile->stacks, row->stack).frame),
                  row->weight, row->count);
    tally_sort(&compiled);
    struct table *table = report_add_table(report, "methods", "Methods", columns, COUNT_OF(columns));
    array_each (entry, &compiled.entries) {
        SCOPED(buffer) struct buffer brief = {0}, full = {0};
        struct method method = method_table_get(&profile->methods, (uint32_t)entry->key);
        profile_put_name(profile, (uint32_t)entry->key, true, &brief);
        profile_put_name(profile, (uint32_t)entry->key, false, &full);
        TABLE_ADD(table, value_percent(entry->weight, profile->total), value_number(entry->weight),
                  value_integer((int64_t)entry->count),
                  value_text(interner_text(&profile->labels, (uint32_t)(entry->key >> 32))),
                  value_text(buffer_text(&brief)), value_text(method.module), value_text(buffer_text(&full)),
                  value_text(method_parameters(method)));
    }
}

// Every recording of ours has the JIT's keyword on for its names, so only the profile tells whether starts were kept.
static enum coverage coverage(const struct recording *recording)
{
    if (recording_has_profile(recording, "jit") || recording_has_profile(recording, "startup"))
        return COVERAGE_ON;
    return recording->tool ? COVERAGE_OFF : COVERAGE_UNKNOWN;
}

static struct report *finish(void *state)
{
    static const struct breakdown_layout by_tier = {"tiers", "Tiers", {"name", "Tier", UNIT_TEXT, ROLE_KEY}};
    static const struct breakdown_layout by_module = {"modules", "Modules", {"name", "Module", UNIT_TEXT, ROLE_KEY}};
    struct stack_view *view = state;
    const struct profile *profile = &view->profile;
    stack_view_name(view, "jit", NULL, NULL);

    SCOPED(breakdown) struct breakdown tiers = {0}, modules = {0};
    double background_ms = 0;
    array_each (row, &profile->rows) {
        struct profile_facets facets = profile_facets(profile, row);
        breakdown_add(&tiers, interner_text(&profile->labels, facets.label), "", row);
        breakdown_add(&modules,
                      method_table_get(&profile->methods, stack_table_node(&profile->stacks, row->stack).frame).module,
                      "", row);
        background_ms += facets.kind == COMPILED_IN_BACKGROUND ? row->weight : 0;
    }
    struct report *report = report_create("jit", "JIT");
    report_take_warnings(report, view->notes);
    report_add_field(report, "count", "Compilations", UNIT_COUNT, value_integer((int64_t)profile->count));
    report_add_field(report, "total_ms", "Compiling", UNIT_MS, value_number(profile->total));
    report_add_field(report, "foreground_ms", "While the app waits", UNIT_MS,
                     value_number(profile->total - background_ms));
    report_add_field(report, "background_ms", "In the background", UNIT_MS, value_number(background_ms));
    report_add_field(report, "duration_ms", NULL, UNIT_MS, value_ms(trace_duration_ns(view->trace)));
    if (!view->offered_count)
        view_explain_absence(view->trace, coverage(&view->trace->recording), "compilations", "jit", report);
    add_methods(profile, report);
    breakdown_add_table(&tiers, profile, &by_tier, report);
    breakdown_add_table(&modules, profile, &by_module, report);
    return report;
}

const struct view jit_view = {
    "jit",
    "time spent compiling, by method and tier",
    VIEW_TIME_RANGE | VIEW_THREADS,
    start,
    finish,
    .destroy = stack_view_destroy,
};
