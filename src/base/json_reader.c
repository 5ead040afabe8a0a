#include "base/json_reader.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/text.h"

enum { MAX_DEPTH = 200, LONGEST_WORD = 400 };

void json_reader_deinit(struct json_reader *reader)
{
    buffer_deinit(&reader->key);
    buffer_deinit(&reader->text);
}

// The next byte, which stays unread; or 0 at the end and after a fault.
static inline char look(struct json_reader *reader)
{
    if (reader->bytes.at == reader->bytes.end && !reader->fault && reader->input) {
        reader->bytes = input_read(reader->input);
        reader->offset += cursor_left(&reader->bytes);
    }
    return reader->fault || reader->bytes.at == reader->bytes.end ? '\0' : (char)*reader->bytes.at;
}

static inline char take(struct json_reader *reader)
{
    char c = look(reader);
    reader->bytes.at += c != '\0';
    return c;
}

void json_reject(struct json_reader *reader, const char *expected)
{
    if (reader->fault)
        return;
    look(reader);
    reader->is_cut = !cursor_left(&reader->bytes);
    reader->fault = expected;
}

static void skip_comment(struct json_reader *reader)
{
    take(reader);
    char kind = take(reader), before = '\0';
    if (kind != '/' && kind != '*')
        json_reject(reader, "a comment");
    for (char c; (c = look(reader)) && (kind == '/' ? c != '\n' : before != '*' || c != '/'); before = take(reader))
        reader->line += c == '\n';
    if (kind == '*' && !take(reader))
        json_reject(reader, "the end of a comment");
}

char json_peek(struct json_reader *reader)
{
    for (char c;; reader->bytes.at++) {
        while ((c = look(reader)) == '/' && reader->allows_comments)
            skip_comment(reader);
        if (c != ' ' && c != '\n' && c != '\r' && c != '\t')
            return c;
        reader->line += c == '\n';
    }
}

static void expect(struct json_reader *reader, char wanted, const char *description)
{
    if (json_peek(reader) == wanted)
        take(reader);
    else
        json_reject(reader, description);
}

void json_enter(struct json_reader *reader, char bracket)
{
    expect(reader, bracket, bracket == '{' ? "an object" : "an array");
    reader->is_first = true;
}

bool json_more(struct json_reader *reader, char bracket)
{
    bool was_first = reader->is_first;
    reader->is_first = false;
    if (json_peek(reader) != bracket && !was_first)
        expect(reader, ',', "a comma or a closing bracket");
    if (json_peek(reader) != bracket) // a comma may trail
        return !reader->fault;
    take(reader);
    return false;
}

static uint16_t take_hex_unit(struct json_reader *reader)
{
    char digits[5] = {0};
    for (size_t i = 0; i < 4; i++)
        if (!isxdigit((unsigned char)(digits[i] = take(reader))))
            json_reject(reader, "four hexadecimal digits");
    return (uint16_t)strtoul(digits, NULL, 16);
}

// Escaped UTF-16 units gather in `units`, so that a pair stays together.
static void take_escape(struct json_reader *reader, struct buffer *units)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    char letter = take(reader);
    const char *known = letter ? strchr(letters, letter) : NULL;
    uint16_t unit = letter == 'u' ? take_hex_unit(reader) : known ? (uint16_t)meanings[known - letters] : 0;
    if (letter != 'u' && !known)
        json_reject(reader, "an escape such as \\n");
    buffer_put_u16(units, unit ? unit : TEXT_REPLACEMENT);
}

static const char *take_string_into(struct json_reader *reader, struct buffer *out)
{
    out->size = 0;
    expect(reader, '"', "a string");
    for (char c; (c = look(reader)) != '"';) {
        if (!c || out->size >= INPUT_LONGEST_LINE) {
            json_reject(reader, c ? "a string of at most 16 MiB" : "the end of a string");
            return "";
        }
        if (c != '\\') {
            buffer_put_char(out, take(reader));
            continue;
        }
        SCOPED(buffer) struct buffer units = {0};
        while (look(reader) == '\\' && units.size < INPUT_LONGEST_LINE && take(reader))
            take_escape(reader, &units);
        text_put_utf16(out, (struct utf16){(const uint8_t *)units.data, units.size / 2});
    }
    take(reader);
    return buffer_text(out);
}

const char *json_take_key(struct json_reader *reader)
{
    const char *key = take_string_into(reader, &reader->key);
    expect(reader, ':', "a colon");
    return key;
}

const char *json_take_string(struct json_reader *reader)
{
    return take_string_into(reader, &reader->text);
}

// A number, true, false or null.
static void take_word(struct json_reader *reader, char word[LONGEST_WORD])
{
    size_t size = 0;
    for (char c = json_peek(reader);
         size + 1 < LONGEST_WORD && (isalnum((unsigned char)c) || c == '.' || c == '-' || c == '+'); c = look(reader))
        word[size++] = take(reader);
    word[size] = '\0';
    if (!size)
        json_reject(reader, "a value");
}

const char *json_take_word(struct json_reader *reader)
{
    reader->text.size = 0;
    take_word(reader, buffer_reserve(&reader->text, LONGEST_WORD));
    return reader->text.data;
}

double json_take_number(struct json_reader *reader)
{
    char word[LONGEST_WORD], *end;
    const char *digits = word;
    if (json_peek(reader) == '"')
        digits = json_take_string(reader);
    else
        take_word(reader, word);
    double number = strtod(digits, &end);
    if (end == digits || *end)
        json_reject(reader, "a number");
    return reader->fault ? 0 : number;
}

static void skip_value(struct json_reader *reader, int depth)
{
    char first = json_peek(reader), word[LONGEST_WORD];
    if (depth > MAX_DEPTH) {
        json_reject(reader, "less nesting");
    } else if (first == '{' || first == '[') {
        for (json_enter(reader, first); json_more(reader, first == '{' ? '}' : ']'); skip_value(reader, depth + 1))
            if (first == '{')
                json_take_key(reader);
    } else if (first == '"') {
        json_take_string(reader);
    } else {
        take_word(reader, word);
    }
}

void json_skip(struct json_reader *reader)
{
    skip_value(reader, 0);
}

struct error *json_reader_error(const struct json_reader *reader)
{
    if (!reader->fault)
        return NULL;
    if (reader->is_cut)
        return error_create(ERROR_INPUT, "it is cut short, at byte %" PRIu64, reader->offset);
    return error_create(ERROR_INPUT, "expected %s at byte %" PRIu64 ", in line %" PRIu64, reader->fault,
                        reader->offset - cursor_left(&reader->bytes), reader->line + 1);
}
