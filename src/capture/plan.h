// Turns what the user asks for into the EventPipe sessions that deliver exactly that.
//
// A session has one level for all the keywords of a provider. So the runtime's keywords are spread over one session for
// each level, and asking for one of them in detail brings no detail of the others.
#pragma once
#include "capture/providers.h"

enum sampler_choice { SAMPLER_AUTO, SAMPLER_KERNEL, SAMPLER_RUNTIME };
extern const char *const sampler_names[]; // ends in NULL

// Both are prime, so as not to keep step with periodic work.
enum { USUAL_FREQUENCY_HZ = 499, CONTINUOUS_FREQUENCY_HZ = 99 };

// Each text may be NULL. With none of the first three, the default profile is meant.
struct plan_request {
    const char *profiles;  // separated by commas
    const char *providers; // as providers_parse takes them
    const char *runtime_keywords, *runtime_level;
    const struct provider_list *needs; // of triggers, beside all that; or NULL. Their text is borrowed
    bool without_names;                // no rundown, and no events that only serve to name frames

    // For CPU samples.
    enum sampler_choice sampler;
    int64_t frequency_hz; // the user's choice, or 0
    bool is_continuous;   // the recording is to be left on, so it samples less often
    int64_t burst_gap_ns; // the least mean time between the fallback's bursts, as burst_budget_spend gives it; or 0

    const struct provider_list *listed; // counts as `providers`, which need not be spelled; or NULL. Text is borrowed
    size_t implied_count;               // so many at its end were not named by the user, and may well be silent
};

enum session_role {
    SESSION_EVENTS,     // what was asked for
    SESSION_EXCEPTIONS, // the default profile's, which can be closed alone in a storm
    SESSION_NAMES,      // methods as they appear, and the rundown at the end
    SESSION_LISTING,    // the rundown at the start. It is not part of a plan
};

struct planned_session {
    enum session_role role;
    struct provider_list providers;
    bool without_stacks;
};

enum { PLAN_MAX_SESSIONS = 8 };

struct plan {
    struct planned_session sessions[PLAN_MAX_SESSIONS]; // in the order in which they start
    size_t session_count;
    const char *profiles;
    struct provider_list by_hand; // as the user named them, but for the runtime's
    const char *view;             // of `report`, that suits the result; or NULL
    const char *cost;             // as a profile states it, or NULL
    bool samples;                 // the runtime's sampler is on throughout
    bool hides_connection_strings;

    bool samples_cpu, has_chosen_frequency;
    enum sampler_choice sampler;
    uint32_t frequency_hz;
    int64_t burst_gap_ns;
    unsigned samples_before; // as in a profile
    struct arena arena;
};

// Call plan_deinit after an error too.
struct error *plan_init(struct plan *plan, const struct plan_request *request);
void plan_deinit(struct plan *plan);

// Before the sessions start, once the version of .NET is known, or known to be NULL.
void plan_suit_runtime(struct plan *plan, const char *version);

// The index of the first session in this role, or -1.
int plan_find_role(const struct plan *plan, enum session_role role);

bool plan_has_names(const struct plan *plan);
bool plan_has_provider(const struct plan *plan, const char *name);

// Whether this session is the one to record events of `type`. Several may deliver them.
bool plan_assigns(const struct plan *plan, size_t session, const struct event_type *type);

// What makes the plan too costly to leave on, as a phrase, or NULL.
const char *plan_burden(const struct plan *plan);

// As OWN_RECORDING_STARTED gives the providers.
void plan_describe(const struct plan *plan, struct buffer *out);
