// Where a result goes: a stream, or a file that appears whole or not at all.
//
// A file is written under a temporary name with mode 0600, and renamed by output_commit. A name that ends in .gz or
// .zip is compressed. A failed write is sticky, and output_commit returns it.
#pragma once
#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"

struct output {
    struct buffer buffer; // append here, and call output_pace now and then
    bool failed;          // nothing more will be written, so a long job may stop early
    struct output_sink *sink;
};

// NULL and `-` are standard output.
struct error *output_open(const char *path, struct output **out);

// Compresses nothing, whatever the name.
struct error *output_open_verbatim(const char *path, struct output **out);

// For a format that is gzip whatever its name, as pprof is.
struct error *output_open_gzip(const char *path, struct output **out);

// Without output_commit, a file's temporary is removed and whatever had its name stays.
void output_destroy(struct output *output);
DEFINE_AUTO(output)

void output_flush(struct output *output);

// Writes the buffer out once it is worth a system call.
static inline void output_pace(struct output *output)
{
    if (output->buffer.size >= 128 * (size_t)1024)
        output_flush(output);
}

struct error *output_commit(struct output *output);

// Gives a file its name before it is whole, and for good: for a recording, of which any part is worth having.
struct error *output_publish(struct output *output);

// The file that output_commit will rename, for another program to fill. NULL for a stream or a compressed file.
const char *output_plain_temporary(const struct output *output);

// The columns of the terminal that shows this output, or 0 if there is none.
unsigned output_terminal_width(const struct output *output);

// The length of `path` without .gz or .zip.
size_t output_uncompressed_length(const char *path);

// The same, and without the extension before that.
size_t output_stem_length(const char *path);
