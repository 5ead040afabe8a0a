#include "base/text.h"

#include <ctype.h>
#include <strings.h>

bool text_ends_with(const char *text, const char *suffix)
{
    size_t size = strlen(text), suffix_size = strlen(suffix);
    return size >= suffix_size && text_equal(text + size - suffix_size, suffix);
}

bool text_same(const char *a, const char *b)
{
    return strcasecmp(a, b) == 0;
}

bool text_has_extension(const char *name, const char *extension)
{
    size_t size = strlen(name), extension_size = strlen(extension);
    return size >= extension_size && text_same(name + size - extension_size, extension);
}

char *text_trim(char *text)
{
    text += strspn(text, " \t");
    for (size_t size = strlen(text); size && strchr(" \t", text[size - 1]);)
        text[--size] = 0;
    return text;
}

const char *text_basename(const char *path)
{
    const char *name = path;
    for (; *path; path++)
        if (*path == '/' || *path == '\\')
            name = path + 1;
    return name;
}

static bool is_surrogate(uint32_t character)
{
    return character >= 0xd800 && character <= 0xdfff;
}

uint32_t text_next(const char **at, const char *end)
{
    static const uint32_t smallest[] = {0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)(*at)++;
    if (bytes[0] < 0x80)
        return bytes[0];
    ptrdiff_t more = bytes[0] >= 0xf0 ? 3 : bytes[0] >= 0xe0 ? 2 : 1;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4 || end - *at < more)
        return TEXT_REPLACEMENT;
    uint32_t character = bytes[0] & (0x3fU >> more);
    for (ptrdiff_t i = 1; i <= more; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return TEXT_REPLACEMENT;
        character = character << 6 | (bytes[i] & 0x3f);
    }
    if (character < smallest[more] || character > 0x10ffff || is_surrogate(character))
        return TEXT_REPLACEMENT;
    *at += more;
    return character;
}

void text_put_character(struct buffer *out, uint32_t character)
{
    static const uint8_t lead[] = {0, 0xc0, 0xe0, 0xf0};
    unsigned more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    buffer_put_u8(out, (uint8_t)(lead[more] | character >> 6 * more));
    while (more--)
        buffer_put_u8(out, (uint8_t)(0x80 | (character >> 6 * more & 0x3f)));
}

// Nearly all text in a trace is ASCII, and this takes four characters of it at a step. Returns how many it took.
static size_t put_leading_ascii(struct buffer *out, struct utf16 text)
{
    char *to = buffer_reserve(out, text.units);
    size_t done = 0;
    for (uint64_t four; done + 4 <= text.units; done += 4) {
        memcpy(&four, text.bytes + 2 * done, sizeof four);
        if (four & 0xff80ff80ff80ff80U)
            break;
        four |= four >> 8;
        memcpy(to + done, &(uint32_t){(uint32_t)((four & 0xffff) | (four >> 16 & 0xffff0000))}, sizeof(uint32_t));
    }
    out->size += done;
    return done;
}

void text_put_utf16(struct buffer *out, struct utf16 text)
{
    struct cursor c = cursor_over(text.bytes, 2 * text.units);
    cursor_skip(&c, 2 * put_leading_ascii(out, text));
    while (cursor_left(&c)) {
        uint32_t character = cursor_u16(&c);
        if (character < 0x80) {
            buffer_put_u8(out, (uint8_t)character);
            continue;
        }
        if (is_surrogate(character)) {
            struct cursor ahead = c;
            uint32_t low = cursor_u16(&ahead);
            bool paired = character < 0xdc00 && low >= 0xdc00 && low <= 0xdfff;
            character = paired ? 0x10000 + ((character - 0xd800) << 10) + (low - 0xdc00) : TEXT_REPLACEMENT;
            if (paired)
                c = ahead;
        }
        text_put_character(out, character);
    }
}

void text_encode_utf16z(struct buffer *out, const char *text)
{
    for (const char *end = text + strlen(text); text < end;) {
        uint32_t character = text_next(&text, end);
        if (character >= 0x10000) {
            buffer_put_u16(out, (uint16_t)(0xd800 + ((character - 0x10000) >> 10)));
            character = 0xdc00 + (character & 0x3ff);
        }
        buffer_put_u16(out, (uint16_t)character);
    }
    buffer_put_u16(out, 0);
}

