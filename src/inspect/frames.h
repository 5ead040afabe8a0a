// What a frame holds beyond its name: registers, arguments and local variables.
#pragma once
#include "inspect/clr.h"

// In the processor's order, with the instruction pointer last.
enum { FRAME_REGISTER_COUNT = 17 };
extern const char *const frame_register_names[FRAME_REGISTER_COUNT];

struct frame_variable {
    const char *name; // of an argument; a local has none
    bool is_known;    // optimised code keeps few
    uint64_t address; // 0 in a register
    uint64_t size;
    uint64_t bits; // if the size is at most 8
};

struct frame_contents {
    uint64_t registers[FRAME_REGISTER_COUNT];
    const struct frame_variable *arguments, *locals;
    size_t argument_count, local_count;
};

// Those of the first `count` of the thread's frames, in `arena`. What cannot be read is zero.
const struct frame_contents *clr_read_frames(struct clr *clr, const struct process_thread *thread, size_t count,
                                             bool with_variables, struct arena *arena);

// Where the method's code that `address` lies in begins, or 0.
uint64_t clr_code_start(struct clr *clr, uint64_t address);
