#include "analysis/chart/chart.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/chart/hidden_waits.h"
#include "analysis/naming.h"
#include "base/text.h"
#include "model/framework.h"

// From this many cores on, a process is busy. One that is held back counts as busy if it runs or queues for most of
// a core's time.
#define BUSY_CORES 0.15
#define WANTED_CORES 0.6
#define GREATEST_STRETCH 10.0

struct chart *chart_create(void)
{
    struct chart *chart = NEW(struct chart);
    chart->age_s = NAN;
    chart->settings = "";
    chart->names.has_csharp_names = true;
    return chart;
}

void chart_destroy(struct chart *chart)
{
    if (!chart)
        return;
    for (int kind = 0; kind < EVIDENCE_KINDS; kind++)
        array_deinit(&chart->evidence[kind]);
    for (int figure = 0; figure < FIGURES; figure++)
        array_deinit(&chart->figures[figure]);
    map_deinit(&chart->thread_cpu_ns);
    map_deinit(&chart->thread_names);
    array_deinit(&chart->collections);
    report_destroy(chart->requests);
    report_destroy(chart->database);
    array_deinit(&chart->modules);
    interner_deinit(&chart->value_types);
    array_deinit(&chart->traces);
    array_deinit(&chart->knots);
    profile_deinit(&chart->names);
    interner_deinit(&chart->text);
    arena_deinit(&chart->arena);
    free(chart);
}

const char *chart_intern(struct chart *chart, const char *text)
{
    return text ? interner_text(&chart->text, interner_add_text(&chart->text, text)) : NULL;
}

void chart_add_clue(struct chart *chart, enum evidence kind, struct clue clue)
{
    struct clues *clues = &chart->evidence[kind];
    clue.label = chart_intern(chart, clue.label ? clue.label : "");
    clue.message = chart_intern(chart, clue.message ? clue.message : "");
    *array_push(clues) = clue;
    clues->total += clue.weight;
    clues->samples += clue.count;
}

// Another profiler's frames have no module, so their names have to tell.
static bool is_users(struct method method)
{
    if (method.kind == METHOD_PLAIN)
        return !text_starts_with(method.name, "System.") && !text_starts_with(method.name, "Microsoft.");
    return method_is_users(method) && !module_is_library(method.module);
}

// A lambda or a local function that runs under the method in which it is written is a part of that method.
static bool is_written_in(const char *name, const char *outer)
{
    return text_starts_with(name, outer) && name[strlen(outer)] == '.';
}

static void find_sites(struct chart *chart)
{
    const struct profile *names = &chart->names;
    AUTO_FREE bool *users = xcalloc(method_table_limit(&names->methods), sizeof *users);
    SCOPED(buffer) struct buffer name = {0};
    chart->method_names = ARENA_NEW(&chart->arena, const char *, method_table_limit(&names->methods));
    for (uint32_t id = 1; id < method_table_limit(&names->methods); id++, name.size = 0) {
        profile_put_name(names, id, false, &name);
        chart->method_names[id] = chart_intern(chart, buffer_text(&name));
        users[id] = is_users(method_table_get(&names->methods, id));
    }
    chart->sites = ARENA_NEW(&chart->arena, uint32_t, stack_table_limit(&names->stacks));
    for (uint32_t stack = 1; stack < stack_table_limit(&names->stacks); stack++) {
        struct stack_node node = stack_table_node(&names->stacks, stack);
        uint32_t outer = chart->sites[node.caller];
        bool is_site = users[node.frame] &&
                       !(outer && is_written_in(chart->method_names[node.frame],
                                                chart->method_names[stack_table_node(&names->stacks, outer).frame]));
        chart->sites[stack] = is_site ? stack : outer;
    }
}

void chart_finish(struct chart *chart)
{
    for (int figure = 0; figure < FIGURES; figure++)
        course_sort(&chart->figures[figure]);
    chart_reveal_waits(chart);
    find_sites(chart);
}

double chart_rate(const struct chart *chart, enum evidence kind)
{
    return chart_has(chart, kind) ? chart->evidence[kind].total / chart->evidence[kind].seconds : NAN;
}

