#include "analysis/diff.h"

#include <math.h>

#include "base/buffer.h"
#include "base/interner.h"
#include "base/text.h"

#define STANDARD_ERRORS 3.0

enum { BEFORE, AFTER, SIDES };

struct comparison {
    struct diff_side sides[SIDES];
    bool is_scaled;
    struct report *result;
};

// One figure on both sides.
struct figure {
    struct value values[SIDES];
    double samples[SIDES];
    bool is_additive, is_sampled, is_share;
};

static bool is_quantity(enum unit unit)
{
    return unit != UNIT_TEXT && unit != UNIT_ID && unit != UNIT_TIME_MS;
}

static double sample_count(const struct comparison *comparison, int side)
{
    const struct summary_field *samples = report_find_field(comparison->sides[side].report, "samples");
    return samples ? value_as_number(samples->value) : 0;
}

static double scaled(const struct comparison *comparison, const struct figure *figure, int side)
{
    return value_as_number(figure->values[side]) / (figure->is_additive ? comparison->sides[side].denominator : 1);
}

// A share is binomial in all the samples, and a sum is Poisson in its own. Seeing none is as uncertain as seeing one.
static double noise(const struct comparison *comparison, const struct figure *figure)
{
    double variance = 0;
    for (int side = 0; side < SIDES; side++) {
        if (figure->is_share) {
            double all = MAX_OF(sample_count(comparison, side), 1), share = scaled(comparison, figure, side) / 100;
            variance += 1e4 * MAX_OF(share * (1 - share), 1 / all) / all;
        } else {
            int seen = figure->samples[side] > 0 ? side : !side;
            double each = scaled(comparison, figure, seen) / MAX_OF(figure->samples[seen], 1);
            variance += each * each * MAX_OF(figure->samples[side], 1);
        }
    }
    return STANDARD_ERRORS * sqrt(variance);
}

// Fills before, after and delta, and noise if the figure is sampled. Returns how many.
static size_t compare(const struct comparison *comparison, const struct figure *figure, struct value *out)
{
    bool is_known = true, is_whole = !(figure->is_additive && comparison->is_scaled);
    for (int side = 0; side < SIDES; side++) {
        bool is_there = figure->values[side].kind != VALUE_NONE;
        out[side] = is_there && !is_whole ? value_number(scaled(comparison, figure, side)) : figure->values[side];
        is_known &= is_there;
    }
    if (!is_known)
        out[2] = value_none();
    else if (out[BEFORE].kind == VALUE_INTEGER && out[AFTER].kind == VALUE_INTEGER)
        out[2] = value_integer((int64_t)((uint64_t)out[AFTER].integer - (uint64_t)out[BEFORE].integer));
    else
        out[2] = value_number(value_as_number(out[AFTER]) - value_as_number(out[BEFORE]));
    if (figure->is_sampled)
        out[3] = is_known ? value_number(noise(comparison, figure)) : value_none();
    return figure->is_sampled ? 4 : 3;
}

static const char *const suffixes[] = {"_before", "_after", "_delta", "_noise"};

static const char *kept(const struct comparison *comparison, const char *text)
{
    return text ? arena_strdup(&comparison->result->arena, text) : NULL;
}

static const char *suffixed(const struct comparison *comparison, const char *key, size_t which)
{
    return arena_printf(&comparison->result->arena, "%s%s", key, suffixes[which]);
}

// A count divided by something is no longer whole.
static enum unit scaled_unit(const struct comparison *comparison, enum unit unit, bool is_additive)
{
    return unit == UNIT_COUNT && is_additive && comparison->is_scaled ? UNIT_NUMBER : unit;
}

static void compare_field(const struct comparison *comparison, const struct summary_field *field)
{
    struct figure figure = {.is_additive = summary_field_is_additive(field), .is_sampled = field->is_sampled};
    for (int side = 0; side < SIDES; side++) {
        const struct summary_field *own = report_find_field(comparison->sides[side].report, field->key);
        figure.values[side] = own ? own->value : value_none();
        figure.samples[side] = sample_count(comparison, side);
    }
    struct value values[4] = {figure.values[BEFORE], figure.values[AFTER]};
    size_t count = is_quantity(field->unit) ? compare(comparison, &figure, values) : SIDES;
    static const char *const joints[] = {NULL, " -> ", "   ", ", noise "};
    bool is_shown = field->title && is_quantity(field->unit) && !text_equal(field->key, "samples");
    for (size_t i = 0; i < count; i++) {
        struct summary_field *added =
            report_add_field(comparison->result, suffixed(comparison, field->key, i),
                             is_shown && !i ? kept(comparison, field->title) : NULL,
                             scaled_unit(comparison, field->unit, figure.is_additive), values[i]);
        added->joint = is_shown ? joints[i] : NULL;
        added->is_change = i == 2;
    }
}

