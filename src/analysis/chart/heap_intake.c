// Enters heap snapshots into a chart: what holds most, and what has grown since the first.
#include "analysis/chart/intake.h"
#include "analysis/heap/path_growth.h"
#include "base/text.h"

static struct holding find_largest(struct chart *chart, const struct report *leaks)
{
    const struct table *piles = report_find_table(leaks, "paths");
    if (!piles || !piles->row_count)
        return (struct holding){0};
    return (struct holding){
        chart_intern(chart, table_text(piles, 0, "holder")),
        chart_intern(chart, table_text(piles, 0, "short_path")),
        chart_intern(chart, table_text(piles, 0, "type")),
        table_number(piles, 0, "bytes"),
        table_number(piles, 0, "count"),
    };
}

static uint32_t prefix_of(const struct heap_paths *paths, uint32_t path)
{
    return stack_table_node(&paths->steps, path).caller;
}

// The path to the objects that multiply, without the strings and arrays that each of them brings. It is the shortest
// part of `path` that ends in a type which grew by many.
static uint32_t find_multiplying(const struct heap_paths *paths, const struct path_growth *growth, uint32_t path)
{
    const double many = growth[heap_paths_type(paths, path)].count / 100;
    uint32_t found = path;
    for (; path; path = prefix_of(paths, path)) {
        const struct path_growth *step = &growth[heap_paths_type(paths, path)];
        if (step->path == path && step->count > MAX_OF(many, 1) &&
            paths->traits[heap_paths_type(paths, path)] & TRAIT_USERS)
            found = path;
    }
    return found;
}

static bool begins_with(const struct heap_paths *paths, uint32_t path, uint32_t prefix)
{
    while (path > prefix)
        path = prefix_of(paths, path);
    return path == prefix;
}

static struct holding find_growing(struct chart *chart, struct heap_view *first, struct heap_view *last)
{
    AUTO_FREE struct path_growth *growth = heap_path_growth(first, last);
    const struct heap_paths *paths = &last->paths;
    const struct path_growth *end = growth + last->graph->type_table.count, *most = growth;
    for (const struct path_growth *type = growth; type < end; type++)
        most = type->count > 1 && (most->count <= 1 || type->bytes > most->bytes) ? type : most;
    if (most == end || !most->path)
        return (struct holding){0};

    uint32_t path = find_multiplying(paths, growth, most->path), type = heap_paths_type(paths, path);
    double bytes = 0;
    for (const struct path_growth *part = growth; part < end; part++)
        bytes += begins_with(paths, part->path, path) ? part->bytes : 0;
    SCOPED(path_words) struct path_words words = {0};
    heap_paths_describe(paths, path, &words);
    return (struct holding){chart_intern(chart, buffer_text(&words.holder)),
                            chart_intern(chart, buffer_text(&words.steps)),
                            chart_intern(chart, last->graph->type_table.items[type].name), bytes, growth[type].count};
}

void chart_take_heap(struct chart *chart, struct heap_view *first, struct heap_view *heap, const struct report *leaks,
                     const char *path)
{
    const struct heap_origin *origin = &heap->graph->origin;
    struct heap_facts *facts = &chart->heap;
    chart->app = chart->app ? chart->app : chart_intern(chart, origin->app);
    chart->pid = chart->pid ? chart->pid : origin->pid;
    facts->snapshots++;
    facts->last_path = path;
    facts->bytes = heap->bytes;
    facts->objects = heap->objects;
    facts->largest = find_largest(chart, leaks);
    if (!first) {
        facts->first_path = path;
        facts->first_bytes = heap->bytes;
        return;
    }
    int64_t first_ns = first->graph->origin.time_unix_ns;
    facts->seconds = first_ns && origin->time_unix_ns ? ((double)origin->time_unix_ns - (double)first_ns) / 1e9 : 0;
    facts->growing = find_growing(chart, first, heap);
}
