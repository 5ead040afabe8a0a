#include "monitor/watch/metrics.h"

#include <ctype.h>
#include <math.h>

#include "base/interner.h"
#include "base/json.h"
#include "base/text.h"

enum { LONGEST_TEXT = 1024, SILENT_INTERVALS = 3 };

struct metric {
    char *name, *help, *labels;
    bool is_summary;
    double value;
    int64_t stale_ns;
};

void metrics_deinit(struct metrics *metrics)
{
    array_each (metric, &metrics->all) {
        free(metric->name);
        free(metric->help);
        free(metric->labels);
    }
    array_deinit(&metrics->all);
    map_deinit(&metrics->numbers);
    *metrics = (struct metrics){0};
}

// As Microsoft's monitor spells names, so that dashboards go on working.
static void put_word(const char *text, bool is_provider, struct buffer *out)
{
    size_t start = out->size;
    for (const char *at = text, *end = text + strnlen(text, LONGEST_TEXT); at < end;) {
        bool is_first = at == text || (is_provider && out->size == start);
        uint32_t c = text_next(&at, end);
        bool is_valid = c == '_' || (c < 0x80 && (is_first ? isalpha((int)c) : isalnum((int)c)));
        if (is_valid)
            buffer_put_char(out, (char)(is_provider ? tolower((int)c) : (int)c));
        else if (!is_provider)
            buffer_put_char(out, '_');
    }
    if (out->size == start)
        buffer_put_char(out, '_');
}

static char *spell_name(const struct reading *reading)
{
    const char *unit = reading->unit;
    unit = text_same(unit, "count") ? "" : text_equal(unit, "%") ? "ratio" : unit;
    unit = text_same(unit, "B") || text_same(unit, "MB") ? "bytes" : unit;
    struct buffer name = {0};
    put_word(reading->provider, true, &name);
    buffer_put_char(&name, '_');
    put_word(reading->name, false, &name);
    if (*unit) {
        buffer_put_char(&name, '_');
        put_word(unit, false, &name);
    }
    return buffer_detach(&name);
}

static void put_escaped(const char *text, bool in_quotes, struct buffer *out)
{
    for (const char *at = text, *end = text + strnlen(text, LONGEST_TEXT); at < end;) {
        uint32_t c = text_next(&at, end);
        if (c == '\\' || c == '\n' || (c == '"' && in_quotes))
            buffer_put_char(out, '\\');
        text_put_character(out, c == '\n' ? 'n' : c);
    }
}

struct labels {
    struct buffer text;
    struct interner names;
};

// Of two with one name the first counts, so no tag can pose as another process.
static void add_label(struct labels *labels, const char *key, const char *value)
{
    SCOPED(buffer) struct buffer name = {0};
    put_word(key, false, &name);
    if (interner_find(&labels->names, name.data, name.size) || text_starts_with(buffer_text(&name), "__"))
        return;
    interner_add(&labels->names, name.data, name.size);
    buffer_printf(&labels->text, "%s%s=\"", labels->text.size ? "," : "", buffer_text(&name));
    put_escaped(value, true, &labels->text);
    buffer_put_char(&labels->text, '"');
}

// Tags come as `key=value,key=value`, and nothing in them is escaped. A comma that no key follows is part of a value.
static void add_tags(struct labels *labels, const char *tags)
{
    AUTO_FREE char *copy = xstrdup(tags);
    for (char *key = copy, *equals; *key && (equals = strchr(key + 1, '='));) {
        char *end = equals + strcspn(equals, ",");
        while (*end && end[1 + strcspn(end + 1, ",=")] != '=')
            end += 1 + strcspn(end + 1, ",");
        char *next = end + (*end != 0);
        *equals = *end = '\0';
        add_label(labels, key, equals + 1);
        key = next;
    }
}

static char *spell_labels(const struct subject_identity *id, const struct reading *reading)
{
    struct labels labels = {0};
    AUTO_FREE char *pid = xasprintf("%d", id->pid);
    AUTO_FREE char *tags = xstrdup(reading->tags);
    add_label(&labels, "process_id", pid);
    add_label(&labels, "process_name", id->app);
    add_label(&labels, "process_uid", id->uid);
    char *percentile = reading->kind == READING_QUANTILE ? strrchr(tags, '=') : NULL;
    if (percentile) {
        AUTO_FREE char *quantile = xasprintf("%g", strtod(percentile + 1, NULL) / 100);
        add_label(&labels, "quantile", quantile);
        *(strrchr(tags, ',') ? strrchr(tags, ',') : tags) = '\0';
    }
    add_tags(&labels, tags);
    add_tags(&labels, reading->instrument_tags);
    add_tags(&labels, reading->meter_tags);
    interner_deinit(&labels.names);
    return buffer_detach(&labels.text);
}

bool metrics_take(struct metrics *metrics, const struct subject_identity *id, const struct reading *reading)
{
    uint64_t key = reading_series_key(reading);
    if (!map_get(&metrics->numbers, key)) {
        if (metrics->all.count == METRICS_MAX_SERIES)
            return metrics->left_out++ > 0;
        struct buffer help = {0};
        put_escaped(*reading->title ? reading->title : reading->name, false, &help);
        *array_push(&metrics->all) = (struct metric){spell_name(reading), buffer_detach(&help),
                                                     spell_labels(id, reading), reading->kind == READING_QUANTILE};
        *map_at(&metrics->numbers, key) = metrics->all.count;
    }
    struct metric *metric = array_at(&metrics->all, map_get(&metrics->numbers, key) - 1);
    metric->value = reading->value * (text_same(reading->unit, "MB") ? 1e6 : 1);
    metric->stale_ns = clock_monotonic_ns() + SILENT_INTERVALS * MAX_OF(reading->interval_ns, 5 * NS_PER_SECOND);
    return true;
}

void metrics_page_add(struct metrics_page *page, const struct metrics *metrics)
{
    int64_t now_ns = clock_monotonic_ns();
    array_each (metric, &metrics->all)
        if (now_ns < metric->stale_ns)
            *array_push(&page->rows) = metric;
}

static int compare_rows(const void *a, const void *b)
{
    const struct metric *x = *(const struct metric *const *)a, *y = *(const struct metric *const *)b;
    int order = strcmp(x->name, y->name);
    return order ? order : strcmp(x->labels, y->labels);
}

static void put_value(double value, struct buffer *out)
{
    if (isfinite(value))
        json_number(&(struct json){out}, value);
    else
        buffer_puts(out, isnan(value) ? "NaN" : value > 0 ? "+Inf" : "-Inf");
}

// Names that differ only in their punctuation become one, and Prometheus takes a series once and a name with one type.
void metrics_page_write(struct metrics_page *page, struct buffer *out)
{
    array_sort(&page->rows, compare_rows);
    const struct metric *last = NULL;
    array_each (row, &page->rows) {
        const struct metric *metric = *row;
        if (!last || !text_equal(last->name, metric->name))
            buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", metric->name, metric->help, metric->name,
                          metric->is_summary ? "summary" : "gauge");
        else if (last->is_summary != metric->is_summary || text_equal(last->labels, metric->labels))
            continue;
        buffer_printf(out, "%s{%s} ", metric->name, metric->labels);
        put_value(metric->value, out);
        buffer_put_char(out, '\n');
        last = metric;
    }
    array_deinit(&page->rows);
}
