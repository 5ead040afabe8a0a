// The body of `top`'s screen.
#pragma once
#include "model/report.h"
#include "model/vitals.h"
#include "render/live/screen.h"

// Each draws from the screen's present line. The lists leave the last `spare` lines alone.

// A line for each gauge, with its sparkline.
void top_draw_vitals(const struct vitals *vitals, struct screen *screen);

// `cpu` is a report of that view, or NULL. `title` is for the column of names.
void top_draw_hottest(const struct report *cpu, const char *title, struct screen *screen, unsigned spare);

void top_draw_memory(const struct vitals *vitals, struct screen *screen, unsigned spare);

// The same figures, for a pipe or a program: the means of the vitals, and the rows of `cpu`.
struct report *top_report(const struct vitals *vitals, const struct report *cpu);
