#include "formats/gcdump_file.h"

#include "base/text.h"
#include "base/units.h"

enum {
    OLDEST_VERSION = 9, // of a GCHeapDump: PerfView's since 2012
    NEWEST_VERSION = 10,
    TYPE_MIN_SIZE = 12,
    TRAILER_MIN_SIZE = 14, // two end tags, an empty table of offsets, and the two offsets that lead to it
};

#define MULTIPLIER_LIMIT 1e9F

struct parser {
    struct cursor c;
    const uint8_t *start;
    const uint8_t *damage; // where something was not what it had to be, or NULL
    struct buffer text;
    struct gcdump_file *file;
    struct heap_graph *graph;
};

struct versions {
    uint32_t own, oldest_reader;
};

static void parser_deinit(struct parser *p)
{
    buffer_deinit(&p->text);
}

// Failure is as sticky as the cursor's.
static void require(struct parser *p, bool holds)
{
    if (holds || p->c.overrun)
        return;
    p->damage = p->c.at;
    cursor_fail(&p->c);
}

static bool take_if(struct parser *p, enum gcdump_tag tag)
{
    return cursor_left(&p->c) && *p->c.at == tag && cursor_u8(&p->c);
}

static void expect(struct parser *p, enum gcdump_tag tag)
{
    require(p, cursor_u8(&p->c) == tag);
}

// A count of things that each take at least `size` bytes.
static uint32_t take_count(struct parser *p, size_t size)
{
    uint32_t count = cursor_u32(&p->c);
    if (count <= cursor_left(&p->c) / size)
        return count;
    cursor_fail(&p->c);
    return 0;
}

// NULL for an empty string.
static const char *take_text(struct parser *p, struct arena *arena)
{
    const char *text = gcdump_take_string(&p->c, &p->text);
    return *text ? arena_strdup(arena, text) : NULL;
}

// `*versions` stays as it is if the type has been spelled out before. False for a null object.
static bool begin_object(struct parser *p, struct versions *versions)
{
    if (take_if(p, GCDUMP_NULL))
        return false;
    expect(p, GCDUMP_BEGIN);
    if (take_if(p, GCDUMP_REFERENCE)) {
        cursor_skip(&p->c, 4);
    } else {
        expect(p, GCDUMP_BEGIN);
        expect(p, GCDUMP_NULL);
        versions->own = cursor_u32(&p->c);
        versions->oldest_reader = cursor_u32(&p->c);
        gcdump_take_string(&p->c, &p->text);
        expect(p, GCDUMP_END);
    }
    return !p->c.overrun;
}

static void take_types(struct parser *p)
{
    struct gcdump_file *file = p->file;
    for (uint32_t left = take_count(p, TYPE_MIN_SIZE); left && !p->c.overrun; left--) {
        struct gcdump_type *type = array_push(&file->types);
        type->name = arena_strdup(&file->arena, gcdump_take_string(&p->c, &p->text));
        type->size = cursor_u32(&p->c);
        type->module = arena_strdup(&file->arena, gcdump_take_string(&p->c, &p->text));
        type->multiplier = 1;
    }
}

static void take_graph(struct parser *p)
{
    struct gcdump_file *file = p->file;
    cursor_skip(&p->c, 8); // the sum of the sizes
    file->root = cursor_u32(&p->c);
    take_types(p);
    file->node_count = take_count(p, 4 + 8);
    require(p, file->types.count && file->root < file->node_count && file->node_count <= INT32_MAX);
    file->offsets = cursor_take(&p->c, 4 * (size_t)file->node_count);
    file->blob = cursor_split(&p->c, cursor_u32(&p->c));
    require(p, cursor_u32(&p->c) == file->node_count);
    file->addresses = cursor_take(&p->c, 8 * (size_t)file->node_count);
    if (take_if(p, GCDUMP_BYTE))
        cursor_skip(&p->c, 1); // whether it has 64 bits, which follows again
    expect(p, GCDUMP_END);
}

// A segment holds its generations from the oldest up, each to an end that is 0 if it has none there.
static void take_segment(struct parser *p, uint32_t version)
{
    uint64_t start = cursor_u64(&p->c), end = cursor_u64(&p->c), ends[HEAP_NO_GENERATION] = {0};
    for (int generation = HEAP_GEN0; generation <= (version ? HEAP_PINNED : HEAP_LARGE); generation++)
        ends[generation] = cursor_u64(&p->c);
    for (int generation = HEAP_PINNED; generation >= HEAP_GEN0; generation--) {
        struct heap_range range = {start, MIN_OF(ends[generation], end), (enum heap_generation)generation};
        if (range.end > range.start)
            *array_push(&p->graph->ranges) = range;
        start = MAX_OF(start, range.end);
    }
    expect(p, GCDUMP_END);
}

static void take_segments(struct parser *p)
{
    struct versions versions = {0};
    cursor_skip(&p->c, 8); // the sum of their sizes
    for (uint32_t left = take_count(p, 1); left && !p->c.overrun; left--)
        if (begin_object(p, &versions))
            take_segment(p, versions.own);
    expect(p, GCDUMP_END);
}

