// The whole task of `report -p PID memory`. It runs a loop of its own for about a second, which is how long the runtime
// takes to tell the size of its heap. The process is not paused.
#pragma once
#include "model/report.h"
#include "target/target.h"

struct error *live_memory_report(const struct target_spec *spec, const struct messenger *messenger,
                                 struct report **out);
