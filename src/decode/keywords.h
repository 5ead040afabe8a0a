// What a session asks of the runtime's provider: see ClrEtwAll.man in dotnet/runtime.
#pragma once
#include <stdint.h>

#include "base/level.h"

enum {
    KEYWORD_GC = 0x1,
    KEYWORD_GC_HANDLE = 0x2,
    KEYWORD_BINDER = 0x4,
    KEYWORD_LOADER = 0x8,
    KEYWORD_JIT = 0x10,
    KEYWORD_CONTENTION = 0x4000,
    KEYWORD_EXCEPTION = 0x8000,
    KEYWORD_THREADING = 0x10000,
};

#define KEYWORD_PRECOMPILED UINT64_C(0x2000000000)
#define KEYWORD_WAIT_HANDLE UINT64_C(0x40000000000)
#define KEYWORD_ALLOCATION_SAMPLING UINT64_C(0x80000000000)

// Of TASKS_PROVIDER.
enum { KEYWORD_TASKS = 0x2 };
