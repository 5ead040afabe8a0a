// Lists of providers, and the text in which users give them.
#pragma once
#include "base/arena.h"
#include "model/event.h"
#include "target/ipc.h"

struct provider_list {
    struct provider *items;
    size_t count, capacity;
};

// In any letter case. NULL if it is not there.
struct provider *providers_find(const struct provider_list *list, const char *name);

// Merges with an entry of the same name: all keywords, and the higher level. Text is borrowed.
struct error *providers_add(struct provider_list *list, struct provider provider);

// Adds `Name[:KEYWORDS[:LEVEL[:key=value;key=value]]]`, separated by commas. Text lives in `arena`.
struct error *providers_parse(struct provider_list *list, const char *text, struct arena *arena);

// Takes names of the runtime's keywords, joined by `+`.
struct error *providers_parse_keywords(const char *text, uint64_t *out);

// Takes a number or a name.
struct error *providers_parse_level(const char *text, enum level *out);

// With LEVEL_ALWAYS as the highest.
static inline enum level provider_level(const struct provider *provider)
{
    return provider->level == LEVEL_ALWAYS ? LEVEL_VERBOSE : provider->level;
}

// Whether a session with this provider gets events of `type`, by the runtime's rule.
bool provider_enables(const struct provider *provider, const struct event_type *type);
