#include "render/compat/counter_rows.h"

#include <math.h>

#include "base/json.h"
#include "base/units.h"
#include "render/render.h"

static const char *type_name(const struct reading *reading)
{
    return reading->kind == READING_RATE ? "Rate" : "Metric";
}

void counter_put_value(struct buffer *out, double value)
{
    if (isfinite(value))
        json_number(&(struct json){.out = out}, value);
    else
        buffer_puts(out, isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity");
}

static void put_csv_head(struct buffer *out, const char *process, int64_t start_ns)
{
    (void)process;
    (void)start_ns;
    buffer_puts(out, "Timestamp,Provider,Counter Name,Counter Type,Mean/Increment\n");
}

static void put_csv_row(struct buffer *out, const struct reading *reading, bool is_first)
{
    (void)is_first;
    SCOPED(buffer) struct buffer name = {0};
    reading_put_label(reading, &name);
    reading_put_tags(reading, &name);
    buffer_printf(out, "%s,", format_utc(reading->time_ns).text);
    render_csv_text(out, reading->provider);
    buffer_put_char(out, ',');
    render_csv_text(out, buffer_text(&name));
    buffer_printf(out, ",%s,", type_name(reading));
    counter_put_value(out, reading->value);
    buffer_put_char(out, '\n');
}

static void put_json_head(struct buffer *out, const char *process, int64_t start_ns)
{
    struct json json = {out};
    json_open(&json, '{');
    json_text_member(&json, "TargetProcess", process);
    json_text_member(&json, "StartTime", format_utc(start_ns).text);
    json_key(&json, "Events");
    json_open(&json, '[');
}

void counter_put_json(struct buffer *out, const struct reading *reading)
{
    SCOPED(buffer) struct buffer name = {0};
    reading_put_label(reading, &name);
    struct json json = {out};
    json_open(&json, '{');
    json_text_member(&json, "timestamp", format_utc(reading->time_ns).text);
    json_text_member(&json, "provider", reading->provider);
    json_text_member(&json, "name", buffer_text(&name));
    json_text_member(&json, "tags", reading->tags);
    json_text_member(&json, "counterType", type_name(reading));
    json_text_member(&json, "meterTags", reading->meter_tags);
    json_text_member(&json, "instrumentTags", reading->instrument_tags);
    json_key(&json, "value");
    json_number(&json, reading->value);
    json_close(&json, '}');
}

static void put_json_row(struct buffer *out, const struct reading *reading, bool is_first)
{
    buffer_puts(out, is_first ? "\n" : ",\n");
    counter_put_json(out, reading);
}

const struct counter_layout counter_layouts[] = {
    [COUNTERS_CSV] = {".csv", put_csv_head, put_csv_row, ""},
    [COUNTERS_JSON] = {".json", put_json_head, put_json_row, "\n]}\n"},
};
