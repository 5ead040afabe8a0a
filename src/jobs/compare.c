#include "jobs/compare.h"

#include "base/file.h"
#include "base/output.h"
#include "base/text.h"
#include "base/units.h"
#include "jobs/heap_diff.h"
#include "jobs/recording_folder.h"

// Totals of recordings whose lengths differ by more than this are worth a word.
#define SIMILAR_LENGTH 1.1

const char *const denominator_names[] = {"run", "second", "request", "operation", NULL};

static const char *const how_to_count[] = {
    [PER_SECOND] = "use --per run",
    [PER_REQUEST] = "record with --profile requests, and check that the filters leave some",
    [PER_OPERATION] = "record the benchmark with `clrlens trace collect --children -o DIR -- dotnet run -c Release`",
};

static uint64_t count_requests(const struct trace *trace)
{
    uint64_t count = 0;
    array_each (entry, &trace->types)
        if (text_equal(entry->type->provider, "Microsoft.AspNetCore.Hosting") &&
            text_equal(entry->type->name, "RequestStop"))
            count += entry->count;
    return count;
}

// Which requests a filter keeps, only their own view can tell.
static struct error *count_selected_requests(const char *path, const struct view_options *filters, double *out)
{
    const struct view_options options = {
        .brief = true, .selection = filters->selection, .activity = filters->activity, .trace_id = filters->trace_id};
    AUTO(analysis) struct analysis *requests = NULL;
    TRY(error_wrap(analysis_run(path, &requests_view, &options, &requests),
                   "cannot read it again to count the selected requests"));
    *out = value_as_number(report_find_field(requests->report, "requests")->value);
    return NULL;
}

static struct error *find_denominator(const struct analysis *analysis, const struct compare_options *options,
                                      const char *path, double *out)
{
    const struct trace *trace = analysis->trace;
    const struct view_options *filters = &options->view_options;
    enum denominator per = options->per;
    *out = per == PER_RUN;
    if (trace && per == PER_SECOND)
        *out = (double)trace_duration_ns(trace) / 1e9;
    else if (trace && per == PER_REQUEST && selection_is_everything(&trace->selection) && !filters->activity &&
             !filters->trace_id)
        *out = (double)count_requests(trace);
    else if (trace && per == PER_REQUEST)
        TRY(count_selected_requests(path, filters, out));
    else if (trace && per == PER_OPERATION)
        *out = (double)trace->selection.operations;
    if (*out > 0)
        return NULL;
    return error_hint(error_create(ERROR_INPUT, "%s counts no %ss to divide by", path, denominator_names[per]), "%s",
                      how_to_count[per]);
}

static const char *kind_of(const struct analysis *analysis)
{
    const struct summary_field *unit = report_find_field(analysis->report, "unit");
    return unit && unit->value.kind == VALUE_TEXT ? unit->value.text : analysis->report->view;
}

static struct error *check_comparable(const struct analysis *before, const struct analysis *after,
                                      const char *const paths[2])
{
    bool is_foreign[] = {before->trace && before->trace->imported.is_foreign,
                         after->trace && after->trace->imported.is_foreign};
    if (before->view != after->view || is_foreign[0] != is_foreign[1] || !text_equal(kind_of(before), kind_of(after)))
        return error_hint(error_create(ERROR_INPUT, "%s and %s are files of different kinds, which cannot be compared",
                                       paths[0], paths[1]),
                          "record both the same way");
    for (int side = 0; side < 2; side++) {
        const char *absence = report_find_warning((side ? after : before)->report, WARNING_NOT_RECORDED);
        if (absence)
            return error_wrap(error_create(ERROR_INPUT, "%s", absence), "cannot compare %s", paths[side]);
    }
    return NULL;
}

