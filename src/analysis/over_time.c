#include "analysis/over_time.h"

#include <math.h>

#include "analysis/naming.h"
#include "base/sparkline.h"
#include "base/units.h"

// The busiest stretch takes in its neighbours while they are this busy, and is worth naming if it is this far above the
// mean.
#define SHOULDER 0.7
#define SPIKE 1.5
#define NOISE 4.0 // standard errors

size_t over_time_windows(const struct profile *profile, int64_t end_ns)
{
    int64_t windows = MAX_OF(end_ns - profile->origin_ns + profile->bucket_ns - 1, 0) / profile->bucket_ns;
    array_each (row, &profile->rows)
        windows = MAX_OF(windows, profile_facets(profile, row).bucket + 1);
    return (size_t)MIN_OF(windows, MAX_WINDOWS + 1);
}

double *over_time_by_method(const struct profile *profile, size_t windows, bool inclusive)
{
    uint32_t limit = method_table_limit(&profile->methods);
    double *weights = xcalloc((size_t)limit * windows, sizeof *weights);
    AUTO_FREE const struct profile_row **last_seen_in = xcalloc(limit, sizeof *last_seen_in);
    array_each (row, &profile->rows) {
        size_t window = MIN_OF(profile_facets(profile, row).bucket, windows - 1);
        for (uint32_t stack = row->stack; stack;
             stack = inclusive ? stack_table_node(&profile->stacks, stack).caller : 0) {
            uint32_t method = stack_table_node(&profile->stacks, stack).frame;
            weights[method * windows + window] += last_seen_in[method] == row ? 0 : row->weight;
            last_seen_in[method] = row;
        }
    }
    return weights;
}

static int64_t window_start_ns(const struct profile *profile, size_t window)
{
    return profile->origin_ns + (int64_t)window * profile->bucket_ns;
}

static void add_summary(const struct profile *profile, const double *totals, size_t windows, struct report *report)
{
    SCOPED(buffer) struct buffer text = {0};
    sparkline_put(&text, totals, windows);
    buffer_printf(&text, "  (%s each)", format_duration(profile->bucket_ns).text);
    report_add_field(report, "sparkline", "Over time", UNIT_TEXT, value_text(buffer_text(&text)));

    size_t peak = 0;
    for (size_t window = 0; window < windows; window++)
        peak = totals[window] > totals[peak] ? window : peak;
    size_t first = peak, last = peak;
    while (first && totals[first - 1] >= SHOULDER * totals[peak])
        first--;
    while (last + 1 < windows && totals[last + 1] >= SHOULDER * totals[peak])
        last++;
    text.size = 0;
    buffer_puts(&text, "--from ");
    buffer_put_decimal(&text, window_start_ns(profile, first), 9);
    buffer_puts(&text, "s --to ");
    buffer_put_decimal(&text, window_start_ns(profile, last + 1), 9);
    buffer_puts(&text, "s");
    double excess = totals[peak] * (double)windows / profile->total,
           samples_each = (double)profile->count / (double)windows;
    bool is_spike = excess > SPIKE + NOISE / sqrt(samples_each);
    report_add_field(report, "busiest", "Busiest", UNIT_TEXT, value_text(is_spike ? buffer_text(&text) : NULL));
}

void over_time_add(const struct profile *profile, int64_t end_ns, bool in_summary, struct report *report)
{
    const struct column columns[] = {
        {"start_ms", "From", UNIT_TIME_MS},
        {"end_ms", "To", UNIT_TIME_MS},
        {"total", "Total", profile->unit, ROLE_ADDITIVE},
        {"threads", profile->unit == UNIT_MS ? "Threads" : NULL, UNIT_NUMBER, ROLE_RATIO},
        {"top", "Heaviest", UNIT_TEXT},
    };
    size_t windows = over_time_windows(profile, end_ns);
    struct table *table = report_add_table(report, "over_time", NULL, columns, COUNT_OF(columns));
    if (!profile->count || !windows)
        return;
    AUTO_FREE double *weights = over_time_by_method(profile, windows, false);
    AUTO_FREE double *totals = xcalloc(windows, sizeof *totals);
    for (size_t window = 0; window < windows; window++) {
        uint32_t top = 0;
        for (uint32_t id = 1; id < method_table_limit(&profile->methods); id++) {
            totals[window] += weights[id * windows + window];
            top = weights[id * windows + window] > weights[top * windows + window] ? id : top;
        }
        SCOPED(buffer) struct buffer name = {0};
        if (top)
            profile_put_name(profile, top, false, &name);
        int64_t start_ns = window_start_ns(profile, window);
        int64_t length_ns = end_ns > start_ns ? MIN_OF(profile->bucket_ns, end_ns - start_ns) : profile->bucket_ns;
        TABLE_ADD(table, value_ms(start_ns), value_ms(start_ns + length_ns), value_number(totals[window]),
                  profile->unit == UNIT_MS ? value_number(totals[window] / ns_to_ms(length_ns)) : value_none(),
                  value_text(top ? buffer_text(&name) : NULL));
    }
    if (in_summary && windows > 1)
        add_summary(profile, totals, windows, report);
}
