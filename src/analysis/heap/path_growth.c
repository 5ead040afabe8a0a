// The shortest path to a service may lead through a timer now, and through a socket a moment later. That must not look
// as if all that it holds had grown on the second. So a path has grown by no more than its tail has, which begins at
// the last class of the user's before its end.
#include "analysis/heap/path_growth.h"

// The objects at the end of one path. The insides of a collection have paths of their own here.
struct ending {
    double count, bytes;
    uint32_t whole, tail; // as stacks of words, which mean the same in both snapshots
    uint32_t next_tail;   // what the tail of a longer path begins with
    uint32_t owner;       // the path to the last class of the user's on it
};

struct endings {
    struct ending *items; // by path
    size_t count, capacity;
};

struct vocabulary {
    struct interner words;
    struct stack_table stacks;
};

static void vocabulary_deinit(struct vocabulary *vocabulary)
{
    interner_deinit(&vocabulary->words);
    stack_table_deinit(&vocabulary->stacks);
}

static void spell_endings(const struct heap_paths *paths, struct vocabulary *vocabulary, struct endings *endings)
{
    SCOPED(buffer) struct buffer step = {0};
    for (uint32_t path = 1; path < endings->count; path++, step.size = 0) {
        struct ending *ending = &endings->items[path],
                      *prefix = &endings->items[stack_table_node(&paths->steps, path).caller];
        heap_paths_put_step(paths, path, SPELL_FULL, &step);
        uint32_t word = interner_add(&vocabulary->words, step.data, step.size), type = heap_paths_type(paths, path);
        bool is_users = paths->traits[type] & TRAIT_USERS;
        ending->whole = stack_table_push(&vocabulary->stacks, prefix->whole, word);
        ending->tail = stack_table_push(&vocabulary->stacks, prefix->next_tail, word);
        ending->next_tail = is_users ? stack_table_push(&vocabulary->stacks, 0, word) : ending->tail;
        ending->owner = is_users ? path : prefix->owner;
    }
}

static struct endings sum_endings(struct heap_view *view, struct vocabulary *vocabulary)
{
    struct heap_paths *paths = heap_view_paths(view);
    struct endings endings = {0};
    for (uint32_t node = 1; node < view->graph->first_root; node++) {
        uint32_t path = heap_paths_to(paths, node);
        struct ending *ending = array_at(&endings, path);
        ending->count += heap_count(view->graph, node);
        ending->bytes += heap_bytes(view->graph, node);
    }
    spell_endings(paths, vocabulary, &endings);
    return endings;
}

// Of one stack of words.
struct change {
    double whole_count, whole_bytes, tail_count, tail_bytes;
};

static void add_endings(const struct endings *endings, double sign, struct change *changes)
{
    array_each (ending, endings) {
        changes[ending->whole].whole_count += sign * ending->count;
        changes[ending->whole].whole_bytes += sign * ending->bytes;
        changes[ending->tail].tail_count += sign * ending->count;
        changes[ending->tail].tail_bytes += sign * ending->bytes;
    }
}

struct path_growth *heap_path_growth(struct heap_view *before, struct heap_view *after)
{
    SCOPED(vocabulary) struct vocabulary vocabulary = {0};
    AUTO_ARRAY struct endings earlier = sum_endings(before, &vocabulary), later = sum_endings(after, &vocabulary);
    AUTO_FREE struct change *changes = xcalloc(stack_table_limit(&vocabulary.stacks), sizeof *changes);
    add_endings(&earlier, -1, changes);
    add_endings(&later, 1, changes);

    struct path_growth *growth = xcalloc(after->graph->type_table.count, sizeof *growth);
    for (uint32_t path = 1; path < later.count; path++) {
        const struct ending *ending = &later.items[path];
        const struct change *whole = &changes[ending->whole], *tail = &changes[ending->tail];
        struct path_growth *best = &growth[heap_paths_type(&after->paths, path)];
        double bytes = MIN_OF(whole->whole_bytes, tail->tail_bytes);
        if (ending->owner && bytes > 0 && changes[later.items[ending->owner].whole].whole_count > 0)
            best->brought_bytes += bytes;
        struct path_growth own = {path, heap_paths_type(&after->paths, ending->owner),
                                  MIN_OF(whole->whole_count, tail->tail_count), bytes, best->brought_bytes};
        if (own.bytes > best->bytes)
            *best = own;
    }
    return growth;
}
