// Parses the definition of an event type: its names, and the description of its fields.
#pragma once
#include "base/arena.h"
#include "model/event.h"

// `definition` starts at the provider's name. The result and all that it points to live in `arena`. NULL if the names
// are cut short. A description that makes no sense costs only the fields.
struct event_type *nettrace_type_parse(struct arena *arena, struct cursor definition);
