#include "capture/sampler.h"

static struct sampler *fall_back(const struct sampler_site *site, const struct error *refusal,
                                 const struct messenger *messenger)
{
    struct sampler *sampler = sampler_create_weighted(site);
    AUTO_FREE char *reason = error_describe(refusal);
    sampler->note =
        xasprintf("%s%s%s", reason, refusal->hint ? ". To allow it, " : "", refusal->hint ? refusal->hint : "");
    messenger_say(messenger, MESSAGE_NOTE,
                  "using the runtime's samples, which blur short methods and native code%s. The kernel cannot sample "
                  "here: %s",
                  site->feeds->plan->has_chosen_frequency ? ", and know no --frequency" : "", sampler->note);
    return sampler;
}

struct error *sampler_create(const struct sampler_site *site, const struct messenger *messenger, struct sampler **out)
{
    const struct plan *plan = site->feeds->plan;
    *out = NULL;
    if (!plan->samples_cpu)
        return NULL;
    if (plan->sampler == SAMPLER_KERNEL)
        return error_wrap(sampler_create_kernel(site, true, out), "the kernel cannot sample %s", site->process->name);
    if (plan->sampler == SAMPLER_RUNTIME) {
        *out = sampler_create_weighted(site);
        (*out)->note = xstrdup("--sampler runtime was given");
        return NULL;
    }
    AUTO(error) struct error *refusal = sampler_create_kernel(site, false, out);
    if (refusal)
        *out = fall_back(site, refusal, messenger);
    return NULL;
}

void sampler_destroy(struct sampler *sampler)
{
    if (!sampler)
        return;
    free(sampler->note);
    sampler->destroy(sampler);
}