void text_put_printable(struct buffer *out, const char *text)
{
    for (const char *end = text + strlen(text); text < end;) {
        uint32_t c = text_next(&text, end);
        if (c == '\n' || c == '\r' || c == '\t')
            buffer_puts(out, c == '\n' ? "\\n" : c == '\r' ? "\\r" : "\\t");
        else if (c < 0x20 || (c >= 0x7f && c < 0xa0))
            buffer_printf(out, "\\x%02x", c);
        else if ((c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069))
            buffer_printf(out, "\\u%04x", c);
        else
            text_put_character(out, c);
    }
}

void text_put_shell_word(struct buffer *out, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";
    if (*word && !word[strspn(word, plain)]) {
        buffer_puts(out, word);
        return;
    }
    buffer_put_char(out, '\'');
    for (; *word; word++) {
        if (*word == '\'')
            buffer_puts(out, "'\\'");
        buffer_put_char(out, *word);
    }
    buffer_put_char(out, '\'');
}

static size_t character_width(uint32_t character)
{
    // The main blocks only. A character outside them that is wide or combining misaligns its own row and nothing else.
    static const struct {
        uint32_t first, last, width;
    } blocks[] = {{0x300, 0x36f, 0},   {0x1100, 0x115f, 2}, {0x200b, 0x200f, 0},   {0x2e80, 0xa4cf, 2},
                  {0xac00, 0xd7a3, 2}, {0xf900, 0xfaff, 2}, {0xfe00, 0xfe0f, 0},   {0xfe30, 0xfe6f, 2},
                  {0xff00, 0xff60, 2}, {0xffe0, 0xffe6, 2}, {0x1f300, 0x1faff, 2}, {0x20000, 0x3fffd, 2}};
    for (size_t i = 0; i < COUNT_OF(blocks) && character >= blocks[i].first; i++)
        if (character <= blocks[i].last)
            return blocks[i].width;
    return 1;
}

size_t text_width(const char *text)
{
    size_t width = 0;
    for (const char *end = text + strlen(text); text < end;)
        width += character_width(text_next(&text, end));
    return width;
}

void text_put_shortened(struct buffer *out, const char *text, size_t width)
{
    size_t full = text_width(text);
    if (full <= width || width < 4) {
        buffer_puts(out, text);
        return;
    }
    size_t head = (width - 3) / 3, tail = width - 3 - head, column = 0;
    bool elided = false;
    for (const char *end = text + strlen(text); text < end;) {
        uint32_t character = text_next(&text, end);
        size_t next = column + character_width(character);
        if (next <= head || column >= full - tail) {
            text_put_character(out, character);
        } else if (!elided) {
            buffer_puts(out, "...");
            elided = true;
        }
        column = next;
    }
}

// Levenshtein's distance, ignoring case.
static size_t edit_distance(const char *a, const char *b)
{
    size_t size = strlen(b);
    AUTO_FREE size_t *row = xcalloc(size + 1, sizeof *row);
    for (size_t j = 0; j <= size; j++)
        row[j] = j;
    for (; *a; a++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= size; j++) {
            size_t replaced = diagonal + (tolower((unsigned char)*a) != tolower((unsigned char)b[j - 1]));
            size_t gapped = MIN_OF(row[j], row[j - 1]) + 1;
            diagonal = row[j];
            row[j] = MIN_OF(replaced, gapped);
        }
    }
    return row[size];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
    size_t size = strlen(suggestion->typed);
    size_t distance = edit_distance(suggestion->typed, candidate);
    bool near = distance <= 1 + size / 4 || (size >= 3 && strcasestr(candidate, suggestion->typed));
    if (near && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

void text_put_wrapped(struct buffer *out, const char *text, size_t column, size_t indent, size_t width)
{
    SCOPED(buffer) struct buffer safe = {0};
    text_put_printable(&safe, text);
    AUTO_FREE char *words = buffer_detach(&safe);
    for (char *rest = words, *word; (word = strsep(&rest, " "));) {
        if (width && column > indent && column + 1 + text_width(word) > width) {
            buffer_printf(out, "\n%*s", (int)indent, "");
            column = indent;
        }
        buffer_printf(out, "%s%s", column > indent ? " " : "", word);
        column += (column > indent) + text_width(word);
    }
    buffer_put_char(out, '\n');
}
