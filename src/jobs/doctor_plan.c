#include "jobs/doctor_plan.h"

#include "analysis/findings/finding.h"
#include "base/units.h"
#include "capture/profiles.h"
#include "decode/layouts.h"
#include "model/known_counters.h"

// The names' session has the JIT's events on anyway.
#define CHEAP_PROFILES DEFAULT_PROFILE ",jit"

// Allocations come by the thousand, and a slow request or query has to begin and end within its recording.
#define ALLOCATIONS_NS (2 * NS_PER_SECOND)
#define THREADS_NS (2 * NS_PER_SECOND)
#define SHORTEST_WAITS_NS (4 * NS_PER_SECOND)
#define WAITS_NS (10 * NS_PER_SECOND)
#define BRIEF_NS NS_PER_SECOND

// The counters are needs, since it is no surprise if an app has no ASP.NET Core.
static struct doctor_take take_for(const char *file, const char *activity, const char *profiles, int64_t duration_ns)
{
    return (struct doctor_take){file,
                                activity,
                                profiles,
                                {{RUNTIME_COUNTERS, 0, LEVEL_CRITICAL, "EventCounterIntervalSec=1"},
                                 {HOSTING_COUNTERS, 0, LEVEL_CRITICAL, "EventCounterIntervalSec=1"}},
                                2,
                                duration_ns};
}

struct doctor_take doctor_plan_watch(int64_t visit_ns)
{
    return take_for("watch.nettrace", "watching", CHEAP_PROFILES, visit_ns);
}

// By then the counters have told a rate, which takes their second reading.
int64_t doctor_plan_look_ns(int64_t visit_ns)
{
    return MAX_OF(MAX_OF(visit_ns / 2, visit_ns - ALLOCATIONS_NS - WAITS_NS),
                  MIN_OF(visit_ns * 3 / 4, 3 * NS_PER_SECOND));
}

// The rules need some hundred samples, and each one costs the app. A visit gets 2,000 or more of a busy core.
uint32_t doctor_plan_frequency_hz(int64_t visit_ns)
{
    enum { SPARING_FREQUENCY_HZ = 199 };
    return visit_ns > 10 * NS_PER_SECOND ? SPARING_FREQUENCY_HZ : USUAL_FREQUENCY_HZ;
}

// .NET 10 samples at random, which a repeating pattern of allocations cannot skew.
static struct doctor_take plan_allocations(int64_t visit_ns, const char *runtime)
{
    struct doctor_take take = take_for("allocations.nettrace", "sampling allocations", CHEAP_PROFILES,
                                       MIN_OF(MAX_OF(visit_ns / 7, BRIEF_NS), ALLOCATIONS_NS));
    take.needs[take.need_count++] =
        runtime && strtoul(runtime, NULL, 10) >= 10
            ? (struct provider){RUNTIME_PROVIDER, KEYWORD_ALLOCATION_SAMPLING, LEVEL_INFORMATIONAL}
            : (struct provider){RUNTIME_PROVIDER, KEYWORD_GC, LEVEL_VERBOSE};
    return take;
}

static struct doctor_take plan_waits(unsigned wanted, int64_t visit_ns)
{
    bool has_threads = wanted & FOLLOW_THREADS, has_requests = wanted & FOLLOW_REQUESTS;
    int64_t duration_ns = MIN_OF(MAX_OF(visit_ns / 3, SHORTEST_WAITS_NS), WAITS_NS);
    struct doctor_take take = take_for("waits.nettrace", has_requests ? "following requests" : "sampling every thread",
                                       !has_requests ? CHEAP_PROFILES ",wall"
                                       : has_threads ? CHEAP_PROFILES ",requests,database,wall"
                                                     : CHEAP_PROFILES ",requests,database",
                                       wanted & FOLLOW_BRIEFLY ? BRIEF_NS
                                       : has_requests          ? duration_ns
                                                               : THREADS_NS);
    if (wanted & FOLLOW_AWAITS)
        take.needs[take.need_count++] = (struct provider){TASKS_PROVIDER, KEYWORD_TASKS, LEVEL_VERBOSE};
    return take;
}

size_t doctor_plan_follow_ups(unsigned wanted, int64_t visit_ns, const char *runtime,
                              struct doctor_take out[DOCTOR_MOST_FOLLOW_UPS])
{
    size_t count = 0;
    if (wanted & FOLLOW_ALLOCATIONS)
        out[count++] = plan_allocations(visit_ns, runtime);
    if (wanted & (FOLLOW_THREADS | FOLLOW_REQUESTS))
        out[count++] = plan_waits(wanted, visit_ns);
    return count;
}
