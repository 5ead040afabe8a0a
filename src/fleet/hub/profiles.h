// Profiles as JSON, and the filters that choose them.
#pragma once
#include "fleet/hub/api.h"

// An object, or null. Returns whether there is such a profile.
bool profile_put(struct db *db, int64_t id, struct json *json);

// Into an open object: `profile`, `regressions`, `findings` and `warnings`.
bool profile_put_details(struct db *db, int64_t id, struct json *json);

// What a query's filters ask of `profiles`. They take the parameters before FILTER_OWN, and leave the rest.
enum { FILTER_OWN = 7 };
struct filter {
    struct buffer sql; // "FROM profiles WHERE ...", which more conditions may follow
    struct value values[FILTER_OWN + 3];
};

struct error *filter_read(const struct call *call, struct filter *out);
void filter_deinit(struct filter *filter);

// Runs "SELECT `columns` FROM ... `tail`".
struct rows filter_rows(struct db *db, struct filter *filter, const char *columns, const char *tail);
