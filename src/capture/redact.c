#include "capture/redact.h"

#include <uchar.h>

#include "base/memory.h"

// `text` is a UTF-16 literal.
#define FIND(c, text) ((const uint8_t *)memmem((c).at, cursor_left(&(c)), text, sizeof(text) - sizeof(char16_t)))
#define FIND_END(c, text) (FIND(c, text) ? FIND(c, text) + sizeof(text) - sizeof(char16_t) : NULL)

// NULL if they all are.
static const uint8_t *earliest(const uint8_t *const *places, size_t count)
{
    const uint8_t *first = NULL;
    for (size_t i = 0; i < count; i++)
        first = places[i] && (!first || places[i] < first) ? places[i] : first;
    return first;
}

// A pool that has no name goes by its connection string.
static const uint8_t *find_secret(struct cursor c)
{
    const uint8_t *values[] = {FIND_END(c, u"[db.connection_string, "), FIND_END(c, u"[db.npgsql.data_source, "),
                               FIND_END(c, u".pool.name, ")};
    return earliest(values, COUNT_OF(values));
}

// A password may itself hold `],[`, so the next tag is known by the namespace of its key.
static const uint8_t *find_end(struct cursor value)
{
    const uint8_t *start = value.at;
    struct cursor text = cursor_over(start, 2 * cursor_utf16z(&value).units);
    const uint8_t *ends[] = {FIND(text, u"],[db."),     FIND(text, u"],[net."),
                             FIND(text, u"],[server."), FIND(text, u"],[error."),
                             FIND(text, u"],[otel."),   cursor_left(&text) ? text.end - 2 : value.end};
    return earliest(ends, COUNT_OF(ends));
}

struct cursor redact_connection_string(struct cursor payload, struct buffer *scratch)
{
    struct cursor rest = payload;
    scratch->size = 0;
    for (const uint8_t *secret; (secret = find_secret(rest));) {
        buffer_put(scratch, rest.at, (size_t)(secret - rest.at));
        rest.at = find_end((struct cursor){secret, rest.end});
    }
    if (!scratch->size)
        return payload;
    buffer_put(scratch, rest.at, cursor_left(&rest));
    return cursor_over(scratch->data, scratch->size);
}
