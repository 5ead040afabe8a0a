#include "analysis/heap/growth.h"

#include "analysis/heap/path_growth.h"
#include "base/json.h"
#include "base/text.h"

// A type matters if it has this share of the growth of the one that grew most.
#define TELLING_SHARE 0.01

enum { BRIEF_PATHS = 3 };

struct figures {
    double count, bytes, owned;
};

struct history {
    const struct heap_series *series;
    struct interner keys;          // of the types: name and module
    ARRAY(struct figures) figures; // by key, then by snapshot
    struct map last_types;         // key -> the last snapshot's type
    struct path_growth *paths;     // by that
};

// One row of the comparison.
struct change {
    const struct value *row;
    const struct figures *figures; // by snapshot
    struct path_growth path;
    double growth;
    bool is_steady, is_telling;
    bool is_part;  // of a class or a collection, whose path says the same
    int tier;      // the higher comes first
    double weight; // and within a tier, the heavier
};

static void history_deinit(struct history *history)
{
    interner_deinit(&history->keys);
    array_deinit(&history->figures);
    map_deinit(&history->last_types);
    free(history->paths);
}

static uint32_t key_for(struct history *history, const char *name, const char *module)
{
    AUTO_FREE char *key = xasprintf("%s!%s", module, name);
    return interner_add_text(&history->keys, key);
}

static struct value cell(const struct table *table, const struct value *row, const char *column)
{
    return row[table_find_column(table, column)];
}

static uint32_t key_of(struct history *history, const struct table *table, const struct value *row)
{
    return key_for(history, cell(table, row, "name").text, cell(table, row, "module").text);
}

static void gather(struct history *history)
{
    const struct heap_series *series = history->series;
    for (size_t snapshot = 0; snapshot < series->count; snapshot++) {
        const struct table *types = report_find_table(series->reports[snapshot], "types");
        for (size_t i = 0; i < types->row_count; i++) {
            const struct value *row = table_row(types, i);
            size_t first = key_of(history, types, row) * series->count;
            array_extend(&history->figures, first + series->count);
            history->figures.items[first + snapshot] =
                (struct figures){value_as_number(cell(types, row, "count")), value_as_number(cell(types, row, "bytes")),
                                 value_as_number(cell(types, row, "owned_bytes"))};
        }
    }
    const struct heap_graph *graph = series->last->graph;
    array_each (type, &graph->type_table)
        if (!type->root_kind)
            *map_at(&history->last_types, key_for(history, type->name, type->module)) = type - graph->type_table.items;
    history->paths = heap_path_growth(series->first, series->last);
}

// More objects of a class bring their strings and arrays with them. Counting those puts the class before them, and it
// is the class that the user can look for.
static double growth_of(const struct history *history, size_t key)
{
    size_t count = history->series->count;
    if ((key + 1) * count > history->figures.count)
        return 0; // --type has left it out
    const struct figures *first = &history->figures.items[key * count], *last = first + count - 1;
    double bytes = last->bytes - first->bytes;
    return last->count > first->count ? MAX_OF(bytes, last->owned - first->owned) : bytes;
}

static struct change measure(struct history *history, const struct table *table, const struct value *row)
{
    size_t count = history->series->count, key = key_of(history, table, row), type = map_get(&history->last_types, key);
    struct change change = {row, &history->figures.items[key * count], history->paths[type], growth_of(history, key)};
    change.is_steady = true;
    for (size_t i = 1; i < count; i++)
        change.is_steady &= change.figures[i].bytes > change.figures[i - 1].bytes;

    // Arrays that came mostly with such classes stay behind the one that brought most, although a few came otherwise.
    const struct heap_type *owner = &history->series->last->graph->type_table.items[change.path.owner];
    double owners = change.path.owner == type ? 0 : growth_of(history, key_for(history, owner->name, owner->module));
    double brought = owners >= change.path.bytes / 2 ? MAX_OF(owners, change.path.brought_bytes) : owners;
    bool is_owned = change.growth > 0 && brought >= change.growth / 2;
    change.weight = is_owned ? MAX_OF(MIN_OF(change.growth, owners - 1), change.growth - brought) : fabs(change.growth);
    change.is_part = is_owned || history->series->last->paths.traits[type] & TRAIT_PART;
    return change;
}

static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    int order = a->tier != b->tier ? COMPARE(b->tier, a->tier) : COMPARE(b->weight, a->weight);
    return order ? order : COMPARE(a->row, b->row);
}

// First what grew every time and matters, then what else grew, what shrank, and what stayed.
static void rank(struct change *changes, size_t count)
{
    double telling = 0;
    for (size_t i = 0; i < count; i++)
        telling = MAX_OF(telling, TELLING_SHARE * changes[i].growth);
    for (struct change *change = changes; change < changes + count; change++) {
        change->is_telling = change->growth >= telling;
        change->tier = change->growth > 0 ? 2 + (change->is_steady && change->is_telling) : change->growth < 0;
    }
    qsort(changes, count, sizeof *changes, compare_changes);
}

