#include "capture/redact.h"

#include <uchar.h>

// `text` is a UTF-16 literal.
#define FIND(c, text) ((const uint8_t *)memmem((c).at, cursor_left(&(c)), text, sizeof(text) - sizeof(char16_t)))

struct cursor redact_connection_string(struct cursor payload, struct buffer *scratch)
{
    static const char16_t key[] = u"[db.connection_string, ";
    const uint8_t *tag = FIND(payload, key);
    if (!tag)
        return payload;
    const uint8_t *value = tag + sizeof key - sizeof *key;
    struct cursor rest = {value, payload.end};
    struct utf16 tags = cursor_utf16z(&rest);

    // A password may itself hold `],[`, so the next tag is known by the namespace of its key.
    struct cursor text = cursor_over(value, 2 * tags.units);
    const uint8_t *next[] = {FIND(text, u"],[db."), FIND(text, u"],[net."), FIND(text, u"],[server.")};
    const uint8_t *end = tags.units ? text.end - 2 : payload.end;
    for (size_t i = 0; i < COUNT_OF(next); i++)
        end = next[i] && next[i] < end ? next[i] : end;

    scratch->size = 0;
    buffer_put(scratch, payload.at, (size_t)(value - payload.at));
    buffer_put(scratch, end, (size_t)(payload.end - end));
    return cursor_over(scratch->data, scratch->size);
}
