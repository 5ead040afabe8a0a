#include <stdio.h>

#include "sos/range.h"

struct eeheap_args {
    struct range_args range;
};

struct sizes {
    uint64_t allocated, committed;
};

struct spelled {
    char text[48];
};

static struct spelled spell_size(uint64_t bytes)
{
    struct spelled size;
    snprintf(size.text, sizeof size.text, "0x%" PRIx64 " (%" PRIu64 ")", bytes, bytes);
    return size;
}

// A segment begins with its own record, a page before its objects. A region's record is elsewhere.
static struct sizes measure(const struct clr_segment *segment)
{
    enum { PAGE = 4096 };
    bool is_inside = segment->address < segment->start && segment->start - segment->address <= 2 * (uint64_t)PAGE;
    uint64_t base = is_inside ? segment->address : segment->start - segment->start % PAGE;
    return (struct sizes){segment->end - segment->start, segment->committed - base};
}

struct layout {
    struct shell *shell;
    const struct range_args *range;
    const struct clr_heap *heap;
    uint32_t index; // of the GC heap
    int width;      // of a size
    struct sizes sum;
};

static void print_titles(const struct layout *layout)
{
    session_print(layout->shell, "%16s %16s %16s %16s %-*s %-*s", "segment", "begin", "allocated", "committed",
                  layout->width, "allocated size", layout->width, "committed size");
}

// `title` and the columns' are printed before the first, if there is one.
static void print_segments(struct layout *layout, enum segment_kind kind, const char *title)
{
    array_each (segment, &layout->heap->segments) {
        if (segment->heap != layout->index || segment->kind != kind || !range_has_segment(layout->range, segment))
            continue;
        if (title) {
            session_print(layout->shell, "%s", STEAL(title));
            print_titles(layout);
        }
        struct sizes sizes = measure(segment);
        session_print(layout->shell, "%16.12" PRIx64 " %16.12" PRIx64 " %16.12" PRIx64 " %16.12" PRIx64 " %-*s %-*s",
                      segment->address, segment->start, segment->end, segment->committed, layout->width,
                      sizes.allocated ? spell_size(sizes.allocated).text : "", layout->width,
                      spell_size(sizes.committed).text);
        layout->sum.allocated += sizes.allocated;
        layout->sum.committed += sizes.committed;
    }
}

static void print_heap(struct layout *layout)
{
    struct shell *shell = layout->shell;
    const struct clr_heap *heap = layout->heap;
    const struct clr_gc_heap *part = &heap->heaps.items[layout->index];
    if (heap->is_server)
        session_print(shell, "Heap %" PRIu32 " (" POINTER ")", layout->index, part->address);
    for (int generation = 0; generation <= 2 && !heap->has_regions; generation++)
        session_print(shell, "generation %d starts at %" PRIx64, generation, part->generation_starts[generation]);
    session_print(shell, "Small object heap");
    print_titles(layout);
    for (enum segment_kind kind = SEGMENT_GEN0; kind <= SEGMENT_GEN2; kind++) {
        if (heap->has_regions)
            session_print(shell, "generation %d:", (int)kind);
        print_segments(layout, kind, NULL);
    }
    print_segments(layout, SEGMENT_EPHEMERAL, NULL);
    print_segments(layout, SEGMENT_FROZEN, "NonGC heap");
    print_segments(layout, SEGMENT_LARGE, "Large object heap");
    print_segments(layout, SEGMENT_PINNED, "Pinned object heap");
    session_print(shell, "------------------------------");
}

static struct error *run(struct shell *shell, const void *arguments)
{
    const struct eeheap_args *args = arguments;
    struct layout layout = {shell, &args->range, .width = (int)strlen("committed size")};
    TRY(range_open(shell, &args->range, &layout.heap));
    array_each (segment, &layout.heap->segments)
        layout.width = MAX_OF(layout.width, (int)strlen(spell_size(measure(segment).committed).text));
    session_print(shell, "========================================");
    session_print(shell, "Number of GC Heaps: %zu", layout.heap->heaps.count);
    session_print(shell, "----------------------------------------");
    for (; layout.index < layout.heap->heaps.count; layout.index++)
        if (!args->range.heap.is_given || args->range.heap.value == layout.index)
            print_heap(&layout);
    session_print(shell, "GC Allocated Heap Size:    Size: %s bytes.", spell_size(layout.sum.allocated).text);
    session_print(shell, "GC Committed Heap Size:    Size: %s bytes.", spell_size(layout.sum.committed).text);
    return NULL;
}

const struct sos_command sos_eeheap = {
    .names = "eeheap",
    .summary = "show the heap's segments and their sizes",
    .options =
        (const struct sos_option[]){
            {"-gc", SOS_IGNORED, .help = "the garbage collector's heap, which is all that is shown"},
            RANGE_OPTIONS(struct eeheap_args),
            {"-loader", SOS_REFUSED,
             .help = "for a live process, clrlens report -p PID memory shows what lies outside the heap"},
            {0},
        },
    .args_size = sizeof(struct eeheap_args),
    .run = run,
};
