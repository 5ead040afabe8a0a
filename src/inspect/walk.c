#include "inspect/walk.h"

#include <inttypes.h>

#include "base/units.h"

#define FLAG_HAS_COMPONENTS 0x80000000U
#define FLAG_HAS_REFERENCES 0x01000000U
enum { SERIES_LIMIT = 1 << 16, BASE_SIZE_LIMIT = 1 << 28, LANDMARK_BLOCK = 16 * 1024 };

static bool read_series(struct clr *clr, struct shape *shape)
{
    int64_t count = (int64_t)clr_read_word(clr, shape->method_table - 8);
    if (count > SERIES_LIMIT || count < -SERIES_LIMIT)
        return false;
    size_t words = (size_t)(count < 0 ? 1 - count : 2 * count);
    uint64_t *series = ARENA_NEW(&clr->known.arena, uint64_t, words + 1);
    for (size_t i = 0; i < words; i++)
        series[i] = clr_read_word(clr, shape->method_table - 16 - 8 * i);
    shape->series_count = count;
    shape->series = series;
    return true;
}

static uint64_t find_allocator(struct clr *clr, uint64_t method_table)
{
    struct dac *dac = clr->dac;
    struct sos_collectible data = {0};
    if (DAC_CALL(dac, dac_interface(dac, DAC_SOS6), SOS6_COLLECTIBLE_DATA, method_table, dac_out(dac, 0, sizeof data)))
        dac_fetch(dac, 0, &data, sizeof data);
    return data.is_collectible ? clr_read_word(clr, data.allocator_handle) : 0;
}

struct shape *shape_at(struct clr *clr, uint64_t method_table)
{
    struct knowledge *known = &clr->known;
    struct shape *found = pointer_in(&known->shapes, method_table);
    uint32_t head[2];
    if (found || !method_table || clr_segment_of(&known->heap, method_table) ||
        !clr_read(clr, method_table, head, sizeof head))
        return found;
    struct shape shape = {method_table, head[1], head[0] & FLAG_HAS_COMPONENTS ? head[0] & UINT16_MAX : 0};
    if (shape.base_size < 16 || shape.base_size > BASE_SIZE_LIMIT ||
        (!clr->is_paused && !(shape.type = clr_type_at(clr, method_table))) ||
        (head[0] & FLAG_HAS_REFERENCES && !read_series(clr, &shape)))
        return NULL;
    shape.allocator = shape.type ? find_allocator(clr, method_table) : 0;
    found = *array_push(&known->shape_list) = arena_copy(&known->arena, &shape, sizeof shape);
    *map_at(&known->shapes, method_table) = (uintptr_t)found;
    return found;
}

static bool point_reader(struct reader *reader, uint64_t start, uint64_t address)
{
    struct space *space = reader->clr->space;
    size_t size;
    reader->window = space->view(space, start, 1, &size);
    reader->start = start;
    reader->size = reader->window && size >= 8 ? size - 7 : 0;
    return address - start < reader->size;
}

uint64_t reader_move(struct reader *reader, uint64_t address)
{
    const struct clr_segment *segment = clr_segment_of(&reader->clr->known.heap, address);
    uint64_t word;
    if (!(segment && point_reader(reader, segment->start, address)) && !point_reader(reader, address, address))
        return clr_read_word(reader->clr, address);
    memcpy(&word, reader->window + (address - reader->start), sizeof word);
    return word;
}

static bool give_up(struct walker *walker)
{
    walker->skipped_bytes += walker->end - walker->next;
    walker->next = walker->end;
    return false;
}

bool walker_move_window(struct walker *walker)
{
    struct space *space = walker->clr->space;
    size_t size;
    walker->window = space->view(space, walker->next, SPACE_WINDOW, &size);
    if (walker->window && size < sizeof walker->seam &&
        space_read(space, walker->next, walker->seam, sizeof walker->seam)) {
        walker->window = walker->seam;
        size = sizeof walker->seam;
    }
    bool is_usable = walker->window && size >= sizeof walker->seam;
    walker->window_start = walker->next;
    walker->window_end = is_usable ? walker->next + size : 0;
    return is_usable || give_up(walker);
}

static bool has_running_thread(const struct clr *clr)
{
    array_each (thread, &clr->known.threads)
        if (thread->data.is_cooperative)
            return true;
    return false;
}

// A thread that was stopped while it made an object has left zeros, and perhaps a length among them.
bool walker_recover(struct walker *walker)
{
    uint64_t start = walker->next, address = start, word = 0;
    if (!has_running_thread(walker->clr))
        return give_up(walker);
    for (; address < walker->end; address += 8)
        if (!clr_read(walker->clr, address, &word, sizeof word) || (word && (address != start + 8 || word >> 32)))
            break;
    if (address == start || (address < walker->end && !shape_at(walker->clr, word & ~(uint64_t)7)))
        return give_up(walker);
    walker->next = address;
    return true;
}

