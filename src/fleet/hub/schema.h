// The tables of the hub's index, as the steps that build them.
#pragma once

// Step N takes an index from version N to N + 1. A released step never changes: add one, and a file to tests/data.
extern const char *const schema_migrations[];
extern const int schema_version;
