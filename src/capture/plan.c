#include "capture/plan.h"

#include <inttypes.h>
#include <strings.h>

#include "base/array.h"
#include "base/text.h"
#include "base/units.h"
#include "capture/profiles.h"
#include "decode/layouts.h"

const char *const sampler_names[] = {
    [SAMPLER_AUTO] = "auto", [SAMPLER_KERNEL] = "kernel", [SAMPLER_RUNTIME] = "runtime", NULL};

// Precompiled code announces itself only under this keyword, and methods have names only at the highest level.
static const struct provider names_provider = {RUNTIME_PROVIDER, KEYWORD_LOADER | KEYWORD_JIT | KEYWORD_PRECOMPILED,
                                               LEVEL_VERBOSE};
static const struct provider exceptions_provider = {RUNTIME_PROVIDER, KEYWORD_EXCEPTION, LEVEL_ERROR};

// A fifth of the usual pace, as the kernel's frequency is.
#define CONTINUOUS_BURST_GAP_NS NS_PER_SECOND

struct wishes {
    struct provider_list others, stackless;
    struct provider runtime[LEVEL_VERBOSE + 1]; // by level; one without a name is not wished for
    bool cheap_exceptions;
};

static void wishes_deinit(struct wishes *wishes)
{
    array_deinit(&wishes->others);
    array_deinit(&wishes->stackless);
}

static struct error *wish(struct wishes *wishes, struct provider provider)
{
    if (text_same(provider.name, SAMPLER_PROVIDER))
        provider.name = SAMPLER_PROVIDER; // the runtime minds the case of its own providers
    if (!text_same(provider.name, RUNTIME_PROVIDER))
        return providers_add(&wishes->others, provider);
    struct provider *same_level = &wishes->runtime[provider_level(&provider)];
    *same_level =
        (struct provider){RUNTIME_PROVIDER, same_level->keywords | provider.keywords, provider_level(&provider),
                          same_level->arguments ? same_level->arguments : provider.arguments};
    return NULL;
}

static struct error *wish_for_profiles(struct plan *plan, struct wishes *wishes, const char *names)
{
    plan->profiles = arena_strdup(&plan->arena, names);
    for (char *rest = arena_strdup(&plan->arena, names), *name; (name = strsep(&rest, ","));) {
        const struct recording_profile *profile;
        TRY(profiles_find(name + strspn(name, " "), &profile));
        for (const struct provider *provider = profile->providers; provider->name; provider++)
            TRY(wish(wishes, *provider));
        for (const struct provider *provider = profile->stackless; provider->name; provider++)
            TRY(providers_add(&wishes->stackless, *provider));
        plan->cost = profile->cost ? profile->cost : plan->cost;
        plan->samples_cpu |= profile->samples_cpu;
        plan->samples_before = MAX_OF(plan->samples_before, profile->samples_before);
        wishes->cheap_exceptions |= profile->with_cheap_exceptions;
        plan->hides_connection_strings |= profile->hides_connection_strings;
        plan->view = strchr(names, ',') ? NULL : profile->view;
    }
    return NULL;
}

static bool is_runtimes_own(const char *name)
{
    return strncasecmp(name, RUNTIME_PROVIDER, strlen(RUNTIME_PROVIDER)) == 0 || text_same(name, SAMPLER_PROVIDER);
}

static struct error *wish_for_providers(struct plan *plan, struct wishes *wishes, const struct plan_request *request)
{
    AUTO_ARRAY struct provider_list list = {0};
    if (request->providers)
        TRY(providers_parse(&list, request->providers, &plan->arena));
    if (request->listed)
        array_each (provider, request->listed)
            TRY(providers_add(&list, *provider));
    array_each (provider, &list) {
        if (!is_runtimes_own(provider->name)) {
            // Guides write 32 ones for "everything", but an event without keywords matches only bits above those.
            provider->keywords = provider->keywords == UINT32_MAX ? UINT64_MAX : provider->keywords;
            if (provider < list.items + list.count - request->implied_count)
                *array_push(&plan->by_hand) = *provider;
        }
        TRY(wish(wishes, *provider));
    }
    return NULL;
}

static struct error *wish_for_keywords(struct wishes *wishes, const struct plan_request *request)
{
    struct provider provider = {RUNTIME_PROVIDER, .level = LEVEL_INFORMATIONAL};
    TRY(providers_parse_keywords(request->runtime_keywords, &provider.keywords));
    if (request->runtime_level)
        TRY(providers_parse_level(request->runtime_level, &provider.level));
    return wish(wishes, provider);
}

