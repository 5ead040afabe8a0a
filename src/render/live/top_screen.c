#include "render/live/top_screen.h"

#include <math.h>

#include "base/units.h"
#include "render/cell.h"

enum { TITLE_WIDTH = 12, FIGURE_WIDTH = 11, DETAIL_WIDTH = 31, SHARE_WIDTH = 7, ALARMING_PERCENT = 90 };

// What a line says. Its detail is printed with the figure, which may be NaN.
struct words {
    struct buffer figure, detail;
    bool is_alarming;
};

static void words_deinit(struct words *words)
{
    buffer_deinit(&words->figure);
    buffer_deinit(&words->detail);
}

static double now(const struct vitals *vitals, enum vital vital)
{
    return history_latest(&vitals->of[vital]);
}

static struct formatted count(double number)
{
    return isfinite(number) ? format_count(llround(number)) : (struct formatted){"-"};
}

static void say_cpu(const struct vitals *vitals, double cores, struct words *out)
{
    double percent = 100 * cores / vitals->cores, throttled = now(vitals, VITAL_THROTTLED);
    buffer_printf(&out->figure, "%.0f%%", percent);
    buffer_printf(&out->detail, "of %s%g core%s", vitals->has_quota && !(throttled > 0) ? "its quota of " : "",
                  vitals->cores, vitals->cores == 1 ? "" : "s");
    if (throttled > 0)
        buffer_printf(&out->detail, ", throttled %.0f%%", throttled);
    out->is_alarming = percent >= ALARMING_PERCENT || throttled >= 10;
}

static void say_memory(const struct vitals *vitals, double bytes, struct words *out)
{
    double percent = 100 * bytes / (double)MAX_OF(vitals->memory_limit_bytes, 1);
    buffer_puts(&out->figure, format_size(llround(bytes)).text);
    buffer_printf(&out->detail, "%.0f%% of %s %s", percent, vitals->has_memory_limit ? "its limit of" : "the machine's",
                  format_size((int64_t)vitals->memory_limit_bytes).text);
    out->is_alarming = percent >= ALARMING_PERCENT;
}

static void say_heap(const struct vitals *vitals, double bytes, struct words *out)
{
    buffer_puts(&out->figure, format_size(llround(bytes)).text);
    if (vitals->gc_committed_bytes)
        buffer_printf(&out->detail, "%s committed", format_size((int64_t)vitals->gc_committed_bytes).text);
}

static void say_allocation(const struct vitals *vitals, double bytes, struct words *out)
{
    (void)vitals;
    buffer_printf(&out->figure, "%s/s", format_size(llround(bytes)).text);
}

static void say_pauses(const struct vitals *vitals, double percent, struct words *out)
{
    buffer_printf(&out->figure, "%.1f%%", percent);
    buffer_puts(&out->detail, "of the time");
    if (percent > 0)
        buffer_printf(&out->detail, ", longest %s", format_duration(llround(now(vitals, VITAL_LONGEST_PAUSE_NS))).text);
    out->is_alarming = percent >= 20;
}

static void say_pool(const struct vitals *vitals, double queued, struct words *out)
{
    buffer_printf(&out->figure, "%s queued", count(queued).text);
    buffer_printf(&out->detail, "%s threads, %s items/s", count(now(vitals, VITAL_POOL_THREADS)).text,
                  count(now(vitals, VITAL_POOL_ITEMS)).text);
    out->is_alarming = queued > 2 * now(vitals, VITAL_POOL_THREADS) + 10;
}

static void say_rate(const struct vitals *vitals, double rate, struct words *out)
{
    (void)vitals;
    buffer_printf(&out->figure, "%s/s", count(rate).text);
}

static void say_requests(const struct vitals *vitals, double rate, struct words *out)
{
    say_rate(vitals, rate, out);
    buffer_printf(&out->detail, "%s in progress", count(now(vitals, VITAL_ACTIVE_REQUESTS)).text);
}

