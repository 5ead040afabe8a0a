#include "fleet/hub/db.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "fleet/hub/schema.h"

enum { PATIENCE_MS = 10000 };

struct db {
    sqlite3 *handle;
    struct error *failure;
};

static bool check(struct db *db, int result)
{
    if (result != SQLITE_OK && result != SQLITE_ROW && result != SQLITE_DONE && !db->failure)
        db->failure = error_create(ERROR_UNREACHABLE, "the hub's index failed: %s", sqlite3_errmsg(db->handle));
    return !db->failure;
}

static void execute(struct db *db, const char *sql)
{
    if (!db->failure)
        check(db, sqlite3_exec(db->handle, sql, NULL, NULL, NULL));
}

static void give_now(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    (void)count, (void)arguments;
    sqlite3_result_int64(context, clock_unix_ns() / NS_PER_MS);
}

static struct error *migrate(struct db *db)
{
    int64_t version = DB_INTEGER(db, "PRAGMA user_version");
    if (version < schema_version) {
        db_begin(db, DB_DURABLE);
        version = DB_INTEGER(db, "PRAGMA user_version"); // another process may have been first
    }
    if (version < 0 || version > schema_version)
        return error_hint(error_create(ERROR_UNSUPPORTED, "a later release of clrlens wrote it"),
                          "use that release, or a backup from before the upgrade");
    for (; version < schema_version; version++) {
        AUTO_FREE char *step = xasprintf("%s; PRAGMA user_version = %d", schema_migrations[version], (int)version + 1);
        execute(db, step);
    }
    return db_commit(db);
}

// Of two processes that open a new file at once, SQLite turns one away without waiting.
static void enter_wal(struct db *db)
{
    int result = SQLITE_BUSY;
    for (int tries = 0; result == SQLITE_BUSY && tries < 100; tries++)
        if ((result = sqlite3_exec(db->handle, "PRAGMA journal_mode = WAL", NULL, NULL, NULL)) == SQLITE_BUSY)
            sqlite3_sleep(20);
    check(db, result);
}

// SQLite's own files take their mode from this one.
static struct error *claim(const char *path)
{
    struct stat file;
    if (stat(path, &file) == 0)
        return file.st_uid == geteuid()
                   ? NULL
                   : error_hint(error_create(ERROR_UNREACHABLE, "%s belongs to the user %u", path, file.st_uid),
                                "run as that user, or use --hub URL");
    AUTO_CLOSE int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    return fd < 0 ? error_errno(ERROR_UNREACHABLE, errno, "cannot open %s", path) : NULL;
}

struct error *db_open(const char *path, struct db **out)
{
    TRY(claim(path));
    AUTO(db) struct db *db = NEW(struct db);
    AUTO_FREE char *name = xasprintf("%s%s", *path == '/' ? "" : "./", path); // never a `file:` URI
    check(db, sqlite3_open_v2(name, &db->handle, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL));
    sqlite3_busy_timeout(db->handle, PATIENCE_MS);
    sqlite3_create_function(db->handle, "now", 0, SQLITE_UTF8, NULL, give_now, NULL, NULL);
    enter_wal(db);
    execute(db, "PRAGMA foreign_keys = ON; PRAGMA cache_size = -4096; PRAGMA journal_size_limit = 8388608");
    TRY(error_wrap(migrate(db), "cannot open %s", path));
    *out = STEAL(db);
    return NULL;
}

void db_destroy(struct db *db)
{
    if (!db)
        return;
    sqlite3_close_v2(db->handle);
    error_destroy(db->failure);
    free(db);
}

void db_begin(struct db *db, enum db_care care)
{
    if (sqlite3_get_autocommit(db->handle))
        execute(db, care == DB_DURABLE ? "PRAGMA synchronous = FULL; BEGIN IMMEDIATE"
                                       : "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE");
}

struct error *db_commit(struct db *db)
{
    if (!sqlite3_get_autocommit(db->handle))
        execute(db, "COMMIT");
    return db_abandon(db);
}

struct error *db_abandon(struct db *db)
{
    if (!sqlite3_get_autocommit(db->handle))
        check(db, sqlite3_exec(db->handle, "ROLLBACK", NULL, NULL, NULL));
    return STEAL(db->failure);
}

