#include "decode/allocations.h"

#include <math.h>

#include "base/text.h"
#include "decode/layouts.h"

#define MEAN_SAMPLING_DISTANCE 102400.0

enum { HEAP_LARGE = 1, HEAP_PINNED = 2 };

struct allocations {
    struct trace *trace;
    struct sample_sink sink;
    struct interner wide_names; // saves converting a name each time it comes
    ARRAY(uint32_t) labels;     // by id in `wide_names`
    bool has_ticks, has_random; // of the current recording
    unsigned with_only_ticks, with_random;
};

static uint32_t label_for(struct allocations *allocations, struct utf16 name)
{
    uint32_t id = interner_add(&allocations->wide_names, name.bytes, 2 * name.units);
    uint32_t *label = array_at(&allocations->labels, id);
    if (!*label) {
        SCOPED(buffer) struct buffer text = {0};
        text_put_utf16(&text, name);
        *label = interner_add_text(allocations->sink.labels, text.size ? buffer_text(&text) : "[unnamed type]");
    }
    return *label;
}

static uint32_t magnitude_of(double size)
{
    return size < 256 ? 0 : (uint32_t)MIN_OF(ilogb(size) - 7, ALLOCATION_MAGNITUDES - 1);
}

static void on_allocation(void *context, const struct event *event)
{
    struct allocations *allocations = context;
    unsigned pointer_size = event->type->pointer_size;
    bool is_random = event->type->known == EVENT_ALLOCATION_SAMPLED;
    struct cursor c = event_payload(event);
    struct utf16 type = {0};

    double size = 0, bytes = is_random ? 0 : cursor_u32(&c);
    uint32_t heap = cursor_u32(&c);
    if (is_random) {
        cursor_skip(&c, 2 + pointer_size); // ClrInstanceID, TypeID
        type = cursor_utf16z(&c);
        cursor_skip(&c, pointer_size); // Address
        size = (double)cursor_u64(&c);
        bytes = size > 0 ? size / -expm1(-size / MEAN_SAMPLING_DISTANCE) : 0; // its size over its chance to be picked
    } else if (event->type->version >= 2) {
        cursor_skip(&c, 2); // ClrInstanceID
        bytes = (double)cursor_u64(&c);
        cursor_skip(&c, pointer_size); // TypeID
        type = cursor_utf16z(&c);
        struct cursor rest = c;
        cursor_skip(&rest, 4 + pointer_size); // HeapIndex, Address
        size = (double)cursor_u64(&rest);
    }
    if (c.overrun)
        return;
    *(is_random ? &allocations->has_random : &allocations->has_ticks) = true;
    struct sample sample = {
        .stack = trace_stack(allocations->trace, event),
        .label = label_for(allocations, type),
        .kind = (heap == HEAP_LARGE ? ALLOCATION_LARGE : 0) | (heap == HEAP_PINNED ? ALLOCATION_PINNED : 0) |
                (is_random ? ALLOCATION_RANDOM : 0) | magnitude_of(size) << ALLOCATION_MAGNITUDE_SHIFT,
        .thread = event->thread,
        .time_ns = event->time_ns,
        .weight = bytes,
        .count = 1};
    allocations->sink.add(allocations->sink.context, &sample);
}

static bool wants(void *context, const struct event_type *type)
{
    (void)context;
    return type->known == EVENT_ALLOCATION_TICK || type->known == EVENT_ALLOCATION_SAMPLED;
}

static void end_recording(void *context)
{
    struct allocations *allocations = context;
    allocations->with_random += allocations->has_random;
    allocations->with_only_ticks += allocations->has_ticks && !allocations->has_random;
    allocations->has_ticks = allocations->has_random = false;
}

// Both kinds tell of the same bytes, so readers take the random ones alone if there are any.
static void finish(void *context)
{
    struct allocations *allocations = context;
    end_recording(allocations);
    if (allocations->with_random && allocations->with_only_ticks)
        trace_add_defect(allocations->trace, "mixed-allocations",
                         "%u of the recordings sampled allocations by ticks and the others at random, so the former's "
                         "are left out. Report on each kind by itself",
                         allocations->with_only_ticks);
}

static void destroy(void *context)
{
    struct allocations *allocations = context;
    interner_deinit(&allocations->wide_names);
    array_deinit(&allocations->labels);
    free(allocations);
}

void allocations_listen(struct trace *trace, struct sample_sink sink)
{
    struct allocations *allocations = NEW(struct allocations);
    *allocations = (struct allocations){.trace = trace, .sink = sink};
    trace_listen(trace,
                 &(struct listener){allocations, wants, on_allocation, finish, destroy, .boundary = end_recording});
}
