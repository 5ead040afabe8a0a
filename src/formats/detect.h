// Tells a file's format by its content.
#pragma once
#include "base/input.h"

// Those up to FORMAT_FOLDED can be read into a trace. A text format leaves its input decoded: see input_decode_text.
enum format {
    FORMAT_NETTRACE,
    FORMAT_SPEEDSCOPE,
    FORMAT_FOLDED,
    FORMAT_GCDUMP,
    FORMAT_COUNTER_CSV,
    FORMAT_COUNTER_JSON,
    FORMAT_CORE,
};

// In a zip, moves on to the first member that can be read. A format that we know and cannot read is refused by name,
// with what to do instead.
struct error *format_detect(struct input *input, enum format *out);

// The name of the zip's next member that can be read, or NULL. It leaves the current one behind.
const char *format_next_readable_member(struct input *input);
