// deadlock: threads wait for locks that will never be released.
//
// The process's memory proves it. So do the events of waits that began within a recording, which name the lock's owner.
// Otherwise the sign is threads that stand at a lock all the time, while nobody gets through it.
#include "analysis/findings/rule.h"

// No lock that is meant to be released is held for so long.
#define STUCK_MS 1000.0
// A thread that is stuck spins for a moment at most.
#define MOST_CPU_NS (20 * (uint64_t)NS_PER_MS)

#define SYMPTOMS (SYMPTOM(LOCK_CONTENTION) | SYMPTOM(THREADPOOL_STARVATION) | SYMPTOM(WAITING) | SYMPTOM(CPU_HOTSPOT))
#define ADVICE                                                                                                       \
    "Take the locks in the same order everywhere, or never hold one while asking for another. Only a restart frees " \
    "these threads."

struct stuck {
    const char *site;
    uint32_t stack;
    uint64_t thread, owner; // the owner may be 0
};

struct stuck_list {
    struct stuck *items;
    size_t count, capacity;
};

static const struct stuck *find_thread(const struct stuck_list *list, uint64_t thread)
{
    array_each (stuck, list)
        if (stuck->thread == thread)
            return stuck;
    return NULL;
}

static bool has_cycle(const struct stuck_list *list)
{
    array_each (first, list) {
        const struct stuck *at = first;
        for (size_t steps = 0; at && steps < list->count; steps++)
            if ((at = find_thread(list, at->owner)) == first)
                return true;
    }
    return false;
}

static size_t count_sites(const struct stuck_list *list, struct buffer *names)
{
    SCOPED(map) struct map seen = {0};
    size_t count = 0;
    array_each (stuck, list)
        if (!(*map_at(&seen, (uintptr_t)stuck->site))++ && count++ < 3 && names)
            buffer_printf(names, "%s%s", names->size ? " and " : "", stuck->site);
    return count;
}

static void list_unfinished(const struct chart *chart, struct stuck_list *out)
{
    array_each (clue, &chart->evidence[EVIDENCE_BLOCKED])
        if (clue->weight >= STUCK_MS && chart_site(chart, clue->stack) && !find_thread(out, clue->thread))
            *array_push(out) = (struct stuck){chart_site(chart, clue->stack), clue->stack, clue->thread, clue->kind};
}

// Threads that were never seen anywhere but at a lock, in a method in which no other was seen to get past one.
static void list_standing(const struct chart *chart, enum evidence kind, const bool *at_lock, struct stuck_list *out)
{
    SCOPED(map) struct map movers = {0}, open_sites = {0};
    array_each (clue, &chart->evidence[kind])
        *map_at(&movers, clue->thread) |=
            !at_lock[clue->stack] || map_get(&chart->thread_cpu_ns, clue->thread) > MOST_CPU_NS;
    array_each (clue, &chart->evidence[kind])
        if (at_lock[clue->stack] && map_get(&movers, clue->thread))
            *map_at(&open_sites, (uintptr_t)chart_site(chart, clue->stack)) = true;
    array_each (clue, &chart->evidence[kind]) {
        const char *site = chart_site(chart, clue->stack);
        if (site && at_lock[clue->stack] && !map_get(&open_sites, (uintptr_t)site) && !find_thread(out, clue->thread))
            *array_push(out) = (struct stuck){site, clue->stack, clue->thread};
    }
}

static void drop_where_waits_end(const struct chart *chart, struct stuck_list *list)
{
    SCOPED(map) struct map open_sites = {0};
    array_each (clue, &chart->evidence[EVIDENCE_CONTENTION])
        *map_at(&open_sites, (uintptr_t)chart_site(chart, clue->stack)) = true;
    array_each (clue, &chart->evidence[EVIDENCE_BLOCKED])
        if (clue->weight < STUCK_MS && chart_threads(chart) == EVIDENCE_MOMENT)
            *map_at(&open_sites, (uintptr_t)chart_site(chart, clue->stack)) = true;
    size_t kept = 0;
    array_each (stuck, list)
        if (!map_get(&open_sites, (uintptr_t)stuck->site))
            list->items[kept++] = *stuck;
    list->count = kept;
}

