// debug-build: an assembly was built without optimisation, so the JIT never optimises it either.
#include "analysis/findings/rule.h"
#include "base/text.h"

// An optimised assembly has a few such methods too: static constructors, huge ones, and those that ask for it.
#define UNOPTIMISED_SHARE 0.9
enum { LEAST_METHODS = 2 };

// Of the CPU time. A library that hardly runs is worth only a note; the app itself always counts.
#define NOTABLE_SHARE 0.05

static bool is_for_debugging(const struct module_code *module)
{
    return module->unoptimised >= LEAST_METHODS && module->unoptimised >= UNOPTIMISED_SHARE * module->methods;
}

static double cpu_share(const struct chart *chart, const char *module)
{
    double weight = 0;
    array_each (clue, &chart->evidence[EVIDENCE_CPU]) {
        uint32_t site = chart->sites[clue->stack];
        uint32_t method = site ? stack_table_node(&chart->names.stacks, site).frame : 0;
        if (method && text_equal(method_table_get(&chart->names.methods, method).module, module))
            weight += clue->weight;
    }
    return share_of(weight, chart->evidence[EVIDENCE_CPU].total);
}

static void check(struct exam *exam, struct chart *chart)
{
    const struct module_code *worst = NULL;
    size_t count = 0;
    double share = -1;
    bool has_app = false;
    array_each (module, &chart->modules) {
        if (!is_for_debugging(module))
            continue;
        double its_share = cpu_share(chart, module->name);
        count++;
        has_app |= chart->app && text_same(module->name, chart->app);
        worst = its_share > share ? module : worst;
        share = fmax(share, its_share);
    }
    if (!worst) {
        if (chart->modules.count)
            exam_pass(exam, "your assemblies are built with optimisation");
        else
            exam_skip(exam, "nothing tells how your methods were compiled");
        return;
    }

    const char *forced = chart_setting_if_off(chart, "JITMinOpts") ? NULL : chart_setting(chart, "JITMinOpts");
    struct blame hottest = chart_blame(chart, EVIDENCE_CPU, (struct sieve){0});
    struct finding *finding = exam_find(exam, has_app || share >= NOTABLE_SHARE ? SEVERITY_WARNING : SEVERITY_INFO,
                                        share, forced ? "Optimisation is turned off" : "This is a Debug build");
    finding->culprit = forced ? forced : arena_printf(&chart->arena, "%s.dll", worst->name);
    finding_say(finding, "%u of the %u compiled methods of %s run without optimisation, and always will.",
                worst->unoptimised, worst->methods, worst->name);
    if (share >= NOTABLE_SHARE)
        finding_say(finding, "They take %s of the CPU time; the hottest method is %s.", say_percent(share).text,
                    hottest.method);
    if (count > 1)
        finding_say(finding, "%zu more assemblies are like it.", count - 1);
    if (forced)
        finding_advise(finding, "Remove %s from the environment.", forced);
    else
        finding_advise(finding, "Deploy the output of `dotnet publish -c Release`, and see that the project does not "
                                "set Optimize to false. Such code often runs several times as fast.");
    finding->command = command_for(chart, chart->evidence[EVIDENCE_CPU].path, NULL, "cpu --group-by module");
    finding->explains = SYMPTOM(CPU_HOTSPOT) | SYMPTOM(ASYNC_OVERHEAD);
}

const struct rule debug_build_rule = {"debug-build", "an assembly was built without optimisation", check};