static int bind(sqlite3_stmt *statement, int position, struct value value)
{
    if (value.kind == VALUE_NONE)
        return sqlite3_bind_null(statement, position);
    if (value.kind == VALUE_TEXT || value.kind == VALUE_JSON)
        return sqlite3_bind_text(statement, position, value.text, -1, SQLITE_TRANSIENT); // NOLINT(*-no-int-to-ptr)
    return value.kind == VALUE_NUMBER ? sqlite3_bind_double(statement, position, value.number)
                                      : sqlite3_bind_int64(statement, position, value.integer);
}

struct rows db_rows(struct db *db, const char *sql, const struct value *values)
{
    struct rows rows = {db};
    if (!db->failure && check(db, sqlite3_prepare_v2(db->handle, sql, -1, &rows.statement, NULL)))
        for (int i = 1; i <= sqlite3_bind_parameter_count(rows.statement); i++)
            check(db, bind(rows.statement, i, values[i]));
    return rows;
}

void rows_deinit(struct rows *rows)
{
    if (rows->statement) // one with RETURNING may fail only now
        check(rows->db, sqlite3_finalize(STEAL(rows->statement)));
}

bool rows_next(struct rows *rows)
{
    if (rows->db->failure)
        return false;
    int result = sqlite3_step(rows->statement);
    return check(rows->db, result) && result == SQLITE_ROW;
}

const char *rows_text(const struct rows *rows, int column)
{
    return (const char *)sqlite3_column_text(rows->statement, column);
}

int64_t rows_integer(const struct rows *rows, int column)
{
    return sqlite3_column_int64(rows->statement, column);
}

int64_t db_run(struct db *db, const char *sql, const struct value *values)
{
    SCOPED(rows) struct rows rows = db_rows(db, sql, values);
    rows_next(&rows);
    return db->failure ? 0 : sqlite3_changes(db->handle);
}

int64_t db_integer(struct db *db, const char *sql, const struct value *values)
{
    SCOPED(rows) struct rows rows = db_rows(db, sql, values);
    return rows_next(&rows) ? rows_integer(&rows, 0) : 0;
}

char *db_text(struct db *db, const char *sql, const struct value *values)
{
    SCOPED(rows) struct rows rows = db_rows(db, sql, values);
    const char *text = rows_next(&rows) ? rows_text(&rows, 0) : NULL;
    return text ? xstrdup(text) : NULL;
}

char *db_setting(struct db *db, const char *key)
{
    return DB_TEXT(db, "SELECT value FROM settings WHERE key = ?", value_text(key));
}

void db_set(struct db *db, const char *key, struct value value)
{
    DB_RUN(db, "REPLACE INTO settings VALUES (?, ?)", value_text(key), value);
}

void rows_put_members(const struct rows *rows, struct json *json)
{
    for (int i = 0; i < sqlite3_column_count(rows->statement); i++) {
        const char *name = sqlite3_column_name(rows->statement, i), *manner = name + strcspn(name, ":");
        AUTO_FREE char *key = xstrndup(name, (size_t)(manner - name));
        int type = sqlite3_column_type(rows->statement, i);
        json_key(json, key);
        if (type == SQLITE_NULL)
            json_raw(json, "null");
        else if (text_equal(manner, ":time"))
            json_string(json, format_utc(rows_integer(rows, i) * NS_PER_MS).text);
        else if (text_equal(manner, ":json"))
            json_raw(json, rows_text(rows, i));
        else if (type == SQLITE_INTEGER)
            json_integer(json, rows_integer(rows, i));
        else if (type == SQLITE_FLOAT)
            json_number(json, sqlite3_column_double(rows->statement, i));
        else
            json_string(json, rows_text(rows, i));
    }
}

static void put_row(const struct rows *rows, struct json *json)
{
    json_open(json, '{');
    rows_put_members(rows, json);
    json_close(json, '}');
}

bool db_put_object(struct db *db, struct json *json, const char *sql, const struct value *values)
{
    SCOPED(rows) struct rows rows = db_rows(db, sql, values);
    bool is_there = rows_next(&rows);
    if (is_there)
        put_row(&rows, json);
    else
        json_raw(json, "null");
    return is_there;
}

void rows_put_list(struct rows *rows, struct json *json)
{
    json_open(json, '[');
    while (rows_next(rows))
        put_row(rows, json);
    json_close(json, ']');
}

void db_put_list(struct db *db, struct json *json, const char *key, const char *sql, const struct value *values)
{
    SCOPED(rows) struct rows rows = db_rows(db, sql, values);
    json_key(json, key);
    rows_put_list(&rows, json);
}
