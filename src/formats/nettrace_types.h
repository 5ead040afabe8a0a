// Parses the definition of an event type: its names, and the description of its fields.
#pragma once
#include "base/arena.h"
#include "model/event.h"

// `definition` starts at the provider's name. The result and all that it points to live in `arena`. NULL if the names
// are cut short. A description that makes no sense costs only the fields.
struct event_type *nettrace_type_parse(struct arena *arena, struct cursor definition);

// The same for version 6, whose `definition` starts behind its id. The type's own `definition` stays empty.
struct event_type *nettrace_v6_type_parse(struct arena *arena, struct cursor definition);

// A string of version 6: a varint, and that many bytes of UTF-8.
static inline struct cursor nettrace_v6_take_string(struct cursor *c)
{
    return cursor_split(c, cursor_varint(c));
}
