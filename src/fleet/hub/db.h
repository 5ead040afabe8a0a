// The hub's index: SQLite, with parameters as values and rows as JSON.
//
// Failure is sticky: after one, statements do nothing and queries have no rows, until db_commit or db_abandon returns
// it. So a piece of work checks once, at its end. Queries may call now(), which like every stored time is in
// milliseconds since 1970.
#pragma once
#include "base/json.h"
#include "model/report.h"

struct db;

// Makes the file if need be, and brings it up to this release's schema.
struct error *db_open(const char *path, struct db **out);
void db_destroy(struct db *db);
DEFINE_AUTO(db)

// Both survive the process. Only DB_DURABLE waits for the disk, and so survives the machine.
enum db_care { DB_DURABLE, DB_CASUAL };

// Takes the lock for writing, unless it is held. Call it before reading what a write depends on.
void db_begin(struct db *db, enum db_care care);

// Each ends the transaction, if there is one, and returns the first failure since the last such call.
struct error *db_commit(struct db *db);
struct error *db_abandon(struct db *db);

// `values[N]` is the parameter ?N.
#define DB_VALUES(...) ((const struct value[]){{0}, __VA_ARGS__})

// Returns how many rows changed.
int64_t db_run(struct db *db, const char *sql, const struct value *values);
#define DB_RUN(db, sql, ...) db_run(db, sql, DB_VALUES(__VA_ARGS__))

// The first column of the first row, or else 0 or NULL. The caller frees the text.
int64_t db_integer(struct db *db, const char *sql, const struct value *values);
char *db_text(struct db *db, const char *sql, const struct value *values);
#define DB_INTEGER(db, sql, ...) db_integer(db, sql, DB_VALUES(__VA_ARGS__))
#define DB_TEXT(db, sql, ...) db_text(db, sql, DB_VALUES(__VA_ARGS__))

// What the hub remembers from one run to the next. NULL is "not set".
char *db_setting(struct db *db, const char *key);
void db_set(struct db *db, const char *key, struct value value);

struct rows {
    struct db *db;
    struct sqlite3_stmt *statement;
};

struct rows db_rows(struct db *db, const char *sql, const struct value *values);
#define DB_ROWS(db, sql, ...) db_rows(db, sql, DB_VALUES(__VA_ARGS__))
void rows_deinit(struct rows *rows);
bool rows_next(struct rows *rows);

// Text lasts until the next row, and is NULL for NULL.
const char *rows_text(const struct rows *rows, int column);
int64_t rows_integer(const struct rows *rows, int column);

// Writes the row's columns as members of the open object. One named `KEY:time` becomes a time in words, and one named
// `KEY:json` is JSON already.
void rows_put_members(const struct rows *rows, struct json *json);

// The remaining rows as an array of objects.
void rows_put_list(struct rows *rows, struct json *json);

// The first row as an object, or null; returns whether there was one.
bool db_put_object(struct db *db, struct json *json, const char *sql, const struct value *values);

// All rows as an array of objects, under `key`.
void db_put_list(struct db *db, struct json *json, const char *key, const char *sql, const struct value *values);

// 0 is NULL.
static inline struct value value_id(int64_t id)
{
    return id ? value_integer(id) : value_none();
}
