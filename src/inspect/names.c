#include "inspect/names.h"

#include <ctype.h>

#include "base/text.h"

enum { DEPTH_LIMIT = 32 };

// The first of `stops` outside brackets, or `end`. A backslash escapes what follows it.
static const char *find_outside(const char *at, const char *end, const char *stops)
{
    for (int depth = 0; at < end && (depth || !strchr(stops, *at)); at++) {
        depth += (*at == '[') - (*at == ']');
        at += *at == '\\' && at + 1 < end;
    }
    return at;
}

static void put_type(struct buffer *out, const char *at, const char *end, enum name_style style, int depth);

// Up to `count` of the arguments, each `[Type, Assembly]`, from `*at` on.
static void put_arguments(struct buffer *out, const char **at, const char *end, long count, enum name_style style,
                          int depth)
{
    buffer_put_char(out, style == NAME_TRACE ? '[' : '<');
    for (long i = 0; i < count && *at < end; i++) {
        const char *stop = find_outside(*at, end, ",");
        buffer_puts(out, !i ? "" : style == NAME_CLRMD ? ", " : ",");
        put_type(out, *at + 1, find_outside(*at + 1, stop, ",]"), style, depth + 1);
        *at = stop + (stop < end);
    }
    buffer_put_char(out, style == NAME_TRACE ? ']' : '>');
}

static void put_type(struct buffer *out, const char *at, const char *end, enum name_style style, int depth)
{
    const char *open = find_outside(at, end, "[");
    if (end - open < 2 || open[1] != '[' || depth > DEPTH_LIMIT) {
        buffer_put(out, at, at < end ? (size_t)(end - at) : 0);
        return;
    }
    const char *arguments = open + 1, *close = find_outside(arguments, end, "]");
    while (at < open) {
        char *rest;
        if (style != NAME_TRACE && *at == '`' && isdigit((unsigned char)at[1])) {
            put_arguments(out, &arguments, close, strtol(at + 1, &rest, 10), style, depth);
            at = rest;
        } else {
            buffer_put_char(out, *at++);
        }
    }
    if (arguments < close)
        put_arguments(out, &arguments, close, INT32_MAX, style, depth);
    if (close < end)
        buffer_put(out, close + 1, (size_t)(end - close - 1));
}

void name_put_type(struct buffer *out, const char *raw, enum name_style style)
{
    put_type(out, raw, raw + strlen(raw), style, 0);
}

// A constructor's name begins with a dot, and a generated name may have dots between its angle brackets.
static const char *find_dot_before_name(const char *raw, const char *end)
{
    const char *dot = NULL;
    int angles = 0;
    for (const char *at = find_outside(raw, end, ".<>"); at < end; at = find_outside(at + 1, end, ".<>")) {
        angles += (*at == '<') - (*at == '>');
        if (*at == '.' && angles <= 0 && (!dot || dot + 1 != at))
            dot = at;
    }
    return dot;
}

struct method name_split_method(const char *raw, const char *module_path, struct arena *arena)
{
    const char *signature = find_outside(raw, raw + strlen(raw), "("), *dot = find_dot_before_name(raw, signature);
    const char *name = dot ? dot + 1 : raw, *module = text_basename(module_path);
    SCOPED(buffer) struct buffer type = {0};
    put_type(&type, raw, dot ? dot : raw, NAME_TRACE, 0);
    return (struct method){
        METHOD_MANAGED, arena_copy(arena, module, strlen(module) - (text_has_extension(module, ".dll") ? 4 : 0)),
        arena_strdup(arena, buffer_text(&type)),
        arena_copy(arena, name, (size_t)(find_outside(name, signature, "[") - name)), arena_strdup(arena, signature)};
}
