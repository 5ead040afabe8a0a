// Merges the ways in which a tree reaches its objects into a few paths of types, such as
//
//     static Cache -> ConcurrentDictionary<Guid,PageView> -> PageView.Body -> Byte[]
//
// The insides of a collection count as the collection, and a chain of any length as its first link. A step has
// its field only if the heap's source tells.
#pragma once
#include "analysis/heap/tree.h"
#include "analysis/heap/type_names.h"
#include "model/stack_table.h"

enum { PATH_EXAMPLES = 4 };

struct path_facts {
    double count; // of the objects at its end, without the insides of collections
    double bytes; // with those
    uint32_t depth;
    bool is_chain;

    // Some references that its last step stands for, to ask for their fields: the first few, and the latest.
    struct heap_link examples[PATH_EXAMPLES];
    uint32_t example_count;
};

// A path is an id in `steps`, and 0 is the empty one. It means the same in every tree that is traced.
struct heap_paths {
    const struct heap_graph *graph;
    struct stack_table steps;
    ARRAY(struct path_facts) facts; // by path; the sums are of the tree that was traced last
    uint32_t *of_nodes;             // likewise; 0 outside the tree

    // For a tree in which objects may have no parent, as several roots hold them: by node, the root to name.
    const uint32_t *first_holders;

    uint8_t *traits;
    uint32_t *root_nodes; // by type
    struct map dependents, extensions;
};

struct heap_paths heap_paths_for(const struct heap_graph *graph);
void heap_paths_deinit(struct heap_paths *paths);
void heap_paths_trace(struct heap_paths *paths, const struct heap_tree *tree);

// The object's path, with a step for the object itself even if it is inside a collection.
uint32_t heap_paths_to(struct heap_paths *paths, uint32_t object);

// The type at the end of a path: 0 for a step that is only a remark.
uint32_t heap_paths_type(const struct heap_paths *paths, uint32_t path);

void heap_paths_put_step(const struct heap_paths *paths, uint32_t path, enum spelling spelling, struct buffer *out);

// A path in words, for the columns of PATH_COLUMNS. The text lasts until the next call. A zeroed one is ready.
struct path_words {
    struct buffer holder, steps, json;
    struct frame_list prefixes;
};

void path_words_deinit(struct path_words *words);
void heap_paths_describe(const struct heap_paths *paths, uint32_t path, struct path_words *words);

// `holder` is the root, `path` an array of all steps, and `short_path` the same for people.
#define PATH_COLUMNS(holder_title, path_title)                                             \
    {"holder", holder_title, UNIT_TEXT, ROLE_DETAIL}, {"path", NULL, UNIT_TEXT, ROLE_KEY}, \
    {                                                                                      \
        "short_path", path_title, UNIT_TEXT, ROLE_DETAIL, .is_path = true                  \
    }
#define PATH_VALUES(words)                                                              \
    value_text(buffer_text(&(words)->holder)), value_json(buffer_text(&(words)->json)), \
        value_text(buffer_text(&(words)->steps))
