// Writes the events of our own provider. model/own_events.h says what they mean.
#pragma once
#include "capture/recorder.h"
#include "formats/nettrace_writer.h"
#include "model/own_events.h"

// Each field's type tells which member holds its value.
union own_value {
    uint64_t integer;
    double number;
    const char *text; // NULL is empty
};

struct own {
    struct recorder *recorder;
    uint32_t type_ids[OWN_EVENT_LIMIT];
    struct buffer payload;
};

void own_deinit(struct own *own);

// `values` follow the order of the event's fields. OWN_RECORDING_STARTED goes ahead of everything, whatever its time.
void own_write(struct own *own, enum own_event which, int64_t time_ns, const union own_value *values);
#define OWN_WRITE(own, which, time_ns, ...) own_write(own, which, time_ns, (const union own_value[]){__VA_ARGS__})

// Microsoft's topN charges the stack with the time until our next event, so have one without a stack come right behind.
void own_write_with_stack(struct own *own, enum own_event which, int64_t time_ns, const union own_value *values,
                          struct event_stack *stack);

// Closes a copy of a recording that goes on, so that a reader does not take it for one that broke off.
void own_end_copy(struct nettrace_writer *writer, int64_t time_ns);