static const struct gauge {
    const char *title;
    enum vital vital;
    void (*say)(const struct vitals *vitals, double value, struct words *out);
} gauges[] = {
    {"CPU", VITAL_CPU, say_cpu},
    {"Memory", VITAL_MEMORY, say_memory},
    {"GC heap", VITAL_HEAP, say_heap},
    {"Allocation", VITAL_ALLOCATION, say_allocation},
    {"GC pauses", VITAL_GC_PAUSED, say_pauses},
    {"Thread pool", VITAL_POOL_QUEUE, say_pool},
    {"Contention", VITAL_CONTENTION, say_rate},
    {"Exceptions", VITAL_EXCEPTIONS, say_rate},
    {"Requests", VITAL_REQUESTS, say_requests},
};

void top_draw_vitals(const struct vitals *vitals, struct screen *screen)
{
    for (const struct gauge *gauge = gauges; gauge < gauges + COUNT_OF(gauges); gauge++) {
        SCOPED(words) struct words words = {0};
        double value = now(vitals, gauge->vital);
        if (isfinite(value))
            gauge->say(vitals, value, &words);
        screen_put_left(screen, INK_PLAIN, TITLE_WIDTH, gauge->title);
        screen_put_right(screen, words.is_alarming ? INK_ALARM : INK_BOLD, FIGURE_WIDTH,
                         isfinite(value) ? buffer_text(&words.figure) : "-");
        screen_put(screen, INK_PLAIN, " ");
        if (screen->width > TITLE_WIDTH + FIGURE_WIDTH + DETAIL_WIDTH + 8)
            screen_put_left(screen, INK_PLAIN, DETAIL_WIDTH, buffer_text(&words.detail));
        screen_put_history(screen, HISTORY_LENGTH, &vitals->of[gauge->vital]);
        screen_next_line(screen);
    }
}

static void put_cell(struct screen *screen, unsigned width, struct value value, enum unit unit)
{
    SCOPED(buffer) struct buffer text = {0};
    cell_put_readable(&text, value, unit, false);
    screen_put_right(screen, INK_PLAIN, width, buffer_text(&text));
}

static const char *text_of(struct value value)
{
    return value.kind == VALUE_TEXT ? value.text : "";
}

void top_draw_hottest(const struct report *cpu, const char *title, struct screen *screen, unsigned spare)
{
    const struct table *rows = cpu ? report_find_table(cpu, "methods") : NULL;
    bool has_modules = rows && rows->columns[table_find_column(rows, "module")].title && screen->width >= 110;
    unsigned left = screen->width - MIN_OF(screen->width, 2 * SHARE_WIDTH + FIGURE_WIDTH);
    unsigned name_width = has_modules ? left - MIN_OF(left / 4, 40) : left;
    screen_put(screen, INK_INVERSE, "%*s%*s%*s  ", SHARE_WIDTH, "Self", FIGURE_WIDTH - 2, "", SHARE_WIDTH, "Total");
    screen_put_left(screen, INK_INVERSE, name_width, title);
    screen_put_left(screen, INK_INVERSE, screen->width, has_modules ? " Module" : "");
    screen_next_line(screen);
    if (!rows || !rows->row_count) {
        screen_put(screen, INK_FAINT, "  %s", rows ? "The process has used no CPU time." : "Waiting for samples.");
        screen_next_line(screen);
    }
    for (size_t i = 0; rows && i < rows->row_count && screen->row + spare < screen->height; i++) {
        put_cell(screen, SHARE_WIDTH, table_value(rows, i, "self_percent"), UNIT_PERCENT);
        put_cell(screen, FIGURE_WIDTH - 2, table_value(rows, i, "self"), UNIT_MS);
        put_cell(screen, SHARE_WIDTH, table_value(rows, i, "total_percent"), UNIT_PERCENT);
        screen_put(screen, INK_PLAIN, "  ");
        screen_put_left(screen, INK_PLAIN, name_width, text_of(table_value(rows, i, "short_name")));
        screen_put(screen, INK_FAINT, " %s", has_modules ? text_of(table_value(rows, i, "module")) : "");
        screen_next_line(screen);
    }
}

