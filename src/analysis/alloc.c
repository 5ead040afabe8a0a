// The view `alloc`: bytes allocated, by type, by call stack and by thread.
#include <math.h>

#include "analysis/breakdown.h"
#include "decode/allocations.h"
#include "decode/imported.h"
#include "decode/keywords.h"
#include "decode/layouts.h"
#include "model/csharp_name.h"
#include "model/framework.h"

struct sums {
    struct tally types, large_types;
    struct tally sites, large_sites; // by type and by the user's method that led to it
    double large, pinned;
};

static void sums_deinit(struct sums *sums)
{
    tally_deinit(&sums->types);
    tally_deinit(&sums->large_types);
    tally_deinit(&sums->sites);
    tally_deinit(&sums->large_sites);
}

static void *start(struct trace *trace, const struct view_options *options)
{
    struct stack_view *view = stack_view_create(trace, options, UNIT_BYTES, PROFILE_BY_LABEL | PROFILE_BY_THREAD);
    view->gathered.is_sampled = true;
    allocations_listen(trace, stack_view_sink(view));
    imported_listen_for_bytes(trace, stack_view_sink(view));
    return view;
}

static uint32_t pick_random_samples(void *context, struct namer *namer, const struct profile_row *row)
{
    const struct stack_view *view = context;
    return profile_facets(&view->gathered, row).kind & ALLOCATION_RANDOM ? namer_stack(namer, row->stack)
                                                                         : STACK_DROPPED;
}

static void add_up(const struct profile *profile, struct sums *sums)
{
    array_each (row, &profile->rows) {
        struct profile_facets facets = profile_facets(profile, row);
        uint32_t method = stack_table_node(&profile->stacks, profile_innermost_users(profile, row->stack)).frame;
        uint64_t site = map_pair(facets.label, method);
        tally_add(&sums->types, facets.label, row->weight, row->count);
        tally_add(&sums->sites, site, row->weight, row->count);
        sums->pinned += facets.kind & ALLOCATION_PINNED ? row->weight : 0;
        if (facets.kind & ALLOCATION_LARGE) {
            sums->large += row->weight;
            tally_add(&sums->large_types, facets.label, row->weight, row->count);
            tally_add(&sums->large_sites, site, row->weight, row->count);
        }
    }
}

static struct value whole_bytes(double bytes)
{
    return value_number(round(bytes));
}

#define SHARE_COLUMNS                                             \
    {"percent", "Share", UNIT_PERCENT, ROLE_RATIO, "samples"},    \
        {"bytes", "Bytes", UNIT_BYTES, ROLE_ADDITIVE, "samples"}, \
    {                                                             \
        "samples", NULL, UNIT_COUNT, ROLE_ADDITIVE                \
    }
#define SHARE_VALUES(entry, profile)                                                \
    value_percent((entry)->weight, (profile)->total), whole_bytes((entry)->weight), \
        value_integer((int64_t)(entry)->count)

// As the methods beside it are spelled: List<int> for List`1[System.Int32]. A type that the compiler made has
// no name in C#, and would pass for the class around it.
static struct value short_type(const struct profile *profile, const char *raw, struct buffer *scratch)
{
    if (!profile->has_csharp_names || strchr(raw, '<'))
        return value_text(raw);
    SCOPED(buffer) struct buffer unused = {0};
    scratch->size = 0;
    csharp_name((struct method){METHOD_MANAGED, "", raw, "", ""}, scratch, &unused);
    return value_text(buffer_text(scratch));
}

static void add_types(const struct profile *profile, struct sums *sums, struct report *report)
{
    static const struct column columns[] = {SHARE_COLUMNS,
                                            {"large_bytes", "Large", UNIT_BYTES, ROLE_ADDITIVE},
                                            {"name", NULL, UNIT_TEXT, ROLE_KEY},
                                            {"short_name", "Type", UNIT_TEXT, ROLE_DETAIL}};
    struct table *table = report_add_table(report, "types", "Types", columns, COUNT_OF(columns));
    SCOPED(buffer) struct buffer spelled = {0};
    tally_sort(&sums->types);
    array_each (type, &sums->types.entries) {
        const char *raw = interner_text(&profile->labels, (uint32_t)type->key);
        TABLE_ADD(table, SHARE_VALUES(type, profile), whole_bytes(tally_get(&sums->large_types, type->key).weight),
                  value_text(raw), short_type(profile, raw, &spelled));
    }
}

