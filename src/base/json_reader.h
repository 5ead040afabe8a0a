// Reads JSON of any size, a value at a time, as its caller asks for them. It builds no tree.
//
//     for (json_enter(&reader, '{'); json_more(&reader, '}');) {
//         const char *key = json_take_key(&reader);
//         if (text_equal(key, "at"))
//             at = json_take_number(&reader);
//         else
//             json_skip(&reader);
//     }
//
// Failure is sticky: after it every loop ends, and every value is empty or 0. Start with `{input}`, or for text in
// memory with `bytes` and their size as `offset`.
#pragma once
#include "base/input.h"

struct json_reader {
    struct input *input;
    struct cursor bytes;
    uint64_t offset; // of the end of `bytes`
    uint64_t line;   // counts from 0
    struct buffer key, text;
    bool allows_comments;
    bool is_first;     // nothing has been taken since the last bracket opened
    const char *fault; // what was expected, or NULL
    bool is_cut;       // the fault is that the input ended
};

void json_reader_deinit(struct json_reader *reader);

// The first character of the next value, which stays unread; or 0.
char json_peek(struct json_reader *reader);

void json_enter(struct json_reader *reader, char bracket);

// Whether another member or element comes. If not, takes the closing `bracket`.
bool json_more(struct json_reader *reader, char bracket);

// Each result lasts until the next call of the same function.
const char *json_take_key(struct json_reader *reader);
const char *json_take_string(struct json_reader *reader);
const char *json_take_word(struct json_reader *reader); // a number, true, false or null, unchecked

// Also takes NaN and Infinity, which .NET writes bare, and a number in quotes.
double json_take_number(struct json_reader *reader);

void json_skip(struct json_reader *reader);

// For a value that is JSON but not what the format wants. `expected` is static: "a frame's index".
void json_reject(struct json_reader *reader, const char *expected);

// The fault as an error that says where it is, or NULL.
struct error *json_reader_error(const struct json_reader *reader);
