#include "cli/show.h"

#include "analysis/utc.h"
#include "base/text.h"
#include "cli/console.h"

enum { TEXT_ROWS = 20 };

#define WORD(id, word) #word,
const char *const show_format_names[] = {RENDERERS(WORD) NULL};

#define ADDRESS(id, word) &word##_renderer,
const struct renderer *const show_renderers[] = {RENDERERS(ADDRESS)};

const struct option_spec show_options[] = {
    {"format", 0, OPTION_CHOICE, offsetof(struct show_args, format), NULL, "the result's format (text)",
     .choices = show_format_names},
    {"output", 'o', OPTION_TEXT, offsetof(struct show_args, output), "FILE", "write the result there"},
    {0},
};

const struct option_spec show_table_options[] = {
    {"top", 0, OPTION_INTEGER, offsetof(struct show_args, top), "N",
     "show N rows of each table (text: 20; JSON and CSV: all)", .min = 1, .max = INT64_MAX},
    {"sort", 0, OPTION_TEXT, offsetof(struct show_args, sort), "COLUMN", "order rows by this column, as JSON names it"},
    {"table", 0, OPTION_TEXT, offsetof(struct show_args, table), "NAME", "show only this table (CSV: the first)"},
    {0},
};

size_t show_row_limit(const struct show_args *args)
{
    if (args->top)
        return (size_t)args->top;
    return show_renderers[args->format]->is_brief && !args->is_listing ? TEXT_ROWS : SIZE_MAX;
}

// The tables of a report and of its sections.
struct table_list {
    struct table **items;
    size_t count, capacity;
};

static void list_tables(const struct report *report, struct table_list *out)
{
    array_each (table, &report->tables)
        *array_push(out) = *table;
    array_each (section, &report->sections)
        list_tables(*section, out);
}

static struct error *keep_table(struct report *report, const char *name)
{
    SCOPED(buffer) struct buffer names = {0};
    array_each (entry, &report->tables) {
        struct table *table = *entry;
        buffer_printf(&names, "%s%s", names.size ? ", " : "", table->name);
        if (!text_same(table->name, name))
            continue;
        *entry = report->tables.items[0];
        report->tables.items[0] = table;
        for (; report->tables.count > 1; report->tables.count--)
            array_deinit(&report->tables.items[report->tables.count - 1]->cells);
        table->title = table->title ? table->title : table->name;
        return NULL;
    }
    struct error *err = error_create(ERROR_INPUT, "the %s view has no table '%s'", report->view, name);
    return names.size ? error_hint(err, "its tables are: %s", buffer_text(&names)) : error_hint(err, "name a view");
}

static struct error *sort_tables(const struct table_list *tables, const char *key)
{
    SCOPED(buffer) struct buffer keys = {0};
    bool sorted = false;
    array_each (entry, tables) {
        struct table *table = *entry;
        if (table->is_tree || table->next_row)
            continue;
        int column = table_find_column(table, key);
        if (column >= 0)
            table_sort(table, (size_t)column);
        sorted |= column >= 0;
        for (size_t i = 0; i < table->column_count; i++)
            buffer_printf(&keys, "%s%s%s", i ? "" : keys.size ? "; " : "", i ? ", " : "", table->columns[i].key);
    }
    if (sorted)
        return NULL;
    if (!keys.size)
        return error_create(ERROR_INPUT, "--sort does not apply here: a tree and a list of events keep their order");
    return error_hint(error_create(ERROR_INPUT, "no table has a column '%s' to sort by", key), "the columns are: %s",
                      buffer_text(&keys));
}

void show_warnings(const struct report *report)
{
    array_each (warning, &report->warnings)
        console_warning("%s [%s]", warning->message, warning->code);
}

struct error *show_arrange(struct report *report, const struct show_args *args)
{
    if (args->table)
        TRY(keep_table(report, args->table));
    AUTO_ARRAY struct table_list tables = {0};
    list_tables(report, &tables);
    if (args->sort)
        TRY(sort_tables(&tables, args->sort));
    array_each (table, &tables)
        if (!(*table)->is_tree) // a view prunes its own tree, by weight
            table_limit(*table, show_row_limit(args));
    return NULL;
}

struct error *show_report(struct report *report, const struct show_args *args)
{
    const struct renderer *renderer = show_renderers[args->format];
    TRY(show_arrange(report, args));
    if (args->start_unix_ns)
        report_add_utc(report, args->start_unix_ns);
    if (renderer->is_one_table && !report->tables.count)
        return error_hint(
            error_create(ERROR_INPUT, "this result has no table to write as %s", show_format_names[args->format]),
            "use --format json");

    AUTO(output) struct output *out = NULL;
    TRY(output_open(args->output, &out));
    unsigned width = output_terminal_width(out);
    struct text_style style = {width, width && console_allows_colour(), args->is_listing && !width};
    if (renderer->write_styled)
        renderer->write_styled(report, &style, out);
    else
        renderer->write(report, out);
    TRY(output_commit(out));

    bool to_file = args->output && !text_equal(args->output, "-");
    if (renderer->is_one_table || (renderer->write_styled && style.bare) || to_file)
        show_warnings(report);
    return NULL;
}
