#include "analysis/findings/rule.h"

#include <stdio.h>

#include "base/text.h"

static void conclude(struct exam *exam, const char *result, const char *format, va_list arguments) PRINTF(3, 0);
static void conclude(struct exam *exam, const char *result, const char *format, va_list arguments)
{
    exam->result = result;
    exam->detail = arena_vprintf(&exam->chart->arena, format, arguments);
}

void exam_pass(struct exam *exam, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    conclude(exam, "passed", format, arguments);
    va_end(arguments);
}

void exam_skip(struct exam *exam, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    conclude(exam, "not checked", format, arguments);
    va_end(arguments);
}

struct finding *exam_find(struct exam *exam, enum severity severity, double impact, const char *title, ...)
{
    va_list arguments;
    va_start(arguments, title);
    conclude(exam, "found", title, arguments);
    va_end(arguments);
    struct finding *finding = array_push(&exam->findings);
    *finding = (struct finding){exam->rule, severity, fmin(fmax(impact, 0), 1), exam->detail};
    return finding;
}

static void add_sentence(struct buffer *out, const char *format, va_list arguments) PRINTF(2, 0);
static void add_sentence(struct buffer *out, const char *format, va_list arguments)
{
    AUTO_FREE char *sentence = xvasprintf(format, arguments);
    buffer_printf(out, "%s%s", out->size ? " " : "", sentence);
}

void finding_say(struct finding *finding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_sentence(&finding->evidence, format, arguments);
    va_end(arguments);
}

void finding_advise(struct finding *finding, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_sentence(&finding->advice, format, arguments);
    va_end(arguments);
}

void finding_blame(struct finding *finding, const struct blame *blame)
{
    finding->culprit = blame->method;
    finding->callers = blame->callers;
}

// Only some commands go through a monitor. A dump stands in for a look at the live process.
static const char *command_for_remote(struct chart *chart, const char *before, const char *after)
{
    if (text_equal(before, "doctor") || text_equal(before, "trace collect"))
        return arena_printf(&chart->arena, "clrlens %s %s %s", before, chart->remote, after);
    if (text_equal(before, "top"))
        return command_for(chart, NULL, NULL, "cpu");
    return arena_printf(&chart->arena, "clrlens dump collect %s --type Heap -o app.dmp && clrlens report app.dmp %s",
                        chart->remote, text_equal(before, "report") ? after : "threads");
}

const char *command_for_process(struct chart *chart, const char *before, const char *after)
{
    if (chart->remote)
        return command_for_remote(chart, before, after);
    const char *pid = chart->pid ? arena_printf(&chart->arena, "%u", chart->pid) : "PID";
    return arena_printf(&chart->arena, "clrlens %s -p %s%s%s", before, pid, *after ? " " : "", after);
}

const char *command_for_files(struct chart *chart, const char *verb, const char *first, const char *second,
                              const char *after)
{
    SCOPED(buffer) struct buffer command = {0};
    buffer_printf(&command, "clrlens %s ", verb);
    text_put_shell_word(&command, first);
    if (second) {
        buffer_put_char(&command, ' ');
        text_put_shell_word(&command, second);
    }
    buffer_printf(&command, "%s%s", *after ? " " : "", after);
    return arena_strdup(&chart->arena, buffer_text(&command));
}

const char *command_for(struct chart *chart, const char *path, const char *profile, const char *view)
{
    if (path)
        return command_for_files(chart, "report", path, NULL, view);
    AUTO_FREE char *rest = xasprintf("%s%s%s--duration 10s && clrlens report trace.nettrace %s",
                                     profile ? "--profile " : "", profile ? profile : "", profile ? " " : "", view);
    return command_for_process(chart, "trace collect", rest);
}

// A pattern that needs no quoting in a shell: the type and the method, as far as they are plain.
static void put_pattern(const char *method, struct buffer *out)
{
    const char *start = method + strlen(method);
    for (int dots = 0; start > method && !strchr("<>,[]$|`' ", start[-1]) && (dots += start[-1] == '.') < 2;)
        start--;
    start += *start == '.';
    text_put_shell_word(out, *start ? start : ".");
}

const char *command_for_evidence(struct chart *chart, enum evidence kind, const char *method)
{
    static const struct {
        const char *profile, *view;
        bool has_stacks;
    } views[EVIDENCE_KINDS] = {
        [EVIDENCE_CPU] = {NULL, "cpu", true},
        [EVIDENCE_WALL] = {"wall", "wall", true},
        [EVIDENCE_MOMENT] = {NULL, "threads"},
        [EVIDENCE_WAITS] = {"waits", "waits"},
        [EVIDENCE_ALLOCATIONS] = {"gc-verbose", "alloc", true},
        [EVIDENCE_CONTENTION] = {"contention", "contention"},
        [EVIDENCE_BLOCKED] = {"contention", "contention"},
        [EVIDENCE_EXCEPTIONS] = {"exceptions", "exceptions"},
        [EVIDENCE_JIT] = {"jit", "jit"},
        [EVIDENCE_AWAITS] = {"requests", "requests"},
        [EVIDENCE_COLLECTIONS] = {"gc-collect", "gc"},
    };
    if (kind == EVIDENCE_MOMENT && !chart->evidence[kind].path)
        return command_for_process(chart, "stack report", "--group");
    SCOPED(buffer) struct buffer view = {0};
    buffer_puts(&view, views[kind].view);
    if (method && views[kind].has_stacks) {
        buffer_puts(&view, " --tree --focus ");
        put_pattern(method, &view);
    }
    return command_for(chart, chart->evidence[kind].path, views[kind].profile, buffer_text(&view));
}

static int64_t whole(double number)
{
    return isnan(number) ? 0 : llround(fmax(fmin(number, 9e18), -9e18));
}

struct formatted say_number(double number)
{
    struct formatted result = format_count(whole(number));
    if (fabs(number) < 9.95)
        snprintf(result.text, sizeof result.text, "%.*g", fabs(number) < 1 ? 1 : 2, fabs(number) < 0.005 ? 0 : number);
    return result;
}

struct formatted say_percent(double share)
{
    struct formatted result;
    snprintf(result.text, sizeof result.text, "%.30s%%", say_number(100 * share).text);
    return result;
}

struct formatted say_times(double count)
{
    struct formatted result = {"once"};
    if (whole(count) != 1)
        snprintf(result.text, sizeof result.text, "%.30s times", say_number(count).text);
    return result;
}

struct formatted say_threads(double count)
{
    struct formatted number = say_number(count), result;
    snprintf(result.text, sizeof result.text, "%.30s thread%s", number.text, text_equal(number.text, "1") ? "" : "s");
    return result;
}

struct formatted say_bytes(double bytes)
{
    return format_size(whole(bytes));
}

struct formatted say_ms(double ms)
{
    return format_duration(whole(ms * 1e6));
}

double share_without_names(struct chart *chart, enum evidence kind)
{
    const bool *unnamed = chart_mark(chart, REACH_ANYWHERE, NAMES("[unnamed]"));
    const bool *named = chart_mark(chart, REACH_LEAF, NAMES(""));
    return share_of(chart_blame(chart, kind, (struct sieve){unnamed, .without = named}).chosen,
                    chart->evidence[kind].total);
}