enum evidence chart_threads(const struct chart *chart)
{
    return chart->evidence[EVIDENCE_WALL].count ? EVIDENCE_WALL : EVIDENCE_MOMENT;
}

double chart_in_threads(const struct chart *chart, enum evidence kind, double weight_ms)
{
    return chart_has(chart, kind) ? weight_ms / 1000 / chart->evidence[kind].seconds : NAN;
}

static const struct scheduling *scheduling_of(const struct chart *chart)
{
    return &chart->scheduling[chart->scheduling[0].running_s == 0];
}

double chart_cores(const struct chart *chart)
{
    const struct scheduling *times = scheduling_of(chart);
    if (chart->figures[FIGURE_CPU].count)
        return chart_mean(chart, FIGURE_CPU) *
               (times->helping_s > 0 ? times->running_s / (times->running_s + times->helping_s) : 1);
    if (chart->figures[FIGURE_CPU_PERCENT].count && chart->processors)
        return chart_mean(chart, FIGURE_CPU_PERCENT) / 100 * chart->processors;
    return chart_rate(chart, EVIDENCE_CPU) / 1000;
}

double chart_stretch(const struct chart *chart)
{
    const struct scheduling *times = scheduling_of(chart);
    return times->running_s > 0 ? fmin(1 + times->queued_s / times->running_s, GREATEST_STRETCH) : 1;
}

static bool is_held_back(const struct chart *chart)
{
    return chart_cores(chart) * chart_stretch(chart) >= WANTED_CORES;
}

// Samples in a file without times are there because someone thought that the CPU matters.
bool chart_is_busy(const struct chart *chart)
{
    double cores = chart_cores(chart);
    if (isnan(cores))
        return chart->evidence[EVIDENCE_CPU].count || chart_mean(chart, FIGURE_CPU_PERCENT) >= 100 * BUSY_CORES;
    return cores >= BUSY_CORES || is_held_back(chart);
}

double chart_unhindered(const struct chart *chart, double rate)
{
    return is_held_back(chart) ? rate * fmax(fmin(chart_stretch(chart), 1 / chart_cores(chart)), 1) : rate;
}

// Each collection tells how full the young generations had become since the one before.
static double allocated_between_collections(const struct chart *chart)
{
    double bytes = 0;
    const struct collection *previous = NULL;
    array_each (collection, &chart->collections) {
        if (previous && collection->has_before)
            bytes +=
                fmax((double)generations_total(collection->before) - (double)generations_total(previous->after), 0);
        previous = collection;
    }
    return bytes > 0 ? bytes / chart->evidence[EVIDENCE_COLLECTIONS].seconds : NAN;
}

double chart_allocation_rate(const struct chart *chart)
{
    if (chart->figures[FIGURE_ALLOCATION].count)
        return chart_mean(chart, FIGURE_ALLOCATION);
    if (chart_has(chart, EVIDENCE_ALLOCATIONS))
        return chart_rate(chart, EVIDENCE_ALLOCATIONS);
    return allocated_between_collections(chart);
}

double chart_gc_share(const struct chart *chart)
{
    return chart_has(chart, EVIDENCE_COLLECTIONS) ? chart_rate(chart, EVIDENCE_COLLECTIONS) / 1000
                                                  : chart_mean(chart, FIGURE_GC_PAUSED);
}

const char *chart_setting(struct chart *chart, const char *name)
{
    AUTO_FREE char *wanted = xasprintf("%s=", name);
    for (char *rest = arena_strdup(&chart->arena, chart->settings), *item; (item = strsep(&rest, ","));)
        if (strcasestr(item, wanted))
            return item;
    return NULL;
}

const char *chart_setting_if_off(struct chart *chart, const char *name)
{
    const char *setting = chart_setting(chart, name);
    return setting && (text_ends_with(setting, "=0") || text_has_extension(setting, "=false")) ? setting : NULL;
}

const char *chart_thread_name(struct chart *chart, uint64_t thread)
{
    const char *name = interner_text(&chart->text, (uint32_t)map_get(&chart->thread_names, thread));
    return *name ? arena_printf(&chart->arena, "thread %" PRIu64 " (%s)", thread, name)
                 : arena_printf(&chart->arena, "thread %" PRIu64, thread);
}
