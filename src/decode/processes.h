// The processes of a stream that can hold several, as nettrace 6 can. A zeroed one stands for a stream that cannot.
//
// What a runtime tells makes sense only within its process. So one process is the main one, and most listeners hear of
// no other. Stacks can be merged, since each process's addresses are moved into a space of their own.
#pragma once
#include "base/array.h"
#include "base/buffer.h"
#include "base/interner.h"
#include "model/event.h"
#include "model/report.h"

#define NO_PROCESS UINT32_MAX

struct traced_process {
    uint32_t pid;
    uint32_t name; // an id in `names`
    uint64_t events;
    bool has_exited;
};

struct processes {
    uint32_t asked;     // by the user, who then hears of no other; or 0
    uint32_t main;      // an `event.process`. NO_PROCESS until the one asked for, or else any runtime, has spoken
    bool are_named;     // by the events of the current stream
    bool has_asked_one; // in any stream
    ARRAY(struct traced_process) all; // by space - 1
    struct map spaces;                // by pid
    struct interner names;
};

void processes_deinit(struct processes *processes);
void processes_begin_stream(struct processes *processes, const struct stream_header *header);

// For each event of a stream that names its processes. Returns false if the user asked for another.
bool processes_note(struct processes *processes, const struct event *event);

// 0 if the stream names no processes.
uint32_t processes_space(const struct processes *processes, const struct event *event);

// No processor tells addresses apart by their top 16 bits alone. Past that many processes, none has named code.
enum { SPACE_SHIFT = 48, UNNAMED_SPACE = 0x7fff };
static inline uint64_t address_in_space(uint64_t address, uint32_t space)
{
    return address ^ (uint64_t)MIN_OF(space, UNNAMED_SPACE) << SPACE_SHIFT;
}

// The process that a report is about, or NULL if it is none in particular.
const struct traced_process *processes_subject(const struct processes *processes);

// Appends the busiest: "4312 (dotnet), 77 (sh)".
void processes_put_list(const struct processes *processes, struct buffer *out);

// Says what the report covers, if there is a choice.
void processes_warn(const struct processes *processes, struct report *report);