struct pairing {
    const struct table *tables[SIDES];
    struct interner keys;
    ARRAY(struct pair { const struct value *rows[SIDES]; }) pairs; // by key id
    int main_column;                                               // the first additive one that text shows, or -1
};

static void pairing_deinit(struct pairing *pairing)
{
    interner_deinit(&pairing->keys);
    array_deinit(&pairing->pairs);
}

static void pair_rows(struct pairing *pairing, int side)
{
    const struct table *table = pairing->tables[side];
    SCOPED(buffer) struct buffer key = {0};
    for (size_t index = 0; index < table->row_count; index++) {
        const struct value *row = table_row(table, index);
        key.size = 0;
        for (size_t i = 0; i < table->column_count; i++) {
            if (table->columns[i].role == ROLE_KEY && row[i].kind == VALUE_TEXT)
                buffer_put(&key, row[i].text, strlen(row[i].text) + 1);
            else if (table->columns[i].role == ROLE_KEY)
                buffer_put_f64(&key, value_as_number(row[i]));
        }
        // Rows that share a key pair up in their order.
        for (;; buffer_put_char(&key, '+')) {
            uint32_t id = interner_add(&pairing->keys, key.data, key.size);
            const struct value **slot = &array_at(&pairing->pairs, id)->rows[side];
            if (!*slot) {
                *slot = row;
                break;
            }
        }
    }
}

static bool is_compared(const struct column *column)
{
    return column->role != ROLE_KEY && is_quantity(column->unit);
}

static const char *main_title(const struct comparison *comparison, const struct column *column, size_t which)
{
    static const char *const titles[] = {"Before", "After", "Change", NULL};
    return !which && *column->title ? arena_printf(&comparison->result->arena, "%s before", column->title)
                                    : titles[which];
}

// Text has room for the main figure in full, and for the change of the first ratio.
static struct table *add_table(const struct comparison *comparison, const struct pairing *pairing)
{
    const struct table *model = pairing->tables[AFTER];
    AUTO_ARRAY ARRAY(struct column) columns = {0};
    bool has_ratio = false;
    for (int i = 0; i < (int)model->column_count; i++) {
        const struct column *column = &model->columns[i];
        if (!is_compared(column))
            *array_push(&columns) = *column;
        for (size_t which = 0; is_compared(column) && which < (column->samples ? 4 : 3); which++) {
            bool shows_ratio = which == 2 && column->role == ROLE_RATIO && column->title && !has_ratio;
            has_ratio |= shows_ratio;
            *array_push(&columns) =
                (struct column){suffixed(comparison, column->key, which),
                                i == pairing->main_column ? main_title(comparison, column, which)
                                : shows_ratio ? arena_printf(&comparison->result->arena, "%s +/-", column->title)
                                              : NULL,
                                scaled_unit(comparison, column->unit, column->role == ROLE_ADDITIVE), column->role,
                                .is_change = which == 2};
        }
        if (i == pairing->main_column && column->samples)
            *array_push(&columns) = (struct column){"significant", "Beyond noise", UNIT_ID};
    }
    array_each (column, &columns) {
        column->key = kept(comparison, column->key);
        column->title = kept(comparison, column->title);
    }
    return report_add_table(comparison->result, kept(comparison, model->name), kept(comparison, model->title),
                            columns.items, columns.count);
}

static struct figure figure_of(const struct pairing *pairing, const struct pair *pair, const struct column *column)
{
    struct figure figure = {.is_additive = column->role == ROLE_ADDITIVE,
                            .is_sampled = column->samples != NULL,
                            .is_share = column->unit == UNIT_PERCENT};
    for (int side = 0; side < SIDES; side++) {
        const struct value *row = pair->rows[side];
        int own = table_find_column(pairing->tables[side], column->key);
        int samples = column->samples ? table_find_column(pairing->tables[side], column->samples) : -1;
        // A row that one side lacks had none of a sum or a share there. It had no percentile at all.
        figure.values[side] = row && own >= 0                                   ? row[own]
                              : !row && (figure.is_additive || figure.is_share) ? value_integer(0)
                                                                                : value_none();
        figure.samples[side] = row && samples >= 0 ? value_as_number(row[samples]) : 0;
    }
    return figure;
}

