#include "analysis/sql/statement.h"

#include "analysis/sql/mistakes.h"
#include "base/spool.h"
#include "base/text.h"

struct sql_statement {
    struct sql_store *store;
    sqlite3_stmt *prepared;
    bool reads_fields, is_refused;

    // A report wants to know its rows' number and units first, so they wait here: a kind for each value, then its
    // bytes.
    struct spool rows;
    struct spool_reader reader;
    size_t column_count;
};

void sql_statement_destroy(struct sql_statement *statement)
{
    if (!statement)
        return;
    sqlite3_finalize(statement->prepared);
    spool_reader_deinit(&statement->reader);
    spool_deinit(&statement->rows);
    free(statement);
}

// sqlite3_stmt_readonly lets these pass, and a PRAGMA acts while it is being prepared.
static int authorize(void *context, int action, const char *table, const char *column, const char *schema,
                     const char *trigger)
{
    (void)table, (void)schema, (void)trigger;
    struct sql_statement *statement = context;
    statement->reads_fields |= action == SQLITE_READ && column && text_equal(column, "fields");
    statement->is_refused |= action == SQLITE_ATTACH || action == SQLITE_DETACH || action == SQLITE_PRAGMA ||
                             action == SQLITE_TRANSACTION || action == SQLITE_SAVEPOINT;
    return statement->is_refused ? SQLITE_DENY : SQLITE_OK;
}

static bool try_prepare(struct sql_statement *statement, const char *sql, sqlite3_stmt **out, const char **out_rest)
{
    sqlite3 *db = statement->store->db;
    sqlite3_set_authorizer(db, authorize, statement);
    int status = sqlite3_prepare_v2(db, sql, -1, out, out_rest);
    sqlite3_set_authorizer(db, NULL, NULL);
    return status == SQLITE_OK;
}

static enum sql_table_id find_unmade_table(const struct sql_store *store, const char *name)
{
    enum sql_table_id table = 0;
    while (table < SQL_TABLE_COUNT && !(name && text_same(sql_tables[table].name, name) && !store->inserts[table]))
        table++;
    return table;
}

// SQLite itself tells which tables a statement needs, by missing them one after another.
static struct error *prepare(struct sql_statement *statement, const char *sql, const char **out_rest)
{
    struct sql_store *store = statement->store;
    while (!try_prepare(statement, sql, &statement->prepared, out_rest) && !statement->is_refused) {
        enum sql_table_id table = find_unmade_table(store, sql_mistake_missing_table(store));
        if (table == SQL_TABLE_COUNT)
            return sql_mistake_explain(store, sql);
        TRY(sql_store_make_table(store, table));
    }
    if (!statement->prepared && !statement->is_refused)
        return error_hint(error_create(ERROR_INPUT, "it is empty"), "leave it out to see the tables");
    if (statement->is_refused || !sqlite3_stmt_readonly(statement->prepared) ||
        !sqlite3_column_count(statement->prepared))
        return error_hint(error_create(ERROR_INPUT, "a recording is read-only, so the statement has to be a SELECT"),
                          "`clrlens query FILE -o FILE.sqlite` writes a database that you can change");
    return NULL;
}

static struct error *check_rest(struct sql_statement *statement, const char *sql, const char *rest)
{
    sqlite3_stmt *second = NULL;
    bool is_blank = try_prepare(statement, rest, &second, NULL) && !second;
    sqlite3_finalize(second);
    if (!is_blank)
        return error_hint(sql_mistake_at(sql, (size_t)(rest - sql) + strspn(rest, " \t\r\n"), "a second one follows"),
                          "give one at a time; WITH names the steps of a longer one");
    if (sqlite3_bind_parameter_count(statement->prepared))
        return error_hint(error_create(ERROR_INPUT, "it has a parameter, which nothing fills in"),
                          "write the value in its place, and text in single quotes");
    return NULL;
}

struct error *sql_statement_create(struct sql_store *store, const char *sql, struct sql_statement **out)
{
    AUTO(sql_statement) struct sql_statement *statement = NEW(struct sql_statement);
    statement->store = store;
    statement->reader.spool = &statement->rows;
    const char *rest = "";
    struct error *err = prepare(statement, sql, &rest);
    TRY(error_wrap(err ? err : check_rest(statement, sql, rest), "cannot run the statement"));
    // The authorizer does not hear of the columns that a join compares by their name.
    store->skips_fields = !statement->reads_fields && !strcasestr(sql, "fields") && !strcasestr(sql, "natural");
    *out = STEAL(statement);
    return NULL;
}

