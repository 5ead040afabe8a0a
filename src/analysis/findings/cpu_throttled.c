// cpu-throttled: the container uses up its CPU quota, and the kernel stops it until the next period.
#include "analysis/findings/rule.h"

// Of the quota's periods, which last 100 ms as a rule. Each such period adds tens of milliseconds to whatever is under
// way, so one in ten shows in the 90th percentile, and one in two in the median.
#define NOTABLE_SHARE 0.02
#define COSTLY_SHARE 0.1
#define CRITICAL_SHARE 0.5
enum { LEAST_PERIODS = 3 };

static void check(struct exam *exam, struct chart *chart)
{
    double share = share_of(chart->throttled_periods, chart->quota_periods);
    if (!chart->has_accounts) {
        exam_skip(exam, "only clrlens's own traces have the container's accounts");
        return;
    }
    if (chart->throttled_periods < LEAST_PERIODS || share < NOTABLE_SHARE) {
        exam_pass(exam, chart->cpu_quota > 0 ? "it stays within its CPU limit" : "it has no CPU limit");
        return;
    }
    struct blame hottest = chart_blame(chart, EVIDENCE_CPU, (struct sieve){0});
    struct finding *finding = exam_find(exam, severity_for(share, COSTLY_SHARE, CRITICAL_SHARE), 0.5 + share / 2,
                                        "The container is held back by its CPU limit");
    finding->culprit = arena_printf(&chart->arena, "the CPU limit of %g cores (cpu.max)", chart->cpu_quota);
    finding_say(finding, "The kernel throttled it in %s of its periods, for %s in all. The process used %s cores.",
                say_percent(share).text, say_ms(1000 * chart->throttled_s).text, say_number(chart_cores(chart)).text);
    if (hottest.method)
        finding_say(finding, "Of your methods, %s uses most: %s.", hottest.method,
                    say_percent(share_of(hottest.weight, hottest.chosen)).text);
    finding_advise(finding, "Raise the limit, or keep only a CPU request. Work in parallel spends a period's quota "
                            "early, so fewer threads at a time help too.");
    if (chart->is_server_gc)
        finding_advise(finding,
                       "The server GC is such work: try System.GC.Server=false, or a lower System.GC.HeapCount.");
    finding->command = command_for_process(chart, "top", "");
    finding->explains =
        SYMPTOM(LONG_GC_PAUSES) | SYMPTOM(WAITING) | SYMPTOM(LOCK_CONTENTION) | SYMPTOM(THREADPOOL_STARVATION);
}

const struct rule cpu_throttled_rule = {"cpu-throttled", "the container is held back by its CPU limit", check};
