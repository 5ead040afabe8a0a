#include "render/live/counter_board.h"

#include <math.h>
#include <stdio.h>

#include "base/text.h"
#include "base/units.h"
#include "render/compat/counter_rows.h"

enum { VALUE_WIDTH = 16, INDENT = 4, NARROWEST_CHART = 8 };

struct board_row {
    const char *provider, *label, *tags;
    double value, delta;
    struct history history; // of a total: its increases
};

// A line of the screen: a provider, the label above its tagged series, or a series.
struct line {
    unsigned indent;
    const char *text;
    const struct board_row *row; // or NULL for a heading
};

struct lines {
    struct line *items;
    size_t count, capacity;
};

void counter_board_deinit(struct counter_board *board)
{
    array_deinit(&board->rows);
    map_deinit(&board->by_series);
    arena_deinit(&board->arena);
}

static bool shows_total(const struct reading *reading)
{
    return reading->from_meter && reading->kind == READING_RATE;
}

static struct board_row *add_row(struct counter_board *board, struct reading reading)
{
    SCOPED(buffer) struct buffer label = {0}, tags = {0};
    reading.kind = shows_total(&reading) ? READING_LEVEL : reading.kind;
    reading_put_label(&reading, &label);
    reading_put_tags(&reading, &tags);
    struct board_row *row = ARENA_NEW(&board->arena, struct board_row, 1);
    row->provider = arena_strdup(&board->arena, reading.provider);
    row->label = arena_strdup(&board->arena, buffer_text(&label));
    row->tags = arena_strdup(&board->arena, buffer_text(&tags));
    row->value = NAN;
    return *array_push(&board->rows) = row;
}

static void put_line(const struct counter_board *board, const struct board_row *row, int64_t time_ns,
                     struct buffer *out)
{
    buffer_printf(out, "%s\t", format_utc(time_ns).text);
    text_put_printable(out, row->provider);
    buffer_put_char(out, '\t');
    text_put_printable(out, row->label);
    text_put_printable(out, row->tags);
    buffer_put_char(out, '\t');
    counter_put_value(out, row->value);
    if (board->shows_deltas)
        buffer_put_char(out, '\t');
    if (board->shows_deltas && !isnan(row->delta))
        counter_put_value(out, row->delta);
    buffer_put_char(out, '\n');
}

void counter_board_add(struct counter_board *board, const struct reading *reading, struct buffer *line)
{
    uint64_t *number = map_at(&board->by_series, reading_series_key(reading));
    struct board_row *row = *number ? board->rows.items[*number - 1] : add_row(board, *reading);
    *number = *number ? *number : board->rows.count;

    double value = reading->value;
    if (shows_total(reading)) // before .NET 8 we have to count for ourselves
        value = isnan(reading->total) ? (isnan(row->value) ? 0 : row->value) + (reading->lacks_value ? 0 : value)
                                      : reading->total;
    row->delta = value - row->value;
    row->value = value;
    history_add(&row->history, reading->value);
    if (line)
        put_line(board, row, reading->time_ns, line);
}

static struct formatted format_value(double value, bool abbreviates)
{
    struct formatted result;
    if (fabs(value) >= (abbreviates ? 1e8 : 1e15) || !isfinite(value) || (value != 0 && fabs(value) < 0.0005)) {
        snprintf(result.text, sizeof result.text, "%.4e", value);
        return result;
    }
    long long thousandths = llround(fabs(value) * 1000);
    int length = snprintf(result.text, sizeof result.text, "%s%.24s.%03lld", value < 0 ? "-" : "",
                          format_count(thousandths / 1000).text, thousandths % 1000);
    while (result.text[length - 1] == '0') // spaces keep the points in one column
        result.text[--length] = ' ';
    if (result.text[length - 1] == '.')
        result.text[length - 1] = ' ';
    return result;
}

