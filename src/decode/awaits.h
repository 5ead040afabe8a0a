// The times for which async methods awaited a task, as samples in milliseconds with the stack at the await. They come
// from TplEventSource, with the keyword 0x2 at level 5. An await that has not ended lasts until the trace does.
#pragma once
#include "decode/trace.h"
#include "model/profile.h"

// `sample.kind`: it began within a request or another activity.
enum { AWAIT_IN_ACTIVITY = 1 };

void awaits_listen(struct trace *trace, struct sample_sink sink);
