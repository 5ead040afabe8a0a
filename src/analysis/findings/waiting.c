// waiting: the work is slow, and the CPU is idle.
//
// Only a request or an activity tells slow work from no work. Without them, a thread that sleeps may be resting, so
// where it waits is only a note, unless that is on the pool or for an HTTP call.
#include "analysis/findings/rule.h"
#include "analysis/tally.h"
#include "base/text.h"
#include "decode/awaits.h"

// A reply feels slow from about here, and a call within one data centre takes a tenth of it.
#define SLOW_MS 120.0
#define CRITICAL_MS 2000.0
// Of a request's time, on nothing that another rule looks at.
#define WAITING_SHARE 0.6
enum { LEAST_REQUESTS = 3, SATURATED_PERCENT = 70 };
// Threads or tasks that wait, on average.
#define NOTABLE_WAITERS 0.5
#define COSTLY_WAITERS 2.0
// Awaits cost some microseconds each to record.
#define FEW_ITEMS 5000.0

// What lies between a method and the event of its own await. Under anything else, the await is the framework's.
#define FOREIGN_AWAITS NAMES("System.Runtime.CompilerServices.AsyncMethodBuilderCore.Start")

static bool is_idle(const struct chart *chart)
{
    return !chart_is_busy(chart);
}

// One that never woke is waiting for the end, or for work that did not come.
static bool waits_and_wakes(const struct chart *chart, const struct clue *clue)
{
    return clue_waits_in_users_code(chart, clue) &&
           (!chart->has_accounts || map_get(&chart->thread_cpu_ns, clue->thread));
}

static bool is_in_activity(const struct chart *chart, const struct clue *clue)
{
    (void)chart;
    return clue->kind == AWAIT_IN_ACTIVITY;
}

// The method that called the site of `stack`, which has a frame for its start and one for its body. A method that only
// resumed it, by finishing, is none.
static const char *find_caller(const struct chart *chart, uint32_t stack)
{
    const struct stack_table *stacks = &chart->names.stacks;
    const char *site = chart_site(chart, stack);
    for (stack = chart->sites[stack]; stack && (chart->sites[stack] != stack || chart_site(chart, stack) == site);
         stack = stack_table_node(stacks, stack).caller)
        if (text_starts_with(chart->method_names[stack_table_node(stacks, stack).frame], "System.Threading."))
            return NULL;
    return chart_site(chart, stack);
}

// Of the methods that `outer` calls, the one that awaits longest, if that is most of `outer_ms`.
static const char *find_inner(const struct chart *chart, const struct sieve *sieve, const char *outer, double outer_ms)
{
    const double most = 0.5;
    SCOPED(tally) struct tally sites = {0};
    array_each (clue, &chart->evidence[EVIDENCE_AWAITS]) {
        const char *site = chart_site(chart, clue->stack);
        if (site && site != outer && sieve_keeps(sieve, chart, clue) && find_caller(chart, clue->stack) == outer)
            tally_add(&sites, interner_find(&chart->text, site, strlen(site)), clue->weight, clue->count);
    }
    tally_sort(&sites);
    bool is_found = sites.entries.count && sites.entries.items[0].weight >= most * outer_ms;
    return is_found ? interner_text(&chart->text, (uint32_t)sites.entries.items[0].key) : NULL;
}

// Each method of a chain awaits the next for about as long, and the innermost is the one to look at.
static struct blame blame_awaits(struct chart *chart, bool in_activity)
{
    enum { LONGEST_CHAIN = 20 };
    const struct sieve own = {chart_mark(chart, REACH_CALLEE, NAMES("System.Runtime.CompilerServices.")),
                              .without = chart_mark(chart, REACH_BELOW_SITE, FOREIGN_AWAITS),
                              .keeps = in_activity ? is_in_activity : NULL};
    struct blame longest = chart_blame(chart, EVIDENCE_AWAITS, own);
    struct sieve innermost = own;
    const char *inner = longest.method;
    for (int depth = 0; inner && depth < LONGEST_CHAIN; depth++) {
        innermost.method = inner;
        inner = find_inner(chart, &own, inner, longest.weight);
    }
    return chart_blame(chart, EVIDENCE_AWAITS, innermost);
}

