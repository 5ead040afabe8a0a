// The members of the API's small objects, each in one call.
#pragma once
#include "base/json.h"
#include "base/json_tree.h"
#include "net/fields.h"

// NULL leaves the member out.
void json_put_text(struct json *json, const char *key, const char *text);

void json_put_seconds(struct json *json, const char *key, int64_t ns);
void json_put_fields(struct json *json, const char *key, const struct fields *fields);

// Writes a node as it was read; the second without its brackets.
void json_put_node(struct json *json, const struct json_node *node);
void json_put_children(struct json *json, const struct json_node *node);

// `otherwise` for anything but a number that a double holds exactly.
int64_t json_whole(const struct json_node *node, int64_t otherwise);

// Adds an object's members that are texts.
void json_take_fields(const struct json_node *object, struct fields *out);
