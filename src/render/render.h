// Turns a report into text, JSON or CSV. Text from a trace stays text in each of them.
#pragma once
#include "base/output.h"
#include "model/report.h"

struct text_style {
    unsigned width; // of the terminal, to which names are shortened; 0 keeps them whole
    bool colour;
    bool bare; // only the rows of the tables, for a script to read
};

// The summary, the tables that have a title, the sections, and the warnings.
void render_text(const struct report *report, const struct text_style *style, struct output *out);

// The same for a pull request.
void render_markdown(const struct report *report, struct output *out);
void render_markdown_text(struct buffer *out, const char *text);

void render_json(const struct report *report, struct output *out);

// RFC 4180 with plain line feeds. Warnings do not fit in a table: the caller shows them some other way.
void render_csv(const struct table *table, struct output *out);
void render_csv_text(struct buffer *out, const char *text);