// The user's own arguments for a provider come first.
static struct error *wish_for_needs(struct wishes *wishes, const struct provider_list *needs)
{
    array_each (need, needs) {
        const struct provider *given = providers_find(&wishes->others, need->name);
        struct provider provider = *need;
        provider.arguments = given && given->arguments ? NULL : provider.arguments;
        TRY(text_equal(need->name, RUNTIME_PROVIDER) ? wish(wishes, provider)
                                                     : providers_add(&wishes->stackless, provider));
    }
    return NULL;
}

// An EventSource has one set of arguments for all its sessions, so it goes into one: with stacks, if anyone wants them.
static struct error *settle_stackless(struct wishes *wishes)
{
    size_t kept = 0;
    array_each (provider, &wishes->stackless) {
        if (providers_find(&wishes->others, provider->name))
            TRY(providers_add(&wishes->others, *provider));
        else
            wishes->stackless.items[kept++] = *provider;
    }
    wishes->stackless.count = kept;
    return NULL;
}

static struct error *gather_wishes(struct plan *plan, struct wishes *wishes, const struct plan_request *request)
{
    bool by_hand = request->providers || request->listed || request->runtime_keywords;
    if (request->runtime_level && !request->runtime_keywords)
        return error_hint(error_create(ERROR_INPUT, "--clreventlevel is the level of --clrevents, which is missing"),
                          "add it, as in --clrevents gc+contention");
    if (request->profiles || !by_hand)
        TRY(wish_for_profiles(plan, wishes, request->profiles ? request->profiles : DEFAULT_PROFILE));
    TRY(wish_for_providers(plan, wishes, request));
    if (request->runtime_keywords)
        TRY(wish_for_keywords(wishes, request));
    if (by_hand)
        plan->view = NULL;
    if (request->needs)
        TRY(wish_for_needs(wishes, request->needs));
    return settle_stackless(wishes);
}

static struct provider_list *add_session(struct plan *plan, enum session_role role)
{
    plan->sessions[plan->session_count].role = role;
    return &plan->sessions[plan->session_count++].providers;
}

static void add_sessions(struct plan *plan, struct wishes *wishes)
{
    struct provider_list *first = add_session(plan, SESSION_EVENTS);
    *first = wishes->others;
    wishes->others = (struct provider_list){0};

    uint64_t covered = 0;
    for (int level = LEVEL_VERBOSE; level > LEVEL_ALWAYS; level--) {
        struct provider provider = wishes->runtime[level];
        provider.keywords &= ~covered;
        if (provider.name && (provider.keywords || first)) {
            struct provider_list *session = first ? STEAL(first) : add_session(plan, SESSION_EVENTS);
            *array_push(session) = provider;
        }
        covered |= provider.keywords;
        if (level == (int)exceptions_provider.level && (covered & KEYWORD_EXCEPTION))
            wishes->cheap_exceptions = false;
    }
    if (wishes->cheap_exceptions) {
        struct provider_list *session = add_session(plan, SESSION_EXCEPTIONS);
        *array_push(session) = exceptions_provider;
    }
    if (wishes->stackless.count) {
        plan->sessions[plan->session_count++] = (struct planned_session){SESSION_EVENTS, wishes->stackless, true};
        wishes->stackless = (struct provider_list){0};
    }
}

// Finds out now, before anything is launched, whether each session can be asked for.
static struct error *check_commands(const struct plan *plan)
{
    SCOPED(buffer) struct buffer message = {0};
    for (size_t i = 0; i < plan->session_count; i++) {
        const struct provider_list *providers = &plan->sessions[i].providers;
        TRY(ipc_collect_tracing(&message, &(struct ipc_tracing){providers->items, providers->count, .buffer_mb = 1}));
    }
    return NULL;
}

static struct error *choose_sampler(struct plan *plan, const struct plan_request *request)
{
    if ((request->sampler != SAMPLER_AUTO || request->frequency_hz) && !plan->samples_cpu)
        return error_hint(
            error_create(ERROR_INPUT, "--sampler and --frequency are for CPU samples, and none are asked for"),
            "add " DEFAULT_PROFILE " to --profile");
    if (request->sampler == SAMPLER_RUNTIME && request->frequency_hz)
        return error_hint(error_create(ERROR_INPUT, "the runtime's sampler has a frequency of its own"),
                          "leave out --frequency, or use --sampler kernel");
    uint32_t usual_hz = request->is_continuous ? CONTINUOUS_FREQUENCY_HZ : USUAL_FREQUENCY_HZ;
    plan->sampler = request->sampler;
    plan->burst_gap_ns =
        request->burst_gap_ns || !request->is_continuous ? request->burst_gap_ns : CONTINUOUS_BURST_GAP_NS;
    plan->has_chosen_frequency = request->frequency_hz;
    plan->frequency_hz = request->frequency_hz ? (uint32_t)request->frequency_hz : usual_hz;
    return NULL;
}

