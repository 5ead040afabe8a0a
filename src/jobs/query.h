// SQL over a recording.
#pragma once
#include "jobs/analyse.h"

struct query {
    struct report *report; // may stream its rows from the rest

    struct analysis *analysis;
    struct sql_store *store;
    struct sql_statement *statement;
};

// The report has the table `rows`. A bad statement is refused before `path` is read.
struct error *query_run(const char *path, const char *sql, const struct view_options *options, struct query **out);

// The report has the tables `tables`, with how many rows each would have, and `columns`.
struct error *query_describe(const char *path, const struct view_options *options, struct query **out);

// Writes every table to a database file, and describes them likewise.
struct error *query_export(const char *path, const char *output, const struct view_options *options,
                           struct query **out);

void query_destroy(struct query *query);
DEFINE_AUTO(query)

// Call this after the report has been written.
struct error *query_check(struct query *query);
