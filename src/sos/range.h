// The part of the heap that `dumpheap` and `eeheap` are asked about.
#pragma once
#include "inspect/heap.h"
#include "sos/command.h"

struct range_args {
    struct sos_number heap, segment, start, end;
};

// Rows for the options of a command whose arguments have a `struct range_args range`.
// clang-format off
#define RANGE_OPTIONS(type)                                                                                 \
    {"-heap", SOS_NUMBER, offsetof(type, range.heap), "N", "only this heap of the server GC"},              \
    {"-segment", SOS_ADDRESS, offsetof(type, range.segment), "ADDRESS", "only this segment or region"},     \
    {"[START]", SOS_ADDRESS, offsetof(type, range.start), NULL, "only from this address"},                  \
    {"[END]", SOS_ADDRESS, offsetof(type, range.end), NULL, "and up to this one"}
// clang-format on

// Gives the heap, or an error if no segment is in the range.
struct error *range_open(struct shell *shell, const struct range_args *range, const struct clr_heap **out);

bool range_has_segment(const struct range_args *range, const struct clr_segment *segment);
