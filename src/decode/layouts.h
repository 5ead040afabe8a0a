// Gives the runtime's events the names and fields that a trace leaves out, and tells which event a type is.
#pragma once
#include "base/arena.h"
#include "model/event.h"
#include "model/own_events.h"
#include "model/own_samples.h"

#define RUNTIME_PROVIDER "Microsoft-Windows-DotNETRuntime"
#define RUNDOWN_PROVIDER "Microsoft-Windows-DotNETRuntimeRundown"
#define PRIVATE_PROVIDER "Microsoft-Windows-DotNETRuntimePrivate"
#define SAMPLER_PROVIDER "Microsoft-DotNETCore-SampleProfiler"
#define IMPORT_PROVIDER "Clrlens-Import" // never in a file: see decode/imported.h
#define EVENTPIPE_PROVIDER "Microsoft-DotNETCore-EventPipe"
#define DIAGNOSTIC_SOURCE_PROVIDER "Microsoft-Diagnostics-DiagnosticSource"
#define HOSTING_PROVIDER "Microsoft.AspNetCore.Hosting"
#define HTTP_CLIENT_PROVIDER "System.Net.Http"
#define TASKS_PROVIDER "System.Threading.Tasks.TplEventSource"

// Providers whose ids are fixed. An EventSource's ids vary between runtimes, so its events are matched by name.
enum known_provider {
    FROM_RUNTIME = 1 << 16,
    FROM_RUNDOWN = 2 << 16,
    FROM_PRIVATE = 3 << 16,
    FROM_SAMPLER = 4 << 16,
    FROM_EVENTPIPE = 5 << 16,
    FROM_CLRLENS = 6 << 16,
    FROM_IMPORT = 7 << 16,
    FROM_UNIVERSAL = 8 << 16, // these have fixed names, and their ids here are ours
};

// `event_type.known` is the provider plus the id, for every event of those providers. These are the ones in use.
enum known_event {
    EVENT_GC_START = FROM_RUNTIME + 1,
    EVENT_GC_END = FROM_RUNTIME + 2,
    EVENT_RESTART_END = FROM_RUNTIME + 3,
    EVENT_HEAP_STATS = FROM_RUNTIME + 4,
    EVENT_RESTART_BEGIN = FROM_RUNTIME + 7,
    EVENT_SUSPEND_END = FROM_RUNTIME + 8,
    EVENT_SUSPEND_BEGIN = FROM_RUNTIME + 9,
    EVENT_ALLOCATION_TICK = FROM_RUNTIME + 10,
    EVENT_TYPES = FROM_RUNTIME + 15,
    EVENT_HEAP_ROOTS = FROM_RUNTIME + 16,
    EVENT_HEAP_DEPENDENT_HANDLES = FROM_RUNTIME + 17,
    EVENT_HEAP_OBJECTS = FROM_RUNTIME + 18,
    EVENT_HEAP_REFERENCES = FROM_RUNTIME + 19,
    EVENT_GENERATION_RANGE = FROM_RUNTIME + 23,
    EVENT_GC_TRIGGERED = FROM_RUNTIME + 35,
    EVENT_WORKER_START = FROM_RUNTIME + 50,
    EVENT_WORKER_STOP = FROM_RUNTIME + 51,
    EVENT_POOL_ADJUSTMENT = FROM_RUNTIME + 55,
    EVENT_WORKER_WAIT = FROM_RUNTIME + 57,
    EVENT_HEAP_STATICS = FROM_RUNTIME + 38,
    EVENT_EXCEPTION_THROWN = FROM_RUNTIME + 80,
    EVENT_CONTENTION_START = FROM_RUNTIME + 81,
    EVENT_CONTENTION_STOP = FROM_RUNTIME + 91,
    EVENT_METHOD_LOAD = FROM_RUNTIME + 143,
    EVENT_METHOD_UNLOAD = FROM_RUNTIME + 144,
    EVENT_JITTING_STARTED = FROM_RUNTIME + 145,
    EVENT_DOMAIN_MODULE_LOAD = FROM_RUNTIME + 151,
    EVENT_MODULE_LOAD = FROM_RUNTIME + 152,
    EVENT_MODULE_UNLOAD = FROM_RUNTIME + 153,
    EVENT_PRECOMPILED_ENTRY_POINT = FROM_RUNTIME + 159,
    EVENT_RUNTIME_INFORMATION = FROM_RUNTIME + 187,
    EVENT_PER_HEAP_HISTORY = FROM_RUNTIME + 204,
    EVENT_GLOBAL_HEAP_HISTORY = FROM_RUNTIME + 205,
    EVENT_ASSEMBLY_LOAD_START = FROM_RUNTIME + 290,
    EVENT_ASSEMBLY_LOAD_STOP = FROM_RUNTIME + 291,
    EVENT_WAIT_START = FROM_RUNTIME + 301,
    EVENT_WAIT_STOP = FROM_RUNTIME + 302,
    EVENT_ALLOCATION_SAMPLED = FROM_RUNTIME + 303,

