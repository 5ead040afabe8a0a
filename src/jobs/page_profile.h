// A profile as a page's bundle holds it: frames, the tree of stacks, and weights by stack, thread, label and time.
#pragma once
#include "analysis/page/clock.h"
#include "base/json.h"
#include "decode/recording.h"

// Adds `key` and its object. `recording` names the threads, and may be NULL. The viewer divides by `denominator`.
void page_put_profile(struct json *json, const char *key, const struct profile *whole, struct page_clock clock,
                      const struct recording *recording, double denominator);
