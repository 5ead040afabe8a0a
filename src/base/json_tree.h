// Small JSON texts as a tree: settings, requests, tokens. For large ones there is json_reader.h.
//
//     AUTO(json_tree) struct json_tree *tree = NULL;
//     TRY(json_tree_parse(text, size, JSON_PLAIN, &tree));
//     for (const struct json_node *key = json_first(json_member(&tree->root, "keys")); key; key = key->next)
//         puts(json_text(json_member(key, "kid"), "none"));
//
// Every function that takes a node takes NULL, for one that is absent. A tree needs up to 30 times the text's size.
#pragma once
#include <stdbool.h>

#include "base/arena.h"
#include "base/error.h"

enum json_type { JSON_NULL, JSON_BOOL, JSON_NUMBER, JSON_STRING, JSON_ARRAY, JSON_OBJECT };

struct json_node {
    enum json_type type;
    const char *key;  // in an object; otherwise NULL
    const char *text; // a string's value, or a number, `true`, `false` or `null` as written; otherwise NULL
    const struct json_node *first, *next; // its first child, and its next sibling
};

struct json_tree {
    struct json_node root;
    struct arena arena;
};

// Both take a byte-order mark and trailing commas.
enum json_dialect { JSON_PLAIN, JSON_WITH_COMMENTS };

struct error *json_tree_parse(const char *text, size_t size, enum json_dialect dialect, struct json_tree **out);
void json_tree_destroy(struct json_tree *tree);
DEFINE_AUTO(json_tree)

// The last member of that name, or NULL. The second ignores the case of ASCII letters, as .NET does.
const struct json_node *json_member(const struct json_node *object, const char *key);
const struct json_node *json_member_any_case(const struct json_node *object, const char *key);

const struct json_node *json_first(const struct json_node *node);

// The value, or `otherwise` if the node is absent or of another type.
const char *json_text(const struct json_node *node, const char *otherwise);
double json_double(const struct json_node *node, double otherwise);
bool json_is_true(const struct json_node *node);
