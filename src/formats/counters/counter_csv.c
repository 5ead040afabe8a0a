// Reads the CSV of `counters collect`, ours and Microsoft's, also as a spreadsheet has saved it again. Times are local
// unless the file says otherwise.
//
// How a file spells numbers and dates may show only in its last row. So rows wait in a spool, read in every way.
#include <inttypes.h>
#include <math.h>

#include "base/interner.h"
#include "base/spool.h"
#include "base/text.h"
#include "formats/counters/csv_rows.h"
#include "formats/counters/spelling.h"
#include "formats/detect.h"

struct row {
    uint32_t provider, name; // in `texts`
    bool is_rate, fits[NUMBER_STYLES];
    double values[NUMBER_STYLES];
    int64_t times_ns[DATE_ORDERS];
};

// The first cell of some kind.
struct example {
    uint64_t line, count;
    uint32_t text;
};

struct reader {
    struct csv_rows rows;
    struct interner texts;
    struct spool spool;
    struct buffer last_time;
    struct spelled_time time; // of that

    struct example only_style[NUMBER_STYLES], either_style;
    struct example misfits, not_in_order[DATE_ORDERS], either_order, coarse;
    int64_t earliest_ns[DATE_ORDERS], latest_ns[DATE_ORDERS];
    uint64_t count;
};

static void reader_deinit(struct reader *reader)
{
    csv_rows_deinit(&reader->rows);
    interner_deinit(&reader->texts);
    spool_deinit(&reader->spool);
    buffer_deinit(&reader->last_time);
}

static void note(struct reader *reader, struct example *example, const char *text)
{
    enum { SHOWN = 80 };
    if (example->count++)
        return;
    example->line = reader->rows.line_number;
    example->text = interner_add(&reader->texts, text, strnlen(text, SHOWN));
}

static const char *quote(const struct reader *reader, struct example example)
{
    return interner_text(&reader->texts, example.text);
}

static void note_number(struct reader *reader, const struct row *row, const char *text)
{
    double with_point = row->values[DECIMAL_POINT], with_comma = row->values[DECIMAL_COMMA];
    if (row->fits[DECIMAL_POINT] != row->fits[DECIMAL_COMMA])
        note(reader, &reader->only_style[row->fits[DECIMAL_COMMA]], text);
    else if (with_point != with_comma && !isnan(with_point))
        note(reader, &reader->either_style, text);
}

static void note_time(struct reader *reader, struct row *row, const char *text)
{
    const struct spelled_time *time = &reader->time;
    for (enum date_order order = 0; order < DATE_ORDERS; order++) {
        int64_t ns = row->times_ns[order] = time->unix_ns[time->is_valid[order] ? order : !order];
        if (!time->is_valid[order])
            note(reader, &reader->not_in_order[order], text);
        reader->earliest_ns[order] = reader->count ? MIN_OF(reader->earliest_ns[order], ns) : ns;
        reader->latest_ns[order] = reader->count ? MAX_OF(reader->latest_ns[order], ns) : ns;
    }
    if (row->times_ns[MONTH_FIRST] != row->times_ns[DAY_FIRST] || !time->has_date)
        note(reader, &reader->either_order, text);
    if (!time->has_seconds)
        note(reader, &reader->coarse, text);
}

// The apostrophe that keeps a spreadsheet from running a cell is no part of it.
static uint32_t intern_name(struct reader *reader, const char *text)
{
    return interner_add_text(&reader->texts, text + (text[0] == '\'' && text[1] && strchr("=+-@\t\r", text[1])));
}

// Returns the cell that it cannot read, or NULL.
static const char *take_row(struct reader *reader, const char *const *cells)
{
    if (!text_equal(cells[COLUMN_TIME], buffer_text(&reader->last_time))) { // most rows have the time of the one above
        reader->time = spelled_time(cells[COLUMN_TIME]);
        reader->last_time.size = 0;
        buffer_puts(&reader->last_time, cells[COLUMN_TIME]);
    }
    struct row row;
    memset(&row, 0, sizeof row); // its padding goes to disk too
    for (enum number_style style = 0; style < NUMBER_STYLES; style++)
        row.fits[style] = spelled_number(cells[COLUMN_VALUE], style, &row.values[style]);
    if (!row.fits[DECIMAL_POINT] && !row.fits[DECIMAL_COMMA])
        return cells[COLUMN_VALUE];
    if (!reader->time.is_valid[MONTH_FIRST] && !reader->time.is_valid[DAY_FIRST])
        return cells[COLUMN_TIME];
    row.provider = intern_name(reader, cells[COLUMN_PROVIDER]);
    row.name = intern_name(reader, cells[COLUMN_NAME]);
    row.is_rate = text_same(cells[COLUMN_TYPE], "Rate");
    note_number(reader, &row, cells[COLUMN_VALUE]);
    note_time(reader, &row, cells[COLUMN_TIME]);
    spool_add(&reader->spool, 0, &row, sizeof row);
    reader->count++;
    return NULL;
}

