#include "analysis/gate.h"

#include <ctype.h>
#include <math.h>

#include "base/interner.h"
#include "base/text.h"
#include "base/units.h"

enum { FEWEST_SAMPLES = 100 };

// A method that doubles from nothing to next to nothing is no regression.
#define SMALLEST_SHARE 0.01

static struct error *bad_rule(const char *source, const char *at, const char *expected)
{
    return error_hint(error_create(ERROR_INPUT, "expected %s at character %zu of the rule: %.*s <here> %s", expected,
                                   (size_t)(at - source) + 1, (int)(at - source), source, at),
                      "write it like 'pause_total_ms>+20%%' or 'self_percent>+5', in quotes");
}

static struct error *parse_amount(const char *at, struct gate_rule *rule)
{
    char *unit;
    rule->allowed = strtod(at, &unit);
    if (!isdigit((unsigned char)*at) || !isfinite(rule->allowed))
        return bad_rule(rule->source, at, "a number");
    unit += strspn(unit, " ");
    rule->is_relative = text_equal(unit, "%");
    if (!*unit || rule->is_relative)
        return NULL;
    int64_t amount;
    bool is_size = strpbrk(unit, "bB");
    AUTO(error) struct error *err = is_size ? size_parse(at, &amount) : duration_parse(at, &amount);
    rule->unit = is_size ? UNIT_BYTES : UNIT_MS;
    rule->allowed = err ? 0 : is_size ? (double)amount : ns_to_ms(amount);
    return err ? bad_rule(rule->source, unit, "%, a unit such as ms or MB, or the end") : NULL;
}

