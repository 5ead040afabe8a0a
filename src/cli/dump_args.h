// The options that say where the runtime of a dump is.
#pragma once
#include "cli/command.h"

// Entries of an option table. `member` is a struct with `sysroot` and `dac`.
// clang-format off
// NOLINTBEGIN(*-macro-parentheses)
#define DUMP_OPTIONS(type, member)                                                                              \
    {"sysroot", 0, OPTION_TEXT, offsetof(type, member.sysroot), "DIR",                                          \
     "the unpacked image or bundle of the machine where the dump was taken; its runtime library is run"},       \
    {"dac", 0, OPTION_TEXT, offsetof(type, member.dac), "PATH",                                                 \
     "the runtime's libmscordaccore.so, or its folder; it is run"}
// NOLINTEND(*-macro-parentheses)
// clang-format on
