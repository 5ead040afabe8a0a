// What the commands that call a hub's API share: where the hub is, and how its lists are shown.
#pragma once
#include "cli/access.h"
#include "cli/show.h"
#include "fleet/client.h"
#include "fleet/json_fields.h"

struct hub_args {
    const char *url, *data;
    struct access_args access;
};
extern const struct option_spec hub_options[];

// clang-format off
#define HUB_GROUPS(offset) \
    {"The hub", hub_options, offset}, {NULL, access_options, (offset) + offsetof(struct hub_args, access)}
// clang-format on

// The arguments of a command that only lists.
struct hub_list_args {
    struct hub_args hub;
    struct show_args show;
};
extern const struct option_group hub_list_groups[];
extern const struct hub_list_args hub_list_defaults;

struct hub_session {
    struct loop *loop;
    struct hub_client *client;
};

// Begins with a zeroed session. Call hub_session_deinit after an error too.
struct error *hub_session_init(struct hub_session *session, const struct hub_args *args);
void hub_session_deinit(struct hub_session *session);

// One call, in a session of its own. `body` and `out` may be NULL.
struct error *hub_ask(const struct hub_args *args, const char *method, const char *path, struct buffer *body,
                      struct json_tree **out);

// A command that deletes the member of a collection, such as "/agents", that its operand names. It says `done`, and
// the name.
struct error *hub_delete_member(const struct hub_args *args, const struct invocation *call, const char *collection,
                                const char *done);
extern const struct option_group hub_only_groups[];
#define HUB_DELETES_MEMBER \
    .min_operands = 1, .max_operands = 1, .groups = hub_only_groups, .args_size = sizeof(struct hub_args)

// Posts `body`, and prints the token of the answer, alone, on standard output.
struct error *hub_print_new_token(const struct hub_args *args, const char *collection, struct buffer *body);

// Each column takes the member that has its key.
void hub_add_row(struct table *table, const struct json_node *object, enum show_format format);

// Shows the list `name` that the route /`name` gives, and `if_empty` if there is nothing in it.
struct error *hub_show_list(const struct hub_list_args *args, const char *name, const struct column *columns,
                            size_t column_count, const char *if_empty);

struct table *hub_add_profile_table(struct report *report);