static int compare_rows(const void *left, const void *right)
{
    const struct board_row *a = *(struct board_row *const *)left, *b = *(struct board_row *const *)right;
    int order = strcmp(a->provider, b->provider);
    order = order ? order : strcmp(a->label, b->label);
    return order ? order : strcmp(a->tags, b->tags);
}

static void lay_out(const struct counter_board *board, struct lines *lines)
{
    AUTO_ARRAY ARRAY(const struct board_row *) rows = {0};
    array_each (row, &board->rows)
        *array_push(&rows) = *row;
    array_sort(&rows, compare_rows);
    for (size_t i = 0; i < rows.count; i++) {
        const struct board_row *row = rows.items[i], *above = i ? rows.items[i - 1] : NULL;
        bool new_provider = !above || !text_equal(above->provider, row->provider);
        if (new_provider)
            *array_push(lines) = (struct line){0, row->provider};
        if (*row->tags && (new_provider || !text_equal(above->label, row->label)))
            *array_push(lines) = (struct line){INDENT, row->label};
        *array_push(lines) =
            *row->tags ? (struct line){2 * INDENT, row->tags, row} : (struct line){INDENT, row->label, row};
    }
}

static void draw_line(const struct counter_board *board, const struct line *line, unsigned name_width,
                      struct screen *screen)
{
    screen_put_left(screen, INK_PLAIN, line->indent, "");
    if (!line->row) {
        screen_put(screen, line->indent ? INK_PLAIN : INK_BOLD, line->indent ? "%s" : "[%s]", line->text);
        return;
    }
    const struct board_row *row = line->row;
    screen_put_left(screen, INK_PLAIN, name_width - line->indent, line->text);
    screen_put_right(screen, INK_PLAIN, VALUE_WIDTH + 3, format_value(row->value, board->abbreviates).text);
    if (board->shows_deltas)
        screen_put_right(screen, INK_PLAIN, VALUE_WIDTH,
                         isnan(row->delta) ? "" : format_value(row->delta, board->abbreviates).text);
    screen_put(screen, INK_PLAIN, " ");
    screen_put_history(screen, HISTORY_LENGTH, &row->history);
}

static unsigned choose_name_width(const struct counter_board *board, const struct lines *lines, unsigned width)
{
    size_t widest = 0, taken = 4 + VALUE_WIDTH * (1 + board->shows_deltas) + NARROWEST_CHART;
    array_each (line, lines)
        widest = MAX_OF(widest, line->row ? line->indent + text_width(line->text) : 0);
    return (unsigned)MAX_OF(MIN_OF(widest, width > taken ? width - taken : 0), 4 * (size_t)INDENT);
}

void counter_board_draw(struct counter_board *board, struct screen *screen, unsigned spare)
{
    AUTO_ARRAY struct lines lines = {0};
    lay_out(board, &lines);
    unsigned name_width = choose_name_width(board, &lines, screen->width);
    size_t room = screen->height > screen->row + 1 + spare ? screen->height - screen->row - 1 - spare : 0;
    size_t shown = MIN_OF(room, lines.count);
    board->scroll = (unsigned)MIN_OF(board->scroll, lines.count - shown);

    AUTO_FREE char *title = shown < lines.count ? xasprintf("Name (lines %u-%zu of %zu; arrows scroll)",
                                                            board->scroll + 1, board->scroll + shown, lines.count)
                                                : xstrdup("Name");
    screen_put_left(screen, INK_INVERSE, name_width, title);
    screen_put_right(screen, INK_INVERSE, VALUE_WIDTH + 3, "Current Value");
    screen_put_right(screen, INK_INVERSE, board->shows_deltas ? VALUE_WIDTH : 0, "Last Delta");
    screen_put_left(screen, INK_INVERSE, screen->width, "");
    screen_next_line(screen);
    for (size_t i = 0; i < shown; i++, screen_next_line(screen))
        draw_line(board, &lines.items[board->scroll + i], name_width, screen);
    screen_skip_to_last(screen, spare);
}
