// File descriptors, and files that are safe to create. This is the corner of `base` that knows the operating system.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/interner.h"

// `AUTO_CLOSE int fd = -1` is closed when it leaves scope.
#define AUTO_CLOSE __attribute__((cleanup(file_close)))

// Closes `*fd` unless it is negative, and leaves -1.
void file_close(int *fd);

// Hands a descriptor on, and leaves -1 behind.
int file_steal(int *fd);

// Writes everything, and waits if `fd` is non-blocking. Returns 0 or an errno.
int file_write_all(int fd, const void *data, size_t size);

// Appends a whole file of at most `limit` bytes, such as one under /proc, to `out`. Returns 0 or an errno.
int file_read_whole(const char *path, size_t limit, struct buffer *out);

// The error for a failed write, in its own words for a full disk and for a closed pipe.
struct error *file_write_error(int errnum, const char *name);

// Whether `path` is a stream to write into (`-`, /dev/stdout, a FIFO, a device) and not a file to replace.
bool file_is_stream(const char *path);
struct error *file_open_stream(const char *path, int *out_fd);

// Creates a new file with mode 0600 in the folder of `path`, under a name of its own that the caller frees. Renaming it
// to `path` replaces a link that someone planted there, and does not follow it.
struct error *file_create_beside(const char *path, int *out_fd, char **out_temporary);

// Removes the files of file_create_beside that this process has open and has not renamed. For a sudden end: it
// allocates nothing, and takes no lock.
void file_remove_drafts(void);

// A file without a name, in TMPDIR or else the first usual place that allows one.
struct error *file_create_unlinked(int *out_fd);

// A name for a file of ours in TMPDIR or /tmp, which no one else will choose. The caller frees it.
char *file_scratch_name(const char *extension);

// Whether two paths lead to the same existing file.
bool file_same(const char *a, const char *b);

bool file_is_folder(const char *path);

// Adds the names in a folder to `out`, in order, but for hidden ones.
struct error *file_list_folder(const char *path, struct interner *out);

// The columns of the terminal behind `fd`, or 0 if there is none.
unsigned file_terminal_width(int fd);
