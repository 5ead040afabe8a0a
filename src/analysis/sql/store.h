// A SQLite database that is being filled from a recording. It has only the tables that were asked for.
#pragma once
#include <sqlite3.h>

#include "analysis/sql/schema.h"
#include "model/report.h"

struct sql_store {
    sqlite3 *db;
    sqlite3_stmt *inserts[SQL_TABLE_COUNT]; // NULL for a table that was not made
    uint64_t row_counts[SQL_TABLE_COUNT];   // of those too
    bool counts_all;                        // so every table's rows have to be offered
    bool skips_fields;                      // of events, which are most of the work
    struct error *failure;                  // of the first insertion that failed
};

// `path` is an empty file. With NULL, what does not fit in memory goes to a temporary file without a name.
struct error *sql_store_create(const char *path, struct sql_store **out);
void sql_store_destroy(struct sql_store *store);
DEFINE_AUTO(sql_store)

struct error *sql_store_make_table(struct sql_store *store, enum sql_table_id table);

static inline bool sql_store_wants(const struct sql_store *store, enum sql_table_id table)
{
    return store->inserts[table] || store->counts_all;
}

// `row` has a value for each column. Failure is sticky, and sql_store_commit returns it.
void sql_store_add(struct sql_store *store, enum sql_table_id table, const struct value *row);
#define SQL_STORE_ADD(store, table, ...) sql_store_add(store, table, (const struct value[]){__VA_ARGS__})

struct error *sql_store_commit(struct sql_store *store);

// For SQLite's last failure, if that was not the statement's own fault: a full disk, as a rule.
struct error *sql_store_error(const struct sql_store *store);
