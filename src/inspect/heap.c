// The heap's layout. With regions (.NET 7 and later) each generation has its own chain of them. With segments,
// generations 0 and 1 lie at the end of the last segment of generation 2.
#include "base/text.h"
#include "inspect/dump_space.h"
#include "inspect/internal.h"
#include "inspect/walk.h"

enum { GENERATION_LIMIT = 5, HEAP_COUNT_LIMIT = 4096, SEGMENT_LIMIT = 1 << 22 };

// Room that a thread has been given for its next objects, and that holds none yet.
struct gap {
    uint64_t start, end;
};

struct survey_of_heap {
    struct clr *clr;
    ARRAY(struct gap) gaps;
    struct map seen;
};

static void survey_of_heap_deinit(struct survey_of_heap *survey)
{
    array_deinit(&survey->gaps);
    map_deinit(&survey->seen);
}

static void add_gap(struct survey_of_heap *survey, uint64_t pointer, uint64_t limit)
{
    if (pointer && pointer <= limit && limit < INT64_MAX)
        *array_push(&survey->gaps) = (struct gap){pointer, limit + OBJECT_MINIMUM};
}

// From .NET 5 on there is a fifth generation, for pinned objects, which only a later interface tells of.
static size_t read_generations(struct clr *clr, const struct sos_gc_heap *details, struct sos_generation *generations,
                               uint64_t *fill_pointers)
{
    struct dac *dac = clr->dac;
    uint64_t sos8 = dac_interface(dac, DAC_SOS8), table = dac_out(dac, 0, 256), fills = dac_out(dac, 1, 64),
             count = dac_out(dac, 2, 8);
    bool has_five =
        clr->known.heap.is_server
            ? DAC_CALL(dac, sos8, SOS8_SERVER_GENERATIONS, details->address, GENERATION_LIMIT, table, count) &&
                  DAC_CALL(dac, sos8, SOS8_SERVER_FILL_POINTERS, details->address, GENERATION_LIMIT + 2, fills, count)
            : DAC_CALL(dac, sos8, SOS8_GENERATIONS, GENERATION_LIMIT, table, count) &&
                  DAC_CALL(dac, sos8, SOS8_FILL_POINTERS, GENERATION_LIMIT + 2, fills, count);
    memcpy(generations, details->generations, sizeof details->generations);
    memcpy(fill_pointers, details->fill_pointers, sizeof details->fill_pointers);
    dac_fetch(dac, 0, generations, has_five ? GENERATION_LIMIT * sizeof *generations : 0);
    dac_fetch(dac, 1, fill_pointers, has_five ? sizeof details->fill_pointers : 0);
    return has_five ? GENERATION_LIMIT : COUNT_OF(details->generations);
}

static bool add_segments(struct survey_of_heap *survey, const struct sos_gc_heap *details, uint64_t address,
                         enum segment_kind kind)
{
    struct clr_heap *heap = &survey->clr->known.heap;
    for (struct sos_segment data; address && !(*map_at(&survey->seen, address))++; address = data.next) {
        if (heap->segments.count >= SEGMENT_LIMIT ||
            !dac_get_of(survey->clr->dac, SOS_SEGMENT_DATA, address, &data, sizeof data))
            return false;
        bool is_ephemeral = address == details->ephemeral_segment; // whose own `allocated` lags behind
        uint64_t end = is_ephemeral ? details->allocated : data.allocated;
        if (end < data.start || end > INT64_MAX)
            return false;
        *array_push(&heap->segments) = (struct clr_segment){address,
                                                            data.start,
                                                            end,
                                                            data.committed,
                                                            data.reserved,
                                                            data.flags & SOS_SEGMENT_FROZEN      ? SEGMENT_FROZEN
                                                            : is_ephemeral && !heap->has_regions ? SEGMENT_EPHEMERAL
                                                                                                 : kind,
                                                            (uint32_t)heap->heaps.count - 1};
    }
    return true;
}

static bool add_heap(struct survey_of_heap *survey, uint64_t address)
{
    struct clr *clr = survey->clr;
    struct clr_heap *heap = &clr->known.heap;
    struct sos_gc_heap details;
    if (heap->is_server ? !dac_get_of(clr->dac, SOS_SERVER_HEAP, address, &details, sizeof details)
                        : !dac_get(clr->dac, SOS_WORKSTATION_HEAP, &details, sizeof details))
        return false;
    details.address = address;
    struct sos_generation generations[GENERATION_LIMIT];
    uint64_t fills[GENERATION_LIMIT + 2];
    size_t count = read_generations(clr, &details, generations, fills);
    heap->has_regions = !generations[0].start;
    *array_push(&heap->heaps) =
        (struct clr_gc_heap){address,          {generations[0].start, generations[1].start, generations[2].start},
                             fills[0],         fills[count - 1],
                             fills[count - 1], fills[count + 1]};
    add_gap(survey, generations[0].allocation_pointer, generations[0].allocation_limit);
    for (size_t i = heap->has_regions ? 0 : HEAP_GEN2; i < count; i++)
        if (!add_segments(survey, &details, generations[i].first_segment, (enum segment_kind)i))
            return false;
    return true;
}

