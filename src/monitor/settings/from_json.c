// JSON as .NET's configuration reads it. base/json_reader.h is strict, and streams.
#include "base/map.h"
#include "base/text.h"
#include "monitor/settings/settings.h"

struct parser {
    struct settings *settings;
    const char *source;
    const char *at; // in text that ends in a zero byte
    struct buffer text;
    struct map given; // the settings that this text has given a value
    const char *fault;
};

static void parser_deinit(struct parser *parser)
{
    buffer_deinit(&parser->text);
    map_deinit(&parser->given);
}

static bool fail(struct parser *parser, const char *fault)
{
    if (!parser->fault)
        parser->fault = fault;
    return false;
}

// Skips blanks and comments, and returns what follows.
static char peek(struct parser *parser)
{
    for (;;) {
        parser->at += strspn(parser->at, " \t\r\n");
        const char *end = text_starts_with(parser->at, "/*") ? strstr(parser->at + 2, "*/") : NULL;
        if (end)
            parser->at = end + 2;
        else if (text_starts_with(parser->at, "//"))
            parser->at += strcspn(parser->at, "\r\n");
        else
            return *parser->at;
    }
}

static bool take(struct parser *parser, char wanted)
{
    bool is_there = peek(parser) == wanted;
    parser->at += is_there;
    return is_there;
}

// A run of \uXXXX, which may hold surrogate pairs.
static bool take_units(struct parser *parser)
{
    enum { DIGITS = 4 };
    SCOPED(buffer) struct buffer units = {0};
    for (; text_starts_with(parser->at, "\\u"); parser->at += 2 + DIGITS) {
        char digits[DIGITS + 1] = {0};
        memcpy(digits, parser->at + 2, strnlen(parser->at + 2, DIGITS));
        uint16_t unit = (uint16_t)strtoul(digits, NULL, 16);
        if (strspn(digits, "0123456789abcdefABCDEF") < DIGITS || !unit)
            return fail(parser, "\\u needs four hexadecimal digits, not all zero");
        buffer_put_u16(&units, unit);
    }
    text_put_utf16(&parser->text, (struct utf16){(const uint8_t *)units.data, units.size / 2});
    return true;
}

// After the opening quote.
static bool take_string(struct parser *parser)
{
    static const char escaped[] = "\"\\/bfnrt", meant[] = "\"\\/\b\f\n\r\t";
    parser->text.size = 0;
    for (;;) {
        size_t plain = strcspn(parser->at, "\"\\\n");
        buffer_put(&parser->text, parser->at, plain);
        parser->at += plain;
        if (*parser->at == '"') {
            parser->at++;
            return true;
        }
        if (*parser->at != '\\' || !parser->at[1])
            return fail(parser, "a closing quote is missing");
        const char *escape = strchr(escaped, parser->at[1]);
        if (escape) {
            buffer_put_char(&parser->text, meant[escape - escaped]);
            parser->at += 2;
        } else if (parser->at[1] != 'u' || !take_units(parser)) {
            return fail(parser, "a backslash has to be written twice");
        }
    }
}

// A number, true, false or null.
static bool take_word(struct parser *parser)
{
    size_t size = strcspn(parser->at, " \t\r\n,]}/");
    parser->text.size = 0;
    buffer_put(&parser->text, parser->at, size);
    const char *word = buffer_text(&parser->text);
    char *end;
    strtod(word, &end);
    if (text_equal(word, "null"))
        parser->text.size = 0;
    else if (!text_equal(word, "true") && !text_equal(word, "false") &&
             (!size || *end || word[strspn(word, "0123456789+-.eE")]))
        return fail(parser, "a value is missing, or needs quotes");
    parser->at += size;
    return true;
}

static bool take_value(struct parser *parser, struct setting *setting);

static bool take_key(struct parser *parser)
{
    if (!take(parser, '"'))
        return fail(parser, peek(parser) ? "a key in quotes is missing" : "the text ends before its closing }");
    return take_string(parser) && (take(parser, ':') || fail(parser, "a colon is missing after the key"));
}

static bool take_members(struct parser *parser, struct setting *section, char bracket)
{
    for (size_t index = 0; !take(parser, bracket); index++) {
        parser->text.size = 0;
        if (bracket == ']')
            buffer_printf(&parser->text, "%zu", index);
        else if (!take_key(parser))
            return false;
        if (!take_value(parser, settings_at(parser->settings, section, buffer_text(&parser->text), parser->source)))
            return false;
        if (!take(parser, ',') && peek(parser) != bracket)
            return fail(parser, bracket == ']' ? "a comma or ] is missing" : "a comma or } is missing");
    }
    return true;
}

static bool take_value(struct parser *parser, struct setting *setting)
{
    if (!setting)
        return fail(parser, "there are more than 20,000 settings, or they nest more than 64 deep");
    if (take(parser, '{'))
        return take_members(parser, setting, '}');
    if (take(parser, '['))
        return take_members(parser, setting, ']');
    if (!(take(parser, '"') ? take_string(parser) : take_word(parser)))
        return false;
    if ((*map_at(&parser->given, (uintptr_t)setting))++)
        return fail(parser, "this key has a value already");
    setting->value = arena_strdup(&parser->settings->arena, buffer_text(&parser->text));
    setting->source = parser->source;
    return true;
}

static void decode(const uint8_t *bytes, size_t size, struct buffer *out)
{
    bool is_little = size >= 2 && bytes[0] == 0xff && bytes[1] == 0xfe;
    bool is_big = size >= 2 && bytes[0] == 0xfe && bytes[1] == 0xff;
    if (!is_little && !is_big) {
        size_t mark = size >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
        if (size)
            buffer_put(out, bytes + mark, size - mark);
        return;
    }
    SCOPED(buffer) struct buffer units = {0};
    for (size_t i = 2; i + 1 < size; i += 2)
        buffer_put_u16(&units, (uint16_t)(bytes[i + is_big] | bytes[i + is_little] << 8));
    text_put_utf16(out, (struct utf16){(const uint8_t *)units.data, units.size / 2});
}

struct error *settings_add_json(struct settings *settings, const void *data, size_t size, const char *source)
{
    if (size > SETTINGS_MAX_BYTES)
        return error_create(ERROR_INPUT, "%s is larger than 1 MiB", source);
    SCOPED(buffer) struct buffer text = {0};
    decode(data, size, &text);
    const char *start = buffer_text(&text);
    SCOPED(parser) struct parser parser = {settings, arena_strdup(&settings->arena, source), start};
    if (!take(&parser, '{'))
        fail(&parser, "it has to be one JSON object, which opens with {");
    else if (take_members(&parser, settings->root, '}') && (peek(&parser) || parser.at < start + text.size))
        fail(&parser, "more follows the closing }");
    if (!parser.fault)
        return NULL;
    size_t line = 1;
    for (const char *at = start; at < parser.at; at++)
        line += *at == '\n' || (*at == '\r' && at[1] != '\n');
    return error_create(ERROR_INPUT, "%s, line %zu: %s", source, line, parser.fault);
}