static void warn_of_differences(const struct analysis *before, const struct analysis *after, enum denominator per,
                                struct report *diff)
{
    const struct summary_field *sources[] = {report_find_field(before->report, "source"),
                                             report_find_field(after->report, "source")};
    if (sources[0] && sources[1] && !text_equal(sources[0]->value.text, sources[1]->value.text))
        report_warn(diff, "different-sources",
                    "the samples come from different sources (%s and %s), whose biases differ", sources[0]->value.text,
                    sources[1]->value.text);
    if (!before->trace || per != PER_RUN)
        return;
    int64_t first_ns = trace_duration_ns(before->trace), second_ns = trace_duration_ns(after->trace);
    if ((double)MAX_OF(first_ns, second_ns) > SIMILAR_LENGTH * (double)MIN_OF(first_ns, second_ns))
        report_warn(
            diff, "different-lengths",
            "these are totals of %s and of %s. Unless both did the same work, use --per second or --per request",
            format_duration(first_ns).text, format_duration(second_ns).text);
}

// A filter with a typing error would let anything pass. One that misses only one side may be right.
static struct error *check_rules(const struct compare_options *options, const struct analysis *before,
                                 const struct analysis *after, struct report *diff)
{
    const char *miss = report_find_warning(after->report, "no-match");
    if (options->rule_count && miss && report_find_warning(before->report, "no-match"))
        return error_create(ERROR_INPUT, "cannot judge the rules: %s", miss);
    for (size_t i = 0; i < options->rule_count; i++)
        TRY(gate_check(&options->rules[i], diff));
    if (options->rule_count)
        report_add_field(diff, "passed", "Rules hold", UNIT_TEXT, value_bool(!gate_failures(diff)));
    return NULL;
}

static bool runs_no_benchmark(const struct analysis *analysis)
{
    return analysis->trace && !analysis->trace->selection.iterations.count;
}

// In a folder, BenchmarkDotNet's own process lies beside those that it measures. For such a pair `*out` stays NULL.
static struct error *compare_files(const char *before_path, const char *after_path,
                                   const struct compare_options *options, bool in_folders, struct report **out)
{
    struct view_options view_options = options->view_options;
    view_options.row_limit = SIZE_MAX;
    view_options.selection.only_operations = options->per == PER_OPERATION;
    AUTO(analysis) struct analysis *before = NULL;
    AUTO(analysis) struct analysis *after = NULL;
    TRY(analysis_run(before_path, options->view, &view_options, &before));
    TRY(analysis_run(after_path, options->view, &view_options, &after));
    if (in_folders && options->per == PER_OPERATION && runs_no_benchmark(before) && runs_no_benchmark(after))
        return NULL;
    TRY(check_comparable(before, after, (const char *const[]){before_path, after_path}));

    struct diff_side sides[] = {{before->report, before_path}, {after->report, after_path}};
    TRY(find_denominator(before, options, before_path, &sides[0].denominator));
    TRY(find_denominator(after, options, after_path, &sides[1].denominator));
    AUTO(report) struct report *diff = diff_reports(sides[0], sides[1], denominator_names[options->per]);
    warn_of_differences(before, after, options->per, diff);
    TRY(check_rules(options, before, after, diff));
    TRY(heap_diff_explain(before, options->between, after, options->is_brief, diff));
    if (options->compared)
        options->compared(options->context, (const struct analysis *const[]){before, after}, sides);
    *out = STEAL(diff);
    return NULL;
}

// A folder's recordings, by their names without extensions.
struct folder {
    const char *path;
    struct interner files, stems;
    struct map file_by_stem;
};

static void folder_deinit(struct folder *folder)
{
    interner_deinit(&folder->files);
    interner_deinit(&folder->stems);
    map_deinit(&folder->file_by_stem);
}

