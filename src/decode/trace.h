// One pass over a stream of events, or over several that are laid end to end. It keeps what every view needs (names,
// stacks, counts, what the recording says of itself), and hands each event to the listeners that want its type.
//
// The event types belong to their source, which must outlive every use of the trace.
#pragma once
#include "decode/processes.h"
#include "decode/recording.h"
#include "decode/reorder.h"
#include "decode/selection.h"
#include "model/code_map.h"
#include "model/stack_table.h"

enum { RUNTIME_STACK_LIMIT = 100 }; // the runtime keeps this many frames, from the leaf

struct listener {
    void *context;
    bool (*wants)(void *context, const struct event_type *type); // asked once for each type
    void (*event)(void *context, const struct event *event);
    void (*finish)(void *context);   // optional: after the last event
    void (*destroy)(void *context);  // optional: with the trace
    bool ordered;                    // in time order, which costs a copy of each event that comes early
    void (*boundary)(void *context); // optional: between two recordings, whose threads and ids have nothing in common
    bool any_process;                // and not the main one alone: see decode/processes.h
    // Optional: a faster `event`, for several of one type in a row. Other listeners may be a batch ahead or behind.
    void (*batch)(void *context, const struct event *events, size_t count);
};

struct listener_list {
    struct listener *items;
    size_t count, capacity;
};

struct trace_type {
    const struct event_type *type;
    uint64_t count;
    struct listener_list direct, ordered;
};

struct imported_facts {
    const char *format; // NULL for a recorded trace
    enum unit unit;
    bool is_foreign; // from a profiler whose stacks we know nothing about
    bool is_timeless;
};

struct trace {
    struct stream_header header;
    uint32_t sample_period_ns; // of the current source, whereas `header` is the first's
    struct processes processes;
    struct recording recording;
    struct imported_facts imported;
    struct selection selection; // views keep to it; listeners get every event
    struct code_map *code;
    struct stack_table stacks;      // of locations in `code`
    ARRAY(struct trace_type) types; // by `event_type.index`
    uint64_t lost_events;
    int64_t end_ns; // of the latest event

    // Set by whoever reads the stream.
    bool is_whole;                 // nothing is cut off or damaged
    ARRAY(struct warning) defects; // what is wrong with the file itself
    struct arena arena;

    size_t source_count;
    const char *source_name;
    size_t first_own_defect; // of the current source
    int64_t ending_ns;       // when its stop or its final list of methods began, or INT64_MAX
    int64_t endings_ns;      // how long those of the earlier sources took
    bool was_interrupted;
    struct listener_list listeners;
    uint32_t code_version; // a copy, for trace_stack
    enum { ORDER_AS_ASKED, ORDER_ALL_NEXT, ORDER_ALL } order;
    struct reorder reorder;
    struct buffer scratch;
};

struct trace *trace_create(void);
void trace_destroy(struct trace *trace);
DEFINE_AUTO(trace)

// Before the first event. Copies `listener`.
void trace_listen(struct trace *trace, const struct listener *listener);

// Before the first event.
void trace_select(struct trace *trace, const struct selection_request *request);

// Feed the stream to the sink, then call trace_finish. With several streams, call trace_begin_source before each.
void trace_begin_source(struct trace *trace, const char *name);
struct event_sink trace_sink(struct trace *trace);
void trace_finish(struct trace *trace);

// From the next event on, every listener gets its events in time order.
void trace_order_everything(struct trace *trace);

void trace_add_defect(struct trace *trace, const char *code, const char *format, ...) PRINTF(3, 4);

uint32_t trace_intern_stack(struct trace *trace, const struct event *event);

// The event's stack in `trace->stacks`. One that the runtime cut short has the root MARKER_CUT.
static inline uint32_t trace_stack(struct trace *trace, const struct event *event)
{
    const struct event_stack *stack = event->stack;
    bool is_known = stack->memo_version == trace->code_version && !stack->memo_space;
    return !stack->depth || is_known ? stack->memo : trace_intern_stack(trace, event);
}

// How many events there were of an `enum known_event`, or of any type.
uint64_t trace_count(const struct trace *trace, uint32_t known);
uint64_t trace_count_all(const struct trace *trace);

// When the recording proper ended. The stop and the list of methods that follow can take a second.
int64_t trace_live_end_ns(const struct trace *trace);

// The length of the selected part, without such lists: what to divide by for a rate.
int64_t trace_duration_ns(const struct trace *trace);

// Whether the file is whole and the recording ran to an orderly end.
bool trace_is_complete(const struct trace *trace);

// Adds the warnings that hold for every view of this trace: lost events, a cut, damage, the recorder's notices.
void trace_warn(const struct trace *trace, struct report *report);