static struct blame blame_threads(struct chart *chart, const bool *with)
{
    return chart_blame(chart, EVIDENCE_WALL,
                       (struct sieve){with, .without = chart_mark(chart, REACH_BELOW_SITE, FRAMES_OF_IDLING),
                                      .keeps = waits_and_wakes});
}

static void say_where(struct finding *finding, struct chart *chart, const struct blame *blame, enum evidence kind)
{
    finding_blame(finding, blame);
    if (kind == EVIDENCE_AWAITS)
        finding_say(finding, "Each await in this method takes %s.", say_ms(blame->weight / (double)blame->count).text);
    else
        finding_say(finding, "On average this method blocks %s%s%s.",
                    say_threads(chart_in_threads(chart, kind, blame->weight)).text, blame->callee ? ", in " : "",
                    blame->callee ? blame->callee : "");
}

// Without the kernel's samples a route's own CPU time is rough, so all of the process's is held against it. Either is
// taken with its wait for a core.
static double waited_ms(const struct chart *chart, const struct table *routes, size_t row)
{
    double cpu_ms = table_number(routes, row, "cpu_ms");
    if (chart->cpu_source != CPU_FROM_KERNEL || !chart_has(chart, EVIDENCE_CPU))
        cpu_ms = fmax(cpu_ms,
                      chart_cores(chart) * value_as_number(report_find_field(chart->requests, "duration_ms")->value));
    return table_number(routes, row, "total_ms") - cpu_ms * chart_stretch(chart) - table_number(routes, row, "gc_ms") -
           table_number(routes, row, "lock_ms") - table_number(routes, row, "database_ms");
}

static bool is_slow(const struct chart *chart, const struct table *routes, size_t row)
{
    return table_number(routes, row, "count") >= LEAST_REQUESTS && table_number(routes, row, "p50_ms") >= SLOW_MS &&
           waited_ms(chart, routes, row) >= WAITING_SHARE * table_number(routes, row, "total_ms");
}

// Requests come before other activities and the app's own outgoing calls, and each kind by its total time. Where all
// cores are at work, a request waits its turn, and that is a matter for other rules.
static ptrdiff_t find_slow_route(const struct chart *chart, const struct table *routes)
{
    for (size_t row = 0; row < routes->row_count && !(chart_mean(chart, FIGURE_CPU_PERCENT) > SATURATED_PERCENT); row++)
        if (is_slow(chart, routes, row))
            return (ptrdiff_t)row;
    return -1;
}

static bool check_requests(struct exam *exam, struct chart *chart)
{
    const struct table *routes = chart->requests ? report_find_table(chart->requests, "routes") : NULL;
    ptrdiff_t found = routes ? find_slow_route(chart, routes) : -1;
    if (found < 0)
        return false;
    size_t row = (size_t)found;
    double median_ms = table_number(routes, row, "p50_ms"), total_ms = table_number(routes, row, "total_ms");
    struct finding *finding = exam_find(exam, severity_for(median_ms, SLOW_MS, CRITICAL_MS), 0.3,
                                        "%s is slow, and the CPU is not the reason", table_text(routes, row, "name"));
    finding_say(finding, "It takes %s at the median, and waits for %s of that.", say_ms(median_ms).text,
                say_percent(waited_ms(chart, routes, row) / total_ms).text);

    struct blame threads = blame_threads(chart, chart_mark(chart, REACH_ANYWHERE, FRAMES_OF_POOL));
    struct blame awaits = blame_awaits(chart, true);
    if (threads.method && threads.weight >= awaits.weight / 2)
        say_where(finding, chart, &threads, EVIDENCE_WALL);
    else if (awaits.method)
        say_where(finding, chart, &awaits, EVIDENCE_AWAITS);
    else
        finding->culprit = chart_intern(chart, table_text(routes, row, "name"));
    const struct table *nested = report_find_table(chart->requests, "nested");
    if (table_number(routes, row, "http_ms") > total_ms / 2 && nested->row_count)
        finding_say(finding, "Most of it goes on the call %s.", table_text(nested, 0, "name"));
    finding_advise(finding, "Make what it waits for faster, keep the answers, or start independent calls together "
                            "(Task.WhenAll). More CPU will not help.");
    finding->command = command_for(chart, chart->requests_path, "requests", "requests");
    return true;
}

