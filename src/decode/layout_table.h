// The tables behind decode/layouts.h.
#pragma once
#include <stdint.h>

// `fields` lists `Name:TYPE`, with spaces between. TYPE is a scalar (u32, ptr, str16, ...) or `{fields}`, and becomes
// an array with `[Name]`, the earlier field that holds its length, or with `[]`, for a 16-bit length in front. What
// follows `v2` exists from version 2 of the event on.
struct layout {
    uint32_t id;
    const char *name;
    const char *alias; // PerfView's name, where it differs by more than a slash
    const char *fields;
};

// Each ends in an entry without a name.
extern const struct layout runtime_layouts[], rundown_layouts[], private_layouts[], sampler_layouts[];
