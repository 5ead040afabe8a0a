// jit-warmup: the app waits for the JIT, at its start or because it keeps making code.
//
// Recompiling hot methods in the background is how the runtime is meant to work, and does not count.
#include "analysis/findings/rule.h"
#include "decode/compilations.h"

// Of the process's CPU time: from here on, compiling is among its main occupations.
#define COSTLY_SHARE 0.25
// Of the time. Less is a lazy path here and there.
#define NOTABLE_TIME 0.02
#define COSTLY_TIME 0.05
// Where only counters or CPU samples tell, the background's work is included, so it takes more.
#define COSTLY_TIME_IN_ALL 0.3
enum { LEAST_METHODS = 30 };

static bool is_dynamic(const struct chart *chart, const struct clue *clue)
{
    (void)chart;
    return clue->kind == COMPILED_DYNAMIC;
}

// Our own counters have code compiled too.
static struct blame blame_waits(struct chart *chart)
{
    return chart_blame(chart, EVIDENCE_JIT,
                       (struct sieve){.without = chart_mark(chart, REACH_ANYWHERE,
                                                            NAMES("System.Diagnostics.Tracing.", MARKER_NO_STACK))});
}

static void explain(struct finding *finding, struct chart *chart)
{
    struct blame all = blame_waits(chart);
    struct blame made = chart_blame(chart, EVIDENCE_JIT, (struct sieve){.keeps = is_dynamic});
    const char *setting = chart_setting_if_off(chart, "ReadyToRun");
    setting = setting ? setting : chart_setting_if_off(chart, "TieredCompilation");
    setting = setting ? setting : chart_setting_if_off(chart, "QuickJit");
    if (made.chosen > all.chosen / 2) {
        finding_blame(finding, &made);
        finding_say(finding, "%s of them were made at run time, as from expression trees or regexes.",
                    say_number((double)made.chosen_count).text);
        finding_advise(finding, "This will not end by itself. Compile each one once, and keep the delegate.");
    } else if (setting) {
        finding->culprit = setting;
        if (all.method)
            finding_say(finding, "Most were needed by %s.", all.method);
        finding_advise(finding, "Remove %s, which makes the runtime compile more, or harder, before it can run.",
                       setting);
    } else {
        finding_blame(finding, &all);
        finding_advise(finding, "Publish with PublishReadyToRun, and warm it up before it takes traffic. If this does "
                                "not end, look for assemblies or generic types that are made again and again.");
    }
    if (chart->age_s >= 0)
        finding_say(finding, "The process had run for %s before.", say_ms(1000 * chart->age_s).text);
    finding->command = command_for_evidence(chart, EVIDENCE_JIT, NULL);
    finding->explains = SYMPTOM(CPU_HOTSPOT) | SYMPTOM(WAITING) | SYMPTOM(NATIVE_MEMORY_GROWTH);
    finding->explains_there = SYMPTOM(ALLOCATION_PRESSURE) | SYMPTOM(COSTLY_PATTERN);
}

static void check_roughly(struct exam *exam, struct chart *chart)
{
    struct sieve compiling = {chart_mark(chart, REACH_ANYWHERE, NAMES("[JIT]", "[libclrjit.so]"))};
    struct blame sampled = chart_blame(chart, EVIDENCE_CPU, compiling);
    double time = chart_mean(chart, FIGURE_JIT);
    if (chart->cpu_source == CPU_FROM_KERNEL)
        time = fmax(time, chart_in_threads(chart, EVIDENCE_CPU, sampled.chosen));
    if (isnan(time)) {
        exam_skip(exam, "compilations were not recorded");
    } else if (time < COSTLY_TIME_IN_ALL) {
        exam_pass(exam, "the JIT works for %s of the time", say_percent(time).text);
    } else {
        struct finding *finding = exam_find(exam, SEVERITY_WARNING, time, "The JIT is hard at work");
        finding_say(finding, "It compiles for %s of the time, in the background too.", say_percent(time).text);
        explain(finding, chart);
        if (!finding->culprit)
            finding_blame(finding, &sampled);
    }
}

static void check(struct exam *exam, struct chart *chart)
{
    if (!chart_has(chart, EVIDENCE_JIT)) {
        check_roughly(exam, chart);
        return;
    }
    struct blame waits = blame_waits(chart);
    double time = chart_in_threads(chart, EVIDENCE_JIT, waits.chosen), cpu_time = time / chart_stretch(chart);
    if (cpu_time < NOTABLE_TIME || waits.chosen_count < LEAST_METHODS) {
        exam_pass(exam, "the app waits for the JIT for %s of the time", say_percent(time).text);
        return;
    }
    bool is_costly = time >= COSTLY_TIME && !(cpu_time < COSTLY_SHARE * chart_cores(chart));
    struct finding *finding =
        exam_find(exam, is_costly ? SEVERITY_WARNING : SEVERITY_INFO, time, "The app keeps waiting for the JIT");
    finding_say(finding, "It waited %s for %s methods to be compiled, within %s.", say_ms(waits.chosen).text,
                say_number((double)waits.chosen_count).text, say_ms(1000 * chart->evidence[EVIDENCE_JIT].seconds).text);
    explain(finding, chart);
}

const struct rule jit_warmup_rule = {"jit-warmup", "the app waits for code to be compiled", check};
