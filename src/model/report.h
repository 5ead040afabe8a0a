// What a view has to say: a summary, tables and warnings. A view fills one in and never prints.
//
// A column declares its unit and its role, so that renderers need not know any view by name. Keys are part of the JSON
// output, and so of the interface. A report copies the text of values and warnings; keys, titles and columns are
// borrowed, and are static or live in its arena.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/array.h"
#include "base/error.h"

enum unit {
    UNIT_TEXT,
    UNIT_ID, // a number that names something, such as a pid
    UNIT_COUNT,
    UNIT_NUMBER,
    UNIT_MS,      // a length of time
    UNIT_TIME_MS, // a moment, since the recording began
    UNIT_BYTES,
    UNIT_PERCENT,
};

enum role {
    ROLE_DETAIL,   // describes its row
    ROLE_KEY,      // identifies its row
    ROLE_ADDITIVE, // may be summed across rows and recordings
    ROLE_RATIO,
};

struct value {
    enum { VALUE_NONE, VALUE_TEXT, VALUE_JSON, VALUE_INTEGER, VALUE_NUMBER, VALUE_BOOL } kind;
    union {
        const char *text;
        int64_t integer; // VALUE_BOOL too
        double number;
    };
};

// "Not known", which is not zero.
static inline struct value value_none(void)
{
    return (struct value){.kind = VALUE_NONE};
}

// NULL gives value_none.
static inline struct value value_text(const char *text)
{
    return (struct value){.kind = text ? VALUE_TEXT : VALUE_NONE, .text = text};
}

// An object or array, already written as JSON.
static inline struct value value_json(const char *json)
{
    return (struct value){.kind = VALUE_JSON, .text = json};
}

static inline struct value value_integer(int64_t integer)
{
    return (struct value){.kind = VALUE_INTEGER, .integer = integer};
}

static inline struct value value_unsigned(uint64_t number)
{
    return value_integer((int64_t)number);
}

static inline struct value value_number(double number)
{
    return (struct value){.kind = VALUE_NUMBER, .number = number};
}

static inline struct value value_bool(bool truth)
{
    return (struct value){.kind = VALUE_BOOL, .integer = truth};
}

static inline struct value value_ms(int64_t ns)
{
    return value_number((double)ns / 1e6);
}

static inline struct value value_percent(double part, double whole)
{
    return value_number(whole > 0 ? 100 * part / whole : 0);
}

// 0 for anything but a number or a truth value.
double value_as_number(struct value value);

struct column {
    const char *key;
    const char *title; // NULL leaves the column out of text, which has less room than JSON and CSV
    enum unit unit;
    enum role role;
    const char *samples; // for an estimate: the key of the column that counts the samples behind it
    bool is_change;      // shown with its sign
    bool is_path;        // steps with PATH_SEPARATOR between them. As the last column of text, it has a line for each
};

#define PATH_SEPARATOR " -> "

struct table {
    const char *name;
    const char *title; // NULL leaves the table out of text
    struct column *columns;
    size_t column_count;
    ARRAY(struct value) cells; // row after row
    size_t row_count;
    size_t rows_dropped; // rows that exist, but that a limit kept out

    // Rows are in depth-first order, and the column with the key "depth" tells how deep each is. Text indents its first
    // column of text.
    bool is_tree;

    // In place of `cells`, for more rows than memory holds: fills `row`, whose text lasts until the next call, and
    // returns false after the last. `row_count` still tells how many will come. Such a table can be read once.
    bool (*next_row)(void *context, struct value *row);
    void *context;

    struct arena *arena;
};

struct summary_field {
    const char *key;
    const char *title; // NULL leaves the field out of text
    enum unit unit;
    struct value value;
    bool is_sampled;   // an estimate that rests on the field `samples`
    bool is_change;    // shown with its sign
    const char *joint; // in text, the value goes on the line of the field before, behind this
};

// Whether it is a sum over the recording. By convention that is a count, time or size whose key names no extreme,
// average, percentile, rate or limit.
bool summary_field_is_additive(const struct summary_field *field);

struct warning {
    const char *code; // stable, for scripts
    const char *message;
};

struct report {
    const char *view;
    const char *title;
    ARRAY(struct summary_field) summary;
    ARRAY(struct table *) tables;
    ARRAY(struct warning) warnings;
    ARRAY(struct report *) sections; // owned: the reports of an overview's views
    const char *advice;              // for text: the command that shows more, or NULL
    struct arena arena;
};

struct report *report_create(const char *view, const char *title);
void report_destroy(struct report *report);
DEFINE_AUTO(report)

// The result lasts until the next field is added.
struct summary_field *report_add_field(struct report *report, const char *key, const char *title, enum unit unit,
                                       struct value value);
const struct summary_field *report_find_field(const struct report *report, const char *key);

// Does nothing if the same warning is there already.
void report_warn(struct report *report, const char *code, const char *format, ...) PRINTF(3, 4);

struct table *report_add_table(struct report *report, const char *name, const char *title, const struct column *columns,
                               size_t column_count);
struct table *report_find_table(const struct report *report, const char *name);

// The message of the first warning with this code, or NULL.
const char *report_find_warning(const struct report *report, const char *code);
void report_take_warnings(struct report *report, struct report *from);

// Takes over `section`, and moves its warnings into `report`.
void report_add_section(struct report *report, struct report *section);

// `row` has a value for each column.
void table_add_row(struct table *table, const struct value *row);
#define TABLE_ADD(table, ...) table_add_row(table, (const struct value[]){__VA_ARGS__})

static inline const struct value *table_row(const struct table *table, size_t index)
{
    return table->cells.items + index * table->column_count;
}

// Puts `count` columns before the one at `position`. `cells` has their values, row after row.
void table_insert_columns(struct table *table, size_t position, const struct column *columns, size_t count,
                          const struct value *cells);

// The index of the column with this key, or -1.
int table_find_column(const struct table *table, const char *key);

// One cell, by its column's key: value_none without such a column, NULL for no text, and 0 for no number.
struct value table_value(const struct table *table, size_t row, const char *key);
const char *table_text(const struct table *table, size_t row, const char *key);
double table_number(const struct table *table, size_t row, const char *key);

// Largest number first, or text in ascending order. Equal rows keep their order. Not for trees or streamed tables.
void table_sort(struct table *table, size_t column);

// The same, by a value for each row.
void table_sort_by(struct table *table, const struct value *values);

// Keeps the first `count` rows.
void table_limit(struct table *table, size_t count);

// Reads any table from its first row to its last.
struct table_reader {
    const struct table *table;
    size_t index;
    struct value *streamed;
};
void table_reader_deinit(struct table_reader *reader);
const struct value *table_reader_next(struct table_reader *reader); // NULL after the last
