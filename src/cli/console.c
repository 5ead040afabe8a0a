#include "cli/console.h"

#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define ERASE_LINE "\r\033[K"

static bool is_capable_terminal(void)
{
    const char *terminal = getenv("TERM");
    return isatty(STDERR_FILENO) && !(terminal && text_equal(terminal, "dumb"));
}

bool console_allows_colour(void)
{
    const char *refusal = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return !(refusal && *refusal) && !(terminal && text_equal(terminal, "dumb"));
}

// One write, so that lines of several processes do not mix. If it fails there is nobody left to tell.
static void emit(const struct buffer *text)
{
    (void)file_write_all(STDERR_FILENO, text->data, text->size);
}

static void print_labelled(const char *label, const char *colour, const char *message)
{
    SCOPED(buffer) struct buffer line = {0};
    bool terminal = is_capable_terminal();
    if (terminal)
        buffer_puts(&line, ERASE_LINE);
    if (terminal && colour && console_allows_colour())
        buffer_printf(&line, "\033[%sm%s\033[0m", colour, label);
    else
        buffer_puts(&line, label);
    text_put_printable(&line, message);
    buffer_put_char(&line, '\n');
    emit(&line);
}

#define DEFINE_PRINTER(name, label, colour)                      \
    void name(const char *format, ...)                           \
    {                                                            \
        va_list arguments;                                       \
        va_start(arguments, format);                             \
        AUTO_FREE char *message = xvasprintf(format, arguments); \
        va_end(arguments);                                       \
        print_labelled(label, colour, message);                  \
    }
DEFINE_PRINTER(console_line, "", NULL)
DEFINE_PRINTER(console_note, "note: ", "1")
DEFINE_PRINTER(console_warning, "warning: ", "1;33")

void console_deliver(void *context, enum message_kind kind, const char *text)
{
    (void)context;
    (kind == MESSAGE_NOTE ? console_note : console_warning)("%s", text);
}

void console_error(const struct error *err)
{
    const char *hint = NULL;
    for (const struct error *link = err; link; link = link->cause) {
        print_labelled(link == err ? "error: " : "  cause: ", link == err ? "1;31" : NULL, link->message);
        hint = hint ? hint : link->hint;
    }
    if (hint)
        print_labelled("  hint: ", NULL, hint);
}

void console_progress(const char *format, ...)
{
    if (!is_capable_terminal())
        return;
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *message = xvasprintf(format, arguments);
    va_end(arguments);

    SCOPED(buffer) struct buffer safe = {0}, line = {0};
    text_put_printable(&safe, message);
    buffer_puts(&line, ERASE_LINE);
    text_put_shortened(&line, buffer_text(&safe), file_terminal_width(STDERR_FILENO) - 1);
    emit(&line);
}

void console_progress_end(void)
{
    console_progress("%s", "");
}
