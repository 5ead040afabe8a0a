// The page: the viewer's files around a bundle. web/lib/bundle.js gives the bundle's types.
#pragma once
#include "base/embedded.h"
#include "base/json.h"
#include "base/output.h"
#include "model/report.h"

// web/lib and web/viewer.
extern const struct embedded_file viewer_files[];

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

// Adds a report and each of its sections to an open array.
void bundle_put_panels(struct json *json, const struct report *report);

// A key and its value. NULL and false are left out.
void bundle_put_text(struct json *json, const char *key, const char *text);
void bundle_put_flag(struct json *json, const char *key, bool is_set);
void bundle_put_unit(struct json *json, enum unit unit);

// Very long text is cut.
void bundle_put_value(struct json *json, struct value value);

void render_page(const char *bundle, struct output *out);
