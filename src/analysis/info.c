// The view `info`: what was recorded, of which process, and how many events of each kind.
#include "analysis/tally.h"
#include "analysis/view.h"
#include "base/units.h"

struct info {
    const struct trace *trace;
    const struct view_options *options;
};

static void *start(struct trace *trace, const struct view_options *options)
{
    struct info *info = NEW(struct info);
    *info = (struct info){trace, options};
    return info;
}

static void add_summary(const struct info *info, struct report *report)
{
    const struct trace *trace = info->trace;
    const struct recording *recording = &trace->recording;
    const struct {
        struct summary_field field;
        bool is_detail; // an overview's text leaves it out
    } fields[] = {
        {{"app", "App", UNIT_TEXT, value_text(recording->app)}},
        {{"pid", "Process", UNIT_ID, trace->header.pid ? value_integer(trace->header.pid) : value_none()}},
        {{"command", "Command", UNIT_TEXT, value_text(info->options->redact ? NULL : recording->command)}, true},
        {{"runtime", "Runtime", UNIT_TEXT, value_text(recording->runtime)}},
        {{"os", "System", UNIT_TEXT, value_text(recording->system)}, true},
        {{"architecture", "Architecture", UNIT_TEXT, value_text(recording->architecture)}, true},
        {{"pointer_bits", "Pointer bits", UNIT_ID, value_integer(8 * trace->header.pointer_size)}, true},
        {{"processors", "Processors", UNIT_COUNT, value_integer(trace->header.processors)}, true},
        {{"cpu_quota_cores", "CPU quota", UNIT_NUMBER,
          recording->cpu_quota > 0 ? value_number(recording->cpu_quota) : value_none()}},
        {{"memory_limit_bytes", "Memory limit", UNIT_BYTES,
          recording->memory_limit ? value_integer((int64_t)recording->memory_limit) : value_none()}},
        {{"start_utc", "Started", UNIT_TEXT,
          value_text(trace->header.start_unix_ns
                         ? arena_strdup(&report->arena, format_utc(trace->header.start_unix_ns).text)
                         : NULL)}},
        {{"duration_ms", "Duration", UNIT_MS, value_ms(trace->end_ns)}},
        {{"files", trace->source_count > 1 ? "Files, end to end" : NULL, UNIT_COUNT,
          value_integer((int64_t)trace->source_count)}},
        {{"imported_from", "Imported from", UNIT_TEXT, value_text(trace->imported.format)}},
        {{"recorded_by", "Recorded by", UNIT_TEXT, value_text(recording->tool)}, true},
        {{"profiles", "Profiles", UNIT_TEXT, value_text(recording->profiles)}},
        {{"providers", "Providers", UNIT_TEXT, value_text(recording->providers)}, true},
        {{"sampler", "Sampler", UNIT_TEXT, value_text(recording->sampler)}, true},
        {{"end_reason", "Ended by", UNIT_TEXT, value_text(recording->end_reason)}, true},
        {{"events", "Events", UNIT_COUNT, value_integer((int64_t)trace_count_all(trace))}},
        {{"lost_events", "Lost events", UNIT_COUNT, value_integer((int64_t)trace->lost_events)}, !trace->lost_events},
        {{"complete", "Complete", UNIT_TEXT, value_bool(trace_is_complete(trace))}, trace_is_complete(trace)},
    };
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        struct summary_field field = fields[i].field;
        report_add_field(report, field.key, fields[i].is_detail && info->options->brief ? NULL : field.title,
                         field.unit, field.value);
    }
}

// A stream may define one event several times: once for each version, and once for each session that had it.
static void add_counts(const struct info *info, struct report *report)
{
    static const struct column columns[] = {{"count", "Count", UNIT_COUNT, ROLE_ADDITIVE},
                                            {"provider", "Provider", UNIT_TEXT, ROLE_KEY},
                                            {"name", "Event", UNIT_TEXT, ROLE_KEY},
                                            {"id", NULL, UNIT_ID}};
    SCOPED(interner) struct interner names = {0};
    SCOPED(tally) struct tally counts = {0};
    SCOPED(map) struct map ids = {0};
    array_each (entry, &info->trace->types) {
        uint64_t key =
            map_pair(interner_add_text(&names, entry->type->provider), interner_add_text(&names, entry->type->name));
        *map_at(&ids, key) = entry->type->id;
        if (entry->count)
            tally_add(&counts, key, (double)entry->count, entry->count);
    }
    tally_sort(&counts);
    struct table *table =
        report_add_table(report, "events", info->options->brief ? NULL : "Events", columns, COUNT_OF(columns));
    array_each (entry, &counts.entries)
        TABLE_ADD(table, value_integer((int64_t)entry->count),
                  value_text(interner_text(&names, (uint32_t)(entry->key >> 32))),
                  value_text(interner_text(&names, (uint32_t)entry->key)),
                  value_integer((int64_t)map_get(&ids, entry->key)));
}

static struct report *finish(void *state)
{
    struct report *report = report_create("info", "Recording");
    const struct info *info = state;
    add_summary(info, report);
    recording_add_trigger(&info->trace->recording, info->options->redact, report);
    add_counts(state, report);
    return report;
}

const struct view info_view = {
    "info", "what was recorded, and how many events of each kind", 0, start, finish, .destroy = free,
};
