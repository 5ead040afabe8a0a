#include "render/cell.h"

#include <math.h>

#include "base/text.h"
#include "base/units.h"

void cell_put_number(struct buffer *out, struct value value)
{
    if (value.kind == VALUE_INTEGER)
        buffer_put_decimal(out, value.integer, 0);
    else if (fabs(value.number) < 1e12 && (fabs(value.number) >= 1e-6 || value.number == 0))
        buffer_put_decimal(out, llround(value.number * 1e6), 6);
    else if (isfinite(value.number))
        buffer_printf(out, "%.15g", value.number);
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
    else
        buffer_printf(out, "%.*f", number == floor(number) ? 0 : 2, number);
}

void cell_put_readable(struct buffer *out, struct value value, enum unit unit)
{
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
