// The CPU samples of `dotnet-trace collect-linux`, in milliseconds, of every process in the trace.
#pragma once
#include "decode/trace.h"
#include "model/profile.h"

// As cpu_samples_listen gives those of CPU_FROM_KERNEL.
void universal_samples_listen(struct trace *trace, struct sample_sink sink);
