// Enters heap snapshots into a chart: what holds most, and what has grown since the first.
#include "analysis/chart/intake.h"
#include "analysis/heap/path_growth.h"
#include "base/text.h"
#include "base/units.h"

static uint32_t prefix_of(const struct heap_paths *paths, uint32_t path)
{
    return stack_table_node(&paths->steps, path).caller;
}

static bool ends_in_users_class(const struct heap_paths *paths, uint32_t path)
{
    return paths->traits[heap_paths_type(paths, path)] & TRAIT_USERS;
}

// The holder is the last class of the user's before the objects, with its field if the heap tells; or else the root.
static struct holding describe(struct chart *chart, const struct heap_paths *paths, uint32_t path)
{
    SCOPED(path_words) struct path_words words = {0};
    heap_paths_describe(paths, path, &words);
    struct holding holding = {chart_intern(chart, buffer_text(&words.holder)),
                              chart_intern(chart, buffer_text(&words.steps)),
                              chart_intern(chart, paths->graph->type_table.items[heap_paths_type(paths, path)].name)};
    uint32_t held = path;
    while (prefix_of(paths, held) && !ends_in_users_class(paths, prefix_of(paths, held)))
        held = prefix_of(paths, held);
    if (!prefix_of(paths, held))
        return holding;

    heap_paths_describe(paths, held, &words);
    AUTO_FREE char *steps = buffer_detach(&words.steps);
    const char *owner = steps, *last = steps;
    for (char *at = steps; (at = strstr(at, PATH_SEPARATOR)); at += strlen(PATH_SEPARATOR)) {
        *at = '\0';
        owner = last;
        last = at + strlen(PATH_SEPARATOR);
    }
    holding.lacks_field = !paths->graph->contents.put_field;
    holding.holder =
        holding.lacks_field ? arena_printf(&chart->arena, "the %s in %s", last, owner) : chart_intern(chart, owner);
    return holding;
}

// A snapshot spells a nested class without the one around it, and the process's memory with it.
static bool is_same_type(const char *name, const char *wanted)
{
    SCOPED(buffer) struct buffer its = {0}, ours = {0};
    heap_put_type_name(&its, name, SPELL_SHORT);
    heap_put_type_name(&ours, wanted, SPELL_SHORT);
    return text_ends_with(buffer_text(&its), buffer_text(&ours)) &&
           (its.size == ours.size || strchr("+.", its.data[its.size - ours.size - 1]));
}

// The path with most objects of this type, or 0.
static uint32_t find_path(struct heap_view *heap, const char *type)
{
    const struct heap_paths *paths = heap_view_paths(heap);
    uint32_t found = 0;
    for (uint32_t path = 1; path < paths->facts.count; path++)
        if ((!found || paths->facts.items[path].count > paths->facts.items[found].count) &&
            is_same_type(heap->graph->type_table.items[heap_paths_type(paths, path)].name, type))
            found = path;
    return found;
}

static void locate(struct chart *chart, struct heap_view *heap, struct holding *holding)
{
    uint32_t path = holding->type ? find_path(heap, holding->type) : 0;
    if (!path)
        return;
    struct holding found = describe(chart, &heap->paths, path);
    found.bytes = holding->bytes;
    found.count = holding->count;
    *holding = found;
}

static struct holding find_largest(struct chart *chart, struct heap_view *heap)
{
    AUTO(report) struct report *leaks = heap_leaks_report(heap, false);
    const struct table *piles = report_find_table(leaks, "paths");
    if (!piles->row_count)
        return (struct holding){0};
    struct holding holding = {.type = chart_intern(chart, table_text(piles, 0, "type")),
                              .bytes = table_number(piles, 0, "bytes"),
                              .count = table_number(piles, 0, "count")};
    locate(chart, heap, &holding);
    return holding.holder ? holding : (struct holding){0};
}

// The path to the objects that multiply, without the strings and arrays that each of them brings. It is the shortest
// part of `path` that ends in a class of the user's which grew by many.
static uint32_t find_multiplying(const struct heap_paths *paths, const struct path_growth *growth, uint32_t path)
{
    const double many = growth[heap_paths_type(paths, path)].count / 100;
    uint32_t found = path;
    for (; path; path = prefix_of(paths, path)) {
        const struct path_growth *step = &growth[heap_paths_type(paths, path)];
        if (step->path == path && step->count > MAX_OF(many, 1) && ends_in_users_class(paths, path))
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

// A handful of new objects are the buffers of work that the later snapshot caught in the middle, unless they are huge.
static bool is_in_passing(const struct path_growth *growth)
{
    enum { HANDFUL = 4, HUGE_BYTES = 16 * MIB };
    return growth->count > 0 && growth->count <= HANDFUL && growth->bytes < HUGE_BYTES;
}

// Types that multiply come before one array that has grown, which as a rule only holds them.
static struct holding find_growing(struct chart *chart, struct heap_view *first, struct heap_view *last)
{
    AUTO_FREE struct path_growth *growth = heap_path_growth(first, last);
    const struct heap_paths *paths = &last->paths;
    const struct path_growth *end = growth + last->graph->type_table.count, *most = NULL;
    double best = 0;
    for (const struct path_growth *type = growth; type < end; type++) {
        double weight = is_in_passing(type) ? 0 : type->count > 1 ? type->bytes : type->bytes / 4;
        most = weight > best ? type : most;
        best = MAX_OF(best, weight);
    }
    if (!most)
        return (struct holding){0};

    uint32_t path = find_multiplying(paths, growth, most->path);
    struct holding holding = describe(chart, paths, path);
    holding.count = growth[heap_paths_type(paths, path)].count;
    for (const struct path_growth *part = growth; part < end; part++)
        holding.bytes += begins_with(paths, part->path, path) ? part->bytes : 0;
    return holding;
}

void chart_take_heap(struct chart *chart, struct heap_view *first, struct heap_view *heap, const char *path)
{
    const struct heap_origin *origin = &heap->graph->origin;
    struct heap_facts *facts = &chart->heap;
    chart->app = chart->app ? chart->app : chart_intern(chart, origin->app);
    chart->pid = chart->pid ? chart->pid : origin->pid;
    facts->snapshots++;
    facts->last_path = path;
    facts->largest = find_largest(chart, heap);
    facts->bytes = heap->bytes;
    if (!first) {
        facts->first_path = path;
        facts->first_bytes = heap->bytes;
        return;
    }
    int64_t first_ns = first->graph->origin.time_unix_ns;
    facts->seconds = first_ns && origin->time_unix_ns ? ((double)origin->time_unix_ns - (double)first_ns) / 1e9 : 0;
    facts->growing = find_growing(chart, first, heap);
}

void chart_take_fields(struct chart *chart, struct heap_view *heap)
{
    locate(chart, heap, &chart->heap.growing);
    locate(chart, heap, &chart->heap.largest);
}

static struct report *finish(void *state)
{
    const struct heap_view *view = state;
    struct report *report = report_create("chart", NULL);
    array_each (notice, &view->graph->notices)
        report_warn(report, notice->code, "%s", notice->message);
    return report;
}

const struct view chart_heap_view = {
    "chart", .finish = finish, .destroy = heap_view_destroy, .reads = INPUT_HEAP, .start_on_heap = heap_view_create,
};
