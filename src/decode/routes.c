#include "decode/routes.h"

#include <ctype.h>
#include <stdbool.h>

enum { MAX_VALUES = 16, SHORTEST_TOKEN = 16 };

struct span {
    const char *text;
    size_t size;
};

struct route_value {
    struct span name, value;
    const char *place; // in the path, or NULL
};

// MVC's values choose the code to run, so they are part of the route.
static bool chooses_code(struct span name)
{
    static const char *const names[] = {"controller", "action", "area", "page", "handler"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strlen(names[i]) == name.size && memcmp(names[i], name.text, name.size) == 0)
            return true;
    return false;
}

static size_t split_values(const char *text, struct route_value values[static MAX_VALUES])
{
    size_t count = 0;
    while (*text == '[' && count < MAX_VALUES) {
        const char *next = strstr(text, "],["), *end = next ? next : text + strlen(text) - 1;
        const char *comma = memmem(text, (size_t)(end - text), ", ", 2);
        if (!comma)
            break;
        struct route_value value = {{text + 1, (size_t)(comma - text - 1)}, {comma + 2, (size_t)(end - comma - 2)}};
        if (value.value.size && !chooses_code(value.name))
            values[count++] = value;
        text = next ? next + 2 : "";
    }
    return count;
}

static bool is_segment_edge(char c)
{
    return c == '/' || !c;
}

static bool is_word_edge(char c)
{
    return !isalnum((unsigned char)c);
}

// The last place before `limit` where the value stands between two edges. Parameters tend to follow the literal parts,
// so /users/users becomes /users/{name}.
static const char *find_last(const char *path, const char *limit, struct span value, bool (*is_edge)(char))
{
    for (ptrdiff_t at = limit - path - (ptrdiff_t)value.size; at > 0; at--)
        if (is_edge(path[at - 1]) && is_edge(path[at + (ptrdiff_t)value.size]) &&
            memcmp(path + at, value.text, value.size) == 0)
            return path + at;
    return NULL;
}

// As the server does before routing, which leaves an escaped slash alone.
static char *unescape(const char *path)
{
    struct buffer plain = {0};
    for (; *path; path++) {
        bool is_escape = *path == '%' && isxdigit((unsigned char)path[1]) && isxdigit((unsigned char)path[2]);
        char byte = (char)(is_escape ? strtol((const char[]){path[1], path[2], 0}, NULL, 16) : 0);
        bool stays = !byte || byte == '/';
        buffer_put(&plain, stays ? path : &byte, 1);
        path += stays ? 0 : 2;
    }
    return buffer_detach(&plain);
}

void route_put_known(const char *escaped_path, const char *values, struct buffer *out)
{
    AUTO_FREE char *unescaped = strchr(escaped_path, '%') ? unescape(escaped_path) : NULL;
    const char *path = unescaped ? unescaped : escaped_path;
    struct route_value found[MAX_VALUES];
    size_t count = split_values(values, found);
    const char *limit = path + strlen(path);
    for (size_t i = count; i--;) {
        const char *place = find_last(path, limit, found[i].value, is_segment_edge);
        found[i].place = place ? place : find_last(path, limit, found[i].value, is_word_edge); // {file}.{extension}
        limit = found[i].place ? found[i].place : limit;
    }
    for (const struct route_value *value = found; value < found + count; value++) {
        if (!value->place) // a default
            continue;
        buffer_put(out, path, (size_t)(value->place - path));
        buffer_put_char(out, '{');
        buffer_put(out, value->name.text, value->name.size);
        buffer_put_char(out, '}');
        path = value->place + value->value.size;
    }
    buffer_puts(out, path);
}

// A number, or a long token with digits in it, such as a GUID. `v2` and `oauth2` are neither.
static bool looks_like_id(const char *segment, size_t size)
{
    size_t digits = 0;
    for (size_t i = 0; i < size; i++)
        digits += isdigit((unsigned char)segment[i]) != 0;
    return digits && (2 * digits > size || (size >= SHORTEST_TOKEN && digits > 2));
}

void route_put_guessed(const char *path, struct buffer *out)
{
    while (*path && *path != '?') {
        size_t size = *path == '/' ? 1 : strcspn(path, "/?");
        if (looks_like_id(path, size))
            buffer_puts(out, "{id}");
        else
            buffer_put(out, path, size);
        path += size;
    }
}
