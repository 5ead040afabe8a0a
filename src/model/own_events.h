// The events of clrlens's own provider, which describe a recording from inside it.
//
// They carry field descriptions, so any reader can show them, and ours reads them by name: a later version may add
// fields and events, and never changes the meaning of one. They have the thread id OWN_THREAD and the empty stack,
// because Microsoft's topN takes every other described event for a sample of its thread.
#pragma once
#include <stdint.h>

#define OWN_PROVIDER "Clrlens"
#define OWN_THREAD UINT64_C(0xffffffff)

enum { OWN_FORMAT_VERSION = 1 };

enum own_event {
    // Opens every recording.
    //   FormatVersion u32, Tool str, App str, CommandLine str, Runtime str
    //   Profiles str: comma-separated, as asked for
    //   Providers str: `Name:0xKEYWORDS:LEVEL`, comma-separated, one for each session that has it, without arguments
    //   Sampler str: the source of the CPU samples in model/own_samples.h: "kernel", "weighted" or "estimated". Without
    //   those, "runtime" if there are the runtime's own, or "none"
    //   FrequencyHz u32: 0 where the runtime chooses
    //   CpuQuota f64: in cores; MemoryLimit u64: in bytes; both 0 for none
    //   SamplerNote str: what keeps the sampler from seeing more, and the remedy; or empty
    //   ProcessAgeNs u64: at time 0, to a hundredth of a second; or 0
    //   GcLimit u64: the most that the GC's heap may take, in bytes; or 0
    //   Settings str: `NAME=VALUE`, comma-separated: those of the runtime's that bear on speed, where they are set
    OWN_RECORDING_STARTED = 1,

    // Each second, for each thread that is new or has run. Times are totals since the thread began.
    //   ThreadId u32, Name str, CpuNs u64, SystemNs u64, QueuedNs u64: ready to run, and without a core
    OWN_THREAD_TIMES = 2,

    // Each second: the process's and its cgroup's accounts. Times are totals.
    //   CpuNs u64, ResidentBytes u64; and of the cgroup, each u64, and 0 where it cannot be read:
    //   GroupMemoryBytes: with the page cache; QuotaPeriods, ThrottledPeriods, ThrottledNs
    //   CpuPressureNs, MemoryPressureNs, IoPressureNs: for which some task had to wait
    OWN_RESOURCES = 3,

    // Something that every reader of this recording should know. It becomes a warning.
    //   Code str, Message str
    OWN_NOTICE = 4,

    // Closes a recording. Without it, clrlens was killed or could not write.
    //   Reason str: "duration", "signal", "enter", "stopping-event", "trigger", "target-exited", "command-ended",
    //   "disk-full" or "error"; or "copy" in a copy of a ring that went on
    //   Complete bool32: false if the last events may be missing, as when the target was killed
    //   SamplerPauseNs u64: for how long the runtime's sampler had the target stopped; 0 without the GC's events
    //   StoppingNs u64: how long before this event the stop began. Closing sessions and listing methods took that time
    OWN_RECORDING_ENDED = 5,

    // A condition held.
    //   Role str: "start" or "stop"; Condition str: as the user wrote it; Evidence str: what was seen, in words
    OWN_TRIGGERED = 6,

    // After a trigger that stops, and once in the doctor's visit, for each thread. Unlike the others it has a stack:
    // that thread's, if it runs managed
    // code.
    //   ThreadId u32, Name str, State str, CpuNs u64
    OWN_THREAD_STACK = 7,

    // Each second, or less often for a large process: a `struct memory_use`, each field u64.
    //   The parts, as memory_part_names spells them; GcCommittedBytes, SwappedBytes, GroupBytes
    OWN_MEMORY = 8,

    OWN_EVENT_LIMIT,
};
