// The view `startup`: the time from launch to the first request, and what it went into.
//
// The phases divide that time, so a moment counts once however many threads work in it: as JIT if any thread waits for
// the compiler, else as loading if any loads an assembly, and else as the app's.
#include "decode/startup.h"
#include "analysis/breakdown.h"
#include "base/text.h"
#include "base/units.h"
#include "decode/compilations.h"
#include "decode/waits.h"
#include "model/framework.h"

#define ANY_THREAD UINT64_MAX

struct startup_view {
    struct trace *trace;
    const struct view_options *options;
    const struct startup *startup;
};

static void *start(struct trace *trace, const struct view_options *options)
{
    struct startup_view *view = NEW(struct startup_view);
    *view = (struct startup_view){trace, options, startup_listen(trace)};
    return view;
}

// Stretches of time that do not overlap, in order.
struct cover {
    struct stretch *items;
    size_t count, capacity;
};

static void cover_deinit(struct cover *cover)
{
    array_deinit(cover);
}

static int compare_starts(const void *left, const void *right)
{
    return COMPARE(((const struct stretch *)left)->start_ns, ((const struct stretch *)right)->start_ns);
}

// Adds the foreground samples of `thread`.
static void cover_add(struct cover *cover, const struct sample_list *samples, uint64_t thread)
{
    array_each (sample, samples)
        if (sample->kind != COMPILED_IN_BACKGROUND && (thread == ANY_THREAD || sample->thread == thread))
            *array_push(cover) = (struct stretch){sample->time_ns, sample->time_ns + sample->duration_ns};
    array_sort(cover, compare_starts);
    size_t kept = 0;
    array_each (stretch, cover) {
        if (kept && stretch->start_ns <= cover->items[kept - 1].end_ns)
            cover->items[kept - 1].end_ns = MAX_OF(cover->items[kept - 1].end_ns, stretch->end_ns);
        else
            cover->items[kept++] = *stretch;
    }
    cover->count = kept;
}

static int64_t cover_within(const struct cover *cover, struct stretch range)
{
    size_t low = array_first_where(cover, it->end_ns > range.start_ns);
    int64_t covered_ns = 0;
    for (; low < cover->count && cover->items[low].start_ns < range.end_ns; low++)
        covered_ns += MAX_OF(
            MIN_OF(cover->items[low].end_ns, range.end_ns) - MAX_OF(cover->items[low].start_ns, range.start_ns), 0);
    return covered_ns;
}

// From the app's first module until it is ready: it listens, or has a request, or the recording ends.
static struct stretch app_stretch(const struct startup_view *view)
{
    const struct startup *startup = view->startup;
    int64_t end_ns = MIN_OF(MIN_OF(startup->listening_ns, startup->request_ns), trace_live_end_ns(view->trace));
    return (struct stretch){MIN_OF(startup->app_ns, end_ns), end_ns};
}

