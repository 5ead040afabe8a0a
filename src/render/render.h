// Turns a report into text, JSON and so on. Text from a trace stays text in each of them. Each format has a file of its
// own, and a row in RENDERERS.
#pragma once
#include "base/output.h"
#include "model/report.h"

struct text_style {
    unsigned width; // of the terminal, to which names are shortened; 0 keeps them whole
    bool colour;
    bool bare; // only the rows of the tables, for a script to read
};

struct renderer {
    const char *extension; // by which the doctor's --output chooses it
    void (*write)(const struct report *report, struct output *out);
    void (*write_styled)(const struct report *report, const struct text_style *style, struct output *out); // or this
    bool is_brief;     // a table is cut to its first rows, unless the user says how many
    bool is_one_table; // it needs a table, writes only the first, and has no place for warnings
};

// The second word is the one that --format takes, and the row stands for `const struct renderer WORD_renderer`.
#define RENDERERS(ROW)      \
    ROW(TEXT, text)         \
    ROW(JSON, json)         \
    ROW(CSV, csv)           \
    ROW(MARKDOWN, markdown) \
    ROW(HTML, html)

#define DECLARE_RENDERER(id, word) extern const struct renderer word##_renderer;
RENDERERS(DECLARE_RENDERER)

// The summary, the tables that have a title, the sections, and the warnings.
void render_text(const struct report *report, const struct text_style *style, struct output *out);

// The same for a pull request.
void render_markdown(const struct report *report, struct output *out);
void render_markdown_text(struct buffer *out, const char *text);

void render_json(const struct report *report, struct output *out);

// One cell, quoted if need be, which no spreadsheet takes for a formula.
void render_csv_text(struct buffer *out, const char *text);
