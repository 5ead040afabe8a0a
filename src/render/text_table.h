// Lays out one table for render_text.
#pragma once
#include "render/render.h"

// SGR parameters.
#define STYLE_BOLD "1"
#define STYLE_FAINT "2"
#define STYLE_WARNING "1;33"

void text_table_put(const struct table *table, const struct text_style *style, struct output *out);

// `text` must be safe for a terminal already.
void text_style_put(const struct text_style *style, const char *parameters, const char *text, struct buffer *out);