struct error *plan_init(struct plan *plan, const struct plan_request *request)
{
    *plan = (struct plan){.profiles = ""};
    SCOPED(wishes) struct wishes wishes = {0};
    TRY(gather_wishes(plan, &wishes, request));
    TRY(choose_sampler(plan, request));
    if (!request->without_names) {
        struct provider_list *session = add_session(plan, SESSION_NAMES);
        *array_push(session) = names_provider;
    }
    add_sessions(plan, &wishes);
    plan->samples = plan_has_provider(plan, SAMPLER_PROVIDER);
    return check_commands(plan);
}

void plan_suit_runtime(struct plan *plan, const char *version)
{
    if (plan->samples || !version || strtoul(version, NULL, 10) >= plan->samples_before)
        return;
    struct provider_list *session = &plan->sessions[plan_find_role(plan, SESSION_EVENTS)].providers;
    *array_push(session) = (struct provider){SAMPLER_PROVIDER, .level = LEVEL_INFORMATIONAL};
    plan->samples = true;
}

void plan_deinit(struct plan *plan)
{
    for (size_t i = 0; i < plan->session_count; i++)
        array_deinit(&plan->sessions[i].providers);
    array_deinit(&plan->by_hand);
    arena_deinit(&plan->arena);
}

int plan_find_role(const struct plan *plan, enum session_role role)
{
    for (size_t i = 0; i < plan->session_count; i++)
        if (plan->sessions[i].role == role)
            return (int)i;
    return -1;
}

bool plan_has_names(const struct plan *plan)
{
    return plan->sessions[0].role == SESSION_NAMES;
}

bool plan_has_provider(const struct plan *plan, const char *name)
{
    for (size_t i = plan_has_names(plan); i < plan->session_count; i++)
        if (providers_find(&plan->sessions[i].providers, name))
            return true;
    return false;
}

static bool gives_names(const struct event_type *type)
{
    enum { APP_DOMAIN_UNLOAD = FROM_RUNTIME + 157 };
    return type->known == EVENT_METHOD_LOAD || type->known == EVENT_METHOD_UNLOAD ||
           (type->known >= EVENT_DOMAIN_MODULE_LOAD && type->known <= APP_DOMAIN_UNLOAD);
}

static bool records(const struct planned_session *session, const struct event_type *type)
{
    if (session->role == SESSION_NAMES && !gives_names(type))
        return false;
    array_each (provider, &session->providers)
        if (provider_enables(provider, type))
            return true;
    return false;
}

// Only the runtime's provider is in several sessions, and the first that records a type has it.
bool plan_assigns(const struct plan *plan, size_t session, const struct event_type *type)
{
    if (event_type_provider(type) != FROM_RUNTIME)
        return true;
    for (size_t i = 0; i < plan->session_count; i++)
        if (records(&plan->sessions[i], type))
            return i == session;
    return plan->sessions[session].role == SESSION_EVENTS;
}

const char *plan_burden(const struct plan *plan)
{
    enum { EVERY_OBJECT = 0x200000 | 0x2000000, HEAP_WALKS = 0x100000 | 0x400000 };
    if (plan->samples)
        return "the runtime's sampler stops every thread up to a thousand times a second";
    for (size_t i = plan_has_names(plan); i < plan->session_count; i++) {
        array_each (provider, &plan->sessions[i].providers) {
            uint64_t keywords = text_equal(provider->name, RUNTIME_PROVIDER) ? provider->keywords : 0;
            if (keywords & HEAP_WALKS)
                return "each collection walks the heap to describe it";
            if ((keywords & EVERY_OBJECT) || ((keywords & KEYWORD_GC) && provider->level == LEVEL_VERBOSE))
                return "allocations are recorded with their stacks";
        }
    }
    return NULL;
}

void plan_describe(const struct plan *plan, struct buffer *out)
{
    for (size_t i = 0; i < plan->session_count; i++)
        array_each (provider, &plan->sessions[i].providers)
            buffer_printf(out, "%s%s:0x%" PRIX64 ":%d", out->size ? "," : "", provider->name, provider->keywords,
                          provider_level(provider));
}
