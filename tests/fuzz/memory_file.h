// A fuzzer's input as a file, for code that takes a path.
#pragma once
#include <stddef.h>
#include <stdint.h>

// The path holds until the next call.
const char *memory_file(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
