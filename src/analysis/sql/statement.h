// A user's statement: checked before the recording is read, and run after.
#pragma once
#include "analysis/sql/store.h"

struct sql_statement;

// Makes the tables that `sql` names, and no others. It must be one statement that only reads. The error shows where it
// is wrong. `store` must outlive the result.
struct error *sql_statement_create(struct sql_store *store, const char *sql, struct sql_statement **out);
void sql_statement_destroy(struct sql_statement *statement);
DEFINE_AUTO(sql_statement)

// Adds the table `rows`, which streams from `statement`. Rows past `row_limit` are only counted.
struct error *sql_statement_run(struct sql_statement *statement, size_t row_limit, struct report *report);

// A failure while those rows were read.
struct error *sql_statement_check(struct sql_statement *statement);
