#include "render/findings.h"

#include "base/text.h"
#include "render/cell.h"
#include "render/text_table.h"

#define STYLE_CRITICAL "1;31"
#define STYLE_NOTE "1;36"
#define STYLE_WELL "1;32"

enum { WIDEST = 110, LABEL_INDENT = 3, TEXT_INDENT = 10, CHECK_WIDTH = 23 };

static int64_t count_of(const struct report *report, const char *key)
{
    return (int64_t)value_as_number(report_find_field(report, key)->value);
}

// "Shop, process 17, .NET 10.0.0, watched for 15.0 s".
static void put_patient(const struct report *report, struct buffer *out)
{
    static const struct {
        const char *key, *before;
    } parts[] = {{"app", ""},
                 {"pid", "process "},
                 {"runtime", ".NET "},
                 {"duration_ms", "seen for "},
                 {"paused_ms", "paused by us for "}};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const struct summary_field *field = report_find_field(report, parts[i].key);
        if (!field || !field->title || field->value.kind == VALUE_NONE)
            continue;
        buffer_printf(out, "%s%s", out->size ? ", " : "", parts[i].before);
        cell_put_readable(out, field->value, field->unit, false);
    }
}

// "1 critical finding, 2 warnings", or "Nothing wrong".
static void put_verdict(const struct report *report, struct buffer *out)
{
    static const struct {
        const char *key, *noun;
    } kinds[] = {{"critical", "critical finding"}, {"warnings", "warning"}, {"notes", "note"}};
    const char *verdict = report_find_field(report, "verdict")->value.text;
    if (text_starts_with(verdict, "nothing"))
        buffer_puts(out, text_equal(verdict, "nothing wrong") ? "Nothing wrong" : "Nothing here can be checked");
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        long long count = count_of(report, kinds[i].key);
        if (count)
            buffer_printf(out, "%s%lld %s%s", out->size ? ", " : "", count, kinds[i].noun, count > 1 ? "s" : "");
    }
}

// From 1, or 0 for none. A row names only its cause's rule, so of that rule's findings one in the same place wins.
static size_t number_of_cause(const struct table *findings, size_t row)
{
    const char *cause = table_text(findings, row, "caused_by"), *culprit = table_text(findings, row, "culprit");
    size_t first = 0;
    for (size_t i = 0; cause && i < row; i++) {
        const char *place = table_text(findings, i, "culprit");
        if (!text_equal(table_text(findings, i, "id"), cause))
            continue;
        if (culprit && place && text_equal(place, culprit))
            return i + 1;
        first = first ? first : i + 1;
    }
    return first;
}

static bool has_result(const struct table *checks, size_t row, const char *result)
{
    return text_equal(table_text(checks, row, "result"), result);
}

// The ids of the checks from `first` on with its result, and with its detail too if `by_detail`. False if an earlier
// check is like it, and has listed them.
static bool list_alike(const struct table *checks, size_t first, bool by_detail, struct buffer *out)
{
    out->size = 0;
    for (size_t row = 0; row < checks->row_count; row++) {
        if (!has_result(checks, row, table_text(checks, first, "result")) ||
            (by_detail && !text_equal(table_text(checks, row, "detail"), table_text(checks, first, "detail"))))
            continue;
        if (row < first)
            return false;
        buffer_printf(out, "%s%s", out->size ? ", " : "", table_text(checks, row, "id"));
    }
    return true;
}

struct sheet {
    const struct text_style *style;
    struct buffer *out;
};

static void put_styled(const struct sheet *sheet, const char *style, const char *text)
{
    SCOPED(buffer) struct buffer safe = {0};
    text_put_printable(&safe, text);
    text_style_put(sheet->style, style, buffer_text(&safe), sheet->out);
}

// On a terminal, breaks lines between words. Elsewhere the text stays on one line, for grep.
static void put_wrapped(const struct sheet *sheet, size_t indent, const char *text)
{
    size_t width = sheet->style->width ? MIN_OF(sheet->style->width, WIDEST) - 1 : 0;
    text_put_wrapped(sheet->out, text, indent, indent, width);
}

static void put_label(const struct sheet *sheet, const char *label, size_t width)
{
    buffer_fill(sheet->out, ' ', LABEL_INDENT);
    put_styled(sheet, STYLE_FAINT, label);
    buffer_fill(sheet->out, ' ', width - MIN_OF(strlen(label), width - 1));
}

// Without a style it is wrapped. With one it stays whole, to be copied.
static void put_part(const struct sheet *sheet, const char *label, const char *style, const char *text)
{
    if (!text || !*text)
        return;
    put_label(sheet, label, TEXT_INDENT - LABEL_INDENT);
    if (!style) {
        put_wrapped(sheet, TEXT_INDENT, text);
        return;
    }
    put_styled(sheet, style, text);
    buffer_put_char(sheet->out, '\n');
}

