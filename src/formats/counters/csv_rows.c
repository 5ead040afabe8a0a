#include "formats/counters/csv_rows.h"

#include <ctype.h>

#include "base/text.h"

enum { MOST_LINES_IN_A_CELL = 100 };

void csv_rows_deinit(struct csv_rows *rows)
{
    buffer_deinit(&rows->line);
    buffer_deinit(&rows->text);
    buffer_deinit(&rows->joined[0]);
    buffer_deinit(&rows->joined[1]);
    array_deinit(&rows->starts);
}

static char *cell(const struct csv_rows *rows, size_t index)
{
    return rows->text.data + rows->starts.items[index];
}

// From behind the opening quote, through further lines if need be. Returns what follows the closing one.
static const char *take_quoted(struct csv_rows *rows, const char *at)
{
    for (int lines = 0;;) {
        size_t size = strcspn(at, "\"");
        buffer_put(&rows->text, at, size);
        at += size;
        if (*at && at[1] != '"')
            return at + 1;
        if (*at) {
            buffer_put_char(&rows->text, '"');
            at += 2;
            continue;
        }
        if (!rows->input || ++lines > MOST_LINES_IN_A_CELL || !input_read_line(rows->input, &rows->line))
            return "";
        buffer_put_char(&rows->text, '\n');
        rows->line_number++;
        at = buffer_text(&rows->line);
    }
}

// A quote within a cell is text, as Microsoft's tool writes it. Empty cells at the end are left out.
static void split(struct csv_rows *rows, const char *at, char separator)
{
    size_t filled = 0;
    rows->text.size = rows->starts.count = 0;
    do {
        size_t start = *array_push(&rows->starts) = rows->text.size;
        at += strspn(at, " ");
        if (*at == '"')
            at = take_quoted(rows, at + 1);
        size_t size = strcspn(at, (char[]){separator, 0});
        buffer_put(&rows->text, at, size);
        buffer_put_char(&rows->text, 0);
        at += size;
        filled = *text_trim(rows->text.data + start) ? rows->starts.count : filled;
    } while (*at++);
    rows->starts.count = filled;
}

// Only letters count: "Counter Name" is "counter_name".
static bool is_titled(const char *text, const char *title)
{
    for (;; text++, title++) {
        while (*text && !isalpha((unsigned char)*text))
            text++;
        title += strspn(title, " /");
        if (!*text || tolower((unsigned char)*text) != tolower((unsigned char)*title))
            return !*text && !*title;
    }
}

// One column may be missing, so that such a file gets an error of its own.
static bool take_header(struct csv_rows *rows)
{
    static const char *const titles[] = {"Timestamp", "Provider", "Counter Name", "Counter Type", "Mean/Increment"};
    const char *missing = NULL;
    size_t places[COUNTER_COLUMNS];
    for (size_t column = 0; column < COUNTER_COLUMNS; column++) {
        size_t place = 0;
        while (place < rows->starts.count && !is_titled(cell(rows, place), titles[column]))
            place++;
        if (place == rows->starts.count && missing)
            return false;
        missing = place == rows->starts.count ? titles[column] : missing;
        places[column] = place;
    }
    memcpy(rows->places, places, sizeof places);
    rows->width = rows->starts.count;
    rows->missing = missing ? missing : rows->missing;
    return true;
}

static bool find_header(struct csv_rows *rows, const char *line)
{
    struct input *input = STEAL(rows->input); // a title's stray quote is not to swallow the lines below it
    for (const char *separator = ",;\t|"; *separator && !rows->separator; separator++) {
        split(rows, line, *separator);
        rows->separator = (char)(take_header(rows) ? *separator : 0);
    }
    rows->input = input;
    return rows->separator;
}

bool csv_rows_recognise(struct cursor head)
{
    SCOPED(csv_rows) struct csv_rows rows = {0};
    AUTO_FREE char *text = xstrndup((const char *)head.at, strnlen((const char *)head.at, cursor_left(&head)));
    for (char *rest = text, *line; (line = strsep(&rest, "\r\n"));)
        if (strcasestr(line, "counter") && find_header(&rows, line))
            return true;
    return false;
}

static const char *join(const struct csv_rows *rows, size_t from, size_t to, struct buffer *out)
{
    out->size = 0;
    for (size_t i = from; i < to; i++)
        buffer_printf(out, "%s%s", i > from ? (char[]){rows->separator, 0} : "", cell(rows, i));
    return buffer_text(out);
}

static bool is_type(const char *text)
{
    return text_same(text, "Metric") || text_same(text, "Rate");
}

// Microsoft's tool quotes nothing, so a comma in a name, or a decimal one, makes more cells. The type tells where they
// are.
static bool mend(struct csv_rows *rows, const char *cells[static COUNTER_COLUMNS])
{
    size_t count = rows->starts.count, type = count - 1;
    bool is_usual = rows->width == COUNTER_COLUMNS;
    for (size_t column = 0; column < COUNTER_COLUMNS; column++)
        is_usual &= rows->places[column] == column;
    while (type > COLUMN_NAME && !is_type(cell(rows, type)))
        type--;
    if (!is_usual || type <= COLUMN_NAME)
        return false;
    cells[COLUMN_NAME] = join(rows, COLUMN_NAME, type, &rows->joined[0]);
    cells[COLUMN_TYPE] = cell(rows, type);
    cells[COLUMN_VALUE] = join(rows, type + 1, count, &rows->joined[1]);
    return true;
}

enum csv_row csv_rows_next(struct csv_rows *rows, const char *cells[static COUNTER_COLUMNS])
{
    while (input_read_line(rows->input, &rows->line)) {
        rows->line_number++;
        if (!rows->separator) {
            find_header(rows, buffer_text(&rows->line));
            continue;
        }
        split(rows, buffer_text(&rows->line), rows->separator);
        for (size_t column = 0; column < COUNTER_COLUMNS; column++)
            cells[column] = rows->places[column] < rows->starts.count ? cell(rows, rows->places[column]) : "";
        if (rows->starts.count > rows->width && !mend(rows, cells))
            return CSV_MISFIT;
        if (is_type(cells[COLUMN_TYPE]) && *cells[COLUMN_NAME])
            return CSV_ROW;
        if (rows->starts.count && !take_header(rows))
            return CSV_MISFIT;
    }
    return CSV_END;
}
