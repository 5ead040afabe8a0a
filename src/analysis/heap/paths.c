#include "analysis/heap/paths.h"

#include "base/json.h"

// A step is a type times two, plus one if a dependent handle leads to it, or for a root, if others hold the same.
// Type 0 has no objects, and makes a remark.
enum { STEP_GAP = 1 };

enum {
    LONGEST_PATH = 40, // a longer one keeps its first half, and goes on behind a gap
    LONGEST_CYCLE = 8,
};

struct heap_paths heap_paths_for(const struct heap_graph *graph)
{
    struct heap_paths paths = {.graph = graph,
                               .of_nodes = xcalloc(graph->node_count, sizeof(uint32_t)),
                               .traits = heap_type_traits(graph),
                               .root_nodes = xcalloc(graph->type_table.count, sizeof(uint32_t))};
    array_extend(&paths.facts, 1);
    for (uint32_t root = graph->first_root; root < graph->node_count; root++)
        paths.root_nodes[graph->types[root]] = root;
    array_each (link, &graph->dependents)
        *map_at(&paths.dependents, map_pair(link->from, link->to)) = true;
    return paths;
}

void heap_paths_deinit(struct heap_paths *paths)
{
    stack_table_deinit(&paths->steps);
    array_deinit(&paths->facts);
    free(paths->of_nodes);
    free(paths->traits);
    free(paths->root_nodes);
    map_deinit(&paths->dependents);
    map_deinit(&paths->extensions);
}

static uint32_t last_step(const struct heap_paths *paths, uint32_t path)
{
    return path ? stack_table_node(&paths->steps, path).frame : STEP_GAP;
}

static uint32_t prefix_of(const struct heap_paths *paths, uint32_t path)
{
    return stack_table_node(&paths->steps, path).caller;
}

uint32_t heap_paths_type(const struct heap_paths *paths, uint32_t path)
{
    return last_step(paths, path) / 2;
}

static uint32_t append(struct heap_paths *paths, uint32_t path, uint32_t step)
{
    uint32_t longer = stack_table_push(&paths->steps, path, step), depth = paths->facts.items[path].depth + 1;
    array_at(&paths->facts, longer)->depth = depth;
    return longer;
}

// The earlier part of `path` that one more `step` would only repeat, or 0. One type twice is no sign of a chain unless
// it follows itself, since a dictionary may well hold something that has a dictionary.
static uint32_t find_repetition(const struct heap_paths *paths, uint32_t path, uint32_t step)
{
    if (last_step(paths, path) == step)
        return path;
    uint32_t earlier = path;
    for (int i = 0; earlier && i < LONGEST_CYCLE; i++, earlier = prefix_of(paths, earlier))
        if (last_step(paths, earlier) == step && last_step(paths, prefix_of(paths, earlier)) == last_step(paths, path))
            return earlier;
    return 0;
}

static uint32_t extend_anew(struct heap_paths *paths, uint32_t path, uint32_t step)
{
    uint32_t repeated = find_repetition(paths, path, step);
    if (repeated) {
        paths->facts.items[repeated].is_chain = true;
        return repeated;
    }
    if (paths->facts.items[path].depth >= LONGEST_PATH) {
        while (paths->facts.items[path].depth > LONGEST_PATH / 2)
            path = prefix_of(paths, path);
        path = append(paths, path, STEP_GAP);
    }
    return append(paths, path, step);
}

static inline uint32_t extend(struct heap_paths *paths, uint32_t path, uint32_t step)
{
    uint32_t known = (uint32_t)map_get(&paths->extensions, map_pair(path, step));
    if (!known) {
        known = extend_anew(paths, path, step);
        *map_at(&paths->extensions, map_pair(path, step)) = known;
    }
    return known;
}

static inline bool is_inside_collection(const struct heap_paths *paths, uint32_t node, uint32_t parent)
{
    uint8_t own = paths->traits[paths->graph->types[node]], parents = paths->traits[paths->graph->types[parent]];
    bool may_be = own & TRAIT_PART || (own & TRAIT_ARRAY && parents & TRAIT_OWNS_ARRAYS && !(parents & TRAIT_ARRAY));
    return may_be && paths->traits[heap_paths_type(paths, paths->of_nodes[parent])] & TRAIT_COLLECTION;
}

static inline void note_example(struct heap_paths *paths, uint32_t path, uint32_t parent, uint32_t node)
{
    struct path_facts *facts = &paths->facts.items[path];
    if (prefix_of(paths, path) != paths->of_nodes[parent])
        return; // a further link of a chain
    facts->example_count += facts->example_count < PATH_EXAMPLES;
    facts->examples[facts->example_count - 1] = (struct heap_link){parent, node};
}

