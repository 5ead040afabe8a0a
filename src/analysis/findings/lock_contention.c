// lock-contention: threads spend their time waiting for each other's lock.
#include "analysis/findings/rule.h"
#include "analysis/tally.h"

// Threads that are blocked, on average. Short waits are what locks are for, however many; half a thread is a queue.
#define NOTABLE_THREADS 0.1
#define COSTLY_THREADS 0.5
#define CRITICAL_THREADS 4.0
// Where only the counter tells: waits for each second that outlast the runtime's spinning.
#define COSTLY_RATE 100.0
enum { LEAST_WAITS = 3 };

// A semaphore is also how threads wait for work, so it counts as a lock only where some thread is seen inside it.
static struct blame blame_sampled(struct chart *chart, enum evidence kind)
{
    struct sieve at_locks = {chart_mark(chart, REACH_CALLEE, FRAMES_OF_LOCKS)};
    if (chart_has(chart, EVIDENCE_CONTENTION)) // which measures these
        at_locks.without = chart_mark(
            chart, REACH_CALLEE, NAMES("System.Threading.Monitor.", "System.Threading.Lock.", FRAME_OF_HIDDEN_WAIT));
    struct blame locks = chart_blame(chart, kind, at_locks);
    const bool *waits = chart_mark(chart, REACH_CALLEE, NAMES("System.Threading.SemaphoreSlim.Wait"));
    struct blame gates = chart_blame(chart, kind, (struct sieve){waits});
    if (gates.weight <= locks.weight || !gates.method)
        return locks;
    struct sieve inside = {chart_mark(chart, REACH_ANYWHERE, NAMES(gates.method)), .without = waits};
    return chart_in_threads(chart, kind, chart_blame(chart, kind, inside).chosen) >= COSTLY_THREADS ? gates : locks;
}

// The thread that held it through most of the waiting, or 0 if they take turns.
static uint64_t find_owner(const struct chart *chart, const struct blame *waiters)
{
    SCOPED(tally) struct tally owners = {0};
    array_each (clue, &chart->evidence[EVIDENCE_CONTENTION])
        if (clue->kind && chart_site(chart, clue->stack) == waiters->method)
            tally_add(&owners, clue->kind, clue->weight, clue->count);
    tally_sort(&owners);
    return owners.entries.count && owners.entries.items[0].weight > waiters->weight * 0.6 ? owners.entries.items[0].key
                                                                                          : 0;
}

static void say_holder(struct finding *finding, struct chart *chart, const struct blame *waiters)
{
    const struct wanted_lock *wanted = &chart->wanted_lock;
    uint64_t owner = find_owner(chart, waiters);
    enum evidence kind = chart_threads(chart);
    struct sieve holding = {.without = chart_mark(chart, REACH_CALLEE, FRAMES_OF_LOCKS), .thread = owner};
    if (!owner && waiters->method)
        holding.with = chart_mark(chart, REACH_ANYWHERE, NAMES(waiters->method));
    struct blame holder = owner || waiters->method ? chart_blame(chart, kind, holding) : (struct blame){0};
    // The lock of that moment may be another one.
    if (wanted->name && wanted->waiter_site == waiters->method)
        finding_say(finding, "At one moment %s wanted %s, which %s held%s%s.",
                    say_threads((double)wanted->waiters).text, wanted->name, wanted->owner,
                    wanted->owner_site ? " in " : "", wanted->owner_site ? wanted->owner_site : "");
    else if (holder.method)
        finding_say(finding, "Meanwhile %s is mostly in %s%s%s.",
                    owner ? chart_thread_name(chart, owner) : "the holder", holder.method,
                    holder.callee ? ", under " : "", holder.callee ? holder.callee : "");
    else if (owner)
        finding_say(finding, "It is mostly held by %s.", chart_thread_name(chart, owner));
    if (!wanted->name && !chart->has_locks)
        finding_advise(finding, "--deep names the lock and its owner.");
}

