// Puts the mappings and symbols of `dotnet-trace collect-linux` into a trace's code map. UniversalProviders.md in
// Microsoft's PerfView describes its events.
#pragma once
#include "decode/trace.h"

void universal_code_listen(struct trace *trace);
