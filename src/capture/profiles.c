#include "capture/profiles.h"

#include "base/text.h"
#include "capture/diagnostic_specs.h"
#include "decode/layouts.h"

#define SAMPLER                                               \
    {                                                         \
        SAMPLER_PROVIDER, 0xf00000000000, LEVEL_INFORMATIONAL \
    }

// Hosting's events have no keywords, and before .NET 8 a mask of 0 gives none of them.
#define HOSTING                                           \
    {                                                     \
        HOSTING_PROVIDER, UINT64_MAX, LEVEL_INFORMATIONAL \
    }

enum {
    TASKS_ACTIVITY_IDS = 0x80,         // a Start event begins an activity, which flows across await
    TASKS_ACTIVITY_SWITCHES = 0x40000, // an event whenever a thread enters or leaves one
    SPECS_AS_GIVEN = 0x802,            // DiagnosticSource's events, without the specs that its other keywords add
    HTTP_EXCEPTION_DETAILS = 0x1,
};

const struct recording_profile recording_profiles[] = {
    {
        .name = DEFAULT_PROFILE,
        .description = "where CPU time goes, plus the cheap events: GC, contention, exceptions, thread pool (default)",
        .providers = {{RUNTIME_PROVIDER, KEYWORD_GC | KEYWORD_CONTENTION | KEYWORD_THREADING, LEVEL_INFORMATIONAL}},
        .samples_cpu = true,
        .with_cheap_exceptions = true,
    },
    {
        .name = "wall",
        .description = "the stack of every managed thread, running or waiting",
        .view = "wall",
        .providers = {SAMPLER},
    },
    {
        .name = "dotnet-sampled-thread-time",
        .description = "the same as wall, under Microsoft's name",
        .view = "wall",
        .providers = {SAMPLER},
    },
    {
        .name = "gc-collect",
        .description = "each garbage collection, at almost no cost",
        .view = "gc",
        .providers = {{RUNTIME_PROVIDER, KEYWORD_GC, LEVEL_INFORMATIONAL},
                      {PRIVATE_PROVIDER, KEYWORD_GC, LEVEL_INFORMATIONAL}},
    },
    {
        .name = "gc-verbose",
        .description = "each garbage collection, sampled allocations with their stacks, handles and exceptions",
        .providers = {{RUNTIME_PROVIDER, KEYWORD_GC | KEYWORD_GC_HANDLE | KEYWORD_EXCEPTION, LEVEL_VERBOSE}},
    },
    {
        .name = "dotnet-common",
        .description = "GC, assembly loading, JIT, exceptions and thread pool, without samples",
        .providers = {{RUNTIME_PROVIDER, 0x100003801d, LEVEL_INFORMATIONAL}},
    },
    {
        .name = "database",
        .description = "the commands of SqlClient, Entity Framework, Npgsql, MySQL and Oracle; no connection strings",
        .view = "database",
        .providers = {{TASKS_PROVIDER, TASKS_ACTIVITY_IDS, LEVEL_INFORMATIONAL},
                      {DIAGNOSTIC_SOURCE_PROVIDER, SPECS_AS_GIVEN, LEVEL_VERBOSE, database_specs}},
        .stackless = {HOSTING},
        .hides_connection_strings = true,
    },
    {
        .name = "requests",
        .description = "each request and activity, followed across await, with its CPU, GC, lock and database time",
        .view = "requests",
        .cost = "following requests costs the app about 20 us of CPU for each (70 us before .NET 9), and more for "
                "each await, call and command",
        .providers = {{RUNTIME_PROVIDER, KEYWORD_GC | KEYWORD_CONTENTION, LEVEL_INFORMATIONAL}},
        .samples_cpu = true,
        .stackless = {HOSTING,
                      {HTTP_CLIENT_PROVIDER, ~(uint64_t)HTTP_EXCEPTION_DETAILS, LEVEL_INFORMATIONAL},
                      {TASKS_PROVIDER, TASKS_ACTIVITY_IDS | TASKS_ACTIVITY_SWITCHES, LEVEL_INFORMATIONAL},
                      {DIAGNOSTIC_SOURCE_PROVIDER, SPECS_AS_GIVEN, LEVEL_VERBOSE, request_specs}},
        .hides_connection_strings = true,
    },
    {
        .name = "contention",
        .description = "each wait for a lock, with its stack and its length",
        .view = "contention",
        .providers = {{RUNTIME_PROVIDER, KEYWORD_CONTENTION, LEVEL_INFORMATIONAL}},
    },
    {
        .name = "exceptions",
        .description = "each exception with its stack, however many there are",
        .view = "exceptions",
        .providers = {{RUNTIME_PROVIDER, KEYWORD_EXCEPTION, LEVEL_ERROR}},
    },
    {
        .name = "waits",
        .description = "each wait for a task or a wait handle; before .NET 9, thread samples in their place",
        .view = "waits",
        .providers = {{RUNTIME_PROVIDER, KEYWORD_WAIT_HANDLE, LEVEL_VERBOSE}},
        .samples_before = 9,
    },
    {
        .name = "jit",
        .description = "each compilation of a method",
        .view = "jit",
        .providers = {{RUNTIME_PROVIDER, KEYWORD_JIT, LEVEL_VERBOSE}},
    },
    {
        .name = "startup",
        .description = "with -- COMMAND: assembly loading, JIT and every thread's stack, and the first request",
        .view = "startup",
        .providers = {SAMPLER,
                      {RUNTIME_PROVIDER, KEYWORD_BINDER | KEYWORD_LOADER | KEYWORD_JIT, LEVEL_VERBOSE},
                      HOSTING},
    },
    {0},
};

struct error *profiles_find(const char *name, const struct recording_profile **out)
{
    struct suggestion near = {.typed = name};
    for (*out = recording_profiles; (*out)->name; ++*out) {
        if (text_same((*out)->name, name))
            return NULL;
        suggestion_offer(&near, (*out)->name);
    }
    struct error *err = error_create(ERROR_INPUT, "there is no profile '%s'", name);
    return near.best ? error_hint(err, "did you mean %s?", near.best)
                     : error_hint(err, "`clrlens trace list-profiles` lists them");
}
