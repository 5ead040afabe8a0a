// The file that a trace is recorded into, and its way from there to the name that the user asked for.
//
// Compression comes after the stop, so that a crash leaves a file that anything can read. So does the time in the name
// of one of a series, which is that of its trigger. A ring cannot be a stream, and is sent there at the end.
#pragma once
#include "capture/ring/ring.h"

struct trace_file {
    const char *wanted;
    struct messenger messenger;
    char *path; // where it is now
    struct sink *sink;
    bool is_ring;
    uint64_t packed_size; // or 0
};

// Borrows `wanted`. Call trace_file_deinit after an error too.
struct error *trace_file_init(struct trace_file *file, struct loop *loop, const char *wanted, struct ring_limits ring,
                              const struct messenger *messenger);

// Takes a zeroed one too.
void trace_file_deinit(struct trace_file *file);

// Blocks. The name gets the time `dated_unix_ns`, unless that is 0. After an error the file stays where it is.
struct error *trace_file_pack(struct trace_file *file, int64_t dated_unix_ns);

// As record_save_copy.
struct error *trace_file_save_copy(struct trace_file *file, const char *like, char **out_path);
