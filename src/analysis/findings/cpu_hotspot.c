// cpu-hotspot: one method of the user's takes most of the CPU time, by itself or through one part of the framework.
#include "analysis/findings/rule.h"

// Busy code has a top method too, but it leaves room for others. With this share, nothing else is worth tuning first.
#define DOMINANT_SHARE 0.6
// A smaller share counts if it is the method's own code, and nothing else of the user's comes near.
#define NOTABLE_SHARE 0.4
#define LEAD 4.0
// Below this, even a method that takes it all costs next to nothing.
#define LEAST_CORES 0.03
// With fewer, the error of a share is above 10 points.
enum { LEAST_SAMPLES = 25 };

static void advise(struct finding *finding, const struct blame *blame, bool is_own)
{
    if (is_own)
        finding_advise(finding, "Look for a loop that does more than it has to: cache its result, index the data so "
                                "that less of it is scanned, or call it less often.");
    else if (name_is_among(blame->callee, NAMES("System.Linq.", "System.Collections.", "System.Array.")))
        finding_advise(finding, "It searches or sorts a collection again and again. Build a Dictionary or a HashSet "
                                "once, or keep the data sorted.");
    else
        finding_advise(finding, "Call %s less often or on less data, or keep its result.", blame->callee);
}

static void check(struct exam *exam, struct chart *chart)
{
    const struct clues *cpu = &chart->evidence[EVIDENCE_CPU];
    double cores = chart_cores(chart);
    if (cores < LEAST_CORES && !chart_is_busy(chart)) {
        exam_pass(exam, "the CPU is idle, at %s of a core", say_percent(cores).text);
        return;
    }
    if (cpu->samples < LEAST_SAMPLES && !(cpu->total > 1000 && chart->cpu_source == CPU_FROM_THREAD_SAMPLES)) {
        exam_skip(exam, cpu->samples ? "there are too few CPU samples" : "there are no CPU samples");
        return;
    }
    struct blame blame = chart_blame(chart, EVIDENCE_CPU,
                                     (struct sieve){.without = chart_mark(chart, REACH_ANYWHERE, FRAMES_OF_RUNTIME)});
    bool is_own = blame.self_weight >= blame.library_weight;
    double share = share_of(blame.weight, blame.chosen);
    double focused = share_of(blame.self_weight + blame.library_weight, blame.chosen);
    if (focused < NOTABLE_SHARE || blame.weight < NOTABLE_SHARE / 2 * cpu->total) {
        exam_pass(exam, "CPU time is spread out: no method of yours has more than %s",
                  say_percent(share_of(blame.weight, cpu->total)).text);
        return;
    }

    bool dominates = focused >= DOMINANT_SHARE || (share_of(blame.self_weight, blame.chosen) >= NOTABLE_SHARE &&
                                                   blame.weight >= LEAD * blame.runner_up_weight);
    // Any other finding says more than that the CPU is in use, so this one gives way among its equals.
    struct finding *finding =
        exam_find(exam, dominates && chart_is_busy(chart) ? SEVERITY_WARNING : SEVERITY_INFO, share / 10,
                  "One method takes %s of the CPU time", say_percent(share_of(blame.weight, cpu->total)).text);
    finding_blame(finding, &blame);
    if (isnan(cores))
        finding_say(finding, "It is in %s of %s samples.", say_number((double)blame.count).text,
                    say_number((double)cpu->samples).text);
    else
        finding_say(finding, "It ran for %s of the process's %s of CPU time.", say_ms(blame.weight).text,
                    say_ms(cpu->total).text);
    if (is_own)
        finding_say(finding, "%s of that is its own code.", say_percent(blame.self_weight / blame.weight).text);
    else
        finding_say(finding, "Most of that is under %s.", blame.callee);
    if (chart->cpu_source != CPU_FROM_KERNEL)
        finding_say(finding, "These samples fall on safe points, so it may be a short method that this one calls.");
    advise(finding, &blame, is_own);
    finding->command = command_for_evidence(chart, EVIDENCE_CPU, blame.method);
}

// The runtime's samples come in rare bursts, and a thread that rests between its work escapes most of them.
static unsigned ask(struct chart *chart)
{
    bool has_few =
        chart->evidence[EVIDENCE_CPU].samples < (serves_many_requests(chart) ? 1 : 4) * (uint64_t)LEAST_SAMPLES;
    return chart->cpu_source != CPU_FROM_KERNEL && has_few && chart_cores(chart) >= LEAST_CORES ? FOLLOW_THREADS : 0;
}

const struct rule cpu_hotspot_rule = {"cpu-hotspot", "one method takes most of the CPU time", check, ask};
