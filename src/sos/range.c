#include "sos/range.h"

struct error *range_open(struct shell *shell, const struct range_args *range, const struct clr_heap **out)
{
    TRY(clr_heap(shell->clr, out));
    array_each (segment, &(*out)->segments)
        if (range_has_segment(range, segment))
            return NULL;
    return error_hint(error_create(ERROR_INPUT, "no part of the heap is there"),
                      "eeheap -gc lists its heaps and segments");
}

bool range_has_segment(const struct range_args *range, const struct clr_segment *segment)
{
    uint64_t named = range->segment.value;
    return (!range->heap.is_given || range->heap.value == segment->heap) &&
           (!range->segment.is_given || named == segment->address ||
            (named >= segment->start && named < segment->committed)) &&
           segment->end >= range->start.value && (!range->end.is_given || segment->start < range->end.value);
}
