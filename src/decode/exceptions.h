// Each throw as a sample that weighs 1, with the throwing stack. A rethrow, as by `await`, is another throw.
#pragma once
#include "decode/trace.h"
#include "model/profile.h"

// The label is the type. The kind is the message, as an id in the result, which belongs to the trace.
const struct interner *exceptions_listen(struct trace *trace, struct sample_sink sink);
