// Framework methods that mean something other than work when they are a stack's leaf.
#pragma once
#include "model/method.h"

// A thread that is here is asleep or blocked.
bool method_is_wait(struct method method);

// The runtime's own glue between a method and native code, which says nothing of what the thread does.
bool method_is_stub(struct method method);

// A thread that is here was working in the caller until the sampler, or a collection, told it to stop.
bool method_is_safe_point(struct method method);
