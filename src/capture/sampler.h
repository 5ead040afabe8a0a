// The source of a recording's CPU samples. Each kind embeds this struct first. docs/sampling.md explains them.
#pragma once
#include "capture/feed.h"

// What a sampler works with. All is borrowed for its life.
struct sampler_site {
    struct feed_site *feeds;
    const struct process *process;
    void *context;
    void (*notice)(void *context, const char *code, const char *message); // for the user, and for every reader
};

struct sampler {
    // Once the sessions run.
    void (*start)(struct sampler *sampler);
    // Every RECORDER_TICK_NS once the recorder has begun. `has_names`: the methods from before the start are listed.
    void (*tick)(struct sampler *sampler, bool has_names);
    // Writes the rest. At any time, once. Nothing is sampled after it.
    void (*stop)(struct sampler *sampler);
    void (*destroy)(struct sampler *sampler);

    // Optional, as in feed_listener.
    bool (*cares)(const struct event_type *type);
    void (*observe)(struct sampler *sampler, const struct event *event);

    // As in OWN_RECORDING_STARTED.
    const char *source;
    uint32_t frequency_hz;
    char *note;

    bool has_session; // of its own, which is still open
};

// Chooses as the plan says. Gives NULL if that has no CPU samples.
struct error *sampler_create(const struct sampler_site *site, const struct messenger *messenger, struct sampler **out);
void sampler_destroy(struct sampler *sampler);

static inline bool sampler_cares(const struct sampler *sampler, const struct event_type *type)
{
    return sampler && sampler->cares && sampler->cares(type);
}

// The kinds. Unless `may_omit_threads`, it is an error if the kernel cannot sample them all.
struct error *sampler_create_kernel(const struct sampler_site *site, bool may_omit_threads, struct sampler **out);
struct sampler *sampler_create_weighted(const struct sampler_site *site);
