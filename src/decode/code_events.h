// The runtime's method and module events, into a code map.
#pragma once
#include "model/code_map.h"
#include "model/event.h"

bool code_events_wants(const struct event_type *type);

// Returns whether the event is about code whose address may be used again. `space` is as in decode/processes.h.
bool code_events_note(struct code_map *map, uint32_t space, const struct event *event, struct buffer *scratch);

// For the payload of a method's load, unload or listing. The names live in `text`. False if it is damaged.
bool code_events_parse_method(struct cursor payload, struct buffer *text, struct code_range *out);