static struct error *folder_read(struct folder *folder, struct report *report)
{
    TRY(recording_folder_list(folder->path, &folder->files));
    for (uint32_t file = 1; file < interner_limit(&folder->files); file++) {
        const char *name = interner_text(&folder->files, file);
        uint64_t *chosen = map_at(&folder->file_by_stem, interner_add(&folder->stems, name, output_stem_length(name)));
        if (*chosen)
            report_warn(report, "same-name", "%s is left out of %s, because %s has the same name. Rename one of them",
                        interner_text(&folder->files, (uint32_t)*chosen), folder->path, name);
        *chosen = file;
    }
    return NULL;
}

// The caller frees the path.
static struct error *folder_find(struct folder *folder, const char *stem, char **out)
{
    uint32_t file = (uint32_t)map_get(&folder->file_by_stem, interner_add_text(&folder->stems, stem));
    if (!file)
        return error_hint(error_create(ERROR_INPUT, "the folder %s has no recording of %s", folder->path, stem),
                          "record both runs with the same tests or benchmarks, or remove the odd file");
    *out = recording_folder_path(folder->path, interner_text(&folder->files, file));
    return NULL;
}

static struct error *add_pair(struct folder folders[2], const char *stem, const struct compare_options *options,
                              struct report *all, size_t *failures)
{
    AUTO_FREE char *before = NULL;
    AUTO_FREE char *after = NULL;
    struct report *diff = NULL;
    TRY(folder_find(&folders[0], stem, &before));
    TRY(folder_find(&folders[1], stem, &after));
    TRY(error_wrap(compare_files(before, after, options, true, &diff), "cannot compare the pair %s", stem));
    if (!diff) {
        report_warn(all, "no-operations", "%s is left out, because it measured no benchmark in either run", stem);
        return NULL;
    }
    diff->view = arena_strdup(&all->arena, stem);
    *failures += gate_failures(diff);
    TABLE_ADD(report_find_table(all, "pairs"), value_text(stem),
              options->rule_count ? value_bool(!gate_failures(diff)) : value_none());
    report_add_section(all, diff);
    return NULL;
}

static struct error *compare_folders(const char *before, const char *after, const struct compare_options *options,
                                     struct report **out, size_t *failures)
{
    const struct column columns[] = {{"name", "Pair", UNIT_TEXT, ROLE_KEY},
                                     {"passed", options->rule_count ? "Rules hold" : NULL, UNIT_TEXT}};
    struct folder folders[] = {{before}, {after}};
    AUTO(report) struct report *all = report_create("diff", NULL);
    report_add_table(all, "pairs", "", columns, COUNT_OF(columns));
    struct error *err = folder_read(&folders[0], all);
    err = err ? err : folder_read(&folders[1], all);
    // Adding the second folder's names to the first's makes one that it lacks an error too.
    for (uint32_t stem = 1; !err && stem < interner_limit(&folders[1].stems); stem++)
        interner_add_text(&folders[0].stems, interner_text(&folders[1].stems, stem));
    for (uint32_t stem = 1; !err && stem < interner_limit(&folders[0].stems); stem++)
        err = add_pair(folders, interner_text(&folders[0].stems, stem), options, all, failures);
    folder_deinit(&folders[0]);
    folder_deinit(&folders[1]);
    TRY(err);
    if (!all->sections.count)
        return error_hint(
            error_create(ERROR_INPUT, "no recording in %s or %s counts operations to divide by", before, after), "%s",
            how_to_count[PER_OPERATION]);
    report_add_field(all, "pairs", NULL, UNIT_COUNT, value_integer((int64_t)all->sections.count));
    if (options->rule_count)
        report_add_field(all, "passed", NULL, UNIT_TEXT, value_bool(!*failures));
    *out = STEAL(all);
    return NULL;
}

struct error *compare_run(const char *before, const char *after, const struct compare_options *options,
                          struct report **out, size_t *out_failures)
{
    *out_failures = 0;
    if (file_is_folder(before) && file_is_folder(after) && !options->between.count)
        return compare_folders(before, after, options, out, out_failures);
    TRY(compare_files(before, after, options, false, out));
    *out_failures = gate_failures(*out);
    return NULL;
}