struct error *gate_rule_parse(const char *source, struct gate_rule *out)
{
    *out = (struct gate_rule){source};
    const char *at = source + strspn(source, " ");
    do {
        size_t size = strspn(at, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
        if (!size)
            return bad_rule(source, at, "the name of a field");
        out->table = out->field;
        out->field = xstrndup(at, size);
        at += size;
    } while (*at == '.' && !out->table && at++);
    at += strspn(at, " ");
    if (*at != '>' && *at != '<')
        return bad_rule(source, at, "> or <");
    out->bounds_fall = *at++ == '<';
    at += strspn(at, " ");
    if (*at == (out->bounds_fall ? '-' : '+'))
        at++;
    else if (out->bounds_fall)
        return bad_rule(source, at, "-");
    return parse_amount(at, out);
}

void gate_rule_deinit(struct gate_rule *rule)
{
    free(rule->table);
    free(rule->field);
}

// One figure, as a comparison has it.
struct change {
    struct value before, after, delta, noise;
};

static double summary_number(const struct report *diff, const char *key)
{
    const struct summary_field *field = report_find_field(diff, key);
    return field ? value_as_number(field->value) : 0;
}

// What a row's sampled sum is a part of. Only `requests` has another name for it.
static double sampled_total(const struct report *diff)
{
    return summary_number(diff, report_find_field(diff, "total_after") ? "total_after" : "cpu_ms_after");
}

// With this many samples a side, one standard error is as large as what the rule allows.
static double samples_needed(const struct gate_rule *rule, enum unit unit)
{
    double error_percent = rule->is_relative ? 100 : unit == UNIT_PERCENT ? 50 : 0;
    return MAX_OF(rule->allowed > 0 ? ceil(2 * pow(error_percent / rule->allowed, 2)) : 0, FEWEST_SAMPLES);
}

// Where only noise excuses a change, there must be enough samples to have caught one of twice the allowed size.
static struct error *check_samples(const struct gate_rule *rule, const struct report *diff, enum unit unit,
                                   bool was_excused)
{
    double before = summary_number(diff, "samples_before"), after = summary_number(diff, "samples_after");
    double needed = samples_needed(rule, unit) * (was_excused ? 4 : 1);
    if (MIN_OF(before, after) >= needed)
        return NULL;
    return error_hint(
        error_create(ERROR_INPUT,
                     "too few samples to judge '%s': there are %.0f before and %.0f after, and it needs %.0f of each",
                     rule->source, before, after, needed),
        "record for longer or with a higher --frequency, or allow more growth");
}

static struct table *gate_table(struct report *diff)
{
    static const struct column columns[] = {
        {"rule", "Rule", UNIT_TEXT, ROLE_KEY}, {"before", "Before", UNIT_NUMBER},
        {"after", "After", UNIT_NUMBER},       {"delta", "Change", UNIT_NUMBER, .is_change = true},
        {"name", "What", UNIT_TEXT, ROLE_KEY},
    };
    struct table *table = report_find_table(diff, "gate");
    return table ? table : report_add_table(diff, "gate", "Rules that were broken", columns, COUNT_OF(columns));
}

// Returns whether the change is too large and yet within noise.
static bool judge(const struct gate_rule *rule, struct change change, const char *name, struct report *diff)
{
    double growth = value_as_number(change.delta) * (rule->bounds_fall ? -1 : 1);
    double allowed = rule->is_relative ? rule->allowed / 100 * fabs(value_as_number(change.before)) : rule->allowed;
    if (growth > allowed && growth > value_as_number(change.noise))
        TABLE_ADD(gate_table(diff), value_text(rule->source), change.before, change.after, change.delta,
                  value_text(name));
    return growth > allowed && growth <= value_as_number(change.noise);
}

static struct value summary_part(const struct report *diff, const char *field, const char *suffix)
{
    AUTO_FREE char *key = xasprintf("%s%s", field, suffix);
    const struct summary_field *found = report_find_field(diff, key);
    return found ? found->value : value_none();
}

static struct error *check_summary(const struct gate_rule *rule, enum unit unit, struct report *diff)
{
    struct change change = {summary_part(diff, rule->field, "_before"), summary_part(diff, rule->field, "_after"),
                            summary_part(diff, rule->field, "_delta"), summary_part(diff, rule->field, "_noise")};
    if (change.delta.kind == VALUE_NONE)
        return error_create(ERROR_INPUT, "cannot judge '%s': %s is not known on both sides", rule->source, rule->field);
    bool was_excused = judge(rule, change, rule->field, diff);
    return change.noise.kind == VALUE_NONE ? NULL : check_samples(rule, diff, unit, was_excused);
}

static const char *row_name(const struct table *table, const struct value *row, struct buffer *out)
{
    int name = table_find_column(table, "name");
    out->size = 0;
    for (int i = 0; i < (int)table->column_count; i++) {
        if (name >= 0 ? i != name : table->columns[i].role != ROLE_KEY)
            continue;
        buffer_puts(out, out->size ? " " : "");
        if (row[i].kind == VALUE_TEXT)
            buffer_puts(out, row[i].text);
        else
            buffer_printf(out, "%s %.0f", table->columns[i].key, value_as_number(row[i]));
    }
    return buffer_text(out);
}

// `delta` is the index of that column. Before and after come ahead of it, and noise may follow.
static struct error *check_column(const struct gate_rule *rule, const struct table *table, size_t delta,
                                  struct report *diff)
{
    bool is_sampled = delta + 1 < table->column_count && text_ends_with(table->columns[delta + 1].key, "_noise");
    bool was_excused = false, is_known = !table->row_count;
    double whole = table->columns[delta].unit == UNIT_PERCENT ? 100 : sampled_total(diff);
    SCOPED(buffer) struct buffer name = {0};
    for (size_t index = 0; index < table->row_count; index++) {
        const struct value *row = table_row(table, index);
        struct change change = {row[delta - 2], row[delta - 1], row[delta], is_sampled ? row[delta + 1] : value_none()};
        is_known |= change.before.kind != VALUE_NONE && change.after.kind != VALUE_NONE;
        if (!is_sampled || !rule->is_relative || fabs(value_as_number(change.delta)) >= SMALLEST_SHARE * whole)
            was_excused |= judge(rule, change, row_name(table, row, &name), diff);
    }
    if (!is_known)
        return error_hint(error_create(ERROR_INPUT, "cannot judge '%s': no row of `%s` has %s on both sides",
                                       rule->source, table->name, rule->field),
                          "record both the same way, with the profile that measures it");
    return is_sampled ? check_samples(rule, diff, table->columns[delta].unit, was_excused && !gate_failures(diff))
                      : NULL;
}

static void offer_field(const char *key, struct interner *fields)
{
    if (text_ends_with(key, "_delta"))
        interner_add(fields, key, strlen(key) - strlen("_delta"));
}

static struct error *no_such_field(const struct gate_rule *rule, const struct report *diff)
{
    SCOPED(interner) struct interner fields = {0};
    array_each (field, &diff->summary)
        offer_field(field->key, &fields);
    array_each (table, &diff->tables)
        for (size_t i = 0; i < (*table)->column_count; i++)
            offer_field((*table)->columns[i].key, &fields);
    SCOPED(buffer) struct buffer all = {0};
    array_each (field, &fields.entries)
        buffer_printf(&all, "%s%s", all.size ? ", " : "", field->data);
    return error_hint(error_create(ERROR_INPUT, "the rule '%s' names no figure of this view", rule->source),
                      "its figures are: %s", buffer_text(&all));
}

static struct error *check_unit(const struct gate_rule *rule, enum unit unit)
{
    if (rule->unit == UNIT_TEXT || rule->unit == unit)
        return NULL;
    return error_hint(error_create(ERROR_INPUT, "cannot judge '%s': %s is not a %s", rule->source, rule->field,
                                   rule->unit == UNIT_BYTES ? "size" : "time"),
                      "give a number in the figure's own unit, or a percentage");
}

struct error *gate_check(const struct gate_rule *rule, struct report *diff)
{
    gate_table(diff);
    AUTO_FREE char *key = xasprintf("%s_delta", rule->field);
    const struct summary_field *field = rule->table ? NULL : report_find_field(diff, key);
    if (field) {
        TRY(check_unit(rule, field->unit));
        return check_summary(rule, field->unit, diff);
    }
    array_each (table, &diff->tables) {
        int column = table_find_column(*table, key);
        if (column >= 2 && (!rule->table || text_same(rule->table, (*table)->name))) {
            TRY(check_unit(rule, (*table)->columns[column].unit));
            return check_column(rule, *table, (size_t)column, diff);
        }
    }
    return no_such_field(rule, diff);
}

size_t gate_failures(const struct report *diff)
{
    const struct table *table = report_find_table(diff, "gate");
    return table ? table->row_count : 0;
}