static void check_counter(struct exam *exam, struct chart *chart)
{
    double rate = chart_mean(chart, FIGURE_CONTENTION);
    if (isnan(rate)) {
        exam_skip(exam, "waits for locks were not recorded");
    } else if (rate < COSTLY_RATE) {
        exam_pass(exam, "%s waits for a lock each second", say_number(rate).text);
    } else {
        struct finding *finding = exam_find(exam, SEVERITY_WARNING, 0.2, "Threads often wait for locks");
        finding_say(finding, "They do so %s times a second. The counter does not tell where, or for how long.",
                    say_number(rate).text);
        finding_advise(finding, "Record the waits, to see whether they are long.");
        finding->command = command_for_evidence(chart, EVIDENCE_CONTENTION, NULL);
    }
}

static void check(struct exam *exam, struct chart *chart)
{
    // One moment counts only where there is nothing else, as in a dump.
    enum evidence kind = EVIDENCE_CONTENTION, sampled = chart_threads(chart);
    struct blame blame = chart_blame(chart, kind, (struct sieve){0}), seen = blame_sampled(chart, sampled);
    double threads = blame.chosen_count >= LEAST_WAITS ? chart_in_threads(chart, kind, blame.chosen) : 0;
    double seen_threads = chart_in_threads(chart, sampled, seen.weight);
    if (!chart_has(chart, kind) && !chart_has(chart, sampled)) {
        check_counter(exam, chart);
        return;
    }
    if (sampled == EVIDENCE_WALL ? seen_threads > 2 * threads
                                 : !chart_has(chart, kind) && seen_threads >= LEAST_WAITS) {
        kind = sampled;
        blame = seen;
        threads = seen_threads;
    }
    if (!(threads >= NOTABLE_THREADS)) {
        if (chart_has(chart, EVIDENCE_CONTENTION))
            exam_pass(exam, "threads wait for locks for %s in each second", say_ms(1000 * threads).text);
        else
            exam_pass(exam, "the stacks show no queue at a lock");
        return;
    }

    // On a crowded machine, a holder that has lost its core keeps the others waiting, whatever the lock is like.
    double excuse = chart_is_busy(chart) ? fmin(chart_stretch(chart), 2) : 1;
    struct finding *finding = exam_find(exam, severity_for(threads / excuse, COSTLY_THREADS, CRITICAL_THREADS),
                                        threads / (threads + 1), "Threads queue for a lock");
    finding_blame(finding, &blame);
    finding_say(finding, "It blocks %s%s.", say_threads(threads).text, kind == EVIDENCE_MOMENT ? "" : " on average");
    if (kind == EVIDENCE_CONTENTION && blame.count)
        finding_say(finding, "%s waits here took %s each.", say_number((double)blame.count).text,
                    say_ms(blame.weight / (double)blame.count).text);
    finding_advise(finding, "Do the slow part outside the lock, or split it: a lock for each key, or a "
                            "ConcurrentDictionary.");
    say_holder(finding, chart, &blame);
    finding->command = command_for_evidence(chart, kind, blame.method);
    finding->explains = SYMPTOM(WAITING);
    finding->explains_there = SYMPTOM(THREADPOOL_STARVATION) | SYMPTOM(CPU_HOTSPOT);
}

static unsigned ask(struct chart *chart)
{
    bool waits = chart_rate(chart, EVIDENCE_CONTENTION) / 1000 >= COSTLY_THREADS;
    struct sieve at_locks = {chart_mark(chart, REACH_CALLEE,
                                        NAMES("System.Threading.SemaphoreSlim.Wait",
                                              "System.Threading.ReaderWriterLock", "System.Threading.SpinLock."))};
    return waits || chart_blame(chart, EVIDENCE_MOMENT, at_locks).chosen_count > 1 ? FOLLOW_THREADS : 0;
}

const struct rule lock_contention_rule = {"lock-contention", "threads queue for a lock", check, ask};
