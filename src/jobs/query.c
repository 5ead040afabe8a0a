#include "jobs/query.h"

#include <errno.h>
#include <stdio.h>

#include "analysis/sql/load.h"
#include "analysis/sql/statement.h"
#include "base/file.h"

void query_destroy(struct query *query)
{
    if (!query)
        return;
    analysis_destroy(query->analysis);
    sql_statement_destroy(query->statement);
    sql_store_destroy(query->store);
    free(query);
}

struct error *query_check(struct query *query)
{
    return query->statement ? sql_statement_check(query->statement) : NULL;
}

// Makes every table that the input can fill if `makes_all`, and refuses one that it cannot.
static struct error *match_tables(struct sql_store *store, enum input_kind kind, const char *name, bool makes_all)
{
    for (enum sql_table_id table = 0; table < SQL_TABLE_COUNT; table++) {
        if (sql_tables[table].reads == kind && makes_all)
            TRY(sql_store_make_table(store, table));
        else if (sql_tables[table].reads != kind && store->inserts[table])
            return error_hint(error_create(ERROR_INPUT, "the table %s is of another kind of file than %s",
                                           sql_tables[table].name, name),
                              "`clrlens query FILE` lists a file's tables");
    }
    return NULL;
}

static struct error *load(struct query *query, const char *path, bool makes_all, const struct view_options *given)
{
    AUTO(input) struct input *input = NULL;
    enum input_kind kind;
    TRY(input_open(path, &input));
    TRY(analysis_input_kind(input, &kind));
    TRY(match_tables(query->store, kind, input_name(input), makes_all));

    struct view_options options = *given;
    options.store = query->store;
    TRY(analysis_run_on(input, (struct name_list){0}, kind == INPUT_HEAP ? &sql_load_heap_view : &sql_load_view,
                        &options, &query->analysis));
    query->report = query->analysis->report;
    return sql_store_commit(query->store);
}

// No rows must not pass for "none happened".
static void warn_of_empty_tables(const struct sql_store *store, struct report *report)
{
    for (size_t i = 0; i < SQL_TABLE_COUNT; i++)
        if (store->inserts[i] && !store->row_counts[i] && sql_tables[i].profile)
            report_warn(report, "empty-table",
                        "the table %s is empty: none happened, or they were not recorded. `clrlens trace collect "
                        "--profile %s` records them",
                        sql_tables[i].name, sql_tables[i].profile);
}

struct error *query_run(const char *path, const char *sql, const struct view_options *options, struct query **out)
{
    AUTO(query) struct query *query = NEW(struct query);
    TRY(sql_store_create(NULL, &query->store));
    TRY(sql_statement_create(query->store, sql, &query->statement));
    TRY(load(query, path, false, options));
    warn_of_empty_tables(query->store, query->report);
    TRY(sql_statement_run(query->statement, options->row_limit, query->report));
    *out = STEAL(query);
    return NULL;
}

static void describe(const struct sql_store *store, enum input_kind kind, struct report *report)
{
    static const struct column of_tables[] = {
        {"name", "Table", UNIT_TEXT, ROLE_KEY},
        {"rows", "Rows", UNIT_COUNT, ROLE_ADDITIVE},
        {"meaning", "Holds", UNIT_TEXT},
    };
    static const struct column of_columns[] = {
        {"table", "Table", UNIT_TEXT, ROLE_KEY},
        {"name", "Column", UNIT_TEXT, ROLE_KEY},
        {"type", "Type", UNIT_TEXT},
        {"meaning", "Meaning", UNIT_TEXT},
    };
    struct table *tables = report_add_table(report, "tables", "Tables", of_tables, COUNT_OF(of_tables));
    struct table *columns = report_add_table(report, "columns", "Columns", of_columns, COUNT_OF(of_columns));
    for (size_t i = 0; i < SQL_TABLE_COUNT; i++) {
        const struct sql_table *table = &sql_tables[i];
        if (table->reads != kind)
            continue;
        TABLE_ADD(tables, value_text(table->name), value_integer((int64_t)store->row_counts[i]),
                  value_text(table->meaning));
        for (const struct sql_column *column = table->columns; column->name; column++)
            TABLE_ADD(columns, value_text(table->name), value_text(column->name), value_text(column->type),
                      value_text(column->meaning));
    }
}

struct error *query_describe(const char *path, const struct view_options *options, struct query **out)
{
    AUTO(query) struct query *query = NEW(struct query);
    TRY(sql_store_create(NULL, &query->store));
    query->store->counts_all = query->store->skips_fields = true;
    TRY(load(query, path, false, options));
    describe(query->store, query->analysis->view->reads, query->report);
    *out = STEAL(query);
    return NULL;
}

static struct error *fill_file(struct query *query, const char *path, const char *file,
                               const struct view_options *options)
{
    TRY(sql_store_create(file, &query->store));
    return load(query, path, true, options);
}

struct error *query_export(const char *path, const char *output, const struct view_options *options, struct query **out)
{
    AUTO(query) struct query *query = NEW(struct query);
    AUTO_FREE char *temporary = NULL;
    AUTO_CLOSE int fd = -1;
    TRY(file_create_beside(output, &fd, &temporary));
    struct error *err = fill_file(query, path, temporary, options);
    if (!err && rename(temporary, output) != 0)
        err = error_errno(ERROR_INPUT, errno, "cannot create %s", output);
    if (err) {
        (void)remove(temporary);
        return err;
    }
    describe(query->store, query->analysis->view->reads, query->report);
    *out = STEAL(query);
    return NULL;
}
