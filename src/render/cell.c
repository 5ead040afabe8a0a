#include "render/cell.h"

#include <math.h>

#include "base/text.h"
#include "base/units.h"

void cell_put_number(struct buffer *out, struct value value)
{
    if (value.kind == VALUE_INTEGER)
        buffer_put_decimal(out, value.integer, 0);
    else if (fabs(value.number) < 1e12 && (fabs(value.number) >= 0.1 || value.number == 0))
        buffer_put_decimal(out, llround(value.number * 1e6), 6);
    else if (isfinite(value.number))
        buffer_printf(out, "%.*g", fabs(value.number) < 1 ? 6 : 15, value.number);
}

void cell_put_json(struct json *json, struct value value)
{
    if (value.kind == VALUE_TEXT) {
        json_string(json, value.text);
    } else if (value.kind == VALUE_JSON) {
        json_raw(json, value.text);
    } else if (value.kind == VALUE_BOOL) {
        json_bool(json, value.integer);
    } else {
        bool is_number = value.kind == VALUE_INTEGER || (value.kind == VALUE_NUMBER && isfinite(value.number));
        json_raw(json, is_number ? "" : "null");
        if (is_number)
            cell_put_number(json->out, value);
    }
}

static void put_quantity(struct buffer *out, struct value value, enum unit unit)
{
    double number = value_as_number(value);
    bool fits = fabs(number) < (unit == UNIT_MS ? 9e12 : 9e18); // false for NaN
    if (fits && unit == UNIT_MS)
        buffer_puts(out, format_duration(llround(number * 1e6)).text);
    else if (fits && unit == UNIT_BYTES)
        buffer_puts(out, format_size(llround(number)).text);
    else if (fits && unit == UNIT_COUNT)
        buffer_puts(out, format_count(llround(number)).text);
    else if (unit == UNIT_TIME_MS)
        buffer_printf(out, "%.4f s", number / 1000);
    else if (unit == UNIT_PERCENT)
        buffer_printf(out, "%.1f%%", number);
    else if (value.kind == VALUE_INTEGER)
        cell_put_number(out, value);
    else if (number != 0 && fabs(number) < 0.1)
        buffer_printf(out, "%.2g", number);
    else
        buffer_printf(out, "%.*f", number == floor(number) ? 0 : 2, number);
}

void cell_put_readable(struct buffer *out, struct value value, enum unit unit, bool is_change)
{
    if (is_change && value_as_number(value) > 0)
        buffer_put_char(out, '+');
    switch (value.kind) {
    case VALUE_NONE:
        buffer_put_char(out, '-');
        break;
    case VALUE_TEXT:
    case VALUE_JSON:
        text_put_printable(out, value.text);
        break;
    case VALUE_BOOL:
        buffer_puts(out, value.integer ? "yes" : "no");
        break;
    case VALUE_INTEGER:
    case VALUE_NUMBER:
        put_quantity(out, value, unit);
        break;
    }
}

bool cell_put_summary(struct buffer *out, const struct report *report, size_t index)
{
    const struct summary_field *first = &report->summary.items[index],
                               *end = report->summary.items + report->summary.count;
    bool has_value = false;
    for (const struct summary_field *field = first; first->title && field < end && (field == first || field->joint);
         field++) {
        buffer_puts(out, field == first ? "" : field->joint);
        cell_put_readable(out, field->value, field->unit, field->is_change);
        has_value |= field->value.kind != VALUE_NONE;
        double before = value_as_number(first->value);
        if (field->is_change && value_as_number(field->value) != 0 && before > 0 && field->unit != UNIT_PERCENT)
            buffer_printf(out, " (%+.0f%%)", 100 * value_as_number(field->value) / before);
    }
    return has_value;
}