    EVENT_METHOD_AT_START = FROM_RUNDOWN + 143,
    EVENT_METHOD_AT_END = FROM_RUNDOWN + 144,
    EVENT_RUNDOWN_COMPLETE = FROM_RUNDOWN + 146,
    EVENT_RUNDOWN_BEGUN = FROM_RUNDOWN + 148,
    EVENT_MODULE_AT_START = FROM_RUNDOWN + 153,
    EVENT_MODULE_AT_END = FROM_RUNDOWN + 154,
    EVENT_RUNTIME_INFORMATION_AT_END = FROM_RUNDOWN + 187,

    EVENT_THREAD_SAMPLE = FROM_SAMPLER + 0,
    EVENT_CPU_SAMPLE = FROM_SAMPLER + OWN_CPU_SAMPLE_ID,
    EVENT_CPU_MIRROR, // has the id of a thread sample, and is none
    EVENT_PROCESS_INFO = FROM_EVENTPIPE + 1,
    EVENT_IMPORTED_TIME = FROM_IMPORT + 0,
    EVENT_IMPORTED_BYTES = FROM_IMPORT + 1,

    EVENT_UNIVERSAL_CPU = FROM_UNIVERSAL,
    EVENT_PROCESS_EXISTED,
    EVENT_PROCESS_CREATED,
    EVENT_PROCESS_EXITED,
    EVENT_MAPPING,
    EVENT_SYMBOL,

    EVENT_RECORDING_STARTED = FROM_CLRLENS + OWN_RECORDING_STARTED,
    EVENT_THREAD_TIMES = FROM_CLRLENS + OWN_THREAD_TIMES,
    EVENT_RESOURCES = FROM_CLRLENS + OWN_RESOURCES,
    EVENT_NOTICE = FROM_CLRLENS + OWN_NOTICE,
    EVENT_RECORDING_ENDED = FROM_CLRLENS + OWN_RECORDING_ENDED,
    EVENT_TRIGGERED = FROM_CLRLENS + OWN_TRIGGERED,
    EVENT_THREAD_STACK = FROM_CLRLENS + OWN_THREAD_STACK,
    EVENT_MEMORY = FROM_CLRLENS + OWN_MEMORY,
};

// An `enum known_provider`, or 0.
static inline uint32_t event_type_provider(const struct event_type *type)
{
    return type->known & ~UINT32_C(0xffff);
}

// Fills in `known`, and the name, alias and fields where we know them. An event that stays nameless is called
// `EventID(N)`, as in PerfView. What is new lives in `arena`.
void layouts_describe(struct event_type *type, struct arena *arena);

// Takes the runtime's spelling (GCEnd) or PerfView's (GC/Stop), in any letter case, with or without the slash.
bool event_type_is_named(const struct event_type *type, const char *name);