// Returns the size of the main figure's change.
static double fill_row(const struct comparison *comparison, const struct pairing *pairing, const struct pair *pair,
                       struct value *out)
{
    const struct table *model = pairing->tables[AFTER];
    int side = pair->rows[AFTER] ? AFTER : BEFORE;
    double change = 0;
    for (int i = 0; i < (int)model->column_count; i++) {
        const struct column *column = &model->columns[i];
        if (!is_compared(column)) {
            int own = table_find_column(pairing->tables[side], column->key);
            *out++ = own < 0 || !pair->rows[side] ? value_none() : pair->rows[side][own];
            continue;
        }
        struct figure figure = figure_of(pairing, pair, column);
        size_t count = compare(comparison, &figure, out);
        if (i == pairing->main_column)
            change = fabs(value_as_number(out[2]));
        if (i == pairing->main_column && figure.is_sampled)
            out[count++] = value_bool(change > value_as_number(out[3]));
        out += count;
    }
    return change;
}

static bool can_pair(const struct table *table)
{
    bool has_key = false;
    for (size_t i = 0; table && i < table->column_count; i++)
        has_key |= table->columns[i].role == ROLE_KEY;
    return has_key && !table->is_tree && !table->next_row;
}

static void compare_tables(const struct comparison *comparison, const struct table *before, const struct table *after)
{
    SCOPED(pairing) struct pairing pairing = {{before, after}, .main_column = -1};
    for (int i = (int)after->column_count; i--;)
        if (after->columns[i].role == ROLE_ADDITIVE && after->columns[i].title)
            pairing.main_column = i;
    pair_rows(&pairing, BEFORE);
    pair_rows(&pairing, AFTER);

    struct table *table = add_table(comparison, &pairing);
    AUTO_FREE struct value *row = xcalloc(table->column_count, sizeof *row);
    AUTO_FREE struct value *changes = xcalloc(pairing.pairs.count, sizeof *changes);
    for (size_t id = 1; id < pairing.pairs.count; id++) {
        changes[table->row_count] = value_number(fill_row(comparison, &pairing, &pairing.pairs.items[id], row));
        table_add_row(table, row);
    }
    table_sort_by(table, changes);
}

static void carry_warnings(const struct comparison *comparison)
{
    for (int side = 0; side < SIDES; side++) {
        array_each (warning, &comparison->sides[side].report->warnings) {
            bool is_shared = false;
            array_each (other, &comparison->sides[!side].report->warnings)
                is_shared |= text_equal(other->message, warning->message);
            report_warn(comparison->result, warning->code, "%s%s%s", is_shared ? "" : comparison->sides[side].name,
                        is_shared ? "" : ": ", warning->message);
        }
    }
}

struct report *diff_reports(struct diff_side before, struct diff_side after, const char *per)
{
    struct comparison comparison = {
        {before, after}, before.denominator != 1 || after.denominator != 1, report_create("diff", NULL)};
    struct report *result = comparison.result;
    result->title =
        arena_printf(&result->arena, "%s, per %s: %s -> %s",
                     after.report->title ? after.report->title : after.report->view, per, before.name, after.name);
    report_add_field(result, "of", NULL, UNIT_TEXT, value_text(after.report->view));
    report_add_field(result, "per", NULL, UNIT_TEXT, value_text(per));
    report_add_field(result, "denominator_before", NULL, UNIT_NUMBER, value_number(before.denominator));
    report_add_field(result, "denominator_after", NULL, UNIT_NUMBER, value_number(after.denominator));
    array_each (field, &after.report->summary)
        compare_field(&comparison, field);
    array_each (table, &after.report->tables) {
        const struct table *earlier = report_find_table(before.report, (*table)->name);
        if (can_pair(earlier) && can_pair(*table))
            compare_tables(&comparison, earlier, *table);
    }
    carry_warnings(&comparison);
    return result;
}
