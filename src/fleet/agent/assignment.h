// A schedule or an order: which processes to record, for how long, and with which of our own profiles.
//
// This is all that a hub can ask of an agent. It has no place for a command, a path, a provider or an address.
#pragma once
#include <sys/types.h>

#include "fleet/json_fields.h"

// With neither a pid nor an app, every process that has all the labels.
struct assignment_target {
    pid_t pid; // with `app`: while it is that app, and then another process of it
    char *app;
    struct fields labels;
};

// What a result or an error belongs to.
struct assignment_origin {
    char *schedule; // or NULL
    int64_t order;  // or 0
};

struct assignment {
    int64_t id; // the hub's, for a schedule
    struct assignment_origin origin;
    bool is_local; // it was given on the command line, and the hub hears nothing of it
    struct assignment_target target;
    int64_t every_ns; // 0 for an order
    int64_t duration_ns;
    char *profile; // names, separated by commas
};

void assignment_deinit(struct assignment *assignment);
struct assignment assignment_copy(const struct assignment *assignment);

// From an entry of a check-in's answer. `out->origin` is set after an error too; call assignment_deinit.
struct error *assignment_read_schedule(const struct json_node *entry, struct assignment *out);
struct error *assignment_read_order(const struct json_node *entry, struct assignment *out);

// The members that assignment_read_schedule reads.
void assignment_put_schedule(struct json *json, const struct assignment *assignment);

// As typed: a pid, an app's name, or KEY=VALUE,KEY=VALUE.
struct error *assignment_target_parse(const char *text, struct assignment_target *out);

// Refuses what no agent will do.
struct error *assignment_check(const struct assignment *assignment);

bool assignment_is_same_schedule(const struct assignment *a, const struct assignment *b);

// Whether any of its profiles has that view, such as "cpu".
bool assignment_records(const struct assignment *assignment, const char *view);

// For messages: "schedule api", "order 7". The caller frees it.
char *assignment_title(const struct assignment *assignment);
