// Splits the wall time of methods into running and waiting, by the CPU samples of the same recording.
#pragma once
#include "model/report.h"

// Adds the columns `running` and `waiting`, which make up `total`, to the rows of `wall`. `cpu` is the same table of
// the `cpu` view.
void running_add_columns(struct table *wall, const struct table *cpu);
