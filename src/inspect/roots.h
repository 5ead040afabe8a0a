// What keeps objects alive: handles, stacks, static fields and the finalizer's queue.
#pragma once
#include "inspect/heap.h"

// The runtime's numbers.
enum handle_kind {
    HANDLE_WEAK_SHORT,
    HANDLE_WEAK_LONG,
    HANDLE_STRONG,
    HANDLE_PINNED,
    HANDLE_VARIABLE,
    HANDLE_REF_COUNTED,
    HANDLE_DEPENDENT,
    HANDLE_ASYNC_PINNED,
    HANDLE_SIZED_REF,
    HANDLE_WEAK_WINRT,
    HANDLE_WEAK_INTERIOR,
};

struct clr_handle {
    uint64_t address, object; // `object` may be 0
    uint64_t dependent;       // of HANDLE_DEPENDENT: what `object` keeps alive
    enum handle_kind kind;
    uint32_t reference_count;
    bool is_strong;
};

struct error *clr_handles(struct clr *clr, const struct clr_handle **out, size_t *out_count);

struct clr_root {
    enum heap_root_kind kind;
    uint64_t object; // where it begins, also if the reference points into it
    uint64_t slot;   // the address of the handle, the static or the stack slot; 0 for a register
    bool is_interior;

    const struct clr_handle *handle; // of a handle; else NULL
    const char *field;               // of ROOT_STATIC and ROOT_THREAD_STATIC: Type.Field; else ""
    uint32_t thread;                 // of a local or a thread static: the OS id

    // Of a local. Its frame is the thread's stack_frame with this stack pointer, or with this `runtime_frame`.
    uint64_t stack_pointer, instruction_pointer, runtime_frame;
    const char *register_name; // that holds it, or that `register_offset` counts from; or ""
    int32_t register_offset;
};

// Handles in their order, then the finalizer's queue, stacks by thread, and statics. What a static field holds is
// mostly reached through a handle as well, by way of an array of the runtime's: SOS shows only that.
struct error *clr_roots(struct clr *clr, const struct clr_root **out, size_t *out_count);
