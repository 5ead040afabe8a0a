#include "analysis/sql/store.h"

#include "base/buffer.h"

struct error *sql_store_error(const struct sql_store *store)
{
    if (sqlite3_errcode(store->db) == SQLITE_NOMEM)
        memory_exhausted();
    return error_hint(error_create(ERROR_UNREACHABLE, "cannot write the database: %s", sqlite3_errmsg(store->db)),
                      "make room on the disk. A query's tables go to TMPDIR, or else /var/tmp");
}

static struct error *execute(struct sql_store *store, const char *sql)
{
    return sqlite3_exec(store->db, sql, NULL, NULL, NULL) == SQLITE_OK ? NULL : sql_store_error(store);
}

struct error *sql_store_create(const char *path, struct sql_store **out)
{
    AUTO(sql_store) struct sql_store *store = NEW(struct sql_store);
    // SQLite would take a name that begins with `file:` for a URI.
    AUTO_FREE char *name = !path ? xstrdup("") : xasprintf("%s%s", *path == '/' ? "" : "./", path);
    if (sqlite3_open_v2(name, &store->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL))
        return sql_store_error(store);
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_DQS_DML, 0, NULL); // or a misspelt "column" would be a string
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_ENABLE_FTS3_TOKENIZER, 0, NULL); // it takes a pointer from SQL
    sqlite3_db_config(store->db, SQLITE_DBCONFIG_ENABLE_LOAD_EXTENSION, 0, NULL);
    // A database that is not whole is thrown away, so it needs no journal.
    TRY(execute(store, "PRAGMA journal_mode = OFF; PRAGMA cache_size = -32768; BEGIN"));
    *out = STEAL(store);
    return NULL;
}

void sql_store_destroy(struct sql_store *store)
{
    if (!store)
        return;
    for (size_t i = 0; i < SQL_TABLE_COUNT; i++)
        sqlite3_finalize(store->inserts[i]);
    sqlite3_close_v2(store->db);
    error_destroy(store->failure);
    free(store);
}

struct error *sql_store_make_table(struct sql_store *store, enum sql_table_id table)
{
    const struct sql_table *layout = &sql_tables[table];
    SCOPED(buffer) struct buffer create = {0}, insert = {0};
    buffer_printf(&create, "CREATE TABLE %s (", layout->name);
    buffer_printf(&insert, "INSERT INTO %s VALUES (", layout->name);
    for (const struct sql_column *column = layout->columns; column->name; column++) {
        buffer_printf(&create, "\n  %s %s%s -- %s", column->name, column->type,
                      column[1].name || layout->key ? "," : "", column->meaning);
        buffer_puts(&insert, column[1].name ? "?, " : "?)");
    }
    if (layout->key)
        buffer_printf(&create, "\n  PRIMARY KEY (%s)", layout->key);
    buffer_puts(&create, layout->key && strchr(layout->key, ',') ? "\n) WITHOUT ROWID" : "\n)");
    TRY(execute(store, buffer_text(&create)));
    if (sqlite3_prepare_v2(store->db, buffer_text(&insert), -1, &store->inserts[table], NULL) != SQLITE_OK)
        return sql_store_error(store);
    return NULL;
}

static void bind(sqlite3_stmt *insert, int position, struct value value)
{
    if (value.kind == VALUE_NONE)
        sqlite3_bind_null(insert, position);
    else if (value.kind == VALUE_TEXT || value.kind == VALUE_JSON)
        sqlite3_bind_text(insert, position, value.text, -1, SQLITE_STATIC);
    else if (value.kind == VALUE_NUMBER)
        sqlite3_bind_double(insert, position, value.number);
    else
        sqlite3_bind_int64(insert, position, value.integer);
}

void sql_store_add(struct sql_store *store, enum sql_table_id table, const struct value *row)
{
    sqlite3_stmt *insert = store->inserts[table];
    store->row_counts[table]++;
    if (!insert || store->failure)
        return;
    for (int i = 0, count = sqlite3_bind_parameter_count(insert); i < count; i++)
        bind(insert, i + 1, row[i]);
    if (sqlite3_step(insert) != SQLITE_DONE)
        store->failure = sql_store_error(store);
    sqlite3_reset(insert);
}

struct error *sql_store_commit(struct sql_store *store)
{
    return store->failure ? STEAL(store->failure) : execute(store, "COMMIT");
}
