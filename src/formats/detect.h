// The formats that we read, and telling them by their content. Each has a file of its own, and a row in INPUT_FORMATS.
#pragma once
#include "base/input.h"
#include "model/heap_graph.h"
#include "model/import.h"
#include "model/reading.h"

struct input_format {
    const char *noun;      // for an error: "a speedscope file"
    const char *extension; // by which `diff` picks such files out of a folder; or NULL
    bool is_text;          // it is shown and given its bytes as input_decode_text leaves them
    bool (*recognise)(struct cursor head);

    // One of these, which decides the views that it has. A nettrace and a dump have none: `jobs` reads them.
    struct error *(*read_stacks)(struct input *input, struct import *out);
    struct error *(*read_heap)(struct input *input, struct heap_graph **out); // gives a sealed graph
    // A reading's label becomes its name and title, and its time is the Unix clock's. Doubts go into `notes`.
    struct error *(*read_counters)(struct input *input, struct reading_sink sink, struct report *notes);
};

// The first that recognises a file wins, so the least distinct is last.
#define INPUT_FORMATS(ROW)  \
    ROW(nettrace_input)     \
    ROW(gcdump_input)       \
    ROW(core_input)         \
    ROW(counter_json_input) \
    ROW(counter_csv_input)  \
    ROW(speedscope_input)   \
    ROW(folded_input)

#define DECLARE_INPUT_FORMAT(name) extern const struct input_format name;
INPUT_FORMATS(DECLARE_INPUT_FORMAT)

// In a zip, moves on to the first member that can be read. A format that we know and cannot read is refused by name,
// with what to do instead.
struct error *format_detect(struct input *input, const struct input_format **out);

// The name of the zip's next member that can be read, or NULL. It leaves the current one behind.
const char *format_next_readable_member(struct input *input);

// Whether a file's name ends in a format's `extension`, or is that of a compressed file.
bool format_has_known_extension(const char *name);