static void add_phases(const struct startup_view *view, struct report *report)
{
    static const struct column columns[] = {{"percent", "Share", UNIT_PERCENT, ROLE_RATIO},
                                            {"time_ms", "Time", UNIT_MS, ROLE_ADDITIVE},
                                            {"name", "Phase", UNIT_TEXT, ROLE_KEY}};
    const struct startup *startup = view->startup;
    struct stretch app = app_stretch(view);
    SCOPED(cover) struct cover busy = {0};
    cover_add(&busy, &startup->compilations, ANY_THREAD);
    int64_t jit_ns = cover_within(&busy, app);
    cover_add(&busy, &startup->loads, ANY_THREAD);
    int64_t busy_ns = cover_within(&busy, app);

    // The runtime stood still from the start of the recording until its first event.
    int64_t runtime_ns =
        view->trace->recording.process_age_ns + app.start_ns - MIN_OF(startup->resumed_ns, app.start_ns);
    bool has_request = startup->request_ns != STARTUP_NEVER;
    const struct {
        const char *key, *name;
        int64_t ns;
    } phases[] = {
        {"runtime_ms", "runtime start", runtime_ns},
        {"loading_ms", "assembly loading", busy_ns - jit_ns},
        {"jit_ms", "JIT", jit_ns},
        {"app_ms", "the app's methods, and what they call", app.end_ns - app.start_ns - busy_ns},
        {"idle_ms", "listening, until the first request came",
         has_request ? MAX_OF(startup->request_ns - app.end_ns, 0) : 0},
    };
    int64_t ready_ns = runtime_ns + app.end_ns - app.start_ns, total_ns = ready_ns + phases[COUNT_OF(phases) - 1].ns;
    const char *until = has_request                              ? "first request"
                        : startup->listening_ns != STARTUP_NEVER ? "listening"
                                                                 : "end of the recording";
    report_add_field(report, "total_ms", "From launch", UNIT_MS, value_ms(total_ns));
    report_add_field(report, "until", "Until", UNIT_TEXT, value_text(until));
    report_add_field(report, "listening_ms", "Listening after", UNIT_MS,
                     startup->listening_ns == STARTUP_NEVER ? value_none() : value_ms(ready_ns));
    report_add_field(report, "first_request_ms", "The first request took", UNIT_MS,
                     has_request && startup->response_ns != STARTUP_NEVER
                         ? value_ms(startup->response_ns - startup->request_ns)
                         : value_none());
    struct table *table = report_add_table(report, "phases", "Phases", columns, COUNT_OF(columns));
    for (size_t i = 0; i < COUNT_OF(phases); i++) {
        report_add_field(report, phases[i].key, NULL, UNIT_MS, value_ms(phases[i].ns));
        if (phases[i].ns)
            TABLE_ADD(table, value_percent((double)phases[i].ns, (double)total_ns), value_ms(phases[i].ns),
                      value_text(phases[i].name));
    }
}

// An async Main waits for the rest of itself, which runs on other threads.
static bool is_main_awaiting(const char *site, const char *called, bool waits)
{
    return waits && text_ends_with(site, ".Main") && (strstr(called, "Awaiter") || strstr(called, ".Run"));
}

// When each thread waited for the JIT or the loader.
struct thread_covers {
    ARRAY(struct cover) covers;
    struct map numbers; // thread -> index + 1
};

static void thread_covers_deinit(struct thread_covers *threads)
{
    array_each (cover, &threads->covers)
        cover_deinit(cover);
    array_deinit(&threads->covers);
    map_deinit(&threads->numbers);
}

static const struct cover *busy_of(const struct startup *startup, uint64_t thread, struct thread_covers *threads)
{
    uint64_t *number = map_at(&threads->numbers, thread);
    if (!*number) {
        struct cover *busy = array_push(&threads->covers);
        cover_add(busy, &startup->compilations, thread);
        cover_add(busy, &startup->loads, thread);
        *number = threads->covers.count;
    }
    return array_at(&threads->covers, *number - 1);
}

static void add_methods(const struct startup_view *view, struct namer *namer, struct profile *names,
                        struct report *report)
{
    static const struct breakdown_layout layout = {"methods",
                                                   "The app's methods, without JIT and loading",
                                                   {"name", "In your code", UNIT_TEXT, ROLE_KEY},
                                                   {"through", "Calling", UNIT_TEXT, ROLE_KEY}};
    struct stretch app = app_stretch(view);
    SCOPED(breakdown) struct breakdown sites = {0};
    SCOPED(buffer) struct buffer site = {0}, called = {0};
    SCOPED(thread_covers) struct thread_covers covers = {0};
    array_each (sample, &view->startup->thread_samples) {
        struct stretch part = {MAX_OF(sample->time_ns, app.start_ns),
                               MIN_OF(sample->time_ns + sample->duration_ns, app.end_ns)};
        if (!sample->stack || part.start_ns >= part.end_ns)
            continue;
        uint32_t stack = namer_stack(namer, namer_trim(namer, sample->stack, method_is_safe_point));
        uint32_t users = stack_table_node(&names->stacks, profile_innermost_users(names, stack)).frame;
        breakdown_put_site(names, stack, &site, &called);
        if (!method_is_users(method_table_get(&names->methods, users)) ||
            is_main_awaiting(buffer_text(&site), buffer_text(&called),
                             method_is_wait(namer_leaf(namer, sample->stack))))
            continue;
        int64_t own_ns =
            part.end_ns - part.start_ns - cover_within(busy_of(view->startup, sample->thread, &covers), part);
        breakdown_add(&sites, buffer_text(&site), buffer_text(&called),
                      &(struct profile_row){.weight = ns_to_ms(own_ns), .count = sample->count});
        names->total += ns_to_ms(own_ns);
    }
    names->is_sampled = true;
    breakdown_add_table(&sites, names, &layout, report);
}

