// The bundle: all that a page knows, as JSON. web/lib/bundle.js gives its types.
#pragma once
#include "base/json.h"
#include "model/report.h"

enum { BUNDLE_ROWS = 5000 }; // of one table

// Opens a bundle's object, with its version and title. The caller adds `panels`, and closes it.
void bundle_open(struct json *json, const char *title);

enum bundle_tables {
    BUNDLE_TITLED_TABLES,  // as in text
    BUNDLE_BESIDE_PROFILE, // those but for `methods`, which the viewer sums up itself
    BUNDLE_ALL_TABLES,
};

// Adds a report's keys to an open object, without its sections.
void bundle_put_report(struct json *json, const struct report *report, enum bundle_tables which);

// A key and its value. NULL and false are left out.
void bundle_put_text(struct json *json, const char *key, const char *text);
void bundle_put_flag(struct json *json, const char *key, bool is_set);
void bundle_put_unit(struct json *json, enum unit unit);

// Very long text is cut.
void bundle_put_value(struct json *json, struct value value);
