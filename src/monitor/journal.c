#include "monitor/journal.h"

#include <stdio.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"

// Under which Microsoft's settings name the monitor's own messages.
#define CATEGORY "Microsoft.Diagnostics.Tools.Monitor"

const char *const log_level_names[] = {"Trace", "Debug", "Information", "Warning", "Error", "Critical", "None", NULL};
const char *const log_level_abbreviations[] = {"trce", "dbug", "info", "warn", "fail", "crit"};

static const char *const formats[] = {"Simple", "Json", "Systemd", NULL};

static const struct setting_spec formatter_settings[] = {
    {"TimestampFormat", SETTING_TEXT},
    {"UseUtcTimestamp", SETTING_BOOL},
    {"IncludeScopes", SETTING_IDLE, .why = "each message names its process and its rule"},
    {"SingleLine", SETTING_IDLE, .why = "each message is one line"},
    {"ColorBehavior", SETTING_IDLE, .why = "the log has no colours"},
    {"JsonWriterOptions", SETTING_IDLE, .why = "each message is one line"},
    {0},
};

static const struct setting_spec console_settings[] = {
    {"FormatterName", SETTING_CHOICE, .choices = formats},
    {"FormatterOptions", SETTING_SECTION, .members = formatter_settings},
    {"LogToStandardErrorThreshold", SETTING_CHOICE, SETTING_NUMBERED, .choices = log_level_names},
    {"LogLevel", SETTING_CHOICE, SETTING_MANY | SETTING_NUMBERED, .choices = log_level_names},
    {0},
};

const struct setting_spec journal_settings[] = {
    {"LogLevel", SETTING_CHOICE, SETTING_MANY | SETTING_NUMBERED, .choices = log_level_names},
    {"Console", SETTING_SECTION, .members = console_settings},
    {"EventLog", SETTING_IDLE, .why = "the log goes to the console alone"},
    {"Debug", SETTING_IDLE, .why = "the log goes to the console alone"},
    {"EventSource", SETTING_IDLE, .why = "the log goes to the console alone"},
    {"CaptureScopes", SETTING_IDLE, .why = "each message names its process and its rule"},
    {0},
};

// The longest prefix of our category decides. "Microsoft" alone is there to silence ASP.NET.
static enum log_level find_threshold(const struct setting *levels, enum log_level otherwise)
{
    size_t longest = strlen("Microsoft.");
    int level = setting_choice(levels, "Default", log_level_names, (int)otherwise);
    setting_each (entry, levels) {
        size_t size = strlen(entry->key);
        if (size > longest && strncasecmp(entry->key, CATEGORY, size) == 0) {
            longest = size;
            level = setting_choice(entry, "", log_level_names, level);
        }
    }
    return (enum log_level)level;
}

void journal_init(struct journal *journal, const struct setting *logging)
{
    const struct setting *console = setting_find(logging, "Console");
    enum log_level general = find_threshold(setting_find(logging, "LogLevel"), LOG_INFORMATION);
    *journal = (struct journal){
        .threshold = find_threshold(setting_find(console, "LogLevel"), general),
        .stderr_threshold = setting_choice(console, "LogToStandardErrorThreshold", log_level_names, LOG_WARNING),
        .format = setting_choice(console, "FormatterName", formats, JOURNAL_SIMPLE),
        .is_utc = setting_bool(console, "FormatterOptions:UseUtcTimestamp", false),
    };
    const char *time_format =
        setting_text(console, "FormatterOptions:TimestampFormat", journal->format == JOURNAL_SYSTEMD ? "" : "o");
    snprintf(journal->time_format, sizeof journal->time_format, "%s",
             text_same(time_format, "o") ? "yyyy-MM-ddTHH:mm:ss.fffK" : time_format);
}

// A run of `size` equal letters in a custom date format of .NET.
static void put_time_field(char letter, int size, const struct tm *time, int64_t unix_ns, struct buffer *out)
{
    static const char letters[] = "yMdHhms";
    const int values[] = {size > 2 ? time->tm_year + 1900 : time->tm_year % 100,
                          time->tm_mon + 1,
                          time->tm_mday,
                          time->tm_hour,
                          (time->tm_hour + 11) % 12 + 1,
                          time->tm_min,
                          time->tm_sec};
    AUTO_FREE char *fraction = xasprintf("%09lld", (long long)(unix_ns % NS_PER_SECOND));
    long minutes = labs(time->tm_gmtoff) / 60;
    if (strchr(letters, letter))
        buffer_printf(out, "%0*d", size, values[strchr(letters, letter) - letters]);
    else if (letter == 'f' || letter == 'F')
        buffer_printf(out, "%.*s", size, fraction);
    else if (letter == 'K' && !minutes)
        buffer_put_char(out, 'Z');
    else if (letter == 'K' || letter == 'z')
        buffer_printf(out, "%c%02ld:%02ld", time->tm_gmtoff < 0 ? '-' : '+', minutes / 60, minutes % 60);
    else if (letter != '\'' && letter != '\\')
        buffer_fill(out, letter, (size_t)size);
}

static void put_time(const struct journal *journal, struct buffer *out)
{
    int64_t unix_ns = clock_unix_ns();
    struct tm time;
    (journal->is_utc ? gmtime_r : localtime_r)(&(time_t){unix_ns / NS_PER_SECOND}, &time);
    for (const char *at = journal->time_format; *at;) {
        size_t size = strspn(at, (char[]){*at, '\0'});
        put_time_field(*at, (int)size, &time, unix_ns, out);
        at += size;
    }
}

static void put_json(enum log_level level, const char *time, const char *text, struct buffer *out)
{
    struct json json = {out};
    json_open(&json, '{');
    json_text_member(&json, "Timestamp", time);
    json_text_member(&json, "LogLevel", log_level_names[level]);
    json_text_member(&json, "Category", CATEGORY);
    json_text_member(&json, "Message", text);
    json_close(&json, '}');
}

static void write_entry(const struct journal *journal, enum log_level level, const char *text)
{
    static const char priorities[] = "776432"; // of syslog
    if (level < journal->threshold)
        return;
    SCOPED(buffer) struct buffer time = {0}, line = {0};
    put_time(journal, &time);
    if (journal->format == JOURNAL_JSON) {
        put_json(level, buffer_text(&time), text, &line);
    } else {
        if (journal->format == JOURNAL_SYSTEMD)
            buffer_printf(&line, "<%c>", priorities[level]);
        buffer_puts(&line, buffer_text(&time));
        buffer_printf(&line, "%s%s: ", time.size && time.data[time.size - 1] != ' ' ? " " : "",
                      log_level_abbreviations[level]);
        text_put_printable(&line, text);
    }
    buffer_put_char(&line, '\n');
    file_write_all(level < journal->stderr_threshold ? STDOUT_FILENO : STDERR_FILENO, line.data, line.size);
}

void journal_say(const struct journal *journal, enum log_level level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = xvasprintf(format, arguments);
    va_end(arguments);
    write_entry(journal, level, text);
}

void journal_fail(const struct journal *journal, enum log_level level, struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *text = xvasprintf(format, arguments);
    va_end(arguments);
    AUTO_FREE char *description = error_explain(err);
    journal_say(journal, level, "%s: %s", text, description);
    error_destroy(err);
}

static void deliver(void *context, enum message_kind kind, const char *text)
{
    write_entry(context, kind == MESSAGE_WARNING ? LOG_WARNING : LOG_INFORMATION, text);
}

struct messenger journal_messenger(struct journal *journal)
{
    return (struct messenger){deliver, journal};
}