// Compilations by module, or loads by assembly.
static void add_work(const struct startup_view *view, const struct sample_list *samples, const struct namer *namer,
                     const struct breakdown_layout *layout, struct report *report)
{
    struct stretch app = app_stretch(view);
    SCOPED(breakdown) struct breakdown work = {0};
    struct profile whole = {.unit = UNIT_MS};
    array_each (sample, samples) {
        if (sample->kind == COMPILED_IN_BACKGROUND || sample->time_ns < app.start_ns || sample->time_ns >= app.end_ns)
            continue;
        const char *name = sample->stack ? namer_leaf(namer, sample->stack).module
                                         : interner_text(&view->startup->labels, sample->label);
        breakdown_add(&work, name, "", &(struct profile_row){.weight = sample->weight, .count = 1});
        whole.total += sample->weight;
    }
    breakdown_add_table(&work, &whole, layout, report);
}

static void add_warnings(const struct startup_view *view, struct report *report)
{
    if (!view->trace->recording.tool)
        report_warn(report, "launch-not-known",
                    "the trace does not say when the process was launched, so the runtime's start lacks the time "
                    "before its first event");
    if (!view->startup->thread_samples.count)
        report_warn(report, "no-samples",
                    "the trace has no thread samples, so the app's time is not split by method. `--profile startup` "
                    "records them");
    if (view->startup->is_cut)
        report_warn(report, "startup-too-long",
                    "start-up had more events than are kept, so JIT and loading are too low");
    if (view->trace->source_count > 1)
        report_warn(report, "first-file-only",
                    "this is the start-up of the first file. To compare two, use `clrlens diff`");
}

static struct report *finish(void *state)
{
    static const struct breakdown_layout by_module = {"jit", "JIT by module", {"name", "Module", UNIT_TEXT, ROLE_KEY}};
    static const struct breakdown_layout by_assembly = {
        "assemblies", "Loading by assembly", {"name", "Assembly", UNIT_TEXT, ROLE_KEY}};
    const struct startup_view *view = state;
    const struct startup *startup = view->startup;
    struct report *report = report_create("startup", "Start-up");
    if (startup->app_ns == STARTUP_NEVER || !startup->compilations.count) {
        report_warn(report, WARNING_NOT_RECORDED,
                    "this trace does not hold a start-up, which needs .NET 5 or later. Record one with `clrlens trace "
                    "collect --profile startup -- COMMAND`");
        return report;
    }
    SCOPED(profile) struct profile names = {.unit = UNIT_MS};
    AUTO(namer) struct namer *namer = namer_create(view->trace, view->options->raw_names, &names);
    add_phases(view, report);
    add_methods(view, namer, &names, report);
    add_work(view, &startup->compilations, namer, &by_module, report);
    add_work(view, &startup->loads, namer, &by_assembly, report);
    add_warnings(view, report);
    return report;
}

const struct view startup_view = {
    "startup",       "the time from launch to the first request: runtime, loading, JIT and the app", 0, start, finish,
    .destroy = free,
};
