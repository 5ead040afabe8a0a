// Text: UTF-8 inside the program, whatever the locale.
#pragma once
#include <stdbool.h>

#include "base/buffer.h"
#include "base/cursor.h"

enum { TEXT_REPLACEMENT = 0xfffd };

static inline bool text_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

static inline bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix);

// These two ignore the case of ASCII letters.
bool text_same(const char *a, const char *b);
bool text_has_extension(const char *name, const char *extension);

// Cuts blanks off the end of `text`, and returns it from behind those at its start.
char *text_trim(char *text);

// What follows the last slash or backslash.
const char *text_basename(const char *path);

// Reads one character and moves `*at` past it. A byte that is not UTF-8 gives TEXT_REPLACEMENT.
uint32_t text_next(const char **at, const char *end);
void text_put_character(struct buffer *out, uint32_t character);

// UTF-16 to UTF-8. Half a surrogate pair becomes TEXT_REPLACEMENT.
void text_put_utf16(struct buffer *out, struct utf16 text);

// UTF-8 to UTF-16, with a zero unit behind it.
void text_encode_utf16z(struct buffer *out, const char *text);

// For a terminal: control characters, and those that reorder a line, are spelled out (`\n`, `\x1b`, `\u202e`).
void text_put_printable(struct buffer *out, const char *text);

// For a command that the user may paste into a shell: quoted if it needs to be.
void text_put_shell_word(struct buffer *out, const char *word);

// Columns on a terminal.
size_t text_width(const char *text);

// Fits `text` into `width` columns by putting "..." in place of its middle.
void text_put_shortened(struct buffer *out, const char *text, size_t width);

// Appends `text`, made printable, to a line that has reached `column`, and ends the line. It breaks between words to
// stay within `width`, unless that is 0, and goes on at `indent`. A space comes first, unless `column` is `indent`.
void text_put_wrapped(struct buffer *out, const char *text, size_t column, size_t indent, size_t width);

// Finds the candidate that a mistyped word was meant to be: offer each in turn, then read `best`.
struct suggestion {
    const char *typed;
    const char *best; // NULL while none is near
    size_t distance;
};
void suggestion_offer(struct suggestion *suggestion, const char *candidate);