// A symptom and a note are told briefly, so that the eye stays with what has to be done.
static void put_finding(const struct sheet *sheet, const struct table *findings, size_t row)
{
    const char *severity = table_text(findings, row, "severity"), *callers = table_text(findings, row, "callers");
    bool is_critical = text_equal(severity, "critical"), is_note = text_equal(severity, "info");
    size_t cause = number_of_cause(findings, row);
    AUTO_FREE char *tag = cause ? xasprintf("[%s, follows from %zu]", table_text(findings, row, "id"), cause)
                                : xasprintf("[%s]", table_text(findings, row, "id"));
    buffer_printf(sheet->out, "\n%zu. ", row + 1);
    put_styled(sheet,
               is_critical ? STYLE_CRITICAL
               : is_note   ? STYLE_NOTE
                           : STYLE_WARNING,
               is_critical ? "CRITICAL"
               : is_note   ? "Note"
                           : "WARNING");
    buffer_puts(sheet->out, "  ");
    put_styled(sheet, STYLE_BOLD, table_text(findings, row, "title"));
    buffer_puts(sheet->out, "  ");
    put_styled(sheet, STYLE_FAINT, tag);
    buffer_put_char(sheet->out, '\n');
    put_part(sheet, "Where", STYLE_BOLD, table_text(findings, row, "culprit"));
    if (!cause && !is_note)
        put_part(sheet, "From", NULL, callers);
    put_part(sheet, "Seen", NULL, table_text(findings, row, "evidence"));
    if (!cause)
        put_part(sheet, "Fix", NULL, table_text(findings, row, "advice"));
    if (!cause && !is_note)
        put_part(sheet, "More", STYLE_FAINT, table_text(findings, row, "command"));
}

static void put_heading(const struct sheet *sheet, const char *heading)
{
    buffer_put_char(sheet->out, '\n');
    put_styled(sheet, STYLE_BOLD, heading);
    buffer_put_char(sheet->out, '\n');
}

static void put_paragraph(const struct sheet *sheet, const char *text)
{
    buffer_fill(sheet->out, ' ', LABEL_INDENT);
    put_wrapped(sheet, LABEL_INDENT, text);
}

// With nothing wrong, what was measured is the news.
static void put_checks(const struct sheet *sheet, const struct table *checks, bool in_full)
{
    SCOPED(buffer) struct buffer ids = {0};
    for (size_t row = 0; row < checks->row_count; row++) {
        if (!has_result(checks, row, "passed"))
            continue;
        if (list_alike(checks, row, false, &ids)) {
            put_heading(sheet, "Passed");
            if (!in_full)
                put_paragraph(sheet, buffer_text(&ids));
        }
        if (in_full) {
            put_label(sheet, table_text(checks, row, "id"), CHECK_WIDTH);
            put_wrapped(sheet, LABEL_INDENT + CHECK_WIDTH, table_text(checks, row, "detail"));
        }
    }
}

static void put_unchecked(const struct sheet *sheet, const struct table *checks)
{
    SCOPED(buffer) struct buffer ids = {0};
    for (size_t row = 0; row < checks->row_count; row++) {
        if (!has_result(checks, row, "not checked"))
            continue;
        if (list_alike(checks, row, false, &ids))
            put_heading(sheet, "Not checked");
        if (list_alike(checks, row, true, &ids)) {
            buffer_printf(&ids, ": %s", table_text(checks, row, "detail"));
            put_paragraph(sheet, buffer_text(&ids));
        }
    }
}

void render_findings_text(const struct report *report, const struct text_style *style, struct output *out)
{
    const struct sheet sheet = {style, &out->buffer};
    const struct table *findings = report_find_table(report, "findings"), *checks = report_find_table(report, "checks");
    bool is_critical = count_of(report, "critical"), is_well = !is_critical && !count_of(report, "warnings");
    SCOPED(buffer) struct buffer patient = {0}, verdict = {0};
    put_patient(report, &patient);
    put_verdict(report, &verdict);
    put_styled(&sheet, is_critical ? STYLE_CRITICAL : is_well ? STYLE_WELL : STYLE_WARNING, buffer_text(&verdict));
    buffer_printf(&out->buffer, "%s%s\n", patient.size ? ": " : "", buffer_text(&patient));
    for (size_t row = 0; row < findings->row_count; row++)
        put_finding(&sheet, findings, row);
    put_checks(&sheet, checks, is_well);
    put_unchecked(&sheet, checks);

    // The warnings and the advice are as in any report.
    struct report rest = {.advice = report->advice};
    rest.warnings.items = report->warnings.items;
    rest.warnings.count = report->warnings.count;
    if (rest.warnings.count || rest.advice)
        buffer_put_char(&out->buffer, '\n');
    render_text(&rest, style, out);
}

static void put_item(struct buffer *out, const char *label, const char *text)
{
    if (!text || !*text)
        return;
    buffer_printf(out, "- **%s:** ", label);
    render_markdown_text(out, text);
    buffer_put_char(out, '\n');
}

void render_findings_markdown(const struct report *report, struct output *out)
{
    const struct table *findings = report_find_table(report, "findings");
    struct table *checks = report_find_table(report, "checks");
    struct buffer *page = &out->buffer;
    SCOPED(buffer) struct buffer patient = {0}, verdict = {0};
    put_patient(report, &patient);
    put_verdict(report, &verdict);
    buffer_printf(page, "## %s\n\n", buffer_text(&verdict));
    render_markdown_text(page, buffer_text(&patient));
    buffer_puts(page, "\n\n");
    for (size_t row = 0; row < findings->row_count; row++) {
        buffer_printf(page, "### %zu. ", row + 1);
        render_markdown_text(page, table_text(findings, row, "title"));
        buffer_printf(page, " (%s, `%s`)\n\n", table_text(findings, row, "severity"), table_text(findings, row, "id"));
        put_item(page, "Follows from", table_text(findings, row, "caused_by"));
        put_item(page, "Where", table_text(findings, row, "culprit"));
        put_item(page, "From", table_text(findings, row, "callers"));
        put_item(page, "Seen", table_text(findings, row, "evidence"));
        put_item(page, "Fix", table_text(findings, row, "advice"));
        put_item(page, "More", table_text(findings, row, "command"));
        buffer_put_char(page, '\n');
    }
    struct report rest = {.tables = {&checks, 1}};
    rest.warnings.items = report->warnings.items;
    rest.warnings.count = report->warnings.count;
    render_markdown(&rest, out);
}