void top_draw_memory(const struct vitals *vitals, struct screen *screen, unsigned spare)
{
    enum { PART_WIDTH = 16 };
    screen_put(screen, INK_INVERSE, "%-*s%*s", PART_WIDTH, "Memory", FIGURE_WIDTH, "Resident");
    screen_put_left(screen, INK_INVERSE, screen->width, "");
    screen_next_line(screen);
    for (int part = 0; part < MEMORY_PARTS && screen->row + spare < screen->height; part++) {
        double bytes = history_latest(&vitals->memory[part]);
        screen_put_left(screen, INK_PLAIN, PART_WIDTH, memory_part_names[part].title);
        put_cell(screen, FIGURE_WIDTH, isfinite(bytes) ? value_number(bytes) : value_none(), UNIT_BYTES);
        screen_put(screen, INK_PLAIN, " ");
        screen_put_history(screen, HISTORY_LENGTH, &vitals->memory[part]);
        screen_next_line(screen);
    }
}

static struct value mean(const struct history *history)
{
    double sum = 0, known = 0;
    for (unsigned i = 0; i < history->count; i++) {
        sum += isfinite(history->values[i]) ? history->values[i] : 0;
        known += isfinite(history->values[i]) != 0;
    }
    return known > 0 ? value_number(sum / known) : value_none();
}

struct report *top_report(const struct vitals *vitals, const struct report *cpu)
{
    static const struct summary_field fields[VITALS] = {
        [VITAL_CPU] = {"cpu_cores", "CPU, in cores", UNIT_NUMBER},
        [VITAL_THROTTLED] = {"throttled_percent", "Throttled", UNIT_PERCENT},
        [VITAL_MEMORY] = {"memory_bytes", "Memory", UNIT_BYTES},
        [VITAL_HEAP] = {"gc_heap_bytes", "GC heap", UNIT_BYTES},
        [VITAL_ALLOCATION] = {"allocated_bytes_per_second", "Allocated a second", UNIT_BYTES},
        [VITAL_GC_PAUSED] = {"gc_pause_percent", "GC pauses", UNIT_PERCENT},
        [VITAL_POOL_THREADS] = {"pool_threads", "Pool threads", UNIT_NUMBER},
        [VITAL_POOL_QUEUE] = {"pool_queue_length", "Queued for the pool", UNIT_NUMBER},
        [VITAL_POOL_ITEMS] = {"pool_items_per_second", "Work items a second", UNIT_NUMBER},
        [VITAL_CONTENTION] = {"contentions_per_second", "Contentions a second", UNIT_NUMBER},
        [VITAL_EXCEPTIONS] = {"exceptions_per_second", "Exceptions a second", UNIT_NUMBER},
        [VITAL_REQUESTS] = {"requests_per_second", "Requests a second", UNIT_NUMBER},
        [VITAL_ACTIVE_REQUESTS] = {"active_requests", "Requests in progress", UNIT_NUMBER},
    };
    struct report *report = report_create("top", "Health, on average");
    for (int vital = 0; vital < VITALS; vital++)
        if (fields[vital].key)
            report_add_field(report, fields[vital].key, fields[vital].title, fields[vital].unit,
                             mean(&vitals->of[vital]));
    report_add_field(report, "cpu_limit_cores", vitals->has_quota ? "CPU quota" : "Cores", UNIT_NUMBER,
                     value_number(vitals->cores));
    report_add_field(report, "memory_limit_bytes", "Memory limit", UNIT_BYTES,
                     vitals->has_memory_limit ? value_integer((int64_t)vitals->memory_limit_bytes) : value_none());
    const struct table *from = cpu ? report_find_table(cpu, "methods") : NULL;
    if (!from)
        return report;
    struct table *rows = report_add_table(report, from->name, from->title, from->columns, from->column_count);
    for (size_t i = 0; i < from->row_count; i++)
        table_add_row(rows, table_row(from, i));
    array_each (warning, &cpu->warnings)
        if (strcmp(warning->code, "interrupted") != 0) // which a ring that is still being written always seems
            report_warn(report, warning->code, "%s", warning->message);
    return report;
}
