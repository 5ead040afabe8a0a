// Before .NET 9, a thread that waits for a lock seems to stand in the method that wants it. So does one in native code
// that the method has called itself.
#pragma once
#include "analysis/chart/chart.h"

#define FRAME_OF_HIDDEN_WAIT "[a lock, or native code]"

// Gives such threads that frame, in wall time and in the moment, and marks them as waiting.
void chart_reveal_waits(struct chart *chart);
