// The doctor's report for people: a verdict, a paragraph for each finding, and what was checked. Its other formats are
// those of any report.
#pragma once
#include "render/render.h"

void render_findings_text(const struct report *report, const struct text_style *style, struct output *out);
void render_findings_markdown(const struct report *report, struct output *out);
