// The JIT's work, as samples in milliseconds. The stack is the compiled method alone, and the label its tier.
//
// Compiling one method can run a static constructor, and so compile another. A sample's duration includes that, and its
// weight does not.
#pragma once
#include "decode/trace.h"
#include "model/profile.h"

// `sample.kind`: on the runtime's own thread, where no code of the app waits for it.
enum { COMPILED_IN_BACKGROUND = 1 };

void compilations_listen(struct trace *trace, struct sample_sink sink);

// Only those that code of the app waited for, with the stack of that code, and without a label. Their kind is
// COMPILED_DYNAMIC for a method that was made at run time, as from an expression tree.
void compilations_listen_by_caller(struct trace *trace, struct sample_sink sink);
enum { COMPILED_DYNAMIC = 1 };