static bool has_found_fault(const struct exam *exam)
{
    array_each (finding, &exam->findings)
        if (finding->severity > SEVERITY_INFO)
            return true;
    return false;
}

static bool check_threads(struct exam *exam, struct chart *chart)
{
    struct blame calls = blame_threads(chart, chart_mark(chart, REACH_BELOW_SITE, NAMES("System.Net.Http.")));
    struct blame pool = blame_threads(chart, chart_mark(chart, REACH_ANYWHERE, FRAMES_OF_POOL));
    struct blame any = blame_threads(chart, NULL), awaits = blame_awaits(chart, false);
    bool is_sure = true;
    enum evidence kind = EVIDENCE_WALL;
    const struct blame *blame = &calls;
    if (!(chart_in_threads(chart, kind, calls.weight) >= NOTABLE_WAITERS))
        blame = &pool;
    if (blame == &pool && !(chart_in_threads(chart, kind, pool.weight) >= COSTLY_WAITERS)) {
        is_sure = false;
        kind = awaits.count > 1 && awaits.weight > any.weight ? EVIDENCE_AWAITS : kind;
        blame = kind == EVIDENCE_AWAITS ? &awaits : &any;
    }
    // Requests that are served quickly show that the rest is idling.
    if (!(chart_in_threads(chart, kind, blame->weight) >= NOTABLE_WAITERS) ||
        (!is_sure && (chart_mean(chart, FIGURE_REQUESTS) > 0 || has_found_fault(exam))))
        return false;
    struct finding *finding = exam_find(exam, is_sure ? SEVERITY_WARNING : SEVERITY_INFO, is_sure ? 0.3 : 0,
                                        is_sure ? "Work waits while the CPU is idle" : "It mostly waits");
    say_where(finding, chart, blame, kind);
    finding_say(finding, "The process uses %s of a core.", say_percent(chart_cores(chart)).text);
    finding_advise(finding, "%s what it waits for faster, or do several such things at once. More CPU will not help.",
                   is_sure ? "Make" : "That may be rest. If the work is slow, make");
    finding->command = command_for_evidence(chart, kind, blame->method);
    return true;
}

static void check(struct exam *exam, struct chart *chart)
{
    if (check_requests(exam, chart) || (is_idle(chart) && check_threads(exam, chart)))
        return;
    if (!chart->requests && is_idle(chart) && mean_request_ms(chart) >= SLOW_MS && isfinite(mean_request_ms(chart))) {
        struct finding *finding = exam_find(exam, SEVERITY_WARNING, 0.3, "Requests are slow, and the CPU is idle");
        finding_say(finding, "By the counters, a request takes about %s.", say_ms(mean_request_ms(chart)).text);
        finding_advise(finding, "Record the requests, to see what they wait for.");
        finding->command = command_for(chart, NULL, "requests", "requests");
    } else if (!is_idle(chart)) {
        exam_pass(exam, "the CPU is at work");
    } else if (chart->requests || chart_has(chart, EVIDENCE_WALL) || !isnan(mean_request_ms(chart)) ||
               (chart->has_accounts && chart_has(chart, EVIDENCE_MOMENT))) {
        exam_pass(exam, "no work is seen to wait for long");
    } else {
        exam_skip(exam, "there are no requests, and no samples of waiting threads");
    }
}

static unsigned ask(struct chart *chart)
{
    struct sieve waking = {.without = chart_mark(chart, REACH_BELOW_SITE, FRAMES_OF_IDLING), .keeps = waits_and_wakes};
    double items = chart_mean(chart, FIGURE_POOL_ITEMS);
    bool are_slow = mean_request_ms(chart) >= SLOW_MS / 2;
    bool is_quiet = is_idle(chart) && !serves_many_requests(chart) &&
                    (items > 0 || chart_blame(chart, EVIDENCE_MOMENT, waking).method);
    if (!are_slow && !is_quiet)
        return 0;
    return FOLLOW_THREADS | FOLLOW_REQUESTS | (items > FEW_ITEMS ? 0 : FOLLOW_AWAITS);
}

const struct rule waiting_rule = {"waiting", "the work is slow, and the CPU is idle", check, ask};