static bool add_heaps(struct survey_of_heap *survey)
{
    struct clr *clr = survey->clr;
    struct dac *dac = clr->dac;
    struct sos_gc gc;
    if (!dac_get(dac, SOS_GC_DATA, &gc, sizeof gc) || gc.heap_count > HEAP_COUNT_LIMIT)
        return false;
    clr->known.is_collecting = !gc.is_valid;
    clr->known.heap.is_server = gc.is_server;
    if (!gc.is_server)
        return add_heap(survey, 0);
    AUTO_FREE uint64_t *addresses = xcalloc(gc.heap_count + 1, sizeof *addresses);
    if (!DAC_CALL(dac, dac_interface(dac, DAC_SOS), SOS_GC_HEAP_LIST, gc.heap_count, dac_out(dac, 0, 0),
                  dac_out(dac, 1, 8)))
        return false;
    dac_fetch(dac, 0, addresses, gc.heap_count * sizeof *addresses);
    for (size_t i = 0; i < gc.heap_count; i++)
        if (!add_heap(survey, addresses[i]))
            return false;
    return true;
}

static int compare_segments(const void *left, const void *right)
{
    return COMPARE(((const struct clr_segment *)left)->start, ((const struct clr_segment *)right)->start);
}

static int compare_gaps(const void *left, const void *right)
{
    return COMPARE(((const struct gap *)left)->start, ((const struct gap *)right)->start);
}

// Where the generation that `address` is in ends.
static uint64_t generation_end(const struct clr_heap *heap, const struct clr_segment *segment, uint64_t address)
{
    const uint64_t *starts = heap->heaps.items[segment->heap].generation_starts;
    uint64_t end = segment->kind != SEGMENT_EPHEMERAL ? segment->end
                   : address < starts[1]              ? starts[1]
                   : address < starts[0]              ? starts[0]
                                                      : segment->end;
    return MIN_OF(end, segment->end);
}

static void cut_into_stretches(struct survey_of_heap *survey)
{
    struct knowledge *known = &survey->clr->known;
    array_sort(&known->heap.segments, compare_segments);
    array_sort(&survey->gaps, compare_gaps);
    *array_push(&survey->gaps) = (struct gap){UINT64_MAX, UINT64_MAX};
    const struct gap *gap = survey->gaps.items;
    uint64_t at = 0;
    array_each (segment, &known->heap.segments) {
        for (at = MAX_OF(at, segment->start); at < segment->end;) {
            while (gap->end <= at)
                gap++;
            uint64_t end = gap->start <= at ? gap->end : MIN_OF(gap->start, generation_end(&known->heap, segment, at));
            if (gap->start > at)
                *array_push(&known->stretches) =
                    (struct stretch_of_heap){at, end, segment, clr_generation_of(&known->heap, segment, at)};
            at = MIN_OF(end, segment->end);
        }
    }
}

// A Mini dump has the list of segments, and the few pages of them that the stacks lead to.
static bool has_objects(const struct clr *clr)
{
    uint64_t size = 0, missing = 0;
    array_each (stretch, &clr->known.stretches) {
        size += stretch->end - stretch->start;
        missing += clr->facts.is_live ? 0 : dump_space_missing(clr->space, stretch->start, stretch->end);
    }
    return size && missing <= size / 16;
}

static struct error *no_heap(const struct clr *clr)
{
    TRY(clr_failure(clr));
    if (clr->facts.is_live)
        return error_hint(error_create(ERROR_UNREACHABLE, "its heap cannot be read: the runtime is starting or ending"),
                          "try again");
    if (clr->known.is_collecting && !clr->known.stretches.count)
        return error_hint(
            error_create(ERROR_INPUT, "the dump was taken during a collection, and its heap cannot be read"),
            "take another");
    return error_hint(
        error_create(ERROR_INPUT,
                     "this dump has no heap: a Mini or Triage dump holds only threads, stacks and exceptions"),
        "take another with `clrlens dump collect --type Heap`; for a crash, set DOTNET_DbgMiniDumpType=2");
}

struct error *clr_heap(struct clr *clr, const struct clr_heap **out)
{
    struct knowledge *known = &clr->known;
    *out = &known->heap;
    if (known->has_heap)
        return NULL;
    SCOPED(survey_of_heap) struct survey_of_heap survey = {clr};
    known->heap.heaps.count = known->heap.segments.count = known->stretches.count = 0;
    if (!add_heaps(&survey)) {
        known->heap.segments.count = 0;
        return no_heap(clr);
    }
    clr_know_threads(clr);
    array_each (thread, &known->threads)
        add_gap(&survey, thread->data.allocation_pointer, thread->data.allocation_limit);
    cut_into_stretches(&survey);
    known->has_heap = has_objects(clr);
    return known->has_heap ? clr_failure(clr) : no_heap(clr);
}

const struct clr_segment *clr_segment_of(const struct clr_heap *heap, uint64_t address)
{
    size_t index = array_first_ending_behind(&heap->segments, address);
    return index < heap->segments.count && heap->segments.items[index].start <= address ? &heap->segments.items[index]
                                                                                        : NULL;
}

enum heap_generation clr_generation_of(const struct clr_heap *heap, const struct clr_segment *segment, uint64_t address)
{
    const uint64_t *starts = heap->heaps.items[segment->heap].generation_starts;
    if (segment->kind == SEGMENT_EPHEMERAL)
        return address >= starts[0] ? HEAP_GEN0 : address >= starts[1] ? HEAP_GEN1 : HEAP_GEN2;
    return segment->kind == SEGMENT_FROZEN ? HEAP_GEN2 : (enum heap_generation)segment->kind;
}
