// threadpool-starvation: the pool's threads are blocked, so work waits for the few that the pool adds each second.
#include "analysis/findings/rule.h"

// Signs that work has to wait. A burst may cause one injection, or a queue for a moment.
enum { INJECTIONS = 3 };
#define QUEUED_ITEMS 4.0
#define LONG_QUEUE 50.0
// Of the pool's threads. If most of them compute, the process lacks cores, and more threads would not help.
#define BLOCKED_SHARE 0.5
// A pool that has grown enough no longer starves, but will at the next peak. This many threads in Task.Wait tell.
#define MANY_BLOCKED 4.0
#define NOTABLE_BLOCKED 0.1

static bool has_signs(const struct chart *chart)
{
    return chart->starved_injections >= INJECTIONS || chart_mean(chart, FIGURE_POOL_QUEUE) >= QUEUED_ITEMS;
}

static void say_signs(struct finding *finding, const struct chart *chart)
{
    struct trend threads = course_trend(&chart->figures[FIGURE_POOL_THREADS]);
    if (course_max(&chart->figures[FIGURE_POOL_QUEUE]) > 0)
        finding_say(finding, "Up to %s work items waited for a thread.",
                    say_number(course_max(&chart->figures[FIGURE_POOL_QUEUE])).text);
    if (threads.growth > 0)
        finding_say(finding, "The pool grew from %s to %s threads.", say_number(threads.first).text,
                    say_number(threads.last).text);
    else if (chart->starved_injections)
        finding_say(finding, "The pool had to add a thread %s, because its own were blocked.",
                    say_times((double)chart->starved_injections).text);
}

static void advise(struct finding *finding, struct chart *chart, bool waits_for_tasks)
{
    const char *cap = chart_setting(chart, "MaxWorkerThreads");
    cap = cap ? cap : chart_setting(chart, "MaxThreads");
    finding_advise(finding, waits_for_tasks
                                ? "Await the task in place of .Result or .Wait(), all the way up."
                                : "Await the asynchronous form of the call, or give it a thread of its own.");
    if (cap)
        finding_advise(finding, "%s keeps the pool from growing.", cap);
    else
        finding_advise(finding, "ThreadPool.SetMinThreads buys time until then.");
    finding->explains = SYMPTOM(WAITING);
}

// A process that is short of cores has a queue too, but its pool does not keep growing.
static void check_without_stacks(struct exam *exam, struct chart *chart)
{
    struct trend threads = course_trend(&chart->figures[FIGURE_POOL_THREADS]);
    bool grows = chart->starved_injections >= INJECTIONS || (threads.is_steady && threads.growth >= INJECTIONS);
    if (!chart->has_pool_events && !chart->figures[FIGURE_POOL_QUEUE].count) {
        exam_skip(exam, "the thread pool was not recorded");
    } else if (!has_signs(chart) || !grows || chart_mean(chart, FIGURE_CPU_PERCENT) > 80) {
        exam_pass(exam, "the pool does not have to grow for blocked threads");
    } else {
        struct finding *finding = exam_find(exam, SEVERITY_WARNING, 0.5, "The thread pool is starved");
        say_signs(finding, chart);
        finding_say(finding, "There are no stacks to tell where its threads are blocked.");
        advise(finding, chart, true);
        finding->command = command_for_evidence(chart, EVIDENCE_MOMENT, NULL);
    }
}

static void check(struct exam *exam, struct chart *chart)
{
    enum evidence kind = chart_has(chart, chart_threads(chart)) ? chart_threads(chart) : EVIDENCE_WAITS;
    if (!chart_has(chart, kind)) {
        check_without_stacks(exam, chart);
        return;
    }
    const bool *in_pool = chart_mark(chart, REACH_ANYWHERE, FRAMES_OF_POOL);
    const bool *for_task = chart_mark(chart, REACH_BELOW_SITE, FRAMES_OF_TASK_WAITS);
    struct blame blocked = chart_blame(chart, kind, (struct sieve){in_pool, .keeps = clue_waits_in_users_code});
    struct blame on_tasks =
        chart_blame(chart, kind, (struct sieve){in_pool, for_task, .keeps = clue_waits_in_users_code});
    double all = chart_in_threads(chart, kind, chart_blame(chart, kind, (struct sieve){in_pool}).chosen);
    double stuck = chart_in_threads(chart, kind, blocked.chosen), sync = chart_in_threads(chart, kind, on_tasks.chosen);
    bool has_pool = chart->has_pool_events || chart->figures[FIGURE_POOL_QUEUE].count;
    bool starves =
        stuck >= fmax(BLOCKED_SHARE * all, 1) && (has_pool ? has_signs(chart) : stuck >= fmax(MANY_BLOCKED, 0.9 * all));
    if (!starves && sync < (kind == EVIDENCE_MOMENT ? MANY_BLOCKED : NOTABLE_BLOCKED)) {
        exam_pass(exam, "the pool has %s blocked", say_threads(stuck).text);
        return;
    }

    const struct blame *blame = starves ? &blocked : &on_tasks;
    enum severity severity = !starves ? severity_for(sync, MANY_BLOCKED, INFINITY)
                                      : severity_for(fmax(chart_mean(chart, FIGURE_POOL_QUEUE), 0), 0, LONG_QUEUE);
    struct finding *finding = exam_find(exam, severity, share_of(stuck, all),
                                        starves ? "The thread pool is starved" : "Pool threads block on tasks");
    finding_blame(finding, blame);
    finding_say(finding, "%s method blocks %s of the pool%s%s.", kind == EVIDENCE_MOMENT ? "This" : "On average this",
                say_threads(chart_in_threads(chart, kind, blame->weight)).text, blame->callee ? ", in " : "",
                blame->callee ? blame->callee : "");
    if (kind != EVIDENCE_WAITS) // which shows only those that wait
        finding_say(finding, "That is %s of them.",
                    say_percent(chart_in_threads(chart, kind, blame->weight) / all).text);
    say_signs(finding, chart);
    advise(finding, chart, sync > stuck / 2 || !starves);
    finding->command = command_for_evidence(chart, kind, blame->method);
}

static unsigned ask(struct chart *chart)
{
    struct sieve blocked = {chart_mark(chart, REACH_ANYWHERE, FRAMES_OF_POOL), .keeps = clue_waits_in_users_code};
    // After an await, Main goes on in the pool, and may stay blocked there for good.
    bool has_blocked =
        chart_blame(chart, EVIDENCE_MOMENT, blocked).chosen_count > (serves_many_requests(chart) ? 1 : 0);
    return has_blocked || (has_signs(chart) && !chart_is_busy(chart)) ? FOLLOW_THREADS : 0;
}

const struct rule threadpool_starvation_rule = {"threadpool-starvation",
                                                "the pool's threads are blocked, and work queues", check, ask};
