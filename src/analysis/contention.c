// The view `contention`: time blocked on locks, by call site, by lock and by stack.
#include <inttypes.h>

#include "analysis/breakdown.h"
#include "base/text.h"
#include "decode/blocking.h"
#include "decode/keywords.h"
#include "decode/layouts.h"

static void *start(struct trace *trace, const struct view_options *options)
{
    struct stack_view *view = stack_view_create(trace, options, UNIT_MS, PROFILE_BY_LABEL | PROFILE_BY_THREAD);
    view->source = contention_listen(trace, stack_view_sink(view));
    return view;
}

// How a lock waits is the same everywhere. The method that wanted it is the news.
static bool is_locking(struct method method)
{
    return text_equal(method.type, "System.Threading.Monitor") || text_equal(method.type, "System.Threading.Lock") ||
           text_ends_with(method.type, "NativeRuntimeEventSource") || method.kind == METHOD_UNNAMED;
}

static uint32_t pick(void *context, struct namer *namer, const struct profile_row *row)
{
    (void)context;
    return namer_stack(namer, namer_trim(namer, row->stack, is_locking));
}

static void add_sites(const struct profile *profile, struct report *report)
{
    static const struct breakdown_layout layout = {"sites",
                                                   "Who waits",
                                                   {"name", "In your code", UNIT_TEXT, ROLE_KEY},
                                                   {"through", "Through", UNIT_TEXT, ROLE_KEY}};
    SCOPED(breakdown) struct breakdown sites = {0};
    SCOPED(buffer) struct buffer site = {0}, called = {0};
    array_each (row, &profile->rows) {
        breakdown_put_site(profile, row->stack, &site, &called);
        breakdown_add(&sites, buffer_text(&site), buffer_text(&called), row);
    }
    breakdown_add_table(&sites, profile, &layout, report);
}

// For each high half of a key, the low half of the heaviest entry.
static void find_heaviest(struct tally *pairs, struct map *out)
{
    tally_sort(pairs);
    for (size_t i = pairs->entries.count; i--;)
        *map_at(out, pairs->entries.items[i].key >> 32) = (uint32_t)pairs->entries.items[i].key;
}

static void add_locks(const struct stack_view *view, struct report *report)
{
    static const struct column columns[] = {
        {"percent", "Share", UNIT_PERCENT, ROLE_RATIO},
        {"time_ms", "Time", UNIT_MS, ROLE_ADDITIVE},
        {"count", "Count", UNIT_COUNT, ROLE_ADDITIVE},
        {"lock", "Lock", UNIT_TEXT},
        {"owner", "Mostly held by", UNIT_ID},
        {"owner_name", "", UNIT_TEXT},
        {"name", "Mostly wanted in", UNIT_TEXT, ROLE_KEY},
    };
    const struct profile *profile = &view->profile;
    SCOPED(tally) struct tally locks = {0}, by_owner = {0}, by_waiter = {0};
    array_each (row, &profile->rows) {
        struct profile_facets facets = profile_facets(profile, row);
        if (facets.label)
            tally_add(&locks, facets.label, row->weight, row->count);
        if (facets.kind)
            tally_add(&by_owner, map_pair(facets.label, facets.kind), row->weight, row->count);
        tally_add(&by_waiter, map_pair(facets.label, stack_table_node(&profile->stacks, row->stack).frame), row->weight,
                  row->count);
    }
    SCOPED(map) struct map owners = {0}, waiters = {0};
    find_heaviest(&by_owner, &owners);
    find_heaviest(&by_waiter, &waiters);
    tally_sort(&locks);

    struct table *table =
        report_add_table(report, "locks", view->options->brief ? NULL : "Locks", columns, COUNT_OF(columns));
    array_each (lock, &locks.entries) {
        SCOPED(buffer) struct buffer waiter = {0};
        uint64_t owner = map_get(&owners, lock->key);
        profile_put_name(profile, (uint32_t)map_get(&waiters, lock->key), false, &waiter);
        TABLE_ADD(table, value_percent(lock->weight, profile->total), value_number(lock->weight),
                  value_integer((int64_t)lock->count), value_text(interner_text(&profile->labels, (uint32_t)lock->key)),
                  owner ? value_integer((int64_t)owner) : value_none(),
                  value_text(recording_thread_name(&view->trace->recording, owner)), value_text(buffer_text(&waiter)));
    }
    if (profile->count && interner_limit(&profile->labels) == 1 && !view->options->brief)
        report_warn(report, "no-lock-ids", "the runtime tells which lock it was, and who held it, only from .NET 8 on");
}

// Single waits are not kept, so it is known only of all those in the selected time.
static struct value longest(const struct stack_view *view)
{
    const struct blocking_totals *totals = view->source;
    const struct view_options *options = view->options;
    bool is_filtered = options->threads.count || options->activity || options->trace_id ||
                       options->filters.focus.count || options->filters.ignore.count;
    return is_filtered ? value_none() : value_ms(totals->longest_ns);
}

static struct report *finish(void *state)
{
    struct stack_view *view = state;
    const struct blocking_totals *totals = view->source;
    stack_view_name(view, "contention", pick, NULL);
    struct report *report = stack_view_report(view, "Lock contention", "Blocked");
    report_add_field(report, "count", "Waits", UNIT_COUNT, value_integer((int64_t)view->profile.count));
    report_add_field(report, "max_ms", "Longest", UNIT_MS, longest(view));
    if (totals->unfinished)
        report_warn(report, "still-blocked",
                    "%" PRIu64 " of the waits for a lock had not ended when the recording did, and count until then. "
                    "If they are long, look for a deadlock",
                    totals->unfinished);
    if (!view->offered_count)
        view_explain_absence(
            view->trace,
            recording_covers(&view->trace->recording, RUNTIME_PROVIDER, KEYWORD_CONTENTION, LEVEL_INFORMATIONAL),
            "waits for locks", "contention", report);
    stack_view_add_methods_if_asked(view, report);
    add_sites(&view->profile, report);
    add_locks(view, report);
    stack_view_add_methods_otherwise(view, report, NULL);
    breakdown_add_threads(view, report);
    return report;
}

const struct view contention_view = {
    "contention", "time blocked on locks, by stack and by lock, with the owner",
    VIEW_STACKS,  start,
    finish,       .destroy = stack_view_destroy,
};
