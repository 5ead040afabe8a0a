// How clrlens puts CPU samples into a trace. Each stretch of CPU time is there twice, under the provider of the
// runtime's sampler, because that is the one whose events Microsoft's readers do not take for anything else.
//
// For us: CpuSample, on the thread that ran, with its stack.
//   CpuNs u64: the CPU time that it stands for
//   Samples u32: 1 if the stack was seen at this very time. 0 if the time is known only from the thread's accounts, and
//   the stack is a label or was seen earlier
//   ShiftNs i64: where that time is best placed, from the event's own, so that a thread's stretches do not overlap
//
// For Microsoft's readers, which weigh a sample by the time until its thread's next one: a ThreadSample with
// OWN_MIRROR_KEYWORDS at the start of each stretch, and one in OWN_FRAME_IDLE where the thread stops. Our reader
// ignores them. They are left out where the runtime's own samples are recorded too.
//
// Native functions and labels are methods at made-up addresses from OWN_FRAMES_START on, named by the events of a
// rundown. Their MethodToken is an `enum own_frame_token`.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "model/method.h"

enum { OWN_CPU_SAMPLE_ID = 1000 };
#define OWN_MIRROR_KEYWORDS UINT64_C(0xc1e5)

// No processor maps these addresses.
#define OWN_FRAMES_START UINT64_C(0x0c00000000000000)

enum own_frame_token { OWN_TOKEN_NATIVE, OWN_TOKEN_MARKER, OWN_TOKEN_UNNAMED };

static inline bool address_is_own_frame(uint64_t address)
{
    return address >> 32 == OWN_FRAMES_START >> 32;
}

#define NATIVE_METHOD(module, name) ((struct method){METHOD_NATIVE, module, "", name, ""})
#define OWN_FRAME_IDLE MARKER_METHOD("[idle]")
#define OWN_FRAME_KERNEL NATIVE_METHOD("kernel", "[kernel]")
#define OWN_FRAME_GC NATIVE_METHOD("runtime", "[GC]")
#define OWN_FRAME_JIT NATIVE_METHOD("runtime", "[JIT]")
#define OWN_FRAME_STUB NATIVE_METHOD("runtime", "[stub]")
#define OWN_FRAME_UNSAMPLED MARKER_METHOD("[not sampled]")
#define OWN_FRAME_ENDED_THREADS MARKER_METHOD("[short-lived threads]")

static inline bool method_is_label(struct method method, struct method label)
{
    return method.kind == label.kind && strcmp(method.name, label.name) == 0;
}
