// Writes a trace in another format.
#pragma once
#include "analysis/view.h"
#include "formats/export.h"

#define CONVERT_ID(id, word) CONVERT_##id,
enum convert_format { CONVERT_NETTRACE, EXPORTERS(CONVERT_ID) CONVERT_FORMATS };

// By enum convert_format. Ends in NULL.
extern const char *const convert_format_names[];

struct conversion {
    const char *input;
    const char *output; // exactly where; NULL or `-` for standard output
    enum convert_format format;
    const struct view *view; // whose stacks to export; NULL for `samples_view`
    struct view_options options;
    struct name_list further; // traces to merge with `input`
};

// `*out_notes` has the warnings that the user should see beside the file.
struct error *convert_run(const struct conversion *conversion, struct report **out_notes);

// Where `trace convert` writes: `output` itself, unless that is NULL, has no extension or is a .nettrace; then with the
// format's suffix, as Microsoft's tool does. The caller frees it.
char *convert_output_path(const char *input, const char *output, enum convert_format format);
