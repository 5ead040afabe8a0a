// Bytes from a file or a pipe, with gzip and zip taken off. It never seeks.
//
// A zip is read by the headers in front of its members, not by the directory at its end, so that it may come through a
// pipe and may be cut short. minizip can do neither.
#pragma once
#include <stdbool.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"

struct input;

// `-` is standard input. In a zip, the input starts at the first member.
struct error *input_open(const char *path, struct input **out);
void input_destroy(struct input *input);
DEFINE_AUTO(input)

// For messages: the path, or "standard input".
const char *input_name(const struct input *input);

// The next bytes, which stay unread: at least `size` of them, or all that are left. Valid until the next call.
struct cursor input_peek(struct input *input, size_t size);

// The next bytes, or none at the end. Valid until the next call.
struct cursor input_read(struct input *input);

// From here on the input is text, and comes as UTF-8 without a byte-order mark, also if it was saved as UTF-16.
void input_decode_text(struct input *input);

// Replaces the contents of `line` with the next line, without its LF, CRLF or CR. Returns false at the end. A line
// longer than INPUT_LONGEST_LINE is a fault.
bool input_read_line(struct input *input, struct buffer *line);
enum { INPUT_LONGEST_LINE = 16 * 1024 * 1024 };

// Why the bytes ended early (a failed read, damaged compression), or NULL.
const char *input_fault(const struct input *input);

// Whether the file is gzip of something that is not a zip.
bool input_is_gzip(const struct input *input);

// Whether the bytes begin as gzip or a zip, because there were more wrappings than are taken off.
bool input_is_still_packed(struct input *input);

// The name of the zip's current member, or NULL outside a zip.
const char *input_member(const struct input *input);

// Moves on to the zip's next file, if there is one.
bool input_next_member(struct input *input);
