// Brings imported stacks into a trace as events of their own, so that they go through the same views as recorded ones.
//
// Frames in Microsoft's spelling, Module!Namespace.Type.Method(args), become methods again. The pseudo-frames that
// dotnet-trace puts above and below them are understood and left out. Any other frame is plain text.
#pragma once
#include "decode/trace.h"
#include "model/import.h"

struct error *imported_feed(struct trace *trace, struct import *import);

// Samples of time or of no unit go to one kind of listener, and those of bytes to the other.
void imported_listen_for_time(struct trace *trace, struct sample_sink sink);
void imported_listen_for_bytes(struct trace *trace, struct sample_sink sink);