static struct error *choose_style(const struct reader *reader, enum number_style *out)
{
    const struct example *points = &reader->only_style[DECIMAL_POINT], *commas = &reader->only_style[DECIMAL_COMMA];
    const char *doubtful = quote(reader, reader->either_style);
    bool is_as_written = reader->rows.separator == ',' && !strchr(doubtful, ',') && !commas->count;
    *out = commas->count ? DECIMAL_COMMA : DECIMAL_POINT;
    if (!reader->either_style.count || !points->count != !commas->count || is_as_written)
        return NULL;
    struct error *err = error_create(
        ERROR_INPUT, "'%s' in line %" PRIu64 " is ambiguous: its %s may mark decimals or thousands, and %s", doubtful,
        reader->either_style.line, strchr(doubtful, ',') ? "comma" : "point",
        points->count ? "other numbers of the file do either" : "no other number of the file tells which");
    return error_hint(err, "save it with a decimal point, commas between the cells, and no separator of thousands");
}

// Counters come seconds apart, so of two readings of the dates, the one that spans less time is the right one.
static struct error *choose_order(const struct reader *reader, struct report *notes, enum date_order *out)
{
    const struct example *against = reader->not_in_order;
    if (against[MONTH_FIRST].count && against[DAY_FIRST].count)
        return error_hint(error_create(ERROR_INPUT,
                                       "its dates are ambiguous: '%s' in line %" PRIu64 " has the day first, and '%s' "
                                       "in line %" PRIu64 " the month",
                                       quote(reader, against[MONTH_FIRST]), against[MONTH_FIRST].line,
                                       quote(reader, against[DAY_FIRST]), against[DAY_FIRST].line),
                          "save them all in one form, such as 2025-03-01 12:30:05");
    int64_t by_month_ns = reader->latest_ns[MONTH_FIRST] - reader->earliest_ns[MONTH_FIRST];
    int64_t by_day_ns = reader->latest_ns[DAY_FIRST] - reader->earliest_ns[DAY_FIRST];
    bool is_proven = against[MONTH_FIRST].count || against[DAY_FIRST].count;
    *out = (is_proven ? against[MONTH_FIRST].count > 0 : by_day_ns < by_month_ns) ? DAY_FIRST : MONTH_FIRST;
    if (!is_proven && reader->either_order.count && by_day_ns == by_month_ns)
        report_warn(notes, "ambiguous-date",
                    "the date of '%s' in line %" PRIu64 " is missing, or may have the day or the month first. The "
                    "figures do not depend on it",
                    quote(reader, reader->either_order), reader->either_order.line);
    return NULL;
}

static struct error *deliver(struct reader *reader, enum number_style style, enum date_order order,
                             struct reading_sink sink)
{
    SCOPED(spool_reader) struct spool_reader spooled = {&reader->spool};
    for (struct cursor *bytes; (bytes = spool_reader_next(&spooled));) {
        struct row row;
        const uint8_t *stored = cursor_take(bytes, sizeof row);
        if (!stored)
            break;
        memcpy(&row, stored, sizeof row);
        const char *name = interner_text(&reader->texts, row.name);
        sink.add(sink.context, &(struct reading){row.times_ns[order], interner_text(&reader->texts, row.provider), name,
                                                 name, "", "", "", "", row.is_rate ? READING_RATE : READING_LEVEL,
                                                 .value = row.values[row.fits[style] ? style : !style], .total = NAN});
    }
    return spool_check(&reader->spool);
}

static struct error *judge_rows(const struct reader *reader, struct report *notes)
{
    const struct example *misfits = &reader->misfits;
    if (reader->rows.missing)
        return error_hint(error_create(ERROR_INPUT, "it has no column '%s'", reader->rows.missing),
                          "keep all five columns of the file that `counters collect` wrote");
    if (misfits->count > reader->count)
        return error_hint(
            error_create(
                ERROR_INPUT,
                "most rows lack a time, a name, the type Metric or Rate, or a value, such as '%s' in line %" PRIu64,
                quote(reader, *misfits), misfits->line),
            "save times as 2025-03-01 12:30:05, and values as plain numbers");
    if (misfits->count)
        report_warn(notes, "skipped-rows",
                    "%" PRIu64
                    " row%s left out for want of a time, a counter or a value, first for '%s' in line %" PRIu64,
                    misfits->count, misfits->count == 1 ? " is" : "s are", quote(reader, *misfits), misfits->line);
    if (reader->coarse.count)
        report_warn(
            notes, "coarse-times",
            "times such as '%s' have lost their seconds, so the duration is rough. The figures do not depend on it",
            quote(reader, reader->coarse));
    if (input_fault(reader->rows.input))
        report_warn(notes, "truncated", "the file ends early: %s", input_fault(reader->rows.input));
    return NULL;
}

static struct error *counter_csv_read(struct input *input, struct reading_sink sink, struct report *notes)
{
    SCOPED(reader) struct reader reader = {{input}};
    const char *cells[COUNTER_COLUMNS];
    for (enum csv_row kind; (kind = csv_rows_next(&reader.rows, cells));) {
        const char *fault = kind == CSV_ROW ? take_row(&reader, cells) : buffer_text(&reader.rows.line);
        if (fault)
            note(&reader, &reader.misfits, fault);
    }
    enum number_style style = DECIMAL_POINT;
    enum date_order order = MONTH_FIRST;
    TRY(judge_rows(&reader, notes));
    TRY(choose_style(&reader, &style));
    TRY(choose_order(&reader, notes, &order));
    return deliver(&reader, style, order, sink);
}

const struct input_format counter_csv_input = {"counters in CSV", .is_text = true, .recognise = csv_rows_recognise,
                                               .read_counters = counter_csv_read};
