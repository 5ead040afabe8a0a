// Merges the events of any number of sources by time, and writes them to a sink as one nettrace.
//
// An event is held until every source has got past its time. A silent source is taken to be idle after a moment, so it
// delays nothing for long. Memory is bounded: a source that is far ahead is paused, as are all while the sink's reader
// lags, and their events wait in the runtime's own buffer. Time counts from the recorder's creation.
#pragma once
#include "capture/sink.h"
#include "model/event.h"

// Embedded by whoever delivers events late or out of order.
struct source {
    int64_t settled_ns; // kept up by the source: none of its future events is older
    void (*set_paused)(void *context, bool paused);
    void *context;

    // The recorder's.
    struct source *next;
    int64_t heard_ns;
    bool paused;
};

struct recorder_totals {
    uint64_t events, lost;
    uint64_t late;      // events that came after their time had been written, and got a later one
    int64_t latest_ns;  // by how much, at worst
    int64_t written_ns; // the time of the last event that has been written
};

struct recorder;

// Borrows `sink`.
struct recorder *recorder_create(struct sink *sink);
void recorder_destroy(struct recorder *recorder);

// Time 0 on our CLOCK_MONOTONIC, and the time now.
int64_t recorder_origin_ns(const struct recorder *recorder);
int64_t recorder_now_ns(const struct recorder *recorder);

// Nothing is written before this. `start_ticks` is time 0 on the target's clock; the wall clock is the recorder's own.
void recorder_begin(struct recorder *recorder, const struct stream_header *header);
bool recorder_has_begun(const struct recorder *recorder);

void recorder_attach(struct recorder *recorder, struct source *source);
void recorder_detach(struct recorder *recorder, struct source *source);

// Sees the types as they are defined, and the held events as they are written, in time order.
struct recorder_tap {
    void *context;
    void (*defined)(void *context, uint32_t type_id, const struct event_type *type);
    void (*written)(void *context, uint32_t type_id, const struct event *event); // may add events
};

// Replaces the tap. A zeroed one is none.
void recorder_tap(struct recorder *recorder, struct recorder_tap tap);

// Has `see` called with each event's stack as it is added, which may put names ahead of it.
void recorder_show_stacks(struct recorder *recorder, void (*see)(void *context, const struct event_stack *stack),
                          void *context);

// As nettrace_writer_define.
uint32_t recorder_define(struct recorder *recorder, const struct event_type *type);

// Copies the event, but for its own type and time, and uses the memo of its stack.
void recorder_add(struct recorder *recorder, uint32_t type_id, int64_t time_ns, const struct event *event);

// For an event that belongs to no thread and has no stack.
void recorder_add_payload(struct recorder *recorder, uint32_t type_id, int64_t time_ns, struct cursor payload);

// The same, for one whose time means nothing: it goes ahead of all that is held. Only after recorder_begin.
void recorder_add_ahead(struct recorder *recorder, uint32_t type_id, struct cursor payload);

void recorder_add_loss(struct recorder *recorder, uint64_t count);

// Call after each batch of events from `source`.
void recorder_heard(struct recorder *recorder, struct source *source);

// Writes what is due. Call every RECORDER_TICK_NS, and events reach the sink within a second. After the sink's first
// failure, which is returned once, nothing more is written.
struct error *recorder_tick(struct recorder *recorder);
#define RECORDER_TICK_NS INT64_C(100000000)

// The same for all that is held, due or not.
struct error *recorder_flush(struct recorder *recorder);

bool recorder_is_congested(const struct recorder *recorder);
struct recorder_totals recorder_totals(const struct recorder *recorder);
