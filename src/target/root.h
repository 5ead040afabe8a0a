// Files as another process sees them. `root` is a descriptor of a folder that stands for /, in links too, such as
// process_open(process, "root", O_PATH); or negative, for our own.
#pragma once
#include "target/process.h"

// Returns -1 with errno set.
int root_open(int root, const char *path, int flags);

// The same for reading a regular file. Nothing else is opened, so no device acts and no FIFO blocks.
int root_open_file(int root, const char *path);

// Replaces `out` with such a file. False if it has more than `limit` bytes.
bool root_read_file(int root, const char *path, size_t limit, struct buffer *out);

// Whether all `size` bytes are there. `descriptor` points to an int, so that this serves as a callback.
bool root_read_at(void *descriptor, uint64_t offset, void *out, size_t size);

// The kernel spells the paths of a process that has used chroot as we see them. Gives `path` as it does itself.
// `root_path` is process_link(process, "root"), and may be NULL.
const char *root_inner_path(const char *root_path, const char *path);

// As root_open_file, in the process's root and if need be as its owner. `path` may be spelled either way.
int root_open_mapped(const struct process *process, const char *path);
