#include "render/live/screen.h"

#include "base/sparkline.h"
#include "base/text.h"

void screen_deinit(struct screen *screen)
{
    buffer_deinit(&screen->text);
}

static unsigned room(const struct screen *screen)
{
    return screen->row < screen->height ? screen->width - screen->column : 0;
}

// Inverse video is no colour, and tells the heading from the rows without any.
static const char *escape_for(const struct screen *screen, enum ink ink)
{
    static const char *const escapes[] = {[INK_BOLD] = "\033[1m",
                                          [INK_FAINT] = "\033[2m",
                                          [INK_INVERSE] = "\033[7m",
                                          [INK_CHART] = "\033[36m",
                                          [INK_ALARM] = "\033[1;31m"};
    return screen->colour || ink == INK_INVERSE ? escapes[ink] : NULL;
}

enum fit { FIT_TIGHT, FIT_LEFT, FIT_RIGHT };

static void put(struct screen *screen, enum ink ink, unsigned width, enum fit fit, const char *text)
{
    SCOPED(buffer) struct buffer safe = {0}, shown = {0};
    width = MIN_OF(width, room(screen));
    text_put_printable(&safe, text);
    text_put_shortened(&shown, buffer_text(&safe), width);
    size_t used = text_width(buffer_text(&shown));
    if (!width || used > width)
        return;
    size_t padding = fit == FIT_TIGHT ? 0 : width - used;
    const char *escape = escape_for(screen, ink);
    buffer_puts(&screen->text, escape ? escape : "");
    buffer_fill(&screen->text, ' ', fit == FIT_RIGHT ? padding : 0);
    buffer_put(&screen->text, shown.data, shown.size);
    buffer_fill(&screen->text, ' ', fit == FIT_LEFT ? padding : 0);
    buffer_puts(&screen->text, escape ? "\033[0m" : "");
    screen->column += (unsigned)(used + padding);
}

void screen_put(struct screen *screen, enum ink ink, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = xvasprintf(format, arguments);
    va_end(arguments);
    put(screen, ink, screen->width, FIT_TIGHT, text);
}

void screen_put_left(struct screen *screen, enum ink ink, unsigned width, const char *text)
{
    put(screen, ink, width, FIT_LEFT, text);
}

void screen_put_right(struct screen *screen, enum ink ink, unsigned width, const char *text)
{
    put(screen, ink, width, FIT_RIGHT, text);
}

// Spaces overwrite the frame before, without the flicker of erasing it first.
void screen_next_line(struct screen *screen)
{
    buffer_fill(&screen->text, ' ', room(screen));
    screen->column = 0;
    if (++screen->row < screen->height)
        buffer_puts(&screen->text, "\r\n");
}

void screen_skip_to_last(struct screen *screen, unsigned count)
{
    while (screen->row + count < screen->height)
        screen_next_line(screen);
}

void screen_put_history(struct screen *screen, unsigned width, const struct history *history)
{
    SCOPED(buffer) struct buffer line = {0};
    width = MIN_OF(width, room(screen));
    unsigned count = MIN_OF(width, history->count);
    sparkline_put(&line, history->values + history->count - count, count);
    screen_put_right(screen, INK_CHART, width, buffer_text(&line));
}