static void note_skipped(struct clr *clr, uint64_t bytes)
{
    if (bytes && !dac_failure(clr->dac))
        clr_notice(clr, WARNING_INCOMPLETE, "%s of the heap could not be walked, so objects are missing: %s",
                   format_size((int64_t)bytes).text,
                   clr->known.is_collecting ? "a collection was moving them"
                                            : "it is damaged there, or was being changed");
}

void walker_deinit(struct walker *walker)
{
    note_skipped(walker->clr, walker->skipped_bytes);
}

struct error *clr_need_objects(struct clr *clr)
{
    const struct clr_heap *heap;
    if (clr->kept != KEEP_HEAP)
        return error_create(ERROR_INPUT, "the heap of this process was not copied");
    return clr_heap(clr, &heap);
}

struct error *clr_walk(struct clr *clr, const struct clr_segment *only,
                       bool (*visit)(void *context, const struct clr_object *object), void *context)
{
    TRY(clr_need_objects(clr));
    SCOPED(walker) struct walker walker = {clr};
    array_each (stretch, &clr->known.stretches) {
        if (only && stretch->segment != only)
            continue;
        for (walker_enter(&walker, stretch); walker_next(&walker);)
            if (!visit(context, &(struct clr_object){walker.address, walker.size, walker.length, walker.shape->type}))
                return NULL;
    }
    return clr_failure(clr);
}

static const uint64_t *find_landmarks(struct clr *clr, const struct stretch_of_heap *stretch)
{
    uint64_t *landmarks = ARENA_NEW(&clr->known.arena, uint64_t, (stretch->end - stretch->start) / LANDMARK_BLOCK + 2);
    SCOPED(walker) struct walker walker = {clr};
    size_t block = 0;
    for (walker_enter(&walker, stretch); walker_next(&walker);)
        for (; stretch->start + block * LANDMARK_BLOCK < walker.next; block++)
            landmarks[block] = walker.address;
    return landmarks;
}

bool clr_object_around(struct clr *clr, uint64_t address, struct clr_object *out)
{
    size_t index = array_first_ending_behind(&clr->known.stretches, address);
    struct stretch_of_heap *stretch = index < clr->known.stretches.count ? &clr->known.stretches.items[index] : NULL;
    if (!stretch || address < stretch->start)
        return false;
    if (!stretch->landmarks)
        stretch->landmarks = find_landmarks(clr, stretch);
    struct walker walker = {clr, stretch->landmarks[(address - stretch->start) / LANDMARK_BLOCK], stretch->end};
    while (walker.next && walker.next <= address && walker_next(&walker))
        continue;
    *out = (struct clr_object){walker.address, walker.size, walker.length, walker.shape ? walker.shape->type : NULL};
    return out->type && !out->type->is_free && address - out->address < out->size;
}

struct error *clr_expect_object(struct clr *clr, uint64_t address)
{
    struct clr_object around;
    TRY(clr_need_objects(clr));
    bool is_inside = clr_object_around(clr, address, &around);
    TRY(clr_failure(clr));
    if (is_inside && around.address == address)
        return NULL;
    struct error *err = error_create(ERROR_INPUT, "no object begins at %" PRIx64, address);
    return is_inside ? error_hint(err, "that is inside the %s at %" PRIx64, around.type->name, around.address)
                     : error_hint(err, "`dumpheap -type NAME` lists the addresses of a type's objects");
}

void clr_count_objects(struct clr *clr)
{
    SCOPED(walker) struct walker walker = {clr};
    array_each (stretch, &clr->known.stretches) {
        enum heap_generation generation = stretch->generation;
        for (walker_enter(&walker, stretch); walker_next(&walker);) {
            walker.shape->count++;
            walker.shape->by_generation[generation] += walker.size;
        }
    }
    clr->known.skipped_bytes = walker.skipped_bytes;
    clr->known.has_counted = true;
}

static void list_tallies(struct clr *clr)
{
    uint64_t unknown_bytes = 0;
    array_each (each, &clr->known.shape_list) {
        const struct shape *shape = *each;
        struct clr_tally tally = {clr_type_at(clr, shape->method_table), shape->count};
        for (int i = 0; i < HEAP_NO_GENERATION; i++)
            tally.bytes += tally.by_generation[i] = shape->by_generation[i];
        if (!tally.type)
            unknown_bytes += tally.bytes;
        else if (tally.count)
            *array_push(&clr->known.census) = tally;
    }
    note_skipped(clr, unknown_bytes);
}

struct error *clr_census(struct clr *clr, const struct clr_tally **out, size_t *out_count)
{
    if (!clr->known.has_counted) {
        TRY(clr_need_objects(clr));
        clr_count_objects(clr);
    }
    if (!clr->known.census.count)
        list_tallies(clr);
    *out = clr->known.census.items;
    *out_count = clr->known.census.count;
    return clr_failure(clr);
}
