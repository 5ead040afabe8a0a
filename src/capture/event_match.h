// Picks events by provider, name and the values of fields, as --stopping-event-* does.
#pragma once
#include "base/arena.h"
#include "base/array.h"
#include "base/buffer.h"
#include "base/error.h"
#include "model/event.h"

struct field_match {
    const char *name, *value;
};

// A zeroed one matches nothing.
struct event_match {
    const char *provider, *name;
    ARRAY(struct field_match) fields;
    struct arena arena;
    struct buffer scratch;
};

// `fields` is `name:value,name:value`. Each argument may be NULL, but needs the one before. Call event_match_deinit
// after an error too.
struct error *event_match_init(struct event_match *match, const char *provider, const char *name, const char *fields);
void event_match_deinit(struct event_match *match);

bool event_match_type(const struct event_match *match, const struct event_type *type);

// The name of a field that is asked for and that the event lacks, or NULL.
const char *event_match_missing_field(const struct event_match *match, const struct event *event);

// For an event of a matching type. Values are compared as `report events` prints them.
bool event_match_fields(struct event_match *match, const struct event *event);
