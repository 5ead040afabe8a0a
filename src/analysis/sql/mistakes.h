// Errors for a user's statement that show where it is wrong, and what may have been meant.
#pragma once
#include "analysis/sql/store.h"

// At a byte of `sql`.
struct error *sql_mistake_at(const char *sql, size_t offset, const char *problem);

// For SQLite's refusal to prepare `sql`.
struct error *sql_mistake_explain(const struct sql_store *store, const char *sql);

// The name, if that refusal is for a table that does not exist, and else NULL.
const char *sql_mistake_missing_table(const struct sql_store *store);