void heap_paths_trace(struct heap_paths *paths, const struct heap_tree *tree)
{
    const struct heap_graph *graph = paths->graph;
    memset(paths->of_nodes, 0, graph->node_count * sizeof *paths->of_nodes);
    array_each (facts, &paths->facts)
        facts->count = facts->bytes = facts->example_count = 0;
    for (uint32_t i = 0; i < tree->count; i++) {
        uint32_t node = tree->order[i], parent = tree->parents[node], path = paths->of_nodes[parent];
        bool is_object = node < graph->first_root, is_dependent = map_get(&paths->dependents, map_pair(parent, node));
        if (is_object && !path)
            path = extend(paths, 0, 2 * graph->types[paths->first_holders[node]] + 1);
        if (is_dependent || !is_inside_collection(paths, node, parent)) {
            path = extend(paths, path, 2 * graph->types[node] + is_dependent);
            paths->facts.items[path].count += is_object ? heap_count(graph, node) : 0;
            if (graph->contents.put_field)
                note_example(paths, path, parent, node);
        }
        paths->facts.items[path].bytes += heap_bytes(graph, node);
        paths->of_nodes[node] = path;
    }
}

uint32_t heap_paths_to(struct heap_paths *paths, uint32_t object)
{
    uint32_t path = paths->of_nodes[object], type = paths->graph->types[object];
    return !path || heap_paths_type(paths, path) == type ? path : extend(paths, path, 2 * type);
}

static void put_step(const struct heap_paths *paths, uint32_t path, enum spelling spelling, const char *fields,
                     struct buffer *out)
{
    uint32_t step = last_step(paths, path), type = step / 2;
    if (!type) {
        buffer_puts(out, "...");
    } else if (paths->root_nodes[type]) {
        heap_put_root_name(out, paths->graph, paths->root_nodes[type], spelling);
        buffer_puts(out, step % 2 ? " and other roots" : "");
    } else {
        heap_put_type_name(out, paths->graph->type_table.items[type].name, spelling);
        buffer_puts(out, fields);
        buffer_puts(out, spelling != SPELL_FULL && paths->facts.items[path].is_chain ? " (chain)" : "");
    }
}

void heap_paths_put_step(const struct heap_paths *paths, uint32_t path, enum spelling spelling, struct buffer *out)
{
    put_step(paths, path, spelling, "", out);
}

void path_words_deinit(struct path_words *words)
{
    buffer_deinit(&words->holder);
    buffer_deinit(&words->steps);
    buffer_deinit(&words->json);
    array_deinit(&words->prefixes);
}

// The fields by which the step before leads to the last of `path`: `.Next`, or `.Left|Right`. Arrays and collections
// have none that would say anything.
static void put_fields(const struct heap_paths *paths, uint32_t path, struct buffer *out)
{
    const struct heap_graph *graph = paths->graph;
    const struct path_facts *facts = &paths->facts.items[path];
    SCOPED(interner) struct interner seen = {0};
    SCOPED(buffer) struct buffer field = {0};
    for (const struct heap_link *link = facts->examples; link < facts->examples + facts->example_count; link++) {
        uint32_t type = graph->types[link->from], limit = interner_limit(&seen);
        field.size = 0;
        if (link->from < graph->first_root && type == heap_paths_type(paths, prefix_of(paths, path)) &&
            !(paths->traits[type] & (TRAIT_ARRAY | TRAIT_COLLECTION)) &&
            graph->contents.put_field(graph->contents.context, graph->addresses[link->from], graph->addresses[link->to],
                                      &field) &&
            interner_add_text(&seen, buffer_text(&field)) == limit)
            buffer_printf(out, "%c%s", limit > 1 ? '|' : '.', buffer_text(&field));
    }
}

void heap_paths_describe(const struct heap_paths *paths, uint32_t path, struct path_words *words)
{
    static const char dependent[] = "[value in a ConditionalWeakTable]";
    words->holder.size = words->steps.size = words->json.size = words->prefixes.count = 0;
    for (; path; path = prefix_of(paths, path))
        *array_push(&words->prefixes) = path;

    SCOPED(buffer) struct buffer full = {0}, fields = {0};
    struct json json = {&words->json};
    json_open(&json, '[');
    for (size_t i = words->prefixes.count; i--; full.size = 0) {
        path = words->prefixes.items[i];
        if (heap_paths_type(paths, path) && last_step(paths, path) % 2) {
            json_string(&json, dependent);
            buffer_printf(&words->steps, "%s" PATH_SEPARATOR, dependent);
        }
        if (!words->holder.size)
            heap_paths_put_step(paths, path, SPELL_SHORT, &words->holder);
        fields.size = 0;
        if (i)
            put_fields(paths, words->prefixes.items[i - 1], &fields);
        put_step(paths, path, SPELL_FULL, buffer_text(&fields), &full);
        json_string(&json, buffer_text(&full));
        put_step(paths, path, SPELL_SHORT, buffer_text(&fields), &words->steps);
        buffer_puts(&words->steps, i ? PATH_SEPARATOR : "");
    }
    json_close(&json, ']');
}
