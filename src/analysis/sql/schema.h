// The tables that a query may name. Their names and columns are part of the interface: add, and never change.
#pragma once
#include "analysis/view.h"

enum sql_table_id {
    SQL_EVENTS,
    SQL_SAMPLES,
    SQL_ALLOCATIONS,
    SQL_EXCEPTIONS,
    SQL_STACKS,
    SQL_FRAMES,
    SQL_COLLECTIONS,
    SQL_PAUSES,
    SQL_REQUESTS,
    SQL_ACTIVITIES,
    SQL_COMMANDS,
    SQL_OBJECTS,
    SQL_TYPES,
    SQL_REFERENCES,
    SQL_TABLE_COUNT,
};

struct sql_column {
    const char *name, *type, *meaning;
};

struct sql_table {
    const char *name, *meaning;
    const char *profile;              // that records it, or NULL
    const char *key;                  // the columns of its primary key, or NULL
    const struct sql_column *columns; // ends in one without a name
    enum input_kind reads;
};

extern const struct sql_table sql_tables[SQL_TABLE_COUNT];