static void add_sites(const struct profile *profile, struct tally *sites, const char *name, const char *title,
                      struct report *report)
{
    static const struct column columns[] = {SHARE_COLUMNS,
                                            {"short_method", "In your code", UNIT_TEXT, ROLE_DETAIL},
                                            {"name", NULL, UNIT_TEXT, ROLE_KEY},
                                            {"method", NULL, UNIT_TEXT, ROLE_KEY},
                                            {"short_name", "Type", UNIT_TEXT, ROLE_DETAIL}};
    struct table *table = report_add_table(report, name, title, columns, COUNT_OF(columns));
    SCOPED(buffer) struct buffer brief = {0}, full = {0}, spelled = {0};
    tally_sort(sites);
    array_each (site, &sites->entries) {
        uint32_t method = (uint32_t)site->key;
        brief.size = full.size = 0;
        if (!method_is_users(method_table_get(&profile->methods, method)))
            buffer_puts(&brief, "(none) ");
        profile_put_name(profile, method, true, &brief);
        profile_put_name(profile, method, false, &full);
        const char *raw = interner_text(&profile->labels, (uint32_t)(site->key >> 32));
        TABLE_ADD(table, SHARE_VALUES(site, profile), value_text(buffer_text(&brief)), value_text(raw),
                  value_text(buffer_text(&full)), short_type(profile, raw, &spelled));
    }
}

static void explain_source(const struct stack_view *view, bool is_random, struct report *report)
{
    const struct recording *recording = &view->trace->recording;
    if (view->offered_count && view->trace->imported.format)
        report_warn(report, "imported", "these are another file's stacks, as it weighed them");
    else if (view->offered_count)
        report_warn(report, "alloc-sampled", "allocations are sampled about every 100 KB, so small shares are rough%s",
                    is_random ? ""
                              : ", and a strictly repeating pattern of allocations can skew the shares of its types");
    else if (recording_covers(recording, RUNTIME_PROVIDER, KEYWORD_GC, LEVEL_VERBOSE) == COVERAGE_ON ||
             recording_covers(recording, RUNTIME_PROVIDER, KEYWORD_ALLOCATION_SAMPLING, 0) == COVERAGE_ON)
        report_warn(report, "no-samples",
                    "allocations were recorded, but there were too few for a sample: under about 100 KB");
    else
        report_warn(
            report, WARNING_NOT_RECORDED,
            "this trace holds no allocation samples. Record them with `clrlens trace collect --profile gc-verbose`");
}

static struct report *finish(void *state)
{
    struct stack_view *view = state;
    const struct profile *profile = &view->profile;
    bool is_random = trace_count(view->trace, EVENT_ALLOCATION_SAMPLED) > 0;
    stack_view_name(view, "alloc", is_random ? pick_random_samples : NULL, view);
    SCOPED(sums) struct sums sums = {0};
    add_up(profile, &sums);

    struct report *report = stack_view_report(view, "Allocations", "Allocated");
    double seconds = (double)trace_duration_ns(view->trace) / 1e9;
    report_add_field(report, "bytes_per_second", "Each second", UNIT_BYTES,
                     seconds > 0 ? whole_bytes(profile->total / seconds) : value_none());
    report_add_field(report, "large_bytes", "Large objects", UNIT_BYTES, whole_bytes(sums.large));
    report_add_field(report, "pinned_bytes", sums.pinned > 0 ? "Pinned objects" : NULL, UNIT_BYTES,
                     whole_bytes(sums.pinned));
    report_add_field(report, "source", NULL, UNIT_TEXT, value_text(is_random ? "sampled" : "ticks"));
    explain_source(view, is_random, report);

    stack_view_add_methods_if_asked(view, report);
    add_types(profile, &sums, report);
    add_sites(profile, &sums.sites, "sites", "Call sites", report);
    add_sites(profile, &sums.large_sites, "large_objects", "Large objects (85,000 bytes and more)", report);
    stack_view_add_methods_otherwise(view, report, "Methods");
    breakdown_add_threads(view, report);
    return report;
}

const struct view alloc_view = {
    "alloc",     "bytes allocated, by type, call stack and thread",
    VIEW_STACKS, start,
    finish,      .destroy = stack_view_destroy,
};
