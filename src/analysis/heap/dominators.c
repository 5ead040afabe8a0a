// Lengauer and Tarjan, "A fast algorithm for finding dominators in a flowgraph" (1979), in its simple form, and without
// recursion. The shorter semi-NCA is quadratic on a shape that heaps do have: a long list with a shared array at its
// end.
//
// Nodes go by their numbers in a depth-first search. Number 0 is the top, above the roots.
#include <string.h>

#include "analysis/heap/tree.h"

struct numbering {
    uint32_t count;
    uint32_t *nodes;   // by number
    uint32_t *numbers; // by node; 0 for one that is not reached
    uint32_t *parents; // by number, in the search
};

// Only those that can matter: a node's parent in the search is not listed.
struct predecessors {
    uint32_t *ends; // by number
    uint32_t *numbers;
};

// The nodes that have been dealt with, with their paths compressed.
struct forest {
    struct link {
        uint32_t ancestor;
        uint32_t best, best_semi; // the node with the lowest semidominator on the way to that ancestor
    } * links;
    ARRAY(uint32_t) path;
};

static uint32_t *new_numbers(size_t count)
{
    return xcalloc(count + 1, sizeof(uint32_t));
}

static uint32_t enter(struct numbering *n, uint32_t node, uint32_t parent)
{
    n->nodes[n->count] = node;
    n->parents[n->count] = parent;
    return n->numbers[node] = n->count++;
}

// The way back up is `parents`, so the search needs no stack but each node's next edge.
static void search_from(const struct heap_graph *graph, uint32_t root, struct numbering *n, uint32_t *next_edges)
{
    uint32_t at = enter(n, root, 0);
    next_edges[at] = graph->first_edges[root];
    while (at) {
        uint32_t edge = next_edges[at], end = graph->first_edges[n->nodes[at] + 1];
        while (edge < end && (graph->edges[edge] == HEAP_NOWHERE || n->numbers[graph->edges[edge]]))
            edge++;
        if (edge == end) {
            at = n->parents[at];
        } else {
            next_edges[at] = edge + 1;
            at = enter(n, graph->edges[edge], at);
            next_edges[at] = graph->first_edges[graph->edges[edge]];
        }
    }
}

static struct numbering number_nodes(const struct heap_graph *graph)
{
    uint32_t limit = graph->node_count;
    struct numbering n = {1, new_numbers(limit), new_numbers(limit), new_numbers(limit)};
    AUTO_FREE uint32_t *next_edges = new_numbers(limit);
    for (uint32_t root = graph->first_root; root < limit; root++)
        search_from(graph, root, &n, next_edges);
    return n;
}

// Counts each node's predecessors in `ends`; or once `numbers` is there and `ends` holds their starts, lists them.
static void scan_edges(const struct heap_graph *graph, const struct numbering *n, const struct predecessors *p)
{
    for (uint32_t node = 1; node < graph->node_count; node++) {
        uint32_t from = n->numbers[node];
        heap_each_edge (edge, graph, node) {
            uint32_t to = n->numbers[graph->edges[edge]];
            if (!from || !to || n->parents[to] == from)
                continue;
            if (p->numbers)
                p->numbers[p->ends[to]] = from;
            p->ends[to]++;
        }
    }
}

static struct predecessors list_predecessors(const struct heap_graph *graph, const struct numbering *n)
{
    struct predecessors p = {new_numbers(n->count)};
    scan_edges(graph, n, &p);
    uint32_t total = 0;
    for (uint32_t i = 0; i < n->count; i++) {
        total += p.ends[i];
        p.ends[i] = total - p.ends[i];
    }
    p.numbers = new_numbers(total);
    scan_edges(graph, n, &p);
    return p;
}

// The best node on the way from `node` up to the forest's edge. The forest holds the numbers from `first` on.
static inline struct link evaluate(struct forest *forest, uint32_t node, uint32_t first)
{
    struct link *links = forest->links;
    for (uint32_t at = node; links[at].ancestor >= first; at = links[at].ancestor)
        *array_push(&forest->path) = at;
    while (forest->path.count) {
        struct link *link = &links[forest->path.items[--forest->path.count]], above = links[link->ancestor];
        if (above.best_semi < link->best_semi)
            *link = above;
        link->ancestor = above.ancestor;
    }
    return links[node];
}

// Gives each node its immediate dominator; or where `deferred` says so, an earlier node that has the same one.
//
// A node waits in the bucket of its semidominator until that one's turn. The buckets are lists that run through
// `dominators`: a node's entry is first its own bucket's head, then its successor in another's, and then the answer.
static void find_dominators(const struct numbering *n, const struct predecessors *p, uint32_t *dominators,
                            uint8_t *deferred)
{
    struct forest forest = {xcalloc(n->count, sizeof *forest.links)};
    for (uint32_t node = n->count; node--;) {
        for (uint32_t waiting = dominators[node], next; waiting; waiting = next) {
            struct link link = evaluate(&forest, waiting, node + 1);
            next = dominators[waiting];
            dominators[waiting] = link.best_semi < node ? link.best : node;
            if (link.best_semi < node)
                bits_set(deferred, waiting);
        }
        if (!node)
            break;
        uint32_t semi = n->parents[node];
        for (uint32_t i = p->ends[node - 1]; i < p->ends[node]; i++) {
            uint32_t from = p->numbers[i],
                     candidate = from <= node ? from : evaluate(&forest, from, node + 1).best_semi;
            semi = MIN_OF(semi, candidate);
        }
        forest.links[node] = (struct link){n->parents[node], node, semi};
        dominators[node] = dominators[semi];
        dominators[semi] = node;
    }
    free(forest.links);
    array_deinit(&forest.path);
}

struct heap_tree heap_dominators(const struct heap_graph *graph)
{
    struct numbering n = number_nodes(graph);
    struct predecessors p = list_predecessors(graph, &n);
    AUTO_FREE uint32_t *dominators = new_numbers(n.count);
    AUTO_FREE uint8_t *deferred = bits_create(n.count);
    find_dominators(&n, &p, dominators, deferred);
    free(p.ends);
    free(p.numbers);
    free(n.parents);

    // The numbering's arrays become the tree's.
    struct heap_tree tree = {n.numbers, n.nodes, n.count - 1};
    for (uint32_t i = 1; i < n.count; i++) {
        if (bits_get(deferred, i))
            dominators[i] = dominators[dominators[i]];
        tree.parents[n.nodes[i]] = n.nodes[dominators[i]];
    }
    memmove(tree.order, n.nodes + 1, tree.count * sizeof *tree.order);
    return tree;
}
