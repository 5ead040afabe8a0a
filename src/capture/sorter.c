#include "capture/sorter.h"

#include "base/units.h"

enum { LONGEST_RUN = 32 * KIB, REMEMBERED_STACK_BYTES = 512 * KIB };

struct held_stack {
    struct event_stack stack;
    size_t holders;
    uint64_t frames[];
};

// The two activity ids follow it if either is set, and then the payload.
struct __attribute__((packed, may_alias)) held_event {
    int64_t time_ns;
    struct held_stack *stack;
    uint32_t thread; // Linux has no wider ids
    int32_t processor;
    uint32_t type_id;
    uint32_t payload_size;
    bool has_activity;
};

struct run {
    uint64_t number;
    size_t next, size;
    uint8_t events[];
};

struct sorter_entry {
    int64_t time_ns; // of the run's next event
    struct run *run;
};

static size_t stack_size(uint32_t depth)
{
    return sizeof(struct held_stack) + depth * sizeof(uint64_t);
}

static inline void release_stack(struct sorter *sorter, struct held_stack *held)
{
    if (held && !--held->holders) {
        sorter->bytes -= stack_size(held->stack.depth);
        free(held);
    }
}

static void forget_stacks(struct sorter *sorter)
{
    array_each (held, &sorter->stacks)
        release_stack(sorter, *held);
    sorter->stacks.count = sorter->stack_bytes = 0;
    sorter->stack_version++;
}

static __attribute__((noinline)) void remember_stack(struct sorter *sorter, struct event_stack *stack)
{
    if (sorter->stack_bytes >= REMEMBERED_STACK_BYTES || !sorter->stack_version)
        forget_stacks(sorter);
    size_t size = stack_size(stack->depth);
    struct held_stack *held = xmalloc(size);
    *held = (struct held_stack){{held->frames, stack->depth}, .holders = 1};
    if (stack->depth)
        memcpy(held->frames, stack->frames, stack->depth * sizeof *stack->frames);
    sorter->bytes += size;
    sorter->stack_bytes += size;
    stack->memo = (uint32_t)sorter->stacks.count;
    stack->memo_version = sorter->stack_version;
    *array_push(&sorter->stacks) = held;
}

static inline struct held_stack *hold_stack(struct sorter *sorter, struct event_stack *stack)
{
    if (stack->memo_version != sorter->stack_version || !sorter->stack_version)
        remember_stack(sorter, stack);
    struct held_stack *held = sorter->stacks.items[stack->memo];
    held->holders++;
    return held;
}

static inline bool precedes(struct sorter_entry a, struct sorter_entry b)
{
    return a.time_ns != b.time_ns ? a.time_ns < b.time_ns : a.run->number < b.run->number;
}

// Puts `entry` in the place of the root.
static inline void sift_down(struct sorter *sorter, struct sorter_entry entry)
{
    struct sorter_entry *heap = sorter->heap.items;
    size_t at = 0, count = sorter->heap.count;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && precedes(heap[child + 1], heap[child]);
        if (precedes(entry, heap[child]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = entry;
}

static inline const struct held_event *next_event(const struct run *run)
{
    return (const void *)(run->events + run->next);
}

static inline struct sorter_entry entry_for(struct run *run)
{
    return (struct sorter_entry){next_event(run)->time_ns, run};
}

static __attribute__((noinline)) void close_run(struct sorter *sorter)
{
    struct run *run = xmalloc(sizeof *run + sorter->open_run.size);
    *run = (struct run){.number = sorter->runs_made++, .size = sorter->open_run.size};
    memcpy(run->events, sorter->open_run.data, run->size);
    sorter->open_run.size = 0;
    sorter->bytes += sizeof *run + sizeof(struct sorter_entry);

    struct sorter_entry entry = entry_for(run);
    size_t at = sorter->heap.count;
    array_extend(&sorter->heap, at + 1);
    for (; at && precedes(entry, sorter->heap.items[(at - 1) / 2]); at = (at - 1) / 2)
        sorter->heap.items[at] = sorter->heap.items[(at - 1) / 2];
    sorter->heap.items[at] = entry;
}

static inline bool is_set(const struct guid *guid)
{
    return memcmp(guid, &(const struct guid){0}, sizeof *guid) != 0;
}

// Fills the record where it lies: to build it first and then copy it stalls the processor.
void sorter_add(struct sorter *sorter, uint32_t type_id, int64_t time_ns, const struct event *event)
{
    struct buffer *run = &sorter->open_run;
    if (run->size && (time_ns < sorter->open_run_end_ns || run->size >= LONGEST_RUN))
        close_run(sorter);
    sorter->open_run_end_ns = time_ns;

    bool has_activity = is_set(&event->activity) || is_set(&event->related_activity);
    size_t size = sizeof(struct held_event) + (has_activity ? 2 * sizeof(struct guid) : 0) + event->payload_size;
    struct held_event *held = (void *)buffer_reserve(run, size);
    run->size += size;
    sorter->bytes += size;
    held->time_ns = time_ns;
    held->stack = hold_stack(sorter, event->stack);
    held->thread = (uint32_t)event->thread;
    held->processor = event->processor;
    held->type_id = type_id;
    held->payload_size = event->payload_size;
    held->has_activity = has_activity;
    struct guid *rest = (void *)(held + 1);
    if (has_activity) {
        *rest++ = event->activity;
        *rest++ = event->related_activity;
    }
    event_copy_payload(event, rest);
}

static inline void release_last(struct sorter *sorter)
{
    release_stack(sorter, STEAL(sorter->last_stack));
    if (sorter->last_run) {
        sorter->bytes -= sizeof(struct run) + sizeof(struct sorter_entry) + sorter->last_run->size;
        free(STEAL(sorter->last_run));
    }
}

static inline const struct held_event *take_from_run(struct run *run, struct event *out)
{
    const struct held_event *held = next_event(run);
    const struct guid *rest = (const void *)(held + 1);
    out->activity = held->has_activity ? *rest++ : (struct guid){0};
    out->related_activity = held->has_activity ? *rest++ : (struct guid){0};
    out->stack = &held->stack->stack;
    out->payload = (const uint8_t *)rest;
    out->payload_size = held->payload_size;
    out->processor = held->processor;
    out->time_ns = held->time_ns;
    out->thread = held->thread;
    run->next = (size_t)(out->payload - run->events) + held->payload_size;
    return held;
}

bool sorter_take(struct sorter *sorter, int64_t until_ns, uint32_t *out_type_id, struct event *out)
{
    release_last(sorter);
    if (sorter->open_run.size)
        close_run(sorter);
    if (!sorter->heap.count || sorter->heap.items[0].time_ns > until_ns)
        return false;

    struct run *run = sorter->heap.items[0].run;
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the run that was freed had left the heap
    const struct held_event *held = take_from_run(run, out);
    *out_type_id = held->type_id;
    sorter->last_stack = held->stack;
    if (run->next < run->size) {
        sift_down(sorter, entry_for(run));
    } else {
        sorter->last_run = run;
        sift_down(sorter, sorter->heap.items[--sorter->heap.count]);
    }
    return true;
}

void sorter_deinit(struct sorter *sorter)
{
    while (sorter_take(sorter, INT64_MAX, &(uint32_t){0}, &(struct event){0}))
        continue;
    forget_stacks(sorter);
    array_deinit(&sorter->stacks);
    array_deinit(&sorter->heap);
    buffer_deinit(&sorter->open_run);
}
