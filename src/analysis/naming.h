// Turns a finished trace's stacks of addresses into a profile's stacks of methods. Each address and each stack is named
// once, however often it was sampled.
#pragma once
#include "decode/trace.h"
#include "model/profile.h"

struct namer;

// Unless `raw_names`, methods get their C# names, and an async method and its state machine become one.
struct namer *namer_create(struct trace *trace, bool raw_names, struct profile *profile);
void namer_destroy(struct namer *namer);
DEFINE_AUTO(namer)

// The profile's stack for one of the trace's. No stack at all becomes MARKER_NO_STACK.
uint32_t namer_stack(struct namer *namer, uint32_t trace_stack);

// The leaf of one of the trace's stacks, as the runtime spells it. `trace_stack` must not be 0.
struct method namer_leaf(const struct namer *namer, uint32_t trace_stack);

// One of the trace's stacks without the frames at its end for which `is_noise` holds. Its root always stays.
uint32_t namer_trim(const struct namer *namer, uint32_t trace_stack, bool (*is_noise)(struct method method));

// What a report calls a method of a profile: Shop.Orders.PlaceAsync, or without the namespace if `is_short`.
void profile_put_name(const struct profile *profile, uint32_t id, bool is_short, struct buffer *out);
