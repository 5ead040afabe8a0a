// Where the few methods lie that change what a sample means: waits, and the runtime's glue. A zeroed set is ready.
//
// This is what a recorder needs of names, at a tiny part of the memory that all of them would take.
#pragma once
#include "base/array.h"
#include "base/buffer.h"
#include "base/map.h"
#include "model/event.h"

struct landmarks {
    ARRAY(struct landmark) all; // ascending
    struct map named;           // a bit for each 16 bytes that any method covers
    struct buffer scratch;
};

void landmarks_deinit(struct landmarks *landmarks);

// Takes the payload of any method's load.
void landmarks_note(struct landmarks *landmarks, struct cursor payload);

// Takes a nameless stub and safe points off the top of `stack`. Returns whether the rest is a known wait.
bool landmarks_is_wait(const struct landmarks *landmarks, struct event_stack *stack);