// Returns whether their owners close a circle.
static bool list_stuck(struct chart *chart, struct stuck_list *out)
{
    list_unfinished(chart, out);
    if (has_cycle(out))
        return true;
    enum evidence kind = chart_threads(chart);
    if (1000 * chart->evidence[kind == EVIDENCE_WALL ? kind : EVIDENCE_CONTENTION].seconds >= STUCK_MS)
        list_standing(chart, kind, chart_mark(chart, REACH_CALLEE, FRAMES_OF_LOCKS), out);
    drop_where_waits_end(chart, out);
    // One thread that stands in native code may be listening for something.
    if (out->count == 1 && !out->items->owner &&
        chart_mark(chart, REACH_CALLEE, NAMES(FRAME_OF_HIDDEN_WAIT))[out->items->stack])
        out->count = 0;
    return false;
}

static struct finding *report(struct exam *exam, enum severity severity, const char *title, const char *culprit)
{
    struct finding *finding = exam_find(exam, severity, 1, "%s", title);
    finding->culprit = culprit;
    finding->explains = SYMPTOMS;
    finding_advise(finding, ADVICE);
    finding->command = exam->chart->dump_path
                           ? command_for_files(exam->chart, "report", exam->chart->dump_path, NULL, "locks")
                       : exam->chart->is_aot ? command_for_process(exam->chart, "stack report", "--group")
                                             : command_for_process(exam->chart, "report", "locks");
    return finding;
}

static void report_stuck(struct exam *exam, struct chart *chart, const struct stuck_list *list, bool is_proven)
{
    enum { MOST_TOLD = 3 };
    SCOPED(buffer) struct buffer sites = {0};
    count_sites(list, &sites);
    const char *title = is_proven                              ? "Threads are deadlocked"
                        : chart->has_locks || list->count == 1 ? "A lock is never released"
                                                               : "Threads seem to be deadlocked";
    struct finding *finding = report(exam, list->count > 1 ? SEVERITY_CRITICAL : SEVERITY_WARNING, title,
                                     chart_intern(chart, buffer_text(&sites)));
    finding_say(finding, "%s stood at a lock to the end, and nobody got through.",
                say_threads((double)list->count).text);
    for (const struct stuck *stuck = list->items; stuck < list->items + MIN_OF(list->count, MOST_TOLD); stuck++)
        finding_say(finding, "In %s, %s waits%s%s.", stuck->site, chart_thread_name(chart, stuck->thread),
                    stuck->owner ? " for " : "", stuck->owner ? chart_thread_name(chart, stuck->owner) : "");
    const struct wanted_lock *wanted = &chart->wanted_lock;
    if (wanted->name)
        finding_say(finding, "They want %s, which %s holds%s%s.", wanted->name, wanted->owner,
                    wanted->owner_site ? " in " : "", wanted->owner_site ? wanted->owner_site : "");
    if (!chart->has_locks && !chart->is_aot)
        finding_advise(finding, "Before that, --deep names the locks and their owners.");
}

static void check(struct exam *exam, struct chart *chart)
{
    array_each (knot, &chart->knots)
        finding_say(report(exam, SEVERITY_CRITICAL, "Threads are deadlocked", knot->culprit), "%s", knot->story);
    if (chart->knots.count)
        return;
    AUTO_ARRAY struct stuck_list list = {0};
    bool is_proven = list_stuck(chart, &list);
    if (list.count)
        report_stuck(exam, chart, &list, is_proven);
    else if (chart->has_locks || chart_has(chart, chart_threads(chart)))
        exam_pass(exam, "no thread is stuck at a lock");
    else
        exam_skip(exam, "there are no stacks of waiting threads");
}

static unsigned ask(struct chart *chart)
{
    AUTO_ARRAY struct stuck_list list = {0};
    list_standing(chart, EVIDENCE_MOMENT, chart_mark(chart, REACH_CALLEE, FRAMES_OF_LOCKS), &list);
    drop_where_waits_end(chart, &list);
    return list.count ? FOLLOW_THREADS : 0;
}

const struct rule deadlock_rule = {"deadlock", "threads wait for locks that will never be released", check, ask};