static void put_value(sqlite3_stmt *prepared, int column, struct buffer *out)
{
    int type = sqlite3_column_type(prepared, column);
    buffer_put_u8(out, (uint8_t)type);
    if (type == SQLITE_INTEGER) {
        buffer_put_u64(out, (uint64_t)sqlite3_column_int64(prepared, column));
    } else if (type == SQLITE_FLOAT) {
        buffer_put_f64(out, sqlite3_column_double(prepared, column));
    } else if (type != SQLITE_NULL) {
        const uint8_t *bytes = sqlite3_column_blob(prepared, column);
        size_t size = bytes ? (size_t)sqlite3_column_bytes(prepared, column) : 0;
        if (type == SQLITE_TEXT && size)
            buffer_put(out, bytes, strnlen((const char *)bytes, size));
        for (size_t i = 0; type == SQLITE_BLOB && i < size; i++)
            buffer_printf(out, "%02x", bytes[i]);
        buffer_put_char(out, 0);
    }
}

static struct value take_value(struct cursor *c)
{
    int type = cursor_u8(c);
    if (type == SQLITE_INTEGER)
        return value_integer((int64_t)cursor_u64(c));
    if (type == SQLITE_FLOAT)
        return value_number(cursor_f64(c));
    if (type == SQLITE_NULL)
        return value_none();
    return value_text((const char *)cursor_take(c, strnlen((const char *)c->at, cursor_left(c)) + 1));
}

static bool next_row(void *context, struct value *row)
{
    struct sql_statement *statement = context;
    struct cursor *c = spool_reader_next(&statement->reader);
    for (size_t i = 0; c && i < statement->column_count; i++)
        row[i] = take_value(c);
    return c;
}

// The keys of a JSON object have to differ.
static const char *unique_key(const struct column *earlier, size_t count, const char *name, struct arena *arena)
{
    const char *key = arena_strdup(arena, name);
    for (size_t i = 0, number = 1; i < count; i++) {
        if (text_equal(earlier[i].key, key)) {
            key = arena_printf(arena, "%s_%zu", name, ++number);
            i = SIZE_MAX; // from the start again
        }
    }
    return key;
}

static struct column *make_columns(const struct sql_statement *statement, struct arena *arena)
{
    struct column *columns = ARENA_NEW(arena, struct column, statement->column_count);
    SCOPED(buffer) struct buffer title = {0};
    for (size_t i = 0; i < statement->column_count; i++) {
        const char *name = sqlite3_column_name(statement->prepared, (int)i);
        const char *key = unique_key(columns, i, name ? name : "", arena);
        title.size = 0;
        text_put_printable(&title, key);
        columns[i] = (struct column){key, arena_strdup(arena, buffer_text(&title)), UNIT_NUMBER};
    }
    return columns;
}

static void keep_row(struct sql_statement *statement, struct column *columns, struct buffer *scratch)
{
    scratch->size = 0;
    for (size_t i = 0; i < statement->column_count; i++) {
        int type = sqlite3_column_type(statement->prepared, (int)i);
        columns[i].unit = type == SQLITE_TEXT || type == SQLITE_BLOB ? UNIT_TEXT : columns[i].unit;
        put_value(statement->prepared, (int)i, scratch);
    }
    spool_add(&statement->rows, 0, scratch->data, scratch->size);
}

struct error *sql_statement_run(struct sql_statement *statement, size_t row_limit, struct report *report)
{
    statement->column_count = (size_t)sqlite3_column_count(statement->prepared);
    struct column *columns = make_columns(statement, &report->arena);
    struct table *table = report_add_table(report, "rows", "", columns, statement->column_count);
    table->next_row = next_row;
    table->context = statement;

    SCOPED(buffer) struct buffer scratch = {0};
    int status;
    while ((status = sqlite3_step(statement->prepared)) == SQLITE_ROW)
        if (table->row_count++ < row_limit)
            keep_row(statement, columns, &scratch);
    if (status == SQLITE_FULL || status == SQLITE_IOERR || status == SQLITE_NOMEM)
        return sql_store_error(statement->store);
    if (status != SQLITE_DONE)
        return error_create(ERROR_INPUT, "the statement failed as it ran: %s", sqlite3_errmsg(statement->store->db));
    report_add_field(report, "rows", table->row_count ? NULL : "Rows", UNIT_COUNT,
                     value_integer((int64_t)table->row_count));
    table_limit(table, row_limit);
    return sql_statement_check(statement);
}

struct error *sql_statement_check(struct sql_statement *statement)
{
    return spool_check(&statement->rows);
}