// The comparison's columns, with the titles that suit a heap, and then ours.
static struct table *widen(struct report *diff, const struct table *plain, bool is_series)
{
    const struct column added[] = {
        {"growth_bytes", "With parts", UNIT_BYTES, ROLE_ADDITIVE, .is_change = true},
        {"grew_every_time", is_series ? "Every time" : NULL, UNIT_TEXT, ROLE_DETAIL},
        {"counts", NULL, UNIT_TEXT, ROLE_DETAIL},
        {"label", "Type", UNIT_TEXT, ROLE_DETAIL},
        PATH_COLUMNS("Held by", NULL),
    };
    AUTO_ARRAY ARRAY(struct column) columns = {0};
    for (const struct column *column = plain->columns; column < plain->columns + plain->column_count; column++) {
        struct column *copy = array_push(&columns);
        *copy = *column;
        copy->title = text_equal(copy->key, "count_delta")    ? "Objects"
                      : text_starts_with(copy->key, "bytes_") ? copy->title
                                                              : NULL;
    }
    for (size_t i = 0; i < COUNT_OF(added); i++)
        *array_push(&columns) = added[i];
    return report_add_table(diff, plain->name, plain->title, columns.items, columns.count);
}

static void add_type(const struct history *history, const struct table *plain, const struct change *change,
                     struct table *table)
{
    SCOPED(buffer) struct buffer counts = {0}, label = {0};
    struct json json = {&counts};
    json_open(&json, '[');
    for (size_t snapshot = 0; snapshot < history->series->count; snapshot++)
        json_number(&json, change->figures[snapshot].count);
    json_close(&json, ']');
    heap_put_type_name(&label, cell(plain, change->row, "name").text, SPELL_BRIEF);

    SCOPED(path_words) struct path_words words = {0};
    heap_paths_describe(&history->series->last->paths, change->growth > 0 ? change->path.path : 0, &words);
    double bytes = change->figures[history->series->count - 1].bytes - change->figures[0].bytes;
    if (words.holder.size && change->path.bytes < bytes / 2)
        buffer_puts(&words.holder, " and other paths");
    const struct value added[] = {value_whole(change->growth), value_bool(change->is_steady),
                                  value_json(buffer_text(&counts)), value_text(buffer_text(&label)),
                                  PATH_VALUES(&words)};
    AUTO_FREE struct value *row = xcalloc(table->column_count, sizeof *row);
    memcpy(row, change->row, plain->column_count * sizeof *row);
    memcpy(row + plain->column_count, added, sizeof added);
    table_add_row(table, row);
}

static void add_paths(const struct history *history, const struct table *plain, const struct change *changes,
                      bool is_brief, struct report *diff)
{
    static const struct column columns[] = {
        {"bytes_delta", "Change", UNIT_BYTES, ROLE_ADDITIVE, .is_change = true},
        {"count_delta", "Objects", UNIT_COUNT, ROLE_ADDITIVE, .is_change = true},
        {"type", NULL, UNIT_TEXT, ROLE_KEY},
        PATH_COLUMNS(NULL, "Path"),
    };
    struct table *table = report_add_table(diff, "paths", "Where they grew", columns, COUNT_OF(columns));
    SCOPED(path_words) struct path_words words = {0};
    for (const struct change *change = changes; change < changes + plain->row_count; change++) {
        if (change->growth <= 0 || !change->path.path ||
            (is_brief && change > changes && (change->is_part || !change->is_telling)))
            continue;
        heap_paths_describe(&history->series->last->paths, change->path.path, &words);
        TABLE_ADD(table, value_whole(change->path.bytes), value_whole(change->path.count),
                  cell(plain, change->row, "name"), PATH_VALUES(&words));
    }
}

// The new table `types` is the last, and takes the place of the old.
static void replace_table(struct report *diff, struct table *plain)
{
    array_each (entry, &diff->tables)
        if (*entry == plain)
            *entry = diff->tables.items[diff->tables.count - 1];
    diff->tables.count--;
}

static void check_series(const struct heap_series *series, struct report *diff)
{
    const char *earlier = "";
    for (size_t i = 0; i < series->count; i++) {
        const char *time = report_find_field(series->reports[i], "time_utc")->value.text;
        if (time && strcmp(time, earlier) < 0)
            report_warn(diff, "out-of-order", "the snapshots are not named in the order in which they were taken");
        earlier = time ? time : earlier;
    }
}

void heap_explain_growth(struct report *diff, const struct heap_series *series, bool is_brief)
{
    SCOPED(history) struct history history = {series};
    gather(&history);
    struct table *plain = report_find_table(diff, "types");
    AUTO_FREE struct change *changes = xcalloc(plain->row_count, sizeof *changes);
    for (size_t i = 0; i < plain->row_count; i++)
        changes[i] = measure(&history, plain, table_row(plain, i));
    rank(changes, plain->row_count);

    struct table *types = widen(diff, plain, series->count > 2);
    for (size_t i = 0; i < plain->row_count; i++)
        add_type(&history, plain, &changes[i], types);
    replace_table(diff, plain);
    report_find_table(diff, "generations")->title = NULL;
    add_paths(&history, plain, changes, is_brief, diff);
    array_deinit(&plain->cells);
    if (is_brief)
        table_limit(report_find_table(diff, "paths"), BRIEF_PATHS);
    report_add_field(diff, "snapshots", series->count > 2 ? "Snapshots" : NULL, UNIT_COUNT,
                     value_integer((int64_t)series->count));
    check_series(series, diff);
    diff->advice = "With parts: the change, with the strings, arrays and collections that only these objects hold.";
}