static void take_log(struct parser *p)
{
    SCOPED(buffer) struct buffer rest = {0};
    gcdump_take_string(&p->c, &p->text);
    for (char *next = p->text.data, *line; (line = strsep(&next, "\n"));) {
        char *infix = text_starts_with(line, GCDUMP_NOTICE_PREFIX) ? strstr(line, GCDUMP_NOTICE_INFIX) : NULL;
        if (infix) {
            *infix = '\0';
            heap_graph_notice(p->graph, line + strlen(GCDUMP_NOTICE_PREFIX), "%s", infix + strlen(GCDUMP_NOTICE_INFIX));
        } else if (*line) {
            buffer_printf(&rest, "%s\n", line);
        }
    }
    p->graph->origin.log = rest.size ? arena_strdup(&p->graph->arena, buffer_text(&rest)) : NULL;
}

static void take_origin(struct parser *p)
{
    struct heap_origin *origin = &p->graph->origin;
    uint64_t ticks = cursor_u64(&p->c) - GCDUMP_TICKS_AT_1970;
    origin->time_unix_ns = ticks < INT64_MAX / 100 ? (int64_t)ticks * 100 : 0;
    origin->machine = take_text(p, &p->graph->arena);
    origin->app = take_text(p, &p->graph->arena);
    origin->pid = cursor_u32(&p->c);
    cursor_skip(&p->c, 8); // committed bytes
    origin->resident_bytes = cursor_u64(&p->c);
}

static void take_multipliers(struct parser *p)
{
    for (uint32_t type = 0, count = take_count(p, 4); type < count; type++) {
        float multiplier = cursor_f32(&p->c);
        if (type >= p->file->types.count || !(multiplier > 0 && multiplier < MULTIPLIER_LIMIT))
            continue; // as for a type of which no object is left
        p->file->types.items[type].multiplier = multiplier;
        p->file->is_sampled |= multiplier != 1;
    }
}

// The last four bytes lead to the trailer, and that to a table of offsets. The first is where the COM objects end.
static void skip_com_objects(struct parser *p)
{
    struct cursor whole = cursor_over(p->start, (size_t)(p->c.end - p->start)), at = whole;
    uint32_t entry = cursor_u32(&p->c), offset = (uint32_t)(cursor_left(&whole) - 4);
    for (int hop = 0; hop < 3; hop++) {
        at = whole;
        cursor_skip(&at, offset + (hop == 2 ? 4 + 4 * (size_t)entry : 0));
        offset = cursor_u32(&at);
    }
    if (at.overrun || offset < (size_t)(p->c.at - p->start))
        cursor_fail(&p->c);
    else
        cursor_skip(&p->c, offset - (size_t)(p->c.at - p->start));
}

static void take_rest(struct parser *p)
{
    struct versions versions;
    p->graph->origin.is_32_bit = !cursor_u8(&p->c);
    cursor_skip(&p->c, 8); // the average multipliers
    if (begin_object(p, &versions))
        expect(p, GCDUMP_END); // JavaScript's heap has no fields
    if (begin_object(p, &versions))
        take_segments(p);
    take_log(p);
    take_origin(p);
    take_multipliers(p);
    if (take_if(p, GCDUMP_SKIP))
        skip_com_objects(p);
    if (take_if(p, GCDUMP_STRING))
        p->graph->origin.tool = take_text(p, &p->graph->arena);
    cursor_skip(&p->c, TRAILER_MIN_SIZE);
}

static struct error *unsupported(const char *what)
{
    return error_hint(error_create(ERROR_UNSUPPORTED, "it is %s", what),
                      "open it in PerfView, or take another with `clrlens gcdump collect`");
}

struct error *gcdump_file_parse(struct cursor bytes, struct gcdump_file *file, struct heap_graph *graph)
{
    SCOPED(parser) struct parser p = {.c = bytes, .start = bytes.at, .file = file, .graph = graph};
    struct versions dump = {NEWEST_VERSION}, memory_graph = {0};
    require(&p, text_equal(gcdump_take_string(&p.c, &p.text), GCDUMP_SIGNATURE));
    require(&p, begin_object(&p, &dump));
    if (!p.c.overrun && (dump.own < OLDEST_VERSION || dump.oldest_reader > NEWEST_VERSION))
        return unsupported(dump.own < OLDEST_VERSION ? "in a version of the format from before 2013"
                                                     : "in a newer version of the format than clrlens knows");
    require(&p, begin_object(&p, &memory_graph));
    if (!p.c.overrun && memory_graph.oldest_reader)
        return unsupported("a snapshot of a natively compiled app, whose type names are in its symbol files");
    take_graph(&p);
    take_rest(&p);
    if (p.damage)
        return error_create(ERROR_INPUT, "it is damaged before byte %s", format_count(p.damage - p.start).text);
    if (p.c.overrun)
        return error_create(ERROR_INPUT, "it is cut short, at %s bytes", format_count(p.c.end - p.start).text);
    return NULL;
}

void gcdump_file_deinit(struct gcdump_file *file)
{
    array_deinit(&file->types);
    arena_deinit(&file->arena);
}
